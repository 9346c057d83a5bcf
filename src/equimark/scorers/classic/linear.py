"""Linear regression on the writing measures, with a ridge penalty since the measures overlap."""

from dataclasses import dataclass

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.settings import check_range
from equimark.scorers.classic.base import OnMeasures
from equimark.scorers.protocol import Arrays


@dataclass(frozen=True)
class LinearSettings:
    penalty: float = 3.0

    def __post_init__(self) -> None:
        check_range(self, 0, np.inf, "penalty")


class Linear(OnMeasures):
    Settings = LinearSettings

    @staticmethod
    def learn(x: Floats, y: Floats, weights: Floats, settings: LinearSettings, seed: int) -> Arrays:
        from sklearn.linear_model import Ridge

        model = Ridge(alpha=settings.penalty, solver="svd").fit(x, y, weights)
        return {"slopes": model.coef_, "intercept": np.array([model.intercept_])}

    @staticmethod
    def apply(arrays: Arrays, x: Floats) -> Floats:
        return x @ arrays["slopes"] + float(arrays["intercept"][0])
