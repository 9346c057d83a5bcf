"""A new task with few marks, with and without a base, beside language models: python benchmarks/few_marks.py [SCORER]

Each ASAP prompt in turn is the new task, and a model of the other seven is the base. The pile is folds 1 to 4, of
which a random few keep their marks, and fold 0 is the test. Finished draws are kept in benchmarks/work.
"""

import json
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
from command import WORK, data_folder, markdown

import equimark as em
from equimark.metrics.agreement import qwk

DRAWS = {0: 1, 10: 5, 30: 3, 200: 1, 400: 1}
"""By the number of marks."""
WITH_LANGUAGE_MODELS, COMPARED = (1, 5, 8), (10, 30, 200)
PROMPT_8 = {"ideas": 2, "organization": 2, "fluency": 2, "conventions": 4}
"""ASAP's resolved score, if both raters gave one rater's marks."""


def language_models() -> pd.DataFrame:
    """Essays × models, on the scale of each prompt's resolved score."""
    marks = pd.read_csv(data_folder() / "llm" / "asap_llm_ratings.csv.gz").query("rater not in ('human1', 'human2')")
    weights = marks["criterion"].map(PROMPT_8).where(marks["prompt"] == 8, marks["prompt"].map({1: 2, 5: 1}))
    return (marks["score"] * weights).groupby([marks["essay_id"], marks["rater"]]).sum().unstack()


def judged(model: em.Model, test: pd.DataFrame) -> dict:
    scores, human, card = model.score(test), test["score"].to_numpy(), model.card["prompts"][0]
    kappa, interval = qwk(human, scores["score"]), card["accuracy"]["qwk_interval"]
    return {
        "qwk": kappa,
        "within": float(((scores["low"] <= human) & (human <= scores["high"])).mean()),
        "card holds": interval and float(interval[0] <= kappa <= interval[1]),
        "review": float(scores["review"].mean()),
    }


def draw(pile: pd.DataFrame, test: pd.DataFrame, n: int, base: em.Model, scale: em.Scale, scorer: str) -> dict:
    """The first `n` of the pile are marked."""
    options = {"scale": scale, "scorer": scorer, "config": {"guards": False}}
    partly = pile.assign(score=pile["score"].where(np.arange(len(pile)) < n))
    found = {"With a base": judged(em.train(partly, base=base, **options), test)}
    if pile["score"][:n].nunique() > 1:
        found["Without"] = judged(em.train(pile[:n], **options), test)
    if n and test["prompt"].iloc[0] in WITH_LANGUAGE_MODELS:
        human = pile["score"][:n]
        for name, marks in language_models().items():
            few, given = marks[pile["essay_id"][:n]], marks[test["essay_id"]].to_numpy()
            rescaled = human.mean() + (given - few.mean()) * (human.std() / few.std() if few.std() else 1)
            found[name] = {"qwk": qwk(test["score"], scale.nearest(rescaled)), "given": qwk(test["score"], given)}
    return found


def results(scorer: str) -> pd.DataFrame:
    essays = pd.read_csv(data_folder() / "asap" / "essays.csv.gz")
    scales = pd.read_csv(data_folder() / "asap" / "prompts.csv", index_col="prompt")
    folder, rows = WORK / "few-marks" / scorer, []
    if not (folder / "base").exists():
        folder.mkdir(parents=True, exist_ok=True)
        ends = [f"score@{prompt}={own.min_score}:{own.max_score}" for prompt, own in scales.iterrows()]
        em.train(essays.query("fold != 0"), scorer=scorer, traits=ends, config={"guards": False}).save(folder / "base")
    whole = em.load(folder / "base")
    for prompt, own in essays.groupby("prompt"):
        base = replace(whole, prompts={name: part for name, part in whole.prompts.items() if name != str(prompt)})
        for n, seed in [(n, seed) for n, draws in DRAWS.items() for seed in range(draws)]:
            if not (path := folder / f"{prompt}-{n}-{seed}.json").exists():
                pile = own.query("fold != 0").sample(frac=1, random_state=seed)
                found = draw(pile, own.query("fold == 0"), n, base, whole.scales[str(prompt)], scorer)
                path.write_text(json.dumps(found))
            rows += [{"prompt": prompt, "n": n, "who": who} | own for who, own in json.loads(path.read_text()).items()]
    return pd.DataFrame(rows)


def main(scorer: str = "kernel") -> None:
    table = results(scorer)
    means = table.groupby(["who", "n"]).mean().reindex(pd.MultiIndex.from_product([table["who"].unique(), DRAWS]))
    names = {"qwk": "QWK", "within": "within the interval", "card holds": "card holds the QWK", "review": "to review"}
    rows = [
        [f"{who}: {name}", *means.loc[who, figure].astype(object).fillna("")]
        for figure, name in names.items()
        for who in ("With a base", "Without")
    ]
    print(markdown(["Marks", *map(str, DRAWS)], rows), end="\n\n")
    means = table[table["prompt"].isin(WITH_LANGUAGE_MODELS)].groupby(["who", "n"], sort=False).mean()
    rows = [
        [who, own["given"].mean() if own["given"].notna().any() else own["qwk"].get(0, ""), *own["qwk"][list(COMPARED)]]
        for who in table["who"].unique()
        if len(own := means.loc[who])
    ]
    print(markdown(["Marks", "0", *map(str, COMPARED)], rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
