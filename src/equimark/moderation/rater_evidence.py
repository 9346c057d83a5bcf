"""The plain evidence on each rater, and two checks on moderation: opposed raters, and a held-out test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.messages import Detail, Grave, Message
from equimark.core.wording import count, listing
from equimark.moderation.markings import Markings, means
from equimark.moderation.rater_effects import fit_rater_effects
from equimark.moderation.saved_standard import SavedStandard

_FOLDS, _LEAST_HELD_OUT, _ENOUGH_HELD_OUT = 5, 10, 1000
_ENOUGH_TO_FIT, _ENOUGH_FOR_A_RATER = 20_000, 25
"""Of a multiple of this many shared scripts, the held-out test takes an even sample."""
_LEAST_OPPOSED, _FALSE_ALARMS, _MOST_WARNINGS = 6, 0.02, 5


def compared(rater: Ints, size: int, own: Floats, others: Floats) -> dict[str, Floats]:
    """By rater, over pairs of their total and others' mean: `shared`, `mean_gap` and `correlation`."""
    shared = np.bincount(rater, minlength=size)
    x, y = (values - means(rater, values, size=size)[rater] for values in (own, others))
    scale = np.sqrt(means(rater, x * x, size=size) * means(rater, y * y, size=size))
    correlation = means(rater, x * y, size=size) / np.where((scale > 1e-12) & (shared > 2), scale, np.nan)
    gap = np.where(shared > 0, means(rater, own - others, size=size), np.nan)
    return {"shared": shared.astype(float), "mean_gap": gap, "correlation": np.clip(correlation, -1, 1)}


def rater_evidence(markings: Markings) -> pd.DataFrame:
    """By rater: `scripts`, and how their totals compare with the other raters' mean on the `shared` ones."""
    cell, essay, rater = markings.cells
    total, others = means(cell, markings.total, markings.weight), (np.bincount(essay).astype(np.int32) - 1)[essay]
    shared = slice(None) if others.all() else others > 0
    theirs = (np.bincount(essay, total)[essay] - total)[shared] / others[shared]
    columns = compared(rater[shared], len(markings.raters), total[shared], theirs)
    return pd.DataFrame({"scripts": np.bincount(rater), **columns}, markings.raters)


def opposed_raters(markings: Markings, evidence: pd.DataFrame) -> tuple[Bools, list[Message]]:
    """By rater, whether their totals clearly fall where their co-markers' rise; and warnings for the clearest."""
    n, r = evidence["shared"].to_numpy(), evidence["correlation"].to_numpy()
    tested = (n >= _LEAST_OPPOSED) & ~np.isnan(r)
    freedom = np.maximum(n - 2, 1)
    chance = stdtr(freedom, r * np.sqrt(freedom / np.maximum(1 - r**2, 1e-12)))
    opposed = tested & (chance * tested.sum() < _FALSE_ALARMS)
    _, essay, rater = markings.cells
    warnings, named = list[Message](), set[int]()
    for at in np.flatnonzero(opposed)[np.argsort(chance[opposed], kind="stable")][:_MOST_WARNINGS]:
        if at in named:
            continue
        partners = np.setdiff1d(rater[np.isin(essay, essay[rater == at])], at)
        name, others = markings.raters[at], listing(markings.raters[partners])
        if len(partners) == 1:
            named.add(partners[0])
            headline = f"{name} and {others} order the essays in opposite ways."
        else:
            headline = f"{name} and the other raters of the same essays ({others}) order them in opposite ways."
        detail = (
            f" Their marks correlate {r[at]:.2f} on {count(int(n[at]), 'shared script')}. No correction mends that:"
            " check that nobody used the scale upside down, and that the marks are in the right rows."
        )
        warnings.append(Grave(headline, Detail(detail)))
    return opposed, warnings


@dataclass(frozen=True)
class HeldOutTest:
    """The root mean square gap between two raters' totals, on scripts that the corrections were not fitted to."""

    scripts: int
    raw_gap: float
    moderated_gap: float

    @property
    def helps(self) -> bool:
        """Whether the corrections bring raters closer."""
        return self.moderated_gap < self.raw_gap - 1e-9


def held_out_test(markings: Markings, earlier: SavedStandard | None = None) -> HeldOutTest | None:
    """Five-fold cross-validation over the shared scripts, until 1,000 are tested. None with fewer than ten."""
    shared = np.flatnonzero(np.bincount(markings.cells[1]) > 1)
    if len(shared) < _LEAST_HELD_OUT:
        return None
    in_order = shared[markings.ids[shared].astype(str).argsort()]
    in_order = in_order[:: max(len(shared) // max(_ENOUGH_TO_FIT, _ENOUGH_FOR_A_RATER * len(markings.raters)), 1)]
    fold = np.full(len(markings.ids), -1)
    fold[in_order] = np.arange(len(in_order)) % _FOLDS
    if len(in_order) < len(shared):
        markings = markings.select(fold[markings.essay] >= 0)
    squares, freedom, scripts = np.zeros(2), 0, 0
    for at in range(_FOLDS):
        held = fold[markings.essay] == at
        effects, test = fit_rater_effects(markings.select(~held), earlier), markings.select(held)
        for column, totals in enumerate((test.total, effects.corrected(test))):
            squares[column] += test.weight @ (totals - test.by_essay(totals)[test.essay]) ** 2
        freedom, scripts = freedom + int(held.sum()), scripts + int((fold == at).sum())
        if scripts >= _ENOUGH_HELD_OUT:
            break
    raw, moderated = np.sqrt(2 * squares / (freedom - scripts))
    return HeldOutTest(scripts, float(raw), float(moderated))
