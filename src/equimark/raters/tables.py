"""The measurement tables: raters, items, levels, separation and unexpected ratings."""

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Floats, Ints
from equimark.raters.fit import RaterFit
from equimark.raters.marks import NO_ITEM
from equimark.raters.parameters import LOCATION, SLOPE, contrasts, level_moments, probabilities
from equimark.raters.residuals import Residuals

MOST_UNEXPECTED = 200


def rater_table(fit: RaterFit, residuals: Residuals) -> pd.DataFrame:
    marks, raters, errors = fit.marks, fit.parameters.raters, fit.uncertainty
    rows = np.arange(len(marks.raters))
    infit, outfit = residuals.fit_statistics(marks.rater, len(rows))
    comparisons = np.bincount(marks.rater, residuals.comparisons)
    comparisons[comparisons == 0] = np.nan
    step_names = [f"step_{k}" for k in range(2, marks.n_levels + 1)]
    columns = {
        "rater": marks.raters,
        "n_ratings": marks.per_rater,
        "severity": raters.location,
        "severity_se": errors.sd(errors.coordinate(LOCATION, rows)),
        "consistency": raters.slope,
        "consistency_se": raters.slope * errors.sd(errors.coordinate(SLOPE, rows)),
        **dict(zip(step_names, raters.steps.T, strict=True)),
        "infit": infit,
        "outfit": outfit,
        "panel": fit.design.rater_panel.to_numpy(),
        "raw_mean": _raw_means(fit, marks.rater),
        "fair_average": _fair_averages(fit, raters.coordinates + fit.reference.items.typical),
        "agreement": np.bincount(marks.rater, residuals.agreed) / comparisons,
        "agreement_expected": np.bincount(marks.rater, residuals.agreed_expected) / comparisons,
        "disordered_steps": (np.diff(raters.steps) < 0).any(axis=1),
    }
    if fit.anchor:
        saved = fit.anchor.parameters.raters.find(marks.raters)
        columns["severity_se"] = np.where(saved >= 0, fit.anchor.severity_se[saved], columns["severity_se"])
        columns["consistency_se"] = np.where(saved >= 0, np.nan, columns["consistency_se"])
        columns["anchored"] = saved >= 0
    return pd.DataFrame(columns)


def step_table(fit: RaterFit) -> pd.DataFrame:
    """Raters × levels: how often the level was used, and the step up to it with its standard error."""
    marks, errors = fit.marks, fit.uncertainty
    n_raters, n_levels = len(marks.raters), marks.n_levels
    pick = sparse.csr_array(np.pad(contrasts(n_levels - 1), ((0, 0), (2, 1))))
    se = []
    for start in range(0, n_raters, 200):
        size = min(200, n_raters - start)
        rows = errors.layout.to_facets[start * (n_levels + 1) : (start + size) * (n_levels + 1)]
        se.append(errors.sd(sparse.kron(sparse.eye_array(size), pick, format="csr") @ rows).reshape(size, -1))
    step, step_se = (
        np.pad(values, ((0, 0), (1, 0)), constant_values=np.nan).ravel()
        for values in (fit.parameters.raters.steps, np.vstack(se))
    )
    return pd.DataFrame(
        {
            "rater": pd.Index(marks.raters).repeat(n_levels),
            "level": np.tile(fit.scale.levels, n_raters),
            "n_ratings": marks.rater_levels.ravel(),
            "share": (marks.rater_levels / marks.per_rater[:, None]).ravel(),
            "step": step,
            "step_se": step_se,
        }
    )


def item_table(fit: RaterFit, residuals: Residuals) -> pd.DataFrame:
    """Empty where the ratings name no items."""
    marks, items, errors = fit.marks, fit.parameters.items, fit.uncertainty
    rows = len(marks.raters) + np.arange(len(marks.items))
    infit, outfit = residuals.fit_statistics(marks.item, len(rows))
    table = pd.DataFrame(
        {
            "item": marks.items,
            "n_ratings": np.bincount(marks.item),
            "difficulty": items.location,
            "difficulty_se": errors.sd(errors.coordinate(LOCATION, rows)),
            "discrimination": items.slope,
            "discrimination_se": items.slope * errors.sd(errors.coordinate(SLOPE, rows)),
            "infit": infit,
            "outfit": outfit,
            "raw_mean": _raw_means(fit, marks.item),
            "fair_average": _fair_averages(fit, items.coordinates + fit.reference.raters.typical),
        }
    )
    return table.iloc[:0] if marks.items == (NO_ITEM,) else table


