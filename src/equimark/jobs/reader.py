"""Reading a job's inputs as its request asks. A file, a DataFrame and what is already read all count."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from equimark import files
from equimark.core.errors import UsageError, check_choice
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.messages import Hint, Message, Use
from equimark.core.options import Names, names
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.files.formats.sources import Source
from equimark.files.rubrics import read_rubric
from equimark.files.shares import Shares
from equimark.files.values.headers import meaning
from equimark.jobs.options import ReadsTables, UsesRubric

_ROLES = {
    "ratings": ("id", "rater", "score", "item", "time", "prompt", "facet"),
    "essays": ("id", "text", "prompt", "score", "writer", "prompt_text", "rater"),
}
_Read = TypeVar("_Read", Essays, Ratings)


@dataclass
class TableOptions:
    """The options that apply to one table, as the readers take them."""

    columns: dict[str, str]
    keep: list[str]
    options: files.ReadOptions
    scale: Scale | str | None


def rubric_of(request: ReadsTables) -> Rubric | None:
    if not isinstance(request, UsesRubric) or request.rubric is None:
        return None
    if request.scale:
        raise UsageError("the rubric states the scales, so leave out ", Hint("scale"))
    return read_rubric(request.rubric)


def grades_of(request: ReadsTables) -> Grades | None:
    """The request's own grades, or else its rubric's. `Grades.on` turns them the way of a scale."""
    rubric = rubric_of(request)
    return Grades.parse(request.grades) if request.grades is not None else rubric.grades if rubric else None


def pairs(given: Mapping[str, object] | Names | None) -> list[str]:
    """Settings as `NAME=VALUE`, the way in which the command line has them."""
    return [f"{name}={value}" for name, value in given.items()] if isinstance(given, Mapping) else names(given)


def options_for(table: str, request: ReadsTables) -> TableOptions:
    """The options for the `essays` or the `ratings`. `essays.id=X` is for the essays alone, and outweighs `id=X`."""

    def meant(given: Mapping[str, object] | Names | None) -> list[str]:
        plain = [pair for pair in pairs(given) if not pair.startswith(("essays.", "ratings."))]
        return plain + [pair.removeprefix(f"{table}.") for pair in pairs(given) if pair.startswith(f"{table}.")]

    columns: dict[str, str] = {}
    for pair in meant(request.columns):
        role, equals, name = pair.partition("=")
        if not equals:
            raise UsageError(f"can't read the column {pair!r}; write it as in ", Hint("columns", "Marker", "rater"))
        check_choice("role", role, dict.fromkeys(_ROLES["ratings"] + _ROLES["essays"]))
        if role in _ROLES[table]:
            columns[role] = f"{columns[role]}+{name}" if role == "facet" and role in columns else name
    given = request.options
    options = given if isinstance(given, files.ReadOptions) else files.ReadOptions.parse(meant(given))
    return TableOptions(columns, names(request.keep), options, request.scale)


class Reader:
    """Reads essays and ratings. A column that either table could have need only be in one of them."""

    def __init__(self, request: ReadsTables, essays: Essays | Source | None, ratings: Ratings | Source | None) -> None:
        self._request, self._essays, self._ratings = request, essays, ratings
        self.rubric = rubric_of(request)
        self.for_essays, self.for_ratings = options_for("essays", request), options_for("ratings", request)
        if all(isinstance(given, Essays | Ratings | None) for given in (essays, ratings)):
            for name in ("scale", "columns", "keep", "options"):
                if getattr(request, name):
                    raise UsageError("the tables are already read, so give ", Hint(name), " to the function that reads")

    def ratings(self) -> Ratings:
        """The ratings alone."""
        return self.announce(self._ratings, self.read_ratings())

    def essays(self, *, also_keep: Sequence[str] = ()) -> Essays:
        """The essays alone, without any scores."""
        self.for_essays.keep.extend(also_keep)
        return self.announce(self._essays, self.read_essays(scored=False))

    def batches(self, offer: Callable[[Shares], None] | None = None) -> Iterator[Essays]:
        """The essays alone, a batch at a time. `offer` is that of `iter_essays`."""
        if isinstance(self._essays, Essays):
            yield from self._essays.batches(500)
            return
        source, own = _given(self._essays), self.for_essays
        for batch in files.iter_essays(source, columns=own.columns, keep=own.keep, options=own.options, offer=offer):
            yield self.announce(self._essays, batch)

    def both(
        self,
        *,
        also_keep: Sequence[str] = (),
        more: Callable[[Essays, Ratings], tuple[Essays, Ratings]] | None = None,
        more_alone: Callable[[Essays], Essays] = lambda essays: essays,
        traits: Sequence[str] = (),
    ) -> tuple[Essays, Ratings | None]:
        """The essays, and the ratings or else the essays' own scores and `traits`.

        `more` may read either again, and `more_alone` the essays that come without ratings.
        """
        for_essays, for_ratings, ratings = self.for_essays, self.for_ratings, None
        shared = set(for_essays.keep) - set(also_keep)
        for_essays.keep.extend(also_keep)
        if self._ratings is None:
            essays = _with_unused_raters(more_alone(self.read_essays(scored=True, traits=traits)))
        else:
            shared |= {
                for_essays.columns[r]
                for r in ("id", "prompt")
                if r in for_essays.columns and for_essays.columns[r] == for_ratings.columns.get(r)
            }
            if isinstance(self._ratings, Ratings):
                shared &= set(() if self._ratings.kept is None else self._ratings.kept)
            essays, lacking = _where_present(lambda: self.read_essays(scored=False), for_essays, shared)
            ratings, _ = _where_present(self.read_ratings, for_ratings, shared - lacking)
            essays, ratings = more(essays, ratings) if more else (essays, ratings)
        return self.announce(self._essays, essays), None if ratings is None else self.announce(self._ratings, ratings)

    def read_ratings(self) -> Ratings:
        if not isinstance(self._ratings, Ratings):
            return files.read_ratings(_given(self._ratings), rubric=self.rubric, **vars(self.for_ratings))
        if self.rubric is None or self.rubric == self._ratings.rubric:
            return self._ratings
        return files.held_to_rubric(self._ratings, self.rubric)

    def read_essays(self, *, scored: bool, traits: Sequence[str] = ()) -> Essays:
        if isinstance(self._essays, Essays):
            return self._essays
        source, rubric = _given(self._essays), self.rubric if self._ratings is None else None
        return files.read_essays(source, scored=scored, traits=traits, rubric=rubric, **vars(self.for_essays))

    def announce(self, source: object, read: _Read) -> _Read:
        """What was read, once the request has heard how; unless it came already read."""
        if not isinstance(source, Essays | Ratings):
            self._request.on_read(read.reading)
        return read


def _given(source: Source | None) -> Source:
    if source is None:
        raise UsageError("expected a path or a DataFrame, not None")
    return source


def _with_unused_raters(essays: Essays) -> Essays:
    """With a warning if a column names raters."""
    reading = essays.reading
    raters = [name for name in reading.unused if meaning(name).kind == "rater"]
    advice = (" is not used. To adjust for raters, ", Use("ratings"), " with the same table.")
    warnings = (*reading.warnings, *(Message(f"The column {name!r}", *advice) for name in raters[:1]))
    return replace(essays, reading=replace(reading, warnings=warnings))


def _where_present(read: Callable[[], _Read], table: TableOptions, optional: set[str]) -> tuple[_Read, set[str]]:
    """A table, and the optional columns that it lacks. Those are dropped from its options."""
    lacking: set[str] = set()
    while True:
        try:
            return read(), lacking
        except files.MissingColumnError as error:
            if error.name not in optional - lacking:
                raise
            lacking.add(error.name)
            table.columns = {role: name for role, name in table.columns.items() if name != error.name}
            table.keep = [name for name in table.keep if name != error.name]
