"""Marks without an essay and essays without a mark, by the class or other group that is missing as a whole."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from equimark.core.essays import Essays
from equimark.core.ratings import Ratings
from equimark.core.wording import count, listing
from equimark.files.values.headers import meaning
from equimark.moderation.matching import has_ratings, rated, with_essay_ids

_LEAST_GROUP = 3
_ID_START = r"^(.+?)(?:[-_/ .][^-_/ .]+|(?<=\D)\d+)$"


def gaps(essays: Essays, ratings: Ratings) -> list[str]:
    """A warning for each side that lacks its other half. Kept columns, such as a class, help to name it."""
    ratings, _ = with_essay_ids(essays, ratings)
    warnings = []
    textless = ~rated(essays, np.ones(len(essays), dtype=bool), ratings)
    if textless.any():
        ids = ratings.table["id"]
        groups = _groupings(ratings.table, ratings.kept) | {"the essays marked by {}": ratings.table["rater"]}
        which = _named(ids, textless, groups) or listing(ids[textless].unique())
        warnings.append(f"There are marks but no text for {count(ids[textless].nunique(), 'essay')}: {which}.")
    unmarked = ~has_ratings(essays, ratings)
    if unmarked.any() and (which := _named(essays.table["id"], unmarked, _groupings(essays.table, essays.kept))):
        warnings.append(f"There is text but no mark for {which}.")
    return warnings


def _groupings(table: pd.DataFrame, kept: pd.DataFrame | None) -> "dict[str, pd.Series[str]]":
    """Ways to group the rows, the most telling first, each under its wording, in which `{}` is a group's name."""
    columns = {} if kept is None else {str(name): kept[name].set_axis(table.index) for name in kept}
    ranked = sorted(columns, key=lambda name: meaning(name).kind != "background")
    groups = {f"{name.replace('{}', '')} {{}}": columns[name] for name in ranked}
    if "prompt" in table:
        groups["prompt {}"] = table["prompt"]
    if "file" in table:
        groups["the folder {}"] = table["file"].str.extract(r"^(.+)/", expand=False).fillna("")
    return groups | {"the IDs that begin with {}": table["id"].str.extract(_ID_START, expand=False).fillna("")}


def _named(ids: "pd.Series[str]", is_missing: np.ndarray, groupings: "Mapping[str, pd.Series[str]]") -> str:
    """The groups that are missing whole, by the grouping that explains most, and any other IDs; or nothing."""
    best, most, missing = "", 0, pd.Series(is_missing, ids.index)
    for wording, groups in groupings.items():
        is_whole = missing.groupby(groups).transform("all") & (groups != "")
        is_whole &= ids.groupby(groups).transform("nunique") >= _LEAST_GROUP
        if (n := ids[is_whole].nunique()) > most:
            rest = ids[missing & ~ids.isin(ids[is_whole])].unique()
            others = f"; and {listing(rest)}" if len(rest) else ""
            best, most = f"all of {wording.replace('{}', listing(groups[is_whole].unique(), 10))}{others}", n
    return best
