"""The measurement tables: raters, items, levels, separation and unexpected ratings."""

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Floats
from equimark.raters.coding import mark_at
from equimark.raters.fit import RaterFit
from equimark.raters.halo import Halo
from equimark.raters.marks import NO_ITEM, ScaleUse
from equimark.raters.parameters import LOCATION, SLOPE, contrasts, level_moments, probabilities
from equimark.raters.residuals import MOST_MISFIT, Residuals

MOST_UNEXPECTED = 200


def contrast_se(fit: RaterFit) -> Floats:
    """The standard error of each severity against the raters' mean, or against the anchors if there are any."""
    rows, errors = np.arange(len(fit.marks.raters)), fit.uncertainty
    weights = errors.coordinate(LOCATION, rows)
    return errors.sd(weights) if fit.anchor or len(rows) == 1 else errors.centred_sd(weights, rows * 0)


def rater_table(fit: RaterFit, residuals: Residuals, halo: Halo) -> pd.DataFrame:
    marks, raters, errors = fit.marks, fit.parameters.raters, fit.uncertainty
    rows = np.arange(len(marks.raters))
    infit, outfit = residuals.fit_statistics(marks.rater, len(rows))
    comparisons, agreed, expected = residuals.agreement
    comparisons = np.where(comparisons > 0, comparisons, np.nan)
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
        "raw_mean": marks.raw_means(marks.rater),
        "fair_average": _fair_averages(fit),
        "agreement": agreed / comparisons,
        "agreement_expected": expected / comparisons,
        "disordered_steps": np.hstack([np.diff(use.steps(fit.parameters)) < 0 for use in marks.scales]).any(axis=1),
    }
    if halo.variance and fit.settings.method != "ml":
        columns["severity_se"] = np.hypot(columns["severity_se"], contrast_se(fit) * np.sqrt(halo.inflation - 1))
    if fit.anchor:
        saved = fit.anchor.parameters.raters.find(marks.raters)
        columns["severity_se"] = np.where(saved >= 0, fit.anchor.severity_se[saved], columns["severity_se"])
        columns["consistency_se"] = np.where(saved >= 0, np.nan, columns["consistency_se"])
        columns["anchored"] = saved >= 0
    return pd.DataFrame(columns)


def step_table(fit: RaterFit) -> pd.DataFrame:
    """Raters × levels: how often the level was used, and the step up to it with its standard error."""
    return pd.concat([_steps(fit, use) for use in fit.marks.scales], ignore_index=True)


def _steps(fit: RaterFit, use: ScaleUse) -> pd.DataFrame:
    marks, errors = fit.marks, fit.uncertainty
    n_raters, width = len(marks.raters), marks.n_levels + 1
    pick = sparse.csr_array(np.pad(use.step_weights @ contrasts(marks.n_levels - 1), ((0, 0), (2, 1))))
    se = []
    for start in range(0, n_raters, 200):
        size = min(200, n_raters - start)
        rows = errors.layout.to_facets[start * width : (start + size) * width]
        if use.item is not None:
            rows = rows + errors.layout.to_facets[np.tile((n_raters + use.item) * width + np.arange(width), size)]
        se.append(errors.sd(sparse.kron(sparse.eye_array(size), pick, format="csr") @ rows).reshape(size, -1))
    step, step_se = (
        np.pad(values, ((0, 0), (1, 0)), constant_values=np.nan).ravel()
        for values in (use.steps(fit.parameters), np.vstack(se))
    )
    return pd.DataFrame(
        {
            "rater": pd.Index(marks.raters).repeat(len(use.levels)),
            **({"item": use.name} if use.name else {}),
            "level": np.tile(use.values, n_raters),
            "n_ratings": use.counts.ravel(),
            "share": (use.counts / np.maximum(use.counts.sum(axis=1, keepdims=True), 1)).ravel(),
            "step": step,
            "step_se": step_se,
        }
    )


def item_table(fit: RaterFit, residuals: Residuals) -> pd.DataFrame:
    """Empty where the ratings name no items."""
    marks, items, errors = fit.marks, fit.parameters.items, fit.uncertainty
    rows = len(marks.raters) + np.arange(len(marks.items))
    infit, outfit = residuals.fit_statistics(marks.item, len(rows))
    fair = _fair_levels(items.coordinates + fit.reference.raters.typical)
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
            "raw_mean": marks.raw_means(marks.item),
            "fair_average": [mark_at(span, level) for span, level in zip(marks.item_spans, fair, strict=True)],
        }
    )
    return table.iloc[:0] if marks.items == (NO_ITEM,) else table


