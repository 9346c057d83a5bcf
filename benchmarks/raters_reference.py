"""The rater model against TAM, Facets and Uto's published estimates. The tests use these functions too.

EQUIMARK_DATA=... python benchmarks/raters_reference.py
"""

import json
from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
from command import data_folder, markdown
from scipy import sparse

from equimark import adjust
from equimark.files import read_ratings
from equimark.raters import RaterSettings, fit_raters
from equimark.raters.analysis import analyse
from equimark.raters.likelihood import build_grid
from equimark.raters.residuals import Residuals

TAM_NAMES = {"mfrm": "rsm", "steps": "ratersteps"}
TAM_CASES = [(name, model) for name in ("ratings1", "ptam1", "immer04b") for model in ("mfrm", "steps")]


def in_tam_terms(fit, vector):
    """TAM's logits are ours times the common consistency, and its raters and rater steps sum to 0."""
    parameters = fit.estimate.layout.parameters(vector)
    raters, items, slope = parameters.raters, parameters.items, parameters.raters.slope[0]
    centre, steps = raters.location.mean(), raters.steps
    values = dict(zip(items.names, items.location + centre, strict=True))
    values |= {f"step{k + 1}": step for k, step in enumerate(steps.mean(axis=0))}
    for name, severity, own in zip(raters.names, raters.location - centre, steps - steps.mean(axis=0), strict=True):
        values |= {f"rater{name}": severity} | {f"step{k + 1}:rater{name}": step for k, step in enumerate(own)}
    return pd.concat([pd.Series(values) * slope, pd.Series({"log_sigma": np.log(slope)})])


@contextmanager
def tam_nodes(data, name, model):
    """Integrate on the nodes that TAM was given, so that its quadrature error becomes ours too."""
    run = json.loads((data / "reference" / "tam" / name / f"{TAM_NAMES[model]}.json").read_text())
    nodes = np.linspace(*run["nodes"]) / run["variance"] ** 0.5
    changes = {
        "build_grid": lambda *given: tuple(replace(tier, nodes=nodes) for tier in build_grid(*given)),
        "grid_suits": lambda grid, spans: True,
    }
    with patch.multiple("equimark.raters.likelihood", **changes):
        yield


def tam_differences(data, name, model):
    """The largest absolute difference of each kind; for standard errors, relative."""
    folder, prefix = data / "reference" / "tam" / name, TAM_NAMES[model]

    def theirs(table):
        return pd.read_csv(folder / f"{prefix}_{table}.csv", dtype={0: str}).pipe(lambda t: t.set_index(t.columns[0]))

    def largest(ours, reference):
        return float(np.abs(ours.loc[reference.index].to_numpy() - reference.to_numpy()).max())

    analysis = analyse(read_ratings(folder / "ratings.csv"), RaterSettings(model, "ml"))
    fit, marks, vector = analysis.fit, analysis.fit.marks, analysis.fit.estimate.vector
    values = in_tam_terms(fit, vector)
    slopes = np.column_stack([in_tam_terms(fit, vector + nudge) - values for nudge in 1e-6 * np.eye(len(vector))])
    se = pd.Series(fit.uncertainty.sd(sparse.csr_array(slopes / 1e-6)), values.index)
    their_se = theirs("se_full_numpy")["se_full"]
    cells = [f"{marks.items[i]}-rater{marks.raters[r]}" for r, i in zip(marks.cell_rater, marks.cell_item, strict=True)]
    cell_fit = pd.DataFrame(
        np.transpose(Residuals.of(fit.estimate.posterior).fit_statistics(marks.cell, len(cells))), cells
    )
    rater_fit = analysis.raters.set_index("rater")[["infit", "outfit"]]
    return {
        "parameters": largest(values, theirs("params")["xsi"]),
        "EAP and SD": largest(fit.abilities * fit.parameters.raters.slope[0], theirs("persons")),
        "infit and outfit": max(
            largest(rater_fit, theirs("fit_raters_numpy")[["infit", "outfit"]]),
            largest(cell_fit, theirs("fit_cells")[["Infit", "Outfit"]]),
        ),
        "standard errors": largest(np.log(se[their_se.index]), np.log(their_se)),
        "deviance": abs(fit.deviance - json.loads((folder / f"{prefix}.json").read_text())["deviance"]),
    }


def facets_fair_averages(data, method):
    folder = data / "reference" / "facets"
    ratings = read_ratings(folder / "ratings.csv", columns={"id": "essay_id", "rater": "rater"})
    ours = adjust(ratings, model="steps", method=method, compare=False).raters.set_index("rater")["fair_average"]
    theirs = pd.read_csv(folder / "raters.csv", index_col="rater")["fair_average"]
    return pd.DataFrame({"Facets": theirs, "Equimark": ours}).sort_values("Facets")


def uto_theta_correlations(data):
    scores = adjust(read_ratings(data / "uto" / "ratings.csv"), compare=False).scores.set_index("id")
    both = pd.read_csv(data / "uto" / "reference_scores.csv", dtype={"essay_id": str}).join(scores, on="essay_id")
    return {panel: part["theta"].corr(part["published_theta"]) for panel, part in both.groupby("panel")}


def uto_nuts(data, **sampling):
    """Panel F against the published posterior means."""
    ratings = read_ratings(data / "uto" / "ratings.csv")
    fit = fit_raters(
        ratings.select(ratings.table["rater"].str.startswith("F")), RaterSettings("gmfrm", "nuts", "uto", **sampling)
    )
    raters = fit.parameters.raters
    published = pd.read_csv(data / "uto" / "published_raters.csv", index_col="rater").loc[list(raters.names)]
    return {
        "severity RMSE": float(np.sqrt(np.mean((raters.location - published["beta"]) ** 2))),
        "consistency RMSE": float(np.sqrt(np.mean((raters.slope / 1.7 - published["alpha"]) ** 2))),
        "R-hat": fit.sample.max_rhat,
        "ESS": fit.sample.min_ess,
        "divergences": fit.sample.divergences,
    }


def main():
    data = data_folder()
    rows = []
    for case in TAM_CASES:
        own = tam_differences(data, *case)
        with tam_nodes(data, *case):
            same = tam_differences(data, *case)
        rows.append([*case, *(f"{own[kind]:.4f} ({same[kind]:.4f})" for kind in own)])
    print(
        "Largest differences from TAM (in brackets, on TAM's nodes):", markdown(["Data", "Model", *own], rows), sep="\n"
    )
    for method in ("map", "ml"):
        print(f"Fair averages, {method}:", facets_fair_averages(data, method).round(3), sep="\n")
    print("Correlation with the published θ, by panel:", uto_theta_correlations(data))
    drift = adjust(read_ratings(data / "ratings" / "uto_drift.csv"), compare=False).raters.set_index("rater")["drift"]
    print("Largest drift:", drift.nlargest(4).round(2).to_dict())
    print("NUTS on panel F:", uto_nuts(data))


if __name__ == "__main__":
    main()
