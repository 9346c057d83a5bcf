"""Ways to part a table's rows."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Floats, Ints


def numbered(column: "pd.Series[Any]") -> "tuple[Ints, pd.Index[Any]]":
    """`pandas.factorize`. Arrow, where it holds the text, is made to give back the memory that this took."""
    codes, found = pd.factorize(column)
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    return codes, pd.Index(found)


def rows_by_value(column: "pd.Series[str]") -> dict[str, Ints]:
    """Each value's positions, in order of appearance."""
    groups = column.groupby(column, sort=False, observed=True).indices
    return {str(value): np.asarray(rows) for value, rows in groups.items()}


def deal(scores: Floats, groups: Ints, parts: int, rng: np.random.Generator) -> Ints:
    """Each essay's part, from 0. Groups are ranked by their mean score, and each run of `parts` is dealt at random."""
    means = pd.Series(scores).groupby(groups).mean()
    shuffled = means.iloc[rng.permutation(len(means))].sort_values(kind="stable")
    runs = rng.permuted(np.tile(np.arange(parts), (len(means) // parts + 1, 1)), axis=1)
    dealt: Ints = pd.Series(runs.ravel()[: len(means)], index=shuffled.index).reindex(groups).to_numpy()
    return dealt
