"""`equimark check`: what was read, the rating design, and what is wrong with it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from equimark.cli import console
from equimark.cli.options import TableOptions
from equimark.core.errors import DataError, UsageError
from equimark.core.wording import count, listing

if TYPE_CHECKING:
    import pandas as pd

    from equimark.core.essays import Essays
    from equimark.core.ratings import Ratings
    from equimark.core.reading import Reading

_MOST_NAMES = 12
_MOST_LEVELS = 13


def check(
    tables: TableOptions,
    ratings: Annotated[Path | None, Argument(metavar="RATINGS", help="A table of marks.", show_default=False)] = None,
    essays: Annotated[
        Path | None, Option("--essays", metavar="ESSAYS", help="A table, folder or zip of essays.")
    ] = None,
) -> None:
    """Show how your files are read, who marked what, and what is wrong. Writes nothing."""
    tables.boundaries()
    if essays is not None:
        texts, marks = tables.quiet_both(essays, ratings)
    elif ratings is not None:
        texts, marks = None, tables.quiet_ratings(ratings)
    else:
        raise UsageError("name a table of marks, or essays with --essays, or both")
    problems = []
    if marks is not None:
        problems += _show_ratings(marks)
    if texts is not None:
        problems += _show_essays(texts)
    if marks is not None and texts is not None:
        problems += _show_match(marks, texts)
    console.say(f"{count(len(problems), 'warning')}." if problems else "No problems found.")
    sys.stdout.flush()
    console.warn(problems)


def _line(label: str, text: str) -> None:
    console.say(f"  {label:<11}{text}")


def _show_reading(title: str, reading: "Reading") -> None:
    console.say(f"{title}: {reading.source}")
    _line("Read as", reading.form)
    for number, (role, column) in enumerate(reading.columns.items()):
        _line("" if number else "Columns", f"{role} = {column}")
    if reading.unused:
        _line("Not used", listing(reading.unused, _MOST_NAMES))
    for number, line in enumerate(reading.left_out_lines()):
        _line("" if number else "Left out", line)


def _span(numbers: "pd.Series[int]", noun: str) -> str:
    low, high = int(numbers.min()), int(numbers.max())
    return count(low, noun) if low == high else f"{low:,} to {high:,} {noun}s (median {numbers.median():,.10g})"


def _show_ratings(ratings: "Ratings") -> list[str]:
    from equimark.raters import describe_design

    _show_reading("Ratings", ratings.reading)
    problems = list(ratings.reading.warnings)
    for prompt, part in ratings.by_prompt().items():
        design, table = describe_design(part), part.table
        counts = (count(len(part), "rating"), count(design.n_essays, "essay"), count(design.n_raters, "rater"))
        console.say(f"{'Design' if prompt is None else f'Prompt {prompt}'}: {counts[0]} of {counts[1]} by {counts[2]}")
        _line("Raters", listing(design.ratings_per_rater.index, _MOST_NAMES))
        if "item" in table:
            _line("Items", f"{count(design.n_items, 'item')}: {listing(table['item'].unique(), _MOST_NAMES)}")
        found = [*_show_scale(part), *design.warnings]
        _line("Per essay", _span(design.raters_per_essay, "rater"))
        _line("Per rater", _span(design.ratings_per_rater, "rating"))
        _line("Panels", "1: all raters are linked" if design.n_panels == 1 else f"{design.n_panels:,}, not linked")
        if "time" in table and table["time"].notna().any():
            ends = (str(end).removesuffix(".0").removesuffix(" 00:00:00") for end in table["time"].agg(["min", "max"]))
            _line("Time", " to ".join(ends))
        problems += [text if prompt is None else f"prompt {prompt}: {text}" for text in found]
    console.say()
    return problems


def _show_scale(ratings: "Ratings") -> list[str]:
    try:
        scale = ratings.scale
    except DataError as error:
        return [error.cause]
    _line("Scale", f"{scale} ({'as stated' if ratings.declared_scale else 'from the marks; --scale sets it'})")
    used = ratings.table["score"].value_counts().sort_index()
    if len(used) <= _MOST_LEVELS:
        _line("Marks", ", ".join(f"{scale.label(mark)} ×{n:,}" for mark, n in zip(used.index, used, strict=True)))
    return []


def _show_essays(essays: "Essays") -> list[str]:
    _show_reading("Essays", essays.reading)
    problems = list(essays.reading.warnings)
    table = essays.table
    unreadable = table["problem"] != "" if "problem" in table else table["id"] == ""
    empty = table["id"][(table["text"] == "") & ~unreadable]
    _line("Found", f"{count(len(essays), 'essay')}: {listing(table['id'])}")
    lengths = table["text"].str.len()
    if lengths.any():
        _line("Length", _span(lengths[lengths > 0], "character"))
    if unreadable.any():
        _line("Unreadable", f"{int(unreadable.sum()):,}: {listing(table['id'][unreadable], _MOST_NAMES)}")
    if len(empty):
        problems.append(f"no text in {count(len(empty), 'essay')}: {listing(empty, _MOST_NAMES)}")
    for prompt, part in essays.by_prompt().items():
        if prompt is not None or len(part.scores.columns):
            where = "Scores" if prompt is None else f"Prompt {prompt or '(blank)'}"
            _line(f"{where} ", ", ".join([count(len(part), "essay"), *(_scores(part, trait) for trait in part.scores)]))
    console.say()
    return problems


def _scores(essays: "Essays", trait: object) -> str:
    n = int(essays.scores[str(trait)].notna().sum())
    try:
        return f"{n:,} scored on the scale {essays.scale(str(trait))}"
    except DataError:
        return f"{n:,} scored, all alike" if n else "none scored"


def _show_match(ratings: "Ratings", essays: "Essays") -> list[str]:
    written, rated = dict.fromkeys(essays.ids), dict.fromkeys(ratings.table["id"].unique())
    unrated = [essay for essay in written if essay not in rated]
    textless = [essay for essay in rated if essay not in written]
    console.say(f"Together: {count(len(written) - len(unrated), 'essay')} with both text and ratings")
    for label, ids in (("Essays without ratings", unrated), ("Rated essays without text", textless)):
        console.say(f"  {label}: {len(ids):,}" + (f" ({listing(ids, _MOST_NAMES)})" if ids else ""))
    console.say()
    loose = {_loosely(essay): essay for essay in unrated}
    near = [f"{essay!r} and {loose[_loosely(essay)]!r}" for essay in textless if _loosely(essay) in loose]
    if near:
        return [f"some IDs in the two tables nearly match, but must be the same text: {'; '.join(near[:5])}"]
    if len(unrated) == len(written):
        return ["no ID is in both tables; name the right columns with --column ratings.id=NAME or essays.id=NAME"]
    return _other_prompts(ratings, essays)


def _loosely(essay: str) -> str:
    """An ID without its case, spaces, leading zeros and file ending."""
    stem, _, ending = essay.casefold().rpartition(".")
    name = stem if ending in ("txt", "md", "html", "docx", "pdf") else essay.casefold()
    return "".join(filter(str.isalnum, name)).lstrip("0")


def _other_prompts(ratings: "Ratings", essays: "Essays") -> list[str]:
    if "prompt" not in ratings.table or "prompt" not in essays.table:
        return []
    both = essays.table[["id", "prompt"]].merge(ratings.table[["id", "prompt"]].drop_duplicates(), on="id")
    agree = (both["prompt_x"] == both["prompt_y"]).groupby(both["id"], sort=False).any()
    ids = agree.index[~agree]
    return [f"the two tables give different prompts for {count(len(ids), 'essay')}: {listing(ids)}"] if len(ids) else []
