"""The charts of the rater report. Each stays readable with thousands of raters."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from equimark.core.scale import Scale
from equimark.raters.analysis import Analysis
from equimark.raters.intervals import Z90
from equimark.raters.marks import ScaleUse
from equimark.raters.parameters import mean_probabilities
from equimark.report.charts import AMBER, BLUE, GREY, INK, chart
from equimark.report.page import Chart

MOST_RATERS = 40
_MOST_DOTS = 2500
_SEVERITY_AXIS = "points from the panel's average (left is harsher)"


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


def _rater_axis(axes: Axes, raters: pd.DataFrame, *, cut: bool) -> None:
    axes.set_yticks(range(len(raters)), _short(raters["rater"]))
    axes.set_ylim(len(raters) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    panel = raters["panel"].to_numpy()
    if cut:
        axes.axhline(len(raters) / 2 - 0.5, color=GREY, linestyle=":")
    elif 1 < len(set(panel)) < len(panel) and (np.diff(panel) >= 0).all():
        for start in np.flatnonzero(np.diff(panel, prepend=0)).tolist():
            axes.axhline(start - 0.5, color=INK, linewidth=0.8)
            axes.text(1.005, start, f"panel {panel[start]}", transform=axes.get_yaxis_transform(), va="center")


def severity(analysis: Analysis) -> Chart:
    raters, note = _shown(analysis)
    named = raters["diagnosis"].str.contains("harsh|lenient").to_numpy()

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        rows, colours = np.arange(len(raters)), [AMBER if hit else BLUE for hit in named]
        margin = Z90 * raters["offset_se"]
        axes.axvline(0, color=GREY, linewidth=1)
        axes.hlines(rows, raters["offset"] - margin, raters["offset"] + margin, colors=colours)
        axes.scatter(raters["offset"], rows, s=22, c=colours, zorder=3)
        axes.grid()
        axes.set_xlabel(_SEVERITY_AXIS)
        _rater_axis(axes, raters, cut=bool(note))

    caption = "How far each rater would mark from their panel on the same essays, with 90% intervals. "
    if analysis.fit.design.every_rater_alone:
        caption = "How far each rater would mark from the others if all the piles of essays were equally good. "
    return chart(draw, f"{caption}Orange: clearly harsh or lenient.{note}", height=1 + 0.19 * len(raters))


def severity_spread(analysis: Analysis) -> Chart:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.hist(analysis.raters["offset"], bins=40, color=BLUE)
        axes.set(xlabel=_SEVERITY_AXIS, ylabel="raters")

    return chart(draw, f"The severity of all {len(analysis.raters):,} raters.", height=2.4)


def scale_use(analysis: Analysis) -> Chart:
    (raters, note), uses = _shown(analysis), analysis.fit.marks.scales
    widths = np.array([len(use.levels) for use in uses])

    def draw(figure: Figure) -> None:
        row = figure.subplots(1, len(uses), sharey=True, squeeze=False, width_ratios=widths + 3)[0]
        for axes, use in zip(row, uses, strict=True):
            _shares(axes, use, raters.index, int(widths.sum()))
            axes.tick_params(axis="y", length=0)
        _rater_axis(row[-1], raters, cut=bool(note))

    best = " The best mark is on the right." if analysis.fit.scale.downward else ""
    caption = f"The share of each rater's marks at each level; darker is more.{best}{note}"
    return chart(draw, caption, height=1 + 0.19 * len(raters))


def _shares(axes: Axes, use: ScaleUse, raters: "pd.Index[int]", n_columns: int) -> None:
    """One scale's part of `scale_use`, which has `n_columns` in all."""
    counts = use.counts[raters]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    top = shares.max()
    axes.imshow(shares, cmap="Blues", aspect="auto", vmin=0, vmax=top, interpolation="none")
    ticks = np.arange(len(use.levels))[:: -(-n_columns // 16)]
    axes.set_xticks(ticks, _short(pd.Series(use.labels)[ticks]))
    axes.set_xlabel(_short(pd.Series([use.name or "mark"]))[0])
    for (row, column), share in np.ndenumerate(shares if n_columns <= 12 else np.empty((0, 0))):
        if share:
            colour = "white" if share > 0.6 * top else INK
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", size=8, color=colour, in_layout=False)


def raw_against_adjusted(analysis: Analysis) -> Chart:
    return before_and_after(
        analysis.scores["raw_mean"], analysis.scores["adjusted"], analysis.fit.span, "adjusted score"
    )


def before_and_after(raw: "pd.Series[float]", new: "pd.Series[float]", scale: Scale, name: str) -> Chart:
    scores = pd.DataFrame({"raw": raw, "new": new})
    note = f" A random {_MOST_DOTS:,} of the {len(scores):,} essays are shown." if len(scores) > _MOST_DOTS else ""
    dots = scores.sample(min(len(scores), _MOST_DOTS), random_state=0)
    jitter = np.random.default_rng(0).uniform(-0.012, 0.012, len(dots)) * (scale.maximum - scale.minimum)

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        ends = (scale.minimum, scale.maximum)
        left.plot(ends, ends, color=GREY, linewidth=1)
        alpha = 0.7 if len(dots) < 200 else 0.3
        left.scatter(dots["raw"] + jitter, dots["new"], s=12, alpha=alpha, linewidths=0, rasterized=True)
        left.set(xlabel="raw mark", ylabel=name)
        right.hist(new - raw, bins=30)
        right.set(xlabel=f"{name} minus raw, in points", ylabel="essays")
        right.yaxis.set_major_locator(MaxNLocator(integer=True))

    side = "below" if scale.downward else "above"
    return chart(draw, f"Each dot is an essay, nudged sideways to be seen. Those {side} the line gain.{note}")


def drift(analysis: Analysis) -> Chart:
    names = analysis.raters.nlargest(6, "drift")["rater"]

    def draw(figure: Figure) -> None:
        row = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
        drifting = set(analysis.diagnoses.query("diagnosis == 'drifting'")["rater"])
        for axes, name, title in zip(row, names, _short(names), strict=True):
            own = analysis.periods[analysis.periods["rater"] == name]
            colour = AMBER if name in drifting else BLUE
            axes.axhline(0, color=GREY, linewidth=1)
            axes.errorbar(own["period"], own["shift"], Z90 * own["se"], color=colour, marker="o", markersize=4)
            axes.set(title=title, xlabel="period", xticks=own["period"])
        row[0].set_ylabel("points from own average")

    caption = "The raters who moved most over time, allowing for the essays' quality, with 90% intervals."
    return chart(draw, f"{caption} Up is more lenient. Orange: clear drift.", height=2.6)


def wright_map(analysis: Analysis) -> Chart:
    theta, parameters = analysis.scores["theta"], analysis.fit.parameters
    centre = parameters.raters.location.mean()
    names = [f"{use.name[:4]} to {label}".strip() for use in analysis.fit.marks.scales for label in use.labels[1:]]
    steps = pd.Series(analysis.levels["step"].dropna().to_numpy() + centre, names)
    columns = {"raters": analysis.raters.set_index("rater")["severity"], "steps": steps}
    if len(analysis.items) > 1:
        columns["items"] = analysis.items.set_index("item")["difficulty"]
    values = np.concatenate([theta, *columns.values()])
    low, high = max(values.min(), -6) - 0.3, min(values.max(), 6) + 0.3

    def draw(figure: Figure) -> None:
        row = figure.subplots(1, 1 + len(columns), sharey=True, width_ratios=[2, 4, 1.5, 2][: 1 + len(columns)])
        row[0].hist(theta, bins=30, range=(low, high), orientation="horizontal")
        row[0].set(title="essays", ylabel="θ", ylim=(low, high))
        row[0].xaxis.set_major_locator(MaxNLocator(3, integer=True))
        for axes, (title, measures), room in zip(row[1:], columns.items(), (44, 14, 20), strict=False):
            axes.set_title(title)
            if len(measures) > 60:
                axes.hist(measures, bins=60, range=(low, high), orientation="horizontal", color=AMBER)
                continue
            axes.set(xticks=[], xlim=(0, 1))
            axes.hlines(measures, 0, 0.04, color=AMBER)
            band = (high - low) / 28
            visible = measures[measures.between(low, high)]
            for _, near in visible.groupby(visible.to_numpy() // band):
                height = (near.iloc[0] // band + 0.5) * band
                axes.text(0.06, height, _fitted(_short(near.index.to_series()), room), size=8, va="center")

    caption = "Wright map: essays, raters, the average rater's steps and any items on one scale. "
    return chart(draw, caption + "Higher is abler, harsher or harder.", height=4.8)


def _fitted(names: list[str], room: int) -> str:
    """As many names as fit in `room` characters, then a count of the rest."""
    n = max(1, int((np.cumsum([len(name) + 1 for name in names]) <= room - 3).sum()))
    return " ".join(names[:n]) + (f" +{len(names) - n}" if n < len(names) else "")


def level_curves(analysis: Analysis) -> Chart:
    """Where the criteria have scales of their own, the curves are those of the one with the fewest levels."""
    fit, theta = analysis.fit, np.linspace(-4, 4, 81)
    use = min(fit.marks.scales, key=lambda use: len(use.levels))
    items = fit.reference.items.coordinates if use.item is None else fit.parameters.items.coordinates[[use.item]]
    curves = mean_probabilities(fit.reference.raters.coordinates, items, theta)[use.levels]

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, width_ratios=(3, 2))
        for number, (label, curve) in enumerate(zip(use.labels, curves, strict=True)):
            colour = left.plot(theta, curve)[0].get_color()
            if number % -(-len(curves) // 12) == 0 and curve.max() > 0.02:
                peak = int(curve.argmax())
                left.text(theta[peak], curve[peak], label, color=colour, ha="center", va="bottom")
        left.set(xlabel="θ", ylabel="probability", ylim=(0, 1.1 * curves.max()))
        right.plot(theta, fit.expected_score(theta))
        right.set(xlabel="θ", ylabel="rater-adjusted score")
        right.grid()

    mark = f"mark for {use.name}" if use.name else "mark"
    caption = (
        f"Category curves, averaged over the raters: the chance of each {mark} by ability, and the score it implies."
    )
    return chart(draw, caption, height=3)
