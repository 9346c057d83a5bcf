"""Each essay's final mark as it goes back to its writer, and what that mark is out of."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from equimark.core.errors import DataError
from equimark.core.pupils import Pupil
from equimark.core.scale import Scale
from equimark.files.platforms.pairing import writers_of
from equimark.files.table import shown
from equimark.scoring.gradebook import AWAITING, Basis

KnownScales = Mapping[str | None, tuple[Scale, bool]]
"""By prompt, with None for every prompt: a scale, and whether it was stated rather than inferred from the marks."""


@dataclass(frozen=True)
class FinalMark:
    """One row of the gradebook."""

    place: int
    writer: Pupil
    score: float
    source: str
    grade: str
    scale: Scale | None
    top: float
    """The top of the scale if `is_sure`; otherwise only the least that it can be."""
    is_sure: bool

    @property
    def is_final(self) -> bool:
        return self.source != AWAITING

    @property
    def label(self) -> str:
        """The name of the level, on a scale that has names."""
        return self.scale.label(self.score) if self.scale and self.scale.labels and self.is_final else ""


def points(mark: float) -> str:
    """A mark with at most two decimals, and halves rounded up as a spreadsheet does."""
    return f"{mark + math.copysign(1e-9, mark):z.2f}".rstrip("0").rstrip(".")


def final_marks(table: pd.DataFrame, basis: Basis, known: KnownScales) -> dict[str, FinalMark]:
    """By essay, without benchmark scripts. `known` serves where the gradebook was given no scale."""
    scored = basis.scored.table
    if (repeated := table["id"][table["id"].duplicated()]).any():
        cause = f"{shown(repeated.iloc[0])} has essays on several prompts; make a gradebook for each"
        raise DataError(cause, basis.scored.reading.source)
    own = table.loc[:, :"note"]  # a later column called `grade` was only carried along
    blank = pd.Series("", index=table.index)
    grades, prompts = own.get("grade", blank).tolist(), scored.get("prompt", blank).tolist()
    benchmarks = (scored.get("benchmark", blank) if basis.scored.is_moderated else blank).str.lower().tolist()
    reached = {prompt: _reach(table[[own == prompt for own in prompts]], basis) for prompt in set(prompts)}
    marks = {}
    for place, (writer, score, source) in enumerate(zip(writers_of(scored), own["score"], own["source"], strict=True)):
        scale, is_stated = basis.scales[place], basis.is_stated
        if scale is None:
            scale, is_stated = known.get(prompts[place]) or known.get(None) or (None, False)
        top, is_sure = (scale.maximum, True) if scale and is_stated else reached[prompts[place]]
        if benchmarks[place] != "true":
            marks[writer.id] = FinalMark(place, writer, score, source, grades[place], scale, top, is_sure)
    return marks


def _reach(rows: pd.DataFrame, basis: Basis) -> tuple[float, bool]:
    """The highest level that some scores reach, and whether it is the top, at which intervals are cut off."""
    scored, scale = basis.scored.table.loc[rows.index], basis.scales[rows.index[0]]
    ends = scored.filter(["raw_total", "moderated_high"] if basis.scored.is_moderated else ["high"])
    highest = pd.concat([rows["score"], *(pd.to_numeric(ends[name], "coerce") for name in ends)]).fillna(0).max()
    if scale is None:
        return float(math.ceil(highest)), False
    is_cut_off = "high" in ends and ends["high"].eq(scale.maximum).any() and scale.maximum % 1 == 0
    return scale.maximum, bool(is_cut_off)
