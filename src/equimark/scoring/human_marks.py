"""From the marks that people gave, for whole essays or by criterion, to one score for each essay."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from statistics import fmean

import numpy as np

from equimark.core.errors import DataError
from equimark.core.messages import Hint, Remedy, Use
from equimark.core.reading import LeftOut, Reading
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.files.platforms.pairing import pair, rows_of, writers_of
from equimark.files.returned import Returned, Scored
from equimark.files.table import shown
from equimark.files.values.marks import Kind, MarkReader
from equimark.model.totals import apportion
from equimark.scoring.sheet_scales import NAME_THE_SCALE


@dataclass(frozen=True)
class HumanMarking:
    """What one person gave one essay."""

    rater: str
    row: int | None
    marks: dict[str, float] = field(default_factory=dict)
    """By criterion. The mark for the whole essay is under the empty name."""


@dataclass(frozen=True)
class HumanScore:
    """One essay's score from all of its markings."""

    score: float
    estimate: float
    totals: tuple[float, ...]
    raters: tuple[str, ...]
    criteria: Mapping[str, float]
    """They add up to the score. None are known if somebody gave only a total."""


@dataclass(frozen=True)
class HumanScores:
    """The human scores by the essay's position; the reading, with what was left out; and warnings."""

    scores: Mapping[int, HumanScore]
    reading: Reading
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Standard:
    """What marks are held to."""

    scales: Sequence[Scale | None]
    """Each essay's."""
    is_stated: bool
    """Otherwise the machine's scores suggested them."""
    rubric: Rubric | None
    missing: tuple[str, ...]
    """The user's own spellings of "no mark"."""


def human_scores(scored: Scored, returned: Returned, standard: Standard) -> HumanScores:
    """The returned marks, matched to the scored essays, checked and put together."""
    ids, source = scored.table["id"], returned.reading.source
    places, repeated = {name: place for place, name in enumerate(ids)}, set(ids[ids.duplicated()])
    pairing = pair(rows_of(returned.table["id"], returned.reading.pupils), writers_of(scored.table))
    readers = cache(lambda scale: MarkReader(scale, standard.missing))
    scales = {own.name: own.scale for own in (standard.rubric.criteria if standard.rubric else ())}
    markings: defaultdict[int, dict[object, HumanMarking]] = defaultdict(dict)
    left_out, unknown = [], []
    for cell in returned.table.to_dict("records"):
        name, row = cell["id"], cell["row"] or None
        if name not in pairing.essay_of:
            unknown.append(shown(name))
            left_out.append(LeftOut(row, f"no scored essay has the ID {shown(name)}"))
            continue
        if pairing.essay_of[name] in repeated:
            raise DataError(f"{shown(name)} has essays on several prompts; make a gradebook for each", source, row)
        place = places[pairing.essay_of[name]]
        scale = scales.get(cell["item"], standard.scales[place])
        try:
            value = _value(cell["mark"], scale, readers(scale), stated=standard.is_stated)
        except DataError as error:
            where = f"in the column {shown(cell['column'])}, " if cell["column"] else ""
            what = f"the mark {shown(cell['mark'])} of {shown(name)}" + (f" for {cell['item']}" if cell["item"] else "")
            raise DataError(f"{where}{what} " + error.cause, source, row) from None
        if value is None:
            left_out.append(LeftOut(row, f"{shown(cell['mark'].strip())} means no mark"))
        else:
            own = markings[place].setdefault((cell["rater"], cell["marking"]), HumanMarking(cell["rater"], row))
            own.marks[cell["item"]] = value
    if unknown and len(unknown) == len(returned.table) and not pairing.unsure:
        cause = f"none of its IDs ({listing(unknown, 3)}) is in {scored.reading.source}"
        raise DataError(cause + Remedy("; ", Use("columns", key="id", form="NAME")), source)
    scores = {
        place: _together(list(own.values()), standard.scales[place], standard.rubric, ids.iloc[place], source)
        for place, own in markings.items()
    }
    warnings = pairing.warnings()
    if unknown:
        warnings.append(f"Left out {count(len(unknown), 'mark')} for no scored essay: {listing(unknown)}.")
    if unchecked := [shown(ids.iloc[place]) for place in scores if standard.scales[place] is None]:
        warnings.append(f"No scale is known for {listing(unchecked)}, so those marks were taken unchecked.")
    reading = replace(returned.reading, left_out=(*returned.reading.left_out, *left_out))
    return HumanScores(scores, reading, tuple(warnings))


