"""Training on a rubric: each criterion is a trait, and the overall score is their total."""

from dataclasses import replace

import numpy as np
import pandas as pd

from equimark.core.errors import DataError, UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.traits import Traits
from equimark.core.wording import count, listing, on_prompt
from equimark.training.traits import ByTrait, check_scales


def by_criterion(essays: Essays, ratings: Ratings | None, traits: Traits, rubric: Rubric) -> ByTrait:
    """The essays and their matched ratings, with each mark under its criterion, and the totals.

    Each item of the ratings, or else a column of the essays' scores, is named as a criterion.
    """
    traits = _with_criteria(traits, essays, rubric)
    own = [name for name in traits.names if ratings is None or name not in rubric.names]
    if absent := [name for name in own if name not in essays.scores]:
        raise UsageError(f"the essays were read without {listing(absent)}; read them with traits={own!r}")
    scores = essays.scores[own]
    if ratings is None:
        scores = scores.assign(**{OVERALL: rubric.total(dict(essays.scores))})
        warnings = _other_totals(essays, scores[OVERALL])
        marks = essays.scores[list(rubric.names)].notna()
    else:
        totals = _totals(ratings.table, rubric).assign(item="total", trait=OVERALL)
        criteria = ratings.table.assign(trait=ratings.table["item"])[ratings.table["item"] != OVERALL]
        given = pd.crosstab(ratings.table["id"], ratings.table["item"]) > 0
        marks, warnings = given.reindex(index=essays.ids, columns=rubric.names, fill_value=False), []
        table = pd.concat([criteria, totals], ignore_index=True)
        ratings = replace(ratings, table=table, declared_scale=None, kept=None, rubric=None, facets=None)
    warnings += _incomplete(essays, marks.reset_index(drop=True), (ratings or essays).reading.source)
    data = ByTrait(replace(essays, scores=scores, declared_scales={}), ratings, traits, tuple(warnings))
    check_scales(data)
    return data


def _with_criteria(traits: Traits, essays: Essays, rubric: Rubric) -> Traits:
    """The criteria on the rubric's scales, and then any further traits."""
    scales = {own.name: own.scale for own in rubric.criteria}
    if OVERALL in scales and (len(scales) > 1 or rubric.criteria[0].weight != 1):
        raise UsageError(f"a criterion can't be called {OVERALL!r}, which is the name of the total")
    scales[OVERALL] = rubric.scale
    for name, _ in traits.scales:
        if name == OVERALL or rubric.find(name):
            raise UsageError(f"the rubric states the scale of {name!r}, so don't declare another")
    further = [name for name in traits.names if not rubric.find(name)]
    stated = {name: essays.declared_scales.get(name) for name in further} | scales
    names = (*(name for name in rubric.names if name != OVERALL), *further)
    return Traits(names, {**{(name, None): scale for name, scale in stated.items()}, **traits.scales}, rubric)


def _totals(table: pd.DataFrame, rubric: Rubric) -> pd.DataFrame:
    """A rating for each rater who gave an essay every criterion.

    Where none did, but the essay's raters shared the criteria out, they count as one rater.
    """

    def complete(marks: pd.DataFrame) -> pd.DataFrame:
        keys = [name for name in ("id", "prompt", "rater") if name in marks]
        wide = marks.groupby([*keys, "item"], sort=False)["score"].mean().unstack().reindex(columns=rubric.names)
        totals = pd.Series(rubric.scale.nearest(rubric.total(dict(wide))), wide.index, name="score").dropna()
        return marks.drop_duplicates(keys).drop(columns="score").merge(totals, on=keys)

    alone = complete(table)
    rest = table[~table["id"].isin(alone["id"])]
    if rest.empty:
        return alone
    teams = rest.groupby("id")["rater"].transform(lambda raters: " + ".join(sorted(set(raters))))
    return pd.concat([alone, complete(rest.assign(rater=teams))], ignore_index=True)


def _other_totals(essays: Essays, totals: "pd.Series[float]") -> list[str]:
    """A warning if the essays have an overall score that is not the rubric's total."""
    if OVERALL not in essays.scores or not (n := int(((essays.scores[OVERALL] - totals).abs() > 1e-6).sum())):
        return []
    name = essays.reading.columns.get(OVERALL, OVERALL)
    return [
        f"The column {name} differs from the rubric's total for {count(n, 'essay')}. The rubric's total is learned."
    ]


def _incomplete(essays: Essays, marks: pd.DataFrame, source: str) -> list[str]:
    """A warning for essays that lack some criteria. `marks` says which each has; a prompt must have them all."""
    prompts = essays.table.get("prompt", pd.Series("", marks.index))
    for name, own in marks.groupby(prompts.to_numpy(), sort=False):
        if own.any(axis=None) and (absent := own.columns[~own.any()].tolist()):
            where = on_prompt(str(name) or None)
            raise DataError(f"no essay{where} has a mark for the rubric's criterion {listing(absent)}", source)
    n = int(np.sum(marks.any(axis=1) & ~marks.all(axis=1)))
    return [f"No total is learned from {count(n, 'essay')} without a mark for every criterion."] if n else []
