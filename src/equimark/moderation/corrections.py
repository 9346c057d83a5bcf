"""From markings to corrected marks and their standard errors, as arrays."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Bools, Floats, Ints
from equimark.moderation.markings import Markings, indicators
from equimark.moderation.precision import MarkingError, error_share, marking_error
from equimark.moderation.rater_effects import RaterEffects, fit_rater_effects
from equimark.moderation.saved_standard import SavedStandard
from equimark.moderation.standards import Room, YearShift, on_standard, text_shifts, year_shift


@dataclass(frozen=True, eq=False)
class Reference:
    """What the marks are corrected against."""

    low: float
    high: float
    standard: int | None
    """The standard rater's number."""
    earlier: SavedStandard | None
    benchmarks: Floats | None
    """By essay: last year's mark, or NaN."""
    text: pd.DataFrame | None
    """By essay: `expected` and `panel_se`."""
    raw_benchmarks: bool = False


@dataclass(frozen=True, eq=False)
class MarkCorrections:
    """`raw`, `correction` and `group` are by essay, as is `scale_end`, and the three on the text by group."""

    raw: Floats
    correction: Floats
    group: Ints
    scale_end: Floats
    effects: RaterEffects
    text_shift: Floats
    text_variance: Floats
    text_placed: Bools
    year: YearShift | None
    error: MarkingError
    error_is_saved: bool


def correct(evidence: Markings, counts: Bools, reference: Reference) -> MarkCorrections:
    """Every correction, in turn: facets and raters, the text link, last year's standard, the scale's ends.

    All of the `evidence` measures the raters, but only the markings that `counts` picks make the marks.
    """
    markings = evidence.select(counts)
    raw = np.clip(markings.by_essay(markings.total), reference.low, reference.high)
    room = Room.around(raw, reference.low, reference.high)
    effects = fit_rater_effects(evidence, reference.earlier, None if reference.raw_benchmarks else reference.benchmarks)
    effects = effects if counts.all() else replace(effects, design=effects.design[np.flatnonzero(counts)])
    group = np.zeros(len(raw), dtype=int)
    group[markings.essay] = effects.group[markings.rater]
    effects = on_standard(effects, markings, room, group, reference.standard)
    corrected = effects.corrected(markings)
    wanted = markings.by_essay(corrected - markings.total)

    error = marking_error(evidence, corrected if counts.all() else effects.corrected(evidence), effects.freedom_used)
    earlier, is_saved = reference.earlier, False
    if np.isnan(error.sd) and earlier and earlier.error_sd is not None:
        error, is_saved = MarkingError(earlier.error_sd, earlier.error_freedom), True

    size = group.max() + 1
    shift, variance, placed = np.zeros(size), np.zeros(size), np.zeros(size, dtype=bool)
    if reference.text is not None:
        fixed = None if reference.standard is None else int(effects.group[reference.standard])
        shift, variance, placed = text_shifts(reference.text, raw + wanted, group, effects.sd, fixed)
    wanted = wanted + shift[group]

    year = None
    if reference.benchmarks is not None:
        year = year_shift(reference.benchmarks, raw, wanted, room, effects.sd * np.sqrt(2 * effects.fit.error_variance))
        wanted = wanted + year.shift

    # Rounding makes corrections that cancel exactly 0, and those that differ only in the order of a sum equal.
    correction = room.allowed(np.round(wanted, 11)) + 0.0
    held = correction - np.round(wanted, 11)
    return MarkCorrections(raw, correction, group, held, effects, shift, variance, placed, year, error, is_saved)


def mark_errors(markings: Markings, reference: Reference, found: MarkCorrections) -> Floats:
    """By essay: the standard error of its mark, from the marking and from the corrections.

    A group that nothing links to the rest carries the doubt about its whole standard, unless the texts place it. The
    variances are estimates too, so the result is widened as Student's t is, to first order in 1 / degrees of freedom.
    """
    effects, n = found.effects, len(markings.ids)
    rows = sparse.csr_array(indicators(markings.essay, n, markings.share).T) @ effects.design
    origin = np.asarray(rows.mean(axis=0))
    if reference.benchmarks is not None:
        origin = np.asarray(rows[np.flatnonzero(~np.isnan(reference.benchmarks))].mean(axis=0))
    elif reference.standard is not None:
        origin[: len(markings.raters)] = np.arange(len(markings.raters)) == reference.standard
    elif effects.saved.any():
        origin[: len(markings.raters)] = 0
    doubt = effects.sd**2 * effects.fit.variance_of(rows, origin)
    if found.text_placed.any():
        members = indicators(found.group, len(found.text_placed), 1 / np.bincount(found.group)[found.group])
        whole = effects.sd**2 * effects.fit.variance_of(sparse.csr_array(members.T @ rows), origin)
        doubt = np.maximum(doubt - (whole * found.text_placed)[found.group], 0) + found.text_variance[found.group]
    if found.year:
        doubt = doubt + found.year.se**2
    else:
        doubt = doubt + np.bincount(markings.essay, (markings.share * effects.saved_se[markings.rater]) ** 2)
    spread = markings.by_essay(effects.spread[markings.rater])
    variance = found.error.sd**2 * error_share(markings) + doubt
    return np.asarray(np.sqrt(variance * (1 + 2 / max(found.error.freedom, 1))) / spread)


def effect_errors(markings: Markings, reference: Reference, effects: RaterEffects) -> Floats:
    """By rater: the standard error of the effect, as measured from the standard."""
    n, size = len(markings.raters), len(effects.fit.effects)
    origin = np.zeros(size)
    if reference.standard is not None:
        origin[reference.standard] = 1
    elif not effects.saved.any():
        origin[:n] = np.bincount(markings.rater, markings.share) / len(markings.ids)
    return np.asarray(effects.sd * np.sqrt(effects.fit.variance_of(indicators(np.arange(n), size), origin)))
