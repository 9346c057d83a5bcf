"""What a scorer is asked to predict."""

from dataclasses import dataclass

import numpy as np

from equimark.core.arrays import Bools, Floats, Ints

_LEAST_INFORMATION = 0.05
"""Keeps an essay whose marks say almost nothing from becoming an enormous measurement."""
_TYPICAL_MISFIT = 0.3
"""The share of the targets' variance that a scorer is taken to miss, when weighing that against a target's error."""


@dataclass(frozen=True, eq=False)
class Targets:
    """Essays × traits. NaN in `values` is a gap."""

    values: Floats
    variances: Floats
    """How uncertain each value is; 0 where nothing is known about that."""
    shrunk: bool = False
    """Whether these are posterior means and variances under the prior N(0, 1), as abilities are."""

    def select(self, rows: Bools | Ints) -> "Targets":
        return Targets(self.values[rows], self.variances[rows], self.shrunk)

    def spread(self) -> Floats:
        """The SD of what is measured. Posterior means vary less than that, by their own uncertainty."""
        hidden = np.nanmean(self.variances, axis=0) if self.shrunk else 0
        spread: Floats = np.sqrt(np.nanvar(self.values, axis=0) + hidden)
        return spread

    def measurements(self) -> tuple[Floats, Floats]:
        """Each target as an unbiased measurement, and its error variance.

        Dividing N(0, 1) out of the posterior N(m, v) leaves m / (1 − v) with variance v / (1 − v). Without that, an
        essay with one mark would look more average than the same essay with five.
        """
        if not self.shrunk:
            return self.values, self.variances
        information = np.maximum(1 - self.variances, _LEAST_INFORMATION)
        return self.values / information, self.variances / information

    def weights(self) -> Floats:
        """Least-squares weights that average 1, for scorers that can't take the variances themselves."""
        values, variances = self.measurements()
        weights = 1 / np.maximum(_TYPICAL_MISFIT * np.nanvar(values, axis=0) + variances, 1e-12)
        relative: Floats = weights / weights.mean(axis=0, where=~np.isnan(values))
        return relative
