"""A result as a notebook shows it: a title, a few facts, its warnings, and the first rows of its tables."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import pandas as pd

from equimark.core.reading import Reading
from equimark.core.wording import count

_MOST_ROWS, _MOST_COLUMNS, _MOST_WARNINGS, _LONGEST_CELL = 12, 14, 5, 80
_PLAIN = "tex2jax_ignore mathjax_ignore"
"""Without these classes, Jupyter sets whatever stands between two dollar signs as a formula."""


def notebook_html(
    title: str, facts: Iterable[str], tables: Mapping[str, pd.DataFrame], warnings: Sequence[str] = ()
) -> str:
    """Everything is escaped. It sets no colour of text or ground, so it suits light and dark themes."""
    parts = [f"<p><strong>{escape(title)}</strong><br>{escape(' · '.join(filter(None, facts)))}</p>"]
    shown = list(warnings[:_MOST_WARNINGS])
    if len(warnings) > len(shown):
        shown.append(f"And {count(len(warnings) - len(shown), 'more warning')}.")
    parts += [f'<p style="border-left:3px solid #d9822b;padding-left:.6em">{escape(text)}</p>' for text in shown]
    parts += [_table(name, table) for name, table in tables.items() if len(table)]
    return f'<div class="{_PLAIN}">{"".join(parts)}</div>'


def input_html(title: str, reading: Reading, tables: Iterable[pd.DataFrame | None]) -> str:
    """Essays or ratings: how they were read, and their tables side by side."""
    roles = [f"{role} = {column}" for role, column in reading.columns.items() if role != column]
    rows = pd.concat([table for table in tables if table is not None], axis="columns")
    notes = [*reading.warnings, *(f"Left out: {line}" for line in reading.left_out_lines())]
    return notebook_html(title, dict.fromkeys([reading.source, reading.form, *roles]), {"": rows}, notes)


def _table(name: str, table: pd.DataFrame) -> str:
    shown = table.iloc[:_MOST_ROWS, :_MOST_COLUMNS]
    sides = ["right" if kind.kind in "iuf" else "left" for kind in shown.dtypes]
    digits = [3 if own.dtype.kind == "f" and (own.dropna() % 1).any() else 0 for _, own in shown.items()]

    def row(tag: str, values: Iterable[object]) -> str:
        cells = (
            f'<{tag} style="text-align:{side}">{escape(_cell(value, places))}</{tag}>'
            for side, places, value in zip(sides, digits, values, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    sizes = zip(shown.shape, table.shape, ("rows", "columns"), strict=True)
    cut = " and ".join(f"{some} of {whole:,} {unit}" for some, whole, unit in sizes if some < whole)
    caption = ": ".join(filter(None, [name and f"<code>{escape(name)}</code>", cut and f"the first {cut}"]))
    body = "".join(row("td", values) for values in shown.itertuples(index=False, name=None))
    return (
        f"{caption and f'<p><small>{caption}</small></p>'}"
        f'<table class="dataframe"><thead>{row("th", shown.columns)}</thead><tbody>{body}</tbody></table>'
    )


def _cell(value: object, digits: int) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    text = f"{value:z.{digits}f}" if isinstance(value, float) else str(value)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
