"""Files as cameras and editors write them. Inputs are made, and outputs read, by other libraries than ours."""

import io
import struct
import zlib
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, IptcImagePlugin
from PIL.ExifTags import GPS, IFD, Base
from PIL.PngImagePlugin import PngInfo

import reflectfast as rf
from reflectfast.photo import files
from reflectfast.photo.files import is_marked, read_photo
from reflectfast.photo.xmp import packet

SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><dc:title>Café 窓</dc:title></x:xmpmeta>'.encode()


def passed_through(path, suffix=None):
    "The file that `path` becomes when its pixels are encoded again as they are."
    photo = replace(read_photo(path), original=None)
    return rf.remove(photo, method=lambda image: image).save(path.with_name("out" + (suffix or path.suffix)))


def distance(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def save_tagged(path, pixels, orientation=1):
    exif, text = Image.Exif(), PngInfo()
    exif.update({Base.Make: "Acme", Base.Orientation: orientation})
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2020:05:17 10:00:00"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N"}
    if path.suffix == ".tif":
        exif[Base.XMLPacket] = XMP
    text.add_itxt("XML:com.adobe.xmp", XMP.decode())
    Image.fromarray(pixels).save(
        path,
        exif=exif.tobytes(),
        xmp=XMP,
        pnginfo=text,
        icc_profile=PROFILE,
        **({} if path.suffix == ".tif" else {"quality": 95}),
    )
    return path


def assert_tagged(path):
    with Image.open(path) as image:
        exif = image.getexif()
        assert exif[Base.Make] == "Acme" and exif.get(Base.Orientation, 1) == 1
        assert exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] == "2020:05:17 10:00:00"
        assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitudeRef] == "N"
        assert image.info["icc_profile"] == PROFILE and "Café 窓".encode() in image.info["xmp"]


@pytest.mark.parametrize("target", SUFFIXES)
@pytest.mark.parametrize("source", SUFFIXES)
def test_metadata_survives_between_any_two_formats(tmp_path, picture, source, target):
    output = passed_through(save_tagged(tmp_path / f"in{source}", picture), target)
    assert_tagged(output)
    with Image.open(output) as image:
        assert distance(image, picture) < 5


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_output_is_upright(tmp_path, picture, suffix, orientation):
    upright = ImageOps.exif_transpose(
        Image.open(io.BytesIO(save_tagged(tmp_path / "r.png", picture, orientation).read_bytes()))
    )
    output = passed_through(save_tagged(tmp_path / f"in{suffix}", picture, orientation))
    assert_tagged(output)
    with Image.open(output) as image:
        assert image.size == upright.size and distance(image, upright) < 5


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_16_bit_png_keeps_every_bit(tmp_path, channels):
    deep = np.random.default_rng(0).integers(0, 65536, (9, 14, channels), np.uint16).squeeze()
    (tmp_path / "in.png").write_bytes(imagecodecs.png_encode(deep))
    assert np.array_equal(imagecodecs.png_decode(passed_through(tmp_path / "in.png").read_bytes()), deep)


@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzw"}, {"compression": "zlib", "predictor": True}, {"byteorder": ">"}, {"tile": (16, 16)}],
)
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_16_bit_tiff_keeps_every_bit(tmp_path, channels, options):
    deep = np.random.default_rng(0).integers(0, 65536, (20, 30, channels), np.uint16).squeeze()
    tifffile.imwrite(tmp_path / "in.tif", deep, **options)
    assert np.array_equal(tifffile.imread(passed_through(tmp_path / "in.tif")), deep)


def test_16_bit_tiff_in_planes_and_turned(tmp_path):
    deep = np.random.default_rng(0).integers(0, 65536, (20, 30, 3), np.uint16)
    turned = [(Base.Orientation, "H", 1, 6, True)]
    tifffile.imwrite(
        tmp_path / "in.tif", deep.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", extratags=turned
    )
    assert np.array_equal(tifffile.imread(passed_through(tmp_path / "in.tif")), np.rot90(deep, -1))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".avif", ".heic"])