def level_table(fit: RaterFit, residuals: Residuals) -> pd.DataFrame:
    """Facets' category statistics. `step` is the raters' mean; it is disordered when below the one before."""
    marks, posterior = fit.marks, fit.estimate.posterior
    n = np.bincount(marks.level, minlength=marks.n_levels)
    measure = posterior.mean[marks.essay] - posterior.cells[marks.cell, LOCATION]
    due = np.full(len(n), 1e-12)
    for (table, _), counts in zip(posterior.tables, posterior.node_counts, strict=True):
        mean, variance = level_moments(table)
        due += [(chances * counts * (k - mean) ** 2 / variance).sum() for k, chances in enumerate(table)]
    step = np.r_[np.nan, fit.parameters.raters.steps.mean(axis=0)]
    return pd.DataFrame(
        {
            "level": fit.scale.levels,
            **({"label": fit.scale.labels} if fit.scale.labels else {}),
            "n_ratings": n,
            "share": n / len(marks),
            "average_measure": np.bincount(marks.level, measure, len(n)) / np.where(n, n, np.nan),
            "outfit": np.bincount(marks.level, residuals.standard_square, len(n)) / np.where(n, due, np.nan),
            "step": step,
            "disordered": np.diff(step, prepend=np.nan) < 0,
        }
    )


def separation_table(fit: RaterFit) -> pd.DataFrame:
    """For each facet: how far its members' measures stand apart, against their errors."""
    n_raters, errors = len(fit.marks.raters), fit.uncertainty
    rows = [_separation("essays", *fit.abilities.to_numpy().T, shrunk=True)]
    for name, facet, first in (("raters", fit.parameters.raters, 0), ("items", fit.parameters.items, n_raters)):
        if len(facet.names) > 1 and not fit.anchor:
            members = np.arange(len(facet.names))
            se = errors.centred_sd(errors.coordinate(LOCATION, first + members), members * 0)
            rows.append(_separation(name, facet.location, se, shrunk=fit.settings.method != "ml"))
    return pd.DataFrame(rows)


def _separation(facet: str, measure: Floats, se: Floats, *, shrunk: bool) -> dict[str, object]:
    """Unshrunk estimates vary by the signal plus the error; posterior means by the signal less the error."""
    error = float(np.mean(se**2))
    signal = measure.var() if shrunk else max(measure.var(ddof=1) - error, 0)
    separation = np.sqrt(signal / error)
    return {
        "facet": facet,
        "n": len(measure),
        "sd": measure.std(),
        "rmse": error**0.5,
        "separation": separation,
        "strata": (4 * separation + 1) / 3,
        "reliability": signal / (signal + error),
    }


def unexpected_table(fit: RaterFit, residuals: Residuals, rows: "pd.Series[int] | None") -> pd.DataFrame:
    """The ratings at least 2 SDs from what was expected, the furthest first. `rows` are their places in the file."""
    marks = fit.marks
    z = (marks.level - residuals.expected) / np.sqrt(residuals.variance)
    chosen = np.flatnonzero(np.abs(z) >= 2)
    chosen = chosen[np.argsort(-np.abs(z[chosen]), kind="stable")[:MOST_UNEXPECTED]]
    return pd.DataFrame(
        {
            "id": marks.essays[marks.essay[chosen]],
            "rater": pd.Index(marks.raters)[marks.rater[chosen]],
            **({} if marks.items == (NO_ITEM,) else {"item": pd.Index(marks.items)[marks.item[chosen]]}),
            "score": fit.scale.value(marks.level[chosen]),
            "expected": fit.scale.value(residuals.expected[chosen]),
            "z": z[chosen],
            **({} if rows is None else {"row": rows.to_numpy()[chosen]}),
        }
    )


def _raw_means(fit: RaterFit, group: Ints) -> Floats:
    return fit.scale.value(np.bincount(group, fit.marks.level) / np.bincount(group))


def _fair_averages(fit: RaterFit, cells: Floats) -> Floats:
    """The mark expected for an essay of average ability."""
    return fit.scale.value(level_moments(probabilities(cells, np.zeros(1))[0])[0][:, 0])
