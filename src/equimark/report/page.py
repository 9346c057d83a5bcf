"""What a report is made of, and how it becomes one HTML file."""

import functools
import math
import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import pandas as pd
from markupsafe import Markup, escape

from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Message, Wording, headline_and_detail, in_python, on_command_line, worded
from equimark.core.version import __version__

if TYPE_CHECKING:
    import jinja2


@dataclass(frozen=True)
class Finding:
    """One conclusion in plain words. `headline` alone must carry it; `detail` gives the evidence or what to do."""

    headline: str
    detail: str = ""
    tone: Literal["plain", "good", "warning"] = "plain"


@dataclass(frozen=True)
class Chart:
    """Made by `report.charts` or `report.svg`, which escape the text inside `svg`."""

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
    footnote: str = "Adjustment removes differences between raters; a bias that all of them share remains."

    def html(self, wording: Wording = on_command_line) -> str:
        """The page as one file that needs no other."""
        return _template().render(page=self, wording=wording, version=__version__)

    def _repr_html_(self) -> str:
        return self.html(in_python)


@dataclass(frozen=True)
class SavedPage:
    """A report that was read from a folder. A notebook shows it in a frame that may run no script."""

    text: str

    @classmethod
    def of(cls, content: bytes | None) -> "SavedPage":
        if content is None:
            raise UsageError("this was saved without its report; run the job again to get one")
        return cls(content.decode("utf-8", "replace"))

    def html(self, wording: Wording = on_command_line) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f'<iframe sandbox style="width:100%;height:50em;border:0" srcdoc="{escape(self.text)}"></iframe>'


def warning_finding(warning: str) -> Finding:
    return Finding(*headline_and_detail(warning), "warning")


def with_prompts_if_any(table: pd.DataFrame) -> pd.DataFrame:
    """The table, without a `prompt` column that is all blank."""
    return table if "prompt" not in table or table["prompt"].any() else table.drop(columns="prompt")


def _cell(value: object, digits: int) -> str:
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, numbers.Integral):
        return f"{int(value):,}"
    if isinstance(value, numbers.Real):
        return "" if math.isnan(value) else f"{float(value):z,.{digits}f}".replace("-", "−")
    return _prose(value, on_command_line) if isinstance(value, Message) else str(value)


def _prose(text: str, wording: Wording) -> Markup:
    """A message as HTML, with the jobs that it names set as code."""

    def marked_up(hint: Hint) -> str | None:
        words = wording(hint)
        return words and str(Markup("<code>{}</code>").format(words.strip("`")) if hint.job else escape(words))

    return Markup(worded(text, marked_up, lambda plain: str(escape(plain))).strip())


@functools.cache
def _template() -> "jinja2.Template":
    import jinja2  # only here, since scoring makes no page

    loader, strict = jinja2.PackageLoader("equimark.report", "templates"), jinja2.StrictUndefined
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=strict)
    pages.filters.update(cell=_cell, prose=_prose)
    pages.tests.update(chart=lambda block: isinstance(block, Chart), table=lambda block: isinstance(block, Table))
    return pages.get_template("page.html")
