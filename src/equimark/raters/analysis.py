"""Everything that is reported about one prompt's ratings."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from equimark.core.messages import Detail, Grave
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.threads import one_blas_thread
from equimark.core.wording import count, listing
from equimark.raters import tables
from equimark.raters.bias import anchor_moves, bias_table
from equimark.raters.coding import Coding, change
from equimark.raters.comparison import compare_models
from equimark.raters.diagnoses import Screening, screen
from equimark.raters.fit import RaterFit, fit_raters
from equimark.raters.halo import Halo
from equimark.raters.intervals import score_table
from equimark.raters.layout import USUAL_SPREADS, Anchor, spread_of
from equimark.raters.parameters import Parameters
from equimark.raters.residuals import Residuals
from equimark.raters.settings import RaterSettings

_LABEL = "Analysing the raters"


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    fit: RaterFit
    halo: Halo
    scores: pd.DataFrame
    raters: pd.DataFrame
    items: pd.DataFrame
    diagnoses: pd.DataFrame
    levels: pd.DataFrame
    steps: pd.DataFrame
    separation: pd.DataFrame
    bias: pd.DataFrame
    unexpected: pd.DataFrame
    periods: pd.DataFrame
    comparison: pd.DataFrame
    """Empty unless the models were compared."""
    agreement: tuple[float, float]
    """Observed and expected shares of exact agreement between two raters; NaN if no two marked the same work."""
    warnings: tuple[str, ...]

    def as_anchor(self) -> Anchor:
        """What a later fit needs in order to stay on this scale. Earlier anchors are kept, absent or not."""
        fit, layout = self.fit, self.fit.estimate.layout
        se = tables.contrast_se(fit) * np.sqrt(self.halo.inflation)
        halo = self.halo.variance if self.halo.measured else None
        if old := fit.anchor:
            known, now = old.parameters, fit.parameters
            joined = Parameters(known.raters.join(now.raters), known.items.join(now.items))
            se = np.r_[old.severity_se, se[layout.free_raters]]
            return replace(old, coding=fit.marks.coding, parameters=joined, severity_se=se, halo=halo or old.halo)
        spreads = np.array(USUAL_SPREADS)
        if fit.settings.shrinks:
            spreads[spread_of(layout.own_columns)] = fit.estimate.own_sd
        sizes = len(fit.marks.raters), len(fit.marks.items)
        return Anchor(fit.marks.coding, fit.settings.model, fit.parameters, se, tuple(spreads.tolist()), *sizes, halo)


def analyse(
    ratings: Ratings,
    settings: RaterSettings,
    *,
    anchor: Anchor | None = None,
    compare: bool = False,
    progress: Progress = silent,
) -> Analysis:
    fit = fit_raters(ratings, settings, anchor=anchor, progress=progress)
    return analyse_fit(fit, ratings, compare=compare, progress=progress)


@one_blas_thread()
def analyse_fit(fit: RaterFit, ratings: Ratings, *, compare: bool = False, progress: Progress = silent) -> Analysis:
    """`ratings` are those that were fitted."""
    settings, anchor, coding = fit.settings, fit.anchor, fit.marks.coding
    progress(_LABEL, 0, 3)
    # A simpler model, or an anchor, would hide the very effects that the diagnoses look for.
    is_full = anchor is None and (settings.model, settings.method, settings.priors) == ("gmfrm", "map", "default")
    screening = None if is_full or fit.joint else _screen_afresh(ratings, coding, progress)
    residuals = Residuals.of(fit.estimate.posterior)
    halo = Halo.of(fit, residuals)
    progress(_LABEL, 1, 3)
    screening = screening or screen(fit, residuals, halo, ratings.table.get("time"))
    raters, warnings = tables.rater_table(fit, residuals, halo).join(screening.raters), fit.warnings + halo.warnings
    if anchor:
        raters = raters.join(anchor_moves(fit, residuals, halo, raters["severity_se"].to_numpy()))
        warnings += _moved_warning(raters[raters["moved"]], fit.scale)
    progress(_LABEL, 2, 3)
    comparisons, agreed, expected = residuals.agreement.sum(axis=1)
    without_scores = partial(
        Analysis,
        fit=fit,
        halo=halo,
        raters=raters,
        items=tables.item_table(fit, residuals),
        diagnoses=screening.diagnoses,
        levels=tables.level_table(fit, residuals),
        steps=tables.step_table(fit),
        separation=tables.separation_table(fit, halo),
        bias=bias_table(fit, residuals, halo, ratings.kept),
        unexpected=tables.unexpected_table(fit, residuals, ratings.table.get("row")),
        periods=screening.periods,
        agreement=(agreed / (comparisons or np.nan), expected / (comparisons or np.nan)),
        warnings=warnings,
    )
    del residuals  # They and the scores are the largest things here.
    scores = score_table(fit, halo)
    progress(_LABEL, 3, 3)
    comparison = compare_models(ratings, coding, settings.seed, progress) if compare else pd.DataFrame()
    return without_scores(scores=scores, comparison=comparison)


def _screen_afresh(ratings: Ratings, coding: Coding, progress: Progress) -> Screening:
    fit = fit_raters(ratings, coding=coding, progress=progress)
    residuals = Residuals.of(fit.estimate.posterior)
    return screen(fit, residuals, Halo.of(fit, residuals), ratings.table.get("time"))


def _moved_warning(moved: pd.DataFrame, scale: Scale) -> tuple[str, ...]:
    if moved.empty:
        return ()
    moved = moved.sort_values("displacement", key=np.abs, ascending=False)
    moves = (
        f"{rater} now marks about {abs(points):.1f} points {change(scale, points)}"
        for rater, points in zip(moved["rater"], moved["displacement"], strict=True)
    )
    headline = f"{count(len(moved), 'anchor has', 'anchors have')} moved since the saved fit: {listing(moves)}."
    detail = (
        " The scores still use the saved values. To measure such a rater afresh, give them a new name in these ratings."
    )
    return (Grave(headline, Detail(detail)),)
