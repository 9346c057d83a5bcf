"""`gradebook`: merge human marks with the machine's scores."""

from dataclasses import dataclass

from equimark.core.errors import UsageError
from equimark.core.messages import Hint, Message, Use
from equimark.core.scale import Scale
from equimark.core.wording import count
from equimark.files.output.gate import OutputKind
from equimark.jobs.reader import options_for, rubric_of
from equimark.jobs.requests import GradebookRequest
from equimark.jobs.result import TableResult, claim
from equimark.jobs.score import model_of
from equimark.scoring.gradebook import SOURCES, Gradebook, gradebook


def run(request: GradebookRequest) -> "FinalScores":
    if request.model is not None and request.scale:
        raise UsageError(Use("model"), " or ", Hint("scale"), ", not both")
    with claim(request, FinalScores.KIND) as (gate, inputs):
        own, rubric = options_for("ratings", request), rubric_of(request)
        model = None if request.model is None else model_of(request.model, rubric)
        scales, rubric = (model.scales, model.rubric or rubric) if model else ({}, rubric)
        if own.scale:
            scales[None] = Scale.parse(own.scale) if isinstance(own.scale, str) else own.scale
        book = gradebook(
            request.scores,
            request.marks,
            scales=scales,
            rubric=rubric,
            grades=request.grades,
            columns=own.columns,
            options=own.options,
        )
        request.on_read(book.reading)
        ignored = Message("The gradebook carries the scores' columns, so ", Hint("keep"), " is ignored.")
        warnings = (ignored, *book.warnings) if own.keep else book.warnings
        return FinalScores(book.table, book.reading, warnings, inputs=inputs).through(gate)


@dataclass(frozen=True, eq=False, repr=False)
class FinalScores(Gradebook, TableResult):
    """Each essay's final `score` and its `source`."""

    KIND = OutputKind.GRADEBOOK

    def outcome(self) -> list[str]:
        human, machine, moderated, waiting = ((self.table["source"] == source).sum() for source in SOURCES)
        others = f"{moderated:,} moderated" if moderated else f"{machine:,} scored by the machine"
        sources = f"{human:,} marked by a human, {others}, {waiting:,} awaiting review"
        return [f"{count(len(self.table), 'essay')}: {sources}."]
