"""The kernels on the encoder's pooled vectors, and how they collapse into weights.

A vector has thousands of numbers, and nearly all that they say of a mark lies along the few directions in which essays
differ most. So an essay is described by its dot products with the training essays, and two essays are compared by
those: the kernel is G Gᵀ where it would be G, which gives each principal component the square of its variance. An RBF
kernel on the leading components of all the views together lets the marks bend.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.scaling import divisors, standardised
from equimark.scorers.kernel_space import rate_for, rbf
from equimark.scorers.main_directions import as_if_new, leading
from equimark.scorers.protocol import Arrays

_AXES = 16
_USUAL_SHARE = 0.1


def part_of_outputs(vector: Floats, arrays: Arrays) -> Floats:
    """For one essay, from the arrays of `PooledKernels.collapsed`."""
    x = standardised(vector[None], arrays["mean"], arrays["sd"])
    if "axes" in arrays:
        similarity = rbf((x @ arrays["axes"]).astype(float), arrays["anchors"], arrays["rate"])
        outputs: Floats = x @ arrays["weights"] + similarity @ arrays["curved"]
    else:  # the kernels of format 2 are cosines
        blocks = np.hsplit(x, arrays["bounds"][1:-1])
        outputs = np.hstack([own / max(float(np.linalg.norm(own)), 1e-6) for own in blocks]) @ arrays["weights"]
    return outputs


class PooledKernels:
    """See `kernel_fit.MoreKernels`. `read` gives texts' vectors, whose blocks have these `widths`: a kernel each.

    The `detailed` blocks have G as a kernel too.
    """

    def __init__(
        self, read: Callable[[Sequence[str], bool], Floats], widths: Mapping[str, int], detailed: Sequence[str] = ()
    ) -> None:
        names = [*widths, *(f"{name} in detail" for name in detailed), "encoder, curved"]
        self.usual_shares: Mapping[str, float] = dict.fromkeys(names, _USUAL_SHARE)
        self._detailed = [list(widths).index(name) for name in detailed]
        self._read = read
        self._blocks = [slice(*ends) for ends in pairwise(np.cumsum([0, *widths.values()]).tolist())]
        self._arrays: Arrays = {}

    def on_basis(self, texts: Sequence[str]) -> list[Floats]:
        vectors = self._read(texts, True)
        mean, sd = vectors.mean(axis=0, dtype=np.float32), vectors.std(axis=0, dtype=np.float32)
        self._arrays |= {"mean": mean, "sd": divisors(sd, 1e-4)}
        self._basis = standardised(vectors, mean, self._arrays["sd"])
        products = self._with_basis(self._basis)
        plain = [products[block].copy() for block in self._detailed]
        self._products = [as_if_new(own) for own in products]
        together = np.sum(self._products, axis=0)
        self._axes = leading(together, _AXES)[1]
        anchors = (together @ self._axes).astype(float)
        self._arrays |= {"anchors": anchors, "rate": rate_for(anchors, 1.0, least=1e-2)}
        return self._kernels(self._products, plain)

    def across(self, texts: Sequence[str]) -> list[Floats]:
        x = standardised(self._read(texts, False), self._arrays["mean"], self._arrays["sd"])
        products = self._with_basis(x)
        return self._kernels(products, [products[block] for block in self._detailed])

    def collapsed(self, duals: Floats) -> Arrays:
        """`mean` and `sd`; `weights` (features × outputs); and for the RBF kernel `axes` (features × axes), the
        training essays' places on them as `anchors`, `rate`, and `curved` (essays × outputs)."""
        linear = [products @ dual for products, dual in zip(self._products, duals, strict=False)]
        for block, dual in zip(self._detailed, duals[len(linear) : -1], strict=True):
            linear[block] += dual
        axes = [self._axes] * len(linear)
        return self._arrays | {
            "weights": self._on_features(linear),
            "axes": self._on_features(axes),
            "curved": duals[-1],
        }

    def _with_basis(self, x: Floats) -> list[Floats]:
        """For each block, the mean product of these essays' features with each training essay's."""
        return [x[:, own] @ self._basis[:, own].T / (own.stop - own.start) for own in self._blocks]

    def _on_features(self, weights: Sequence[Floats]) -> Floats:
        """Weights on the features that do what these do on each block's products."""
        pairs = zip(self._blocks, weights, strict=True)
        return np.vstack([self._basis[:, own].T @ w.astype(np.float32) / (own.stop - own.start) for own, w in pairs])

    def _kernels(self, products: Sequence[Floats], plain: Sequence[Floats]) -> list[Floats]:
        places = np.sum([own @ self._axes for own in products], axis=0, dtype=float)
        linear = [own @ basis.T for own, basis in zip(products, self._products, strict=True)]
        return [*linear, *plain, rbf(places, self._arrays["anchors"], self._arrays["rate"]).astype(np.float32)]