def test_deep_output_keeps_metadata_and_depth(tmp_path, picture, suffix):
    photo = read_photo(save_tagged(tmp_path / "in.png", picture))
    deep = rf.Separation(photo, picture.astype(np.uint16) * 257).save(tmp_path / f"deep{suffix}")
    assert_tagged(output := passed_through(deep))
    pixels = read_photo(output).pixels
    assert pixels.dtype == np.uint16 and distance(pixels / 257, picture) < 5


def test_10_bit_heic_and_avif_are_read_at_full_scale(tmp_path):
    ramp = np.tile(np.arange(0, 1024, 2, dtype=np.uint16)[None, :, None], (64, 1, 3))
    pillow_heif.encode("RGB;16", (512, 64), (ramp << 6).tobytes(), tmp_path / "in.heic", quality=-1)
    (tmp_path / "in.avif").write_bytes(imagecodecs.avif_encode(ramp, bitspersample=10))
    for name in ("in.heic", "in.avif"):
        pixels = read_photo(tmp_path / name).pixels
        assert len(np.unique(pixels)) > 400 and distance(pixels / 64, ramp) < 2


@pytest.mark.parametrize(("mode", "result"), [("1", "L"), ("L", "L"), ("LA", "LA"), ("P", "RGB"), ("RGBA", "RGBA")])
@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_modes(tmp_path, picture, suffix, mode, result):
    source = Image.fromarray(np.dstack([picture, picture[..., 0]]) if "A" in mode else picture).convert(mode)
    source.save(tmp_path / f"in{suffix}")
    with Image.open(passed_through(tmp_path / f"in{suffix}")) as image:
        assert image.mode == result and np.array_equal(image, source.convert(result))


def test_transparent_palette_entry_becomes_alpha(tmp_path, picture):
    palette = Image.fromarray(picture).quantize(8)
    palette.save(tmp_path / "in.png", transparency=3)
    assert np.array_equal(rf.remove(tmp_path / "in.png").background[..., 3] == 0, np.asarray(palette) == 3)


@pytest.mark.parametrize("suffix", [".webp", ".avif", ".heic"])
def test_alpha_in_lossy_formats(tmp_path, picture, suffix):
    Image.fromarray(np.dstack([picture, picture[..., 0]])).save(tmp_path / f"in{suffix}", quality=95)
    with Image.open(passed_through(tmp_path / f"in{suffix}")) as image:
        assert distance(image.getchannel("A"), picture[..., 0]) < 2


@pytest.mark.parametrize(
    "options", [{"progressive": True}, {"subsampling": 0}, {"keep_rgb": True}, {"dpi": (300, 300)}]
)
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_jpeg_decodes_as_pillow_does(tmp_path, picture, mode, options):
    Image.fromarray(picture).convert(mode).save(tmp_path / "in.jpg", **options)
    with Image.open(tmp_path / "in.jpg") as source, Image.open(passed_through(tmp_path / "in.jpg")) as output:
        assert np.array_equal(read_photo(tmp_path / "in.jpg").pixels, source)
        assert output.mode == mode and output.info.get("dpi") == source.info.get("dpi")
        assert max(output.quantization[0]) == 12  # quality 95


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_without_a_profile(tmp_path, suffix):
    Image.new("CMYK", (16, 16), (0, 255, 128, 51)).save(tmp_path / f"in{suffix}")
    with Image.open(passed_through(tmp_path / f"in{suffix}")) as image:
        assert image.mode == "RGB" and distance(image, (204, 0, 102)) < 2


def cmyk_profile():
    "A press that prints mid grey whatever the inks."
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + struct.pack(">9i", *(65536 * np.eye(3, dtype=int).ravel()))
    table += bytes(range(256)) * 4 + bytes([128, 128, 128]) * 16 + bytes(range(256)) * 3
    header = bytearray(PROFILE[:128])
    header[:24] = struct.pack(">I4sI", 144 + len(table), b"lcms", 0x02100000) + b"prtrCMYKLab "
    return bytes(header) + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


def test_cmyk_goes_through_its_profile(tmp_path):
    Image.new("CMYK", (16, 16), (0, 255, 128, 51)).save(tmp_path / "in.jpg", icc_profile=cmyk_profile())
    with Image.open(passed_through(tmp_path / "in.jpg")) as image:
        assert np.ptp(np.asarray(image)) <= 2 and image.info["icc_profile"][16:19] == b"RGB"


