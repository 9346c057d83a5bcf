"""One final table from the machine's scores, or moderated marks, and the marks that humans gave in review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.columns import ADJUSTED, declared
from equimark.core.essays import OVERALL
from equimark.core.grades import Grades
from equimark.core.kept import with_kept
from equimark.core.messages import Hint, Message
from equimark.core.reading import Reading
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.traits import column
from equimark.core.wording import count, listing
from equimark.files import ReadOptions
from equimark.files.formats.sources import Source
from equimark.files.returned import Returned, Scored, given_marks, is_typed, read_returned, read_scored
from equimark.files.table import shown
from equimark.scoring import sheet_scales
from equimark.scoring.doubt import clear_difference
from equimark.scoring.human_marks import HumanScore, Standard, human_scores

SOURCES = HUMAN, MACHINE, MODERATED, AWAITING = "human", "machine", "moderated", "awaiting_review"

_DROPPED = ("review", "review_rank", "flag_strength", "doubt")
_OF_MODERATION = ("prompt", "raw_mean", "raw_total", "correction", "moderated", "benchmark")
"""The columns of `adjust` that are carried along. The others are not about the mark to issue."""


@dataclass(frozen=True, eq=False)
class Basis:
    """What a gradebook was made from."""

    scored: Scored
    returned: Returned
    scales: Sequence[Scale | None]
    is_stated: bool
    """Otherwise the machine's scores suggested each essay's scale, and moderated marks have none."""
    rubric: Rubric | None


@dataclass(frozen=True, eq=False)
class Gradebook:
    """Each essay's final score, with the columns of `core.columns.GRADEBOOK` and then those that it came with."""

    table: pd.DataFrame
    reading: Reading
    """How the marks were read, with those that were left out."""
    warnings: tuple[str, ...]
    basis: Basis = field(kw_only=True, repr=False)


def gradebook(
    scores: Source,
    marks: "Source | pd.Series[Any] | Mapping[str, Any] | None" = None,
    *,
    scales: Mapping[str | None, Scale] | None = None,
    rubric: Rubric | None = None,
    grades: str | None = None,
    columns: Mapping[str, str] | None = None,
    options: ReadOptions | None = None,
    may_lack_marks: bool = False,
) -> Gradebook:
    """Each essay's final `score` and its `source`. Without `marks`, they are looked for in the table of scores.

    `scales` is by prompt, with None for every prompt. `columns` and `options` are for the table that has the marks.
    """
    options = options or ReadOptions()
    boundaries = Grades.parse(grades) if grades is not None else rubric.grades if rubric else None
    scored = read_scored(scores, options if marks is None else None)
    own_scales, rubric, criteria = _checked(scored, scales, rubric)
    if isinstance(marks, Mapping | pd.Series):
        returned = given_marks(marks.items(), rubric)
    elif isinstance(marks, pd.DataFrame) and not len(marks):
        returned = given_marks(())
    else:
        source, essays = scores if marks is None else marks, set(scored.table["id"])
        # The other sheets of `adjust`'s workbook list marks too, but none that replace a moderated one.
        sheet = scored.sheet if marks is None and scored.is_moderated and scored.sheet else options.sheet
        returned = read_returned(
            source,
            essays=essays,
            rubric=rubric,
            columns=columns,
            options=replace(options, sheet=sheet),
            may_lack_marks=may_lack_marks,
        )
    standard = Standard(own_scales, bool(scales or rubric), rubric, options.missing)
    marked = human_scores(scored, returned, standard)

    table, warnings = _final(scored, marked.scores, own_scales), list(marked.warnings)
    if boundaries:
        stated = next(filter(None, own_scales), None) if standard.is_stated else None
        table["grade"] = (boundaries.on(stated) if stated else _as_graded(boundaries, scored)).of(table["score"])
        warnings += boundaries.cautions(filter(None, own_scales))
    elif "grade" in scored.judgements and scored.is_moderated and not marked.scores:
        table["grade"] = scored.table["grade"]
    elif "grade" in scored.judgements:
        warnings.append(Message("The scores have grades, but the gradebook has none: give ", Hint("grades"), " again."))
    table = table.join(_about_marks(marked.scores, own_scales))
    if (
        rubric
        and OVERALL not in rubric.names
        and (criteria is not None or any(own.criteria for own in marked.scores.values()))
    ):
        table = table.join(_criteria(table["source"], criteria, marked.scores, rubric))
    table = with_kept(table, _carried(scored, returned.columns if marks is None else ()))
    if marks is not None:
        warnings = [*scored.reading.warnings, *warnings, *_passed_over(scored, returned)]
    basis = Basis(scored, returned, own_scales, standard.is_stated, rubric)
    return Gradebook(table, marked.reading, (*warnings, *_open_cases(table)), basis=basis)