def level_table(fit: RaterFit, residuals: Residuals) -> pd.DataFrame:
    """Facets' category statistics. `step` is the raters' mean; it is disordered when below the one before."""
    return pd.concat([_levels(fit, residuals, use) for use in fit.marks.scales], ignore_index=True)


def _levels(fit: RaterFit, residuals: Residuals, use: ScaleUse) -> pd.DataFrame:
    marks, posterior = fit.marks, fit.estimate.posterior
    on_scale = np.ones(len(marks.cell_item)) if use.item is None else 1.0 * (marks.cell_item == use.item)
    n, due = use.counts.sum(axis=0), np.full(len(use.levels), 1e-12)
    for table, counts in zip(posterior.tables, posterior.node_counts, strict=True):
        mean, variance = level_moments(table.chances)
        weights = counts * on_scale[table.tier.cells, None] / variance
        due += [(table.chances[k] * weights * (k - mean) ** 2).sum() for k in use.levels]
    rows = slice(None) if use.item is None else np.flatnonzero(marks.item == use.item)
    measure, misfit = (
        np.bincount(marks.level[rows], values, marks.n_levels)[use.levels]
        for values in (posterior.mean[marks.essay[rows]], residuals.standard_square[rows])
    )
    measure = measure - (on_scale * posterior.cells[:, LOCATION]) @ marks.cell_levels[:, use.levels]
    step = np.r_[np.nan, use.steps(fit.parameters).mean(axis=0)]
    return pd.DataFrame(
        {
            **({"item": use.name} if use.name else {}),
            "level": use.values,
            **({"label": use.labels} if use.scale.labels else {}),
            "n_ratings": n,
            "share": n / n.sum(),
            "average_measure": measure / np.where(n, n, np.nan),
            "outfit": np.minimum(misfit / np.where(n, due, np.nan), MOST_MISFIT),
            "step": step,
            "disordered": np.diff(step, prepend=np.nan) < 0,
        }
    )


def separation_table(fit: RaterFit, halo: Halo) -> pd.DataFrame:
    """For each facet: how far its members' measures stand apart, against their errors."""
    n_raters, errors = len(fit.marks.raters), fit.uncertainty
    theta, se = fit.abilities.to_numpy().T
    rows = [_separation("essays", theta, max(theta.var() - halo.spurious, 0), np.mean(se**2) + halo.spurious)]
    facets = (("raters", fit.parameters.raters, 0, halo.inflation), ("items", fit.parameters.items, n_raters, 1))
    for name, facet, first, inflation in facets:
        if len(facet.names) > 1 and not fit.anchor:
            members, measure = np.arange(len(facet.names)), facet.location
            variance = errors.centred_sd(errors.coordinate(LOCATION, first + members), members * 0) ** 2
            error = float(np.mean(variance * inflation))
            # Unshrunk estimates vary by the signal plus the error; posterior means by the signal less the error.
            signal = measure.var(ddof=1) if fit.settings.method == "ml" else measure.var() + np.mean(variance)
            rows.append(_separation(name, measure, max(signal - error, 0), error))
    return pd.DataFrame(rows)


def _separation(facet: str, measure: Floats, signal: float, error: float) -> dict[str, object]:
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
    z = (marks.level.astype(np.float32) - residuals.expected) / np.sqrt(residuals.variance)
    chosen = np.flatnonzero(np.abs(z) >= 2)
    chosen = chosen[np.argsort(-np.abs(z[chosen]), kind="stable")[:MOST_UNEXPECTED]]
    expected = [mark_at(marks.item_spans[marks.item[at]], residuals.expected[at]) for at in chosen]
    return pd.DataFrame(
        {
            "id": marks.essays[marks.essay[chosen]],
            "rater": pd.Index(marks.raters)[marks.rater[chosen]],
            **({} if marks.items == (NO_ITEM,) else {"item": pd.Index(marks.items)[marks.item[chosen]]}),
            "score": marks.score[chosen],
            "expected": np.array(expected, dtype=float),
            "z": np.clip(z[chosen].astype(float), -MOST_MISFIT, MOST_MISFIT),
            **({} if rows is None else {"row": rows.to_numpy()[chosen]}),
        }
    )


def _fair_averages(fit: RaterFit) -> Floats:
    """Each rater's mark for an essay of average ability: on the typical item, or over items with their own scales."""
    raters, reference = fit.parameters.raters.coordinates, fit.reference
    if reference.weights is None:
        return mark_at(fit.span, _fair_levels(raters + reference.items.typical))
    levels = [_fair_levels(raters + item) for item in reference.items.coordinates]
    return mark_at(fit.span, np.average(levels, axis=0, weights=reference.weights))


def _fair_levels(cells: Floats) -> Floats:
    return level_moments(probabilities(cells, np.zeros(1))[0])[0][:, 0]