def test_second_picture_and_preview_are_dropped(tmp_path, picture):
    preview = cv2.imencode(".jpg", picture[:8, :8])[1].tobytes()
    first = struct.pack("<2sHIHHHI4sI", b"II", 42, 8, 1, Base.Make, 2, 4, b"Acm\0", 26)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(preview), 0)
    image, xmp = Image.fromarray(picture), b'<rdf:Description hdrgm:Version="1.0" xmp:Rating="4"/>'
    options = {"save_all": True, "append_images": [image], "exif": b"Exif\0\0" + first + second + preview, "xmp": xmp}
    image.save(tmp_path / "in.jpg", "MPO", **options)
    assert (tmp_path / "in.jpg").read_bytes().count(b"\xff\xd8\xff") == 4  # two pictures, each with its preview
    output = passed_through(tmp_path / "in.jpg").read_bytes()
    assert output.count(b"\xff\xd8\xff") == 1 and b"Acm" in output and b"hdrgm" not in output and b"Rating" in output


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_truncated_file_is_named(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match=f"cut{suffix}: ."):
        rf.remove(path)


@pytest.mark.parametrize(("name", "options"), [("a.CR2", {}), ("a.tif", {"subfiletype": 1})])
def test_a_raw_files_preview_is_never_taken_for_the_photo(tmp_path, picture, name, options):
    tifffile.imwrite(tmp_path / name, picture, **options)
    with pytest.raises(ValueError, match="camera RAW"):
        rf.remove(tmp_path / name)


@pytest.mark.parametrize("suffix", [".tif", ".heic", ".gif", ".png", ".webp", ".mpo"])
def test_further_pages_are_named(tmp_path, picture, suffix):
    path = tmp_path / f"a{suffix}"
    Image.fromarray(picture).save(path, save_all=True, append_images=[Image.fromarray(~picture)])
    result = rf.remove(path, method=lambda image: image / 2)
    assert result.lost == ("further pages or pictures",) and distance(result.input[..., :3], picture) < 8


def test_twelve_bit_grey_reaches_white(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.uint16([[0, 4095]] * 2), bitspersample=12)
    assert tifffile.imread(passed_through(tmp_path / "a.tif")).tolist() == [[0, 65535]] * 2


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_saved_selection_is_not_transparency(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((4, 6, 4), dtype), photometric="rgb", extrasamples=["unspecified"])
    result = rf.remove(tmp_path / "a.tif", strength=0)
    assert result.input.shape == (4, 6, 3) and result.lost == ("saved selections",)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("shape", [(9, 14), (9, 14, 3)])
def test_float_tiff_stays_float(tmp_path, dtype, shape):
    floats = np.random.default_rng(0).random(shape).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", floats, photometric="rgb" if len(shape) == 3 else None)
    result = rf.remove(tmp_path / "a.tif", method=lambda image: image / 2)
    saved = tifffile.imread(result.save(tmp_path / "b.tif"))
    assert saved.dtype == dtype and np.allclose(saved, floats / 2, atol=1e-4)
    assert imagecodecs.imread(result.save(tmp_path / "b.png")).dtype == np.uint16


def test_float_highlights_survive_and_another_scale_is_refused(tmp_path):
    floats = np.full((9, 14, 3), 0.5, np.float32)
    floats[0, 0] = 3
    tifffile.imwrite(tmp_path / "a.tif", floats, photometric="rgb")
    result = rf.remove(tmp_path / "a.tif", method=lambda image: image * 0.98)
    saved = tifffile.imread(result.save(tmp_path / "b.tif"))
    assert saved[0, 0, 0] > 2.9 and np.allclose(saved[1:], 0.49, atol=1e-3)
    assert not result.lost and result.lost_in("PNG") == ("HDR highlights",)
    tifffile.imwrite(tmp_path / "a.tif", floats * 255, photometric="rgb")
    with pytest.raises(ValueError, match="white at 1"):
        rf.remove(tmp_path / "a.tif")


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 256)])
def test_lab_tiff(tmp_path, dtype, scale):
    teal = np.array([0.4781 * np.iinfo(dtype).max, -30.4 * scale, -8.98 * scale]).round().astype(int).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", np.tile(teal, (4, 6, 1)), photometric="cielab")
    assert distance(tifffile.imread(passed_through(tmp_path / "a.tif")) / scale, (0, 128, 128)) < 4


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_only_lacks_its_end_mark(tmp_path, picture, options):
    Image.fromarray(picture).save(tmp_path / "whole.jpg", **options)
    (tmp_path / "a.jpg").write_bytes((tmp_path / "whole.jpg").read_bytes()[:-2])
    saved = rf.remove(tmp_path / "a.jpg", strength=0).save(tmp_path / "b.jpg")
    assert np.array_equal(Image.open(saved), Image.open(tmp_path / "whole.jpg"))


