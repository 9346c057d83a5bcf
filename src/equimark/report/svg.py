"""Plain charts written straight as SVG, for pages that shouldn't wait seconds for matplotlib. Sizes are in pixels."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from equimark.core.arrays import Floats
from equimark.report.page import Chart

INK, GREY, BLUE, AMBER, GREEN = "#1d2733", "#8793a1", "#22609c", "#c8640f", "#2c7a57"
COLOURS = (BLUE, AMBER, GREEN, "#7b4fa3", "#b03a55", GREY)
GRID = "#e6eaee"
_WIDTH, _FONT, _LINE, _GAP = 826, 13, 20, 16


@dataclass(frozen=True)
class Axis:
    """The values at the left and the right, or at the bottom and the top, and the text at each tick."""

    start: float
    end: float
    label: str = ""
    ticks: Mapping[float, str] = field(default_factory=dict)

    @classmethod
    def between(cls, low: float, high: float, label: str = "", *, most: int = 7, whole: bool = False) -> Self:
        """With at most about `most` ticks at round numbers, which may have to be `whole`."""
        power = math.floor(math.log10((high - low) / most))
        step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power * most >= high - low)
        step = max(step, 1) if whole else step
        digits = max(-math.floor(math.log10(step) + 1e-9), 0)
        values = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
        return cls(low, high, label, {value: f"{value:z,.{digits}f}".replace("-", "−") for value in values.tolist()})

    @classmethod
    def over(cls, values: ArrayLike, label: str = "", *, most: int = 7) -> Self:
        """With a margin around the finite values."""
        finite = np.extract(np.isfinite(values), values)
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        margin = 0.05 * (high - low) if high - low > 1e-6 else 0.05
        return cls.between(low - margin, high + margin, label, most=most)

    @classmethod
    def counting(cls, counts: ArrayLike, label: str = "", *, most: int = 6) -> Self:
        return cls.between(0, 1.05 * max(float(np.max(counts)), 1), label, most=most, whole=True)

    @classmethod
    def of_rows(cls, names: Sequence[str]) -> Self:
        """With a name at each of 0, 1, 2 and so on, from the top."""
        return cls(len(names) - 0.5, -0.5, ticks=dict(enumerate(names)))

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis the values lie, from 0 to 1."""
        share: Floats = (np.asarray(values, dtype=float) - self.start) / (self.end - self.start)
        return share


