"""Plain-word diagnoses of raters.

An effect is named only if it is large enough to matter and is significantly more than half that size (for drift, more
than none). Each effect's tests share one false discovery rate, so a large panel raises no more alarms than a small one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from equimark.core.arrays import Bools, Floats
from equimark.raters.effects import Effect, drift, halo, rater_effects
from equimark.raters.fit import RaterFit
from equimark.raters.intervals import Z90
from equimark.raters.residuals import Residuals

FALSE_DISCOVERY_RATE = 0.05
OFFSET, DRIFT = 1 / 3, 0.2
"""The least that matters, in SDs of all the marks."""
SCATTER, SPREAD, HALO = 1.4, 0.8, 0.75
"""The least that matters, as ratios to the panel's."""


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


def screen(fit: RaterFit, residuals: Residuals, time: "pd.Series[float] | None") -> Screening:
    """Diagnose the raters of a fit of the full model with shrinkage."""
    marks, step = fit.marks, fit.scale.step
    effects, unit = rater_effects(fit), max(float(marks.level.std()), 0.1)
    panel = fit.design.rater_panel.to_numpy()
    tests = _panel_tests(effects, np.bincount(panel)[panel] > 1, unit, step)
    if len(marks.items) > 1:
        alike = halo(residuals)
        words = "their marks for one essay differ between criteria {} as much as the typical rater's"
        tests.append(_test("halo", alike, np.log(HALO), lambda r: words.format(_ratio(alike, r))))
    raters = pd.DataFrame({"offset": effects["offset"].value * step, "offset_se": effects["offset"].se * step})
    periods = pd.DataFrame(columns=["rater", "period", "n_ratings", "shift", "se"])
    if time is not None:
        moves, means = drift(residuals, time)
        raters["drift"] = moves["drift"] * step
        periods = pd.DataFrame(
            {
                "rater": pd.Index(marks.raters)[means["rater"].to_numpy(int)],
                "period": means["label"] + 1,
                "n_ratings": means["n"],
                "shift": means["mean"] * step,
                "se": means["variance"] ** 0.5 * step,
            }
        )
        size, p = moves["drift"].to_numpy() / (DRIFT * unit), moves["p"].to_numpy()
        tests.append(_Test("drifting", size, p, lambda r: _drift_words(periods[means["rater"] == r])))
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


def _panel_tests(effects: dict[str, Effect], linked: Bools, unit: float, step: float) -> list[_Test]:
    """The tests that need other raters' marks of the same essays."""
    masked = {name: replace(effect, value=np.where(linked, effect.value, np.nan)) for name, effect in effects.items()}
    # Shrinkage assumes that nobody is far from the panel, which is the very thing in question.
    offset, spread, scatter = masked["offset"], masked["spread"].unshrunk(), masked["scatter"].unshrunk()
    # Wide steps also leave little signal in the marks, but an erratic rater's marks scatter more in points too.
    scatter = Effect(np.where(effects["noise"].value > 0.05, scatter.value, np.minimum(scatter.value, 0)), scatter.se)

    def points(r: int) -> str:
        size, margin = abs(offset.value[r]) * step, Z90 * offset.se[r] * step
        side = "below" if offset.value[r] < 0 else "above"
        return f"marks {size:.2f} points {side} the panel (90% interval {size - margin:.2f} to {size + margin:.2f})"

    noisy = "their marks are {} as noisy as the panel's"
    narrow = "on the same essays, their marks would spread {} as widely as the panel's"
    return [
        _test("harsh", offset, -OFFSET * unit, points),
        _test("lenient", offset, OFFSET * unit, points),
        _test("erratic", scatter, np.log(SCATTER), lambda r: noisy.format(_ratio(scatter, r))),
        _test("hugs the middle", spread, np.log(SPREAD), lambda r: narrow.format(_ratio(spread, r))),
    ]


def _test(name: str, effect: Effect, least: float, evidence: Callable[[int], str]) -> _Test:
    alone = effect.unshrunk()
    se = alone.se if effect.null_se is None else effect.null_se
    p = ndtr((0.5 - alone.value / least) * abs(least) / np.maximum(se, 1e-9))
    return _Test(name, effect.value / least, p, evidence)


def _ratio(effect: Effect, r: int) -> str:
    ratio, low, high = np.exp(effect.value[r] + np.array([0, -Z90, Z90]) * effect.se[r])
    return f"{ratio:.2f} times (90% interval {low:.2f} to {high:.2f})"


def _drift_words(periods: pd.DataFrame) -> str:
    order = np.sort(np.argsort((periods["shift"] / periods["se"]).to_numpy())[[0, -1]])
    before, after = periods.iloc[order[0]], periods.iloc[order[1]]
    change, margin = after["shift"] - before["shift"], Z90 * np.hypot(before["se"], after["se"])
    return (
        f"for essays of like quality, their marks {'rose' if change > 0 else 'fell'} by {abs(change):.2f} points "
        f"(90% interval {abs(change) - margin:.2f} to {abs(change) + margin:.2f}) "
        f"from period {before['period']} to period {after['period']}"
    )