@pytest.mark.parametrize(
    ("suffix", "options"),
    [(".webp", {"lossless": True}), (".heic", {"quality": -1, "chroma": 444, "matrix_coefficients": 0})],
)
def test_lossless_stays_lossless(tmp_path, picture, suffix, options):
    Image.fromarray(picture).save(tmp_path / f"in{suffix}", **options)
    result = rf.remove(tmp_path / f"in{suffix}", method=lambda image: image / 2)
    assert np.array_equal(Image.open(result.save(tmp_path / f"out{suffix}")), result.background)


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
def test_twelve_bits_stay_twelve(tmp_path, suffix):
    ramp = np.tile(np.arange(0, 4096, 32, dtype=np.uint16)[None, :, None], (64, 1, 3))
    pillow_heif.encode("RGB;16", (128, 64), (ramp << 4).tobytes(), tmp_path / "in.heic", bit_depth=12)
    assert pillow_heif.open_heif(passed_through(tmp_path / "in.heic", suffix)).info["bit_depth"] == 12


@pytest.mark.parametrize(("dtype", "bits"), [(np.uint8, 8), (np.uint16, 10), (np.uint16, 16)])
def test_jpeg_xl_at_each_depth(tmp_path, dtype, bits):
    noise = np.random.default_rng(0).integers(0, 2**bits, (16, 16, 3), dtype)
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(noise, lossless=True, bitspersample=bits))
    saved = imagecodecs.imread(passed_through(tmp_path / "a.jxl", ".png"))
    assert not read_photo(tmp_path / "a.jxl").metadata.lost
    assert saved.dtype == dtype and distance(saved / np.iinfo(dtype).max, noise / (2**bits - 1)) < 1e-4


def test_jpeg_xl_made_from_a_jpeg_is_upright_with_its_metadata(tmp_path, picture):
    jpeg = save_tagged(tmp_path / "a.jpg", picture, orientation=6).read_bytes()
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode_jpeg(jpeg))
    with Image.open(passed_through(tmp_path / "a.jxl", ".png")) as image:
        assert distance(image, np.rot90(picture, -1)) < 5 and image.getexif()[Base.Make] == "Acme"


def test_an_animated_jpeg_xl_is_named(tmp_path, picture):
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(np.stack([picture, ~picture])))
    assert rf.remove(tmp_path / "a.jxl", strength=0).lost == ("further pages or pictures",)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_image_opened_with_pillow_is_upright_and_keeps_its_metadata(tmp_path, picture, suffix):
    source = save_tagged(tmp_path / f"in{suffix}", np.tile(picture, (4, 4, 1)), orientation=6)
    result = rf.remove(Image.open(source), strength=0)
    assert_tagged(result.save(tmp_path / "out.jpg"))
    assert distance(result.input, read_photo(source).pixels) < 1


def test_no_thumbnail_or_maker_note_survives(tmp_path, picture):
    thumbnail, note = b"uncompressed pixels!" * 6, b"Acme" + cv2.imencode(".jpg", picture[:8, :8])[1].tobytes()[2:]
    first = struct.pack("<2sHIHHHIII", b"II", 42, 8, 1, IFD.Exif, 4, 1, 26, 44)
    camera = struct.pack("<HHHIII", 1, Base.MakerNote, 7, len(note), 74 + len(thumbnail), 0)
    second = struct.pack("<HHHIIHHIII", 2, 273, 4, 1, 74, 279, 4, 1, len(thumbnail), 0)
    Image.fromarray(picture).save(tmp_path / "a.jpg", exif=b"Exif\0\0" + first + camera + second + thumbnail + note)
    for strength in (0, 1):
        saved = rf.remove(tmp_path / "a.jpg", method="fast", strength=strength).save(tmp_path / f"{strength}.jpg")
        assert b"pixels!" not in saved.read_bytes() and b"Acme" not in saved.read_bytes()


