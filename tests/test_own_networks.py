"""A user's own network and loss, from Python and from a recipe."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import reflectfast as rf
from reflectfast.photo.files import read_rgb, write_photo

MODULE = """
import pathlib, torch
from torch import nn

pathlib.Path("imported").touch()

class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, width, 3, padding=1), nn.BatchNorm2d(width), nn.Conv2d(width, 3, 1))

    def forward(self, image):
        return image + 0.1 * self.layers(image)

class Fixed(nn.LayerNorm):
    def __init__(self):
        super().__init__([32, 32])

class Cubic(nn.Module):
    def forward(self, estimate, truth):
        return (estimate - truth).abs().pow(3).mean()
"""
RECIPE = """
[mine]
base = tiny
generator = my_networks:Net
arguments = width:4
loss = l1:1 my_networks:Cubic:2
size = 32
images = 16
validation =
"""


@pytest.fixture
def project(cli, monkeypatch):
    "A working folder with the user's module and recipe."
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_networks.py").write_text(MODULE)
    Path("settings.ini").write_text(RECIPE)


def test_a_recipe_trains_and_resumes_a_users_class_that_its_method_never_imports(cli, project, photos, picture):
    assert cli("train", "mine", "--photos", photos)[0] == 0
    assert "resuming after 16 images" in cli("train", "runs/mine", "--photos", photos, "--set", "images=32")[1]
    log = pd.read_csv("runs/mine/log.csv")
    assert log.images.tolist() == [16, 32] and np.allclose(log.loss, log.l1 + 2 * log["my_networks:Cubic"], rtol=0.01)

    Path("imported").unlink(missing_ok=True)
    write_photo("photo.png", picture)
    program = "import sys, reflectfast as rf; rf.remove('photo.png', method='runs/mine').save('out.png');"
    subprocess.run([sys.executable, "-c", program + "assert 'torch' not in sys.modules"], check=True)
    assert not Path("imported").exists() and not np.array_equal(read_rgb("out.png"), picture)


def test_a_network_that_cannot_be_exported_is_refused_before_it_trains(cli, project, photos):
    changes = ["--set", "generator=my_networks:Fixed", "--set", "arguments="]
    status, _, message = cli("train", "mine", "--photos", photos, *changes)
    assert status == 1 and "cannot be exported" in message and not Path("runs/mine/checkpoint.pt").exists()


def test_a_learner_on_pairs_alone_exports_what_it_predicts(photos, picture, tmp_path):
    pairs = rf.synthesize(photos, tmp_path / "pairs", count=4, size=64)
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.Conv2d(8, 3, 1))
    learn = rf.reflection_learner(rf.mixture_loaders(pairs=pairs, size=32, epoch_images=64), model, nn.L1Loss())
    learn.fit_one_cycle(2, 0.01)
    live = rf.remove(picture, method=learn.model).background
    assert np.array_equal(live, rf.remove(picture, method=learn).background)
    exported = rf.remove(picture, method=rf.export(learn, tmp_path / "model")).background
    assert np.abs(live.astype(int) - exported).max() <= 1 and np.array_equal(live, learn.predict(picture)[0])
    assert not np.array_equal(live, picture)
