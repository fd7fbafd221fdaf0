"""Recovering from several views, and collecting a data set: the library and the command line."""

import json
import shutil
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from PIL.ExifTags import GPS, IFD, Base
from skimage.data import brick, chelsea, coffee

import reflectfast as rf
from reflectfast.collection import collect as collecting
from reflectfast.collection.recovery import THESIS
from reflectfast.collection.simulation import simulate
from reflectfast.collection.verdict import PROBLEMS
from reflectfast.datasets import find_pairs
from reflectfast.evaluation.metrics import psnr
from reflectfast.photo.arrays import resize, to_dtype, to_float
from reflectfast.photo.files import list_photos, read_photo, read_rgb, write_photo
from reflectfast.samples import write_photos

SIZE = (180, 240)


@pytest.fixture(scope="module")
def capture():
    return simulate(coffee(), size=SIZE, seed=4)


@pytest.fixture
def captures(tmp_path, capture):
    "Two scenes of JPEG files that say where they were taken."
    exif = PIL.Image.Exif()
    exif[Base.Make] = "Acme"
    exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] = (49.0, 50.0, 17.0)
    for scene, views in {"cafe": capture.views, "cat": simulate(chelsea(), size=SIZE, seed=7).views}.items():
        (tmp_path / "captures" / scene).mkdir(parents=True)
        for number, view in enumerate(views):
            PIL.Image.fromarray(view).save(tmp_path / f"captures/{scene}/{number}.jpg", quality=95, exif=exif)
    return tmp_path / "captures"


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_default_beats_the_thesis_when_exposure_changes():
    scores = []
    for seed in range(4):
        views, truths = simulate(chelsea(), size=SIZE, seed=seed)
        scores.append([psnr(truths[0], rf.recover(*views, **options).background) for options in ({}, THESIS)])
    default, thesis = np.mean(scores, axis=0)
    assert default >= max(35, thesis + 3)


@pytest.mark.parametrize("options", [{}, THESIS], ids=["default", "thesis"])
def test_a_still_camera_with_the_lamp_off(options):
    views, truths = simulate(chelsea(), "lamp off", size=SIZE, stops=0, seed=4)
    result = rf.recover(*views, **options)
    assert result.ok and psnr(truths[0], result.background) > 36 > psnr(truths[0], views[0]) + 10


@pytest.mark.parametrize("kind", ["obstacle", "not flat", "on the reflection", "short step", "moved"])
def test_each_failure_is_refused(kind):
    for seed in range(2):
        result = rf.recover(*simulate(chelsea(), kind, size=SIZE, seed=seed).views, unveil=False)
        assert not result.ok and result.problems


@pytest.mark.parametrize(
    "convert",
    [
        lambda view: view[..., 1],
        lambda view: to_dtype(view, np.uint16),
        lambda view: view / 255,
        lambda view: np.dstack([view, np.full(SIZE, 200, np.uint8)]),
    ],
    ids=["grey", "uint16", "float64", "alpha"],
)
def test_the_result_has_the_form_of_the_source(capture, convert):
    source, reference = map(convert, capture.views)
    before = source.copy()
    result = rf.recover(source, reference)
    assert isinstance(result, rf.Separation) and np.array_equal(source, before)
    assert (result.background.shape, result.background.dtype) == (source.shape, source.dtype)
    assert (result.trusted.shape, result.trusted.dtype) == (SIZE, bool)
    assert psnr(convert(capture.truths[0]), result.background) > 30


def test_a_large_source_and_a_smaller_turned_reference(capture):
    source, truth = (resize(image, 750, 1000) for image in (capture.views[0], capture.truths[0]))
    result = rf.recover(source, np.rot90(to_float(resize(capture.views[1], 450, 600))))
    assert psnr(truth, result.background) > 32 and result.trusted.shape == (750, 1000)


def test_photos_that_show_nothing_new_are_never_ok(capture):
    source, rng = capture.views[0], np.random.default_rng(0)
    noise, wall = rng.random((2, *SIZE, 3)), 0.5 + rng.normal(0, 0.01, (2, *SIZE))
    for views in [(source, source), (source, source * 0.8 / 255), (source, source[:, ::-1]), noise, wall]:
        assert not rf.recover(*views).ok
    for shape in [(1, 1), (3, 500), (40, 40, 3)]:
        assert rf.recover(np.zeros(shape), np.zeros(shape)).problems == [PROBLEMS["featureless"]]


def test_a_stray_reference_is_left_out_and_reported(capture):
    result = rf.recover(*capture.views, chelsea())
    assert result.ok and result.problems == [f"{PROBLEMS['left out']} photo 3."]
    assert np.array_equal(result.background, rf.recover(*capture.views).background)


def test_recovering_imports_nothing_heavy(captures):
    code = "import sys, reflectfast as rf; rf.recover(*sys.argv[1:]).panels(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, *list_photos(captures / "cafe")], text=True)
    assert not {"torch", "fastai", "pandas", "matplotlib"} & set(modules.split())


