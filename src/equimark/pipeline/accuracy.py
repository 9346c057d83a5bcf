"""How well a table of machine scores agrees with its human scores."""

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats
from equimark.core.scale import Scale
from equimark.metrics.agreement import pearson, qwk, rmse


def accuracy(scores: pd.DataFrame, human: Floats, scale: Scale) -> dict[str, float]:
    """QWK and exact agreement compare levels; Pearson and RMSE compare the unrounded estimate."""
    levels, machine = scale.nearest(human), scores["score"].to_numpy()
    return {
        "qwk": qwk(levels, machine),
        "pearson": pearson(human, scores["estimate"]),
        "rmse": rmse(human, scores["estimate"]),
        "exact": float(np.isclose(levels, machine).mean()),
    }


def coverage(scores: pd.DataFrame, marks: Floats) -> float:
    """The share of single human scores (essays × raters, NaN for none) that lie within their essay's interval."""
    inside = (scores[["low"]].to_numpy() <= marks) & (marks <= scores[["high"]].to_numpy())
    return float(inside.sum() / (~np.isnan(marks)).sum())
