"""An n-gram kernel that favours the few directions in which the training essays differ most.

Two essays are compared by their centred similarities to all the training essays: the kernel is G Gᵀ where it would be
G, which gives each principal component the square of its variance.
"""

import numpy as np

from equimark.core.arrays import Floats

_AXES_FOR_DIAGONAL = 3


class MainDirections:
    """`plain` is a linear kernel on the basis."""

    def __init__(self, plain: Floats) -> None:
        self._means = plain.mean(axis=0)
        self._basis = as_if_new(self._centred(plain))

    def on_basis(self) -> Floats:
        return self._basis @ self._basis.T

    def across(self, plain: Floats) -> Floats:
        return self._centred(plain) @ self._basis.T

    def as_plain(self, dual: Floats) -> tuple[Floats, Floats]:
        """The dual and the intercept with which the plain kernel gives what this one does with `dual`."""
        plain = self._basis.T @ dual
        plain -= plain.mean(axis=0)
        return plain, -self._means @ plain

    def _centred(self, plain: Floats) -> Floats:
        centred: Floats = plain - self._means
        centred -= centred.mean(axis=1, keepdims=True)
        return centred


def as_if_new(products: Floats) -> Floats:
    """An essay's product with itself is far larger than any that a new essay has. So it is replaced, in place, by what
    the other products imply. That matters with few essays."""
    np.fill_diagonal(products, 0)
    variances, axes = leading(products, _AXES_FOR_DIAGONAL)
    np.fill_diagonal(products, axes**2 @ np.maximum(variances, 0))
    return products


def leading(matrix: Floats, n: int) -> tuple[Floats, Floats]:
    """At most n of a symmetric matrix's largest eigenvalues, and their vectors, by subspace iteration."""
    space = np.random.default_rng(0).standard_normal((len(matrix), n + 16), dtype=np.float32)
    for _ in range(5):
        space = np.linalg.qr(matrix @ space)[0]
    values, turn = np.linalg.eigh(space.T @ matrix @ space)
    return values[-n:], space @ turn[:, -n:]
