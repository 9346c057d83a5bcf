"""Which marks belong to which trait, and which make the overall score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools
from equimark.core.errors import DataError, UsageError, check_choice
from equimark.core.essays import OVERALL, Essays
from equimark.core.messages import Hint, Remedy
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.traits import Traits
from equimark.core.wording import listing, on_prompt
from equimark.files.values.headers import key, meaning, plain_name
from equimark.moderation.matching import scales_differ

_Scales = dict[tuple[str, str | None], Scale | None]


@dataclass(frozen=True, eq=False)
class ByTrait:
    essays: Essays
    """Its `scores` are the traits that come from its columns, and the overall score unless there are ratings."""
    ratings: Ratings | None
    """With a `trait` column. A mark that serves both a trait and the overall score stands twice."""
    traits: Traits
    """With the scales that the files declared too."""
    warnings: tuple[str, ...] = ()


def of_criterion(ratings: Ratings, name: str) -> Bools:
    """Which ratings are of a criterion. It may be one part of an item that joins a task and a criterion."""
    items = ratings.table.get("item", pd.Series("", ratings.table.index))
    tests: list[Callable[[str], bool]] = [
        lambda item: item == name,
        lambda item: bool(key(name)) and _same(item, name),
        lambda item: bool(key(name)) and any(_same(part, name) for part in item.split("/")),
    ]
    found = next(filter(None, (list(filter(test, items.unique())) for test in tests)), [])
    return items.isin(found).to_numpy()


def not_rated(names: Sequence[str], ratings: Ratings | None) -> list[str]:
    """The traits that must come from the essays' own columns."""
    return [name for name in names if ratings is None or not of_criterion(ratings, name).any()]


def criteria_to_read(names: Sequence[str], ratings: Ratings) -> str | None:
    """The columns of marks to ask the reader for, if it took a lone column of scores and left these traits aside."""
    unread = [header for header in ratings.reading.unused if any(_same(header, n) for n in not_rated(names, ratings))]
    if not unread or "item" in ratings.table:
        return None
    return "+".join([ratings.reading.columns["score"], *unread])


def by_trait(essays: Essays, ratings: Ratings | None, traits: Traits) -> ByTrait:
    """The essays and their matched ratings, with each mark under its trait."""
    own = not_rated(traits.names, ratings)
    for name in own:
        if name not in essays.scores:
            cause = f"the essays were read without the trait {name!r}; read them with traits=[{name!r}]"
            raise UsageError(cause if ratings is None else f"{cause}. {criteria_in_words(ratings)}")
    for named in {prompt for _, prompt in traits.scales if prompt is not None}:
        if "prompt" not in essays.table:
            raise UsageError(f"a scale is declared for the prompt {named!r}, but the essays have no prompt column")
        check_choice("prompt", named, essays.table["prompt"].unique().tolist())
    scales: _Scales = {(name, None): essays.declared_scales.get(name) for name in own}
    if ratings is None:
        scales[OVERALL, None] = essays.declared_scales.get(OVERALL)
        essays, totals, warnings = _columns(essays, traits, scales)
    else:
        scales |= {(name, None): ratings.declared_scale for name in (OVERALL, *traits.names) if name not in own}
        essays = replace(essays, scores=essays.scores[own])
        ratings, totals, warnings = _criteria(ratings, traits, [name for name in traits.names if name not in own])
    declared = Traits(traits.names, {**scales, **traits.scales})
    for prompt, parts in totals.items():
        scales[OVERALL, prompt] = traits.scale(OVERALL, None) or _sum([declared.scale(part, prompt) for part in parts])
    result = ByTrait(
        replace(essays, declared_scales={}),
        None if ratings is None else replace(ratings, declared_scale=None, rubric=None),
        Traits(traits.names, {**scales, **traits.scales}),
        tuple(warnings),
    )
    check_scales(result)
    return result


def _same(header: str, name: str) -> bool:
    return key(plain_name(header)) == key(plain_name(name))


def overall_among(names: Sequence[str]) -> list[str]:
    """Those that call themselves the overall mark, or else the score."""
    for kinds in (("overall",), ("score", "summary", "grade")):
        if found := [name for name in names if meaning(name.rpartition("/")[2]).kind in kinds]:
            return found
    return []


def criteria_in_words(ratings: Ratings) -> str:
    criteria = listing(ratings.table["item"].unique(), 20) if "item" in ratings.table else "none"
    return f"The criteria in {ratings.reading.source} are: {criteria}"


