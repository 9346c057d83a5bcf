"""QWK with few marked essays: python benchmarks/learning_curve.py [SCORER ...]

On each ASAP prompt the essays are drawn at random from folds 1 to 4, and fold 0 is the test.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from command import data_folder, markdown

import equimark as em
from equimark.evaluation.crossval import FoldSettings, crossval
from equimark.training.settings import TrainSettings

SIZES = (30, 50, 100, 200, 400)
DRAWS = 3


def tested(marked: pd.DataFrame, test: pd.DataFrame, scorer: str) -> float:
    essays = em.read_essays(pd.concat([marked, test]), keep=["fold"])
    settings, folding = TrainSettings.make(scorer=scorer, guards=False), FoldSettings(2, "fold", ["0"])
    return crossval(essays, None, settings, folding).summary["qwk"]


def advised(pool: pd.DataFrame) -> pd.DataFrame:
    """The first 30, and the 20 that a model of those asks for."""
    rest = pool[30:].drop(columns="score")
    wanted = em.train(pool[:30], config={"guards": False}).mark_next(rest, 20)["id"]
    return pd.concat([pool[:30], pool[pool["essay_id"].isin(wanted)]])


def main(*scorers: str) -> None:
    essays = pd.read_csv(data_folder() / "asap" / "essays.csv.gz", dtype={"essay_id": str})
    results = {scorer: [] for scorer in scorers or ("kernel", "encoder")}
    for _, own in essays.groupby("prompt"):
        for seed in range(DRAWS):
            pool, test = own[own["fold"] != 0].sample(frac=1, random_state=seed), own[own["fold"] == 0]
            sets = [*(pool[:size] for size in SIZES), advised(pool)]
            for scorer, rows in results.items():
                rows.append([tested(marked, test, scorer) for marked in sets])
    rows = [[f"`{scorer}`", *np.mean(rows, axis=0)] for scorer, rows in results.items()]
    print(markdown(["Marked essays", *map(str, SIZES), "30, and 20 as advised"], rows))
    for scorer, rows in results.items():
        gains = np.array(rows)[:, -1] - np.array(rows)[:, SIZES.index(50)]
        print(f"{scorer}: advice gains {gains.mean():+.3f}, standard error {gains.std(ddof=1) / len(gains) ** 0.5:.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
