"""Each rater's effects against their panel's, with standard errors. All are in levels, or are log ratios."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from equimark.core.arrays import Floats, Ints
from equimark.raters.fit import RaterFit
from equimark.raters.marks import tally
from equimark.raters.parameters import LOCATION, level_moments, probabilities
from equimark.raters.residuals import Residuals

_NODES = np.linspace(-3.6, 3.6, 25)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_MOST_PERIODS, _FEWEST_MARKINGS = 8, 8


@dataclass(frozen=True, eq=False)
class Effect:
    """By rater; NaN where it can't be measured."""

    value: Floats
    se: Floats
    share: Floats | float = 1.0
    """How much of what the rater's own marks show is left after shrinkage."""
    null_se: Floats | None = None
    """The standard error for a rater without the effect, where that differs."""

    def unshrunk(self) -> "Effect":
        return Effect(self.value / self.share, self.se / np.sqrt(self.share))


def rater_effects(fit: RaterFit) -> dict[str, Effect]:
    """What each rater would do with the same essays, a standard normal population, against their panel's mean.

    `offset` is the mean mark. The others are taken at the panel's mean severity, so that bunching at one end doesn't
    count: `spread` is the log SD of the marks, `noise` that of repeated marks of one essay, and `scatter` the log ratio
    of that noise to the SD that follows ability. A rater who is alone is compared with all the other raters.
    """
    layout, raters = fit.estimate.layout, fit.parameters.raters.coordinates
    panel = fit.design.rater_panel.to_numpy() - 1
    nodes, centre = _NODES * np.sqrt(1 + fit.parameters.items.location.var()), raters[:, LOCATION].mean()
    values = _population_marks(raters, centre, nodes)
    nudges = 1e-4 * np.eye(raters.shape[1])[layout.own_columns]
    slopes = np.stack([_population_marks(raters + nudge, centre, nodes) - values for nudge in nudges], axis=2) / 1e-4
    owner, size = np.repeat(np.arange(len(raters)), len(nudges)), np.bincount(panel)[panel]
    alone = size == 1
    effects = {}
    for name, value, slope in zip(("offset", "spread", "noise", "scatter"), values, slopes, strict=True):
        weights = tally(owner, np.arange(layout.n_own), (len(raters), layout.size), slope.ravel())
        se = fit.uncertainty.centred_sd(weights, panel)
        if alone.any():
            se = np.where(alone, fit.uncertainty.centred_sd(weights, panel * 0), se)
        means = (np.bincount(panel, value) / np.bincount(panel))[panel]
        prior_variance = slope**2 @ fit.estimate.own_sd**2 * (1 - 1 / np.where(alone, len(panel) + 1, size))
        share = np.clip(1 - se**2 / np.maximum(prior_variance, 1e-12), 0.02, 1)
        effects[name] = Effect(value - np.where(alone, value.mean(), means), se, share)
    return effects


def _population_marks(raters: Floats, centre: float, nodes: Floats) -> Floats:
    mean = level_moments(probabilities(raters, nodes)[0])[0] @ _WEIGHTS
    centred = raters.copy()
    centred[:, LOCATION] = centre
    expected, variance = level_moments(probabilities(centred, nodes)[0])
    signal, noise = expected**2 @ _WEIGHTS - (expected @ _WEIGHTS) ** 2 + 1e-9, variance @ _WEIGHTS
    return np.array([mean, np.log(signal + noise) / 2, np.log(noise) / 2, np.log(noise / signal) / 2])


