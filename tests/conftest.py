import os
from pathlib import Path

import pytest
from hypothesis import settings

from reflectfast.cli import main
from reflectfast.datasets.catalog import catalog
from reflectfast.datasets.location import data_folder
from reflectfast.photo.arrays import shrink
from reflectfast.photo.files import read_rgb
from reflectfast.samples import write_photos

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    "The public data sets, laid out as data/README.md describes."
    fetched = all((data_folder() / folder).is_dir() for folder in catalog())
    if not (fetched or os.environ.get("REFLECTFAST_DATA")):
        pytest.skip("needs the public data sets: run `reflectfast data`, or set REFLECTFAST_DATA to their folder")
    return data_folder()


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    "A folder of clean photos."
    return write_photos(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def picture():
    "A small 8-bit photo with a reflection, 96 × 64."
    pixels = shrink(read_rgb(Path(__file__).parent.parent / "data/window.jpg"), 64)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    "Run a command in `tmp_path`, and return its exit status, output and errors."
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return run
