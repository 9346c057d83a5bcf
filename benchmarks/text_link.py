"""Linking raters by the essays' text.

python benchmarks/text_link.py real       Uto & Aramaki's two unlinked panels, judged by ASAP's official score
python benchmarks/text_link.py classes    real essays in simulated classes, each with one simulated marker
python benchmarks/text_link.py panels     learners' real essays in two unlinked panels of ten simulated raters

A number after `classes` or `panels` is how many seeds to run. Both resume from their file in the work folder; delete
that to start afresh.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from command import WORK, data_folder, markdown
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

import equimark as em
from equimark.moderation.moderated import moderate
from equimark.moderation.text_link import TextLink, link_by_text
from equimark.moderation.totals import markings_of
from equimark.raters import fit_raters
from equimark.raters.diagnoses import rater_effects
from equimark.raters.intervals import Z90
from equimark.simulate.classes import simulate_classes
from equimark.simulate.ratings import random_raters, simulate_ratings

METHODS = ("Raw marks", "z-scores per marker", "Rater model", "`link`", "`score`", "`moderated`")
SIZES = ((3, 20), (6, 30), (30, 20), (3, 200), (15, 80))
SCENARIOS = ("Markers differ", "Markers are alike", "Text is noise")
DESIGNS = {
    "The harsh panel has the better essays": ("theta", 1.0),
    "The harsh panel has the worse essays": ("theta", -1.0),
    "Panels alike, one has the better essays": ("theta", 0.0),
    "One panel is harsh, equal essays": ("chance", 1.0),
    "The harsh panel has the better essays, weak text": ("theta", 1.0),
    "Panels alike, different topics": ("topic", 0.0),
    "Panels alike, one has the longer essays": ("length", 0.0),
    "Panels alike, equal essays, one's cut by a third": ("chance", 0.0),
    "Panels alike, equal essays, one's mistyped": ("chance", 0.0),
}
"""What sorts the essays into panels, and how much harsher the second panel is, in SDs of ability."""
PANEL, ESSAYS = 10, 1200


def scores_by_method(ratings: em.Ratings, essays: em.Essays) -> tuple[pd.DataFrame, TextLink]:
    table, plain = ratings.table, fit_raters(ratings)
    z = table.groupby("rater")["score"].transform(lambda marks: (marks - marks.mean()) / (marks.std() or 1))
    link = link_by_text(plain, ratings, essays)
    fits = [plain, link.fit("link"), link.fit("score")]
    adjusted = [pd.Series(fit.expected_score(fit.abilities["theta"]), fit.abilities.index) for fit in fits]
    means = [marks.groupby(table["id"]).mean() for marks in (table["score"], z)]
    ends = ratings.scale.minimum, ratings.scale.maximum
    moderated = moderate(markings_of(ratings), *ends, text_evidence=link.differences()).essays["moderated"]
    return pd.DataFrame(dict(zip(METHODS, [*means, *adjusted, moderated], strict=True))), link


def judged(ratings: em.Ratings, essays: em.Essays, theta: pd.Series, offsets: pd.Series) -> dict[str, float]:
    """Each method's r with ability, whether the text was used, and how many raters' offsets lie in their intervals."""
    scores, link = scores_by_method(ratings, essays)
    fit = link.fit("link")
    habit = rater_effects(fit)["offset"]
    covered = np.abs(habit.value - offsets[list(fit.marks.raters)]) <= Z90 * habit.se
    correlations = scores.corrwith(theta).to_dict()
    return {**correlations, "used": link.joint is not None, "covered": covered.mean() if link.joint else np.nan}


def mean_cells(name: str, case: str, draw: Callable[[int], dict[str, float]], seeds: int) -> list[object]:
    """A table's cells for one case, averaged over seeds. Each draw is kept in the work folder."""
    WORK.mkdir(exist_ok=True)
    path = WORK / f"text-link-{name}.json"
    done = json.loads(path.read_text()) if path.exists() else {}
    for seed in range(seeds):
        if f"{case} {seed}" not in done:
            done[f"{case} {seed}"] = draw(seed)
            path.write_text(json.dumps(done))
    means = pd.DataFrame([done[f"{case} {seed}"] for seed in range(seeds)]).mean()
    covered = "" if np.isnan(means["covered"]) else f"{means['covered']:.0%}"
    return [*means[list(METHODS)], f"{means['used']:.0%}", covered]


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
    return judged(truth.ratings, essays, truth.essays["theta"], truth.raters["offset"])


