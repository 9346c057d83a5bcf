"""Reading back a table that Equimark wrote, exactly as it stands."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from equimark.core.columns import Column, declared

_NAMES = ("id", "rater", "item", "prompt", "value")


def read_written(path: Path, columns: Sequence[Column] = (), sheet: str | int = 0) -> pd.DataFrame:
    """The table, with the types of its declared `columns` and the rest as text; or, with none, as the cells suggest."""
    if path.suffix.lower() == ".xlsx":
        cells = pd.read_excel(path, sheet, engine="calamine", dtype=object, keep_default_na=False)
    elif path.suffix.lower() == ".jsonl":  # pandas' own reader of JSON would turn the ID 007 into 7
        cells = pd.DataFrame([json.loads(line) for line in path.read_bytes().splitlines()], dtype=object)
    else:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False).replace(r"^'(?=[=+\-@])", "", regex=True)
    table = cells.where(cells.notna(), "").astype(str)
    for name in table.columns:
        own, text = declared(name, columns), table[name]
        if (own.kind is str) if own else (columns or name in _NAMES):
            continue
        if len(text) and text.str.lower().isin(["true", "false"]).all():
            table[name] = text.str.lower() == "true"
            continue
        with suppress(ValueError):
            table[name] = text.replace("", "nan").astype(own.kind if own and own.kind is int else float)
    return table
