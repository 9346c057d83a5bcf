"""From a scorer's numbers to one trait's score on the rubric, with an interval. Fitted on out-of-sample predictions."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.scale import Scale
from equimark.core.targets import Targets
from equimark.metrics.agreement import pearson
from equimark.model.interval import Interval

WEAK = 0.5
"""An out-of-sample correlation below this marks a weak scorer."""
COLUMNS = ("score", "estimate", "low", "high")
USUAL_REVIEW_SHARE = 0.1
_DIGITS = 4


def within_scale(values: Floats, scale: Scale) -> Floats:
    """The values as they are shown: to a few decimals, and not past the ends of the scale."""
    rounded = np.round(values, _DIGITS + max(0, -math.floor(math.log10(scale.step))))
    within: Floats = np.clip(rounded, scale.minimum, scale.maximum)
    return within


@dataclass(frozen=True, eq=False)
class Calibration:
    """estimate = curve(intercept + slope · prediction), held within the scale."""

    scale: Scale
    intercept: float
    slope: float
    curve: Floats | None
    """2 × points: ability, and the adjusted score there. None where the scorer predicts scores."""
    interval: Interval
    weights: tuple[float, ...] = (1.0,)
    """The prediction is this weighted sum of the scorer's first outputs."""
    percentiles: tuple[float, ...] = ()
    """The 1st to 99th of the out-of-sample estimates. Format 1 lacks them."""
    review_share: float = USUAL_REVIEW_SHARE
    """The share of essays, the most doubtful, that go to review."""

    @classmethod
    def fit(
        cls,
        predictions: Floats,
        targets: Targets,
        marks: Floats,
        scale: Scale,
        curve: Floats | None,
        *,
        rescale: bool,
        selected: bool,
    ) -> Self:
        """The calibration of out-of-sample predictions, one for each target. `Interval.fit` explains `selected`."""
        slope, intercept = 1.0, 0.0
        if rescale:
            full = float(targets.spread()[0]) / max(float(predictions.std()), 1e-12)
            # Stretching a weak scorer to the full SD would only magnify its noise.
            trust = min(float(np.nan_to_num(pearson(targets.values[:, 0], predictions))) / WEAK, 1.0)
            slope = max(trust * full, min(full, 1.0))
            intercept = float(targets.values.mean() - slope * predictions.mean())
        line = cls(scale, intercept, slope, curve, Interval(0.0, 1.0, 0.0))
        estimates = line.estimate(predictions[:, None])
        interval = Interval.fit(estimates, marks, scale.maximum - scale.minimum, selected)
        percentiles = np.percentile(estimates, range(1, 100), method="nearest")
        return replace(line, interval=interval, percentiles=tuple(percentiles.tolist()))

    @classmethod
    def constant(cls, scale: Scale, mark: float) -> Self:
        """For a criterion on which every training essay got the same mark."""
        return cls(scale, mark, 0.0, None, Interval(mark, 0.0, 0.0, 0.0))

    def after(self, offset: float, weights: Floats) -> Self:
        """This calibration for a scorer whose outputs give the prediction as `offset + outputs @ weights`."""
        return replace(self, intercept=self.intercept + self.slope * offset, weights=tuple(weights.tolist()))

    def estimate(self, outputs: Floats) -> Floats:
        """`outputs` is essays × the scorer's traits."""
        predictions = sum(weight * outputs[:, number] for number, weight in enumerate(self.weights))
        values = self.intercept + self.slope * np.asarray(predictions)
        return within_scale(values if self.curve is None else np.interp(values, *self.curve), self.scale)

    def columns(self, outputs: Floats) -> dict[str, Floats]:
        """`COLUMNS`. The interval always holds the score and the estimate."""
        estimate = self.estimate(outputs)
        score, centre = self.scale.nearest(estimate), self.interval.centre(estimate)
        reach = self.interval.half_width * self.interval.width(estimate)
        low = np.minimum.reduce([within_scale(centre - reach, self.scale), estimate, score])
        high = np.maximum.reduce([within_scale(centre + reach, self.scale), estimate, score])
        return dict(zip(COLUMNS, (score, estimate, low, high), strict=True))

    def describe(self) -> dict[str, Any]:
        """Everything but the curve, as JSON."""
        line = {"weights": self.weights, "intercept": self.intercept, "slope": self.slope}
        rest = {**asdict(self.interval), "percentiles": self.percentiles, "review_share": self.review_share}
        return {"scale": self.scale.to_json(), **line, **rest}

    @classmethod
    def restore(cls, described: Mapping[str, Any], curve: Floats | None) -> Self:
        rest: dict[str, Any] = {
            name: tuple(map(float, value)) if isinstance(value, list) else value and float(value)
            for name, value in described.items()
            if name != "scale"
        }
        intercept, slope, weights = rest.pop("intercept"), rest.pop("slope"), rest.pop("weights", (1.0,))
        scale, percentiles = Scale.from_json(described["scale"]), rest.pop("percentiles", ())
        review_share = rest.pop("review_share", USUAL_REVIEW_SHARE)
        return cls(scale, intercept, slope, curve, Interval(**rest), weights, percentiles, review_share)
