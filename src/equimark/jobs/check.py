"""`check`: how the files are read, who marked what, and what is wrong."""

from dataclasses import dataclass, replace

import pandas as pd

from equimark.core.errors import DataError, UsageError
from equimark.core.essays import Essays
from equimark.core.messages import Hint
from equimark.core.ratings import Ratings
from equimark.core.reading import Reading
from equimark.core.wording import about_prompt, count, listing
from equimark.jobs.reader import Reader, grades_of
from equimark.jobs.requests import CheckRequest
from equimark.jobs.result import Glance, Result
from equimark.moderation.matching import with_essay_ids
from equimark.raters import describe_design

_MOST_NAMES, _MOST_LEVELS = 12, 13


@dataclass(frozen=True)
class Part:
    """One paragraph of what `check` found."""

    title: str
    facts: list[tuple[str, str]]
    """Labels and their values. An empty label goes on from the one before."""
    warnings: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Result):
    """The `ratings` and `essays` as they were read, and what was found in them. `print` shows all of it."""

    ratings: Ratings | None
    essays: Essays | None
    parts: list[Part]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for part in self.parts for warning in part.warnings)

    def glance(self) -> Glance:
        tables = {part.title: pd.DataFrame(part.facts, columns=["", "Found"]) for part in self.parts}
        found = f"{count(len(self.warnings), 'warning')}." if self.warnings else "No problems found."
        return Glance("Check", [found], tables)

    def __str__(self) -> str:
        lines = [
            "\n".join([part.title, *(f"  {label:<10} {text}" for label, text in part.facts)]) for part in self.parts
        ]
        return "\n\n".join([*lines, *self.glance().facts])


def run(request: CheckRequest) -> Inspection:
    if request.essays is None and request.ratings is None:
        raise UsageError("name a table of marks, or essays with ", Hint("essays"), ", or both")
    grades_of(request)
    reader = Reader(replace(request, on_read=lambda reading: None), request.essays, request.ratings)
    essays, ratings = (None, reader.ratings()) if request.essays is None else reader.both()
    parts = []
    if ratings is not None:
        parts += [_reading("Ratings", ratings.reading), *(_design(*own) for own in ratings.by_prompt().items())]
    if essays is not None:
        parts += [_reading("Essays", essays.reading), _texts(essays)]
    if ratings is not None and essays is not None:
        parts.append(_together(ratings, essays))
    return Inspection(ratings, essays, parts)


def _reading(title: str, reading: Reading) -> Part:
    def rows(label: str, lines: list[str]) -> list[tuple[str, str]]:
        return [("" if number else label, line) for number, line in enumerate(lines)]

    roles = [f"{role} = {name}" for role, name in reading.columns.items()]
    facts = [("Read as", reading.form), *rows("Columns", roles)]
    if reading.unused:
        facts.append(("Not used", listing(reading.unused, _MOST_NAMES)))
    facts += rows("Left out", reading.left_out_lines())
    return Part(f"{title}: {reading.source}", facts, list(reading.warnings))


def _span(numbers: "pd.Series[int]", noun: str) -> str:
    low, high = int(numbers.min()), int(numbers.max())
    return count(low, noun) if low == high else f"{low:,} to {high:,} {noun}s (median {numbers.median():,.10g})"


def _design(prompt: str | None, ratings: Ratings) -> Part:
    design, table = describe_design(ratings), ratings.table
    facts, warnings = [("Raters", listing(design.ratings_per_rater.index, _MOST_NAMES))], list(design.warnings)
    if "item" in table:
        facts.append(("Items", f"{count(design.n_items, 'item')}: {listing(table['item'].unique(), _MOST_NAMES)}"))
    try:
        scale, used = ratings.scale, table["score"].value_counts().sort_index()
        facts.append(("Scale", f"{scale} ({'as stated' if ratings.declared_scale else 'from the marks'})"))
        if len(used) <= _MOST_LEVELS:
            facts.append(("Marks", ", ".join(f"{scale.label(mark)} ×{used[mark]:,}" for mark in used.index)))
    except DataError as error:
        warnings.insert(0, error.cause)
    facts += [
        ("Per essay", _span(design.raters_per_essay, "rater")),
        ("Per rater", _span(design.ratings_per_rater, "rating")),
        ("Panels", "1: all raters are linked" if design.n_panels == 1 else f"{design.n_panels:,}, not linked"),
    ]
    if "time" in table and table["time"].notna().any():
        ends = (str(end).removesuffix(".0").removesuffix(" 00:00:00") for end in table["time"].agg(["min", "max"]))
        facts.append(("Time", " to ".join(ends)))
    sizes = f"{count(len(table), 'rating')} of {count(design.n_essays, 'essay')} by {count(design.n_raters, 'rater')}"
    title = "Design" if prompt is None else f"Prompt {prompt}"
    return Part(f"{title}: {sizes}", facts, [about_prompt(prompt, warning) for warning in warnings])


