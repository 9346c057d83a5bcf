"""The kernel scorer's settings, its kernels between essays and its basis, and how they collapse into weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.settings import check_range
from equimark.scorers import ngram_features
from equimark.scorers.main_directions import MainDirections
from equimark.scorers.protocol import Arrays
from equimark.text.document import Document

USUAL_SHARES = {
    "measures, curved": 0.1,
    "measures, linear": 0.1,
    "characters, cosine": 0.1,
    "characters, count": 0.1,
    "words": 0.1,
    "measures, fluency": 0.3,
}
"""The share of the targets' variance that each kernel is expected to explain. It matters with few essays."""
_DIRECTED = {"characters, main directions": 2, "words, main directions": 4}
"""Each of these is made from the kernel at this place."""
_FLUENCY = {"characters": 1, "different words": 1, "different long words": 1, "unknown words": -0.5}
"""Marks nearly always follow this sum. As a kernel of its own, it can be learned from a handful of essays."""


@dataclass(frozen=True)
class KernelSettings:
    gamma: float = 0.3
    """How fast the similarity of two essays falls with the distance between their measures."""
    character_min_essays: int = 3
    """A character n-gram counts if this many training essays have it."""
    word_min_essays: int = 2
    max_essays: int = 4000
    """The exact process costs the cube of the essays, so past this many a random sample serves as the basis for all."""

    def __post_init__(self) -> None:
        check_range(self, 1e-6, np.inf, "gamma")
        check_range(self, 2, np.inf, "character_min_essays", "word_min_essays")
        check_range(self, 10, np.inf, "max_essays")


def squared_distances(x: Floats, anchors: Floats) -> Floats:
    distances: Floats = x @ (-2 * anchors.T)
    distances += np.einsum("ij,ij->i", x, x)[:, None]
    distances += np.einsum("ij,ij->i", anchors, anchors)
    return distances


def rate_for(anchors: Floats, gamma: float, least: float = 1.0) -> Floats:
    """γ / median d², with that median no lower than `least`."""
    return np.array([gamma / max(float(np.median(squared_distances(anchors[:1000], anchors))), least)])


def rbf(x: Floats, anchors: Floats, rate: Floats) -> Floats:
    """The radial basis function kernel, exp(−rate · d²), of each row of `x` with each anchor."""
    distances = squared_distances(x, anchors)
    distances *= -float(rate[0])
    return np.exp(distances, out=distances)


class Products:
    """Dot products with the basis. Columns that many essays fill are multiplied as a dense block: many times faster."""

    def __init__(self, basis: Any) -> None:
        self.frequent = np.bincount(basis.indices, minlength=basis.shape[1]) > 0.04 * basis.shape[0]
        rare, self.common = self._parts(basis)
        self.rare = rare.T.tocsr()

    def _parts(self, features: Any) -> tuple[Any, Floats]:
        single = features.astype(np.float32)
        return single[:, ~self.frequent], single[:, self.frequent].toarray()

    def of(self, features: Any | None) -> Floats:
        """None stands for the basis itself."""
        rare, common = (self.rare.T.tocsr(), self.common) if features is None else self._parts(features)
        products: Floats = (rare @ self.rare).toarray()
        products += common @ self.common.T
        return products


class Space:
    """The kernels with the basis essays. `arrays` has the vocabularies, `anchors` (their measures) and `rate`.

    `directed` adds two kernels of `MainDirections`.
    """

    def __init__(self, basis: Sequence[Document], names: Sequence[str], arrays: Arrays, directed: bool) -> None:
        self.usual_shares = USUAL_SHARES | dict.fromkeys(_DIRECTED if directed else (), 0.1)
        self._directed = list(_DIRECTED.values()) if directed else []
        self._arrays, self._anchors = arrays, arrays["anchors"]
        self._fluency = np.array([_FLUENCY.get(name, 0) for name in names])
        self._features = ngram_features.matrices(basis, arrays)
        self._characters, self._words = map(Products, self._features[1:])

    def on_basis(self) -> list[Floats]:
        """In the order of `usual_shares`. Called first, and once."""
        plain = self._kernels(self._anchors, self._features[1], self._characters.of(None), self._words.of(None))
        self._directions = {place: MainDirections(plain[place]) for place in self._directed}
        return plain + [own.on_basis() for own in self._directions.values()]

    def across(self, documents: Sequence[Document], measures: Floats) -> list[Floats]:
        _, characters, words = ngram_features.matrices(documents, self._arrays)
        plain = self._kernels(measures, characters, self._characters.of(characters), self._words.of(words))
        return plain + [own.across(plain[place]) for place, own in self._directions.items()]

    def _kernels(self, measures: Floats, characters: Any, shared: Floats, words: Floats) -> list[Floats]:
        rows, columns = (np.maximum(np.diff(m.indptr), 1) ** -0.5 for m in (characters, self._features[1]))
        kernels = (
            rbf(measures, self._anchors, self._arrays["rate"]),
            measures @ self._anchors.T,
            shared * np.outer(rows, columns),
            shared,
            words,
            np.outer(measures @ self._fluency, self._anchors @ self._fluency),
        )
        return [kernel.astype(np.float32, copy=False) for kernel in kernels]

    def weights(self, duals: Floats, intercept: Floats) -> Mapping[str, Floats]:
        """`intercept`, and `weights_0` to `weights_4`, each features × traits, from the kernels' duals."""
        duals = duals.copy()
        for number, (place, own) in enumerate(self._directions.items(), start=len(USUAL_SHARES)):
            dual, shift = own.as_plain(duals[number])
            duals[place] += dual
            intercept = intercept + shift
        linear = self._anchors.T @ duals[1] + np.outer(self._fluency, self._anchors @ self._fluency @ duals[5])
        ngrams = [matrix.T @ dual for matrix, dual in zip(self._features, duals[2:5], strict=True)]
        return {"intercept": intercept} | {f"weights_{k}": own for k, own in enumerate([duals[0], linear, *ngrams])}
