"""What the README and the stored notebooks show."""

import json
import re
import runpy
from pathlib import Path

import pytest

from reflectfast.training.recipes import load_recipe

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text(encoding="utf-8")
refreshed = runpy.run_path(str(ROOT / "tools/figures.py"))["refreshed"]


def notebooks(folder):
    "The cells of each notebook below `folder`."
    paths = [path for path in sorted((ROOT / folder).rglob("*.ipynb")) if ".ipynb_checkpoints" not in path.parts]
    assert paths
    return {path.relative_to(ROOT).as_posix(): json.loads(path.read_bytes())["cells"] for path in paths}


def test_the_readme_has_the_figures_of_the_score_files():
    assert refreshed(README) == README, "run `python tools/figures.py && make export`"


def test_a_stale_figure_is_put_right_and_a_reworded_one_is_refused():
    stale = re.sub(r"real pairs \| [\d.]+", "real pairs | 1.5", README)
    assert stale != README and refreshed(stale) == refreshed(README)
    with pytest.raises(ValueError, match="0 phrases like"):
        refreshed(README.replace("real pairs |", "pairs |"))


def is_warning(output):
    text = "".join(output.get("text", []))
    return output.get("name") == "stderr" or re.search(r"warning:", text, re.IGNORECASE)


def test_no_stored_output_shows_a_warning():
    warned = [
        f"{name}, cell {number}"
        for name, cells in notebooks("nbs").items()
        for number, cell in enumerate(cells)
        if any(map(is_warning, cell.get("outputs", [])))
    ]
    assert not warned


@pytest.mark.parametrize("folder", [".", "nbs/experiments"])
def test_every_recipe_starts_from_public_or_shipped_weights(folder, monkeypatch):
    monkeypatch.chdir(ROOT / folder)
    names = re.findall(r"^\[(.+)\]", Path("settings.ini").read_text(encoding="utf-8"), re.MULTILINE)
    assert {load_recipe(name).start for name in names} == {"", "fast"}


def test_fine_tuning_keeps_the_removers_examples_and_loss():
    same = ("mix", "loss", "hint_share", "marked", "working_size", "size", "aside")
    fast, tuned = ({key: getattr(load_recipe(name), key) for key in same} for name in ("fast", "fine-tune"))
    assert tuned == fast
