"""A scorer's QWK on ASAP's 8 prompts and Taghipour & Ng's five test folds.

    python benchmarks/asap.py [SCORER]           trained on the other four folds
    python benchmarks/asap.py SCORER three       trained on three, without each test fold's dev fold
    python benchmarks/asap.py encoder large      with 16 layers of RoBERTa-large
    python benchmarks/asap.py SCORER traits      with the traits of ASAP and ASAP++

Finished runs are kept in benchmarks/work. Delete them to start afresh.
"""

import json
import sys

import numpy as np
import pandas as pd
from command import WORK, data_folder, kept_run, markdown

from equimark.core.arrays import Floats

RUBRICS = {
    "7": "content organization style conventions",
    "8": "content organization voice word_choice sentence_fluency conventions",
}
"""ASAP's own traits, in the order of its columns. ASAP++ has those of the other prompts."""
DRAWS = 2000


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder() / "asap" / name, dtype={"prompt": str}, index_col="essay_id")


def resampled_qwk(predictions: pd.DataFrame) -> Floats:
    """The mean over prompts and folds, for each bootstrap draw of the test essays. Every run gets the same draws."""
    rng, cells = np.random.default_rng(0), []
    for _, cell in predictions.sort_values("id").groupby(["prompt", "fold"]):
        rows = rng.integers(len(cell), size=(DRAWS, len(cell)))
        human, machine = cell["human"].to_numpy()[rows], cell["score"].to_numpy()[rows]
        by_chance = human.var(axis=1) + machine.var(axis=1) + (human.mean(axis=1) - machine.mean(axis=1)) ** 2
        cells.append(1 - ((human - machine) ** 2).mean(axis=1) / by_chance)
    return np.mean(cells, axis=0)


def interval(draws: Floats) -> str:
    return "{:.4f} to {:.4f}".format(*np.quantile(draws, [0.05, 0.95]))


def report(runs: list[str]) -> Floats:
    folds = pd.concat(pd.DataFrame(json.loads((WORK / run / "summary.json").read_bytes())["folds"]) for run in runs)
    measures = {
        "QWK": (folds, "qwk"),
        "QWK, folds 0–3": (folds[folds["fold"] != "4"], "qwk"),
        "Pearson": (folds, "pearson"),
    }
    means = {name: table.groupby("prompt")[column].mean() for name, (table, column) in measures.items()}
    rows = [[name, *values, f"{values.mean():.4f}"] for name, values in means.items()]
    print(markdown(["Prompt", *means["QWK"].index, "Mean"], rows))
    draws = resampled_qwk(pd.concat(pd.read_csv(WORK / run / "predictions.csv") for run in runs))
    print(f"\n90% bootstrap interval of the mean QWK: {interval(draws)}")
    return draws


def four(scorer: str, options: str = "", run: str = "") -> None:
    run = run or f"asap-{scorer}"
    kept_run(f"crossval $DATA/asap/essays.csv.gz --fold-column fold --scorer {scorer} {options}", WORK / run)
    draws = report([run])
    if scorer != "kernel" and (kernel := WORK / "asap-kernel" / "predictions.csv").exists():
        print(f"and of its gain over kernel: {interval(draws - resampled_qwk(pd.read_csv(kernel)))}")


def large(scorer: str) -> None:
    four(scorer, "--encoder FacebookAI/roberta-large --set layers=16", f"large-{scorer}")


def three(scorer: str) -> None:
    essays, runs = read("essays.csv.gz"), [f"three-folds/{scorer}-{fold}" for fold in range(5)]
    for fold, run in enumerate(runs):
        essays[essays["fold"] != (fold - 1) % 5].to_csv(WORK / "without-dev.csv")
        kept_run(f"crossval $WORK/without-dev.csv --fold-column fold --only-fold {fold} --scorer {scorer}", WORK / run)
    report(runs)


def traits(scorer: str) -> None:
    plus, human = read("traits.csv"), read("human_scores.csv")
    parts = [plus[~plus.index.duplicated(keep=False)].drop(columns="prompt")]
    for prompt, names in RUBRICS.items():
        own, numbered = human[human["prompt"] == prompt], enumerate(names.split(), start=1)
        parts.append(pd.DataFrame({name: own[f"rater1_trait{k}"] + own[f"rater2_trait{k}"] for k, name in numbered}))
    marks = pd.concat(parts)
    read("essays.csv.gz").join(marks).to_csv(WORK / "with-traits.csv")
    options = f"--fold-column fold --scorer {scorer} " + " ".join(f"--trait {name}" for name in marks)
    summary = kept_run(f"crossval $WORK/with-traits.csv {options}", WORK / f"traits-{scorer}")
    by_trait = {"overall": summary, **summary["traits"]}
    rows = [[name, " ".join(p["prompt"] for p in own["prompts"]), own["qwk"]] for name, own in by_trait.items()]
    print(markdown(["Trait", "Prompts", "QWK"], [*rows, ["Mean", "", f"{np.mean([row[2] for row in rows]):.4f}"]]))


def main(scorer: str = "kernel", part: str = "four") -> None:
    WORK.mkdir(exist_ok=True)
    {"four": four, "large": large, "three": three, "traits": traits}[part](scorer)


if __name__ == "__main__":
    main(*sys.argv[1:])
