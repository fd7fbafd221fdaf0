"""What holds for any size, depth and number of channels."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import reflectfast as rf
from reflectfast.benchmark.timing import camera_photo
from reflectfast.photo.arrays import channels, has_alpha, to_dtype, to_float
from reflectfast.photo.files import read_photo


@st.composite
def images(draw, dtypes=("uint8", "uint16", "float16", "float32", "float64")):
    sides = st.one_of(st.integers(1, 70), st.integers(1, 300))
    shape = (draw(sides), draw(sides), *draw(st.sampled_from([(), (1,), (2,), (3,), (4,)])))
    image = to_dtype(np.random.default_rng(draw(st.integers(0, 99))).random(shape), draw(st.sampled_from(dtypes)))
    image = draw(st.sampled_from([image, image[::-1], np.asfortranarray(image)]))
    image.flags.writeable = False
    return image


@given(images(), st.sampled_from([0, 0.3, 1]))
def test_layers_match_the_input(image, strength):
    result = rf.remove(image, strength=strength)
    for layer in (result.background, result.reflection):
        assert (layer.shape, layer.dtype) == (image.shape, image.dtype) and not np.shares_memory(layer, image)
        assert 0 <= to_float(layer).min() <= to_float(layer).max() <= 1
        assert not has_alpha(image) or np.array_equal(layer[..., -1], image[..., -1])
    colour = np.s_[..., : 3 if channels(image) >= 3 else 1]
    before, after, removed = (np.atleast_3d(to_float(x))[colour] for x in (image, result.background, result.reflection))
    assert np.allclose(removed, (before - after).clip(0), atol=1e-3)
    assert strength or np.array_equal(result.background, image)


@given(images(), st.floats(0, 1))
def test_pixels_outside_a_mask_stay_exactly(image, share):
    mask = np.zeros(image.shape[:2], bool)
    mask[:, : max(1, round(share * image.shape[1]))] = True
    background = rf.remove(image, method=lambda rgb: rgb * 0, mask=mask).background
    assert np.array_equal(background[~mask], image[~mask]) and background[0, 0].flat[0] <= image[0, 0].flat[0]


@given(images(("uint8", "uint16")), st.sampled_from([".png", ".tif"]))
def test_lossless_formats_return_the_pixels(tmp_path_factory, image, suffix):
    path = rf.remove(image, strength=0).save(tmp_path_factory.mktemp("round") / f"a{suffix}")
    assert np.array_equal(np.atleast_3d(read_photo(path).pixels), np.atleast_3d(image))


def test_every_form_of_a_photo_gives_one_result(tmp_path, picture):
    expected = rf.remove(picture).background
    Image.fromarray(picture).save(tmp_path / "a.png")
    forms = [tmp_path / "a.png", str(tmp_path / "a.png"), Image.fromarray(picture), picture / 255]
    for form in [*forms, picture.astype(np.uint16) * 257, (picture.astype(np.uint16) * 257).astype(">u2")]:
        assert np.abs(to_float(rf.remove(form).background) * 255 - expected).max() <= 0.51
    assert np.abs(expected.astype(int) - picture).max() > 20  # a real correction, not rounding


@pytest.mark.parametrize("shape", [(2000, 20_000), (5000, 3), (1, 5000)])
def test_extreme_proportions(shape):
    assert rf.remove(np.full((*shape, 3), 120, np.uint8)).background.shape == (*shape, 3)


def background_of(image):
    return rf.remove(image).background


def test_threads_and_forked_processes_agree(picture):
    inputs = [picture[:, : 96 - 7 * index] for index in range(8)]
    expected = list(map(background_of, inputs))
    with ThreadPoolExecutor(4) as threads:
        assert all(map(np.array_equal, threads.map(background_of, inputs), expected))
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as processes:
            assert all(map(np.array_equal, processes.map_async(background_of, inputs).get(60), expected))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((3, 40, 50), np.uint8), "channels come first"),
        (np.zeros((1, 40, 50, 3), np.uint8), "expected height × width"),
        (np.zeros((0, 50, 3), np.uint8), "expected height × width"),
        (np.full((40, 50, 3), 128.0), r"floats in \[0, 1\]"),
        (np.full((40, 50, 3), np.nan), "NaN"),
        (np.zeros((40, 50), bool), "expected uint8"),
    ],
)
def test_wrong_arrays_say_what_is_expected(image, message):
    with pytest.raises(ValueError, match=message):
        rf.remove(image)


def test_a_12_mp_photo_keeps_its_finest_detail():
    photo = camera_photo(3000, 4000)
    before, after = (
        np.diff(image[1000:2000, 1500:2500, 1].astype(np.float32)) for image in (photo, background_of(photo))
    )
    assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.9 and 0.8 < after.std() / before.std() < 1.8
