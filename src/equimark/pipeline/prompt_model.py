"""The part of a model that serves one prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from equimark.core.arrays import Floats
from equimark.core.essays import OVERALL
from equimark.pipeline.calibration import Calibration
from equimark.scorers.protocol import Scorer


@dataclass(frozen=True, eq=False)
class PromptModel:
    scorer: Scorer
    traits: Mapping[str, Calibration]
    """In the order of the scorer's outputs."""

    def columns(self, texts: Sequence[str]) -> dict[str, Floats]:
        """`score`, `estimate`, `low` and `high`."""
        return self.traits[OVERALL].columns(self.scorer.predict(texts)[:, 0])
