"""A kernel on how much of an essay's wording is usual for the prompt, and how much is its own.

Weights on single n-grams can't tell these apart, as a rare one is seen too seldom to get a weight. Yet a long answer
that only retells the source is made of what everyone writes, and a short, apt one is not.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.scaling import divisors, standardised
from equimark.scorers.kernel_space import rate_for, rbf
from equimark.scorers.ngram_features import in_enough_essays
from equimark.scorers.protocol import Arrays
from equimark.text.document import Document
from equimark.text.hash_index import places_in
from equimark.text.ngrams import Hashes, word_bags
from equimark.text.ragged import Bags

_RUNS = {"words": 1, "pairs": 2}
_OTHERS = 3
"""A word or pair is usual if this many training essays have it, besides the essay in question."""


def part_of_outputs(texts: Sequence[str], arrays: Arrays) -> Floats:
    """From the arrays of `WordingKernel.collapsed`."""
    return _similarities(texts, arrays) @ arrays["weights"]


class WordingKernel:
    """See `kernel_fit.MoreKernels`."""

    usual_shares: Mapping[str, float] = {"usual wording": 0.05}

    def __init__(self, gamma: float) -> None:
        self._gamma = gamma
        self._arrays: Arrays = {}

    def on_basis(self, texts: Sequence[str]) -> list[Floats]:
        bags = _bags(texts)
        counted = {name: in_enough_essays([own], _OTHERS) for name, own in bags.items()}
        # A training essay is itself one of those that have its words.
        table = _measures(bags, {name: hashes[essays > _OTHERS] for name, (hashes, essays) in counted.items()})
        mean, sd = table.mean(axis=0), divisors(table.std(axis=0))
        anchors = standardised(table, mean, sd)
        self._arrays = {name: hashes for name, (hashes, _) in counted.items()}
        self._arrays |= {"mean": mean, "sd": sd, "anchors": anchors, "rate": rate_for(anchors, self._gamma)}
        return [rbf(anchors, anchors, self._arrays["rate"]).astype(np.float32)]

    def across(self, texts: Sequence[str]) -> list[Floats]:
        return [_similarities(texts, self._arrays).astype(np.float32)]

    def collapsed(self, dual: Floats) -> Arrays:
        """The sorted hashes of the usual `words` and `pairs`; the measures' `mean` and `sd`; the training essays'
        measures as `anchors`; `rate`; and `weights` (essays × outputs)."""
        return self._arrays | {"weights": dual}


def _similarities(texts: Sequence[str], arrays: Arrays) -> Floats:
    x = standardised(_measures(_bags(texts), arrays), arrays["mean"], arrays["sd"])
    return rbf(x, arrays["anchors"], arrays["rate"])


def _bags(texts: Sequence[str]) -> dict[str, Bags]:
    words = [document.word_hashes for document in Document.of_each(texts)]
    return {name: word_bags(words, length, length) for name, length in _RUNS.items()}


def _measures(bags: Mapping[str, Bags], usual: Mapping[str, Hashes]) -> Floats:
    """Of an essay's different words, and then pairs: the usual ones' share, and the log counts of both kinds."""
    columns = []
    for name, own in bags.items():
        known, total = own.rows.sums(places_in(usual[name], own.hashes) >= 0), own.rows.lengths
        columns += [known / (1 + total), np.log(5 + known), np.log(10 + total - known)]
    return np.column_stack(columns)
