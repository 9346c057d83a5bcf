"""From ratings to markings: one total for each essay and rater, and the rules for which of them count."""

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.moderation.markings import LINES, means

RULES = ("mean", "closest", "last")


def total_scale(ratings: Ratings) -> Scale:
    """The scale of a total: the rubric's, or without one that of a single mark, since marks are then averaged."""
    return ratings.rubric.scale if ratings.rubric else ratings.scale


def facet_names(ratings: Ratings) -> list[str]:
    """The further facets, under names that no other column of the markings has."""
    taken = (*LINES, "id", "total", "weight", "order", "share", "corrected", "part", "portion", "counts")
    return [] if ratings.facets is None else [f"{name}_" if name in taken else str(name) for name in ratings.facets]


def is_complete(ratings: Ratings) -> Bools:
    """By rating: whether its essay has a mark on every criterion of the rubric, from whichever raters."""
    if ratings.rubric is None:
        return np.ones(len(ratings), dtype=bool)
    covered = ratings.table.groupby("id", sort=False)["item"].transform("nunique")
    return covered.eq(len(ratings.rubric.criteria)).to_numpy()


def markings_of(ratings: Ratings) -> pd.DataFrame:
    """One prompt's markings: `id`, `rater`, the further facets, `total`, `weight` and `order` (later is higher).

    Where an essay's items were not all marked by the same raters, it falls into parts that were, so that like is
    compared with like. `part` numbers them (0 is a whole essay), `portion` is a part's share of the essay, and its
    totals are stretched to the whole scale. Essays that lack a criterion of the rubric altogether are left out.
    """
    complete = is_complete(ratings)
    ratings = ratings if complete.all() else ratings.select(complete)
    table, keys = ratings.table, ratings.table[["id", "rater"]]
    if ratings.facets is not None:
        keys = keys.join(ratings.facets.set_axis(facet_names(ratings), axis=1).replace("", None))
    order, marks = _order(table), table["score"].to_numpy(float)
    if "item" not in table or table.empty:
        alike = {"weight": 1.0, "part": 0, "portion": 1.0}  # which then take no memory
        own = {"total": marks, "order": order} | {name: np.broadcast_to(alike[name], len(marks)) for name in alike}
        return pd.DataFrame({**keys, **own}, copy=False)
    marking = keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
    (essay, _), (item, names) = pd.factorize(table["id"]), pd.factorize(table["item"])
    cell, own_cell = _pairs(essay, item), _pairs(marking, item)
    part = _parts(essay, cell, marking, own_cell)
    if ratings.rubric:
        marks, size = _on_total_scale(ratings.rubric, marks, item, names)
        weight, mass = size / np.bincount(own_cell)[own_cell], size / np.bincount(cell)[cell]
    else:
        weight = 1 / np.bincount(essay, 1 / np.bincount(cell)[cell])[essay]
        mass = 1 / np.bincount(essay)[essay]
    row, script = _pairs(marking, part), _pairs(essay, part)
    first, latest = np.unique(row, return_index=True)[1], np.zeros(row.max() + 1)
    np.maximum.at(latest, row, order)
    columns = {"total": means(row, marks, weight).round(10), "weight": np.bincount(row, weight).round(12)}
    portion = np.bincount(script, mass)[script[first]]
    return keys.iloc[first].reset_index(drop=True).assign(**columns, order=latest, part=part[first], portion=portion)


def _pairs(first: Ints, second: Ints) -> Ints:
    """A number for each different pair, in order of appearance."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]


def _parts(essay: Ints, cell: Ints, marking: Ints, own_cell: Ints) -> Ints:
    """By rating: 0 if all of its essay's items have the same markings, and otherwise a number for that set of them."""
    tags = np.random.default_rng(0).integers(1, 2**40, marking.max() + 1)
    once, signature = np.unique(own_cell, return_index=True)[1], np.zeros(cell.max() + 1, dtype=np.int64)
    np.add.at(signature, cell[once], tags[marking[once]])
    part = _pairs(essay, pd.factorize(signature)[0][cell])
    n_parts = np.bincount(essay[np.unique(part, return_index=True)[1]])
    return np.where(n_parts[essay] > 1, part + 1, 0)


def _on_total_scale(rubric: Rubric, marks: Floats, item: Ints, names: pd.Index) -> tuple[Floats, Floats]:
    """By rating: the total that stands as high on its scale as the mark does, and its criterion's share of a total."""
    criteria, scale = [rubric.criteria[rubric.names.index(name)] for name in names], rubric.scale
    low, high, weight = np.array([(own.scale.minimum, own.scale.maximum, own.weight) for own in criteria])[item].T
    width = scale.maximum - scale.minimum
    return scale.minimum + width * (marks - low) / (high - low), weight * (high - low) / width


def _order(table: pd.DataFrame) -> Floats:
    """The rank of each rating by its time, and otherwise by its place in the file."""
    if "time" not in table or table["time"].isna().any():
        return np.arange(len(table), dtype=float)
    return table["time"].rank(method="first").to_numpy(float)


def resolved(markings: pd.DataFrame, rule: str) -> Bools:
    """By marking: whether it counts in its essay's mark. A rule applies to each part with three raters or more.

    `last` keeps the latest rater's. `closest` keeps the two raters whose totals are nearest to each other, and any
    that are as near.
    """
    counts = np.ones(len(markings), dtype=bool)
    if rule == "mean":
        return counts
    scripts = markings.reset_index(drop=True).assign(id=markings.groupby(["id", "part"]).ngroup().to_numpy())
    third = scripts[scripts.groupby("id")["rater"].transform("nunique") > 2]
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


def raw_totals(markings: pd.DataFrame) -> "pd.Series[float]":
    """By `id`: the total that these markings give, uncorrected."""
    share = markings["weight"] / markings.groupby(["id", "part"])["weight"].transform("sum") * markings["portion"]
    return (markings["total"] * share).groupby(markings["id"]).sum()
