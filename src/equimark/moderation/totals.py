"""From ratings to markings: one total for each essay and rater, and the rules for which of them count."""

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.moderation.markings import LINES, means

RULES = ("mean", "closest", "last")


def total_scale(ratings: Ratings) -> Scale:
    """The scale of a total: the rubric's, or without one that of a single mark, since marks are then averaged."""
    return ratings.rubric.scale if ratings.rubric else ratings.scale


def facet_names(ratings: Ratings) -> list[str]:
    """The further facets, under names that no other column of the markings has."""
    taken = (*LINES, "id", "total", "weight", "order", "share", "corrected")
    return [] if ratings.facets is None else [f"{name}_" if name in taken else str(name) for name in ratings.facets]


def is_complete(ratings: Ratings) -> Bools:
    """By rating: whether its essay has a mark on every criterion of the rubric, from whichever raters."""
    if ratings.rubric is None:
        return np.ones(len(ratings), dtype=bool)
    covered = ratings.table.groupby("id", sort=False)["item"].transform("nunique")
    return covered.eq(len(ratings.rubric.criteria)).to_numpy()


def markings_of(ratings: Ratings) -> pd.DataFrame:
    """One prompt's markings: `id`, `rater`, the further facets, `total`, `weight` and `order` (later is higher).

    An essay's totals, averaged by `weight`, give its raw total. A rater who marked only part of an essay has a weight
    below 1, and a total that allows for how hard that part is. Essays that lack a criterion altogether are left out.
    """
    complete = is_complete(ratings)
    ratings = ratings if complete.all() else ratings.select(complete)
    table, keys = ratings.table, ratings.table[["id", "rater"]]
    if ratings.facets is not None:
        keys = keys.join(ratings.facets.set_axis(facet_names(ratings), axis=1).replace("", None))
    order = _order(table)
    if "item" not in table:
        return keys.assign(total=table["score"].to_numpy(float), weight=1.0, order=order)
    marking = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    values, weight = _as_totals(ratings)
    latest = np.zeros(marking.max(initial=-1) + 1)
    np.maximum.at(latest, marking, order)
    totals, weights = np.round(means(marking, values, weight), 10), np.round(np.bincount(marking, weight), 12)
    first = np.unique(marking, return_index=True)[1]
    return keys.iloc[first].reset_index(drop=True).assign(total=totals, weight=weights, order=latest)


def _order(table: pd.DataFrame) -> Floats:
    """The rank of each rating by its time, and otherwise by its place in the file."""
    if "time" not in table or table["time"].isna().any():
        return np.arange(len(table), dtype=float)
    return table["time"].rank(method="first").to_numpy(float)


def _as_totals(ratings: Ratings) -> tuple[Floats, Floats]:
    """By rating: the total that it suggests, and its part in one whole marking."""
    table, rubric = ratings.table, ratings.rubric
    (essay, _), (item, names), marks = (
        pd.factorize(table["id"]),
        pd.factorize(table["item"]),
        table["score"].to_numpy(float),
    )
    cell, cells = pd.factorize(essay * len(names) + item)
    if rubric is None:
        weight = 1 / np.bincount(cells // len(names))[essay]
    else:
        criteria = [rubric.criteria[rubric.names.index(name)] for name in names]
        spans = np.array([own.weight * (own.scale.maximum - own.scale.minimum) for own in criteria])
        part, per_cell = spans / spans.sum(), np.bincount(cell)[cell]
        marks = marks * (np.array([own.weight for own in criteria]) / part)[item]
        weight = part[item] * means(essay, per_cell.astype(float), part[item] / per_cell)[essay] / per_cell
    usual = means(item, marks)[item]
    return marks - usual + means(essay, usual, weight)[essay], weight


def resolved(markings: pd.DataFrame, rule: str) -> Bools:
    """By marking: whether it counts in its essay's mark. A rule applies to essays with three raters or more.

    `last` keeps the latest rater's. `closest` keeps the two raters whose totals are nearest to each other, and any
    that are as near.
    """
    counts = np.ones(len(markings), dtype=bool)
    if rule == "mean":
        return counts
    third = markings.reset_index(drop=True)[markings.groupby("id")["rater"].transform("nunique").to_numpy() > 2]
    raters = third.groupby(["id", "rater"]).agg(total=("total", "mean"), order=("order", "max")).reset_index()
    if rule == "last":
        kept = raters["order"] == raters.groupby("id")["order"].transform("max")
    else:
        raters = raters.sort_values(["id", "total"])
        totals = raters.groupby("id")["total"]
        gap = pd.concat([totals.diff(), -totals.diff(-1)], axis=1).min(axis=1)
        kept = gap <= gap.groupby(raters["id"]).transform("min") + 1e-9
    pairs = pd.MultiIndex.from_frame(raters.loc[kept, ["id", "rater"]])
    counts[third.index] = pd.MultiIndex.from_frame(third[["id", "rater"]]).isin(pairs)
    return counts
