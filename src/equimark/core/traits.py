"""The traits that a model is asked for, and the scales that were declared for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from equimark.core.errors import UsageError
from equimark.core.essays import OVERALL
from equimark.core.messages import Hint
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale

_DECLARED = re.compile(r"(?P<trait>.+?)(?:@(?P<prompt>[^@]*))?=(?P<scale>[^=]*[:,][^=)\]]*)", re.DOTALL)
"""A header such as `Ideas (max=20, even)` is a name, not a declaration."""


def column(name: str, trait: str) -> str:
    """An output column: `low` for the overall score, `low_style` for the trait `style`."""
    return name if trait == OVERALL else f"{name}_{trait}"


@dataclass(frozen=True)
class Traits:
    """What is scored beside the overall score, and on which scales."""

    names: tuple[str, ...] = ()
    scales: Mapping[tuple[str, str | None], Scale | None] = field(default_factory=dict)
    """By trait and prompt. The prompt None stands for all the others, and the scale None for one to be inferred."""
    rubric: Rubric | None = None
    """Where some are its criteria, and the overall score is their total."""

    @classmethod
    def parse(cls, wishes: Sequence[str]) -> Self:
        """Each is `NAME`, `NAME=MIN:MAX[:STEP]` or `NAME@PROMPT=MIN:MAX[:STEP]`. `score` is the overall score."""
        names = []
        scales: dict[tuple[str, str | None], Scale] = {}
        for wish in wishes:
            found = _DECLARED.fullmatch(wish)
            names.append((found["trait"] if found else wish).strip())
            if not names[-1] or names[-1].partition("_")[0] == "adjusted":  # human_adjusted is taken
                raise UsageError(f"a trait can't be called {names[-1]!r}")
            if found:
                scale = Scale.parse(found["scale"])
                if scale.labels:
                    raise UsageError(
                        f"for the trait {wish!r}, write MIN:MAX[:STEP]; levels with names need ", Hint("scale")
                    )
                if scales.setdefault((names[-1], found["prompt"]), scale) != scale:
                    raise UsageError(f"the trait {names[-1]!r} is given two scales")
        return cls(tuple(name for name in dict.fromkeys(names) if name != OVERALL), scales)

    def scale(self, trait: str, prompt: str | None) -> Scale | None:
        return self.scales.get((trait, prompt), self.scales.get((trait, None)))

    def scale_of_the_rest(self, wish: Scale | str | None) -> Scale | None:
        """The option `scale`, where the reader mustn't hold every mark to it because some traits have their own."""
        scale = (Scale.parse(wish) if isinstance(wish, str) else wish) if self.scales else None
        return None if scale is None or scale.labels else scale
