"""The conclusions about one prompt's raters, in plain words."""

import numpy as np
import pandas as pd

from equimark.core.grades import Grades
from equimark.core.messages import Hint, Remedy
from equimark.core.wording import count, listing
from equimark.moderation.issued import grade_changes
from equimark.raters.analysis import Analysis
from equimark.raters.coding import change, direction
from equimark.raters.comparison import PLAIN, SHRUNK
from equimark.raters.intervals import Z90
from equimark.report.page import Finding

_DIAGNOSES = {
    "erratic": ("is erratic", "are erratic"),
    "hugs the middle": ("hugs the middle of the scale", "hug the middle of the scale"),
    "halo": ("gives the criteria nearly the same mark (halo)", "give the criteria nearly the same mark (halo)"),
    "drifting": ("drifts over time", "drift over time"),
}


def points(value: float) -> str:
    return f"{abs(value):.{1 if abs(value) >= 0.25 else 2}f} points"


def named(rater: str) -> str:
    """A bare number would read as a count."""
    return f"Rater {rater}" if rater.isdigit() else rater


def findings(analysis: Analysis, *, known_to_differ: bool = False) -> list[Finding]:
    """What the rater model says of the raters, and of its own worth. It won't call alike those `known_to_differ`."""
    harshness = severity(analysis)
    if known_to_differ and harshness and harshness.tone == "good":
        harshness = None
    found = [_anchoring(analysis), harshness, *_diagnoses(analysis), _bias(analysis), _does_it_help(analysis)]
    return [finding for finding in found if finding]


def _anchoring(analysis: Analysis) -> Finding | None:
    if analysis.fit.anchor is None:
        return None
    fixed = analysis.raters["anchored"]
    return Finding(
        f"The scores are on the scale of the saved fit: {count(int(fixed.sum()), 'rater')} held fixed, "
        f"{count(int((~fixed).sum()), 'new rater')}.",
        "An adjusted score is what the original panel would be expected to give.",
    )


def severity(analysis: Analysis) -> Finding | None:
    raters, design, scale = analysis.raters, analysis.fit.design, analysis.fit.scale
    if design.n_raters == 1 or (analysis.fit.anchor and design.n_essays < 20):
        return None
    if design.every_rater_alone:
        low, high = raters.iloc[raters["raw_mean"].argmin()], raters.iloc[raters["raw_mean"].argmax()]
        return Finding(
            f"The raters' average marks run from {low['raw_mean']:.1f} ({low['rater']}) to {high['raw_mean']:.1f} "
            f"({high['rater']}).",
            "These marks can't show whether the raters differ or their essays do.",
        )
    linked = raters[raters.groupby("panel")["rater"].transform("size") > 1]
    marked = linked[linked["diagnosis"].str.contains("harsh|lenient")]
    panel = "the panel" if design.n_panels == 1 else "their panel"
    if marked.empty:
        furthest = linked.iloc[linked["offset"].abs().argmax()]
        return Finding(
            "No rater is clearly harsh or lenient.",
            f"The furthest from {panel} is {furthest['rater']}, at {points(furthest['offset'])} "
            f"{direction(scale, furthest['offset'])} it (give or take {Z90 * furthest['offset_se']:.2f}).",
            "good",
        )
    ends, lists = [], []
    for word, sign in (("Harsh", -1), ("Lenient", 1)):
        ranked = marked[sign * marked["offset"] > 0].sort_values("offset", key=np.abs, ascending=False)
        side = direction(scale, sign)
        if len(ranked):
            ends.append(f"{named(ranked['rater'].iloc[0])} marks {points(ranked['offset'].iloc[0])} {side} {panel}")
            lists.append(f"{word}: {listing(ranked['rater'], 8)}.")
    each = ", on the average item." if design.n_items > 1 else "."
    return Finding("; ".join(ends) + each, " ".join([*lists, "The comparison is for essays of equal quality."]))


def changes(doing: str, n_changed: int, n_essays: int, grades: Grades | None) -> str:
    what = "grade" if grades else "rounded score"
    return f"{doing} changes the {what} of {n_changed:,} of {count(n_essays, 'essay')}"


def adjusting(analysis: Analysis, grades: Grades | None) -> Finding:
    """How far the adjusted scores, from which a scorer learns, lie from the raw means."""
    scale = analysis.fit.scale  # a scorer shows levels, and its grades are read from those
    raw, adjusted = (pd.Series(scale.nearest(analysis.scores[name])) for name in ("raw_mean", "adjusted"))
    up, down = grade_changes(raw, adjusted, scale, grades)
    shift = (analysis.scores["adjusted"] - analysis.scores["raw_mean"]).abs()
    meaning = (
        "" if grades else Remedy(" With ", Hint("grades"), ", this counts the essays that cross your own boundaries.")
    )
    return Finding(
        changes("Adjusting", up + down, len(shift), grades) + (f": {up:,} up, {down:,} down." if up + down else "."),
        f"A score moves by {points(shift.mean())} on average. Adjusting allows for who marked an essay, and draws "
        "a score that rests on few marks toward the average." + meaning,
    )


def _diagnoses(analysis: Analysis) -> list[Finding]:
    found = []
    for name, verbs in _DIAGNOSES.items():
        rows = analysis.diagnoses[analysis.diagnoses["diagnosis"] == name]
        if len(rows):
            first = rows.iloc[0]
            headline = f"{listing(map(named, rows['rater']))} {verbs[len(rows) > 1]}."
            found.append(Finding(headline, f"{named(first['rater'])}: {first['evidence']}.", "warning"))
    return found


def _bias(analysis: Analysis) -> Finding | None:
    flagged = analysis.bias[analysis.bias["flagged"].astype(bool)]
    if flagged.empty:
        return None
    worst = flagged.iloc[flagged["bias"].abs().argmax()]
    where = (
        f"on the item {worst['value']}" if worst["facet"] == "item" else f"where {worst['facet']} is {worst['value']}"
    )
    side = change(analysis.fit.scale, worst["bias"])
    return Finding(
        f"{named(worst['rater'])} marks {points(worst['bias'])} {side} than usual {where}.",
        f"In all, {count(flagged['rater'].nunique(), 'rater shows', 'raters show')} such a bias; see the table below. "
        "Adjusting does not remove it.",
        "warning",
    )


def _does_it_help(analysis: Analysis) -> Finding | None:
    if analysis.comparison.empty or analysis.comparison["held_out_rmse"].isna().all():
        return None
    table = analysis.comparison.set_index("model")
    rmse: pd.Series[float] = table["held_out_rmse"]
    model = analysis.fit.settings.model
    gain, margin = rmse[PLAIN] - rmse[model], 2 * table["gain_se"][model]
    detail = (
        f"Asked to predict marks that were held out, the model misses by {rmse[model]:.2f} points (RMSE) and the plain "
        f"mean of the essay's other marks by {rmse[PLAIN]:.2f}. Merely drawing that mean toward the average gives "
        f"{rmse[SHRUNK]:.2f}."
    )
    if gain < -margin:
        return Finding("On these ratings the plain mean predicts better than the rater model.", detail, "warning")
    if gain <= margin:
        return Finding("On these ratings the model predicts no better than the plain mean.", detail)
    if rmse[SHRUNK] - rmse[model] < 0.01 * rmse[SHRUNK]:
        return Finding("Adjusting helps here only by drawing scores toward the average.", detail)
    return Finding(
        f"Adjusting helps: it predicts held-out marks with {gain / rmse[PLAIN]:.0%} less error.", detail, "good"
    )
