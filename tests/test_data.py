"""`reflectfast data`, against a local repository and a local server."""

import os
import re
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import reflectfast as rf
from reflectfast.collection.sweeps import sweep, write_clip
from reflectfast.datasets import fetching, write_pair
from reflectfast.datasets.catalog import Part, catalog
from reflectfast.datasets.conversion import Conversion
from reflectfast.datasets.repository import Commit
from reflectfast.photo.files import read_rgb, write_photo

REAL20, CLEAN = Path("data/test/real20"), Path("data/test/clean")


def commit_all(folder):
    git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for command in ("init -q", "config uploadpack.allowFilter true", "add .", "commit -qm files"):
        subprocess.run([*git, *command.split()], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@pytest.fixture(autouse=True)
def source(tmp_path, picture, monkeypatch):
    "A repository that stands in for the sources of real20 and the clean photos. Git can reach no other."
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("REFLECTFAST_DATA", str(tmp_path / "data"))
    folder = tmp_path / "source"
    for number in range(3):
        write_pair(folder, str(number), picture // 2 + 20 + number, picture // 2)
    pin = commit_all(folder)
    pairs = Part(folder.as_uri(), pin, {r"(?P<id>.+)\.png": "{id}.jpg"}, Conversion(95, short_side=32))
    clean = Part(folder.as_uri(), pin, {r"blended/(?P<id>.+)": "{id}"})
    for name, part, files in [("test/real20", pairs, 6), ("test/clean", clean, 3)]:
        monkeypatch.setitem(catalog(), name, replace(catalog()[name], parts=[part], files=files))
    return folder


@pytest.fixture
def downloads(monkeypatch):
    "The paths that are asked for, in batches of two."
    paths, read = [], Commit.read
    monkeypatch.setattr(fetching, "_BATCH", 2)
    monkeypatch.setattr(Commit, "read", lambda commit, batch: paths.extend(batch) or read(commit, batch))
    return paths


class GitOverHttp(BaseHTTPRequestHandler):
    "Git's smart protocol. While the server has a `limit`, longer answers break off there."

    def answer(self, kind, *options, request=b""):
        command = ["git", "upload-pack", "--stateless-rpc", *options, self.server.repository]
        body = subprocess.check_output(command, input=request, env=os.environ | {"GIT_PROTOCOL": "version=2"})
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: self.server.limit])

    def do_GET(self):
        self.answer("advertisement", "--advertise-refs")

    def do_POST(self):
        self.answer("result", request=self.rfile.read(int(self.headers["Content-Length"])))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(source, monkeypatch):
    "The source of the clean photos, on a port of this machine."
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "http")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), GitOverHttp) as server:
        server.repository, server.limit, clean = source, None, catalog()["test/clean"]
        part = replace(clean.parts[0], url=f"http://127.0.0.1:{server.server_port}/photos")
        monkeypatch.setitem(catalog(), "test/clean", replace(clean, parts=[part]))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*.[jp][pn]g")}


def test_the_pinned_files_are_laid_out_after_their_terms(cli, source, picture):
    pinned = contents(source / "blended")
    write_photo(source / "blended/0.png", picture, overwrite=True)
    commit_all(source)
    status, output, errors = cli("data", "real20", "clean")
    assert (status, errors) == (0, "") and output.index("terms: CC0") < output.index("done")
    assert contents(CLEAN) == pinned and read_rgb(REAL20 / "blended/2.jpg").shape == (32, 48, 3)
    assert [path.name for path in Path("data").iterdir()] == ["test"]


def test_clips_are_copied_whole_and_counted(cli, tmp_path, monkeypatch):
    (folder := tmp_path / "videos").mkdir()
    clip = write_clip(folder / "a.mp4", sweep([0, 0.5, 1], (96, 128)))
    part = Part(folder.as_uri(), commit_all(folder), {"a.mp4": "b.mp4"})
    monkeypatch.setitem(catalog(), "clips", replace(catalog()["clips"], parts=[part], files=1))
    assert cli("data", "clips")[0] == 0 and Path("data/clips/b.mp4").read_bytes() == clip.read_bytes()
    assert "already there" in cli("data", "clips")[1]