def _value(cell: str, scale: Scale | None, reader: MarkReader, *, stated: bool) -> float | None:
    """A level of the scale, or None for "no mark"."""
    mark = reader.parse(cell)
    if mark.kind is Kind.MISSING:
        return None
    if mark.kind is not Kind.NUMBER:
        raise DataError(f"is not one of {', '.join(scale.labels)}" if scale and scale.labels else "is not a number")
    if scale is None:
        return mark.value
    other_top = not math.isnan(mark.out_of) and mark.out_of != scale.maximum
    if other_top or not scale.holds(mark.value) or ("%" in cell and scale.maximum != 100):
        guessed = "" if stated else ", which the scores suggest" + Remedy("; if the mark is right, ", NAME_THE_SCALE)
        raise DataError(f"is not on the scale {scale}" + guessed)
    return float(scale.nearest(mark.value))


def _together(
    markings: Sequence[HumanMarking], scale: Scale | None, rubric: Rubric | None, essay: str, source: str
) -> HumanScore:
    """The mean of the markings, as a level of the scale."""
    raters = tuple(own.rater for own in markings if own.rater)
    totals = [own.marks[""] for own in markings if own.marks.keys() == {""}]
    if rubric and (by_criterion := [own for own in markings if own.marks.keys() != {""}]):
        means, own_totals = _criterion_means(by_criterion, rubric, essay, source)
        if not totals:
            criteria = _rounded(means, rubric)
            score, estimate = float(rubric.total(criteria)), float(rubric.total(means))
            return HumanScore(score, estimate, own_totals, raters, criteria)
        totals = [*own_totals, *totals]
    estimate = round(fmean(totals), 10)
    return HumanScore(_nearest(estimate, scale) if scale else estimate, estimate, tuple(totals), raters, {})


def _rounded(means: Mapping[str, float], rubric: Rubric) -> dict[str, float]:
    """Levels that add up to the level nearest to the total. Where unequal weights allow none, the means themselves."""
    levels = apportion(rubric, {name: np.array([mean]) for name, mean in means.items()})
    if np.isclose(rubric.total(levels)[0], _nearest(float(rubric.total(means)), rubric.scale), rtol=0):
        return {name: float(level[0]) for name, level in levels.items()}
    return {name: round(mean, 6) for name, mean in means.items()}


def _nearest(mean: float, scale: Scale) -> float:
    """A tie between two levels goes to the better, to the writer's benefit."""
    return float(scale.nearest(mean + 1e-6 * scale.step * scale.sign))


def _criterion_means(
    markings: Sequence[HumanMarking], rubric: Rubric, essay: str, source: str
) -> tuple[dict[str, float], tuple[float, ...]]:
    """Each criterion's mean mark, and each marking's total; or one total, if the raters shared the criteria out."""
    given = {name: [own.marks[name] for own in markings if name in own.marks] for name in rubric.names}
    if absent := [shown(name) for name, marks in given.items() if not marks]:
        cause = f"{shown(essay)} has no mark for {listing(absent)}; mark every criterion, or give the total alone"
        raise DataError(cause, source, markings[0].row)
    means, totals = {name: fmean(marks) for name, marks in given.items()}, []
    for own in markings:
        if own.marks.keys() >= given.keys():
            totals.append(total := float(rubric.total(own.marks)))
            if abs(own.marks.get("", total) - total) > 1e-6:
                cause = f"the criteria of {shown(essay)} add up to {total:g} by the rubric, not to {own.marks['']:g}"
                raise DataError(cause + Remedy("; correct it, or the ", Hint("rubric")), source, own.row)
    return means, tuple(totals) if len(totals) == len(markings) else (float(rubric.total(means)),)
