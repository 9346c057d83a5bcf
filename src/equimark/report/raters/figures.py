"""The charts of the rater report. Each stays readable with thousands of raters."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equimark.core.arrays import Floats, Ints
from equimark.core.scale import Scale
from equimark.raters.analysis import Analysis
from equimark.raters.intervals import Z90
from equimark.raters.marks import ScaleUse
from equimark.raters.parameters import mean_probabilities
from equimark.report.page import Chart
from equimark.report.svg import AMBER, BLUE, COLOURS, GREY, INK, Axis, Plot, as_chart, side_by_side

MOST_RATERS = 40
_MOST_DOTS = 2500
_SEVERITY_AXIS = "points from the panel's average (left is harsher)"
_ROW, _PANEL_MARGIN = 19, 64
"""Pixels for each rater's row, and for the panels' names."""
_RED, _GREEN, _BLUE = (247, 107, 8), (251, 174, 48), (255, 214, 107)
_SHADES = ["#" + bytes(round(np.interp(k, (0, 10, 20), own)) for own in (_RED, _GREEN, _BLUE)).hex() for k in range(21)]
"""From nearly white to dark blue."""


def _short(names: "pd.Series[str]") -> list[str]:
    printable = ("".join(c if c.isprintable() else " " for c in name) for name in names)
    return [name if len(name) <= 22 else f"{name[:13]}…{name[-8:]}" for name in printable]


def _shown(analysis: Analysis) -> tuple[pd.DataFrame, str]:
    """The raters to draw, harshest first within each panel, and a sentence if some are left out."""
    raters, note = analysis.raters.sort_values("offset"), ""
    if len(raters) > MOST_RATERS:
        note = f" Shown: the {MOST_RATERS // 2} at each end, of {len(raters):,} raters."
        raters = pd.concat([raters.head(MOST_RATERS // 2), raters.tail(MOST_RATERS // 2)])
    elif 1 < analysis.fit.design.n_panels <= 6 and not analysis.fit.design.every_rater_alone:
        raters = raters.sort_values("panel", kind="stable")
    return raters, note


def _rater_rows(raters: pd.DataFrame, axes: list[Axis], widths: list[int]) -> list[Plot]:
    """Plots with a row for each rater."""
    names = Axis.of_rows(_short(raters["rater"]))
    return side_by_side([(x, names) for x in axes], _ROW * len(raters) + 30, widths, margin=_PANEL_MARGIN)


def _divide(plot: Plot, raters: pd.DataFrame, *, cut: bool) -> None:
    """Draw a line where raters are left out, or else between the panels."""
    panel = raters["panel"].to_numpy()
    if cut:
        plot.horizontal(len(raters) / 2 - 0.5, dotted=True)
    elif 1 < len(set(panel)) < len(panel) and (np.diff(panel) >= 0).all():
        for start in np.flatnonzero(np.diff(panel, prepend=0)).tolist():
            plot.horizontal(start - 0.5, INK)
            plot.text(plot.x.end, start, f"\N{NO-BREAK SPACE}panel {panel[start]}", anchor="start", size=13)


def _histogram(values: ArrayLike, bins: int, ends: tuple[float, float] | None = None) -> tuple[Ints, list[Floats]]:
    """The counts, and the bins' lower and upper edges."""
    counts, edges = np.histogram(np.extract(np.isfinite(values), values).round(9), bins, ends)
    return counts, [edges[:-1], edges[1:]]


def severity(analysis: Analysis) -> Chart:
    raters, note = _shown(analysis)
    offset, margin = raters["offset"].to_numpy(), Z90 * raters["offset_se"].to_numpy()
    (plot,) = _rater_rows(raters, [Axis.over(np.r_[0, offset, offset - margin, offset + margin], _SEVERITY_AXIS)], [1])
    plot.grid()
    plot.vertical(0)
    for row, is_named in enumerate(raters["diagnosis"].str.contains("harsh|lenient")):
        plot.line((offset[row] - margin[row], offset[row] + margin[row]), row, AMBER if is_named else BLUE)
        plot.dots(offset[row], row, AMBER if is_named else BLUE)
    _divide(plot, raters, cut=bool(note))
    caption = "How far each rater would mark from their panel on the same essays, with 90% intervals. "
    if analysis.fit.design.every_rater_alone:
        caption = "How far each rater would mark from the others if all the piles of essays were equally good. "
    return as_chart([plot], f"{caption}Orange: clearly harsh or lenient.{note}")


