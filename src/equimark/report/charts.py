"""The look of the charts that matplotlib draws, and their way into a page as inline SVG."""

import hashlib
import io
import threading
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from equimark.report.page import Chart
from equimark.report.svg import COLOURS, GREY, GRID, INK

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # labels stay text, so the browser's fonts show any script
    "text.parse_math": False,  # a rater may be called $5$
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "grid.color": GRID,
    "legend.frameon": False,
}
_STYLE_LOCK = threading.Lock()


def chart(draw: Callable[[Figure], None], caption: str, *, width: float = 8.6, height: float = 3.6) -> Chart:
    """Let `draw` fill a figure of the given size in inches. The caption says how to read it."""
    salt = hashlib.sha256(caption.encode()).hexdigest()
    with _STYLE_LOCK, matplotlib.rc_context({**_STYLE, "svg.hashsalt": salt}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(figure)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    text = svg.getvalue()
    return Chart(text[text.index("<svg") :], caption)