def test_the_recover_command(cli, captures, capture):
    source, reference = list_photos(captures / "cafe")
    assert cli("recover", source, reference, "-o", "clean.jpg") == (0, "clean.jpg\n", "")
    assert psnr(capture.truths[0], read_rgb("clean.jpg")) > 32 and b"Acme" in read_photo("clean.jpg").metadata.exif

    status, _, errors = cli("recover", source, reference, "-o", "clean.jpg")
    assert status == 1 and "already exists" in errors
    status, _, errors = cli("recover", source, "absent.jpg", "-o", "other.jpg")
    assert status == 1 and "absent.jpg" in errors
    status, _, errors = cli("recover", source, source, "-o", "clean.jpg", "--overwrite")
    assert status == 1 and PROBLEMS["no change"] in errors

    cli("recover", source, reference, "-o", "thesis.png", "--thesis")
    assert np.array_equal(read_rgb("thesis.png"), rf.recover(source, reference, **THESIS).background)


def test_the_recover_command_takes_a_folder_a_mask_and_a_strength(cli, captures):
    source, reference = list_photos(captures / "cafe")
    mask = write_photo("mask.png", (np.indices(SIZE)[1] < 120).astype(np.uint8) * 255)
    options = ["--frame", 0, "--mask", mask, "--strength", 0.5, "--strip-location"]
    status, _, errors = cli("recover", captures / "cafe", "-o", "clean.png", *options)
    assert status == 0 and "cafe: cleaned 0." in errors
    expected = rf.recover(source, reference, mask=mask, strength=0.5)
    assert expected.changed and np.array_equal(read_rgb("clean.png"), expected.background)
    with PIL.Image.open("clean.png") as saved:
        assert saved.getexif()[Base.Make] == "Acme" and not saved.getexif().get_ifd(IFD.GPSInfo)


def test_the_recover_command_never_replaces_a_view(cli, captures):
    before, views = contents(captures), list_photos(captures / "cafe")
    for inputs in (views, [captures / "cafe"]):
        status, _, errors = cli("recover", *inputs, "-o", views[1], "--overwrite")
        assert status == 1 and "would replace the input" in errors
    mask = write_photo("mask.png", np.full(SIZE, 255, np.uint8))
    assert "would replace the input" in cli("recover", *views, "--mask", mask, "-o", mask, "--overwrite")[2]
    assert contents(captures) == before


def test_views_without_a_reflection_leave_the_source_exactly():
    source, reference = simulate(chelsea(), size=SIZE, seed=4).truths
    assert not rf.recover(source, reference).changed


def test_a_scene_without_blacks_is_not_taken_for_a_veil():
    for seed in range(3):
        views, truths = simulate(brick(), "lamp off", seed=seed)
        assert psnr(truths[0], rf.recover(*views).background) >= max(33, psnr(truths[0], views[0]))


def test_a_merging_network_trains_and_recovers(capture, tmp_path, monkeypatch):
    monkeypatch.setattr("reflectfast.training.learner.check_exportable", id)  # the export itself is slow enough
    brief = {"images": 4, "epoch_images": 4, "batch_size": 2, "size": 64, "start": "merge", "learning_rate": 1e-5}
    run = rf.train("merge", write_photos(tmp_path / "photos"), output=tmp_path / "run", **brief)
    own, shipped = (rf.recover(*capture.views, merger=merger).background for merger in (run, "merge"))
    assert psnr(shipped, own) > 40 > psnr(shipped, capture.views[0])
    with pytest.raises(ValueError, match="merges several views"):
        rf.remove(capture.views[0], method=run)
    with pytest.raises(ValueError, match="not a merging network"):
        rf.recover(*capture.views, merger="fast")


def test_the_collect_command(cli, captures, tmp_path):
    (captures / "cafe/empty.jpg").touch()
    write_photo(captures / "cat/stray.png", coffee()[::2, ::2])
    write_photo(captures / "lonely/0.png", coffee()[:40, :40])
    before = contents(captures)
    status, output, errors = cli("collect", captures, "-o", "pairs")
    assert status == 1 and output.startswith("4 accepted, 1 rejected, 2 failed")
    assert "empty.jpg: is empty" in errors and "lonely: a scene needs at least two" in errors
    assert contents(captures) == before

    pairs = find_pairs("pairs")
    assert [pair.name for pair in pairs] == ["cafe/0", "cafe/1", "cat/0", "cat/1"] and all(pair.mask for pair in pairs)
    assert not any(read_photo(path).metadata.options() for path in list_photos("pairs"))
    text = (tmp_path / "pairs/manifest.json").read_text()
    manifest = json.loads(text)
    assert manifest["format"] == 1 and str(tmp_path) not in text
    assert list(manifest["scenes"]["cat"]["views"]["stray.png"]["problems"]) == ["unrelated"]


def test_a_mask_holds_the_reflection_and_only_true_pixels(captures, capture, tmp_path):
    rf.collect(captures, tmp_path / "pairs")
    pair = find_pairs(tmp_path / "pairs")[0]
    mask, truth = read_rgb(pair.mask)[..., 0] > 127, capture.truths[0]
    before, after = (np.abs(image.astype(int) - truth).mean(axis=2) for image in pair.read())
    assert mask[before > 30].mean() > 0.5 and after[mask].mean() < 4 < before[mask].mean() / 3


