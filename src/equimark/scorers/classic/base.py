"""What the classic learners share. scikit-learn fits them; the fitted values are kept as arrays and applied here."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from equimark.core.arrays import Floats
from equimark.core.progress import track
from equimark.core.splits import deal
from equimark.scorers import factors
from equimark.scorers.protocol import Arrays, Fitted, Run, State, TrainingSet
from equimark.text.document import Document
from equimark.text.measures import Measures

_INNER_FOLDS = 5


@dataclass(frozen=True, eq=False)
class OnMeasures(ABC):
    Settings: ClassVar[type]

    measures: Measures
    traits: tuple[Arrays, ...]
    """What `learn` gave, with `units` (the targets' mean and SD) and in newer models `on_length` (see `factors`)."""

    @staticmethod
    @abstractmethod
    def learn(x: Floats, y: Floats, weights: Floats, settings: Any, seed: int) -> Arrays:
        """Fit standardised targets."""

    @staticmethod
    @abstractmethod
    def apply(arrays: Arrays, x: Floats) -> Floats: ...

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, run: Run) -> Fitted:
        measures, x = Measures.fit([Document.of(text) for text in track(data.texts, "reading essays", run.progress)])
        values, weights = data.targets.measurements()[0], data.targets.weights()
        held_out = np.full(values.shape, np.nan)
        traits, for_factors = [], {"on_length": factors.on_length(x, x[:, measures.names.index(factors.LENGTH)])}
        for trait in range(values.shape[1]):
            rows = np.flatnonzero(~np.isnan(values[:, trait]))
            y = values[rows, trait]
            mean, sd = y.mean(), y.std() or 1.0
            known = (x[rows], (y - mean) / sd, weights[rows, trait])
            folds = deal(y, data.groups[rows], _INNER_FOLDS, np.random.default_rng(run.seed))
            for fold in track(np.unique(folds).tolist(), "fitting", run.progress):
                inner_x, inner_y, inner_weights = (part[folds != fold] for part in known)
                arrays = cls.learn(inner_x, inner_y, inner_weights, settings, run.seed)
                held_out[rows[folds == fold], trait] = mean + sd * cls.apply(arrays, x[rows[folds == fold]])
            traits.append({**cls.learn(*known, settings, run.seed), "units": np.array([mean, sd])} | for_factors)
        return Fitted(cls(measures, tuple(traits)), held_out)

    def predict(self, texts: Sequence[str]) -> Floats:
        x = self.measures.of(Document.of_each(texts))
        return np.column_stack([trait["units"][0] + trait["units"][1] * self.apply(trait, x) for trait in self.traits])

    def factors(self, texts: Sequence[str]) -> dict[str, Floats] | None:
        first, x = self.traits[0], self.measures.of(Document.of_each(texts))
        if "on_length" not in first:
            return None
        parts = factors.of_measures(lambda rows: self.apply(first, rows), x, self.measures.names, first["on_length"])
        return {name: first["units"][1] * part for name, part in parts.items()}

    def state(self) -> State:
        traits = {f"trait{number}": arrays for number, arrays in enumerate(self.traits)}
        values = {"measures": self.measures.describe(), "traits": list(traits)}
        return State(values, {"measures": self.measures.arrays(), **traits})

    @classmethod
    def restore(cls, state: State) -> Self:
        measures = Measures.restore(state.values["measures"], state.arrays["measures"])
        return cls(measures, tuple(dict(state.arrays[name]) for name in state.values["traits"]))
