"""For the two thesis pages: the synthetic pairs on which they score their runs."""

from pathlib import Path

import numpy as np

from reflectfast.datasets import write_pair
from reflectfast.photo.arrays import shrink
from reflectfast.photo.files import read_rgb
from reflectfast.synthesis.zhang import Zhang
from reflectfast.training.sources import Sources


def write_zhang_pairs(sources: Sources, folder: Path) -> None:
    "100 of Zhang's mixtures of the photos in `sources`, at a short side of 256, and always the same ones."
    paths, rng = list(sources.photos.values()), np.random.default_rng(0)
    for number in range(100):
        background, scene = (paths[index] for index in rng.choice(len(paths), 2, replace=False))
        layers = Zhang()(shrink(read_rgb(background), 256), scene, seed=rng)
        write_pair(folder, str(number), layers.mixture, layers.background)
