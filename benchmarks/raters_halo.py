"""Intervals, reliability and false alarms under halo. The tests use these functions too.

python benchmarks/raters_halo.py [simulated] [alarms] [real]
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from command import data_folder, markdown
from raters_simulated import MILD

from equimark.core.ratings import Ratings
from equimark.raters import RaterSettings
from equimark.raters.analysis import analyse
from equimark.raters.intervals import Z90
from equimark.simulate.ratings import random_raters, simulate_ratings

HALOS = {"None": (0, 0), "SD 0.3": (0.3, 0), "SD 0.6": (0.6, 0), "SD 1": (1, 0), "60% copied": (0, 0.6)}
"""The SD of a rater's impression of an essay, and the chance that a mark repeats that for the first criterion."""
DESIGNS = {
    "300 essays, 2 of 10 raters, 3 criteria": (300, 10, 2, 3, 1),
    "300 essays, 2 of 10 raters, 7 criteria": (300, 10, 2, 7, 1),
    "300 essays, 3 of 10 raters, 5 criteria": (300, 10, 3, 5, 1),
    "300 essays, 1 of 6 raters, a fifth twice, 5 criteria": (300, 6, 2, 5, 0.2),
    "40 essays, 2 of 3 raters, 4 criteria": (40, 3, 2, 4, 1),
    "100 essays, 3 of 100 raters, 4 criteria": (100, 100, 3, 4, 1),
    "300 essays, 1 of 6 raters, 5 criteria": (300, 6, 1, 5, 1),
}
"""Essays, raters, raters per essay, criteria, and the share of the essays that keep more than one rater."""


def simulated(design, halo, seed, periods=0, **differences):
    """A simulation, and those of its ratings that the design keeps."""
    (n_essays, n_raters, per_essay, n_items, shared), (halo_sd, copied) = design, halo
    raters = [replace(rater, halo=copied) for rater in random_raters(n_raters, seed=seed, **differences)]
    truth = simulate_ratings(
        n_essays, raters, per_essay=per_essay, n_items=n_items, halo_sd=halo_sd, periods=periods, seed=seed
    )
    essay, place = np.divmod(np.arange(len(truth.ratings)) // n_items, per_essay)
    return truth, truth.ratings.select((essay < shared * n_essays) | (place == essay % per_essay))


def precision(design, halo, seeds):
    """The coverage of the 90% intervals, the stated reliability, and θ's squared correlation with ability."""
    rows = []
    for seed in seeds:
        truth, ratings = simulated(design, halo, seed)
        found = analyse(ratings, RaterSettings())
        scores = found.scores.set_index("id")
        covered = truth.essays["adjusted"].between(scores["low"], scores["high"]).mean()
        rows.append((covered, found.separation["reliability"][0], scores["theta"].corr(truth.essays["theta"]) ** 2))
    return np.mean(rows, axis=0)


def alarms(design, halo, seeds):
    """In a well-behaved panel, the share of raters with a diagnosis or a bias by a random group; and the coverage of
    the offsets' 90% intervals where raters differ in severity alone."""
    rows = []
    for seed in seeds:
        ratings = simulated(design, halo, seed, periods=4, **MILD)[1]
        group = pd.DataFrame({"group": (pd.factorize(ratings.table["id"])[0] % 3).astype(str)})
        found = analyse(replace(ratings, kept=group), RaterSettings())
        biased = found.raters["rater"].isin(found.bias.query("flagged and facet == 'group'")["rater"])
        truth, ratings = simulated(design, halo, seed, consistency_sd=0, step_sd=0)
        raters = analyse(ratings, RaterSettings()).raters.set_index("rater")
        curve, severity = truth.essays.sort_values("theta"), truth.raters["severity"][raters.index]
        line = np.polyfit(curve["theta"], curve["adjusted"], 1)[0] * (severity.mean() - severity)
        covered = (raters["offset"] - line).abs() <= Z90 * raters["offset_se"]
        rows.append(((found.raters["diagnosis"] != "").mean(), biased.mean(), covered.mean()))
    return np.mean(rows, axis=0)


def real_tables(folder):
    """Real marks on several criteria, each as a long table."""
    ellipse = pd.read_csv(folder / "ellipse" / "ratings.csv").rename(columns={"essay_id": "id"})
    wind, uto = (
        pd.read_csv(folder / "ratings" / f"{name}.csv").rename(columns={"person": "id", "criterion": "item"})
        for name in ("wind_writing", "uto_rubric")
    )
    rater, n_raters = pd.factorize(wind["rater"], sort=True)[0], wind["rater"].nunique()
    tables = {
        "ELLIPSE": ellipse.melt(["id", "rater"], var_name="item", value_name="score").dropna(),
        "wind_writing": wind,
        "wind_writing, 2 raters each": wind[((rater - pd.factorize(wind["id"])[0]) % n_raters) < 2],
        "uto_rubric": uto,
    }
    text = dict.fromkeys(["id", "rater", "item"], str)
    return {name: table[[*text, "score"]].astype(text).reset_index(drop=True) for name, table in tables.items()}


def criteria_and_totals(table):
    """τ², and the essays' reliability: from criteria without halo, from criteria, and from totals."""
    totals = table.groupby(["id", "rater"], as_index=False, sort=False)["score"].sum()
    criteria, summed = (analyse(Ratings(own), RaterSettings()) for own in (table, totals))
    theta, se = criteria.fit.abilities.to_numpy().T
    plain = theta.var() / (theta.var() + np.mean(se**2))
    return criteria.halo.variance, plain, *(found.separation["reliability"][0] for found in (criteria, summed))


def _table(measure, designs, halos, seeds):
    def cell(design, halo):
        return " / ".join(f"{figure:.2f}" for figure in measure(DESIGNS[design], HALOS[halo], seeds))

    print(markdown(["Design", *halos], [[design, *(cell(design, halo) for halo in halos)] for design in designs]))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["simulated", "alarms", "real"]
    if "simulated" in parts:
        _table(precision, DESIGNS, HALOS, range(100, 120))
    if "alarms" in parts:
        _table(alarms, list(DESIGNS)[1:6], ["None", "SD 0.6", "SD 1"], range(100, 120))
    if "real" in parts:
        rows = [[name, *criteria_and_totals(table)] for name, table in real_tables(data_folder()).items()]
        print(markdown(["Ratings", "τ²", "Criteria, ignoring halo", "Criteria", "Totals"], rows))
