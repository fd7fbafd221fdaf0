"""Bring the figures in nbs/index.ipynb up to date with the score files. Then run `make export`.

Each phrase below is found in the README by its words, whatever its numbers. tests/test_docs.py fails if they differ.
"""

import json
import re
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parent.parent
SCORES = ROOT / "nbs/experiments/scores"
NUMBER = r"-?\d+(?:\.\d+)?"


def quality() -> list[str]:
    "The phrases about `best` and `fast`."
    table = pd.read_csv(SCORES / "models.csv", index_col=["dataset", "method"])
    scores, rounded = table.to_dict("index"), table.round(2).to_dict("index")  # pandas breaks ties as on the pages

    def row(dataset: str) -> str:
        untouched = rounded[dataset, "input"]
        methods = (rounded[dataset, name] for name in ("best", "best, standard brush", "fast"))
        cells = " | ".join(f"{method['psnr']:.2f} / {method['edge_gain']:.2f}" for method in methods)
        return f"{untouched['images']} real pairs | {untouched['psnr']:.2f} | {cells} |"

    best, fast = scores["clean", "best"], scores["clean", "fast"]
    by_best, by_fast = (round(method["harmed"] * method["images"]) for method in (best, fast))
    sir2, real20 = (scores[dataset, "best"]["made_worse"] for dataset in ("SIR2", "real20"))
    published = pd.read_csv(SCORES / "published.csv", index_col=["dataset", "method"]).psnr
    return [
        f"paper does, `best` has {published['SIR2', 'best']:.1f} dB",
        f"| SIR², {row('SIR2')}",
        f"| real20, {row('real20')}",
        f"| {best['images']} photos without glass, against themselves | {scores['clean', 'input']['psnr']:.0f} | "
        f"{best['psnr']:.1f}; {by_best} visibly changed | | {fast['psnr']:.1f}; {by_fast} visibly changed |",
        f"{sir2:.0%} of the SIR² photos and {real20:.0%} of real20 get worse",
        f"{by_best} of {best['images']} clean test photos change visibly",
    ]


def lamps() -> list[str]:
    "The phrases about `spots`."
    inside = pd.read_csv(ROOT / "reflectfast/weights/spots/scores.csv", index_col="method").inside
    gain = inside - inside["input"]
    return [
        f"`spots` gains {gain['spots']:.1f} dB inside the spots, and {gain['spots, with the mask']:.1f} with a mask",
        f"inpainting gains {gain.filter(like='inpainting').max():.1f} with that mask",
    ]


def recovery() -> list[str]:
    "The phrase about `recover`."
    table = pd.read_csv(SCORES / "recovery_bursts.csv")
    ok = table.ok[~table.burst.str.endswith(".mp4")]
    return [f"its own check on {ok.sum()} of {len(ok)} real bursts"]


def speed() -> list[str]:
    "The phrases about time."
    report = (SCORES / "speed.txt").read_text(encoding="utf-8")
    lines = re.findall(rf"^(.+), file to file +({NUMBER}) s +({NUMBER}) ×", report, re.MULTILINE)
    seconds = {job: float(time) for job, time, _ in lines}
    ratios = {job: float(ratio) for job, _, ratio in lines}
    return [
        f"`best` takes {seconds['best, 540 × 400 JPEG']:.2f} s for a 540 × 400 JPEG",
        f"For a 12 MP JPEG it takes {seconds['best, 12 MP JPEG']:.1f} s, {ratios['best, 12 MP JPEG']:.1f} × the time",
        f"save it, and `fast` {ratios['fast, 12 MP JPEG']:.1f} ×",
    ]


def refreshed(text: str) -> str:
    "`text` with the score files' figures. It must hold each phrase once."
    for phrase in quality() + lamps() + recovery() + speed():
        pattern = NUMBER.join(map(re.escape, re.split(NUMBER, phrase)))
        text, count = re.subn(pattern, phrase, text)
        if count != 1:
            raise ValueError(f"the README has {count} phrases like {phrase!r}; reword it in tools/figures.py too")
    return text


def main() -> None:
    index = ROOT / "nbs/index.ipynb"
    text = json.dumps(json.loads(index.read_bytes()), indent=1, ensure_ascii=False)
    index.write_text(refreshed(text) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
