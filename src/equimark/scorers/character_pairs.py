"""A kernel on the main directions of single characters and pairs of them, as present or absent.

Where a character is a word or a syllable, longer runs are too rare to say much of an essay's style.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from equimark.core.arrays import Floats, Ints
from equimark.scorers.kernel_space import Products
from equimark.scorers.main_directions import MainDirections
from equimark.scorers.ngram_features import in_enough_essays
from equimark.scorers.protocol import Arrays
from equimark.text.document import Document
from equimark.text.hash_index import places_in
from equimark.text.ngrams import Hashes, run_bags
from equimark.text.ragged import Bags, Ragged

_LEAST_ESSAYS = 2


def part_of_outputs(texts: Sequence[str], arrays: Arrays) -> Floats:
    """From the arrays of `PairKernel.collapsed`."""
    rows, columns, values = _unit_vectors(_bags(texts), arrays["hashes"])
    return arrays["intercept"] + rows.sums(values[:, None] * arrays["weights"].take(columns, axis=0))


class PairKernel:
    """See `kernel_fit.MoreKernels`."""

    usual_shares: Mapping[str, float] = {"character pairs, main directions": 0.1}

    def on_basis(self, texts: Sequence[str]) -> list[Floats]:
        bags = _bags(texts)
        self._hashes = in_enough_essays([bags], _LEAST_ESSAYS)[0]
        self._basis = self._matrix(bags)
        self._products = Products(self._basis)
        self._directions = MainDirections(self._products.of(None))
        return [self._directions.on_basis()]

    def across(self, texts: Sequence[str]) -> list[Floats]:
        return [self._directions.across(self._products.of(self._matrix(_bags(texts))))]

    def collapsed(self, dual: Floats) -> Arrays:
        """The sorted `hashes`, their `weights` (hashes × outputs), and the `intercept`."""
        plain, intercept = self._directions.as_plain(dual)
        return {"hashes": self._hashes, "weights": self._basis.T @ plain, "intercept": intercept}

    def _matrix(self, bags: Bags) -> Any:
        from scipy import sparse

        rows, columns, values = _unit_vectors(bags, self._hashes)
        return sparse.csr_array((values, columns, rows.bounds), shape=(len(rows.lengths), len(self._hashes)))


def _bags(texts: Sequence[str]) -> Bags:
    return run_bags([document.text.lower() for document in Document.of_each(texts)], 2)


def _unit_vectors(bags: Bags, hashes: Hashes) -> tuple[Ragged, Ints, Floats]:
    """The columns that each essay fills, and its values there."""
    columns = places_in(hashes, bags.hashes)
    known = np.flatnonzero(columns >= 0)
    rows = bags.rows.keeping(known)
    return rows, columns.take(known), rows.spread(np.maximum(rows.lengths, 1) ** -0.5)
