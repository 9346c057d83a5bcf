"""One final table from the machine's scores and the marks that humans gave in review."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.errors import DataError, UsageError
from equimark.core.grades import Grades
from equimark.core.kept import with_kept
from equimark.core.messages import Hint, Message, Remedy, Use
from equimark.core.reading import LeftOut, Reading
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.files import ReadOptions
from equimark.files.formats.sources import Source
from equimark.files.platforms.pairing import pair, rows_of, writers_of
from equimark.files.returned import TYPED, Returned, Scored, given_marks, is_typed, read_returned, read_scored
from equimark.files.table import shown
from equimark.files.values.marks import Kind, MarkReader
from equimark.scoring.doubt import clear_difference

SOURCES = HUMAN, MACHINE, AWAITING = "human", "machine", "awaiting_review"

_DROPPED = ("review", "review_rank", "flag_strength", "doubt")
_NAME_THE_SCALE = Message(Use("model", form="MODEL"), " or ", Hint("scale", form="MIN:MAX[:STEP]"))


@dataclass(frozen=True, eq=False)
class Gradebook:
    """Each essay's final score, with the columns of `core.columns.GRADEBOOK` and then the machine's."""

    table: pd.DataFrame
    reading: Reading
    """How the marks were read, with those that were left out."""
    warnings: tuple[str, ...]


def gradebook(
    scores: Source,
    marks: "Source | pd.Series[Any] | Mapping[str, str | float] | None" = None,
    *,
    scales: Mapping[str | None, Scale] | None = None,
    grades: str | None = None,
    columns: Mapping[str, str] | None = None,
    options: ReadOptions | None = None,
) -> Gradebook:
    """Each essay's final `score` and its `source`. Without `marks`, they are looked for in the table of scores.

    `scales` is by prompt, with None for every prompt. `columns` and `options` are for the table that has the marks.
    """
    boundaries = None if grades is None else Grades.parse(grades)
    scored = read_scored(scores, options if marks is None else None)
    if isinstance(marks, Mapping | pd.Series):
        returned = given_marks(marks.items())
    elif isinstance(marks, pd.DataFrame) and not len(marks):
        returned = given_marks(())
    else:
        source = scores if marks is None else marks
        returned = read_returned(source, essays=set(scored.table["id"]), columns=columns, options=options)
    own_scales = _scales(scored, scales)
    _check_untouched(scored, own_scales)
    given, reading, warnings = _matched(scored, returned, own_scales, options or ReadOptions(), stated=bool(scales))

    table = _final(scored.table, given, own_scales, boundaries)
    machine = scored.table.drop(
        columns=["id", *_DROPPED, *(returned.columns if marks is None else ())], errors="ignore"
    )
    machine = machine.rename(columns={name: f"machine_{name}" for name in scored.judgements})
    table = with_kept(table, machine)
    if marks is not None:
        warnings = [*scored.reading.warnings, *warnings, *_passed_over(scored, returned)]
    if "grade" in scored.judgements and boundaries is None:
        warnings.append(Message("The scores have grades, but the gradebook has none: give ", Hint("grades"), " again."))
    if boundaries:
        warnings += boundaries.cautions(filter(None, own_scales))
    return Gradebook(table, reading, (*warnings, *_open_cases(table)))


def _passed_over(scored: Scored, returned: Returned) -> list[str]:
    """A warning for marks that are typed beside the scores, unless the same were also given apart."""
    given, warnings = set(zip(returned.table["id"], returned.table["mark"], strict=True)), []
    for name in filter(is_typed, scored.table.columns):
        typed = zip(scored.table["id"], scored.table[name], strict=True)
        if lost := [shown(essay) for essay, mark in typed if mark.strip() and (essay, mark) not in given]:
            warnings.append(
                f"The column {name} of {scored.reading.source} is not used, since marks were given apart. "
                f"It has marks for {listing(lost)}."
            )
    return warnings


def _scales(scored: Scored, scales: Mapping[str | None, Scale] | None) -> list[Scale | None]:
    """Each essay's scale. Where none is stated, that which the machine's scores for its prompt suggest."""
    table = scored.table
    prompts = table["prompt"] if "prompt" in table else pd.Series("", index=table.index)
    if not scales:
        if "label" in scored.judgements:
            raise UsageError(
                "the levels have names: ",
                Use("model", form="MODEL"),
                ", or name them as in ",
                Hint("scale", form="F,D,C,B,A"),
            )
        scales = {str(name): scale for name, part in table.groupby(prompts) if (scale := _suggested(part))}
    elif None not in scales:
        strangers = (~prompts.isin(list(scales)) & table["estimate"].notna()).to_numpy()
        if strangers.any():
            cause = f"the model has no prompt {shown(prompts.iloc[int(strangers.argmax())])}; did it give these scores?"
            raise DataError(cause, scored.reading.source, int(scored.rows[strangers.argmax()]))
    return [scales.get(prompt, scales.get(None)) for prompt in prompts]


def _suggested(table: pd.DataFrame) -> Scale | None:
    scored = table[table["estimate"].notna()]
    if scored.empty:
        return None
    levels = scored["score"].dropna().to_numpy()
    step = 1.0 if np.all(levels % 1 == 0) else Scale.infer([*levels, 0, 1]).step
    numbers = scored.filter(["estimate", "low", "high"]).to_numpy(dtype=float) / step
    low, high = math.floor(np.nanmin(numbers) + 1e-6), math.ceil(np.nanmax(numbers) - 1e-6)
    return Scale(low * step, max(high, low + 1) * step, step)


def _check_untouched(scored: Scored, scales: list[Scale | None]) -> None:
    """A mark typed over the machine's score would be passed off as the machine's."""
    score, estimate = scored.table["score"].to_numpy(), scored.table["estimate"].to_numpy()
    reach = np.array([scale.step * 0.501 if scale else np.inf for scale in scales])
    changed = (np.isnan(score) != np.isnan(estimate)) | (np.abs(score - estimate) > reach)
    if changed.any():
        cause = (
            "the score is not the level nearest to the estimate. If it was changed by hand, put it back and type the "
            f"mark in a new column, {TYPED}"
        ) + Remedy("; if not, ", _NAME_THE_SCALE, " as it was for scoring")
        raise DataError(cause, scored.reading.source, int(scored.rows[changed.argmax()]))


def _matched(
    scored: Scored, returned: Returned, scales: list[Scale | None], options: ReadOptions, *, stated: bool
) -> tuple[dict[int, list[tuple[float, str]]], Reading, list[str]]:
    """The marks and their raters by the essay's position; the reading with what was left out; and warnings."""
    places = {name: place for place, name in enumerate(scored.table["id"])}
    pairing = pair(rows_of(returned.table["id"], returned.reading.pupils), writers_of(scored.table))
    readers = cache(lambda scale: MarkReader(scale, options.missing))
    source, given = returned.reading.source, defaultdict(list)
    left_out, unknown, unchecked = [], [], []
    for name, cell, rater, row in returned.table.itertuples(index=False):
        if name not in pairing.essay_of:
            unknown.append(shown(name))
            left_out.append(LeftOut(row or None, f"no scored essay has the ID {shown(name)}"))
            continue
        place = places[pairing.essay_of[name]]
        scale = scales[place]
        try:
            value = _value(cell, scale, readers(scale), stated=stated)
        except DataError as error:
            raise DataError(f"the mark {shown(cell)} of {shown(name)} " + error.cause, source, row or None) from None
        if value is None:
            left_out.append(LeftOut(row or None, f"{shown(cell.strip())} means no mark"))
            continue
        given[place].append((value, rater))
        if scale is None:
            unchecked.append(shown(name))
    if unknown and len(unknown) == len(returned.table) and not pairing.unsure:
        cause = f"none of its IDs ({listing(unknown, 3)}) is in {scored.reading.source}"
        raise DataError(cause + Remedy("; ", Use("columns", key="id", form="NAME")), source)
    warnings = pairing.warnings()
    if unknown:
        warnings.append(f"Left out {count(len(unknown), 'mark')} for no scored essay: {listing(unknown)}.")
    if unchecked:
        warnings.append(f"No scale is known for {listing(unchecked)}, so those marks were taken unchecked.")
    return given, replace(returned.reading, left_out=(*returned.reading.left_out, *left_out)), warnings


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
        guessed = "" if stated else ", which the scores suggest" + Remedy("; if the mark is right, ", _NAME_THE_SCALE)
        raise DataError(f"is not on the scale {scale}" + guessed)
    return float(scale.nearest(mark.value))


