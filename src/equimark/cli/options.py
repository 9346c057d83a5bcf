"""Options that several commands share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Option

from equimark.cli import console
from equimark.core.errors import UsageError, check_choice

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from equimark.core.essays import Essays
    from equimark.core.grades import Grades
    from equimark.core.ratings import Ratings
    from equimark.core.score_table import ScoreTable
    from equimark.files import ReadOptions
    from equimark.training.settings import TrainSettings

OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The file to write: .csv, .xlsx or .jsonl.")]
Force = Annotated[bool, Option("--force", help="Replace an earlier output.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]

_PANEL = "Reading tables"
_ROLES = {
    "ratings": ("id", "rater", "score", "item", "time", "prompt"),
    "essays": ("id", "text", "prompt", "score", "writer", "prompt_text", "rater"),
}
_READ_HELP = (
    "A hint or a limit, such as sheet=Marks, encoding=cp932, dates=dmy or missing=99. Errors name the one needed."
)
_T = TypeVar("_T")


def _table_option(metavar: str, text: str) -> object:
    return Option(metavar=metavar, help=text, rich_help_panel=_PANEL)


@dataclass(frozen=True)
class TableOptions:
    """An option group (see `cli.groups`) for every command that reads a table."""

    scale: Annotated[str | None, _table_option("MIN:MAX[:STEP]", "The rubric's scale, if the guess is wrong.")] = None
    column: Annotated[
        list[str] | None, _table_option("ROLE=NAME", "The column for a role; item=type+criterion joins two.")
    ] = None
    keep: Annotated[list[str] | None, _table_option("COLUMN", "Carry this column into the output.")] = None
    grades: Annotated[str | None, _table_option("NAME=MIN,...", "Grade boundaries, such as B=3.5,A=4.5.")] = None
    read: Annotated[list[str] | None, _table_option("NAME=VALUE", _READ_HELP)] = None

    def boundaries(self) -> "Grades | None":
        from equimark.core.grades import Grades

        return None if self.grades is None else Grades.parse(self.grades)

    def read_ratings(self, path: Path) -> "Ratings":
        ratings = self.quiet_ratings(path)
        console.note_reading(ratings.reading)
        return ratings

    def read_essays(self, path: Path, *, scored: bool = True, traits: "Sequence[str]" = ()) -> "Essays":
        essays = self._essays(path, self._wishes("essays"), scored=scored, traits=traits)
        console.note_reading(essays.reading)
        return essays

    def read_for_training(
        self, essays: Path, ratings: Path | None, settings: "TrainSettings", also_keep: "Sequence[str]" = ()
    ) -> "tuple[Essays, Ratings | None]":
        """With the columns that the settings name."""
        from equimark.core.traits import Traits
        from equimark.training.card import explain_missing_group
        from equimark.training.traits import with_scale

        rubric, groups = Traits.parse(settings.pipeline.traits), settings.pipeline.groups
        usual = rubric.scale_of_the_rest(self.scale)
        with explain_missing_group(groups):
            tables = replace(self, keep=[*(self.keep or ()), *groups], scale=None if usual else self.scale)
            data = tables.read_both(essays, ratings, traits=rubric.traits, also_keep=also_keep)
        return with_scale(*data, usual) if usual else data

    def read_both(
        self, essays: Path, ratings: Path | None, *, traits: "Sequence[str]" = (), also_keep: "Sequence[str]" = ()
    ) -> "tuple[Essays, Ratings | None]":
        """Essays to train on, and their ratings if any. `also_keep` names more columns of the essays to keep."""
        from equimark.files.values.headers import meaning

        texts, marks = self.quiet_both(essays, ratings, traits=traits, also_keep=also_keep)
        console.note_reading(texts.reading)
        if marks is not None:
            console.note_reading(marks.reading)
        elif raters := [name for name in texts.reading.unused if meaning(name).kind == "rater"]:
            console.warn(
                [f"The column {raters[0]!r} is not used. To adjust for raters, pass the file as --ratings too."]
            )
        return texts, marks

    def quiet_both(
        self, essays: Path, ratings: Path | None, *, traits: "Sequence[str]" = (), also_keep: "Sequence[str]" = ()
    ) -> "tuple[Essays, Ratings | None]":
        """As `read_both`, but shows nothing. A column that either table could have need only be in one of them."""
        for_essays, for_ratings = self._wishes("essays"), self._wishes("ratings")
        for_essays.keep.extend(also_keep)
        if ratings is None:
            return self._essays(essays, for_essays, scored=True, traits=traits), None
        shared = {
            name
            for role, name in for_essays.columns.items()
            if role in ("id", "prompt") and for_ratings.columns.get(role) == name
        }
        shared |= set(self.keep or ()) - set(also_keep)
        texts, lacking = _where_present(lambda: self._essays(essays, for_essays, scored=False), for_essays, shared)
        marks, _ = _where_present(lambda: self._ratings(ratings, for_ratings), for_ratings, shared - lacking)
        if traits:
            from equimark.training.traits import criteria_to_read, explain_missing_trait, not_rated

            if wider := criteria_to_read(traits, marks):
                for_ratings.columns["score"] = wider
                marks = self._ratings(ratings, for_ratings)
            if own := not_rated(traits, marks):
                for_essays.columns["score"] = "none"
                with explain_missing_trait(marks):
                    texts = self._essays(essays, for_essays, scored=True, traits=own)
        return texts, marks

    def iter_essays(self, path: Path) -> "Iterator[Essays]":
        from equimark import files

        wishes = self._wishes("essays")
        batches = files.iter_essays(path, columns=wishes.columns, keep=wishes.keep, options=wishes.options)
        for number, batch in enumerate(batches):
            if number == 0:
                console.note_reading(batch.reading)
            else:
                console.note_problems(batch.reading)
            yield batch

    def read_scores(
        self, path: Path, machine: str, humans: "Sequence[str]", groups: "Sequence[str]" = ()
    ) -> "ScoreTable":
        from equimark.files.score_tables import read_score_table

        wishes = self._wishes("essays")
        scores = read_score_table(
            path, machine, humans, groups, columns=wishes.columns, scale=self.scale, options=wishes.options
        )
        console.note_reading(scores.reading)
        return scores

    def quiet_ratings(self, path: Path) -> "Ratings":
        """As `read_ratings`, but shows nothing."""
        return self._ratings(path, self._wishes("ratings"))

    def _ratings(self, path: Path, wishes: "_Wishes") -> "Ratings":
        from equimark.files import read_ratings

        return read_ratings(path, columns=wishes.columns, scale=self.scale, keep=wishes.keep, options=wishes.options)

    def _essays(self, path: Path, wishes: "_Wishes", *, scored: bool, traits: "Sequence[str]" = ()) -> "Essays":
        from equimark.files import read_essays

        columns, keep, options = wishes.columns, wishes.keep, wishes.options
        return read_essays(
            path, columns=columns, scale=self.scale, keep=keep, traits=traits, scored=scored, options=options
        )

    def _wishes(self, table: str) -> "_Wishes":
        from equimark.files import ReadOptions

        columns = {}
        for pair in _meant_for(table, self.column):
            role, equals, name = pair.partition("=")
            if not equals:
                raise UsageError(f"can't read --column {pair!r}; write ROLE=NAME, such as rater=Marker")
            check_choice("role", role, dict.fromkeys(_ROLES["ratings"] + _ROLES["essays"]))
            if role in _ROLES[table]:
                columns[role] = name
        return _Wishes(columns, list(self.keep or ()), ReadOptions.parse(_meant_for(table, self.read)))


@dataclass
class _Wishes:
    """The options that apply to one table."""

    columns: dict[str, str]
    keep: list[str]
    options: "ReadOptions"


def _meant_for(table: str, pairs: list[str] | None) -> list[str]:
    """`essays.id=X` is for the essays alone, `ratings.id=X` for the ratings; either outweighs a plain `id=X`."""
    prefixes = tuple(f"{name}." for name in _ROLES)
    plain = [pair for pair in pairs or () if not pair.startswith(prefixes)]
    return plain + [pair.removeprefix(f"{table}.") for pair in pairs or () if pair.startswith(f"{table}.")]


def _where_present(read: "Callable[[], _T]", wishes: _Wishes, optional: set[str]) -> tuple[_T, set[str]]:
    """Read a table, dropping from `wishes` the optional columns that it lacks. Returns those too."""
    from equimark.files import MissingColumnError

    lacking: set[str] = set()
    while True:
        try:
            return read(), lacking
        except MissingColumnError as error:
            if error.name not in optional - lacking:
                raise
            lacking.add(error.name)
            wishes.columns = {role: name for role, name in wishes.columns.items() if name != error.name}
            wishes.keep = [name for name in wishes.keep if name != error.name]
