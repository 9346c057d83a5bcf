"""The part of a model that serves one prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from equimark.core.arrays import Floats
from equimark.core.rubric import Rubric
from equimark.core.traits import column
from equimark.guards.repeats import each_without_repeats
from equimark.guards.screen import Guards
from equimark.model.calibration import Calibration
from equimark.model.totals import Judged, adding_up
from equimark.scorers.protocol import Scorer


def as_read(texts: Sequence[str], guarded: bool) -> Sequence[str]:
    """The texts as a scorer sees them: under guards, without repeats, so that those earn nothing."""
    return each_without_repeats(texts) if guarded else texts


@dataclass(frozen=True, eq=False)
class PromptModel:
    scorer: Scorer
    traits: Mapping[str, Calibration]
    """The overall score comes first."""
    guards: Guards | None = None
    """None in format 1, and where they were turned off."""
    rubric: Rubric | None = None
    """Its criteria are among the traits, and add up to the overall score."""

    def as_read(self, texts: Sequence[str]) -> Sequence[str]:
        """The texts as the scorer sees them."""
        return as_read(texts, self.guards is not None)

    def columns(self, texts: Sequence[str]) -> dict[str, Floats]:
        """`score`, `estimate`, `low` and `high`, and then the same for each trait."""
        outputs = self.scorer.predict(self.as_read(texts))
        judged: Judged = {trait: calibration.columns(outputs) for trait, calibration in self.traits.items()}
        if self.rubric:
            judged = adding_up(self.rubric, self.traits, judged)
        return {column(name, trait): values for trait, own in judged.items() for name, values in own.items()}
