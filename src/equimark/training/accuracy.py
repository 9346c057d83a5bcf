"""How well a table of machine scores agrees with its human scores."""

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, Ints
from equimark.core.scale import Scale
from equimark.metrics import ranges
from equimark.metrics.agreement import pearson, qwk, rmse, within
from equimark.model.calibration import USUAL_REVIEW_SHARE
from equimark.training.labels import Labels


def accuracy(scores: pd.DataFrame, human: Floats, scale: Scale) -> dict[str, float]:
    """QWK and exact agreement compare levels; Pearson and RMSE compare the unrounded estimate."""
    levels, machine = scale.nearest(human), scores["score"].to_numpy()
    return {
        "qwk": qwk(levels, machine),
        "pearson": pearson(human, scores["estimate"]),
        "rmse": rmse(human, scores["estimate"]),
        "exact": within(levels, machine, 0),
    }


def review_share(scores: pd.DataFrame, scale: Scale) -> float:
    """The share of essays to send to review: as large as the interval for these out-of-sample scores' QWK is wide."""
    low, high = ranges.of_correlation(accuracy(scores, scores["human"].to_numpy(), scale)["qwk"], len(scores))
    return min(max(round(high - low, 2), USUAL_REVIEW_SHARE), 1.0)


def from_length(labels: Labels, folds: Ints) -> pd.DataFrame:
    """`score` and `estimate` from the essays' lengths alone, each fitted on the other folds. A scorer should beat it.

    The fourth root of the number of characters is moved to the targets' mean and SD, as a scorer's predictions are.
    """
    x, y = np.array([len(text) for text in labels.essays.texts]) ** 0.25, labels.targets.values[:, 0]
    estimates: Floats = np.empty(len(x))
    for fold in np.unique(folds):
        learn = labels.known & (folds != fold)
        learn = learn if learn.any() else labels.known
        sd = labels.targets.select(learn).spread()[0]
        slope = np.sign(np.nan_to_num(pearson(x[learn], y[learn]))) * sd / max(x[learn].std(), 1e-12)
        estimates[folds == fold] = y[learn].mean() + slope * (x[folds == fold] - x[learn].mean())
    estimates = estimates if labels.fit is None else labels.fit.expected_score(estimates)
    estimates = np.clip(estimates, labels.scale.minimum, labels.scale.maximum)
    return pd.DataFrame({"score": labels.scale.nearest(estimates), "estimate": estimates})


def coverage(scores: pd.DataFrame, marks: Floats) -> float:
    """The share of single human scores (essays × raters, NaN for none) that lie within their essay's interval."""
    inside = (scores[["low"]].to_numpy() <= marks) & (marks <= scores[["high"]].to_numpy())
    return float(inside.sum() / (~np.isnan(marks)).sum())
