"""Which essays of those scored go to a human, when there is only time for some."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from equimark.core.arrays import Ints
from equimark.core.errors import UsageError
from equimark.core.messages import Detail
from equimark.core.wording import count

RANKED_BY = ["score", "flag_strength", "doubt"]
"""The columns that the order of review depends on."""


@dataclass(frozen=True)
class Budget:
    """A share of the essays, or a number of essays."""

    amount: float
    is_share: bool

    @classmethod
    def parse(cls, value: str | float) -> Self:
        """Read `20%` or `0.2` as a share, and `30` as a count."""
        text = str(value).strip()
        try:
            number = float(text.removesuffix("%"))
        except ValueError:
            number = math.nan
        if text.endswith("%") and 0 <= number <= 100:
            return cls(number / 100, is_share=True)
        if text.isdecimal():
            return cls(number, is_share=False)
        if not text.endswith("%") and 0 <= number <= 1:
            return cls(number, is_share=True)
        raise UsageError(f"can't read the review budget {text!r}; write a share, such as 20%, or a number of essays")

    def essays(self, n_scored: int) -> int:
        return math.floor(self.amount * n_scored + 0.5) if self.is_share else int(min(self.amount, n_scored))

    def cautions(self, flagged: int, n_scored: int) -> list[str]:
        if flagged <= self.essays(n_scored):
            return []
        return [
            f"The review budget is {count(self.essays(n_scored), 'essay')}, but {flagged:,} have a flag."
            + Detail(" All of those are marked for review; review_rank says which to take first.")
        ]


def review_order(scores: pd.DataFrame) -> Ints:
    """Row positions, the most urgent first: the unscored, the flagged by strength, and the rest by doubt."""
    score, strength, doubt = (scores[name].to_numpy(dtype=float) for name in RANKED_BY)
    return np.lexsort((-np.nan_to_num(doubt), -np.nan_to_num(strength), ~np.isnan(score)))


def with_budget(scores: pd.DataFrame, budget: Budget) -> pd.DataFrame:
    """The table with `review_rank`, from 1, and with `review` true within the budget and for every flagged essay."""
    rank = np.empty(len(scores), dtype=np.int64)
    rank[review_order(scores)] = np.arange(1, len(scores) + 1)
    flagged = scores["flag_strength"].to_numpy(dtype=float) > 0
    return scores.assign(review=flagged | (rank <= budget.essays(len(scores))), review_rank=rank)
