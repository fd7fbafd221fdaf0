"""Export the notebooks to reflectfast/ and README.md. With --check, change nothing and fail if those are out of date.

nbdev's own README export needs quarto, which pip cannot install.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent


def readme() -> str:
    "nbs/index.ipynb as Markdown, without its hidden cells, and with its links leading from the top folder."
    parts = ["<!-- Exported from nbs/index.ipynb by `make export`. Edit that notebook, not this file. -->"]
    for cell in json.loads((ROOT / "nbs/index.ipynb").read_bytes())["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            parts.append(re.sub(r"\]\((?!https?:|#)", "](nbs/", source).replace("](nbs/../", "]("))
        elif not source.startswith("#| hide"):
            parts.append(f"```python\n{source}\n```")
    return "\n\n".join(parts) + "\n"


def generated(folder: Path) -> dict[Path, str]:
    "The exported files below `folder`, by relative path."
    paths = [*folder.glob("reflectfast/**/*.py"), folder / "README.md"]
    return {path.relative_to(folder): path.read_text(encoding="utf-8") for path in paths}


def main() -> None:
    with TemporaryDirectory() as name:  # a fresh export also reveals modules whose notebook is gone
        fresh = Path(name)
        shutil.copytree(ROOT / "nbs", fresh / "nbs")
        shutil.copy(ROOT / "pyproject.toml", fresh)
        subprocess.run([Path(sys.executable).with_name("nbdev-export")], cwd=fresh, check=True)
        (fresh / "README.md").write_text(readme(), encoding="utf-8")
        wanted, present = generated(fresh), generated(ROOT)
    stale = sorted(path for path in wanted.keys() | present.keys() if wanted.get(path) != present.get(path))
    if stale and "--check" in sys.argv:
        sys.exit(f"Out of date; run `make export`: {', '.join(map(str, stale))}")
    for path in stale:
        if path in wanted:
            (ROOT / path).parent.mkdir(exist_ok=True)
            (ROOT / path).write_text(wanted[path], encoding="utf-8")
        else:
            (ROOT / path).unlink()


if __name__ == "__main__":
    main()
