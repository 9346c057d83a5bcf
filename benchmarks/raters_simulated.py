"""Recovery, coverage of 90% intervals, and diagnoses, on simulated ratings. The tests use these functions too.

python benchmarks/raters_simulated.py
"""

import numpy as np
import pandas as pd
from command import markdown

from equimark.raters import RaterSettings
from equimark.raters.analysis import analyse
from equimark.raters.intervals import Z90
from equimark.simulate.ratings import QUIRKS, random_raters, simulate_ratings

MILD = {"severity_sd": 0.15, "consistency_sd": 0.1, "step_sd": 0.1}
"""A well-behaved panel: its raters differ a little."""


def recovery(n_essays, n_raters, per_essay, n_items, seeds):
    """By parameter group, over all seeds: the correlation with the generating values, the RMSE and the coverage."""
    rows = []
    for seed in seeds:
        truth = simulate_ratings(n_essays, n_raters, per_essay=per_essay, n_items=n_items, seed=seed)
        found = analyse(truth.ratings, RaterSettings())
        scores, raters, items, steps = found.scores, found.raters, found.items, found.steps.dropna()
        known = truth.raters.loc[raters["rater"]]
        groups = {
            "θ": (truth.essays["theta"], scores["theta"], scores["se"]),
            "severity": (known["severity"], raters["severity"], raters["severity_se"]),
            "consistency": (known["consistency"], raters["consistency"], raters["consistency_se"]),
            "steps": (known.filter(like="step_").to_numpy().ravel(), steps["step"], steps["step_se"]),
        }
        if n_items > 1:
            groups |= {name: (truth.items[name], items[name], items[f"{name}_se"]) for name in truth.items}
        bounded = {
            name: (real, value, value - Z90 * se, value + Z90 * se) for name, (real, value, se) in groups.items()
        }
        bounded["adjusted"] = (truth.essays["adjusted"], scores["adjusted"], scores["low"], scores["high"])
        for name, columns in bounded.items():
            real, value, low, high = map(np.asarray, columns)
            rows.append(
                pd.DataFrame({"group": name, "real": real, "value": value, "in": (low <= real) & (real <= high)})
            )
    table = {
        name: (
            part["real"].corr(part["value"]),
            np.sqrt(((part["real"] - part["value"]) ** 2).mean()),
            part["in"].mean(),
        )
        for name, part in pd.concat(rows, ignore_index=True).groupby("group", sort=False)
    }
    return pd.DataFrame(table, index=["r", "rmse", "coverage"]).T


def diagnosis_rates(n_essays, n_raters, per_essay, n_items, seeds):
    """The share of a well-behaved panel's raters with any diagnosis, and of each planted quirk that is found."""
    quirks = [quirk for quirk in QUIRKS if quirk != "halo" or n_items > 1]
    rates = dict.fromkeys(["false alarms", *quirks], 0.0)
    for seed in seeds:
        calm = random_raters(n_raters, seed=seed, **MILD)
        planted = [rater.with_quirk(quirk) for rater, quirk in zip(calm, quirks, strict=False)] + calm[len(quirks) :]
        for panel in (calm, planted):
            truth = simulate_ratings(n_essays, panel, per_essay=per_essay, n_items=n_items, periods=4, seed=seed)
            diagnosis = analyse(truth.ratings, RaterSettings()).raters.set_index("rater")["diagnosis"]
            rates["false alarms"] += (diagnosis != "").mean() / len(seeds) if panel is calm else 0
            for rater in panel:
                if rater.quirk:
                    rates[rater.quirk] += (rater.quirk in diagnosis[rater.name].split(";")) / len(seeds)
    return rates


def main():
    for design in ((1000, 20, 2, 1), (200, 40, 30, 1), (400, 20, 2, 4)):
        print("\n{} essays, {} raters, {} raters per essay, {} items, 20 seeds".format(*design))
        print(
            markdown(["Group", "r", "RMSE", "Coverage"], recovery(*design, range(20)).reset_index().to_numpy().tolist())
        )
    rows = []
    for design in ((1805, 37, 4, 1), (400, 20, 2, 1), (400, 20, 2, 4), (100, 10, 2, 4)):
        rates = diagnosis_rates(*design, range(100, 130))
        rows.append(
            [*design, f"{rates['false alarms']:.1%}", *(f"{rates[q]:.0%}" if q in rates else "" for q in QUIRKS)]
        )
    print("\n" + markdown(["Essays", "Raters", "Per essay", "Items", "False alarms", *QUIRKS], rows))


if __name__ == "__main__":
    main()