def test_numbers_that_look_like_a_preview_destroy_no_tags(tmp_path, picture):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.MakerNote: b"\0\5\xff\xd8\xff\xec\0\7", Base.LensModel: "50 mm"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitude: (10.0, 20.0, 30.0)}
    Image.fromarray(picture).save(tmp_path / "a.jpg", exif=exif)
    kept = Image.open(passed_through(tmp_path / "a.jpg")).getexif()
    assert kept.get_ifd(IFD.Exif) == {Base.LensModel: "50 mm"}
    assert kept.get_ifd(IFD.GPSInfo) == {GPS.GPSLatitude: (10, 20, 30)}


def test_tags_that_overlap(tmp_path, picture):
    entries = struct.pack("<HHIIHHII", Base.Make, 2, 14, 38, Base.XResolution, 5, 1, 44)
    block = b"Exif\0\0II*\0\x08\0\0\0\2\0" + entries + bytes(4) + b"Maker\0" + struct.pack("<II", 72, 1)
    Image.fromarray(picture).save(tmp_path / "a.jpg", exif=block)
    kept = Image.open(passed_through(tmp_path / "a.jpg")).getexif()
    assert kept[Base.Make].startswith("Maker") and kept[Base.XResolution] == 72


def with_iptc(path, pixels, **options):
    fields = b"\x1c\x02\x78\x00\x06A shop\x1c\x02\x74\x00\x08(c) Acme\x1c\x02\x5a\x00\x06Zurich\x1c\x02\x19\x00\x01k"
    fields += bytes(len(fields) % 2)
    body = b"Photoshop 3.0\x008BIM\4\4\0\0" + len(fields).to_bytes(4) + fields
    Image.fromarray(pixels).save(path, extra=b"\xff\xed" + (len(body) + 2).to_bytes(2) + body, **options)
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_iptc_goes_to_any_format_and_back(tmp_path, picture, suffix):
    between = passed_through(with_iptc(tmp_path / "a.jpg", picture), suffix).rename(tmp_path / f"between{suffix}")
    with Image.open(passed_through(between, ".jpg")) as image:
        if suffix in (".jpg", ".png", ".tif"):
            assert IptcImagePlugin.getiptcinfo(image)[2, 116] == b"(c) Acme"
        else:
            assert b'<rdf:li xml:lang="x-default">(c) Acme<' in image.info["xmp"]


def test_exif_in_a_png_text_chunk(tmp_path, picture):
    exif, text = Image.Exif(), PngInfo()
    exif[Base.Make] = "Acme"
    text.add_text("Raw profile type exif", f"\nexif\n{len(exif.tobytes()):8}\n{exif.tobytes().hex()}\n", zip=True)
    Image.fromarray(picture).save(tmp_path / "a.png", pnginfo=text)
    assert Image.open(passed_through(tmp_path / "a.png", ".jpg")).getexif()[Base.Make] == "Acme"


