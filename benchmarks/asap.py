"""A scorer's QWK on ASAP's 8 prompts and Taghipour & Ng's five test folds: python benchmarks/asap.py [SCORER]"""

import sys
import time

import pandas as pd
from command import WORK, equimark, markdown


def main(scorer: str = "kernel") -> None:
    start = time.perf_counter()
    summary = equimark(
        f"crossval $DATA/asap/essays.csv.gz --fold-column fold --scorer {scorer}", WORK / f"asap-{scorer}"
    )
    minutes = (time.perf_counter() - start) / 60
    folds = pd.DataFrame(summary["folds"])
    measures = {
        "QWK": (folds, "qwk"),
        "QWK, folds 0–3": (folds[folds["fold"] != "4"], "qwk"),
        "Pearson": (folds, "pearson"),
        "RMSE": (folds, "rmse"),
        "Within the 90% interval": (folds, "coverage"),
    }
    means = {name: table.groupby("prompt")[column].mean() for name, (table, column) in measures.items()}
    rows = [[name, *values, "" if name == "RMSE" else f"{values.mean():.4f}"] for name, values in means.items()]
    print(markdown(["Prompt", *means["QWK"].index, "Mean"], rows))
    print(f"\n{minutes:.1f} minutes")


if __name__ == "__main__":
    main(*sys.argv[1:])