def halo(residuals: Residuals) -> Effect:
    """The log of how much a rater's marks on one essay differ between items, against the median rater's.

    The SD of those differences is taken relative to the SD of all the rater's marks, so that using little of the
    scale is not taken for a halo. The standard error is that of a ratio of sums over the rater's essays.
    """
    marks, marking = residuals.marks, residuals.marking
    n_raters, size = len(marks.raters), np.bincount(residuals.marking)
    level = marks.level - (np.bincount(marks.rater, marks.level) / marks.per_rater)[marks.rater]
    owner = np.empty(len(size), dtype=int)
    owner[marking] = marks.rater
    several = np.bincount(marking[np.unique(marking * len(marks.items) + marks.item, return_index=True)[1]]) > 1
    squares, sums = np.bincount(marking, level**2)[several], np.bincount(marking, level)[several]
    owner, size = owner[several], size[several]
    within, total = (squares - sums**2 / size) / (size - 1), squares / size
    n = np.bincount(owner, minlength=n_raters)
    within_sum, total_sum = (np.bincount(owner, values, n_raters) + 1e-9 for values in (within, total))
    measurable = (n >= _FEWEST_MARKINGS) & ((marks.rater_levels > 0).sum(axis=1) > 1)
    if measurable.sum() < 2:
        return Effect(np.full(n_raters, np.nan), np.ones(n_raters))
    ratio = np.where(measurable, np.log(np.maximum(within_sum / total_sum, 1e-4)) / 2, np.nan)
    influence = within / within_sum[owner] - total / total_sum[owner]
    variance = np.bincount(owner, influence**2, n_raters) / 4 * n / np.maximum(n - 3, 1)
    usual = np.median((variance * n)[measurable]) / np.maximum(n, 1)
    of_median = np.pi / 2 * np.median(variance[measurable]) / measurable.sum()
    return Effect(ratio - np.nanmedian(ratio), np.sqrt(variance + of_median), null_se=np.sqrt(usual + of_median))


def drift(residuals: Residuals, time: "pd.Series[float]") -> tuple[pd.DataFrame, pd.DataFrame]:
    """By rater: `drift`, the SD of their harshness between periods beyond chance, and `p`. Then the periods' means.

    A rater's ratings are cut into quarters by time, unless the whole table has only a few distinct times.
    """
    marks = residuals.marks
    result = pd.DataFrame({"drift": np.zeros(len(marks.raters)), "p": np.nan})
    moment, moments = pd.factorize(time, sort=True)
    if len(moments) < 2:
        return result, pd.DataFrame(columns=["rater", "label", "n", "mean", "variance"])
    shared: Ints = moment
    period: Ints = moment
    if len(moments) > _MOST_PERIODS:
        shared, period = _cut(moment, moment * 0, _MOST_PERIODS), _cut(moment, marks.rater, 4)
    periods = _less_common_trend(residuals, shared, period)
    rater, n_raters = periods["rater"].to_numpy(), len(marks.raters)

    def total(values: "pd.Series[float] | None") -> Floats:
        return np.bincount(rater, values, n_raters).astype(float)

    # A rater's own scatter replaces the model's, as far as they have the essays to show it.
    dispersion = (total(periods["scatter"]) + 20) / (total(periods["markings"] - 1) + 20)
    periods["variance"] *= np.maximum(dispersion, 0.7)[rater]
    weight = 1 / periods["variance"]
    weights = np.maximum(total(weight), 1e-12)
    periods["mean"] -= (total(weight * periods["mean"]) / weights)[rater]
    statistic, freedom = total(weight * periods["mean"] ** 2), total(None) - 1
    testable = (freedom > 0) & (total(periods["markings"]) >= _FEWEST_MARKINGS)
    result["drift"] = np.where(testable, np.sqrt(np.maximum(statistic - freedom, 0) / weights), 0)
    result["p"] = np.where(testable, chdtrc(np.maximum(freedom, 1), statistic), np.nan)
    return result, periods


def _cut(moment: Ints, group: Ints, parts: int) -> Ints:
    """Equal parts of each group in time order. Ratings of one moment stay together, and those without one are −1."""
    times = pd.Series(np.where(moment >= 0, moment, np.nan)).groupby(group)
    share = (times.rank(method="average") - 0.5) / times.transform("count")
    return (share * parts).fillna(-1).to_numpy().astype(int)


def _less_common_trend(residuals: Residuals, shared: Ints, period: Ints) -> pd.DataFrame:
    """Mean residuals by rater and period, less the median rater's at the time: later essays may simply be better."""
    common = residuals.blind_by(shared).groupby("label")["mean"].agg(["median", "size"])
    trend = common["median"].where(common["size"] >= 5, 0).reindex(range(shared.max() + 1), fill_value=0).to_numpy()
    periods, known = residuals.blind_by(period), period >= 0
    cell = pd.factorize((residuals.marks.rater * (period.max() + 1) + period)[known], sort=True)[0]
    periods["mean"] -= np.bincount(cell, trend[shared[known]]) / periods["n"]
    return periods
