"""The shipped `spots` model, and rendering with Blender."""

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import reflectfast as rf
from reflectfast.datasets import find_pairs
from reflectfast.evaluation.metrics import psnr, spot_psnr
from reflectfast.masks import read_mask
from reflectfast.photo.arrays import resize, shrink, to_dtype, to_float
from reflectfast.photo.files import read_rgb, write_photo
from reflectfast.samples import write_photos
from reflectfast.synthesis.blender import blender_command


def with_lamps(height, width, radius, photo="chelsea"):
    """Two glows over a photo: mixture, truth and mask."""
    truth = to_float(resize(getattr(samples, photo)(), height, width))
    rows, columns = np.ogrid[:height, :width]
    glow = sum(
        np.exp(-((np.hypot(rows - y * height, columns - x * width) / radius) ** 4))
        for y, x in [(0.2, 0.15), (0.75, 0.8)]
    )
    mixture = np.sqrt(truth**2 + 0.7 * glow[..., None].astype(np.float32))
    return to_dtype(mixture.clip(0, 1), np.uint8), to_dtype(truth, np.uint8), glow > 0.01


def gain(mixture, truth, mask, result):
    return spot_psnr(truth, result.background, mask)["inside"] - spot_psnr(truth, mixture, mask)["inside"]


@pytest.mark.parametrize(("height", "width", "radius"), [(200, 300, 10), (1000, 1501, 25), (1000, 1501, 100)])
def test_lamps_go_and_the_rest_stays(height, width, radius):
    scores = []
    for photo in ("chelsea", "coffee", "rocket"):  # the astronaut's visor reflects a real lamp
        mixture, truth, mask = with_lamps(height, width, radius, photo)
        found, given = rf.remove(mixture, method="spots"), rf.remove(mixture, method="spots", mask=mask)
        assert np.array_equal(given.background[~mask], mixture[~mask])
        outside = spot_psnr(truth, found.background, mask)["outside"]
        scores.append([gain(mixture, truth, mask, found), gain(mixture, truth, mask, given), outside])
    assert (np.mean(scores, axis=0) > [8, 11, 40]).all(), np.round(scores, 1).tolist()


def test_a_lamp_too_small_for_the_working_size_is_repaired_under_a_mask():
    mixture, truth, mask = with_lamps(2000, 3000, 6)
    assert gain(mixture, truth, mask, rf.remove(mixture, method="spots", mask=mask)) > 11


def test_photos_without_glass_stay(photos):
    assert rf.evaluate("spots", clean=photos, metrics=["psnr"]).query("method == 'spots'").psnr.mean() >= 40


def test_a_mask_file_works_from_the_shell(cli):
    mixture, _, mask = with_lamps(120, 160, 8)
    write_photo("photo.png", mixture)
    Image.fromarray(mask).save("mask.png")
    assert cli("remove", "photo.png", "--method", "spots", "--mask", "mask.png")[0] == 0
    assert np.array_equal(read_rgb("photo-clean.png"), rf.remove(mixture, method="spots", mask=mask).background)


def test_without_blender_the_message_says_how_to_get_it(cli, tmp_path):
    status, _, message = cli("render", write_photos(tmp_path / "photos"), "-o", "frames", "--blender", "missing")
    assert status == 1 and "blender.org" in message and not (tmp_path / "frames").exists()


def test_blender_renders_aligned_layers_and_carries_on(tmp_path):
    try:
        blender_command()
    except FileNotFoundError:
        pytest.skip("needs `blender` on the PATH, or REFLECTFAST_BLENDER")
    photos = write_photos(tmp_path / "my photos")
    first, second = find_pairs(rf.render(photos, tmp_path / "frames", count=2, size=64))
    (mixture, background), spots = first.read(), read_mask(first.spots)
    assert psnr(shrink(samples.astronaut(), 64), background) > 45 and 0 < spots.mean() < 0.3
    scores = spot_psnr(background, mixture, spots)
    assert scores["inside"] < 25 and scores["outside"] > 45

    before = second.read()[0]
    second.mixture.unlink()
    rf.render(photos, tmp_path / "frames", count=2, size=64)
    assert psnr(before, second.read()[0]) == 50
