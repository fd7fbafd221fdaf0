"""Run folders that release 0.1.0 wrote. tests/stored/README.md says how."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import reflectfast as rf
from reflectfast.training.learner import build_learner
from reflectfast.training.recipes import load_recipe

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def runs(cli):
    "Copies of the stored runs in the working folder."
    for name in ("finished", "interrupted"):
        shutil.copytree(STORED / name, name)
        assert (
            torch.load(f"{name}/checkpoint.pt")["format"]
            == json.loads(Path(name, "run.json").read_text())["format"]
            == 1
        )


def test_a_finished_run_is_a_method_and_trains_on(cli, runs, photos, picture):
    assert not np.array_equal(rf.remove(picture, method="finished").background, picture)
    status, output, _ = cli("train", "finished", "--photos", photos, "--set", "images=24")
    assert status == 0 and "resuming after 16 images" in output
    assert pd.read_csv("finished/log.csv").images.tolist() == [8, 16, 24]


def test_an_interrupted_run_keeps_all_its_state(runs, photos):
    stored = torch.load("interrupted/checkpoint.pt")
    learn = build_learner(load_recipe("interrupted"), photos, folder="interrupted")
    for part, wanted in [
        (learn.model, stored["model"]),
        (learn.average.averaged, stored["average"]["weights"]),
        (learn.adversarial.critics, stored["adversarial"]["critics"]),
    ]:
        assert all(torch.equal(weight, wanted[name]) for name, weight in part.state_dict().items())
    moments = json.loads((STORED / "moments.json").read_text())
    for name, weight in learn.model.named_parameters():
        state = learn.opt.opt.state[weight]
        assert state.get("momentum", state.get("exp_avg")).double().sum() == pytest.approx(moments[name], abs=1e-20)
    assert (learn.budget.images, len(learn.log.rows), len(learn.adversarial.history)) == (10, 1, 10)


def test_an_interrupted_run_finishes(cli, runs, photos, picture):
    status, output, _ = cli("train", "interrupted", "--photos", photos)
    assert status == 0 and "resuming after 10 images" in output
    assert pd.read_csv("interrupted/log.csv").images.tolist() == [8, 16]
    assert rf.remove(picture, method="interrupted").changed
