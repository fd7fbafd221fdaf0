"""Clips, folders, Live Photos and motion photos as views, on files that the tests write."""

import io
import json
import os
import struct
import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from PIL.ExifTags import GPS, IFD
from skimage.data import coffee

import reflectfast as rf
from reflectfast.benchmark.timing import peak_gigabytes
from reflectfast.collection import collect as collecting
from reflectfast.collection import frames as choosing
from reflectfast.collection.frames import choose_frames
from reflectfast.collection.simulation import simulate
from reflectfast.collection.sweeps import sweep, write_clip
from reflectfast.collection.video import MOST_FRAMES, Clip
from reflectfast.collection.views import MOST_PHOTOS, gather_views
from reflectfast.datasets import find_pairs
from reflectfast.evaluation.metrics import psnr
from reflectfast.photo.arrays import to_float
from reflectfast.photo.colour import HLG, PQ, SRGB_CURVE, profile_for, space_of, srgb, srgb_view
from reflectfast.photo.files import read_photo, read_rgb, write_photo
from reflectfast.photo.metadata import MOTION, Metadata, marked
from reflectfast.separation import Separation

WEIGHTS = {1: (0.2126, 0.0722), 6: (0.299, 0.114), 9: (0.2627, 0.0593)}  # of red and blue in luma, by H.273's number
FRAMES = list(sweep(np.linspace(0, 1, 12)))
PLACE = "+49.8397+024.0297/"


def to_yuv(rgb, matrix, bits, full):
    "A frame made by the standard's own formulas, so that FFmpeg is not checked against itself."
    (red, blue), rgb, step = WEIGHTS[matrix], to_float(rgb), 2 ** (bits - 8)
    luma = rgb @ np.array([red, 1 - red - blue, blue])
    chroma = [(rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)]
    planes = [luma * (2**bits - 1) if full else (16 + 219 * luma) * step]
    for plane in chroma:
        halved = cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        planes.append(128 * step + halved * (2**bits - 1 if full else 224 * step))
    frame = av.VideoFrame(rgb.shape[1], rgb.shape[0], "yuv420p" if bits == 8 else "yuv420p10le")
    for stored, plane in zip(frame.planes, planes, strict=True):
        values = np.frombuffer(stored, np.uint8 if bits == 8 else np.uint16).reshape(stored.height, -1)
        values[:, : stored.width] = plane.round().clip(0, 2**bits - 1)
    return frame


def film(path, frames=FRAMES, codec="libx264", *, matrix=1, bits=8, full=False, points=(1, 1), **more):
    "Write a clip that says where it was taken, with its index first. `times` are in milliseconds."
    options = {"crf": "8", "preset": "ultrafast", "bf": "2"}
    options |= {"x265-params": "log-level=none:pools=1"} if codec == "libx265" else {}
    with av.open(
        str(path), "w", format=more.get("format"), options={"movflags": more.get("flags", "faststart")}
    ) as clip:
        clip.metadata["location"] = PLACE
        clip.metadata["creation_time"] = "2024-05-01T10:00:00Z"
        stream = clip.add_stream(codec, 30, options)
        context, first = stream.codec_context, to_yuv(frames[0], matrix, bits, full)
        context.width, context.height, context.pix_fmt = first.width, first.height, first.format.name
        context.time_base, context.sample_aspect_ratio = Fraction(1, 1000), Fraction(more.get("aspect", 1))
        if points:
            context.color_primaries, context.color_trc = points
            context.colorspace, context.color_range = matrix, 2 if full else 1
        for time, rgb in zip(more.get("times", range(0, 33 * len(frames), 33)), frames, strict=True):
            frame = to_yuv(rgb, matrix, bits, full)
            frame.pts, frame.time_base = time, context.time_base
            clip.mux(stream.encode(frame))
        clip.mux(stream.encode())
    return path


def in_points(rgb, points):
    return space_of(b"", points).values(srgb().light(rgb))


