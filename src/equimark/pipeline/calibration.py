"""From a scorer's number to a score on the rubric, with an interval. Fitted on out-of-sample predictions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.scale import Scale
from equimark.metrics.agreement import pearson
from equimark.pipeline.labels import Labels

COVERAGE = 0.9

WEAK = 0.5
"""An out-of-sample correlation below this marks a weak scorer."""
_DIGITS = 4


@dataclass(frozen=True, eq=False)
class Calibration:
    """estimate = curve(intercept + slope · prediction), held within the scale.

    The interval is centre_intercept + centre_slope · estimate ± half_width: split conformal prediction around the
    regression of single human scores on the estimate.
    """

    scale: Scale
    intercept: float
    slope: float
    curve: Floats | None
    """See `Labels.curve`. None where the scorer predicts scores."""
    centre_intercept: float = 0.0
    centre_slope: float = 1.0
    half_width: float = 0.0

    @classmethod
    def fit(cls, labels: Labels, held_out: Floats, rescale: bool) -> Self:
        """`held_out` is in the targets' units, with NaN for the essays that have no out-of-sample prediction."""
        known = ~np.isnan(held_out)
        predictions, targets, marks = held_out[known], labels.targets.select(known), labels.marks[known]
        slope, intercept = 1.0, 0.0
        if rescale:
            full = float(targets.spread()[0]) / max(float(predictions.std()), 1e-12)
            # Stretching a weak scorer to the full SD would only magnify its noise.
            trust = min(float(np.nan_to_num(pearson(targets.values[:, 0], predictions))) / WEAK, 1.0)
            slope = max(trust * full, min(full, 1.0))
            intercept = float(targets.values.mean() - slope * predictions.mean())
        line = cls(labels.scale, intercept, slope, labels.curve)

        essay, slot = np.nonzero(~np.isnan(marks))
        estimates, humans = line.estimate(predictions)[essay], marks[essay, slot]
        centred = estimates - estimates.mean()
        centre_slope = max(float(centred @ humans) / max(float(centred @ centred), 1e-12), 0.0)
        centre_intercept = float(humans.mean() - centre_slope * estimates.mean())
        errors = np.abs(humans - centre_intercept - centre_slope * estimates)
        # Marks of one essay aren't independent, so the small-sample correction counts essays.
        share = math.ceil((len(predictions) + 1) * COVERAGE) / len(predictions)
        whole_scale = labels.scale.maximum - labels.scale.minimum
        half_width = float(np.quantile(errors, share, method="inverted_cdf")) if share <= 1 else whole_scale
        return replace(line, centre_intercept=centre_intercept, centre_slope=centre_slope, half_width=half_width)

    def after(self, mean: float, sd: float) -> Self:
        """This calibration for a scorer whose predictions are (target − mean) / sd."""
        return replace(self, intercept=self.intercept + self.slope * mean, slope=self.slope * sd)

    def estimate(self, predictions: Floats) -> Floats:
        values = self.intercept + self.slope * predictions
        return self._within_scale(values if self.curve is None else np.interp(values, *self.curve))

    def columns(self, predictions: Floats) -> dict[str, Floats]:
        """`score`, `estimate`, `low` and `high`. The interval always holds the first two."""
        estimate = self.estimate(predictions)
        score, centre = self.scale.nearest(estimate), self.centre_intercept + self.centre_slope * estimate
        low = np.minimum.reduce([self._within_scale(centre - self.half_width), estimate, score])
        high = np.maximum.reduce([self._within_scale(centre + self.half_width), estimate, score])
        return {"score": score, "estimate": estimate, "low": low, "high": high}

    def _within_scale(self, values: Floats) -> Floats:
        rounded = np.round(values, _DIGITS + max(0, -math.floor(math.log10(self.scale.step))))
        within: Floats = np.clip(rounded, self.scale.minimum, self.scale.maximum)
        return within

    def describe(self) -> dict[str, Any]:
        """Everything but the curve, as JSON."""
        numbers = {name: value for name, value in vars(self).items() if name not in ("scale", "curve")}
        return {"scale": self.scale.to_json(), **numbers}

    @classmethod
    def restore(cls, described: Mapping[str, Any], curve: Floats | None) -> Self:
        numbers = {name: float(value) for name, value in described.items() if name != "scale"}
        return cls(scale=Scale.from_json(described["scale"]), curve=curve, **numbers)
