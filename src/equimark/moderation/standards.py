"""Whose standard the marks are on: the panel's, one rater's, the text's or last year's; and the scale's ends."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats, Ints
from equimark.moderation.markings import Markings, means
from equimark.moderation.mixed_model import PRIOR_COUNT
from equimark.moderation.rater_effects import RaterEffects

STRETCH = 3.0
"""A correction takes a mark at most this many times as far from an end of the scale, or as near."""
_PRIOR_GROUP_SD = 0.25
"""Of the leniency of whole groups, in SDs of the marks."""
_ROUNDS = 50


@dataclass(frozen=True, eq=False)
class Room:
    """By essay: the least and the greatest correction allowed. Both are 0 at an end, and marks keep their order."""

    least: Floats
    most: Floats

    @classmethod
    def around(cls, raw: Floats, low: float, high: float) -> "Room":
        """The room that these marks have."""
        below, above, away, toward = raw - low, high - raw, STRETCH - 1, 1 - 1 / STRETCH
        return cls(-np.minimum(toward * below, away * above), np.minimum(away * below, toward * above))

    def allowed(self, correction: Floats) -> Floats:
        """As much of each correction as there is room for."""
        return np.asarray(np.clip(correction, self.least, self.most))

    def shift_to(self, target: Floats, correction: Floats, group: Ints, furthest: Floats) -> Floats:
        """By group: the shift, within ±`furthest`, after which the allowed corrections have the mean `target`."""
        shift = np.zeros(len(target))
        for _ in range(_ROUNDS):
            short = target - means(group, self.allowed(correction + shift[group]), size=len(target))
            if np.abs(short).max() < 1e-12:
                break
            shift = np.clip(shift + short, -furthest, furthest)
        return shift


def on_standard(
    effects: RaterEffects, markings: Markings, room: Room, group: Ints, standard: int | None
) -> RaterEffects:
    """The effects measured from the standard rater, or a saved standard, or else each linked group's own panel.

    A panel's standard is the one that leaves the mean of its marks where it was. `group` is by essay.
    """
    mass = np.bincount(markings.rater, markings.share, len(markings.raters)).astype(float)
    own = np.bincount(effects.group, effects.saved) == 0
    effect = np.where(own, means(effects.group, effects.effect, mass), 0)
    spread = np.where(own, means(effects.group, effects.spread, mass), 1)
    if standard is not None:
        at = effects.group[standard]
        own[at], effect[at], spread[at] = False, effects.effect[standard], effects.spread[standard]
    effects = effects.against(effect, spread)
    correction = markings.by_essay(effects.rater_line(markings))
    furthest = np.where(own, means(group, np.abs(correction)), 0)
    return effects.against(room.shift_to(np.zeros(len(own)), correction, group, furthest), np.ones(len(own)))


def text_shifts(
    evidence: pd.DataFrame, marks: Floats, group: Ints, sd: float, fixed: int | None
) -> tuple[Floats, Floats, Bools]:
    """By group: the shift that the texts ask for, its variance, and whether the texts place the group at all.

    `evidence` has a row for each of `marks`. The mean of all marks stays where it was, or the group `fixed` does.
    """
    expected, se = evidence["expected"].to_numpy(float), evidence["panel_se"].to_numpy(float)
    known, size = np.isfinite(expected) & np.isfinite(se), group.max() + 1
    placed = np.bincount(group[known], minlength=size) > 0
    if placed.sum() < 2:
        return np.zeros(size), np.zeros(size), np.zeros(size, dtype=bool)
    gap = means(group[known], (expected - marks)[known], size=size)[placed]
    error = means(group[known], se[known] ** 2, size=size)[placed]
    between = prior = (_PRIOR_GROUP_SD * sd) ** 2
    for _ in range(_ROUNDS):
        trust = between / (between + error)
        shrunk = trust * (gap - np.average(gap, weights=trust))
        between = (shrunk @ shrunk + PRIOR_COUNT * prior) / (trust.sum() - trust @ trust / trust.sum() + PRIOR_COUNT)
    shift, variance = np.zeros(size), np.zeros(size)
    shift[placed], variance[placed] = shrunk, trust * error
    if fixed is not None and placed[fixed]:
        shift[placed] -= shift[fixed]
        variance[placed] += variance[fixed]
        variance[fixed] = 0
    else:
        shift[placed] -= np.average(shrunk, weights=np.bincount(group)[placed])
    return shift, variance, placed


@dataclass(frozen=True)
class YearShift:
    """What the benchmark scripts show."""

    scripts: int
    gap: float
    """Their mean mark this year, corrected for its raters, less last year's."""
    se: float
    shift: float
    """The correction to every mark."""


def year_shift(benchmarks: Floats, raw: Floats, correction: Floats, room: Room, error_sd: float) -> YearShift:
    """The shift that brings the benchmark scripts' mean back to last year's, shrunk by gap² / (gap² + SE²)."""
    known = ~np.isnan(benchmarks)
    room, correction = Room(room.least[known], room.most[known]), correction[known]
    gaps = raw[known] + room.allowed(correction) - benchmarks[known]
    n, gap = len(gaps), float(gaps.mean())
    se = float((gaps.std(ddof=1) if n > 2 else error_sd) / np.sqrt(n))
    wanted = -(gap**3) / (gap**2 + se**2) if gap else 0.0
    target = np.array([room.allowed(correction).mean() + wanted])
    shift = room.shift_to(target, correction, np.zeros(n, dtype=int), np.array([1.5 * abs(wanted)]))
    return YearShift(n, gap, se, float(shift[0]))
