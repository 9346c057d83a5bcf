"""Where a rater departs from their own usual severity: on one item, with one group, or since they were anchored."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from equimark.core.arrays import Floats, Ints
from equimark.raters.diagnoses import discoveries
from equimark.raters.fit import RaterFit
from equimark.raters.halo import Halo
from equimark.raters.residuals import Residuals

MOST_GROUPS = 20
_LEAST = 0.2
"""The smallest bias or move worth a flag, in SDs of all the marks."""


def bias_table(fit: RaterFit, residuals: Residuals, halo: Halo, kept: pd.DataFrame | None) -> pd.DataFrame:
    """Rater by item, and rater by each kept column that has a few values. `bias` is in points; above 0 is lenient."""
    marks, parts = fit.marks, []
    if len(marks.items) > 1:
        n = np.bincount(marks.cell)
        mean = np.bincount(marks.cell, marks.level - residuals.expected) / n
        variance = np.bincount(marks.cell, np.maximum(residuals.variance, 1e-3)) / n**2
        cells = pd.DataFrame({"rater": marks.cell_rater, "label": marks.cell_item, "n": n})
        parts.append(_interactions(fit, cells.assign(mean=mean, variance=variance), None, pd.Index(marks.items)))
    for name, column in () if kept is None else kept.items():
        label, values = pd.factorize(column.where(column != ""), sort=True)
        if 2 <= len(values) <= MOST_GROUPS:
            parts.append(_interactions(fit, residuals.blind_by(label, halo.inflation), str(name), pd.Index(values)))
    if not any(len(part) for part in parts):
        return pd.DataFrame(columns=["rater", "facet", "value", "n_ratings", "bias", "se", "z", "flagged"])
    table = pd.concat(parts, ignore_index=True)
    table["flagged"] = discoveries(2 * ndtr(-table["z"].abs().to_numpy())) & (table["bias"].abs() >= _least(fit))
    return table.sort_values(["flagged", "z"], key=lambda values: -values.astype(float).abs(), ignore_index=True)


def _interactions(fit: RaterFit, cells: pd.DataFrame, facet: str | None, values: "pd.Index[str]") -> pd.DataFrame:
    """What is left of the cells' means after a weighted fit of one effect for each rater and one for each label.

    The labels are those of the kept column `facet`, or else the items.
    """
    for key in ("rater", "label", "rater"):
        cells = cells[cells.groupby(key)["n"].transform("size") > 1]
    rater, label = cells["rater"].to_numpy(), cells["label"].to_numpy()
    weight, bias = 1 / cells["variance"].to_numpy(), cells["mean"].to_numpy()

    def share(group: Ints) -> Floats:
        return weight / np.bincount(group, weight)[group]

    for group in (rater, label) * 20:
        bias = bias - np.bincount(group, share(group) * bias)[group]
    se = np.sqrt(np.maximum((1 - share(rater)) * (1 - share(label)), 1e-6) / weight)
    spans = fit.marks.item_spans
    step = np.array([span.step for span in spans])[label] if facet is None else fit.marks.span.step
    return pd.DataFrame(
        {
            "rater": pd.Index(fit.marks.raters)[rater],
            "facet": "item" if facet is None else facet,
            "value": values[label],
            "n_ratings": cells["n"].to_numpy(),
            "bias": bias * step,
            "se": se * step,
            "z": bias / se,
        }
    )


def anchor_moves(fit: RaterFit, residuals: Residuals, halo: Halo, severity_se: Floats) -> pd.DataFrame:
    """By rater: `displacement`, the points by which an anchored rater now marks above their saved self, and `moved`."""
    marks, anchored = fit.marks, np.ones(len(fit.marks.raters), dtype=bool)
    anchored[fit.estimate.layout.free_raters] = False
    means = residuals.blind_by(np.zeros(len(marks), dtype=int), halo.inflation)
    steepness = (
        np.bincount(marks.rater, fit.estimate.posterior.slope[marks.cell] * residuals.variance) / marks.per_rater
    )
    dispersion = np.maximum((means["scatter"] + 20) / (means["markings"] + 19), 1)
    se = np.sqrt(means["variance"] * dispersion + (steepness * severity_se) ** 2).to_numpy()
    shift = np.where(anchored, means["mean"], np.nan)
    testable = anchored & (means["markings"] >= 5).to_numpy()
    if testable.sum() >= 3:
        # One rater's move leaves the opposite residual with all their partners.
        shift -= np.median(shift[testable])
    moved = discoveries(np.where(testable, 2 * ndtr(-np.abs(shift) / se), np.nan), 0.01)
    points = shift * fit.marks.span.step
    return pd.DataFrame({"displacement": points, "moved": moved & (np.abs(points) >= _least(fit))})


def _least(fit: RaterFit) -> float:
    return _LEAST * float(fit.marks.level.std()) * fit.marks.span.step
