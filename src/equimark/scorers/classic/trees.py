"""A random forest and gradient boosting on the writing measures. Both are a weighted sum of regression trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.core.settings import check_range
from equimark.scorers.classic.base import OnMeasures
from equimark.scorers.protocol import Arrays

_FEATURE_SHARE = 1 / 3


def flatten(estimators: Sequence[Any], weight: float) -> Arrays:
    """All the trees' nodes in one table. A leaf's children are itself."""
    trees = [estimator.tree_ for estimator in estimators]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])

    def joined(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    children = np.column_stack([joined("children_left"), joined("children_right")])
    children = np.where(children < 0, np.arange(len(children))[:, None], children + np.repeat(roots, sizes)[:, None])
    nodes = {"feature": joined("feature").clip(0), "threshold": joined("threshold"), "children": children}
    return nodes | {"roots": roots, "value": weight * joined("value").ravel()}


class _Trees(OnMeasures):
    @staticmethod
    def apply(arrays: Arrays, x: Floats) -> Floats:
        nodes = np.tile(arrays["roots"], (len(x), 1))
        x = x.astype(np.float32)  # as scikit-learn does before it compares
        while True:
            right = np.take_along_axis(x, arrays["feature"][nodes], axis=1) > arrays["threshold"][nodes]
            below = arrays["children"][nodes, right.astype(int)]
            if (below < nodes).any():
                raise DataError("the model's trees are damaged: a branch leads back up")
            if (below == nodes).all():
                return np.asarray(arrays["value"][nodes].sum(axis=1))
            nodes = below


@dataclass(frozen=True)
class ForestSettings:
    trees: int = 200
    min_leaf: int = 5

    def __post_init__(self) -> None:
        check_range(self, 1, np.inf, "trees", "min_leaf")


class Forest(_Trees):
    Settings = ForestSettings

    @staticmethod
    def learn(x: Floats, y: Floats, weights: Floats, settings: ForestSettings, seed: int) -> Arrays:
        from sklearn.ensemble import RandomForestRegressor

        model = RandomForestRegressor(
            settings.trees, min_samples_leaf=settings.min_leaf, max_features=_FEATURE_SHARE, random_state=seed
        )
        return flatten(model.fit(x, y, weights).estimators_, 1 / settings.trees)


@dataclass(frozen=True)
class BoostedSettings:
    trees: int = 200
    depth: int = 3
    learning_rate: float = 0.03

    def __post_init__(self) -> None:
        check_range(self, 1, np.inf, "trees", "depth")
        check_range(self, 1e-9, 1, "learning_rate")


class Boosted(_Trees):
    Settings = BoostedSettings

    @staticmethod
    def learn(x: Floats, y: Floats, weights: Floats, settings: BoostedSettings, seed: int) -> Arrays:
        from sklearn.ensemble import GradientBoostingRegressor

        model = GradientBoostingRegressor(
            n_estimators=settings.trees,
            max_depth=settings.depth,
            learning_rate=settings.learning_rate,
            max_features=_FEATURE_SHARE,
            subsample=0.7,
            init="zero",
            random_state=seed,
        )
        return flatten(model.fit(x, y, weights).estimators_.ravel(), settings.learning_rate)