def _checked(
    scored: Scored, scales: Mapping[str | None, Scale] | None, rubric: Rubric | None
) -> tuple[list[Scale | None], Rubric | None, pd.DataFrame | None]:
    """Each essay's scale, the rubric and the machine's scores by criterion, once the scores are known to fit them."""
    rubric, criteria = sheet_scales.machine_criteria(scored, rubric) if rubric else (None, None)
    own = sheet_scales.scales_of(scored, {None: rubric.scale} if rubric else scales)
    if criteria is None and not scored.is_moderated:
        # A model that never saw the rubric may score in coarser steps than its total has.
        is_labelled = "label" in scored.judgements and not scales
        sheet_scales.check_untouched(scored, own if is_labelled else sheet_scales.scales_of(scored, scales))
    if rubric or scored.is_moderated:
        sheet_scales.check_within(scored, own)
    if rubric and criteria is None and not scales:
        sheet_scales.check_reach(scored, rubric)
    return own, rubric, criteria


def _as_graded(grades: Grades, scored: Scored) -> Grades:
    """Where no scale is stated, the grades run downward if those that came with the scores do."""
    if "grade" not in scored.judgements:
        return grades
    scores, given = scored.table["score"], scored.table["grade"]
    downward = grades.on(Scale(0, 1, downward=True))
    return downward if (given == downward.of(scores)).all() and (given != grades.of(scores)).any() else grades


def _final(scored: Scored, human: Mapping[int, HumanScore], scales: Sequence[Scale | None]) -> pd.DataFrame:
    """`id`, `score`, `source`, `estimate` and any `label`."""
    scores = scored.table
    waiting = scores["review"].to_numpy() | scores["score"].isna().to_numpy()
    score, estimate = (np.where(waiting, np.nan, scores[name]) for name in ("score", "estimate"))
    source = np.where(waiting, AWAITING, MODERATED if scored.is_moderated else MACHINE).astype(object)
    for place, own in human.items():
        score[place], source[place], estimate[place] = own.score, HUMAN, own.estimate
    table = pd.DataFrame({"id": scores["id"], "score": score, "source": source, "estimate": estimate})
    if any(scale and scale.labels for scale in scales):
        table["label"] = [_written(own, scale) for own, scale in zip(score, scales, strict=True)]
    return table


def _written(mark: float, scale: Scale | None) -> str:
    if np.isnan(mark):
        return ""
    return scale.label(mark) if scale and scale.labels else f"{mark:g}"


def _about_marks(human: Mapping[int, HumanScore], scales: Sequence[Scale | None]) -> pd.DataFrame:
    marks, raters, notes = (np.full(len(scales), "", dtype=object) for _ in range(3))
    for place, own in human.items():
        scale = scales[place]
        marks[place], raters[place] = "; ".join(_written(total, scale) for total in own.totals), "; ".join(own.raters)
        if scale and max(own.totals) - min(own.totals) > clear_difference(scale) + scale.step / 2:
            notes[place] = "the marks are far apart"
    return pd.DataFrame({"human_marks": marks, "human_raters": raters, "note": notes})


def _criteria(
    source: "pd.Series[str]", machine: pd.DataFrame | None, human: Mapping[int, HumanScore], rubric: Rubric
) -> pd.DataFrame:
    """The final score's criteria, from whoever gave that score."""
    table = pd.DataFrame(index=source.index)
    for own in rubric.criteria:
        marks = np.where(source == MACHINE, np.nan if machine is None else machine[own.name], np.nan)
        marks[list(human)] = [given.criteria.get(own.name, np.nan) for given in human.values()]
        table[column("score", own.name)] = marks
        if own.scale.labels:
            table[column("label", own.name)] = [_written(mark, own.scale) for mark in marks]
    return table


def _carried(scored: Scored, marks: Sequence[str]) -> pd.DataFrame:
    """The columns that the scores came with, without those that held `marks`."""
    table = scored.table.drop(columns=["id", *_DROPPED, *marks], errors="ignore")
    if not scored.is_moderated:
        return table.rename(columns={name: f"machine_{name}" for name in scored.judgements})
    own = [name for name in table.columns if declared(name, ADJUSTED) and name not in (*_OF_MODERATION, "grade")]
    return table.drop(columns=[*own, *scored.judgements])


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


def _open_cases(table: pd.DataFrame) -> list[str]:
    warnings = []
    if len(apart := table["id"][table["note"] != ""]):
        warnings.append(f"The marks are far apart for {listing(map(shown, apart))}. Their mean is used.")
    if len(waiting := table["id"][table["source"] == AWAITING]):
        warnings.append(f"No final score yet for {count(len(waiting), 'essay')}: {listing(map(shown, waiting))}.")
    return warnings
