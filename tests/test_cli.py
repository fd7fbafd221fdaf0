"""The commands, as a user types them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import reflectfast as rf
from reflectfast.editor.album import open_album
from reflectfast.methods.interface import Function
from reflectfast.methods.table import METHODS
from reflectfast.photo import files

FAST = ("--method", "fast")  # which changes any photo


@pytest.fixture
def put(tmp_path, picture):
    def put(*names, format=None):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(picture).save(tmp_path / name, format)

    return put


def listing(folder="."):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_one_photo_matches_the_library(cli, put, picture):
    put("my photo 窓.PNG")
    assert cli("remove", "my photo 窓.PNG", "--method", "fast", "--strength", 0.5) == (0, "my photo 窓-clean.PNG\n", "")
    assert np.array_equal(
        Image.open("my photo 窓-clean.PNG"), rf.remove(picture, method="fast", strength=0.5).background
    )


def test_a_single_output_is_never_replaced_unasked(cli, put):
    put("a.jpg")
    Path("out.png").write_text("precious")
    status, _, errors = cli("remove", "a.jpg", "-o", "out.png")
    assert status == 1 and "--overwrite" in errors and Path("out.png").read_text() == "precious"
    assert cli("remove", "a.jpg", "-o", "out.png", "--overwrite")[0] == 0 and Image.open("out.png").format == "PNG"


@pytest.mark.parametrize("places", [("in/a.jpg", "in/a.jpg"), ("in/a.jpg", "in"), ("in", "in")])
def test_an_original_is_named_before_it_is_replaced_and_stays_private(cli, put, places):
    put("in/a.jpg")
    photo, command = Path("in/a.jpg"), ["remove", places[0], "-o", places[1]]
    photo.chmod(0o600)
    before = photo.read_bytes()
    status, _, errors = cli(*command)
    assert status == 1 and "replace the original" in errors and photo.read_bytes() == before
    assert cli(*command, "--overwrite")[0] == 0 and photo.read_bytes() != before
    assert photo.stat().st_mode & 0o777 == 0o600


def test_a_kept_background_is_not_reported_as_cleaned(cli, put):
    put("in/a.jpg")
    cli("remove", "in", "--strength", 0.2)
    assert cli("remove", "in", "--reflection")[1].startswith("0 cleaned, 1 skipped")
    assert Path("in/a-reflection.jpg").exists()


def test_a_mask_among_the_photos_is_not_cleaned(cli, put):
    put("in/a.png")
    Image.new("L", (96, 64), 255).save("in/mask.png")
    assert cli("remove", "in", "--mask", "in/mask.png", *FAST)[1] == "1 cleaned\n"
    assert listing("in") == ["a-clean.png", "a.png", "mask.png"]


def test_a_batch_names_bad_files_and_goes_on(cli, put):
    put("in/a.jpg", "in/a.png", "in/sub/a.jpg", "in/.hidden.jpg", "in/.cache/b.jpg", "in/cut.jpg")
    Path("in/cut.jpg").write_bytes(Path("in/a.jpg").read_bytes()[:900])
    for name, text in {"empty.jpg": "", "text.png": "hello", "a.xmp": "<x/>", "._a.jpg": "x", "b.nef": "x"}.items():
        Path("in", name).write_text(text)
    status, output, errors = cli("remove", "in", "missing.jpg", "-o", "out", *FAST)
    assert (status, output) == (1, "3 cleaned, 5 failed\n") and listing("out") == ["a.jpg", "a.png", "sub/a.jpg"]
    causes = {
        "b.nef": "RAW",
        "cut.jpg": "truncated",
        "empty.jpg": "empty",
        "text.png": "not a JPEG",
        "missing.jpg": "No such",
    }
    for line, (name, cause) in zip(errors.splitlines(), causes.items(), strict=True):
        assert cause in line.split(f"{name}: ")[1]


@pytest.mark.parametrize("output", [[], ["-o", "in/cleaned"]])
def test_a_second_run_carries_on(cli, put, output):
    put("in/a.jpg", "in/b.jpg")
    cli("remove", "in", *output, "--reflection", "--side-by-side")
    complete = listing()
    assert len(complete) == 8
    Path("in/cleaned/b.jpg" if output else "in/b-clean.jpg").unlink()
    status, summary, _ = cli("remove", "in", *output, *FAST)
    assert status == 0 and summary.startswith("1 cleaned, 1 skipped") and listing() == complete
    assert cli("remove", "in", *output, "--overwrite", *FAST)[1] == "2 cleaned\n" and listing() == complete


def test_two_inputs_never_share_an_output(cli, put):
    put("x/a.jpg", "y/A.jpg")
    status, _, errors = cli("remove", "x", "y", "-o", "out", "--overwrite")
    assert status == 1 and "would both be written" in errors and not Path("out").exists()
    assert "names one file" in cli("remove", "x/a.jpg", "y/A.jpg", "-o", "out.jpg")[2]
    assert cli("remove", "x", "x/a.jpg", "-o", "out", *FAST)[1] == "1 cleaned\n"


def test_a_wrong_extension_keeps_the_true_format(cli, picture):
    Image.fromarray(np.dstack([picture, picture[..., 0]])).save("a.jpg", "PNG")
    assert cli("remove", "a.jpg")[0] == 0 and Image.open("a-clean.jpg").mode == "RGBA"
    assert "transparency" in cli("remove", "a.jpg", "-o", "b.jpg")[2] and not Path("b.jpg").exists()


def test_a_full_disk_leaves_the_old_file(cli, put, monkeypatch):
    def fill_up(file, *arguments):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    put("a.jpg", "a-clean.jpg")
    before = Path("a-clean.jpg").read_bytes()
    monkeypatch.setattr(files, "encode", fill_up)
    status, _, errors = cli("remove", "a.jpg", "--overwrite")
    assert status == 1 and "No space" in errors
    assert listing() == ["a-clean.jpg", "a.jpg"] and Path("a-clean.jpg").read_bytes() == before


def test_a_photo_without_a_reflection_is_said_to_be_so(cli, put, monkeypatch):
    monkeypatch.setitem(METHODS, "idle", lambda: Function(lambda image: image))
    put("in/a.jpg", "in/b.png")
    status, output, errors = cli("remove", "in/a.jpg", "-o", "a.jpg", "--method", "idle")
    assert (status, output) == (0, "a.jpg\n") and "no reflection found" in errors
    assert np.array_equal(Image.open("a.jpg"), Image.open("in/a.jpg"))
    assert cli("remove", "in", "--method", "idle")[1] == "0 cleaned, 2 had no reflection\n"


def test_two_methods_are_an_error(cli, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli("remove", "a.jpg", "--method", "best", *FAST)
    assert "--method was given twice" in capsys.readouterr().err


def test_a_contact_sheet_starts_with_the_most_changed(tmp_path):
    for name, level in {"a.png": 40, "b.png": 240, "c.png": 120}.items():
        Image.new("L", (320, 100), level).save(tmp_path / name)
    (tmp_path / "a.png").chmod(0o600)
    for overwrite in (False, True):
        sheet = tmp_path / "sheet.png"
        report = rf.remove_files(tmp_path, method=lambda image: image / 2, contact_sheet=sheet, overwrite=overwrite)
        assert np.asarray(Image.open(sheet))[-50, 160::324, 0].tolist() == [240, 120, 120, 60, 40, 20]
        assert len(report.written) == 3 and sheet.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileExistsError, match="not one of our outputs"):
        rf.remove_files(tmp_path, contact_sheet=tmp_path / "b.png", overwrite=True)


def test_a_private_photo_gives_private_outputs_without_its_location(cli, picture):
    exif = Image.Exif()
    exif[0x8825] = {1: "N"}
    Image.fromarray(picture).save("a.jpg", exif=exif)
    Path("a.jpg").chmod(0o400)
    cli("remove", "a.jpg", "-o", "out", "--reflection", "--side-by-side", "--strip-location", *FAST)
    assert [(path.stat().st_mode & 0o777, dict(Image.open(path).getexif())) for path in Path("out").iterdir()] == [
        (0o600, {})
    ] * 3


@pytest.mark.parametrize("given", ["in", "in/shop.jpg"])
def test_an_original_with_an_outputs_name_is_kept_and_named(cli, put, given):
    put("in/shop.jpg", "in/shop-reflection.jpg")
    before = Path("in/shop-reflection.jpg").read_bytes()
    status, output, errors = cli("remove", given, "--reflection", "--overwrite", *FAST)
    assert status == 0 and Path("in/shop-reflection.jpg").read_bytes() == before
    assert "not replaced" in output + errors and "shop-reflection.jpg" in output + errors
    assert Path("in/shop-reflection-clean.jpg").exists() == (given == "in")


@pytest.mark.parametrize(("output", "name"), [([], "in/a-clean.jpg"), (["-o", "out"], "out/a.jpg")])
def test_a_folder_run_replaces_no_unmarked_file(cli, put, output, name):
    put("in/a.jpg", name)
    before = Path(name).read_bytes()
    summary = cli("remove", "in", *output, "--overwrite")[1]
    assert summary.startswith("0 cleaned, 1 skipped") and name in summary and Path(name).read_bytes() == before


def test_what_is_left_behind_is_named(cli, put, picture):
    put("in/a.bmp", "in/b.gif", "in/c.tga")
    for name in ("in/d.jpg", "in/e.jpg"):
        Image.fromarray(picture).save(name, xmp=b'<rdf:Description GCamera:MotionPhoto="1"/>')
    Path("in/clip.mov").write_bytes(b"\0\0\0\x14ftypqt  " + bytes(40))
    status, summary, errors = cli("remove", "in", "-o", "out", *FAST)
    assert status == 0 and listing("out") == ["a.png", "b.png", "d.jpg", "e.jpg"]
    assert "from 2 photos: a motion clip" in summary and "c.tga" in summary and "clip.mov" in summary
    assert errors.splitlines() == [f"in/{name}.jpg: not carried over: a motion clip" for name in "de"]
    assert "is a video" in cli("remove", "in/clip.mov")[2]
    assert "would destroy a motion clip" in cli("remove", "in/d.jpg", "-o", "in/d.jpg", "--overwrite")[2]


def test_awkward_names_stop_nothing(cli, put):
    put("in/a.jpg", f"in/{'n' * 249}.jpg", f"in/{'n' * 248}m.jpg")
    Path("in/loop.jpg").symlink_to("loop.jpg")
    Path(f"in/.{'0' * 16}.partial").touch()
    status, summary, errors = cli("remove", "in", "--reflection", *FAST)
    assert (status, summary) == (1, "3 cleaned, 1 failed\n") and errors.startswith("in/loop.jpg: ")
    assert len(listing("in")) == 9 and cli("remove", "in")[1].startswith("0 cleaned, 3 skipped")


def test_a_name_that_the_console_cannot_show(tmp_path, put):
    put("窓.jpg")
    command, console = [sys.executable, "-m", "reflectfast", "remove", "窓.jpg"], {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, env=os.environ | console, check=True)
    assert done.stdout == b"\\u7a93-clean.jpg\n"


def test_a_mistyped_option_shows_those_of_its_command(cli, capsys):
    with pytest.raises(SystemExit, match="2"):
        cli("remove", "a.jpg", "--strenght", 0.5)
    assert "[--strength S]" in capsys.readouterr().err


def test_a_mask_file(cli, put, picture):
    put("a.png")
    left = np.indices(picture.shape[:2])[1] < 45
    Image.fromarray(left).convert("RGB").save("mask.jpg", quality=60)
    assert cli("remove", "a.png", "--mask", "mask.jpg", *FAST)[0] == 0
    changed = (np.asarray(Image.open("a-clean.png")) != picture).any(axis=2)
    assert changed[left].any() and not changed[~left].any()
    Image.new("L", (5, 5)).save("small.png")
    assert "the mask is 5 × 5" in cli("remove", "a.png", "--mask", "small.png", "--overwrite")[2]


def test_synthesize_clean_and_evaluate(cli, photos):
    assert cli("synthesize", photos, "-o", "set", "--model", "zhang", "--count", 3, "--size", 64)[0] == 0
    cli("remove", "set/blended", "-o", "theirs", *FAST)
    status, output, _ = cli("evaluate", "set", *FAST, "--outputs", "theirs", "--csv", "scores.csv")
    scores = pd.read_csv("scores.csv").groupby("method").psnr.mean()
    assert status == 0 and scores["fast"] == scores["theirs"] > scores["input"] and f"{scores['input']:.2f}" in output
    Path("set/transmission_layer/00001.png").unlink()
    assert "00001.png" in cli("evaluate", "set")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["remove", "a.jpg", "--method", "bets"], "choose from best"),
        (["remove", "a.jpg", "--strength", "nan"], "between 0 and 1"),
        (["remove", "a.jpg", "-o", "b.gif"], "cannot tell the format"),
        (["remove", "a.jpg", "-o", "a.jpg/b.jpg"], "a.jpg is a file, not a folder"),
        (["evaluate", "."], "no pairs found"),
        (["evaluate", "--clean", ".", "--csv", ".", "--overwrite"], "as a folder; name a file"),
        (["synthesize", "nowhere", "-o", "set"], "no such folder"),
        (["train", "tiny", "--photos", "."], "at least 3 clean photos"),
        (["train", "tiny", "--photos", ".", "--set", "sed=1"], "did you mean seed"),
        (["train", "tiniest", "--photos", "."], "no recipe 'tiniest'"),
        (["benchmark", "everything"], "choose from"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(cli, put, arguments, message):
    put("a.jpg")
    status, _, errors = cli(*arguments)
    assert status == 1 and message in errors and errors.count("\n") == 1 and listing() == ["a.jpg"]


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [(["--help"], {"numpy", "cv2"}), (["remove", "a.jpg"], {"torch", "fastai", "pandas", "matplotlib", "scipy"})],
)
def test_heavy_libraries_stay_unloaded(tmp_path, put, arguments, absent):
    put("a.jpg")
    command = [sys.executable, "-X", "importtime", "-m", "reflectfast", *arguments]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "reflectfast.cli" in imported and not imported & absent


def test_the_benchmark_runs(cli):
    status, output, _ = cli("benchmark", "--quick")
    assert status == 0 and len(output.splitlines()) > 10 and all(" × " in line for line in output.splitlines())


def test_our_own_outputs_are_not_photos_unless_named(cli, put):
    put("in/a.jpg")
    cli("remove", "in", *FAST)
    cli("remove", "in", "-o", "in/out", *FAST)
    summary = cli("remove", "in", "-o", "in/out2", *FAST)[1]
    assert summary.startswith("1 cleaned\npassed over 2 of our own outputs") and listing("in/out2") == ["a.jpg"]
    assert [page.path.name for page in open_album("in")] == ["a.jpg"]
    with pytest.raises(ValueError, match="only our own outputs"):
        open_album("in/out")
    assert cli("remove", "in/out", "in/a-clean.jpg", "-o", "again", *FAST)[0] == 0
    assert listing("again") == ["a-clean.jpg"]


def test_skipped_outputs_are_said_to_keep_their_location(cli, put):
    put("in/a.jpg")
    assert "NOT stripped" not in cli("remove", "in", *FAST)[1]
    last = cli("remove", "in", "--strip-location", *FAST)[1].splitlines()[-1]
    assert "NOT stripped" in last and last.endswith("a-clean.jpg")
    assert cli("remove", "in", "--strip-location", "--overwrite", *FAST)[1] == "1 cleaned\n"


def test_only_an_earlier_contact_sheet_is_replaced_unasked(cli, put):
    command = ("remove", "in", *FAST, "--contact-sheet")
    put("in/a.jpg", "other.jpg")
    cli(*command, "in/sheet.jpg")
    first = Path("in/sheet.jpg").read_bytes()
    assert cli(*command, "in/sheet.jpg")[0] == 0 and Path("in/sheet.jpg").read_bytes() == first
    put("in/b.jpg")
    assert cli(*command, "in/sheet.jpg")[1].startswith("1 cleaned, 1 skipped")
    assert Path("in/sheet.jpg").read_bytes() != first
    cli("remove", "other.jpg", *FAST)
    assert "already exists" in cli(*command, "other-clean.jpg")[2]


def test_overwrite_is_not_advised_when_it_was_given(cli, put):
    put("in/a.jpg", "in/a-clean.jpg")
    assert "--overwrite" not in (summary := cli("remove", "in", "--overwrite", *FAST)[1]) and "1 skipped" in summary
