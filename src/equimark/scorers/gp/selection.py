"""Which essays' marks would teach a Gaussian process most."""

import numpy as np

from equimark.core.arrays import Floats, Ints

_NOISE = 0.4
"""A mark's error variance, where the kernel gives essays a variance of about 1."""


def most_informative(kernel: Floats, known: int, n: int) -> Ints:
    """Of the essays after the first `known`, pick in turn the one whose mark most lowers the variance of the others."""
    marked, across = kernel[:known, :known] + _NOISE * np.eye(known), kernel[:known, known:]
    covariance = kernel[known:, known:] - across.T @ np.linalg.solve(marked, across)
    chosen: list[int] = []
    for _ in range(min(n, len(covariance))):
        variances = np.diag(covariance)
        gains = (np.einsum("ij,ij->i", covariance, covariance) - variances**2) / (variances + _NOISE)
        gains[chosen] = -np.inf
        chosen.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best] / (variances[best] + _NOISE))
    return np.array(chosen, dtype=int)