def described(properties):
    rdf = f"<rdf:RDF><rdf:Description>{properties}</rdf:Description></rdf:RDF>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{rdf}</x:xmpmeta>'


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_long_xmp_and_a_large_profile(tmp_path, picture, suffix):
    text, profile = PngInfo(), PROFILE + bytes(1_200_000)
    xmp = described(f"<photoshop:History>{'edit ' * 250_000}</photoshop:History><dc:rights>Acme</dc:rights>")
    text.add_itxt("XML:com.adobe.xmp", xmp, zip=True)
    Image.fromarray(picture).save(tmp_path / "a.png", pnginfo=text, icc_profile=profile)
    between = passed_through(tmp_path / "a.png", suffix).rename(tmp_path / f"between{suffix}")
    assert b"Acme" in Image.open(between).info["xmp"] and Image.open(between).info["icc_profile"] == profile
    assert Image.open(passed_through(between, ".tif")).info["xmp"].count(b"edit ") == 250_000


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("strength", [0, 1])
def test_the_location_is_stripped_everywhere(tmp_path, picture, suffix, strength):
    exif = Image.Exif()
    exif.update({Base.Make: "Acme", IFD.GPSInfo: {GPS.GPSMapDatum: "Zurich"}})
    places = ("exif:GPSLatitude", "drone-dji:GpsLongitude", "photoshop:City", "Iptc4xmpExt:LocationCreated")
    xmp = described("".join(f"<{name}>Zurich</{name}>" for name in places)).encode()
    source = passed_through(with_iptc(tmp_path / "a.jpg", picture, exif=exif, xmp=xmp), suffix)
    result = rf.remove(source, method=lambda image: image / 2, strength=strength)
    for layer in ("background", "reflection"):
        saved = result.save(tmp_path / f"{layer}{suffix}", layer=layer, strip_location=True)
        contents = passed_through(saved, ".mpo").read_bytes()  # where nothing is compressed
        (tmp_path / "out.mpo").unlink()
        assert b"Zurich" not in contents + saved.read_bytes() and b"A shop" in contents and b"Acme" in contents


@pytest.mark.parametrize("strip", [False, True])
@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA"])
@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif", ".heic"])
def test_an_unchanged_photo_keeps_its_pixels_on_disk(tmp_path, picture, suffix, mode, orientation, strip):
    pixels = Image.fromarray(np.dstack([picture, picture[..., 0]])).convert(
        "CMYK" if (suffix, mode) == (".jpg", "RGBA") else mode
    )
    exif = Image.Exif()
    exif.update({Base.Orientation: orientation, IFD.GPSInfo: {GPS.GPSLatitudeRef: "N"}})
    pixels.save(source := tmp_path / f"a{suffix}", exif=exif.tobytes())
    saved = rf.remove(source, method=lambda image: image).save(tmp_path / f"b{suffix}", strip_location=strip)
    assert np.array_equal(*(ImageOps.exif_transpose(Image.open(path)) for path in (source, saved)))
    assert is_marked(saved) and (IFD.GPSInfo in Image.open(saved).getexif()) != strip


def test_a_background_that_the_user_painted_on_is_saved(tmp_path, picture):
    Image.fromarray(picture).save(tmp_path / "a.jpg")
    result = rf.remove(tmp_path / "a.jpg", strength=0)
    assert not result.changed
    result.background[:] = 0
    assert not np.asarray(Image.open(result.save(tmp_path / "b.jpg"))).any()


@pytest.mark.parametrize(
    ("side", "message"), [(14_200, "truncated"), (16_000, "limit is 250 MP"), (60_000, "limit is 250 MP")]
)
def test_size_limit_comes_from_the_header(tmp_path, side, message):
    path = tmp_path / "huge.png"
    Image.new("L", (64, 64)).save(path)
    header = b"IHDR" + struct.pack(">II5B", side, side, 8, 0, 0, 0, 0)
    path.write_bytes(path.read_bytes()[:12] + header + struct.pack(">I", zlib.crc32(header)) + path.read_bytes()[33:45])
    with pytest.raises(ValueError, match=message):
        rf.remove(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_pixel(tmp_path, suffix):
    Image.new("RGB", (1, 1), "teal").save(tmp_path / f"in{suffix}")
    with Image.open(rf.remove(tmp_path / f"in{suffix}").save(tmp_path / f"out{suffix}")) as image:
        assert image.size == (1, 1)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_accented_text_in_exif_survives(tmp_path, picture, suffix):
    exif = Image.Exif()
    exif.update({Base.Artist: "Zoë".encode(), Base.Orientation: 6})
    Image.fromarray(picture).save(tmp_path / "in.jpg", exif=exif)
    between = passed_through(tmp_path / "in.jpg", suffix).rename(tmp_path / f"between{suffix}")
    assert "Zoë".encode() in passed_through(between, ".jpg").read_bytes()


def test_a_malformed_exif_tag_is_carried_along(tmp_path, picture):
    resolution_as_text = struct.pack("<2sHIHHHI4sI", b"II", 42, 8, 1, Base.XResolution, 2, 4, b"n/a\0", 0)
    Image.fromarray(picture).save(tmp_path / "in.jpg", exif=b"Exif\0\0" + resolution_as_text)
    assert resolution_as_text[10:22] in passed_through(tmp_path / "in.jpg").read_bytes()


def test_comments_and_png_gamma_are_kept(tmp_path, picture):
    Image.fromarray(picture).save(tmp_path / "a.jpg", comment="Café")
    assert Image.open(passed_through(tmp_path / "a.jpg")).info["comment"] == "Café".encode()
    chunks = PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 55556))
    chunks.add(b"cHRM", struct.pack(">8I", 31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000))
    chunks.add(b"sRGB", b"\0")
    chunks.add_text("Author", "窓")
    Image.fromarray(picture).save(tmp_path / "a.png", pnginfo=chunks)
    before, after = Image.open(tmp_path / "a.png").info, Image.open(passed_through(tmp_path / "a.png")).info
    assert len(before) == 4 and before.items() <= after.items()


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("edits", [0, 30_000])
def test_the_mark_is_found_from_the_ends_of_a_file(tmp_path, monkeypatch, suffix, edits):
    monkeypatch.setattr(files, "_END_BYTES", 2048)
    noise = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "a.webp", xmp=packet(f'<rdf:Description a:b="{"edit " * edits}"/>'))
    assert is_marked(passed_through(tmp_path / "a.webp", suffix), quick=True) and not is_marked(tmp_path / "a.webp")


