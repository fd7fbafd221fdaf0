"""Protocols, other papers' outputs, metrics and intervals, as a researcher uses them."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import reflectfast as rf
from reflectfast.datasets import write_pair
from reflectfast.evaluation import columns, perceptual
from reflectfast.evaluation.tables import write_csv
from reflectfast.photo.files import write_photo

VEIL = np.array([40, 10, 20], np.uint8)


@pytest.fixture
def truth(picture):
    return picture[:45, :70] // 2  # 64 × 32 under the dsrnet protocol


@pytest.fixture
def pairs(tmp_path, truth):
    for name in ("a/1", "a/2", "b/1"):
        write_pair(tmp_path / "set", name, truth + VEIL, truth)
    return tmp_path / "set"


def aligned(image):
    return np.asarray(Image.fromarray(image).resize((64, 32)))


def largest_error(truth, estimate):
    return np.abs(truth - estimate).max()


def test_the_dsrnet_protocol_resizes_first_and_averages_the_channels(pairs, truth):
    seen = set()
    scores = rf.evaluate(lambda image: seen.add(image.shape) or image, pairs, protocol="dsrnet")
    bands = [(aligned(truth)[..., band], aligned(truth + VEIL)[..., band]) for band in range(3)]
    assert seen == {(32, 64, 3)}
    assert scores.psnr[0] == pytest.approx(np.mean([peak_signal_noise_ratio(*band) for band in bands]))
    assert scores.ssim[0] == pytest.approx(np.mean([structural_similarity(*band) for band in bands]))
    assert scores.psnr[0] > rf.evaluate([], pairs).psnr[0] + 1


def test_masks_follow_the_protocols_size(tmp_path, truth):
    left = np.indices(truth.shape[:2])[1] < 35
    mixture = truth + VEIL * (np.indices(truth.shape)[1] > 42)
    write_pair(tmp_path, "a", mixture.astype(np.uint8), truth, mask=left * 1.0, spots=left)
    assert rf.evaluate([], tmp_path, protocol="dsrnet").loc[0, ["psnr", "inside"]].tolist() == [50, 50]


def test_outputs_are_scored_at_the_protocols_size_or_the_stored_one(cli, pairs, truth):
    write_photo("theirs/a/1_t.png", aligned(truth))
    write_photo("theirs/a/2/dsrnet_l.png", aligned(truth))
    write_photo("theirs/a/2/dsrnet_r.png", 0 * aligned(truth))
    write_photo("theirs/b-1.png", truth)
    assert cli("evaluate", pairs, "--outputs", "theirs", "--protocol", "dsrnet", "--csv", "scores.csv")[0] == 0
    assert pd.read_csv("scores.csv").query("method == 'theirs'").psnr.tolist() == [50] * 3
    status, _, errors = cli("evaluate", pairs, "--outputs", "theirs")
    assert status == 1 and "64 × 32" in errors and "--protocol dsrnet" in errors


def test_only_the_pixel_that_makes_a_side_even_is_cut_off(pairs, truth, tmp_path):
    for folder, padding in {"even": (0, 1), "larger": (0, 2)}.items():
        for name in ("a/1", "a/2", "b/1"):
            write_photo(tmp_path / folder / f"{name}.png", np.pad(truth, [padding, (0, 0), (0, 0)]))
    assert rf.evaluate([], pairs, outputs=tmp_path / "even", protocol="errnet").psnr[1] == 50
    with pytest.raises(ValueError, match="it is 70 × 47"):
        rf.evaluate([], pairs, outputs=tmp_path / "larger", protocol="errnet")


def test_a_function_keeps_its_column_through_a_file(pairs, tmp_path):
    scores = rf.evaluate({"mine": lambda image: image - VEIL / 255}, pairs, metrics=largest_error)
    write_csv(scores, tmp_path / "scores.csv")
    for table in (scores, pd.read_csv(tmp_path / "scores.csv")):
        assert rf.summarize(table).largest_error.tolist() == pytest.approx([40 / 255, 0], abs=1e-4)
        assert not rf.summarize(table).below_input.any()
        assert rf.compare(table, "mine").high["set", "largest_error"] == pytest.approx(-40 / 255, abs=1e-4)


def test_a_higher_lpips_is_worse(pairs, monkeypatch):
    monkeypatch.setattr(columns, "load_lpips", lambda: None)
    monkeypatch.setattr(columns, "lpips", lambda truth, estimate: np.abs(truth / 255 - estimate / 255).mean())
    methods = {"better": lambda image: image - VEIL / 255, "worse": lambda image: 1 - image}
    assert rf.summarize(rf.evaluate(methods, pairs, metrics=["lpips"])).below_input.tolist() == ["", "", "lpips"]


def test_lpips_without_its_extra_says_what_to_install(cli, pairs, monkeypatch):
    perceptual.load_lpips.cache_clear()
    monkeypatch.setitem(sys.modules, "timm", None)
    status, _, errors = cli("evaluate", pairs, "--method", "input", "--metric", "lpips")
    assert status == 1 and "reflectfast[lpips]" in errors


def test_two_methods_are_compared_over_scenes(cli, pairs, truth):
    for name, offset in {"a/1": 2, "a/2": 2, "b/1": 10}.items():
        write_photo(f"theirs/{name}.png", truth + offset)
    options = ["--metric", "psnr", "--metric", "skimage.metrics:mean_squared_error", "--compare", "theirs", "input"]
    status, output, _ = cli("evaluate", pairs, "--outputs", "theirs", *options)
    high, low = (10 * np.log10(np.mean(VEIL**2.0) / offset**2) for offset in (2, 10))
    *_, psnr, own = (line.split() for line in output.strip().splitlines())
    assert status == 0 and own[0] == "mean_squared_error" and "best" not in output
    assert list(map(float, psnr[1:])) == pytest.approx([2, 3, (2 * high + low) / 3, low, high], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--protocol", "dsr"], "choose from stored"),
        (["--metric", "lpis"], "choose from psnr"),
        (["--metric", "absent:score"], "cannot import the metric"),
        (["--compare", "input", "bets"], "choose from best"),
    ],
)
def test_mistakes_get_one_line(cli, pairs, options, message):
    status, _, errors = cli("evaluate", pairs, "--method", "input", "--csv", "scores.csv", *options)
    assert status == 1 and message in errors and errors.count("\n") == 1 and not Path("scores.csv").exists()
