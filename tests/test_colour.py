"""Wide-gamut, linear, HDR and RAW photos."""

import io
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms
from PIL.ExifTags import Base
from PIL.PngImagePlugin import PngInfo

import reflectfast as rf
from reflectfast.evaluation.metrics import psnr
from reflectfast.photo.colour import make_profile, profile_for
from reflectfast.photo.files import read_photo, read_rgb

DATA = Path(__file__).parent.parent / "data"
SRGB = ImageCms.createProfile("sRGB")


def to_light(values):
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def to_values(light):
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def as_shown(path):
    "What a colour-managed viewer shows on an sRGB screen."
    with Image.open(path) as image:
        return np.asarray(ImageCms.profileToProfile(image, io.BytesIO(image.info["icc_profile"]), SRGB))


def dim(image):
    return image * 0.8


def test_a_linear_copy_scores_as_the_srgb_one(tmp_path):
    photo, truth = read_rgb(DATA / "window.jpg"), read_rgb(DATA / "window-truth.jpg")
    linear = (to_light(photo / 255) * 65535).round().astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", linear, iccprofile=(profile := make_profile(gamma=1.0)))
    saved = rf.remove(tmp_path / "a.tif", method="fast").save(tmp_path / "b.tif")
    cleaned = (to_values(tifffile.imread(saved) / 65535) * 255).round().astype(np.uint8)
    assert abs(psnr(truth, cleaned) - psnr(truth, rf.remove(photo, method="fast").background)) < 0.5
    assert Image.open(saved).info["icc_profile"] == profile


@pytest.mark.parametrize("method", ["fast", dim])
def test_a_p3_photo_is_cleaned_as_its_srgb_twin(tmp_path, method):
    photo, p3 = cv2.resize(read_rgb(DATA / "window.jpg"), None, fx=2, fy=2), profile_for((12, 13))
    ImageCms.profileToProfile(Image.fromarray(photo), SRGB, io.BytesIO(p3)).save(tmp_path / "a.png", icc_profile=p3)
    saved = rf.remove(tmp_path / "a.png", method=method).save(tmp_path / "b.png")
    assert psnr(rf.remove(photo, method=method).background, as_shown(saved)) > 40


def test_a_colour_outside_srgb_survives(tmp_path):
    Image.new("RGB", (8, 8), (250, 5, 5)).save(tmp_path / "a.png", icc_profile=profile_for((12, 13)))
    red, green, _ = rf.remove(tmp_path / "a.png", method=lambda image: image * 0.99).background[0, 0]
    assert 245 <= red < 250 and green < 10  # sRGB's reddest has a green of 51


def save_coded(path, value, primaries, curve):
    "A flat picture whose colour space is named by code points."
    pixels = np.full((64, 64, 3), np.multiply(value, 65535), np.uint16)
    if path.suffix == ".avif":
        path.write_bytes(
            imagecodecs.avif_encode(pixels >> 6, 90, bitspersample=10, primaries=primaries, transfer=curve, matrix=6)
        )
    elif path.suffix == ".heic":
        colour = {"color_primaries": primaries, "transfer_characteristics": curve}
        pillow_heif.encode("RGB;16", (64, 64), pixels.tobytes(), path, quality=90, **colour)
    else:
        (chunks := PngInfo()).add(b"cICP", bytes([primaries, curve, 0, 1]))
        Image.fromarray((pixels >> 8).astype(np.uint8)).save(path, pnginfo=chunks)
    return path


@pytest.mark.parametrize("points", [(9, 16), (9, 18), (12, 13)])
@pytest.mark.parametrize("target", [".avif", ".heic", ".png"])
@pytest.mark.parametrize("source", [".avif", ".heic", ".png"])
def test_code_points_are_kept(tmp_path, source, target, points):
    result = rf.remove(save_coded(tmp_path / f"a{source}", (0.5, 0.45, 0.4), *points), method=dim)
    saved = result.save(tmp_path / f"b{target}")
    if target == ".png":
        assert b"cICP" + bytes(points) in saved.read_bytes()
    else:
        colour = pillow_heif.open_heif(saved).info["nclx_profile"]
        assert (colour["color_primaries"], colour["transfer_characteristics"]) == points
    before, after = (rf.remove(path, strength=0).previews(8)["before"] for path in (tmp_path / f"a{source}", saved))
    assert np.abs(after - 0.8 * before).max() < 7  # a step of 8-bit PQ is three of sRGB