def test_a_shared_veil_is_never_a_pixel_to_keep(capture, tmp_path):
    for number, view in enumerate(capture.views):
        write_photo(tmp_path / f"captures/cafe/{number}.png", 0.2 + 0.8 * to_float(view))
    assert rf.collect(tmp_path / "captures", tmp_path / "pairs").accepted
    for pair in find_pairs(tmp_path / "pairs"):
        (mixture, background), mask = pair.read(), read_rgb(pair.mask)[..., 0] > 127
        assert background.min() > 35  # nothing was guessed
        assert (mixture == background).all(axis=2)[mask].mean() < 0.05


def test_collecting_carries_on_after_an_interruption(captures, tmp_path, monkeypatch):
    rf.collect(captures, tmp_path / "whole")
    written, write_pair = [], collecting.write_pair

    def interrupt_once(folder, name, *layers, **options):
        write_pair(folder, name, *layers, **options)
        written.append(name)
        if len(written) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(collecting, "write_pair", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        rf.collect(captures, tmp_path / "resumed")
    rf.collect(captures, tmp_path / "resumed")
    assert written == ["cafe/0", "cafe/1", "cat/0", "cat/0", "cat/1"]
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")


def test_changed_captures_are_redone_and_a_namesake_is_refused(captures, tmp_path):
    pairs = tmp_path / "pairs"
    rf.collect(captures, pairs)
    (captures / "cat/1.jpg").rename(captures / "cat/left.jpg")
    rf.collect(captures, pairs)
    assert [pair.name for pair in find_pairs(pairs)] == ["cafe/0", "cafe/1", "cat/0", "cat/left"]

    before = contents(pairs)
    shutil.copytree(captures / "cat", tmp_path / "later/cafe")
    assert "another scene called cafe" in rf.collect(tmp_path / "later", pairs).failed[tmp_path / "later/cafe"]
    assert contents(pairs) == before


def test_a_withdrawn_pair_stays_withdrawn(captures, tmp_path):
    pairs = tmp_path / "pairs"
    rf.collect(captures, pairs)
    for path in pairs.glob("*/cat/0.png"):
        path.unlink()
    for name in ("1.jpg", "left.jpg", "right.jpg"):  # each new name has the scene redone
        list_photos(captures / "cat")[1].rename(captures / "cat" / name)
        assert len(rf.collect(captures, pairs).accepted) == 3
        assert [pair.name for pair in find_pairs(pairs)] == ["cafe/0", "cafe/1", f"cat/{name[:-4]}"]


def test_awkward_names_still_make_a_readable_data_set(captures, tmp_path):
    (captures / "cafe").rename(captures / "masks")
    (captures / "cat/0.jpg").rename(captures / "cat/m.jpg")
    (captures / "cat/1.jpg").rename(captures / "cat/m.jpeg")
    (captures / "Львів").mkdir()
    (captures / "cat").rename(captures / "Львів/a-input")
    rf.collect(captures, tmp_path / "pairs")
    names = ["masks-scene/0", "masks-scene/1", "Львів-a-input/m.jpeg", "Львів-a-input/m.jpg"]
    assert [pair.name for pair in find_pairs(tmp_path / "pairs")] == names


def test_collecting_refuses_folders_that_are_not_its_own(cli, captures, tmp_path):
    write_photo(tmp_path / "album/mine.png", coffee()[:9, :9])
    (tmp_path / "nothing").mkdir()
    before = contents(tmp_path)
    for arguments, message in {
        (captures, "-o", "album"): "not made by collect",
        (captures, "-o", captures / "pairs"): "separate folders",
        ("nothing", "-o", "pairs"): "holds no photos",
        ("absent", "-o", "pairs"): "no such folder",
    }.items():
        status, _, errors = cli("collect", *arguments)
        assert status == 1 and message in errors
    assert contents(tmp_path) == before


def test_the_stone_burst_is_better_than_from_one_photo(data):
    folder = data / "validation/stone_burst"
    result, truth = rf.recover(folder / "blended"), read_rgb(folder / "transmission_layer/3.jpg")
    assert result.ok and psnr(truth, result.background) > psnr(truth, rf.remove(result.input).background) + 1.5


@pytest.mark.parametrize(("burst", "as_truth"), [("kopf1", True), ("li4", False), ("xue1", False)])
def test_real_bursts_keep_their_verdicts(data, burst, as_truth):
    folder = data / "bursts" / burst
    assert rf.recover(folder).ok and rf.recover(folder, unveil=False).ok == as_truth


def test_a_poster_is_not_lined_up_on_the_branches_over_it(data):
    result = rf.recover(data / "bursts/xue2", unveil=False)
    lettering = to_float(result.input)[150:550, 250:850, 0] < 0.4
    for alignment in result.merged.alignments:
        seen = resize(alignment.image, *result.input.shape[:2])[150:550, 250:850, 0]
        assert (seen[lettering] < 0.5).mean() > 0.8
