"""Each rater's leniency and spread, and the effects of further facets, from shared scripts alone.

    total = m + effect_rater + (spread_rater - 1)·(m - centre) + effects of the facets + error

m is the essay's own, free, level. Every spread is 1 unless a score test shows that raters differ in it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from equimark.core.arrays import Bools, Floats, Ints
from equimark.moderation.markings import Markings, indicators, linked_groups, means
from equimark.moderation.mixed_model import MixedFit, absorb, fit_mixed
from equimark.moderation.saved_standard import SavedRater, SavedStandard

_NEW_RATER, _SAVED_RATER, _LAST_YEAR, _SPREAD, _FIRST_FACET = range(5)
_PRIOR_SD = [0.25, 0.15, 2.0, 0.15]
"""By term, in SDs of the marks. A saved rater's is that of the change since then. Facets have a new rater's."""
_LEAST_SPREAD_Z = 2.0
_SPREADS = (0.4, 2.5)
_LEAST_RELIABILITY = 0.6
"""Of a teacher's marks. Raters who differ in spread make it look lower than it is."""


@dataclass(frozen=True, eq=False)
class RaterEffects:
    """Arrays are by rater. A positive effect is lenient."""

    effect: Floats
    spread: Floats
    group: Ints
    saved: Bools
    saved_se: Floats
    facets: dict[str, Floats]
    """By level, centred among the levels that shared scripts link."""
    centre: float
    sd: float
    fit: MixedFit
    design: sparse.csr_array
    """Markings × the effects of `fit`, of which the raters' come first."""
    freedom_used: float
    """By the raters' effects and spreads."""

    def facet_lines(self, markings: Markings) -> dict[str, Floats]:
        """Each facet's correction to each marking."""
        return {name: np.append(-self.facets[name], 0)[codes] for name, codes in markings.facets.items()}

    def levels(self, markings: Markings) -> Floats:
        """By essay: the m at which its raters are expected to give the mean total that they gave."""
        given = markings.total + sum(self.facet_lines(markings).values())
        gap = markings.by_essay(given - self.effect[markings.rater] - self.centre)
        spread = markings.by_essay(self.spread[markings.rater])
        return self.centre + gap / np.where(spread > 0, spread, 1)

    def rater_line(self, markings: Markings) -> Floats:
        """The correction to each marking for who gave it."""
        above = self.levels(markings)[markings.essay] - self.centre
        return -self.effect[markings.rater] - (self.spread[markings.rater] - 1) * above

    def corrected(self, markings: Markings) -> Floats:
        """Each total, corrected for its rater and its facets."""
        return markings.total + self.rater_line(markings) + sum(self.facet_lines(markings).values())

    def against(self, effect: Floats, spread: Floats) -> Self:
        """The same raters, measured from a standard that has this effect and spread in each group."""
        relative = self.spread / spread[self.group]
        return replace(self, effect=self.effect - relative * effect[self.group], spread=relative)


def fit_rater_effects(
    markings: Markings, earlier: SavedStandard | None = None, benchmarks: Floats | None = None
) -> RaterEffects:
    """The shrunk effects, not yet measured from any standard.

    `benchmarks` is by essay: last year's mark, or NaN. It links raters as one more rater would.
    """
    n, marked = len(markings.raters), len(markings.total)
    centre = earlier.centre if earlier else float(markings.total.mean())
    sd = earlier.sd if earlier else _sd(markings.total)
    saved, effect, saved_se, spread = _saved_raters(markings.raters, earlier)
    rows = _with_last_year(markings, benchmarks)
    facets = [indicators(codes, len(rows.levels[name])) for name, codes in rows.facets.items()]
    design = sparse.hstack([indicators(rows.rater, n + 1), *facets], format="csr")
    sizes = [facet.shape[1] for facet in facets]
    facet_terms = _FIRST_FACET + np.repeat(np.arange(len(sizes)), sizes)
    term = np.concatenate([np.where(saved, _SAVED_RATER, _NEW_RATER), [_LAST_YEAR], facet_terms]).astype(int)
    prior_sd = np.array(_PRIOR_SD + [_PRIOR_SD[_NEW_RATER]] * len(sizes))

    y = (rows.total - centre - np.append(effect, 0)[rows.rater]) / sd
    if saved.any():
        saved_spread = np.append(spread, 1)[rows.rater]
        y -= (saved_spread - 1) * rows.by_essay(y)[rows.essay] / rows.by_essay(saved_spread)[rows.essay]
    fit = fit_mixed(absorb(design, rows.essay, y, rows.weight), term, prior_sd)
    y = y - _owed_to_sampling(rows, y, fit.error_variance)
    if (wider := _with_slopes(design, rows, y - design @ fit.effects, fit.error_variance)) is not None:
        design, term = wider, np.append(term, np.full(n + 1, _SPREAD))
        fit = fit_mixed(absorb(design, rows.essay, y, rows.weight), term, prior_sd)
        spread = np.clip(spread + fit.effects[term == _SPREAD][:n], *_SPREADS)

    by_facet = {
        name: _centred(sd * fit.effects[term == _FIRST_FACET + at], markings, codes)
        for at, (name, codes) in enumerate(markings.facets.items())
    }
    group = pd.factorize(linked_groups(rows.essay, rows.rater, n + 1)[:n])[0]
    used = float(fit.determined[np.isin(term, (_NEW_RATER, _SAVED_RATER, _SPREAD))].sum())
    effect = effect + sd * fit.effects[:n]
    design = design if benchmarks is None else design[:marked]
    return RaterEffects(effect, spread, group, saved, saved_se, by_facet, centre, sd, fit, design, used)