def _final(
    scores: pd.DataFrame,
    given: Mapping[int, list[tuple[float, str]]],
    scales: list[Scale | None],
    grades: Grades | None,
) -> pd.DataFrame:
    waiting = scores["review"].to_numpy() | scores["score"].isna().to_numpy()
    score, estimate = (np.where(waiting, np.nan, scores[name]) for name in ("score", "estimate"))
    source = np.where(waiting, AWAITING, MACHINE).astype(object)
    marks, raters, notes = (np.full(len(scores), "", dtype=object) for _ in range(3))
    for place, pairs in given.items():
        scale, values = scales[place], [value for value, _ in pairs]
        source[place], estimate[place] = HUMAN, round(float(np.mean(values)), 10)
        # A tie goes to the better level, to the writer's benefit.
        score[place] = scale.nearest(estimate[place] + 1e-6 * scale.step * scale.sign) if scale else estimate[place]
        marks[place] = "; ".join(scale.label(value) if scale else f"{value:g}" for value in values)
        raters[place] = "; ".join(rater for _, rater in pairs if rater)
        if scale and max(values) - min(values) > clear_difference(scale) + scale.step / 2:
            notes[place] = "the marks are far apart"
    table = pd.DataFrame({"id": scores["id"], "score": score, "source": source, "estimate": estimate})
    if any(scale and scale.labels for scale in scales):
        pairs_of_rows = zip(scales, score, strict=True)
        table["label"] = [scale.label(s) if scale and not np.isnan(s) else "" for scale, s in pairs_of_rows]
    if grades:
        downward = next((scale for scale in scales if scale and scale.downward), None)
        table["grade"] = (grades.on(downward) if downward else grades).of(score)
    return table.assign(human_marks=marks, human_raters=raters, note=notes)


def _open_cases(table: pd.DataFrame) -> list[str]:
    warnings = []
    if len(apart := table["id"][table["note"] != ""]):
        warnings.append(f"The marks are far apart for {listing(map(shown, apart))}. Their mean is used.")
    if len(waiting := table["id"][table["source"] == AWAITING]):
        warnings.append(f"No final score yet for {count(len(waiting), 'essay')}: {listing(map(shown, waiting))}.")
    return warnings
