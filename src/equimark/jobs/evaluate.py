"""`evaluate`: judge any system's scores against human scores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from equimark import files
from equimark.core.messages import Hint, Message
from equimark.core.options import names
from equimark.core.score_table import ScoreTable
from equimark.core.wording import count
from equimark.files.formats.sources import Source
from equimark.files.output.gate import OutputKind
from equimark.files.score_tables import read_score_table
from equimark.jobs.reader import options_for
from equimark.jobs.requests import EvaluateRequest
from equimark.jobs.result import FolderResult, Glance, claim
from equimark.metrics.evaluation import HEADLINE, Evaluation, EvaluationSettings, evaluate
from equimark.report.page import Page


def run(request: EvaluateRequest) -> "EvaluationResult":
    settings, humans = EvaluationSettings(request.trim, request.drop_zeros, request.seed), names(request.human)
    own = options_for("essays", request)

    def read(source: Source, machine: str, humans: Sequence[str], groups: Sequence[str] = ()) -> ScoreTable:
        table = read_score_table(
            source, machine, humans, groups, columns=own.columns, scale=own.scale, options=own.options
        )
        request.on_read(table.reading)
        return table

    def read_training(source: Source) -> ScoreTable:
        try:
            return read(source, request.machine, humans[:1])
        except files.MissingColumnError:
            with suppress(files.MissingColumnError):
                return read(source, "prediction", ["sc1"])  # RSMTool's names
            raise

    with claim(request, EvaluationResult.KIND) as (gate, inputs):
        scores = read(request.table, request.machine, humans, names(request.groups))
        training = None if request.rescale is None else read_training(request.rescale)
        result = evaluate(scores, settings, training, request.progress)
        if request.keep or request.grades:
            ignored = (Hint("keep"), " and ", Hint("grades"), " are ignored.")
            result = replace(
                result, warnings=(Message("No table of essays is written, so ", *ignored), *result.warnings)
            )
        return EvaluationResult(**vars(result), inputs=inputs).through(gate)


@dataclass(frozen=True, eq=False, repr=False)
class EvaluationResult(Evaluation, FolderResult):
    """`agreement`, `groups`, `confusion`, the `checks` of the customary thresholds, and a `summary`."""

    KIND = OutputKind.EVALUATION

    def glance(self) -> Glance:
        checks = pd.DataFrame(map(vars, self.checks))
        facts = [count(len(self.scores), "essay"), f"scale {self.scale}"]
        facts.append(f"{checks['passed'].eq(True).sum()} of {checks['passed'].count()} tested thresholds met")
        tables = {
            ".agreement": self.agreement[["n", *HEADLINE]].reset_index(names="form"),
            ".checks": checks,
            ".groups": self.groups.filter(["column", "group", "n", *HEADLINE, "dsm"]),
        }
        return Glance("Evaluation of machine scores", facts, tables)

    def _page(self) -> Page:
        from equimark.report.evaluation import evaluation_page

        return evaluation_page(self)

    def _fill(self, folder: Path) -> None:
        files.write_json(self.summary, folder / "summary.json")
        files.write_table(self.confusion.reset_index(), folder / "confusion.csv")
        for name, table in {"agreement": self.agreement.reset_index(names="form"), "groups": self.groups}.items():
            if len(table):  # linear kappa comes last, since programs may read the other columns by position
                files.write_table(table[sorted(table, key=lambda c: "linear_kappa" in str(c))], folder / f"{name}.csv")
