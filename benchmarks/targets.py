"""The two papers joined: each scorer on the targets raw, adjusted and joint.

    python benchmarks/targets.py

Finished runs are kept in benchmarks/work/targets. Delete that folder to start afresh.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from command import WORK, data_folder, kept_run, markdown
from papers_rows import MULTISCALE, PLAIN_LSTM

from equimark.metrics.agreement import pearson

TARGETS = ("raw", "adjusted", "joint")
UTO = "crossval $DATA/uto/essays.csv --ratings $DATA/uto/ratings.csv --folds 3 --only-fold 0"
ELLIPSE = "crossval $DATA/ellipse/essays.csv.gz --ratings $WORK/ellipse-overall.csv --folds 3"
SCORERS = {"kernel": "--scorer kernel", "lstm": f"--scorer lstm --epochs 15 {PLAIN_LSTM}", "multiscale": MULTISCALE}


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


def compared(estimates: pd.DataFrame, judge: pd.Series) -> list[object]:
    """Each target's r, and its gain over `raw` with a 90% interval from a paired bootstrap of the essays."""
    table, truth = estimates.to_numpy(), judge[estimates.index].to_numpy()
    draws = np.random.default_rng(0).integers(len(truth), size=(1000, len(truth)))
    resampled = np.array([[pearson(truth[rows], column[rows]) for column in table.T] for rows in draws])
    r = [pearson(truth, column) for column in table.T]
    low, high = np.quantile(resampled - resampled[:, :1], [0.05, 0.95], axis=0)
    return [r[0], *(f"{r[k]:.3f} ({low[k]:+.3f} to {high[k]:+.3f})" for k in (1, 2))]


def uto() -> None:
    official = pd.read_csv(data_folder() / "uto" / "reference_scores.csv", dtype={"essay_id": str}, index_col=0)
    rows = []
    for scorer, options in SCORERS.items():
        runs = {
            target: predictions(run(f"uto-{scorer}-{target}", f"{UTO} {options} --target {target}"))
            for target in TARGETS
        }
        estimates = pd.DataFrame({target: run["estimate"] for target, run in runs.items()})
        rows.append([f"`{scorer}`", *compared(estimates, official["official_score"])])
    print(markdown(["Scorer", *TARGETS], rows))


def ellipse() -> None:
    runs = {target: predictions(on_ellipse("kernel", target)) for target in TARGETS}
    estimates = pd.DataFrame({target: run["estimate"] for target, run in runs.items()})
    judges = {
        "The mean held-out mark": runs["raw"]["human"],
        "Those marks, adjusted": runs["adjusted"]["human_adjusted"],
    }
    print(markdown(["Judged by", *TARGETS], [[name, *compared(estimates, judge)] for name, judge in judges.items()]))


if __name__ == "__main__":
    ellipse()
    uto()
