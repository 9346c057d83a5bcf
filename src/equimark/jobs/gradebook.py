"""`gradebook`: merge human marks with the machine's scores."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Message, Use
from equimark.core.options import PathLike
from equimark.core.scale import Scale
from equimark.core.wording import count
from equimark.files.output.atomic import writing
from equimark.files.output.gate import Gate, OutputKind
from equimark.jobs.handing_back import HandedBack, hand_back, split_wishes
from equimark.jobs.moderated_marks import as_moderated
from equimark.jobs.pupil_feedback import write_pages
from equimark.jobs.reader import options_for, rubric_of
from equimark.jobs.requests import GradebookRequest
from equimark.jobs.result import TableResult, claim
from equimark.jobs.score import model_of
from equimark.report.page import Page
from equimark.scoring.gradebook import SOURCES, Gradebook, gradebook

_NOT_DELIMITED = (".xlsx", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl")


def run(request: GradebookRequest) -> "FinalScores":
    if request.model is not None and request.scale:
        raise UsageError(Use("model"), " or ", Hint("scale"), ", not both")
    request, wishes = split_wishes(request)
    hands_back = request.fill is not None or request.feedback
    with claim(request, FinalScores.KIND if request.fill is None else OutputKind.FILLED) as (gate, inputs):
        own, rubric = options_for("ratings", request), rubric_of(request)
        model = None if request.model is None else model_of(request.model, rubric)
        scales, rubric = (model.scales, model.rubric or rubric) if model else ({}, rubric)
        if own.scale:
            scales[None] = Scale.parse(own.scale) if isinstance(own.scale, str) else own.scale
        how = as_moderated(request.scores)
        for_ratings_alone = request.marks is None and request.ratings is not None
        if not scales and not rubric:
            rubric = how.rubric
            if not rubric and all(is_stated for _, is_stated in how.scales.values()):
                scales = {prompt: scale for prompt, (scale, _) in how.scales.items()}
        book = gradebook(
            request.scores,
            request.marks,
            scales=scales,
            rubric=rubric,
            grades=request.grades or (how.grades if request.rubric is None else None),
            columns=None if for_ratings_alone else own.columns,
            options=None if for_ratings_alone else own.options,
            may_lack_marks=hands_back,
        )
        request.on_read(book.reading)
        ignored = Message("The gradebook carries the scores' columns, so ", Hint("keep"), " is ignored.")
        warnings = (ignored, *book.warnings) if own.keep else book.warnings
        back = hand_back(request, wishes, book.table, book.basis) if hands_back else HandedBack()
        result = FinalScores(
            book.table,
            book.reading,
            (*warnings, *back.warnings),
            basis=book.basis,
            inputs=inputs,
            _back=back,
            _output=request.output,
        )
        return result.through(gate)


def _pages_beside(output: PathLike) -> Path:
    return Path(output).with_name(f"{Path(output).stem}-feedback")


@dataclass(frozen=True, eq=False, repr=False)
class FinalScores(Gradebook, TableResult):
    """Each essay's final `score` and its `source`."""

    KIND = OutputKind.GRADEBOOK
    _back: HandedBack = field(kw_only=True)
    _output: PathLike | None = field(kw_only=True)

    @property
    def filled(self) -> pd.DataFrame:
        """What became of each pupil's row of the grade sheet."""
        if self._back.sheet is None:
            raise UsageError("no sheet was filled; ", Use("fill", form="SHEET"))
        return self._back.sheet.rows.copy()

    def feedback(self, essay: str) -> Page:
        """The page of feedback on one essay."""
        if self._back.pages is None:
            raise UsageError("no feedback was asked for; ", Use("feedback", switch=True))
        if found := next((own for own in self._back.pages if own.essay == str(essay)), None):
            return found.page
        raise UsageError(f"there is no feedback for {essay!r}: no such essay has a final score")

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the table, or else the filled sheet; and any feedback into the folder `NAME-feedback` beside it."""
        kind = self.KIND if self._back.sheet is None else OutputKind.FILLED
        self.through(Gate(path, kind, force=force, inputs=self.inputs))

    def through(self, gate: Gate | None) -> Self:
        if gate is None:
            return self
        sheet, pages = self._back.sheet, self._back.pages
        if sheet and gate.path.suffix.lower() in _NOT_DELIMITED:
            raise UsageError(f"a filled sheet is text, so it can't be {gate.path}; give it the ending of the sheet")
        with ExitStack() as stack:
            if pages is not None:
                beside = Gate(_pages_beside(gate.path), OutputKind.FEEDBACK, force=gate.force, inputs=gate.inputs)
                write_pages(pages, stack.enter_context(beside.folder()))
            if sheet is None:
                return super().through(gate)
            with gate.file() as file, writing(gate.path):
                file.write(sheet.content)
        return self

    def outcome(self) -> list[str]:
        human, machine, moderated, waiting = ((self.table["source"] == source).sum() for source in SOURCES)
        others = f"{moderated:,} moderated" if moderated else f"{machine:,} scored by the machine"
        sources = f"{human:,} marked by a human, {others}, {waiting:,} awaiting review"
        lines = [f"{count(len(self.table), 'essay')}: {sources}.", *self._back.notes]
        if self._back.pages is not None:
            place = "" if self._output is None else f" in {_pages_beside(self._output)}"
            lines.append(f"{count(len(self._back.pages), 'page')} of feedback{place}.")
        return lines