def severity_spread(analysis: Analysis) -> Chart:
    counts, edges = _histogram(analysis.raters["offset"], 40)
    (plot,) = side_by_side([(Axis.over(edges, _SEVERITY_AXIS), Axis.counting(counts, "raters"))], 175)
    plot.boxes(edges, (0, counts))
    return as_chart([plot], f"The severity of all {len(analysis.raters):,} raters.")


def scale_use(analysis: Analysis) -> Chart:
    (raters, note), uses = _shown(analysis), analysis.fit.marks.scales
    n_columns, axes = sum(len(use.levels) for use in uses), []
    for use in uses:
        ticks = dict[float, str](list(enumerate(_short(pd.Series(use.labels))))[:: -(-n_columns // 16)])
        axes.append(Axis(-0.5, len(use.levels) - 0.5, _short(pd.Series([use.name or "mark"]))[0], ticks))
    plots = _rater_rows(raters, axes, [len(use.levels) + 3 for use in uses])
    for plot, use in zip(plots, uses, strict=True):
        _shares(plot, use, raters.index, in_figures=n_columns <= 12)
    _divide(plots[-1], raters, cut=bool(note))
    best = " The best mark is on the right." if analysis.fit.scale.downward else ""
    return as_chart(plots, f"The share of each rater's marks at each level; darker is more.{best}{note}")


def _shares(plot: Plot, use: ScaleUse, raters: "pd.Index[int]", *, in_figures: bool) -> None:
    """One scale's part of `scale_use`."""
    counts = use.counts[raters]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shade = np.ceil(shares / (shares.max() or 1) * (len(_SHADES) - 1)).astype(int)
    plot.boxes((plot.x.start, plot.x.end), (plot.y.start, plot.y.end), _SHADES[0])
    for own in np.unique(shade[shade > 0]):
        row, column = np.nonzero(shade == own)
        plot.boxes((column - 0.5, column + 0.5), (row - 0.5, row + 0.5), _SHADES[own])
    for y, x in np.argwhere(shares * in_figures).tolist():
        plot.text(x, y, f"{shares[y, x]:.0%}", "white" if shade[y, x] > 0.6 * len(_SHADES) else INK)


def raw_against_adjusted(analysis: Analysis) -> Chart:
    return before_and_after(
        analysis.scores["raw_mean"], analysis.scores["adjusted"], analysis.fit.span, "adjusted score"
    )


def before_and_after(raw: "pd.Series[float]", new: "pd.Series[float]", scale: Scale, name: str) -> Chart:
    note = f" A random {_MOST_DOTS:,} of the {len(raw):,} essays are shown." if len(raw) > _MOST_DOTS else ""
    rng, ends = np.random.default_rng(0), (scale.minimum, scale.maximum)
    shown = rng.choice(len(raw), min(len(raw), _MOST_DOTS), replace=False)
    x, y = raw.to_numpy()[shown] + rng.uniform(-0.012, 0.012, len(shown)) * np.ptp(ends), new.to_numpy()[shown]
    counts, edges = _histogram(new.to_numpy() - raw.to_numpy(), 30)
    axes = [
        (Axis.over(np.r_[ends, x], "raw mark"), Axis.over(np.r_[ends, y], name)),
        (Axis.over(edges, f"{name} minus raw, in points", most=5), Axis.counting(counts, "essays")),
    ]
    left, right = side_by_side(axes, 290, (3, 2))
    left.line(ends, ends, GREY, 1)
    left.dots(x, y, radius=2.3, opacity=0.7 if len(shown) < 200 else 0.3)
    right.boxes(edges, (0, counts))
    side = "below" if scale.downward else "above"
    caption = f"Each dot is an essay, nudged sideways to be seen. Those {side} the line gain.{note}"
    return as_chart([left, right], caption)


def drift(analysis: Analysis) -> Chart:
    names = analysis.raters.nlargest(6, "drift")["rater"]
    periods = analysis.periods[analysis.periods["rater"].isin(names)]
    period, shift, se = periods[["period", "shift", "se"]].to_numpy(float).T
    low, high = shift - Z90 * se, shift + Z90 * se
    x = Axis(0.5, period.max(initial=1) + 0.5, "period", {own: f"{own:g}" for own in np.unique(period).tolist()})
    y = Axis.over(np.r_[0, low, high], "points from own average")
    plots = side_by_side(
        [(x, y)] * len(names), 180, titles=[_fitted([name], 100 // len(names)) for name in _short(names)]
    )
    drifting = set(analysis.diagnoses["rater"][analysis.diagnoses["diagnosis"] == "drifting"])
    for plot, name in zip(plots, names, strict=True):
        own, colour = np.flatnonzero(periods["rater"] == name), AMBER if name in drifting else BLUE
        plot.horizontal(0)
        plot.line(period[own], shift[own], colour)
        plot.dots(period[own], shift[own], colour)
        for at in own:
            plot.line(period[at], (low[at], high[at]), colour)
    caption = "The raters who moved most over time, allowing for the essays' quality, with 90% intervals."
    return as_chart(plots, f"{caption} Up is more lenient. Orange: clear drift.")


def wright_map(analysis: Analysis) -> Chart:
    theta, parameters = analysis.scores["theta"], analysis.fit.parameters
    centre = parameters.raters.location.mean()
    names = [f"{use.name[:4]} to {label}".strip() for use in analysis.fit.marks.scales for label in use.labels[1:]]
    steps = pd.Series(analysis.levels["step"].dropna().to_numpy() + centre, names)
    columns = {"essays": theta, "raters": analysis.raters.set_index("rater")["severity"], "steps": steps}
    if len(analysis.items) > 1:
        columns["items"] = analysis.items.set_index("item")["difficulty"]
    values = np.concatenate(list(columns.values()))
    ends = float(np.clip(values.min(), -6, 6)) - 0.3, float(np.clip(values.max(), -6, 6)) + 0.3
    bars = {title: _histogram(own, 60, ends) for title, own in columns.items() if len(own) > 60}
    bars["essays"], y = _histogram(theta, 30, ends), Axis.between(*ends, "θ")
    axes = [(Axis.counting(bars[title][0], most=3) if title in bars else Axis(0, 1), y) for title in columns]
    plots = side_by_side(axes, 410, (2, 4, 1.5, 2)[: len(columns)], list(columns))
    for plot, (title, measures), room in zip(plots, columns.items(), (0, 44, 14, 20), strict=False):
        if title in bars:
            plot.boxes((0, bars[title][0]), bars[title][1], BLUE if title == "essays" else AMBER)
            continue
        band, visible = (ends[1] - ends[0]) / 28, measures[measures.between(*ends)]
        for measure in visible:
            plot.line((0, 0.04), measure, AMBER)
        for _, near in visible.groupby(visible.to_numpy() // band):
            words = _fitted(_short(near.index.to_series()), room)
            plot.text(0.06, (near.iloc[0] // band + 0.5) * band, words, anchor="start")
    caption = "Wright map: essays, raters, the average rater's steps and any items on one scale. "
    return as_chart(plots, caption + "Higher is abler, harsher or harder.")


def _fitted(names: list[str], room: int) -> str:
    """As many names as fit in `room` characters, then a count of the rest."""
    n = max(1, int((np.cumsum([len(name) + 1 for name in names]) <= room - 3).sum()))
    shown = " ".join(names[:n])
    shown = shown if len(shown) <= room else f"{shown[: room - 6]}…{shown[-5:]}"
    return shown + (f" +{len(names) - n}" if n < len(names) else "")


def level_curves(analysis: Analysis) -> Chart:
    """Where the criteria have scales of their own, the curves are those of the one with the fewest levels."""
    fit, theta = analysis.fit, np.linspace(-4, 4, 81)
    use = min(fit.marks.scales, key=lambda use: len(use.levels))
    items = fit.reference.items.coordinates if use.item is None else fit.parameters.items.coordinates[[use.item]]
    curves = mean_probabilities(fit.reference.raters.coordinates, items, theta)[use.levels]
    x, score, top = Axis.over(theta, "θ"), fit.expected_score(theta), curves.max()
    axes = [(x, Axis.between(0, 1.1 * top, "probability")), (x, Axis.over(score, "rater-adjusted score"))]
    left, right = side_by_side(axes, 230, (3, 2))
    for number, (label, curve) in enumerate(zip(use.labels, curves, strict=True)):
        colour = COLOURS[number % len(COLOURS)]
        left.line(theta, curve, colour)
        if number % -(-len(curves) // 12) == 0 and curve.max() > 0.02:
            left.text(theta[curve.argmax()], curve.max() + 0.05 * top, label, colour, size=13)
    right.grid()
    right.line(theta, score)
    mark = f"mark for {use.name}" if use.name else "mark"
    caption = (
        f"Category curves, averaged over the raters: the chance of each {mark} by ability, and the score it implies."
    )
    return as_chart([left, right], caption)
