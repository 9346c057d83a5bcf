"""Each rater's effects against their panel's, and the plain-word diagnoses that follow from them.

An effect is in levels, or is a log ratio. It is named only if it is large enough to matter and is significantly more
than half that size (for drift, more than none). Each effect's tests share one false discovery rate, so a large panel
raises no more alarms than a small one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.scale import Scale
from equimark.core.threads import meanwhile
from equimark.raters.coding import direction
from equimark.raters.fit import RaterFit
from equimark.raters.halo import Halo
from equimark.raters.intervals import Z90
from equimark.raters.marks import Marks, tally
from equimark.raters.parameters import LOCATION, Parameters, level_moments, probabilities
from equimark.raters.residuals import Residuals

FALSE_DISCOVERY_RATE = 0.05
OFFSET, DRIFT = 1 / 3, 0.2
"""The least that matters, in SDs of all the marks."""
SCATTER, SPREAD, HALO = 1.4, 0.8, 0.75
"""The least that matters, as ratios to the panel's."""
_WIDEST_RATIO = 10
"""Beyond this a ratio says only that its denominator is near 0."""
_ROUNDING = 1 / 12
"""The variance of rounding to a level. Raters who agree perfectly are taken to have this much noise."""
_SIDE_TAKING = 0.8
"""Under a full halo, the SD of a log ratio of signals that comes only from the fit following some raters."""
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


@dataclass(frozen=True, eq=False)
class Screening:
    raters: pd.DataFrame
    """By rater: `offset` and `offset_se` in the rubric's points, `drift` given times, and `diagnosis`."""
    diagnoses: pd.DataFrame
    """`rater`, `diagnosis`, `evidence` in words, `size` (1 is the least that matters) and `p`."""
    periods: pd.DataFrame
    """`rater`, `period`, `n_ratings`, `shift` (points, from the rater's own average) and `se`."""


@dataclass(frozen=True, eq=False)
class _Test:
    name: str
    size: Floats
    p: Floats
    evidence: Callable[[int], str]


def discoveries(p: Floats, rate: float = FALSE_DISCOVERY_RATE) -> Bools:
    """Benjamini and Hochberg's procedure. NaN is no test."""
    ordered = np.sort(p[~np.isnan(p)])
    passed = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return p <= (passed[-1] if len(passed) else -1)


def screen(fit: RaterFit, residuals: Residuals, halo: Halo, time: "pd.Series[float] | None") -> Screening:
    """Diagnose the raters of a fit of the full model with shrinkage."""
    marks, step = fit.marks, fit.marks.span.step
    effects, unit = rater_effects(fit), max(float(marks.level.std()), 0.1)
    effects["offset"] = replace(effects["offset"], se=effects["offset"].se * np.sqrt(halo.inflation))
    panel = fit.design.rater_panel.to_numpy()
    tests = _panel_tests(effects, marks, np.bincount(panel)[panel] > 1, halo, unit)
    if len(marks.items) > 1:
        alike = likeness(marks)
        words = "their marks for one essay differ between criteria {} as much as the typical rater's"
        tests.append(_ratio_test("halo", alike, HALO, words))
    # Where all raters agree perfectly the curvature can vanish, but no error is wider than the scale.
    offset, widest = effects["offset"], (marks.n_levels - 1) / 2
    raters = pd.DataFrame({"offset": offset.value * step, "offset_se": np.minimum(offset.se, widest) * step})
    periods = pd.DataFrame(columns=["rater", "period", "n_ratings", "shift", "se"])
    if time is not None:
        moves, means = drift(residuals, halo.inflation, time)
        raters["drift"] = moves["drift"] * step
        periods = pd.DataFrame(
            {
                "rater": pd.Index(marks.raters)[means["rater"].to_numpy(int)],
                "period": means["label"] + 1,
                "n_ratings": means["n"],
                "shift": means["mean"] * step,
                "se": np.minimum(means["variance"] ** 0.5, widest) * step,
            }
        )
        size, p = moves["drift"].to_numpy() / (DRIFT * unit), moves["p"].to_numpy()
        tests.append(_Test("drifting", size, p, lambda r: _drift_words(periods[means["rater"] == r], marks.span)))
    found = np.array([discoveries(test.p) & (test.size >= 1) for test in tests])
    rows = [
        (marks.raters[r], tests[t].name, tests[t].evidence(r), tests[t].size[r], tests[t].p[r])
        for t, r in np.argwhere(found)
    ]
    diagnoses = pd.DataFrame(rows, columns=["rater", "diagnosis", "evidence", "size", "p"])
    raters["diagnosis"] = [
        ";".join(test.name for test, hit in zip(tests, hits, strict=True) if hit) for hits in found.T
    ]
    return Screening(raters, diagnoses.sort_values("size", ascending=False, ignore_index=True), periods)


