"""The columns that depend on all the essays. A few numbers stand for each essay, so no text is held."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from equimark.guards import near_duplicates
from equimark.scoring.review import RANKED_BY, Budget, with_budget
from equimark.scoring.rows import Rows


class SecondPass:
    """`add` each batch in order, `finish`, and then give each batch its `columns`."""

    def __init__(self, budget: Budget | None) -> None:
        self._budget = budget
        self._numbers: list[pd.DataFrame] = []
        self._ids: list[pd.Series[str]] = []
        self._signatures: list[near_duplicates.Signatures] = []
        self._columns: list[pd.DataFrame] = []

    def add(self, rows: Rows) -> None:
        if self._budget:
            self._numbers.append(rows.table[RANKED_BY].copy())
        if rows.signatures is not None:
            self._ids.append(rows.table["id"].copy())
            self._signatures.append(rows.signatures)

    def finish(self) -> list[str]:
        """The warnings about the review budget, once every batch is in."""
        if self._signatures:
            self._columns.append(_duplicates(pd.concat(self._ids), self._signatures))
        if self._budget is None or not self._numbers:
            return []
        numbers = pd.concat(self._numbers, ignore_index=True)
        self._columns.insert(0, with_budget(numbers, self._budget)[["review", "review_rank"]])
        return self._budget.cautions(int((numbers["flag_strength"] > 0).sum()), len(numbers))

    def columns(self, table: pd.DataFrame, start: int = 0) -> pd.DataFrame:
        """The batch that begins at the row `start`, completed."""
        parts = (part.iloc[start : start + len(table)] for part in self._columns)
        return table.assign(**{name: part[name].to_numpy() for part in parts for name in part.columns})


def _duplicates(ids: "pd.Series[str]", signatures: Sequence[near_duplicates.Signatures]) -> pd.DataFrame:
    other, overlap = near_duplicates.nearest(np.concatenate(signatures))
    near = overlap >= near_duplicates.NEAR
    names = np.full(len(ids), "", dtype=object)
    names[near] = ids.iloc[other[near]].to_numpy()
    return pd.DataFrame({"duplicate_of": names, "duplicate_overlap": np.where(near, overlap.round(2), np.nan)})
