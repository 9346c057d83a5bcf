"""Linking raters by the essays' text.

python benchmarks/text_link.py real       Uto & Aramaki's two unlinked panels, judged by ASAP's official score
python benchmarks/text_link.py classes    real essays in simulated classes, each with one simulated marker
"""

import json
import sys

import numpy as np
import pandas as pd
from command import WORK, data_folder, markdown

import equimark as em
from equimark.moderation.text_link import link_by_text
from equimark.raters import fit_raters
from equimark.raters.diagnoses import rater_effects
from equimark.raters.intervals import Z90
from equimark.simulate.classes import simulate_classes
from equimark.simulate.ratings import random_raters

METHODS = ("Raw marks", "z-scores per marker", "Rater model", "`link`", "`score`")
SIZES = ((3, 20), (6, 30), (30, 20), (3, 200), (15, 80))
SCENARIOS = ("Markers differ", "Markers are alike", "Text is noise")
SEEDS = 20


def scores_by_method(ratings: em.Ratings, essays: em.Essays) -> tuple[pd.DataFrame, object]:
    table, plain = ratings.table, fit_raters(ratings)
    z = table.groupby("rater")["score"].transform(lambda marks: (marks - marks.mean()) / (marks.std() or 1))
    link = link_by_text(plain, ratings, essays)
    fits = [plain, link.fit("link"), link.fit("score")]
    adjusted = [pd.Series(fit.expected_score(fit.abilities["theta"]), fit.abilities.index) for fit in fits]
    means = [marks.groupby(table["id"]).mean() for marks in (table["score"], z)]
    return pd.DataFrame(dict(zip(METHODS, means + adjusted, strict=True))), link


def real() -> None:
    folder = data_folder() / "uto"
    ratings, essays = em.read_ratings(folder / "ratings.csv"), em.read_essays(folder / "essays.csv")
    official = pd.read_csv(folder / "reference_scores.csv", dtype={"essay_id": str}, index_col="essay_id")

    def gap(scores: pd.Series) -> float:
        return float(np.ptp(scores.groupby(official["group"]).mean()) / scores.std())

    every, link = scores_by_method(ratings, essays)
    draws = [ratings.table.sample(frac=1, random_state=seed).drop_duplicates("id").index for seed in range(5)]
    single = [scores_by_method(ratings.select(rows), essays)[0] for rows in draws]
    rows = [
        [
            method,
            every[method].corr(official["official_score"]),
            float(np.mean([scores[method].corr(official["official_score"]) for scores in single])),
            f"{gap(every[method]):.2f}",
        ]
        for method in METHODS
    ]
    print(markdown(["", "r, all ratings", "r, one rating per essay", "Gap between the panels, in SDs"], rows))
    print(f"\nThe official gap is {gap(official['official_score']):.2f}. Within panels, r = {link.correlation:.2f}.")


def one_school(pool: pd.DataFrame, markers: int, size: int, scenario: str, seed: int) -> dict[str, float]:
    rng = np.random.default_rng([markers, size, seed])
    chosen = pool.sample(markers * size, random_state=rng)
    raters = random_raters(markers, seed=seed)
    if scenario == "Markers are alike":
        raters = random_raters(markers, severity_sd=0, consistency_sd=0, step_sd=0)
    truth = simulate_classes(chosen["theta"], raters, ids=chosen["id"], seed=seed)
    texts = rng.permutation(chosen["text"].to_numpy()) if scenario == "Text is noise" else chosen["text"].to_numpy()
    essays = em.Essays(pd.DataFrame({"id": chosen["id"].to_numpy(), "text": texts}))
    scores, link = scores_by_method(truth.ratings, essays)

    fit = link.fit("link")
    effect, names = rater_effects(fit)["offset"], list(fit.marks.raters)
    covered = np.abs(effect.value - truth.raters["offset"][names]) <= Z90 * effect.se
    correlations = scores.corrwith(truth.essays["theta"]).to_dict()
    return {**correlations, "used": link.joint is not None, "covered": covered.mean() if link.joint else np.nan}


def classes(seeds: int = SEEDS) -> None:
    """Resumes from its file in the work folder. Delete that to start afresh."""
    pool = pd.read_csv(data_folder() / "asap" / "essays.csv.gz", dtype={"essay_id": str}).query("prompt == 7")
    pool = pool.assign(id=pool["essay_id"], theta=(pool["score"] - pool["score"].mean()) / pool["score"].std())
    WORK.mkdir(exist_ok=True)
    path = WORK / "text-link-classes.json"
    done, rows = json.loads(path.read_text()) if path.exists() else {}, []
    for scenario in SCENARIOS:
        for markers, size in SIZES:
            keys = [f"{scenario} {markers} {size} {seed}" for seed in range(seeds)]
            for seed, key in enumerate(keys):
                if key not in done:
                    done[key] = one_school(pool, markers, size, scenario, seed)
            path.write_text(json.dumps(done))
            means = pd.DataFrame([done[key] for key in keys]).mean()
            covered = "" if np.isnan(means["covered"]) else f"{means['covered']:.0%}"
            rows.append([scenario, f"{markers} × {size}", *means[list(METHODS)], f"{means['used']:.0%}", covered])
    print(markdown(["", "Markers × essays", *METHODS, "Text used", "Intervals cover"], rows))


if __name__ == "__main__":
    {"real": real, "classes": classes}[sys.argv[1]](*map(int, sys.argv[2:]))