def _show_spread(rows: Markings) -> Bools:
    """By essay: whether none of its raters gave all their shared scripts one mark, which any spread of 0 would fit."""
    shared = np.bincount(rows.essay)[rows.essay] > 1
    rater, total, size = rows.rater[shared], rows.total[shared], rows.rater.max() + 1
    varies = np.bincount(rater, np.abs(total - means(rater, total)[rater]), size) > 1e-9
    constant = ~varies & (np.bincount(rater, minlength=size) > 2)
    return np.asarray(np.bincount(rows.essay, constant[rows.rater], len(rows.ids)) == 0)


def _sd(totals: Floats) -> float:
    """The SD of the totals, or 1 if they are all alike."""
    return float(totals.std()) if np.ptp(totals) > 1e-9 else 1.0


def _saved_raters(raters: pd.Index, earlier: SavedStandard | None) -> tuple[Bools, Floats, Floats, Floats]:
    """By rater: whether the earlier standard has them, and their effect, its SE and their spread there."""
    known = earlier.raters if earlier else {}
    found = [known.get(str(name), SavedRater(0.0, 0.0, 1.0)) for name in raters]
    effect, se, spread = np.array([(rater.effect, rater.se, rater.spread) for rater in found]).T
    return np.array([str(name) in known for name in raters]), effect, se, spread


def _with_last_year(markings: Markings, benchmarks: Floats | None) -> Markings:
    """The markings, followed by last year's marks as those of a rater with the next number."""
    if benchmarks is None:
        return markings
    essays = np.flatnonzero(~np.isnan(benchmarks))
    return replace(
        markings,
        essay=np.append(markings.essay, essays),
        rater=np.append(markings.rater, np.full(len(essays), len(markings.raters))),
        total=np.append(markings.total, benchmarks[essays]),
        weight=np.append(markings.weight, np.ones(len(essays))),
        facets={name: np.append(codes, np.full(len(essays), -1)) for name, codes in markings.facets.items()},
    )


def _owed_to_sampling(rows: Markings, y: Floats, error_variance: float) -> Floats:
    """By marking: the spread that a teacher's marks gain in a sample that was picked by those very marks.

    A class's highest and lowest marks are partly luck, so a moderator's marks of them lie closer together even if the
    two mark alike. By Pearson's formula for selection, the moderator's variance is then ρ² + (1 - ρ²)·V / Vₛ times the
    teacher's, where ρ is the reliability, and V and Vₛ are the teacher's variances in the class and in the sample.
    """
    size, shared = rows.rater.max() + 1, np.bincount(rows.essay)[rows.essay] > 1
    teaches = (np.bincount(rows.rater[~shared], minlength=size) > 0)[rows.rater]
    sampled = shared & teaches & (np.bincount(rows.essay, teaches)[rows.essay] == 1)
    owed, teacher = np.zeros(len(y)), rows.rater[sampled]
    if not sampled.any():
        return owed

    def scatter(among: Bools) -> tuple[Floats, Floats]:
        """For the sampled markings: the distance from the rater's mean among these, and the variance among them."""
        rater, values = rows.rater[among], y[among]
        centre, freedom = means(rater, values, size=size), np.maximum(np.bincount(rater, minlength=size) - 1, 1)
        variance = np.bincount(rater, (values - centre[rater]) ** 2, size) / freedom
        return y[sampled] - centre[teacher], np.maximum(variance[teacher], 1e-12)

    (_, in_class), (distance, in_sample) = scatter(sampled | ~shared), scatter(sampled)
    rho = max(1 - error_variance / in_class.mean(), _LEAST_RELIABILITY)
    owed[sampled] = distance * (1 - np.sqrt(rho**2 + (1 - rho**2) * np.minimum(in_class / in_sample, 2)))
    return owed


def _with_slopes(
    design: sparse.csr_array, rows: Markings, corrected: Floats, error_variance: float
) -> sparse.csr_array | None:
    """The design with a slope for each rater, if the score test shows that their variance is above 0."""
    slopes = indicators(rows.rater, len(rows.raters) + 1, (rows.by_essay(corrected) * _show_spread(rows))[rows.essay])
    within = absorb(slopes, rows.essay, corrected, rows.weight)
    excess = within.score @ within.score / error_variance - within.diagonal.sum()
    variance = 2 * (within.diagonal @ within.diagonal + within.neighbours(np.ones(len(within.score))).sum())
    z = excess / max(np.sqrt(variance), 1e-6)
    return sparse.hstack([design, slopes], format="csr") if z > _LEAST_SPREAD_Z else None


def _centred(effects: Floats, markings: Markings, codes: Ints) -> Floats:
    """A facet's effects, less the mean of the linked levels: so the facet moves no mark on average."""
    group = linked_groups(markings.essay, codes, len(effects))
    mass = np.bincount(codes[codes >= 0], markings.share[codes >= 0], len(effects)).astype(float)
    return np.asarray(effects - means(group, effects, mass)[group])