def _texts(essays: Essays) -> Part:
    table, lengths = essays.table, essays.table["text"].str.len()
    unreadable = table["problem"] != "" if "problem" in table else table["id"] == ""
    facts, empty = [("IDs", listing(table["id"]))], table["id"][(lengths == 0) & ~unreadable]
    if lengths.any():
        facts.append(("Length", _span(lengths[lengths > 0], "character")))
    if unreadable.any():
        facts.append(("Unreadable", f"{int(unreadable.sum()):,}: {listing(table['id'][unreadable], _MOST_NAMES)}"))
    for prompt, part in essays.by_prompt().items():
        if prompt is not None or len(part.scores.columns):
            found = [count(len(part), "essay"), *(_scores(part, str(trait)) for trait in part.scores)]
            facts.append(("Scores" if prompt is None else f"Prompt {prompt or '(blank)'}", ", ".join(found)))
    warning = f"There is no text in {count(len(empty), 'essay')}: {listing(empty, _MOST_NAMES)}"
    return Part(f"Found: {count(len(essays), 'essay')}", facts, [warning] if len(empty) else [])


def _scores(essays: Essays, trait: str) -> str:
    n = int(essays.scores[trait].notna().sum())
    try:
        return f"{n:,} scored on the scale {essays.scale(trait)}"
    except DataError:
        return f"{n:,} scored, all alike" if n else "none scored"


def _together(ratings: Ratings, essays: Essays) -> Part:
    """Which essays have both text and ratings, matched as training matches them."""
    try:
        ratings, warnings = with_essay_ids(essays, ratings)
    except DataError as error:
        warnings = [error.message]
    written, rated = dict.fromkeys(essays.ids), dict.fromkeys(ratings.table["id"].unique())
    unrated, textless = [name for name in written if name not in rated], [name for name in rated if name not in written]
    loose = {_loosely(essay): essay for essay in unrated}
    if near := [f"{essay!r} and {loose[_loosely(essay)]!r}" for essay in textless if _loosely(essay) in loose]:
        warnings.append(f"Some IDs in the two tables nearly match, but must be the same text: {'; '.join(near[:5])}")
    if "prompt" in ratings.table and "prompt" in essays.table:
        both = essays.table[["id", "prompt"]].merge(ratings.table[["id", "prompt"]].drop_duplicates(), on="id")
        agree = (both["prompt_x"] == both["prompt_y"]).groupby(both["id"], sort=False).any()
        if len(ids := agree.index[~agree]):
            warnings.append(f"The two tables give different prompts for {count(len(ids), 'essay')}: {listing(ids)}")
    facts = [
        (label, f"{len(names):,}" + (f" ({listing(names, _MOST_NAMES)})" if names else ""))
        for label, names in (("Essays without ratings:", unrated), ("Rated essays without text:", textless))
    ]
    return Part(f"Together: {count(len(written) - len(unrated), 'essay')} with both text and ratings", facts, warnings)


def _loosely(essay: str) -> str:
    """An ID without its case, spaces, leading zeros and file ending."""
    stem, _, ending = essay.casefold().rpartition(".")
    name = stem if ending in ("txt", "md", "html", "docx", "pdf") else essay.casefold()
    return "".join(filter(str.isalnum, name)).lstrip("0")
