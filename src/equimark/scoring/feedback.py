"""What each pupil is told: the mark, the level on each criterion with the rubric's words, and the markers' comments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from equimark.core.pupils import Pupil
from equimark.core.rubric import Criterion, Rubric
from equimark.core.traits import column
from equimark.core.wording import listing
from equimark.files.platforms.pairing import NameFinder
from equimark.files.table import shown
from equimark.scoring.final_marks import FinalMark, points
from equimark.scoring.gradebook import MACHINE, MODERATED, Basis


@dataclass(frozen=True)
class Level:
    """A pupil's standing on one criterion."""

    criterion: str
    mark: str
    """Such as `12 out of 18`."""
    reached: str = ""
    """The descriptor of that level."""
    following: str = ""
    """That of the next better one."""


@dataclass(frozen=True)
class Feedback:
    """All that is said of one essay."""

    mark: str
    grade: str
    source: str
    levels: tuple[Level, ...]
    comments: tuple[str, ...]
    as_marked: str = ""
    """The markers' own total, if moderation changed it."""
    in_the_sheet: str = ""
    """The mark as the grade sheet has it, if it was converted."""


@dataclass(frozen=True)
class Evidence:
    """What is known of the essays besides the gradebook, by ID."""

    rubric: Rubric | None = None
    comments: Mapping[str, Sequence[str]] = field(default_factory=dict)
    criteria: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """The mean marks from which a moderated one was made."""
    converted: Mapping[str, str] = field(default_factory=dict)


def feedback_on(mark: FinalMark, table: pd.DataFrame, basis: Basis, evidence: Evidence) -> Feedback:
    """The feedback for a mark that is final. `table` is the gradebook."""
    essay, row, rubric = mark.writer.id, table.iloc[mark.place], evidence.rubric
    marks = dict(evidence.criteria.get(essay, {}) if mark.source == MODERATED else _criteria(row, basis))
    if rubric and len(rubric.criteria) == 1 and (mark.source == MODERATED or rubric.names[0] not in marks):
        marks = {rubric.names[0]: mark.score / rubric.criteria[0].weight}
    levels = tuple(_level(name, own, rubric.find(name) if rubric else None) for name, own in marks.items())
    raw = row.get("raw_total") if mark.source == MODERATED and not mark.label else None
    as_marked = points(raw) if isinstance(raw, float) and pd.notna(raw) and points(raw) != points(mark.score) else ""
    is_out_of = mark.is_sure and not (mark.scale and mark.scale.downward)
    words = mark.label or points(mark.score) + (f" out of {mark.top:g}" if is_out_of else "")
    comments, converted = tuple(evidence.comments.get(essay, ())), evidence.converted.get(essay, "")
    return Feedback(words, mark.grade, mark.source, levels, comments, as_marked, converted)


def _criteria(row: "pd.Series[Any]", basis: Basis) -> dict[str, float]:
    """Those of whoever gave the final score. Without a rubric, only the machine has any: its traits."""
    if basis.rubric and any(f"score_{name}" in row for name in basis.rubric.names):
        given = {name: row.get(column("score", name)) for name in basis.rubric.names}
    elif row["source"] == MACHINE:
        traits = [name.removeprefix("score_") for name in basis.scored.judgements if name.startswith("score_")]
        given = {name: row[f"machine_score_{name}"] for name in traits}
    else:
        given = {}
    return {name: mark for name, mark in given.items() if isinstance(mark, float) and pd.notna(mark)}


def _level(name: str, mark: float, criterion: Criterion | None) -> Level:
    if criterion is None:
        return Level(name, points(mark))
    scale, (reached, following) = criterion.scale, criterion.descriptors(mark)
    if not scale.labels:
        words = points(mark) + ("" if scale.downward else f" out of {scale.maximum:g}")
    elif scale.holds(mark):
        words = scale.label(mark)
    else:
        words = f"between {scale.label(mark - scale.step / 2)} and {scale.label(mark + scale.step / 2)}"
    return Level(name, words, reached or "", following or "")


def without_names(
    comments: Mapping[str, Sequence[str]], readers: Mapping[str, Sequence[Pupil]], everyone: Sequence[Pupil]
) -> tuple[dict[str, list[str]], list[str]]:
    """The comments that hold no other pupil's full name, and a warning. `readers` are those whose each essay is."""
    finder, kept, cut = NameFinder(everyone), {}, []
    for essay, own in comments.items():
        kept[essay] = [text for text in own if not finder.names_another(text, readers[essay])]
        if len(kept[essay]) < len(own):
            cut.append(shown(essay))
    warning = f"A comment that names another pupil was left out of the feedback for {listing(cut, len(cut))}."
    return kept, [warning] if cut else []
