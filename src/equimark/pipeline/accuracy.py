"""How well a table of machine scores agrees with its human scores."""

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.scale import Scale
from equimark.metrics.agreement import pearson, qwk, rmse

_LEAST_DOUBLE_MARKED = 30


def accuracy(scores: pd.DataFrame, human: Floats, scale: Scale) -> dict[str, float]:
    """QWK and exact agreement compare levels; Pearson and RMSE compare the unrounded estimate."""
    levels, machine = scale.nearest(human), scores["score"].to_numpy()
    return {
        "qwk": qwk(levels, machine),
        "pearson": pearson(human, scores["estimate"]),
        "rmse": rmse(human, scores["estimate"]),
        "exact": float(np.isclose(levels, machine).mean()),
    }


def against_one_human(scores: pd.DataFrame, marks: Floats, scale: Scale) -> tuple[float, float] | None:
    """On the essays with two or more human scores: the machine's QWK with one human, and one human's with another."""
    twice = (~np.isnan(marks)).sum(axis=1) >= 2
    if twice.sum() < _LEAST_DOUBLE_MARKED:
        return None
    first, second = scale.nearest(marks[twice, :2]).T
    humans = np.r_[first, second]
    return qwk(humans, np.tile(scores["score"].to_numpy()[twice], 2)), qwk(humans, np.r_[second, first])


def coverage(scores: pd.DataFrame, marks: Floats) -> float:
    """The share of single human scores (essays × raters, NaN for none) that lie within their essay's interval."""
    inside = (scores[["low"]].to_numpy() <= marks) & (marks <= scores[["high"]].to_numpy())
    return float(inside.sum() / (~np.isnan(marks)).sum())
