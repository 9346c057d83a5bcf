"""What every scorer takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, runtime_checkable

from numpy.typing import NDArray

from equimark.core.arrays import Floats, Ints
from equimark.core.progress import Progress, silent
from equimark.core.targets import Targets

if TYPE_CHECKING:
    from equimark.raters import RaterFit

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Marking:
    """The raw ratings behind targets that are abilities."""

    fit: "RaterFit"
    essays: Ints
    """Each training essay's number in `fit.marks`."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Everything that a scorer may learn from. Each essay has words, and a target for at least one trait."""

    texts: Sequence[str]
    targets: Targets
    levels: Ints
    """The rubric level, counted from 0, nearest to each essay's first trait; −1 for a gap."""
    n_levels: int
    groups: Ints
    """Essays with the same number share a writer or a text, and belong on the same side of any split."""
    panels: Ints | None = None
    """Where given, differences between these sets of essays may be the raters' doing, and are best not learned."""
    marking: Marking | None = None
    """Where given, a scorer that can should learn from the raw ratings, together with the raters."""


@dataclass(frozen=True)
class Run:
    """The circumstances of one fit, which are not part of the scorer."""

    seed: int = 0
    progress: Progress = silent
    checkpoints: Path | None = None
    """A folder in which a long fit may keep what it needs to resume."""
    rescaled: bool = True
    """Whether predictions will be stretched to the targets' mean and SD, so that only their correlation matters."""
    experiment: bool = False
    """Whether the scorer will only score a test fold, so that it may cache its work on those essays too."""


@dataclass(frozen=True, eq=False)
class State:
    """A scorer as plain values."""

    values: Mapping[str, Any]
    """Goes into the manifest as JSON."""
    arrays: Mapping[str, Mapping[str, NDArray[Any]]]
    """Each group becomes a safetensors file. Scorers that hold the same group, such as an encoder, share its file."""


@dataclass(frozen=True, eq=False)
class Fitted:
    scorer: "Scorer"
    held_out: Floats
    """Each training essay's prediction by a scorer that didn't learn from it (essays × traits), or NaN."""
    history: Sequence[Mapping[str, float]] = ()
    """One row per epoch."""
    chosen: Mapping[str, Any] = field(default_factory=dict)
    """What the fit chose for itself, for the report."""
    warnings: tuple[str, ...] = ()
    raters: "RaterFit | None" = None
    """The raters, if the scorer has learned them along with itself."""
    learning_curve: Mapping[int, Floats] = field(default_factory=dict)
    """By the number of essays learned from, ascending: the first column of `held_out`, had there been only so many."""


class Scorer(Protocol):
    """Text to one number per trait, in the targets' units. Rescaling and intervals are the pipeline's job."""

    Settings: ClassVar[type]
    """A frozen dataclass with a default for everything."""

    @classmethod
    def fit(cls, data: TrainingSet, settings: Any, run: Run) -> Fitted: ...

    def predict(self, texts: Sequence[str]) -> Floats:
        """Essays × traits. An essay's row must not depend on the other texts."""

    def state(self) -> State:
        """Must hold no essay's text."""

    @classmethod
    def restore(cls, state: State) -> Self: ...


@runtime_checkable
class Explains(Protocol):
    def factors(self, texts: Sequence[str]) -> dict[str, Floats] | None:
        """What length, vocabulary, sentences and perhaps content add to the first trait of an average training essay.

        None for a scorer that was saved without what this needs.
        """


@runtime_checkable
class Advises(Protocol):
    def most_informative(self, texts: Sequence[str], n: int) -> Ints:
        """The positions of up to `n` texts whose marks would teach most, best first."""


@runtime_checkable
class Remembers(Protocol):
    def remembering(self, folder: Path) -> Scorer:
        """The same scorer, which keeps its costly work on each essay in a folder, for others of its kind."""