@pytest.mark.parametrize("curve", [16, 18])
@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".webp"])
def test_hdr_is_converted_for_a_format_that_cannot_state_it(tmp_path, suffix, curve):
    grey = 0.38  # in PQ and in HLG, the grey card of ITU-R BT.2408, at 26 cd/m²
    result = rf.remove(save_coded(tmp_path / "a.heic", grey, 9, curve), strength=0)
    assert np.abs(as_shown(result.save(tmp_path / f"b{suffix}")) - 255 * to_values(np.array(26 / 203))).max() < 3
    assert result.lost_in("JPEG") == ("HDR highlights",)


def test_p3_code_points_become_a_profile(tmp_path):
    result = rf.remove(save_coded(tmp_path / "a.png", (0.8, 0.4, 0.4), 12, 13), strength=0)
    assert np.abs(as_shown(result.save(tmp_path / "b.tif"))[0, 0] - np.array([219, 94, 99])).max() <= 2


def hdr_light(path):
    return imagecodecs.ultrahdr_decode(path.read_bytes())[..., 1].astype(float)


def test_ultra_hdr_stays_hdr_and_loses_its_reflection(tmp_path):
    scene = np.full((96, 128, 4), 0.1, np.float16)
    scene[:, 96:], scene[..., 3] = 4, 1
    scene[32:64, 32:64, :3] = 1.5
    (source := tmp_path / "a.jpg").write_bytes(imagecodecs.ultrahdr_encode(scene))

    def wipe(image):
        image[28:68, 28:68] = image[0, 0]
        return image

    result = rf.remove(source, method=wipe)
    before, after = hdr_light(source), hdr_light(result.save(tmp_path / "b.jpg"))
    assert before[48, 48] > 1.3 and after[48, 48] == pytest.approx(after[8, 8], rel=0.1)
    assert after[48, 112] == pytest.approx(4, rel=0.1) and not result.lost
    assert result.lost_in("PNG") == ("an HDR gain map",)
    assert np.array_equal(hdr_light(rf.remove(source, strength=0).save(tmp_path / "c.jpg")), before)


def save_dng(path):
    "A grey ramp under orange light, dark at the sensor's left, from a camera on its side."
    mosaic = np.tile([[2, 4], [4, 1]], (32, 48)) * np.linspace(500, 8000, 96)
    tags = [
        (Base.DNGVersion, "B", 4, (1, 4, 0, 0)),
        (Base.CFARepeatPatternDim, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (Base.AsShotNeutral, "2I", 3, (1, 2, 1, 1, 1, 4)),
        (Base.Make, "s", 0, "Acme"),
        (Base.Orientation, "H", 1, 6),
    ]
    tifffile.imwrite(path, mosaic.astype(np.uint16), photometric="cfa", extratags=tags)


def test_raw_beside_its_jpeg(cli, picture):
    Path("in").mkdir()
    save_dng("in/a.dng")
    Image.fromarray(picture).save("in/a.jpg")
    assert cli("remove", "in", "-o", "out", "--method", "fast")[:2] == (0, "2 cleaned\n") and Path("out/a.jpg").exists()
    pixels, tags = tifffile.imread("out/a.tif"), Image.open("out/a.tif").getexif()
    assert pixels.dtype == np.uint16 and pixels.shape == (96, 64, 3) and pixels[10].mean() < pixels[80].mean()
    assert tags[Base.Make] == "Acme" and tags[Base.Orientation] == 1 and Base.DNGVersion not in tags
    assert cli("remove", "in/a.dng", "-o", "b.jpg")[0] == 0 and Image.open("b.jpg").format == "JPEG"


def test_raw_gets_the_cameras_white_balance_under_any_name(tmp_path):
    save_dng(tmp_path / "a.tif")
    assert np.ptp(read_photo(tmp_path / "a.tif").pixels[48, 32]) < 600
