"""A scorer's QWK on three languages and on short answers.

    python benchmarks/languages.py [SCORER]                       all four data sets
    python benchmarks/languages.py SCORER ko_cau de_merlin        some of them
    python benchmarks/languages.py SCORER asap_sas:6,7            some of the short answers' prompts

A language's essays are one task, in five folds by row number, and only their text and score are read. Finished runs are
kept in benchmarks/work/languages. Delete them to start afresh.
"""

import sys

import numpy as np
import pandas as pd
from asap import interval, resampled_qwk
from command import WORK, data_folder, kept_run, markdown

LANGUAGES = ("ko_cau", "zh_acea", "de_merlin")
SHORT = "asap_sas"


def essays(name: str) -> pd.DataFrame:
    if name in LANGUAGES:
        table = pd.read_csv(data_folder() / "languages" / f"{name}.csv.gz", usecols=["text", "score"])
        return table.assign(id=table.index, fold=table.index % 5)
    table = pd.read_csv(data_folder() / "short" / f"{SHORT}.csv.gz", dtype=str, keep_default_na=False)
    prompts = name.partition(":")[2]
    return table[table["prompt"].isin(prompts.split(",")) | (not prompts)].drop(columns="score2")


def figures(scorer: str, name: str) -> list:
    folder = WORK / "languages" / f"{scorer}-{name.replace(':', '-')}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    essays(name).to_csv(folder.parent / "essays.csv", index=False)
    summary = kept_run(f"crossval $WORK/languages/essays.csv --fold-column fold --scorer {scorer}", folder)
    folds, predictions = pd.DataFrame(summary["folds"]), pd.read_csv(folder / "predictions.csv")
    draws = resampled_qwk(predictions.assign(prompt="") if name in LANGUAGES else predictions)
    unseen, pooled = folds.query("fold != '4'")["qwk"].mean(), np.mean([own["qwk"] for own in summary["pooled"]])
    return [name, summary["qwk"], interval(draws), unseen, pooled, summary["pearson"]]


def main(scorer: str = "kernel", *names: str) -> None:
    rows = [figures(scorer, name) for name in names or (*LANGUAGES, SHORT)]
    three = [row for row in rows if row[0] in LANGUAGES]
    if len(three) == len(LANGUAGES):
        means = [np.mean(column) if isinstance(column[0], float) else "" for column in zip(*three, strict=True)]
        rows.append(["Mean of the languages", *means[1:]])
    print(markdown(["Data", "QWK", "90% interval", "Folds 0–3", "Pooled", "Pearson"], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
