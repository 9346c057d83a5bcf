"""The two papers joined: each scorer on the targets raw, adjusted and joint.

    python benchmarks/targets.py

Finished runs are kept in benchmarks/work/targets. Delete that folder to start afresh.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from command import WORK, data_folder, kept_run, markdown
from papers_rows import MULTISCALE

from equimark.metrics.agreement import pearson

TARGETS = ("raw", "adjusted", "joint")
UTO = "crossval $DATA/uto/essays.csv --ratings $DATA/uto/ratings.csv --folds 3 --only-fold 0"
ELLIPSE = "crossval $DATA/ellipse/essays.csv.gz --ratings $WORK/ellipse-overall.csv --folds 3"
SCORERS = {"kernel": "--scorer kernel", "lstm": "--scorer lstm", "multiscale": MULTISCALE}
SEEDS = range(3)


def run(name: str, command: str) -> Path:
    kept_run(command, folder := WORK / "targets" / name, threads=1)
    return folder


def on_ellipse(scorer: str, target: str) -> Path:
    WORK.mkdir(exist_ok=True)
    ratings = pd.read_csv(data_folder() / "ellipse" / "ratings.csv", dtype=str)
    ratings[["essay_id", "rater", "overall"]].to_csv(WORK / "ellipse-overall.csv", index=False)
    return run(f"ellipse-{scorer}-{target}", f"{ELLIPSE} --scorer {scorer} --target {target}")


def predictions(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "predictions.csv", dtype={"id": str}, index_col="id")


def compared(repeats: list[pd.DataFrame], judge: pd.Series) -> list[object]:
    """Each target's r and its gain over `raw`, as means over the repeats, whose test essays overlap.

    The 90% interval is from a paired bootstrap of all essays at once, and of the repeats.
    """
    essays, rng = pd.concat(repeats).index.unique(), np.random.default_rng(0)
    tables, truth = np.array([estimates.reindex(essays) for estimates in repeats]), judge[essays].to_numpy()

    def mean_r(chosen: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.mean([[pearson(truth[rows], column[rows]) for column in table.T] for table in chosen], axis=0)

    r = mean_r(tables, np.arange(len(essays)))
    draws = rng.integers(len(essays), size=(1000, len(essays)))
    resampled = np.array([mean_r(rng.choice(tables, len(tables)), rows) for rows in draws])
    low, high = np.quantile(resampled - resampled[:, :1], [0.05, 0.95], axis=0)
    return [r[0], *(f"{r[k]:.3f} ({low[k]:+.3f} to {high[k]:+.3f})" for k in (1, 2))]


def on_uto(scorer: str, seed: int) -> pd.DataFrame:
    """Essays × targets. The seed deals the folds too."""
    command = f"{UTO} {SCORERS[scorer]} --seed {seed} --target"
    folders = {target: run(f"uto-{scorer}-{target}-{seed}", f"{command} {target}") for target in TARGETS}
    return pd.DataFrame({target: predictions(folder)["estimate"] for target, folder in folders.items()})


def uto() -> None:
    official = pd.read_csv(data_folder() / "uto" / "reference_scores.csv", dtype={"essay_id": str}, index_col=0)
    rows = [
        [f"`{scorer}`", *compared([on_uto(scorer, seed) for seed in SEEDS], official["official_score"])]
        for scorer in SCORERS
    ]
    print(markdown(["Scorer", *TARGETS], rows))


def ellipse() -> None:
    runs = {target: predictions(on_ellipse("kernel", target)) for target in TARGETS}
    estimates = pd.DataFrame({target: run["estimate"] for target, run in runs.items()})
    judges = {
        "The mean held-out mark": runs["raw"]["human"],
        "Those marks, adjusted": runs["adjusted"]["human_adjusted"],
    }
    print(markdown(["Judged by", *TARGETS], [[name, *compared([estimates], judge)] for name, judge in judges.items()]))


if __name__ == "__main__":
    ellipse()
    uto()