def patches(height=64, width=96):
    "Six flat colours, and the places of their centres."
    colours = np.array([[[0, 0, 0], [1, 1, 1], [0.8, 0.1, 0.1]], [[0.1, 0.8, 0.1], [0.1, 0.1, 0.8], [0.5, 0.5, 0.5]]])
    centres = np.s_[height // 4 :: height // 2, width // 6 :: width // 3]
    return colours.repeat(height // 2, 0).repeat(width // 3, 1), centres


def nearest(image):
    return int(np.argmax([psnr(frame, image) for frame in FRAMES]))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return film(tmp_path_factory.mktemp("clip") / "sweep.mp4")


@pytest.mark.parametrize("full", [False, True], ids=["limited", "full"])
@pytest.mark.parametrize(
    ("codec", "bits", "matrix"), [("libx264", 8, 1), ("libx264", 8, 6), ("libx265", 8, 1), ("libx265", 10, 9)]
)
def test_range_matrix_and_depth(tmp_path, codec, bits, matrix, full):
    picture, centres = patches()
    photo, *_ = gather_views(film(tmp_path / "a.mov", [picture] * 2, codec, bits=bits, matrix=matrix, full=full))
    assert photo.pixels.dtype == (np.uint8 if bits == 8 else np.uint16) and photo.space is None
    assert np.abs(to_float(photo.pixels) - picture)[centres].max() < 3 / 2**bits


@pytest.mark.parametrize(("size", "matrix"), [((64, 96), 6), ((720, 1284), 1)])
def test_a_clip_that_names_no_matrix_gets_the_usual_one_for_its_size(tmp_path, size, matrix):
    picture, centres = patches(*size)
    photo, *_ = gather_views(film(tmp_path / "a.mp4", [picture] * 2, matrix=matrix, points=None))
    assert np.abs(to_float(photo.pixels) - picture)[centres].max() < 0.01


@pytest.mark.parametrize("curve", [HLG, PQ])
def test_an_hdr_frame_is_saved_as_hdr_or_tone_mapped(tmp_path, curve):
    dim = [frame // 4 * 3 for frame in FRAMES[:4]]
    stored = [in_points(frame, (9, curve)) for frame in dim]
    path = film(tmp_path / "a.mov", stored, "libx265", matrix=9, bits=10, points=(9, curve))
    photo, references, _ = gather_views(path, frame=1)
    assert photo.space.hdr and psnr(stored[3], references[-1]) > 35
    result = Separation(photo, photo.pixels)
    assert read_photo(result.save(tmp_path / "a.png")).metadata.code_points == (9, curve)
    assert psnr(dim[1], read_rgb(result.save(tmp_path / "a.jpg"))) > 33


@pytest.mark.parametrize(
    "corner", [(0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0), (-1, 0, 0, 1), (1, 0, 0, -1), (0, 1, 1, 0), (0, -1, -1, 0)]
)
def test_a_turned_or_mirrored_clip_comes_upright(tmp_path, clip, corner):
    data, (a, b, c, d) = bytearray(clip.read_bytes()), corner
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    (tmp_path / "a.mov").write_bytes(data)
    y, x = np.indices(FRAMES[0].shape[:2])
    across, down = a * x + c * y, b * x + d * y  # where ISO 14496-12 shows each stored pixel
    shown = np.zeros((np.ptp(down) + 1, np.ptp(across) + 1, 3), np.uint8)
    shown[down - down.min(), across - across.min()] = FRAMES[5]
    photo, references, _ = gather_views(tmp_path / "a.mov", frame=5)
    assert psnr(shown, photo.pixels) > 33 and {image.shape for image in references} == {shown.shape}


def test_an_upright_still_finds_its_references_in_a_clip_stored_on_its_side(tmp_path):
    path = write_clip(tmp_path / "a.mp4", FRAMES[:9] + FRAMES[7::-1])
    assert nearest(gather_views(np.rot90(FRAMES[0]), path, count=2)[1][0]) >= 6


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({"times": [0, 8, 16, 24, 32, 40, 400, 800, 833, 866, 2000, 2100]}, FRAMES),
        ({"times": range(-99, 297, 33)}, FRAMES[3:]),
        ({"flags": "frag_keyframe+empty_moov"}, FRAMES),
    ],
    ids=["variable rate", "trimmed", "fragmented"],
)
def test_frames_are_numbered_as_they_are_shown(tmp_path, options, shown):
    path = film(tmp_path / "a.mp4", **options)
    for number in (0, 7, len(shown) - 1):
        assert psnr(shown[number], gather_views(path, frame=number)[0].pixels) > 33
    with pytest.raises(ValueError, match=f"numbered 0 to {len(shown) - 1}"):
        gather_views(path, frame=len(shown))


def test_wide_pixels_become_square(tmp_path):
    assert gather_views(film(tmp_path / "a.mp4", aspect="4/3"))[0].pixels.shape == (180, 320, 3)


def test_a_tag_in_another_encoding_does_no_harm(tmp_path, clip):
    assert b"Lavf" in clip.read_bytes()
    (tmp_path / "a.mp4").write_bytes(clip.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert len(gather_views(tmp_path / "a.mp4")[1]) == 4


def test_a_saved_frame_keeps_its_time_but_not_its_place_and_stays_private(tmp_path):
    path = film(tmp_path / "a.mov")
    path.chmod(0o600)
    photo, *_ = gather_views(path)
    saved = Separation(photo, photo.pixels).save(tmp_path / "a.jpg")
    assert PLACE.encode() in path.read_bytes() and b"49.83" not in saved.read_bytes()
    assert b"2024:05:01 10:00:00" in read_photo(saved).metadata.exif and photo.metadata.lost == ("the clip's location",)
    assert saved.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("count", [2, 5, 8])
def test_the_count_includes_the_source(clip, count):
    photo, references, _ = gather_views(clip, count=count)
    numbers = [nearest(image) for image in (photo.pixels, *references)]
    assert len(set(numbers)) == count and numbers[0] in (5, 6)


def test_references_overlap_the_source(tmp_path):
    wide = cv2.resize(coffee(), (900, 300))
    path = write_clip(
        tmp_path / "pan.mp4", [np.ascontiguousarray(wide[:, left : left + 300]) for left in range(0, 600, 25)]
    )
    source, *others = choose_frames(Clip(path), 5)
    assert others and all(abs(other - source) * 25 <= 150 for other in others)


def test_a_featureless_clip_is_left_to_the_verdict(tmp_path):
    photo, references, _ = gather_views(write_clip(tmp_path / "wall.mp4", [np.full((90, 120, 3), 99, np.uint8)] * 9))
    assert references and not rf.recover(photo, *references, method=None).ok


def test_frames_that_were_let_go_are_fetched_again(clip, monkeypatch):
    kept = choose_frames(Clip(clip), 5)
    monkeypatch.setattr(choosing, "_KEPT_BYTES", 200_000)
    fetched = choose_frames(Clip(clip), 5)
    assert list(kept) == list(fetched) and all(np.array_equal(kept[key].pixels, fetched[key].pixels) for key in kept)


def test_memory_does_not_grow_with_the_clip(tmp_path):
    code = "import sys; from reflectfast.collection.views import gather_views; gather_views(sys.argv[1])"
    paths = [write_clip(tmp_path / f"{count}.mp4", sweep(np.linspace(0, 1, count), (360, 640))) for count in (50, 500)]
    short, long = (peak_gigabytes(code, path) for path in paths)
    assert long < short + 0.03  # the further frames would take 0.16 GB, and their luma alone 0.1


def sound(path):
    with av.open(str(path), "w") as clip:
        stream, silence = clip.add_stream("aac", 8000), np.zeros((1, 4096), np.float32)
        frame = av.AudioFrame.from_ndarray(silence, format="fltp", layout="mono")
        frame.sample_rate = 8000
        clip.mux([*stream.encode(frame), *stream.encode()])


def scrambled(data):
    at = data.index(b"mdat") + 3000
    return data[:at] + bytes(range(256)) * 8 + data[at + 2048 :]


BAD = {
    "is empty": lambda path, data: path.touch(),
    "not an MP4": lambda path, data: path.write_text("no clip"),
    "is truncated;": lambda path, data: path.write_bytes(data[:-100]),
    "is truncated or": lambda path, data: path.write_bytes(write_clip(path, FRAMES).read_bytes()[:5000]),
    "is damaged": lambda path, data: path.write_bytes(scrambled(data)),
    "codec cannot be decoded": lambda path, data: path.write_bytes(data.replace(b"avc1", b"zzzz")),
    "only sound": lambda path, data: sound(path),
    "has one frame": lambda path, data: film(path, FRAMES[:1]),
    "limit is 60": lambda path, data: film(path, FRAMES[:3], times=[0, 40_000, 80_000]),
    "not an ordinary file": lambda path, data: os.mkfifo(path),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_clip_is_named_with_its_fault(tmp_path, clip, message, capfd):
    BAD[message](path := tmp_path / "bad.mp4", clip.read_bytes())
    for given in ([path], [FRAMES[0], path]):
        with pytest.raises(ValueError, match=f"bad.mp4: .*{message}"):
            gather_views(*given)
    assert not capfd.readouterr().err


def test_too_many_frames_are_refused_before_any_is_decoded(tmp_path, monkeypatch):
    count = MOST_FRAMES + 1
    path = film(tmp_path / "slow.mp4", [FRAMES[0][:16, :16]] * count, times=range(0, 4 * count, 4))
    monkeypatch.delattr(choosing, "decoding")
    with pytest.raises(ValueError, match=f"limit of {MOST_FRAMES} frames"):
        gather_views(path)


def test_a_name_is_only_a_file_and_a_playlist_is_no_clip(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "real.mp4")
    with pytest.raises(FileNotFoundError):
        gather_views("concat:real.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(ValueError, match="not an MP4"):
        gather_views("list.mp4")
    (tmp_path / "real.mp4").rename(tmp_path / "concat:real.mp4")
    assert len(gather_views("concat:real.mp4")[1]) == 4


def test_pyav_is_imported_only_for_a_clip(tmp_path, clip, monkeypatch):
    photo = write_photo(tmp_path / "a.png", FRAMES[0])
    code = (
        "import sys, reflectfast.collection.collect, reflectfast.collection.views as v; v.gather_views(*sys.argv[1:])"
    )
    subprocess.run([sys.executable, "-c", f"{code}; assert 'av' not in sys.modules", photo, photo], check=True)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ModuleNotFoundError, match=r"reflectfast\[video\]. Run: pip install"):
        gather_views(clip)


def test_photos_one_by_one_pass_as_they_are(tmp_path):
    source = write_photo(tmp_path / "a.png", FRAMES[0], Metadata(icc_profile=profile_for((12, SRGB_CURVE))))
    film(tmp_path / "a.mov")
    _, references, _ = gather_views(source, source, *FRAMES)
    assert np.array_equal(references, [FRAMES[0], *FRAMES])
    assert np.array_equal(gather_views(FRAMES[0], PIL.Image.fromarray(FRAMES[1]))[1], FRAMES[1:2])


def test_requests_that_make_no_sense_are_refused(tmp_path, clip):
    still = write_photo(tmp_path / "a.jpg", FRAMES[0])
    for given, options, message in [
        ([still], {}, "needs a second photo"),
        ([FRAMES[0]], {}, "needs a second photo"),
        ([clip, still], {}, "give it alone"),
        ([tmp_path, still], {}, "give it alone"),
        ([still, clip, clip], {}, "one clip, not 2"),
        ([still, clip], {"frame": 1}, "the source is the still"),
        ([clip], {"frame": -1}, "no frame -1"),
        ([clip], {"count": 9}, "from 2 to 8"),
    ]:
        with pytest.raises(ValueError, match=message):
            gather_views(*given, **options)


def test_a_folder_of_views(tmp_path):
    with pytest.raises(ValueError, match="no photos and no clip"):
        gather_views(tmp_path)
    film(tmp_path / "sweep.mov")
    assert len(gather_views(tmp_path)[1]) == 4
    film(tmp_path / "other.mov")
    with pytest.raises(ValueError, match="holds 2 clips"):
        gather_views(tmp_path)

    for number in range(7, 12):
        write_photo(tmp_path / f"IMG_{number}.png", FRAMES[number])
    for name, metadata in {"clean.jpg": marked(Metadata()), ".hidden.png": None, "below/1.png": None}.items():
        write_photo(tmp_path / name, FRAMES[0], metadata)
    (tmp_path / "IMG_7.dng").write_text("its PNG stands for it")
    photo, references, _ = gather_views(tmp_path)
    assert [nearest(image) for image in (photo.pixels, *references)] == [9, 7, 8, 10, 11]
    assert nearest(gather_views(tmp_path, frame=4)[0].pixels) == 11
    assert gather_views(tmp_path / "IMG_8.png", tmp_path).names == [f"IMG_{number}.png" for number in (8, 7, 9, 10, 11)]
    with pytest.raises(ValueError, match="not among its views"):
        gather_views(tmp_path / "below/1.png", tmp_path)
    with pytest.raises(ValueError, match="numbered 0 to 4"):
        gather_views(tmp_path, frame=5)

    mask = write_photo(tmp_path / "mask.png", FRAMES[0] * 0 + 255)
    assert gather_views(tmp_path, mask=mask).names == [f"IMG_{number}.png" for number in (9, 7, 8, 10, 11)]

    for number in range(MOST_PHOTOS):
        (tmp_path / f"{number}.jpg").touch()
    with pytest.raises(ValueError, match=f"more than {MOST_PHOTOS} photos"):
        gather_views(tmp_path)


@pytest.mark.parametrize("points", [(1, 1), (9, HLG)], ids=["BT.709", "HLG"])
def test_a_live_photo_s_frames_come_in_the_colours_of_its_still(tmp_path, points):
    p3, dim = (12, SRGB_CURVE), [frame // 4 * 3 for frame in FRAMES]
    pixels = in_points(next(sweep([0.5], (540, 720)))[30:-30, 60:-60] // 4 * 3, p3)
    still = write_photo(tmp_path / "IMG_1.HEIC", pixels, Metadata(icc_profile=profile_for(p3)))
    stored = dim if points == (1, 1) else [in_points(frame, points) for frame in dim]
    path = film(tmp_path / "IMG_1.MOV", stored, "libx265", bits=10, points=points)
    for given in ([still], [still, path], [tmp_path]):
        photo, references, _ = gather_views(*given)
        assert photo.format == "HEIF" and photo.pixels.shape == pixels.shape and len(references) == 4
        seen = srgb_view(references[0], photo.space)
        best, unconverted = (max(psnr(frame, image) for frame in dim) for image in (seen, references[0]))
        assert best > max(36, unconverted + 2)


def box(name, contents):
    return (8 + len(contents)).to_bytes(4) + name + contents


MOTION_PHOTOS = {
    "google.jpg": lambda clip: clip,
    "samsung.jpg": lambda clip: b"\0\0\x30\x0a\x10\0\0\0MotionPhoto_Data" + clip + b"SEFH\x6b\0\0\0\x08\0\0\0SEFT",
    "google.heic": lambda clip: box(b"mpvd", clip),
    "samsung.heic": lambda clip: box(b"mpvd", clip + box(b"sefd", b"MotionPhoto_Datampv2SEFT")),
}


def motion_photo(folder, name, clip, pixels=FRAMES[5]):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] = (49.0, 50.0, 17.0)
    format, xmp = "JPEG" if name.endswith("jpg") else "HEIF", b'<rdf:Description GCamera:MotionPhoto="1"/>'
    PIL.Image.fromarray(pixels).save(file, format, quality=95, exif=exif.tobytes(), xmp=xmp)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(file.getvalue() + MOTION_PHOTOS[name](clip.read_bytes()))
    return folder / name


@pytest.mark.parametrize("name", MOTION_PHOTOS)
def test_a_motion_photo_gives_references_and_its_cleaned_still_has_no_clip(tmp_path, clip, name):
    photo, references, _ = gather_views(motion_photo(tmp_path, name, clip))
    assert len({nearest(image) for image in references} - {5}) == 4

    cleaned, picture = Separation(photo, photo.pixels // 2), clip.read_bytes()[-2000:]
    saved = cleaned.save(tmp_path / f"clean-{name}")
    assert MOTION in cleaned.lost and picture not in saved.read_bytes() and b"MotionPhoto" not in saved.read_bytes()
    assert PIL.Image.open(saved).getexif().get_ifd(IFD.GPSInfo)
    for result in (cleaned, Separation(photo, photo.pixels)):
        result.save(saved, strip_location=True, overwrite=True)
        assert picture not in saved.read_bytes() and not PIL.Image.open(saved).getexif().get_ifd(IFD.GPSInfo)


def test_a_motion_photo_cut_short_says_so(tmp_path, clip):
    path = motion_photo(tmp_path, "google.jpg", clip)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(ValueError, match=r"the clip in .*google\.jpg: is truncated"):
        gather_views(path)


@pytest.fixture(scope="module")
def capture():
    return simulate(coffee(), size=(180, 240), views=3, seed=4)


def test_a_clip_is_recovered(tmp_path, capture):
    photo, references, _ = gather_views(film(tmp_path / "a.mov", capture.views), frame=0)
    truth = capture.truths[0]
    assert psnr(truth, rf.recover(photo, *references).background) > psnr(truth, photo.pixels) + 5


def test_collect_takes_clips_wherever_they_lie(tmp_path, capture):
    captures, pairs = tmp_path / "captures", tmp_path / "pairs"
    for folder in ("cafe", "live"):
        (captures / folder).mkdir(parents=True)
    path = film(captures / "shop.mp4", capture.views[:2])
    film(captures / "cafe/IMG_1.MOV", capture.views[:2])
    write_photo(captures / "live/IMG_2.png", capture.views[2])
    film(captures / "live/IMG_2.MOV", capture.views[:2])
    motion_photo(captures / "motion", "google.jpg", path, capture.views[2])
    (captures / "broken.mov").write_text("no clip")

    report = rf.collect(captures, pairs)
    assert list(report.failed) == [captures / "broken.mov"]
    scenes = json.loads((pairs / "manifest.json").read_text())["scenes"]
    assert {name: len(scene["views"]) for name, scene in scenes.items()} == {
        "broken": 0,
        "shop": 2,
        "cafe": 2,
        "live": 3,
        "motion": 3,
    }
    assert "shop/shop.mp4-frame0000" in [pair.name for pair in find_pairs(pairs)]
    assert rf.collect(path, tmp_path / "one").accepted == [each for each in report.accepted if each.parent == captures]


def test_collected_hdr_frames_are_srgb(tmp_path, capture):
    stored = [in_points(view, (9, HLG)) for view in capture.views[:2]]
    path = film(tmp_path / "a.mov", stored, "libx265", matrix=9, bits=10, points=(9, HLG))
    rf.collect(path, tmp_path / "pairs")
    assert psnr(capture.views[0], read_rgb(tmp_path / "pairs/blended/a/a.mov-frame0000.png")) > 30


def test_an_interrupted_clip_is_redone_and_a_namesake_is_refused(tmp_path, capture, monkeypatch):
    path, pairs, write_pair = film(tmp_path / "a.mov", capture.views[:2]), tmp_path / "pairs", collecting.write_pair

    def interrupt(*arguments, **options):
        write_pair(*arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(collecting, "write_pair", interrupt)
        rf.collect(path, pairs)
    assert len(rf.collect(path, pairs).accepted) == len(find_pairs(pairs)) == 2
    film(path, capture.views[:1] * 2)
    assert "another scene called a" in rf.collect(path, pairs).failed[path]


def test_the_pairs_of_a_clip_go_when_it_leaves_its_scene(tmp_path, capture):
    write_photo(tmp_path / "captures/cafe/0.png", capture.views[0])
    path = film(tmp_path / "captures/cafe/sweep.mov", capture.views[1:])
    rf.collect(tmp_path / "captures", tmp_path / "pairs")
    assert any("sweep.mov-frame" in pair.name for pair in find_pairs(tmp_path / "pairs"))
    path.unlink()
    write_photo(tmp_path / "captures/cafe/1.png", capture.views[1])
    rf.collect(tmp_path / "captures", tmp_path / "pairs")
    assert [pair.name for pair in find_pairs(tmp_path / "pairs")] == ["cafe/0", "cafe/1"]


def test_a_clip_is_collected_once_the_extra_is_there(tmp_path, capture, monkeypatch):
    path = film(tmp_path / "a.mov", capture.views[:2])
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "av", None)
        assert "reflectfast[video]" in rf.collect(path, tmp_path / "pairs").failed[path]
    assert rf.collect(path, tmp_path / "pairs").accepted


def test_the_clips_of_live_photos_leave_a_finished_scene_alone(tmp_path, capture):
    for number in range(2):
        write_photo(tmp_path / f"captures/cafe/{number}.png", capture.views[number])
    report = rf.collect(tmp_path / "captures", tmp_path / "pairs")
    (withdrawn := tmp_path / "pairs/blended/cafe/0.png").unlink()
    film(tmp_path / "captures/cafe/0.MOV")
    assert rf.collect(tmp_path / "captures", tmp_path / "pairs").accepted == report.accepted[1:]
    assert not withdrawn.exists()


@pytest.mark.parametrize(("name", "length"), [("xue2", 81), ("xue3", 101)])
def test_real_sweeps_give_views_from_end_to_end(data, name, length):
    numbers = sorted(choose_frames(Clip(data / f"clips/{name}.mp4"), 5))
    assert len(numbers) == 5 and numbers[-1] - numbers[0] > 0.7 * length and np.diff(numbers).min() > 0.05 * length
