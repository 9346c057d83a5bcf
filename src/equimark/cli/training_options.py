"""The options that `train`, `crossval` and `stability` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from equimark.scorers import SCORERS

if TYPE_CHECKING:
    from equimark.training.settings import TrainSettings

EssaysArgument = Annotated[
    Path, Argument(metavar="ESSAYS", help="A table of essays, or a folder with one file per essay.", show_default=False)
]
RatingsOption = Annotated[
    Path | None, Option("--ratings", metavar="RATINGS", help="Who gave which mark. Without it, the essays' own scores.")
]
OnlyPrompt = Annotated[list[str] | None, Option(metavar="NAME", help="Use only this prompt's essays.")]
_TRAIT = "Also score this trait: a column of the essays, or a criterion of the ratings. Repeat it for each."


def _option(metavar: str, text: str) -> object:
    return Option(metavar=metavar, help=text, rich_help_panel="Training")


@dataclass(frozen=True)
class TrainingOptions:
    """An option group (see `cli.groups`). What is left at None comes from the config, or else is the default."""

    target: Annotated[
        str | None,
        _option("adjusted|raw|joint", "What to learn. With --ratings: adjusted, or joint for unlinked panels."),
    ] = None
    scorer: Annotated[str | None, _option("NAME", f"One of {', '.join(SCORERS)}. Default: kernel.")] = None
    encoder: Annotated[str | None, _option("HUB_NAME_OR_FOLDER", "For encoder, bert and multiscale.")] = None
    epochs: Annotated[int | None, _option("N", "For the neural scorers: the most passes over the essays.")] = None
    config: Annotated[str | None, _option("FILE", "Settings in TOML, or the name of a config that ships.")] = None
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change one setting, such as cl=0.", rich_help_panel="Training"),
    ] = None
    shared_scorer: Annotated[
        bool, Option("--shared-scorer", help="One scorer for all prompts.", rich_help_panel="Training")
    ] = False
    seed: Annotated[int | None, _option("N", "The same seed gives the same result. Default: 0.")] = None

    def settings(self, rubric: "RubricOptions | None" = None) -> "TrainSettings":
        from equimark.training.settings import TrainSettings

        more = {name: value or None for name, value in (vars(rubric) if rubric else {}).items()}
        return TrainSettings.make(
            **{**vars(self), **more, "changes": self.changes or (), "shared_scorer": self.shared_scorer or None}
        )


@dataclass(frozen=True)
class RubricOptions:
    """An option group for `train` and `crossval`: what is scored, and for whom it is checked."""

    traits: Annotated[
        list[str] | None, Option("--trait", metavar="NAME[=MIN:MAX]", help=_TRAIT, rich_help_panel="Training")
    ] = None
    overall_from_traits: Annotated[
        bool,
        Option("--overall-from-traits", help="Derive the overall score from the traits.", rich_help_panel="Training"),
    ] = False
    groups: Annotated[
        list[str] | None,
        Option(
            "--group", metavar="COLUMN", help="Check fairness and intervals by this column.", rich_help_panel="Training"
        ),
    ] = None
