"""Essays and marks that a program hands over as named values, so that nothing about their layout is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from equimark import files
from equimark.core.errors import DataError
from equimark.core.essays import Essays
from equimark.core.ratings import Ratings
from equimark.core.reading import Reading
from equimark.core.rubric import Rubric
from equimark.files.formats.sources import Named
from equimark.files.layout.layouts import RATING_ROLES
from equimark.files.values.names import clean_name
from equimark.files.values.prose import normalise


def submitted_essays(rows: Sequence[Mapping[str, str | None]]) -> Essays:
    """Texts and prompts are tidied as those in a file are. IDs stay as given, and no essay is left out."""
    table = {"id": [row["id"] for row in rows]}
    for role, tidy in (("text", normalise), ("prompt", clean_name), ("prompt_text", normalise)):
        if role == "text" or any(row[role] for row in rows):
            table[role] = [tidy(row[role] or "") for row in rows]
    return Essays(pd.DataFrame(table, dtype=str), reading=Reading("essays"))


def submitted_ratings(
    rows: Sequence[Mapping[str, str | None]], scale: str | None, most_levels: int, rubric: Rubric | None
) -> Ratings:
    """Read as a long table is. Rows count from 1, and those left out are listed among the warnings."""
    frame = pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all")
    columns = {role: role if role in frame else "none" for role in RATING_ROLES}
    options = files.ReadOptions(max_levels=most_levels)
    try:
        ratings = files.read_ratings(
            Named(frame, "ratings"), columns=columns, scale=scale, options=options, rubric=rubric
        )
    except DataError as error:
        raise DataError(error.cause, "ratings" if error.row is None else f"ratings[{error.row - 1}]") from None
    left_out = (f"left out, counting from 1: {line}" for line in ratings.reading.left_out_lines())
    return replace(ratings, reading=replace(ratings.reading, warnings=(*ratings.reading.warnings, *left_out)))
