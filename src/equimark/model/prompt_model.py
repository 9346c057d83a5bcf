"""The part of a model that serves one prompt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from equimark.core.arrays import Floats
from equimark.core.rubric import Rubric
from equimark.core.traits import column
from equimark.guards.cutting import without
from equimark.guards.repeats import each_without_repeats
from equimark.guards.screen import Guards
from equimark.model.calibration import Calibration
from equimark.model.totals import Judged, adding_up
from equimark.scorers.protocol import Scorer
from equimark.text.spans import Span

Cuts = Sequence[Sequence[Span]]


def as_read(texts: Sequence[str], guarded: bool) -> Sequence[str]:
    """The training texts as a scorer sees them: under guards, without repeats, so that those earn nothing."""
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

    def left_out(self, texts: Sequence[str]) -> Cuts:
        """The spans of each text that are clearly off the topic, and are not scored."""
        return self.guards.left_out(texts) if self.guards else [()] * len(texts)

    def as_read(self, texts: Sequence[str], left_out: Cuts | None = None) -> Sequence[str]:
        """The texts as the scorer sees them: without padding or repeats. `left_out` is found if it is not given."""
        cuts = self.left_out(texts) if left_out is None else left_out
        return as_read([without(*pair) for pair in zip(texts, cuts, strict=True)], self.guards is not None)

    def columns(self, texts: Sequence[str], left_out: Cuts | None = None) -> dict[str, Floats]:
        """`score`, `estimate`, `low` and `high`, and then the same for each trait."""
        outputs = self.scorer.predict(self.as_read(texts, left_out))
        judged: Judged = {trait: calibration.columns(outputs) for trait, calibration in self.traits.items()}
        if self.rubric:
            judged = adding_up(self.rubric, self.traits, judged)
        return {column(name, trait): values for trait, own in judged.items() for name, values in own.items()}
