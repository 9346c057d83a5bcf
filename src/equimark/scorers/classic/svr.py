"""Support vector regression on the writing measures: Σ_s dual_s · exp(−γ ‖x − support_s‖²) + intercept."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from equimark.core.arrays import Floats
from equimark.core.settings import check_range
from equimark.scorers.classic.base import OnMeasures
from equimark.scorers.protocol import Arrays


@dataclass(frozen=True)
class SvrSettings:
    cost: float = 1.0
    epsilon: float = 0.2
    """Errors below this many SDs of the target cost nothing."""
    gamma: float = 0.01

    def __post_init__(self) -> None:
        check_range(self, 1e-9, np.inf, "cost", "epsilon", "gamma")


class Svr(OnMeasures):
    Settings = SvrSettings

    @staticmethod
    def learn(x: Floats, y: Floats, weights: Floats, settings: SvrSettings, seed: int) -> Arrays:
        from sklearn.svm import SVR

        model = SVR(C=settings.cost, epsilon=settings.epsilon, gamma=settings.gamma).fit(x, y, weights)
        fitted = {"support": model.support_vectors_, "dual": model.dual_coef_[0], "intercept": model.intercept_}
        return fitted | {"gamma": np.array([settings.gamma])}

    @staticmethod
    def apply(arrays: Arrays, x: Floats) -> Floats:
        similarity = np.exp(-arrays["gamma"] * cdist(x, arrays["support"], "sqeuclidean"))
        prediction: Floats = similarity @ arrays["dual"] + arrays["intercept"]
        return prediction
