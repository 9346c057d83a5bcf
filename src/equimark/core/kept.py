"""Columns that the user asked to carry from an input into an output."""

from collections.abc import Collection

import pandas as pd


def kept_name(name: str, taken: Collection[str]) -> str:
    """The name under which a kept column is written: with `_kept` added for as long as it is taken."""
    while name in taken:
        name += "_kept"
    return name


def with_kept(table: pd.DataFrame, kept: pd.DataFrame | None) -> pd.DataFrame:
    """The table with the kept columns after its own. Both have the same rows."""
    if kept is None:
        return table
    names = {name: kept_name(name, {*table.columns, *kept.columns}) for name in kept.columns if name in table}
    return table.join(kept.rename(columns=names).set_axis(table.index))
