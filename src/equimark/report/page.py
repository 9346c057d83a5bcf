"""What a report is made of, and how it becomes one HTML file."""

import math
import numbers
import re
from dataclasses import dataclass
from typing import Literal

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from equimark.core.version import __version__


@dataclass(frozen=True)
class Finding:
    """One conclusion in plain words. `headline` alone must carry it; `detail` gives the evidence or what to do."""

    headline: str
    detail: str = ""
    tone: Literal["plain", "good", "warning"] = "plain"


@dataclass(frozen=True)
class Chart:
    """Made by `report.charts.chart`, which escapes the text inside `svg`."""

    svg: str
    caption: str


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    caption: str = ""
    digits: int = 2
    max_rows: int = 60
    """Further rows are counted, not shown, so put the rows that matter first."""


Block = Chart | Table | str
"""A plain string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: tuple[Block, ...]


@dataclass(frozen=True)
class Page:
    """Conclusions first, then sections of charts, then sections of tables."""

    title: str
    subtitle: str
    findings: tuple[Finding, ...]
    sections: tuple[Section, ...]

    def html(self) -> str:
        return _TEMPLATES.get_template("page.html").render(page=self, version=__version__)


def _cell(value: object, digits: int) -> str:
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return f"{int(value):,}"
    if isinstance(value, numbers.Real):
        return "" if math.isnan(value) else f"{float(value):z,.{digits}f}".replace("-", "−")
    return str(value)


def _prose(text: str) -> Markup:
    """Escaped, with our own commands in backticks set as code."""
    return Markup(re.sub(r"`(equimark [\w -]+)`", r"<code>\1</code>", str(escape(text))))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("equimark.report", "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters.update(cell=_cell, prose=_prose)
_TEMPLATES.tests["chart"] = lambda block: isinstance(block, Chart)
_TEMPLATES.tests["table"] = lambda block: isinstance(block, Table)