def _columns(essays: Essays, traits: Traits, scales: _Scales) -> tuple[Essays, dict[str | None, list[str]], list[str]]:
    """With an overall score on each prompt; the traits that it adds up, on prompts that had none; and warnings."""
    scores = essays.scores.reindex(columns=[OVERALL, *traits.names])
    if OVERALL not in essays.scores and (named := overall_among(traits.names)):
        scores[OVERALL] = scores[named[0]]
        scales |= {(OVERALL, p): scale for (name, p), scale in {**scales, **traits.scales}.items() if name == named[0]}
    totals, warnings = {}, []
    prompts = essays.table.get("prompt", pd.Series("", essays.table.index))
    for name, own in scores.groupby(prompts.to_numpy(), sort=False):
        prompt, parts = str(name) if "prompt" in essays.table else None, own.dropna(axis="columns", how="all")
        if OVERALL not in parts and len(parts.columns):
            scores.loc[own.index, OVERALL] = parts.sum(axis=1, skipna=False)
            totals[prompt] = list(parts.columns)
            summed = f"no overall score{on_prompt(prompt)}, so it is the sum of {listing(parts, 20)}"
            if len(parts.columns) > 1:
                warnings.append(f"There is {summed}.")
                if parts.dropna().empty:
                    cause = f"there is {summed}, but no essay has them all; add a score column, or train each apart"
                    raise DataError(cause, essays.reading.source)
    return replace(essays, scores=scores), totals, warnings


def _criteria(
    ratings: Ratings, traits: Traits, names: Sequence[str]
) -> tuple[Ratings, dict[str | None, list[str]], list[str]]:
    """As `_columns`, for ratings."""
    tables, totals, warnings = [], {}, []
    for prompt, own in ratings.by_prompt().items():
        table = own.table
        rated = {name: table[rows] for name in names if (rows := of_criterion(own, name)).any()}
        declared = {traits.scale(name, prompt) for name in rated}
        if not rated:
            overall = table
        elif named := overall_among(table["item"].unique().tolist()):
            overall = table[table["item"].isin(named)]
        elif len(declared) > 1 or scales_differ(table["score"], table["item"]):
            overall, totals[prompt] = _totals(rated), list(rated)
            warnings.append(
                f"No criterion{on_prompt(prompt)} is an overall mark, and their scales differ, so the overall score is "
                f"each rater's sum of {listing(rated, 20)}."
            )
        else:
            overall = table
            warnings.append(f"No criterion{on_prompt(prompt)} is an overall mark, so the overall score is their mean.")
        tables += [part.assign(trait=name) for name, part in {OVERALL: overall, **rated}.items()]
    return replace(ratings, table=pd.concat(tables, ignore_index=True), kept=None, facets=None), totals, warnings


def _totals(rated: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A rating for each rater who gave an essay every trait."""
    keys = ["id", "rater"]
    marks = [table.groupby(keys, observed=True, sort=False)["score"].mean() for table in rated.values()]
    sums = pd.concat(marks, axis="columns").sum(axis="columns", skipna=False).dropna().rename("score")
    return (
        next(iter(rated.values())).drop_duplicates(keys).drop(columns="score").merge(sums, on=keys).assign(item="sum")
    )


def _sum(scales: Sequence[Scale | None]) -> Scale | None:
    """The scale of a total, where its parts' scales are declared and have one step."""
    known = [scale for scale in scales if scale]
    if len(known) < len(scales) or len({(scale.step, scale.downward) for scale in known}) > 1:
        return None
    low, high = sum(scale.minimum for scale in known), sum(scale.maximum for scale in known)
    return Scale(low, high, known[0].step, downward=known[0].downward)


def check_scales(data: ByTrait) -> None:
    """Raise an error for a mark that is off its trait's scale."""
    essays, ratings = data.essays, data.ratings
    places = essays.table.reindex(columns=["id", "prompt", "row"])
    marks = [(places.assign(score=own, trait=str(name)), essays.reading.source) for name, own in essays.scores.items()]
    if ratings is not None:
        prompts = ratings.table.get("prompt", ratings.table["id"].map(places.set_index("id")["prompt"]))
        marks.append((ratings.table.assign(prompt=prompts), ratings.reading.source))
    for table, source in marks:
        groups: Any = table.dropna(subset="score").groupby(["trait", "prompt"], dropna=False, sort=False)
        for (trait, name), own in groups:
            scale = data.traits.scale(trait, None if pd.isna(name) else name)
            if scale and (off := np.flatnonzero(~scale.holds(own["score"]))).size:
                first = own.iloc[off[0]]
                cause = f"the mark {first['score']:g} for {trait} is not on its scale, {scale}; correct it"
                if not data.traits.rubric:
                    cause += Remedy(", or declare the scale with ", Hint("traits", f"{trait}=MIN:MAX"))
                raise DataError(cause, source, None if pd.isna(first.get("row")) else int(first["row"]))
