"""The contrastive method's classes of essays, and which of them may serve as each other's negatives."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from equimark.core.arrays import Bools, Ints
from equimark.scorers.neural.settings import NeuralSettings


@dataclass(frozen=True, eq=False)
class Classes:
    of_essay: Ints
    """Counted from 0, lowest first; −1 for an essay that has no level or isn't learned from."""
    count: int
    n_low: int
    """The first `n_low` classes lie below the split and the rest above."""

    @classmethod
    def make(cls, levels: Ints, n_levels: int, learned: Bools, settings: NeuralSettings) -> Self:
        """A class per level, or per bin of a wide scale. Those without a training essay are skipped."""
        bins = levels
        if n_levels >= settings.wide_from:
            bins = np.minimum(levels * settings.bins // (n_levels - 1), settings.bins - 1)
        known = learned & (levels >= 0)
        used, sizes = np.unique(bins[known], return_counts=True)
        shares_below = np.cumsum(sizes)[:-1] / sizes.sum()
        n_low = 1 + int(np.abs(shares_below - settings.split).argmin()) if len(used) > 1 else 1
        return cls(np.where(known, np.searchsorted(used, bins), -1), len(used), n_low)

    def negatives(self, own: Ints, rng: np.random.Generator) -> Ints:
        """For each class in `own`, a random class on the other side of the split."""
        low = own < self.n_low
        return rng.integers(np.where(low, self.n_low, 0), np.where(low, self.count, self.n_low))