@dataclass(eq=False)
class Plot:
    """A pair of axes in its place. The methods draw in the axes' units, and leave out what is not a number."""

    x: Axis
    y: Axis
    left: float
    top: float
    width: float
    height: float
    parts: list[str] = field(default_factory=list)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str = BLUE, width: float = 2, *, dotted: bool = False) -> None:
        points = " ".join(f"{across:.1f},{down:.1f}" for across, down in self._pixels(x, y))
        dashes = ' stroke-dasharray="2 4"' if dotted else ""
        self.parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"{dashes}/>')

    def horizontal(self, y: float, colour: str = GREY, *, dotted: bool = False) -> None:
        self.line((self.x.start, self.x.end), y, colour, 1, dotted=dotted)

    def vertical(self, x: float, colour: str = GREY) -> None:
        self.line(x, (self.y.start, self.y.end), colour, 1)

    def grid(self) -> None:
        for x in self.x.ticks:
            self.vertical(x, GRID)
        for y in self.y.ticks:
            self.horizontal(y, GRID)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str = BLUE, radius: float = 3.5, opacity: float = 1) -> None:
        dots = "".join(
            f'<circle cx="{across:.1f}" cy="{down:.1f}" r="{radius}"/>' for across, down in self._pixels(x, y)
        )
        self.parts.append(f'<g fill="{colour}" fill-opacity="{opacity}">{dots}</g>')

    def boxes(self, x: Sequence[ArrayLike], y: Sequence[ArrayLike], colour: str = BLUE) -> None:
        """Rectangles from `x[0]` to `x[1]`, and from `y[0]` to `y[1]`."""
        x0, x1, y0, y1 = np.broadcast_arrays(*x, *y)
        corners = zip(self._pixels(x0, y0), self._pixels(x1, y1), strict=True)
        path = "".join(f"M{a:.1f} {b:.1f}H{c:.1f}V{d:.1f}H{a:.1f}z" for (a, b), (c, d) in corners)
        self.parts.append(f'<path d="{path}" fill="{colour}" shape-rendering="crispEdges"/>')

    def text(self, x: float, y: float, words: str, colour: str = INK, anchor: str = "middle", size: int = 11) -> None:
        for across, down in self._pixels(x, y):
            self.parts.append(_text(across, down, words, anchor, f' fill="{colour}" font-size="{size}"'))

    def frame(self, title: str, *, with_y: bool) -> None:
        """Draw the axes with their ticks and labels."""
        left, top, bottom, middle = self.left, self.top, self.top + self.height, self.left + self.width / 2
        path = f"M{left:.1f} {top:.1f}V{bottom:.1f}h{self.width:.1f}"
        for value, words in self.x.ticks.items():
            across = left + self.width * float(self.x.share(value))
            path += f"M{across:.1f} {bottom:.1f}v4"
            self.parts.append(_text(across, bottom + 14, words))
        for value, words in self.y.ticks.items() if with_y else ():
            down = bottom - self.height * float(self.y.share(value))
            path += f"M{left:.1f} {down:.1f}h-4"
            self.parts.append(_text(left - 7, down, words, "end"))
        self.parts.append(f'<path d="{path}" fill="none" stroke="{GREY}"/>')
        self.parts += [_text(middle, bottom + 14 + _LINE, self.x.label), _text(middle, top - _LINE / 2, title)]
        if with_y:
            turned = ' transform="rotate(-90)"'
            self.parts.append(_text(-(top + bottom) / 2, left - _room(self.y) + _LINE / 2, self.y.label, more=turned))

    def _pixels(self, x: ArrayLike, y: ArrayLike) -> list[list[float]]:
        across, down = self.left + self.width * self.x.share(x), self.top + self.height * (1 - self.y.share(y))
        points = np.column_stack(np.broadcast_arrays(across, down))
        return list(points[np.isfinite(points).all(axis=1)].tolist())


def side_by_side(
    axes: Sequence[tuple[Axis, Axis]],
    height: float,
    widths: Sequence[float] = (),
    titles: Sequence[str] = (),
    margin: float = _GAP,
) -> list[Plot]:
    """A plot of this `height` for each x and y axis, with relative `widths`, and a `margin` on the right.

    Neighbours with the very same y axis share it.
    """
    own_y = [at == 0 or y is not axes[at - 1][1] for at, (_, y) in enumerate(axes)]
    gap = min(_GAP, 200 / len(axes))
    rooms = [(gap if at else 0) + (_room(y) if own_y[at] else 0) for at, (_, y) in enumerate(axes)]
    shares = np.array(widths or [1] * len(axes), dtype=float)
    sizes = (_WIDTH - margin - sum(rooms)) * shares / shares.sum()
    lefts, top = np.cumsum(rooms + sizes) - sizes, _LINE + 2 if titles else _LINE / 2
    plots = [Plot(x, y, left, top, size, height) for (x, y), left, size in zip(axes, lefts, sizes, strict=True)]
    for plot, title, with_y in zip(plots, titles or [""] * len(axes), own_y, strict=True):
        plot.frame(title, with_y=with_y)
    return plots


def as_chart(plots: Sequence[Plot], caption: str) -> Chart:
    """The plots as one chart. The caption says how to read it."""
    height = round(plots[0].top + plots[0].height + 6 + _LINE * (2 if any(plot.x.label for plot in plots) else 1))
    size = f'width="{_WIDTH}" height="{height}" viewBox="0 0 {_WIDTH} {height}"'
    parts = "".join(part for plot in plots for part in plot.parts)
    return Chart(f'<svg role="img" {size} font-size="{_FONT}" fill="{INK}">{parts}</svg>', caption)


def _text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" dy=".35em" text-anchor="{anchor}"'
    return f"<text {place}{more}>{escape(words)}</text>" if words else ""


def _room(axis: Axis) -> float:
    """What a y axis needs on its left. The browser chooses the font, so the letters' widths are generous guesses."""

    def ems(letter: str) -> float:
        is_wide = unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw…"
        return 1 if is_wide else 0.76 if letter.isupper() else 0.64

    widest = max((sum(map(ems, words)) for words in axis.ticks.values()), default=0)
    return _FONT * widest + 10 + (_LINE if axis.label else 0)
