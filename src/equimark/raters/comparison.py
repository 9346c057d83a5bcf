"""Does adjusting help on these ratings? The three models against the plain mean."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from equimark.core.arrays import Bools, Floats
from equimark.core.progress import Progress, track
from equimark.core.ratings import Ratings
from equimark.raters.coding import Coding
from equimark.raters.fit import RaterFit, fit_raters
from equimark.raters.marks import Marks
from equimark.raters.parameters import slopes_and_intercepts
from equimark.raters.settings import MODELS, RaterSettings

PLAIN, SHRUNK = "plain mean", "shrunk mean"
_FOLDS, _FEWEST = 5, 20


def compare_models(ratings: Ratings, coding: Coding, seed: int, progress: Progress) -> pd.DataFrame:
    """One row per model: AIC and BIC by maximum likelihood, and the RMSE of held-out ratings under default priors.

    Each fold holds out one rater's marks of an essay, for a share of the essays that two raters marked, and refits.
    `gain_se` belongs to the RMSE's difference from the plain mean's. The shrunk mean is the plain mean drawn toward the
    overall one as far as its reliability warrants: what a model gains beyond that comes from knowing the raters.
    """
    ratings, marks = Ratings(ratings.table, reading=ratings.reading), Marks.of(ratings, coding)
    step = np.array([span.step for span in marks.item_spans])[marks.item]
    rows: dict[str, dict[str, object]] = {name: {"model": name} for name in (PLAIN, SHRUNK)}
    rows |= {name: _criteria(ratings, coding, name) for name in MODELS}
    folds = _folds(marks, np.random.default_rng(seed))
    errors: dict[str, list[Floats]] = {name: [] for name in rows}
    for held in track(folds, "Comparing the models", progress):
        predictions = dict(zip((PLAIN, SHRUNK), _means(marks, held), strict=True))
        for name in MODELS:
            fit = fit_raters(ratings.select(~held), RaterSettings(name), coding=coding)
            predictions[name] = _predict(fit, marks, held)
        for name, predicted in predictions.items():
            errors[name].append(((predicted - marks.level[held]) * step[held]) ** 2)
    table = pd.DataFrame(rows.values()).assign(held_out_rmse=np.nan, gain_se=np.nan)
    if folds:
        essay = np.concatenate([marks.essay[held] for held in folds])
        squares = np.array([np.concatenate(errors[name]) for name in rows])
        rmse = np.sqrt(squares.mean(axis=1))
        gains = squares[0] - squares
        spread = [np.linalg.norm(np.bincount(essay, gain - gain.mean())) / len(essay) for gain in gains]
        table = table.assign(held_out_rmse=rmse, gain_se=spread / np.maximum(rmse + rmse[0], 1e-12))
    return table


def _criteria(ratings: Ratings, coding: Coding, model: str) -> dict[str, object]:
    fit = fit_raters(ratings, RaterSettings(model, "ml"), coding=coding)
    # The step to a level that no criterion has is not estimated.
    idle = np.count_nonzero(~fit.marks.possible) * (1 if model == "mfrm" else fit.design.n_raters)
    n = fit.estimate.layout.size - int(idle)
    return {
        "model": model,
        "parameters": n,
        "deviance": fit.deviance,
        "aic": fit.deviance + 2 * n,
        "bic": fit.deviance + np.log(fit.design.n_essays) * n,
    }


def _folds(marks: Marks, rng: np.random.Generator) -> list[Bools]:
    """Masks of ratings. No marking is held out twice, and no fold takes two from one essay."""
    readers = marks.readers
    n_readers = np.diff(readers.indptr)
    if np.count_nonzero(n_readers > 1) < _FEWEST:
        return []
    essay = np.repeat(np.arange(len(n_readers)), n_readers)
    rank = np.empty(len(essay), dtype=int)
    rank[np.lexsort((rng.random(len(essay)), essay))] = np.arange(len(essay)) - readers.indptr[essay]
    fold = (rank + rng.integers(_FOLDS, size=len(n_readers))[essay]) % _FOLDS
    fold[(rank >= _FOLDS) | (n_readers[essay] < 2)] = -1
    n_raters = len(marks.raters)
    of_rating = fold[np.searchsorted(essay * n_raters + readers.indices, marks.essay * n_raters + marks.rater)]
    return [of_rating == number for number in np.unique(fold[fold >= 0])]


def _means(marks: Marks, held: Bools) -> tuple[Floats, Floats]:
    """The essay's other marks, averaged after allowing for the item; and that mean shrunk by its reliability."""
    essay, item, level = marks.essay[~held], marks.item[~held], marks.level[~held]
    n_items = len(marks.items)
    item_mean = (np.bincount(item, level, n_items) + 1e-6 * level.mean()) / (np.bincount(item, None, n_items) + 1e-6)
    level, n = level - item_mean[item], np.bincount(essay)
    mean = np.bincount(essay, level) / n
    # Two raters' mean marks of one essay covary by the variance of the essays.
    marking, keys = pd.factorize(essay * len(marks.raters) + marks.rater[~held])
    given, of_essay = np.bincount(marking, level) / np.bincount(marking), keys // len(marks.raters)
    readers = np.bincount(of_essay)
    products = float((np.bincount(of_essay, given) ** 2).sum() - given @ given)
    signal = max(products / max(float(readers @ (readers - 1)), 1), 1e-9)
    reliability = signal / (signal + max(given.var() - signal, 0) / readers)
    base, at = item_mean[marks.item[held]], marks.essay[held]
    return base + mean[at], base + (reliability * mean)[at]


def _predict(fit: RaterFit, marks: Marks, held: Bools) -> Floats:
    """The level that this rater is expected to give, over a normal posterior of the essay's ability."""
    known, levels = fit.parameters, np.arange(marks.n_levels)[:, None]
    items = marks.coding.item_coordinates(known.items, marks.items)
    cells = known.raters.take(marks.raters)[marks.rater[held]] + items[marks.item[held]]
    slope, intercept = slopes_and_intercepts(cells)
    theta, se = fit.abilities.loc[marks.essays[marks.essay[held]]].to_numpy().T
    nodes, weights = np.polynomial.hermite_e.hermegauss(7)
    expected = [(levels * softmax(levels * slope * (theta + z * se) + intercept, axis=0)).sum(axis=0) for z in nodes]
    return np.average(expected, axis=0, weights=weights)