def test_a_name_works_in_place_of_a_path_once_it_is_fetched(cli):
    status, _, errors = cli("evaluate", "real20", "--method", "input")
    assert status == 1 and "run `reflectfast data real20`" in errors and not Path("data").exists()
    assert rf.fetch_data(["real20", "clean"]) == rf.data_folder()
    assert rf.evaluate([], "real20", clean="clean").dataset.tolist() == ["real20"] * 3 + ["clean"] * 3
    assert cli("synthesize", "clean", "-o", "set", "--model", "linear", "--size", 64)[0] == 0
    assert len(contents("set/blended")) == 3


def test_another_folder_is_told_how_to_be_found(cli):
    assert "set REFLECTFAST_DATA to" in cli("data", "clean", "-o", "other")[1]
    assert len(contents("other/test/clean")) == 3 and not Path("data").exists()


def test_a_stopped_run_leaves_no_set_and_carries_on(cli, downloads, monkeypatch):
    convert = Conversion.__call__

    def stop_in_the_second_batch(*arguments):
        if len(downloads) > 2:
            raise KeyboardInterrupt
        return convert(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Conversion, "__call__", stop_in_the_second_batch)
        assert cli("data", "real20")[0] == 130 and not REAL20.exists()
    downloads.clear()
    assert cli("data", "real20")[0] == 0 and len(downloads) == 4
    cli("data", "real20", "-o", "in one go")
    assert contents("data") == contents("in one go")


def test_a_download_that_breaks_off_leaves_no_set_and_can_be_repeated(cli, server, source):
    server.limit = 2000  # enough for the list of files, and not for the photos
    status, _, errors = cli("data", "clean")
    assert status == 1 and f"127.0.0.1:{server.server_port}/photos: git fetch failed" in errors and not CLEAN.exists()
    server.limit = None
    assert cli("data", "clean")[0] == 0 and contents(CLEAN) == contents(source / "blended")


def test_what_is_there_is_never_touched(cli, downloads, picture):
    write_photo(CLEAN / "mine.png", picture)
    REAL20.write_text("notes")
    assert "is a file" in cli("data", "real20")[2] and REAL20.read_text() == "notes"
    assert "it has 1 files and not 3" in cli("data", "clean")[1]
    assert list(contents(CLEAN)) == ["mine.png"] and not downloads


def test_an_empty_folder_is_filled_once(cli, downloads):
    CLEAN.mkdir(parents=True)
    cli("data", "clean")
    assert "already there" in cli("data", "clean")[1] and len(downloads) == len(contents(CLEAN)) == 3


def test_a_lost_source_does_not_stop_the_others(cli, monkeypatch, tmp_path):
    lost = replace(catalog()["test/real20"].parts[0], url=(tmp_path / "lost").as_uri())
    monkeypatch.setitem(catalog(), "test/real20", replace(catalog()["test/real20"], parts=[lost]))
    status, _, errors = cli("data", "real20", "clean")
    assert status == 1 and lost.url in errors and errors.count("\n") == 1
    assert not REAL20.exists() and len(contents(CLEAN)) == 3


def test_mistakes_and_listing_download_nothing(cli, monkeypatch):
    assert "no public data set is named 'real21'" in cli("data", "clean", "real21")[2]
    assert cli("data", "--list")[1].count("terms: ") == len(catalog()) and not Path("data").exists()
    monkeypatch.setenv("PATH", "")
    assert "needs git" in cli("data", "clean")[2] and not CLEAN.exists()


def test_the_readme_agrees_with_the_catalog():
    readme = (Path(__file__).parent.parent / "data/README.md").read_text("utf-8")
    sets = catalog.__wrapped__().values()
    photos = sum(public.files for public in sets if public.folder.startswith("train/photos/"))
    assert f"{photos:,} clean photos" in readme
    for public in sets:
        assert re.search(f"`(train/)?{public.folder.removeprefix('train/')}/?`", readme)
        assert all(part.url.removeprefix("https://github.com/") in readme for part in public.parts)
