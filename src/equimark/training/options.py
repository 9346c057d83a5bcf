"""The options of the jobs that train, and the settings that they become. Importing them loads no NumPy."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from equimark.core.options import Names, PathLike, option
from equimark.core.settings import check_range
from equimark.scorers import SCORERS

_option = functools.partial(option, group="Training")


@dataclass(frozen=True, kw_only=True)
class Trains:
    """Each field but `config` and `changes` is the setting of that name, and outweighs those two if it is given."""

    target: str | None = _option(
        "adjusted|raw|joint", "What to learn. With ratings: adjusted, or joint for unlinked panels."
    )
    scorer: str | None = _option("NAME", f"One of {', '.join(SCORERS)}. Default: kernel.")
    encoder: PathLike | None = _option("HUB_NAME_OR_FOLDER", "For encoder, bert and multiscale.")
    epochs: int | None = _option("N", "For the neural scorers: the most passes over the essays.")
    config: PathLike | Mapping[str, Any] | None = _option(
        "FILE", "Settings in TOML, or the name of a config that ships."
    )
    changes: Mapping[str, object] | Names | None = _option(
        "NAME=VALUE", "Change one setting, such as cl=0.", repeat=True
    )
    shared_scorer: bool = _option("", "One scorer for all prompts.", False)
    seed: int | None = _option("N", "The same seed gives the same result. Default: 0.")


@dataclass(frozen=True, kw_only=True)
class TrainsTraits(Trains):
    traits: Names | None = _option(
        "NAME[=MIN:MAX]", "Also score this column of the essays, or criterion of the ratings.", repeat=True
    )
    overall_from_traits: bool = _option("", "Derive the overall score from the traits.", False)
    groups: Names | None = _option("COLUMN", "Check fairness and intervals by this column.", repeat=True)


@dataclass(frozen=True)
class PipelineSettings:
    scorer: str = "kernel"
    target: Literal["adjusted", "raw", "joint"] | None = None
    """By default `adjusted` where there are ratings that link the raters, and `joint` for unlinked panels."""
    seed: int = 0
    rescale: bool = True
    """Stretch predictions to the targets' mean and SD. A regression alone shies from the ends of the scale."""
    shared_scorer: bool = False
    """One scorer for all prompts, which still keep their own scales."""
    traits: tuple[str, ...] = ()
    """As `Traits.parse` reads them."""
    overall_from_traits: bool = False
    """Derive the overall score from the predicted traits, instead of predicting it."""
    groups: tuple[str, ...] = ()
    """Kept columns by which accuracy, fairness and the intervals are checked."""
    guards: bool = True

    def __post_init__(self) -> None:
        check_range(self, 0, 2**32 - 1, "seed")