def _panel_tests(effects: dict[str, Effect], marks: Marks, linked: Bools, halo: Halo, unit: float) -> list[_Test]:
    """The tests that need other raters' marks of the same essays."""
    masked = {name: replace(effect, value=np.where(linked, effect.value, np.nan)) for name, effect in effects.items()}
    # Shrinkage assumes that nobody is far from the panel, which is the very thing in question.
    offset, spread, scatter = masked["offset"], masked["spread"].unshrunk(), masked["scatter"].unshrunk()
    # Wide steps also leave little signal in the marks, but an erratic rater's marks scatter more in points too.
    own, others = _variances_on_shared_essays(marks)
    noisier = (effects["noise"].value > 0.05) & (others > 0)
    doubt = np.hypot(scatter.se, _SIDE_TAKING * (1 - 1 / halo.inflation.mean()) ** 2)
    scatter = Effect(np.where(noisier, scatter.value, np.minimum(scatter.value, 0)), doubt)
    # Beside raters who agree perfectly, undoing the shrinkage can make much of nothing. The marks must show it too.
    spread = replace(spread, value=np.where(own < SPREAD * others, spread.value, np.maximum(spread.value, 0)))
    scale = marks.span

    def points(r: int) -> str:
        size, margin = abs(offset.value[r]) * scale.step, Z90 * offset.se[r] * scale.step
        side = direction(scale, offset.value[r])
        return f"marks {size:.2f} points {side} the panel (90% interval {size - margin:.2f} to {size + margin:.2f})"

    noisy = "their marks are {} as noisy as the panel's"
    narrow = "on the same essays, their marks would spread {} as widely as the panel's"
    return [
        _test("harsh", offset, -OFFSET * unit, points),
        _test("lenient", offset, OFFSET * unit, points),
        _ratio_test("erratic", scatter, SCATTER, noisy),
        _ratio_test("hugs the middle", spread, SPREAD, narrow),
    ]


def _variances_on_shared_essays(marks: Marks) -> tuple[Floats, Floats]:
    """By rater: the variance of their marks, and of the other raters' marks, on the essays that they share."""
    level = (marks.level - np.round(marks.item_means)[marks.item]).astype(np.float32)
    marking = None if marks.readers.nnz == len(marks) else marks.marking

    shared = (np.diff(marks.readers.indptr) > 1)[marks.essay]
    n = np.maximum(np.bincount(marks.rater, shared), 1)

    def own(values: Floats) -> Floats:
        """By rating, the sum over its marking."""
        return values if marking is None else np.bincount(marking, values).astype(float)[marking]

    def others(values: Floats) -> Floats:
        sums = np.bincount(marks.essay, values).astype(float)[marks.essay]
        sums -= own(values)
        return sums

    def variance(sums: Callable[[Floats], Floats]) -> Floats:
        size = np.where(shared, sums(np.ones(len(marks), np.float32)), np.inf).astype(np.float32)
        mean, square = (np.bincount(marks.rater, np.divide(sums(level**k), size, dtype=float)) / n for k in (1, 2))
        result: Floats = np.round(square - mean**2, 9)
        return result

    return variance(own), variance(others)


def _test(name: str, effect: Effect, least: float, evidence: Callable[[int], str]) -> _Test:
    alone = effect.unshrunk()
    se = alone.se if effect.null_se is None else effect.null_se
    p = ndtr((0.5 - alone.value / least) * abs(least) / np.maximum(se, 1e-9))
    return _Test(name, effect.value / least, p, evidence)


def _ratio_test(name: str, effect: Effect, least: float, words: str) -> _Test:
    test = _test(name, effect, np.log(least), lambda r: words.format(_ratio(effect, r)))
    return replace(test, size=np.minimum(test.size, abs(np.log(_WIDEST_RATIO) / np.log(least))))


def _ratio(effect: Effect, r: int) -> str:
    logs = effect.value[r] + np.array([0, -Z90, Z90]) * effect.se[r]
    ratio, low, high = (_bounded(log) for log in logs)
    return f"{ratio} times" if abs(logs[0]) > np.log(_WIDEST_RATIO) else f"{ratio} times (90% interval {low} to {high})"


def _bounded(log: float) -> str:
    if abs(log) <= np.log(_WIDEST_RATIO):
        return f"{np.exp(log):.2f}"
    return f"over {_WIDEST_RATIO}" if log > 0 else f"under {1 / _WIDEST_RATIO}"


def _drift_words(periods: pd.DataFrame, scale: Scale) -> str:
    order = np.sort(np.argsort((periods["shift"] / periods["se"]).to_numpy())[[0, -1]])
    before, after = periods.iloc[order[0]], periods.iloc[order[1]]
    change, margin = after["shift"] - before["shift"], Z90 * np.hypot(before["se"], after["se"])
    down, up = ("grew harsher", "grew more lenient") if scale.downward else ("fell", "rose")
    return (
        f"for essays of like quality, their marks {up if change > 0 else down} by {abs(change):.2f} points "
        f"(90% interval {abs(change) - margin:.2f} to {abs(change) + margin:.2f}) "
        f"from period {before['period']} to period {after['period']}"
    )