@pytest.mark.parametrize("name", ["xmpDM:shotLocation", "dc:coverage", "Iptc4xmpExt:LocationShown"])
def test_places_in_xmp_are_stripped(tmp_path, picture, name):
    xmp = packet(f'<rdf:Description xmp:Rating="5"><{name}>Bern</{name}></rdf:Description>')
    Image.fromarray(picture).save(tmp_path / "a.jpg", xmp=xmp)
    saved = rf.remove(tmp_path / "a.jpg", method=np.copy).save(tmp_path / "b.jpg", strip_location=True).read_bytes()
    assert b"Bern" not in saved and b"xmp:Rating" in saved


def test_an_avif_turned_by_its_container_keeps_its_exif_text(tmp_path, picture):
    exif = Image.Exif()
    exif.update({Base.Copyright: "-- Jos--", Base.Orientation: 6})
    Image.fromarray(picture).save(path := tmp_path / "a.avif", exif=exif)  # the turn goes to the container alone
    path.write_bytes(path.read_bytes().replace(b"-- Jos--", "© José".encode()))
    saved = passed_through(path, ".jpg")
    assert "© José".encode() in saved.read_bytes()
    assert ImageOps.exif_transpose(Image.open(saved)).size == picture.shape[:2]


def test_text_that_another_format_cannot_hold_is_named(tmp_path, picture):
    (text := PngInfo()).add_text("Author", "Ada")
    for name in ("a.jpg", "a.png"):
        Image.fromarray(picture).save(tmp_path / name, comment="Hello", pnginfo=text)
    jpeg, png = (rf.remove(tmp_path / name, method=np.copy) for name in ("a.jpg", "a.png"))
    assert jpeg.lost == png.lost == ()
    assert (jpeg.lost_in("PNG"), png.lost_in("WEBP")) == (("a comment",), ("text fields (Author)",))


def test_a_gif_keeps_its_xmp_and_comment(tmp_path, picture):
    Image.fromarray(picture).save(path := tmp_path / "a.gif", comment="Hello")
    block = b"\x21\xff\x0bXMP DataXMP" + XMP + b"\x01" + bytes(range(255, -1, -1)) + b"\0"
    path.write_bytes(path.read_bytes()[:-1] + block + b";")
    info = Image.open(passed_through(path, ".png")).info
    assert info["Comment"] == "Hello" and "Café 窓".encode() in info["xmp"]


@pytest.mark.parametrize(("value", "cause"), [(200.0, "above 1"), (np.nan, "NaN")])
def test_a_float_tiff_without_a_white_gets_advice_for_a_file(tmp_path, value, cause):
    tifffile.imwrite(tmp_path / "a.tif", np.full((8, 8, 3), value, np.float32), photometric="rgb")
    with pytest.raises(ValueError, match=f"a.tif: .*{cause}.*export it"):
        read_photo(tmp_path / "a.tif")
