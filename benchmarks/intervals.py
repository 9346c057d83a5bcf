"""How many unseen human scores the 90% intervals hold: python benchmarks/intervals.py [SCORER]

ELLIPSE's runs are kept in benchmarks/work/targets; delete that folder to start afresh. For ASAP it reads the runs
that `python benchmarks/asap.py [SCORER]` has left.
"""

import json
import sys

import numpy as np
import pandas as pd
from command import WORK, markdown
from targets import on_ellipse

from equimark.model.interval import Interval

LEAST_AT_A_LEVEL = 100
DRAWS = 400


def row(name: str, card: dict) -> list[object]:
    intervals = card["intervals"]
    levels = [level["coverage"] for level in intervals["by_score"] if level["n"] >= LEAST_AT_A_LEVEL]
    span = f"{min(levels):.2f} to {max(levels):.2f}" if levels else ""
    return [name, f"{intervals['n']:,}", intervals["coverage"], span, f"{intervals['width']:.1f}", card["scale"]]


def ellipse(scorer: str) -> list[list[object]]:
    rows = []
    for target in ("raw", "adjusted"):
        card = json.loads((on_ellipse(scorer, target) / "summary.json").read_bytes())["card"]
        rows.append(row(f"ELLIPSE, `{scorer}`, target `{target}`", card["prompts"][0]))
    return rows


def asap() -> list[list[object]]:
    rows = []
    for path in sorted(WORK.glob("asap-*/summary.json")):
        card = json.loads(path.read_bytes())["card"]
        name = path.parent.name.removeprefix("asap-")
        rows += [row(f"ASAP prompt {own['prompt']}, `{name}`", own) for own in card["prompts"]]
    return rows


def few_essays(scorer: str) -> list[list[object]]:
    """Set the interval on a few of ELLIPSE's out-of-sample estimates, with one mark each, and test it on the others."""
    table = pd.read_csv(on_ellipse(scorer, "raw") / "predictions.csv", dtype={"id": str})
    ratings = pd.read_csv(WORK / "ellipse-overall.csv", dtype={"essay_id": str})
    marks = ratings.sample(frac=1, random_state=0).groupby("essay_id")["overall"].first()[table["id"]].to_numpy(float)
    estimates, rng, rows = table["estimate"].to_numpy(), np.random.default_rng(0), []
    for n in (20, 50, 150, 400):
        cells: list[object] = [n]
        for selected in (False, True):
            shares = []
            for _ in range(DRAWS):
                known, unseen = np.split(rng.permutation(len(marks)), [n])
                interval = Interval.fit(estimates[known], marks[known, None], np.ptp(marks), selected)
                errors = np.abs(marks[unseen] - interval.centre(estimates[unseen]))
                shares.append(np.mean(errors <= interval.half_width * interval.width(estimates[unseen])))
            cells += [float(np.mean(shares)), f"{np.mean(np.array(shares) < 0.87):.0%}"]
        rows.append(cells)
    return rows


def main(scorer: str = "kernel") -> None:
    header = ["Data", "Essays", "Within the interval", "By score level", "Mean width", "Scale"]
    print(markdown(header, [*ellipse(scorer), *asap()]), end="\n\n")
    header = ["Essays that set it", "Within the interval", "Draws below 87%", "As a dev split", "Draws below 87%"]
    print(markdown(header, few_essays(scorer)))


if __name__ == "__main__":
    main(*sys.argv[1:])
