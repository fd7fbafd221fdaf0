"""What marks do to the shipped models, and that the default leaves a clean photo alone."""

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import reflectfast as rf
from reflectfast.evaluation.brush import standard_brush
from reflectfast.evaluation.metrics import edge_gain, psnr
from reflectfast.photo.arrays import shrink, to_dtype
from reflectfast.photo.files import read_rgb, write_photo
from reflectfast.synthesis.models import MODELS


@pytest.fixture(scope="module")
def sharp():
    "Mixtures with sharp, strong reflections in a few places, each with its truth and its marks."
    photos = [shrink(getattr(samples, name)(), 256) for name in ("coffee", "astronaut", "chelsea", "rocket")]
    made = [MODELS["patches-ideal"](photos[seed % 4], photos[(seed + 1) % 4], seed=seed) for seed in range(32)]
    pairs = [(to_dtype(mixture, np.uint8), to_dtype(truth, np.uint8)) for mixture, truth, _ in made]
    return [(mixture, truth, marks) for mixture, truth in pairs if (marks := standard_brush(mixture, truth)).any()]


@pytest.mark.parametrize("method", ["best", "fast"])
def test_marks_remove_more_and_keep_more(sharp, method):
    def mean_gain(kind):
        results = (rf.remove(mixture, method=method, **{kind: marks} if kind else {}) for mixture, _, marks in sharp)
        return np.mean(
            [edge_gain(truth, r.background, mixture) for r, (mixture, truth, _) in zip(results, sharp, strict=True)]
        )

    assert mean_gain("reflection_marks") > mean_gain(None) > mean_gain("background_marks") + 0.5


def test_a_clean_photo_comes_back_exactly_and_the_command_says_so(cli):
    for photo in (samples.astronaut(), samples.camera() / 255, samples.coffee().astype(np.uint16) * 257):
        result = rf.remove(photo)
        assert not result.changed and np.array_equal(result.background, photo)
    write_photo("photo.jpg", samples.astronaut())
    status, _, message = cli("remove", "photo.jpg")
    assert status == 0 and "no reflection found" in message
    assert np.array_equal(read_rgb("photo-clean.jpg"), read_rgb("photo.jpg"))
    assert "pixels unchanged" in message and "only converted" in cli("remove", "photo.jpg", "-o", "lossy.avif")[2]


def test_marks_from_the_shell(cli, sharp):
    mixture, _, marks = sharp[0]
    write_photo("photo.png", mixture)
    Image.fromarray(marks).save("marks.png")
    assert cli("remove", "photo.png", "--reflection-marks", "marks.png")[0] == 0
    assert psnr(read_rgb("photo-clean.png"), rf.remove(mixture, reflection_marks=marks).background) == 50
    assert psnr(read_rgb("photo-clean.png"), rf.remove(mixture).background) < 50
    status, _, message = cli(
        "remove", "photo.png", "-o", "b.png", "--method", "li-brown", "--background-marks", "marks.png"
    )
    assert status == 1 and "cannot use marks" in message


@pytest.mark.parametrize("kind", ["mask", "reflection_marks", "background_marks"])
def test_paint_on_the_cleaned_photo_counts_as_on_the_original(sharp, kind):
    mixture = max((mixture for mixture, *_ in sharp[:6]), key=lambda photo: rf.remove(photo).reflection.mean())
    cleaned, dot = rf.remove(mixture).background, np.zeros(mixture.shape[:2], bool)
    dot[40:90, 40:90] = True
    assert (mixture.astype(int) - cleaned > 30).any(axis=2)[~dot].mean() > 0.05
    on_original, on_cleaned = (
        rf.remove(mixture, **{kind: np.where(dot[..., None], np.uint8([0, 255, 0]), base)}).background
        for base in (mixture, cleaned)
    )
    assert psnr(on_original, on_cleaned) > 45
    with pytest.raises(ValueError, match="nothing is painted"):
        rf.remove(mixture, **{kind: cleaned})


def test_no_output_replaces_the_marks(cli, sharp):
    mixture, _, marks = sharp[0]
    write_photo("photo.png", mixture)
    Image.fromarray(marks).save("marks.png")
    status, _, message = cli("remove", "photo.png", "--reflection-marks", "marks.png", "-o", "marks.png", "--overwrite")
    assert status == 1 and "would replace it" in message
    assert np.array_equal(read_rgb("marks.png")[..., 0] > 0, marks)
