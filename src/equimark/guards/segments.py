"""Essays as sentences, and the likeliest way to share those between two kinds of text."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from equimark.core.arrays import Bools, Ints
from equimark.guards.guard import Case
from equimark.guards.pauses import STOP

_LONGEST = 12
"""Words. A longer sentence is cut into equal pieces, so that text without stops has segments too."""
_MOST = 300
"""In one essay, which bounds the work. Past that, neighbours are joined."""


@dataclass(frozen=True, eq=False)
class Segments:
    starts: Ints
    """Places among the words of all the essays."""
    sizes: Ints
    essay: Ints

    @classmethod
    def of(cls, case: Case) -> Self:
        words = case.words
        ends = np.flatnonzero(case.pauses == STOP) + 1
        sizes = np.diff(ends, prepend=0)
        pieces = -(-sizes // case.corpus.language.run(_LONGEST))
        own = np.repeat(np.arange(len(ends)), pieces)
        starts = ends[own] - sizes[own] * (np.cumsum(pieces)[own] - np.arange(len(own))) // pieces[own]
        essay = words.essay[starts]
        slots = essay * _MOST + (starts - words.starts[essay]) * _MOST // words.lengths[essay]
        kept = np.diff(slots, prepend=-1) > 0
        return cls(starts[kept], np.diff(starts[kept], append=len(words.symbols)), essay[kept])

    @cached_property
    def firsts(self) -> Ints:
        """Each essay's first segment."""
        return np.flatnonzero(np.diff(self.essay, prepend=-1))

    def sums(self, by_word: Ints | Bools) -> Ints:
        return np.add.reduceat(by_word, self.starts, dtype=np.int64)

    def totals(self, by_segment: Ints | Bools) -> Ints:
        """Each essay's sum, along the last axis."""
        return np.add.reduceat(by_segment, self.firsts, axis=-1, dtype=np.int64)

    def likeliest(self, evidence: Ints, costs: Ints) -> Bools:
        """The segments with the largest sum of evidence, less a cost for each change: Viterbi's algorithm.

        The result has a row for each of `costs`.
        """
        place = np.arange(len(self.essay)) - self.firsts[self.essay]
        lead = np.zeros((place.max() + 1, len(self.firsts), len(costs)), dtype=np.int64)
        lead[place, self.essay] = evidence[:, None]
        for before, now in pairwise(lead):
            now += np.minimum(np.maximum(before, -costs), costs)
        chosen, if_next_is = lead > costs, lead > -costs
        chosen[-1] = lead[-1] > 0
        for step in reversed(range(len(lead) - 1)):
            chosen[step] |= chosen[step + 1] & if_next_is[step]
        found: Bools = chosen[place, self.essay].T
        return found
