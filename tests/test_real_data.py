"""The shipped models and the reader on the public data sets. These skip without REFLECTFAST_DATA."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import reflectfast as rf
from reflectfast.datasets import find_pairs

ROOT = Path(__file__).parent.parent
LARGE = ["Postcard Dataset", "SolidObjectDataset"]
SIR2 = [*LARGE, "Wildscene"]


@pytest.fixture(scope="module")
def table(data):
    "`best` takes minutes on the two large sets, so the others show that its documented scores are current."
    test, clean = data / "test", [data / "test/clean", data / "validation/snapshots"]
    small = rf.evaluate(["best", "fast"], [test / "SIR2/Wildscene", test / "real20"], clean=clean, metrics=["psnr"])
    large = rf.evaluate("fast", [test / "SIR2" / name for name in LARGE], metrics=["psnr"])
    return rf.summarize(pd.concat([small, large], ignore_index=True))


@pytest.fixture(scope="module")
def documented():
    return pd.read_csv(ROOT / "nbs/experiments/scores/models.csv", index_col=["dataset", "method"]).psnr


@pytest.fixture(scope="module")
def psnr(table):
    return table.psnr


def test_every_pair_is_found(data):
    sets = [data / "test" / name for name in ("SIR2", "real20", "CEILNet")]
    counts = Counter(pair.dataset.name for folder in sets for pair in find_pairs(folder))
    assert counts == dict(zip([*SIR2, "real20", "CEILNet"], [199, 200, 55, 20, 100], strict=True))


def test_the_untouched_input_reproduces_the_thesis(psnr):
    assert psnr["SolidObjectDataset", "input"] == pytest.approx(23.62, abs=0.005)
    assert psnr["Wildscene", "input"] == pytest.approx(25.89, abs=0.005)


@pytest.mark.parametrize(("method", "least"), [("best", 25.3), ("fast", 24.8)])
def test_the_models_improve_every_real_set(documented, method, least):
    assert documented["SIR2", method] >= least
    assert all(documented[name, method] > documented[name, "input"] for name in [*SIR2, "real20"])


def test_clean_photos_are_left_alone(table, psnr):
    assert psnr["clean", "best"] >= 45 and psnr["clean", "fast"] >= 42
    assert table.harmed["snapshots", "best"] <= 0.03 and table.worst["snapshots", "best"] >= 25


def test_the_brush_adds_a_decibel_of_edge_gain(data):
    free, marked = (
        rf.evaluate("best", data / "test/real20", metrics=["edge_gain"], brush=brush) for brush in (False, True)
    )
    assert (marked.edge_gain - free.edge_gain)[free.method == "best"].mean() >= 1


def test_spots_leaves_the_lights_of_clean_photos(data):
    measured = rf.summarize(rf.evaluate("spots", clean=data / "test/clean", metrics=["psnr"])).psnr["clean", "spots"]
    documented = pd.read_csv(ROOT / "reflectfast/weights/spots/scores.csv", index_col="method").clean["spots"]
    assert measured >= 40 and measured == pytest.approx(documented, abs=0.3)


def test_the_documented_scores_are_those_of_the_shipped_weights(psnr, documented):
    for name in [*SIR2, "real20", "clean"]:
        assert psnr[name, "fast"] == pytest.approx(documented[name, "fast"], abs=0.01)
    for name in ["Wildscene", "real20", "clean"]:
        assert psnr[name, "best"] == pytest.approx(documented[name, "best"], abs=0.15)  # 8-bit rounding varies by CPU


def test_real_photos_through_glass_are_cleaned(cli, data):
    status, summary, _ = cli("remove", data / "unpaired", "-o", "out")
    assert status == 0 and int(summary.split()[0]) >= 23
    darker = []
    for path in (data / "unpaired").iterdir():
        before, after = (np.asarray(Image.open(file)) for file in (path, Path("out", path.name)))
        assert before.shape == after.shape
        darker.append(after.mean() < before.mean() - 0.5)
    assert np.mean(darker) > 0.5


def test_the_side_of_a_frame_is_not_smeared_onto_the_wall(data):
    result = rf.recover(data / "bursts/guo2")
    source, background = (image[86:324, 568:606].mean(2) for image in (result.input, result.background))
    assert source.mean() > 200 and (source - background > 60).mean() < 0.01
