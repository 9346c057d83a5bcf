"""Columns of short numbers as text, a digit of all rows at a time. Python would take ten times as long."""

from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats

_PLACES, _LARGEST = 6, 1e9


def are_short(column: "pd.Series[Any]") -> bool:
    """Whether a column holds only NaN and numbers with at most nine digits before the point and six after it."""
    if column.dtype not in (np.float64, np.int64, np.int32):
        return False
    values = np.nan_to_num(column.to_numpy(float))
    return bool(np.abs(values).max() < _LARGEST and np.array_equal(values.round(_PLACES), values))


def joined(columns: "list[pd.Series[Any]]") -> list[str]:
    """Each row of such columns, with commas between the numbers. NaN is blank, and no number has needless zeros."""
    characters: list[Any] = []
    for column in columns:
        characters += [*_characters(column.to_numpy(float)), np.full(len(column), ord(","), np.uint8)]
    characters[-1][:] = ord("\n")
    return np.array(characters, np.uint8).T.tobytes().translate(None, b"\0").decode().splitlines()


def _characters(values: Floats) -> list[Any]:
    """For each place in the widest number, every row's character there, or 0 for none."""
    size = np.abs(np.nan_to_num(values))
    whole = size.astype(np.int32)
    fraction = np.rint((size - whole) * 10**_PLACES).astype(np.int32)
    characters = [(values < 0) * np.uint8(ord("-"))]
    for power in reversed(range(len(str(whole.max())))):
        digits = whole // 10**power
        characters.append((digits - digits // 10 * 10 + ord("0")) * (digits > 0 if power else ~np.isnan(values)))
    characters.append((fraction > 0) * np.uint8(ord(".")))
    for power in reversed(range(_PLACES if fraction.any() else 0)):
        digit = fraction // 10**power
        characters.append((digit + ord("0")) * (fraction > 0))
        fraction -= digit * 10**power
    return characters
