"""Masks as people make them, through `remove`."""

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

import reflectfast as rf
from reflectfast.methods.table import METHODS
from reflectfast.photo.arrays import resize, to_dtype
from reflectfast.photo.files import read_rgb

CLASSICAL = ["arvanitopoulos", "li-brown", "kmeans"]


def blacken(rgb):
    return rgb * 0


def step(image, first, second):
    return np.abs(image[first].astype(float) - image[second]).mean()


@pytest.mark.parametrize("size", [(600, 400), (301, 200), (1200, 800)])
def test_a_painted_copy_selects_the_paint(tmp_path, size):
    photo = samples.coffee()
    paint = cv2.circle(np.zeros(photo.shape[:2], np.uint8), (150, 200), 90, 1, -1) > 0
    Image.fromarray(np.where(paint[..., None], np.uint8([0, 90, 255]), photo)).resize(size).save(tmp_path / "copy.jpg")
    changed = rf.remove(photo, method=blacken, mask=tmp_path / "copy.jpg").reflection.any(axis=2)
    assert (changed & paint).sum() > 0.92 * (changed | paint).sum()


def test_a_real_painted_copy(data):
    result = rf.remove(data / "files/photo.jpg", method=blacken, mask=data / "files/photo_painted.jpg")
    assert 0.09 < result.reflection.any(axis=2).mean() < 0.115


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_feathered_mask_of_another_size_is_a_smooth_strength(dtype):
    photo = to_dtype(np.full((200, 300, 3), 200, np.uint8), dtype)
    feather = np.tile(np.interp(np.arange(150), (25, 125), (0, 1)), (100, 1))
    row = to_dtype(rf.remove(photo, method=blacken, mask=feather).background, np.uint8)[100, :, 0].astype(int)
    assert np.abs(row - np.interp(np.arange(300), (50.5, 250.5), (200, 0))).max() <= 3
    assert (row[:50] == 200).all() and np.abs(np.diff(row)).max() <= 3


@pytest.mark.parametrize("name", ["mask", "reflection_marks", "background_marks"])
def test_an_empty_mask_is_an_error(picture, name):
    with pytest.raises(ValueError, match="nothing is painted"):
        rf.remove(picture, **{name: np.zeros(picture.shape[:2], np.uint8)})


def box_in_the_sky(photo, method):
    "The mean change just inside a box in the photo's top, in levels."
    height, width = photo.shape[:2]
    mask = np.zeros((height, width), np.uint8)
    mask[height // 12 : height // 4, width // 8 : width * 3 // 8] = 1
    rim = (mask > 0) & (cv2.distanceTransform(mask, cv2.DIST_L2, 3) < height / 80)
    return np.abs(rf.remove(photo, method=method, mask=mask).background.astype(int) - photo)[rim].mean()


@pytest.mark.parametrize("method", CLASSICAL)
def test_a_masked_classical_method_leaves_no_box(method):
    assert box_in_the_sky(resize(samples.rocket(), 214, 320), method) < 1


def test_no_box_in_a_real_sky(data):
    assert box_in_the_sky(read_rgb(data / "unpaired/train2.jpg"), "arvanitopoulos") < 1


@pytest.fixture(scope="module")
def panorama(picture):
    return np.roll(np.hstack([picture, picture[:, ::-1]]), 50, axis=1)


@pytest.mark.parametrize("method", [*METHODS, lambda rgb: rgb * np.linspace(0.5, 1, rgb.shape[1])[:, None]])
def test_a_panorama_gets_no_seam(panorama, method):
    ends = np.s_[:, 0], np.s_[:, -1]
    assert step(rf.remove(panorama, method=method).background, *ends) <= step(panorama, *ends) + 0.5


def test_a_mask_fades_at_the_end_of_a_panorama(panorama):
    large, mask = resize(panorama, 600, 1800), np.zeros((600, 1800), bool)
    large[:, -2:], mask[:, :400] = large[:, 1::-1], True
    kept = rf.remove(large, method=blacken, mask=mask).background.sum(axis=(0, 2)) / large.sum(axis=(0, 2))
    assert kept[0] > 0.75 and kept[0] == pytest.approx(kept[399], abs=0.02) and kept[200] == 0


@pytest.mark.parametrize("base", ["grey canvas", "grey copy", "brighter", "darker", "erased", "erased to black"])
@pytest.mark.parametrize("radius", [70, 150])
def test_only_the_paint_is_selected_whatever_it_is_on(tmp_path, base, radius):
    photo = samples.coffee()
    paint = cv2.circle(np.zeros(photo.shape[:2], np.uint8), (200, 200), radius, 1, -1)[..., None] > 0
    bases = {"grey canvas": photo * 0 + 128, "grey copy": photo.mean(2, keepdims=True).astype(np.uint8)}
    bases |= {"brighter": cv2.convertScaleAbs(photo, alpha=1.1), "darker": cv2.convertScaleAbs(photo, alpha=0.85)}
    if base in bases:
        colour = np.uint8([200, 0, 0] if "grey" in base else [0, 90, 255])
        Image.fromarray(np.where(paint, colour, bases[base])).save(path := tmp_path / "mask.jpg", quality=90)
    else:
        left = photo if base == "erased" else photo * ~paint
        Image.fromarray(np.dstack([left, ~paint * np.uint8(255)])).save(path := tmp_path / "mask.png")
    changed = rf.remove(photo, method=blacken, mask=path).reflection.any(axis=2, keepdims=True)
    assert (changed & paint).sum() > 0.9 * (changed | paint).sum()


def test_another_photo_in_greys_is_no_mask():
    with pytest.raises(ValueError, match="another photo"):
        rf.remove(samples.coffee(), method=blacken, mask=resize(samples.camera(), 400, 600))