def classes(seeds: int = 10) -> None:
    pool = pd.read_csv(data_folder() / "asap" / "essays.csv.gz", dtype={"essay_id": str}).query("prompt == 7")
    pool = pool.assign(id=pool["essay_id"], theta=standardised(pool["score"]))
    rows = []
    for scenario in SCENARIOS:
        for markers, size in SIZES:
            draw = partial(one_school, pool, markers, size, scenario)
            cells = mean_cells("classes", f"{scenario} {markers} {size}", draw, seeds)
            rows.append([scenario, f"{markers} × {size}", *cells])
    print(markdown(["", "Markers × essays", *METHODS, "Text used", "Intervals cover"], rows))


def standardised(values: pd.Series) -> pd.Series:
    return (values - values.mean()) / values.std()


def learners_essays() -> pd.DataFrame:
    """ELLIPSE's essays. Ability is the mean of all an essay's marks, and a topic is one of 20 clusters of words."""
    folder = data_folder() / "ellipse"
    pool = pd.read_csv(folder / "essays.csv.gz", dtype={"essay_id": str}).rename(columns={"essay_id": "id"})
    marks = pd.read_csv(folder / "ratings.csv", dtype={"essay_id": str}).drop(columns="rater")
    pool = pool.assign(mark=pool["id"].map(marks.groupby("essay_id").mean().mean(axis=1))).dropna()
    words = TfidfVectorizer(stop_words="english", min_df=5, max_df=0.3).fit_transform(pool["text"])
    topics = KMeans(20, n_init=1, random_state=0).fit_predict(words)
    return pool.assign(
        theta=standardised(pool["mark"]), length=standardised(np.log(pool["text"].str.len())), topic=topics
    )


def mistyped(text: str, rng: np.random.Generator) -> str:
    """The text with one word in thirty spelt backward after its first letter."""
    return " ".join(word[:1] + word[:0:-1] if rng.random() < 1 / 30 else word for word in text.split(" "))


def two_panels(pool: pd.DataFrame, design: str, seed: int) -> dict[str, float]:
    rng, (sorted_by, harshness) = np.random.default_rng([ESSAYS, seed]), DESIGNS[design]
    chosen = pool.sample(ESSAYS, random_state=rng).assign(chance=0.0)
    if design.endswith("weak text"):
        chosen["theta"] = 0.65 * chosen["theta"] + 0.76 * rng.normal(size=ESSAYS)
    key = 0.55 * chosen[sorted_by] + 0.835 * rng.normal(size=ESSAYS)
    if sorted_by == "topic":
        key = pd.Series(rng.permutation(20)[chosen["topic"]], chosen.index)
    second = key.rank(method="first") > ESSAYS / 2
    if design.endswith("cut by a third"):
        chosen.loc[second, "text"] = [text[: len(text) * 2 // 3] for text in chosen["text"][second]]
    if design.endswith("mistyped"):
        chosen.loc[second, "text"] = [mistyped(text, rng) for text in chosen["text"][second]]

    raters = [
        replace(rater, severity=rater.severity + harshness * (number // PANEL - 0.5))
        for number, rater in enumerate(random_raters(2 * PANEL, severity_sd=0.3, seed=seed))
    ]
    tables = [
        simulate_ratings(
            pile["theta"], raters[side * PANEL :][:PANEL], ids=pile["id"], seed=2 * seed + side
        ).ratings.table
        for side, pile in chosen.groupby(second.astype(int))
    ]
    crossed = simulate_ratings(chosen["theta"], raters, per_essay=2 * PANEL, ids=chosen["id"], seed=seed)
    means = crossed.ratings.table.groupby("rater")["score"].mean()
    ratings = em.Ratings(pd.concat(tables, ignore_index=True), crossed.ratings.scale)
    essays = em.Essays(chosen[["id", "text"]].reset_index(drop=True))
    return judged(ratings, essays, crossed.essays["theta"], means - means.mean())


def panels(seeds: int = 5) -> None:
    pool = learners_essays()
    rows = [[design, *mean_cells("panels", design, partial(two_panels, pool, design), seeds)] for design in DESIGNS]
    print(markdown(["", *METHODS, "Text used", "Intervals cover"], rows))


if __name__ == "__main__":
    {"real": real, "classes": classes, "panels": panels}[sys.argv[1]](*map(int, sys.argv[2:]))
