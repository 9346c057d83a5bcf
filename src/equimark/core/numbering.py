"""A number for each different text of a long column."""

import sys
from typing import Any

import pandas as pd

from equimark.core.arrays import Ints


def numbered(column: "pd.Series[Any]") -> "tuple[Ints, pd.Index[Any]]":
    """`pandas.factorize`. Arrow, where it holds the text, is made to give back the memory that this took."""
    codes, found = pd.factorize(column)
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    return codes, pd.Index(found)
