"""Charts of a scorer's work: machine against human, and loss curves."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from equimark.core.scale import Scale
from equimark.report.charts import chart
from equimark.report.page import Chart
from equimark.report.svg import AMBER, BLUE, GREY

_MOST_PANELS = 12
_MOST_POINTS = 3000
_MOST_BARS = 61
_UNSEEN = "an essay that the scorer didn't learn from"
_LOSS_NAMES = {"mse": "MSE", "sim": "SIM", "mr": "MR", "cl": "CL", "ce": "cross-entropy", "nll": "likelihood"}


def machine_against_human(tables: Mapping[str, tuple[pd.DataFrame, Scale]], human: str, dot: str = _UNSEEN) -> Chart:
    """One panel for each titled table of `score`, `estimate` and `human`; a lone one also gets counts by level."""
    shown = list(tables.items())[:_MOST_PANELS]
    columns = 2 if len(shown) == 1 else min(len(shown), 4)
    rows = math.ceil(len(shown) / columns)

    def draw(figure: Figure) -> None:
        panels = figure.subplots(rows, columns, squeeze=False).ravel()
        for number, (axes, (title, (table, scale))) in enumerate(zip(panels, shown, strict=False)):
            _scatter(axes, table.dropna(subset="estimate"), scale)
            axes.set(title=title, ylabel="" if number % columns else "Machine estimate")
            axes.set_xlabel(human if number >= len(shown) - columns else "")
        if len(shown) == 1:
            _level_counts(panels[1], *shown[0][1], human)
        for axes in panels[max(len(shown), 2) :]:
            axes.remove()

    caption = f"Each dot is {dot}. On the line, machine and human agree."
    if any(scale.holds(table["human"]).all() for _, (table, scale) in shown):
        caption += " Dots are spread sideways so that they don't hide each other."
    if len(tables) > len(shown):
        caption += f" The first {len(shown)} of {len(tables)} prompts are shown."
    return chart(draw, caption, height=3.7 if columns == 2 else 2.4 * rows)


def _scatter(axes: Axes, table: pd.DataFrame, scale: Scale) -> None:
    rng = np.random.default_rng(0)
    table = table.iloc[rng.permutation(len(table))[:_MOST_POINTS]]
    jitter = rng.uniform(-0.25, 0.25, len(table)) * scale.step * scale.holds(table["human"]).all()
    opacity = float(np.clip(10 / math.sqrt(len(table) + 1), 0.15, 0.7))
    ends = (scale.minimum - scale.step / 2, scale.maximum + scale.step / 2)
    axes.plot(ends, ends, color=GREY, linewidth=1)
    axes.scatter(table["human"] + jitter, table["estimate"], s=10, alpha=opacity, linewidths=0, rasterized=True)
    axes.set(xlim=ends, ylim=ends)
    if scale.n_levels <= 8 or scale.labels:
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(scale.levels, [scale.label(level) for level in scale.levels])


def _level_counts(axes: Axes, table: pd.DataFrame, scale: Scale, human: str) -> None:
    run = math.ceil(scale.n_levels / _MOST_BARS)
    places, width = scale.levels[::run] + (run - 1) * scale.step / 2, run * scale.step
    for shift, column, label, colour in ((-0.2, "human", human, GREY), (0.2, "score", "Machine", BLUE)):
        counts = np.bincount(scale.index(table[column].dropna()) // run, minlength=len(places))
        axes.bar(places + shift * width, counts, 0.4 * width, label=label, color=colour)
    if scale.n_levels <= 13:
        axes.set_xticks(scale.levels, [scale.label(level) for level in scale.levels])
    axes.set(xlabel="Level", ylabel="Essays")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def loss_curves(histories: Sequence[Sequence[Mapping[str, Any]]]) -> Chart:
    """One line per fit, over the epochs of stage 2, with stage 1's before them."""
    tables = [pd.DataFrame(list(history)) for history in histories[:40]]
    opacity = 1.0 if len(tables) == 1 else 0.5

    def draw(figure: Figure) -> None:
        losses, dev = figure.subplots(1, 2)
        for number, table in enumerate(tables):
            first_stage = table["stage"] == 1
            epoch = table["epoch"] - first_stage * first_stage.sum()
            for colour, (name, label) in enumerate(_LOSS_NAMES.items()):
                if name in table:
                    shown = label if number == 0 else None
                    losses.plot(epoch, table[name], ".-", color=f"C{colour}", alpha=opacity, label=shown)
            best = int(table["dev_qwk"].argmax())
            dev.plot(epoch, table["dev_qwk"], ".-", color=BLUE, alpha=opacity)
            dev.plot(epoch[best], table["dev_qwk"][best], "o", color=AMBER)
        losses.set(xlabel="Epoch", ylabel="Weighted loss on the training essays", ylim=0)
        dev.set(xlabel="Epoch", ylabel="QWK on the dev split, unrounded")
        losses.legend()
        for axes in (losses, dev):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))

    caption = "The orange dot is the epoch that was kept."
    if any((table["stage"] == 1).any() for table in tables):
        caption += " Epochs up to 0 are stage 1, which trains the level classifier."
    return chart(draw, caption, height=3.2)
