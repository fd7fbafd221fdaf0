"""The package as users get it, in a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    "A folder with the wheel's core install in `venv`."
    folder = tmp_path_factory.mktemp("install")
    subprocess.run([*UV, "build", "--out-dir", folder, ROOT], check=True)  # the wheel is built from the sdist
    subprocess.run([*UV, "venv", "--python", sys.executable, folder / "venv"], check=True)
    wheel, versions = next(folder.glob("*.whl")), ROOT / "constraints.txt"
    subprocess.run([*UV, "pip", "install", "--python", folder / "venv", "-c", versions, wheel], check=True)
    return folder


def test_the_core_install_cleans_synthesizes_and_evaluates(installed, photos):
    shutil.copy(ROOT / "data/window.jpg", installed)
    for command in (["remove", "window.jpg"], ["synthesize", photos, "-o", "set", "--count", "2"], ["evaluate", "set"]):
        result = run("venv/bin/reflectfast", *command, cwd=installed)
        assert (result.returncode, result.stderr) == (0, "")
    assert (installed / "window-clean.jpg").exists() and "best" in result.stdout


def test_training_without_its_extra_says_what_to_install(installed, photos):
    result = run("venv/bin/reflectfast", "train", "tiny", "--photos", photos, cwd=installed)
    assert result.returncode == 1 and "[train]" in result.stderr and "Traceback" not in result.stderr


def test_the_wheel_carries_the_recipes(installed):
    (recipes,) = installed.glob("venv/lib/*/site-packages/reflectfast/settings.ini")
    assert recipes.read_text() == (ROOT / "settings.ini").read_text()


def test_the_wheel_knows_the_public_sets(installed):
    result = run("venv/bin/reflectfast", "data", "--list", cwd=installed)
    assert result.returncode == 0 and "train/photos/duts" in result.stdout


def test_shipped_models_are_within_their_size_limits():
    sizes = [sum(path.stat().st_size for path in model.iterdir()) for model in (ROOT / "reflectfast/weights").iterdir()]
    assert 0 < sum(sizes) <= 50e6
