"""Reading back a table that Equimark wrote, exactly as it stands."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from equimark.core.columns import Column, declared

_NAMES = ("id", "rater", "item", "prompt", "value", "marked_by", "facet")


def read_written(path: Path, columns: Sequence[Column] = (), sheet: str | int = 0, kept: int = 0) -> pd.DataFrame:
    """The table, with the types of its declared `columns`; or, with none, as the cells suggest.

    All else is text, as are the last `kept` columns, whatever their names.
    """
    if path.suffix.lower() == ".xlsx":
        cells = pd.read_excel(path, sheet, engine="calamine", dtype=object, keep_default_na=False)
    elif path.suffix.lower() == ".jsonl":  # pandas' own reader of JSON would turn the ID 007 into 7
        cells = pd.DataFrame([json.loads(line) for line in path.read_bytes().splitlines()], dtype=object)
    else:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False).replace(r"^'(?=[=+\-@])", "", regex=True)
    table = cells.where(cells.notna(), "").astype(str)
    for name in table.columns[: len(table.columns) - kept]:
        own, text = declared(name, columns), table[name]
        is_typed_text = path.suffix.lower() != ".csv" and any(isinstance(cell, str) and cell for cell in cells[name])
        if (own.kind is str) if own else (columns or name in _NAMES or is_typed_text):
            continue
        if len(text) and text.str.lower().isin(["true", "false"]).all():
            table[name] = text.str.lower() == "true"
            continue
        with suppress(ValueError):
            table[name] = text.replace("", "nan").astype(own.kind if own and own.kind is int else float)
    return table
