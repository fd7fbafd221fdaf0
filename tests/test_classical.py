"""What all three classical methods promise, and their stored scores."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from skimage import data as samples

from reflectfast.classical.arvanitopoulos import Arvanitopoulos
from reflectfast.classical.kmeans import KMeans
from reflectfast.classical.li_brown import LiBrown
from reflectfast.datasets import find_pairs
from reflectfast.evaluation.metrics import psnr
from reflectfast.photo.arrays import resize, to_dtype, to_float
from reflectfast.photo.files import write_photo
from reflectfast.removal import remove

METHODS = {"kmeans": KMeans, "li-brown": LiBrown, "arvanitopoulos": Arvanitopoulos}
each_method = pytest.mark.parametrize("method", METHODS.values())


@each_method
@pytest.mark.parametrize("shape", [(1, 1), (1, 9, 3), (9, 1, 4), (2, 2, 2), (3, 5, 1), (31, 17, 3)])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float64"])
def test_any_image_comes_back_in_its_own_form(method, shape, dtype):
    image = to_dtype(np.random.default_rng(0).random(shape), dtype)
    image.flags.writeable = False
    background = method()(image)
    assert (background.shape, background.dtype) == (image.shape, image.dtype)
    assert 0 <= to_float(background).min() <= to_float(background).max() <= 1
    if shape[2:] in [(2,), (4,)]:
        assert np.array_equal(background[..., -1], image[..., -1])


@each_method
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (90, 90, 90), (200, 30, 0)])
def test_a_flat_photo_is_left_alone(method, colour):
    flat = np.full((20, 30, 3), colour, np.uint8)
    assert np.array_equal(method()(flat), flat)


@each_method
def test_a_grey_photo_keeps_its_strong_edges_and_loses_a_faint_glow(method):
    truth = np.full((64, 96), 40, np.uint8)
    truth[16:48, 8:40] = 200
    photo = truth + cv2.GaussianBlur(cv2.circle(np.zeros_like(truth), (70, 32), 8, 8, -1), (0, 0), 3)
    assert np.abs(method()(photo).astype(int) - truth).mean() < np.mean(photo - truth) / 2


@pytest.mark.parametrize("method", [KMeans, LiBrown])
def test_the_layers_add_up_to_the_photo(method, picture):
    result = remove(picture, method=method())
    assert result.reflection.any()
    assert np.array_equal(result.background.astype(int) + result.reflection, picture)


@each_method
def test_a_large_photo_keeps_its_detail(method):
    grain = np.random.default_rng(0).normal(0, 0.01, (600, 900, 1))
    photo = np.float32(0.3 + 0.5 * to_float(resize(samples.coffee(), 600, 900)) + grain)
    background = method(working_size=64)(photo)
    before, after = (image - cv2.blur(image, (3, 3)) for image in (photo, background))
    assert np.abs(background - photo).mean() > 0.002
    assert np.std(after - before) < 0.1 * np.std(before)


def test_marks_from_files_are_reduced_with_a_large_photo(tmp_path):
    patch, stroke = np.zeros((2, 256, 384), np.uint8)
    cv2.circle(patch, (120, 120), 60, 100, -1)
    cv2.circle(stroke, (120, 120), 60, 255, 12)
    photo = patch + 50
    marked = KMeans(reflection_marks=write_photo(tmp_path / "marks.png", stroke), working_size=128)
    assert KMeans(working_size=128)(photo)[120, 120] == 150
    assert marked(photo)[120, 120] == 50


def test_no_heavy_library_is_imported():
    names = ", ".join(f"'{method.__module__}:{method.__name__}'" for method in METHODS.values())
    code = f"""
import pkgutil, sys, numpy, reflectfast
for name in [{names}]:
    reflectfast.remove(numpy.random.default_rng(0).random((20, 20, 3)), method=pkgutil.resolve_name(name)())
print(sorted({{"torch", "pandas", "matplotlib", "onnxruntime"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("name", METHODS)
def test_the_stored_scores_are_current(data, name):
    stored = pd.read_csv(Path(__file__).parents[1] / "nbs/experiments/scores/wild_classical.csv", dtype={"image": str})
    pair = find_pairs(data / "test/SIR2/Wildscene")[0]
    mixture, truth = pair.read()
    score = psnr(truth, remove(mixture, method=METHODS[name]()).background)
    assert score == pytest.approx(stored.set_index(["method", "image"]).psnr[name, pair.name], abs=0.05)
