"""What lies behind the scores.csv of `adjust`: its scale and rubric, and the marks by criterion with their comments."""

import json
import os
from dataclasses import dataclass, field, replace

import pandas as pd

from equimark import files
from equimark.core.errors import DataError
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.files.comments import Remarks, is_comment, named_columns
from equimark.files.formats.sources import Source
from equimark.files.inputs import at_home, note_read
from equimark.files.returned import Scored, read_scored
from equimark.files.table import Cells, shown
from equimark.jobs.reader import TableOptions
from equimark.moderation.issued import ModerationSettings
from equimark.moderation.totals import markings_of, raw_totals, resolved
from equimark.moderation.voters import counted
from equimark.scoring.final_marks import KnownScales
from equimark.scoring.gradebook import Basis


@dataclass(frozen=True)
class Moderated:
    """How the marks were moderated, as far as it is known."""

    scales: KnownScales = field(default_factory=dict)
    rubric: Rubric | None = None
    settings: ModerationSettings = field(default_factory=ModerationSettings)
    grades: str | None = None


@dataclass(frozen=True, eq=False)
class MarksGiven:
    """The marks that count in the moderated ones."""

    rubric: Rubric | None
    criteria: dict[str, dict[str, float]]
    """By essay, each criterion's mean."""
    remarks: Remarks
    warnings: tuple[str, ...]


def how_moderated(scores: Source, basis: Basis) -> Moderated:
    """What the user has stated, and otherwise what the summary.json beside `adjust`'s table says."""
    how = _summary_beside(scores, basis.scored)
    is_overruled = how.rubric and any(own and own.maximum != how.rubric.scale.maximum for own in basis.scales)
    return replace(how, rubric=basis.rubric or (None if is_overruled else how.rubric))


def as_moderated(scores: Source) -> Moderated:
    """What the summary.json beside a table of scores says, if `adjust` wrote both."""
    if isinstance(scores, str | os.PathLike) and at_home(scores).with_name("summary.json").is_file():
        return _summary_beside(scores, read_scored(scores))
    return Moderated()


def _summary_beside(scores: Source, scored: Scored) -> Moderated:
    """A summary that is of other essays, or can't be read, tells nothing."""
    if not scored.is_moderated or not isinstance(scores, str | os.PathLike):
        return Moderated()
    path = at_home(scores).with_name("summary.json")
    try:
        summary = json.loads(path.read_bytes())
        note_read(path)
        if summary["n_essays"] != len(scored.table):
            return Moderated()
        parts = {prompt: own["moderation"] for prompt, own in (summary.get("prompts") or {None: summary}).items()}
        scales = {prompt: (Scale.from_json(own["scale"]), own["scale_stated"]) for prompt, own in parts.items()}
        first = next(iter(parts.values()))
        is_shared = first["rubric"] and all(own["rubric"] == first["rubric"] for own in parts.values())
        grades = first["grades"] if all(own["grades"] == first["grades"] for own in parts.values()) else None
        settings = ModerationSettings(None, tuple(first["observers"]), first["resolve"], first["drop_self_marks"])
        return Moderated(scales, Rubric.from_json(first["rubric"]) if is_shared else None, settings, grades)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return Moderated()


def marks_given(
    source: Ratings | Source, own: TableOptions, comment: str | None, scored: Scored, how: Moderated
) -> MarksGiven:
    """Read as `adjust` read them. An essay whose marks don't give its `raw_total` gets no levels and no comments."""

    def read(keep: list[str]) -> Ratings:
        if isinstance(source, Ratings):
            return source
        asked = replace(own, keep=[*own.keep, *keep], scale=None if how.rubric else own.scale)
        return files.read_ratings(source, rubric=how.rubric, **vars(asked))

    if isinstance(source, Ratings):
        spare = [] if source.kept is None else list(source.kept.columns)
        names = [name for name in spare if (is_comment(name) if comment is None else name in named_columns(comment))]
    else:
        names = list(filter(is_comment, read([]).reading.unused)) if comment is None else named_columns(comment)
    ratings = read(names)
    ratings, totals = _counting(ratings, how.settings)
    issued = scored.table.set_index("id")["raw_total"].dropna()
    fits = (totals.reindex(issued.index) - issued).abs() <= 0.006
    if not fits.any():
        raise DataError(f"these are not the marks from which {scored.reading.source} was made", ratings.reading.source)
    ratings = ratings.select(ratings.table["id"].isin(issued.index[fits]).to_numpy())
    table, criteria = ratings.table, dict[str, dict[str, float]]()
    if "item" in table:
        for essay, marks in table.groupby("id", sort=False):
            means = marks.groupby("item", sort=False)["score"].mean()
            criteria[str(essay)] = {
                str(n): float(means[n]) for n in (ratings.rubric.names if ratings.rubric else means.index)
            }
    columns = [] if ratings.kept is None else [(name, Cells.of(ratings.kept[name].tolist())) for name in names]
    items = table["item"].tolist() if "item" in table and table["item"].nunique() > 1 else []
    remarks = Remarks(
        ratings.reading.source, Cells.of(table["id"].tolist()), items, columns, bool(ratings.reading.pupils)
    )
    others = [shown(essay) for essay in issued.index[~fits]]
    warning = f"{remarks.source} doesn't give the totals that were moderated, and is not used, for {listing(others)}."
    return MarksGiven(ratings.rubric, criteria, remarks, (warning,) if others else ())


def _counting(ratings: Ratings, settings: ModerationSettings) -> "tuple[Ratings, pd.Series[float]]":
    """The ratings that count, and each essay's raw total."""
    ratings, _ = counted(ratings, settings)
    ratings = ratings.select(~ratings.table["rater"].isin(settings.observers).to_numpy())
    markings = markings_of(ratings)
    markings = markings[resolved(markings, settings.resolve)]
    pairs, kept = (pd.MultiIndex.from_frame(own[["id", "rater"]]) for own in (ratings.table, markings))
    return ratings.select(pairs.isin(kept)), raw_totals(markings)