def rater_effects(fit: RaterFit) -> dict[str, Effect]:
    """What each rater would do with the same essays, a standard normal population, against their panel's mean.

    `offset` is the mean mark. The others are taken at the panel's mean severity, so that bunching at one end doesn't
    count: `spread` is the log SD of the marks, `noise` that of repeated marks of one essay, and `scatter` the log ratio
    of that noise to the SD that follows ability. A rater who is alone is compared with all the other raters.
    """
    layout, raters = fit.estimate.layout, fit.parameters.raters.coordinates
    panel = fit.design.rater_panel.to_numpy() - 1
    population = partial(_population_marks, fit.parameters)
    nudges = 1e-4 * np.eye(raters.shape[1])[layout.own_columns]
    with meanwhile(lambda: fit.uncertainty, worth_it=layout.n_own > len(fit.marks)) as uncertainty:
        values = population(raters)
        slopes = np.stack([population(raters + nudge) - values for nudge in nudges], axis=2) / 1e-4
        errors = uncertainty()
    owner, size = np.repeat(np.arange(len(raters)), len(nudges)), np.bincount(panel)[panel]
    alone = size == 1
    effects = {}
    for name, value, slope in zip(("offset", "spread", "noise", "scatter"), values, slopes, strict=True):
        weights = tally(owner, np.arange(layout.n_own), (len(raters), layout.size), slope.ravel())
        se = errors.centred_sd(weights, panel)
        if alone.any():
            se = np.where(alone, errors.centred_sd(weights, panel * 0), se)
        means = (np.bincount(panel, value) / np.bincount(panel))[panel]
        prior_variance = slope**2 @ fit.estimate.own_sd**2 * (1 - 1 / np.where(alone, len(panel) + 1, size))
        share = np.clip(1 - se**2 / np.maximum(prior_variance, 1e-12), 0.02, 1)
        effects[name] = Effect(value - np.where(alone, value.mean(), means), se, share)
    return effects


def _population_marks(fitted: Parameters, raters: Floats) -> Floats:
    """Effects × raters. Items on one scale differ little, and only widen the population; others are averaged over."""
    nodes, items, shares = _NODES, fitted.items.coordinates, fitted.weights
    if shares is None:
        nodes, items, shares = nodes * np.sqrt(1 + fitted.items.location.var()), np.zeros_like(items[:1]), np.ones(1)
    centred = raters.copy()
    centred[:, LOCATION] = fitted.raters.location.mean()
    mean, signal, noise = np.zeros((3, len(raters)))
    for item, share in zip(items, shares / len(shares), strict=True):
        expected, variance = level_moments(probabilities(centred + item, nodes)[0])
        mean += share * level_moments(probabilities(raters + item, nodes)[0])[0] @ _WEIGHTS
        signal += share * (expected**2 @ _WEIGHTS - (expected @ _WEIGHTS) ** 2)
        noise += share * variance @ _WEIGHTS
    noise = np.maximum(noise, _ROUNDING)
    signal = np.maximum(signal, noise / _WIDEST_RATIO**2)
    return np.array([mean, np.log(signal + noise) / 2, np.log(noise) / 2, np.log(noise / signal) / 2])


def likeness(marks: Marks) -> Effect:
    """The log of how much a rater's marks on one essay differ between items, against the median rater's.

    The SD of those differences is taken relative to the SD of all the rater's marks, so that using little of the
    scale is not taken for a halo. The standard error is that of a ratio of sums over the rater's essays.
    """
    marking = marks.marking
    n_raters, size = len(marks.raters), np.bincount(marking)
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


def drift(residuals: Residuals, inflation: Floats, time: "pd.Series[float]") -> tuple[pd.DataFrame, pd.DataFrame]:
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
    periods = _less_common_trend(residuals, inflation, shared, period)
    rater, n_raters = periods["rater"].to_numpy(), len(marks.raters)

    def total(values: "pd.Series[float] | None") -> Floats:
        return np.bincount(rater, values, n_raters).astype(float)

    # A rater's own scatter replaces the model's, as far as they have the essays to show it.
    dispersion = (total(periods["scatter"]) + 20) / (total(periods["markings"] - 1) + 20)
    periods["variance"] *= np.maximum(dispersion, 0.7 / inflation)[rater]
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


def _less_common_trend(residuals: Residuals, inflation: Floats, shared: Ints, period: Ints) -> pd.DataFrame:
    """Mean residuals by rater and period, less the median rater's at the time: later essays may simply be better."""
    common = residuals.blind_by(shared, inflation).groupby("label")["mean"].agg(["median", "size"])
    trend = common["median"].where(common["size"] >= 5, 0).reindex(range(shared.max() + 1), fill_value=0).to_numpy()
    periods, known = residuals.blind_by(period, inflation), period >= 0
    cell = pd.factorize((residuals.marks.rater * (period.max() + 1) + period)[known], sort=True)[0]
    periods["mean"] -= np.bincount(cell, trend[shared[known]]) / periods["n"]
    return periods
