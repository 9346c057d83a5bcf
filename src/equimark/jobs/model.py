"""The `Model` that `train` and `load` give: it scores, explains, advises and saves."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from equimark import files
from equimark.core.errors import EquimarkError, UsageError, warn_all
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.messages import Wording, on_command_line
from equimark.core.options import PathLike
from equimark.core.progress import Progress, silent
from equimark.core.wording import listing
from equimark.files.formats.sources import Source
from equimark.files.inputs import at_home
from equimark.files.output.atomic import resolved
from equimark.files.output.gate import Gate, OutputKind
from equimark.files.rubrics import RubricSource
from equimark.files.values.names import clean_name
from equimark.jobs import score
from equimark.jobs.keywords import as_function
from equimark.jobs.requests import GradebookRequest, ScoreRequest
from equimark.jobs.result import FolderResult, Glance
from equimark.model.folder import read_model
from equimark.model.trained import TrainedModel
from equimark.report.page import Page, SavedPage, with_prompts_if_any
from equimark.runtime.resume import is_main_process
from equimark.scorers.protocol import Advises
from equimark.scoring.explain import Explanation, explain
from equimark.text.tokens import has_words

if TYPE_CHECKING:  # a model that only scores loads no training code and no charts
    from equimark.training.train import Training

_score = as_function(ScoreRequest, score.run)


@dataclass(frozen=True, eq=False, repr=False)
class Model(TrainedModel, FolderResult):
    """A trained scorer."""

    KIND = OutputKind.MODEL
    _training: "Training | None" = None
    _grades: Grades | None = None
    _saved_report: bytes | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._training.warnings if self._training else ()

    @property
    def to_mark(self) -> pd.DataFrame:
        """The unmarked essays that training found most worth marking: `rank` and `id`. Empty in a loaded model."""
        return self._training.mark_next.copy() if self._training else pd.DataFrame(columns=["rank", "id"])

    def score(
        self,
        essays: Essays | Source,
        *,
        grades: str | None = None,
        review_budget: str | float | None = None,
        duplicates: bool = False,
        explain: bool = False,
        progress: Progress = silent,
        **options: Any,
    ) -> pd.DataFrame:
        """One row per essay, in order: `id, score, estimate, low, high, flags, review`, and more.

        It is the table of `equimark.score`, and takes all of that function's options.
        """
        options |= {"review_budget": review_budget, "duplicates": duplicates, "explain": explain}
        return _score(self, essays, grades=grades, progress=progress, **options).table

    def gradebook(
        self,
        scores: Source,
        marks: "Source | pd.Series[Any] | Mapping[str, Any] | None" = None,
        *,
        grades: str | None = None,
        columns: Mapping[str, str] | None = None,
        options: files.ReadOptions | None = None,
        rubric: RubricSource | None = None,
    ) -> pd.DataFrame:
        """Each essay's final `score` and its `source`: the table of `equimark.gradebook`, on this model's scales."""
        from equimark.jobs.gradebook import run

        given: dict[str, Any] = {"grades": grades, "columns": columns, "options": options, "rubric": rubric}
        return as_function(GradebookRequest, run)(scores, marks, model=self, **given).table

    def explain(self, text: str, prompt: str | None = None) -> Explanation | None:
        """What moved one essay's score, with its sentences as spans of `text`. None if it can't be scored."""
        if None in self.prompts or (prompt is None and len(self.prompts) == 1):
            prompt = next(iter(self.prompts))
        elif prompt is None:
            raise UsageError(f"the model has several prompts ({listing(self.prompts)}); name the essay's")
        else:
            prompt = clean_name(str(prompt))
        if prompt not in self.prompts or not has_words(text):
            return None
        return explain(self.prompts[prompt], text, slow=self.is_slow)

    def mark_next(self, essays: Essays | Source, n: int = 20) -> pd.DataFrame:
        """Of these unmarked essays, the `n` per prompt whose marks would teach the scorer most: `rank`, `id`."""
        from equimark.training.advice import mark_next

        if n < 1:
            raise UsageError("ask for at least 1 essay")
        if not any(isinstance(own.scorer, Advises) for own in self.prompts.values()):
            raise UsageError(f"the {self.scorer_name} scorer can't pick essays to mark; kernel and encoder can")
        unmarked = essays if isinstance(essays, Essays) else files.read_essays(essays, scored=False)
        warn_all(unmarked.reading.warnings)
        return mark_next(self, unmarked, dict.fromkeys(self.prompts, n))

    def glance(self) -> Glance:
        rows = [
            {"prompt": own["prompt"], "scale": str(self.scales[own["prompt"]]), "essays": own["essays"]}
            | {"target": own["target"], **{name: own["accuracy"].get(name) for name in ("qwk", "pearson", "rmse")}}
            for own in self.card["prompts"]
        ]
        facts = ["Accuracy on training essays that were held out", "more in .card and .report()"]
        return Glance(f"Model: {self.scorer_name} scorer", facts, {"": with_prompts_if_any(pd.DataFrame(rows))})

    def through(self, gate: Gate | None, wording: Wording = on_command_line) -> Self:
        """The essays to mark next go beside the folder, which names no essay. If they can't, that is only a warning."""
        super().through(gate, wording)
        if gate and len(self.to_mark) and is_main_process():
            path = Path(f"{resolved(gate.path)}-mark-next.csv")
            try:
                if _was_added_to(path):
                    raise UsageError(f"{path} holds more than such a list, perhaps your marks; move it away")
                with Gate(path, OutputKind.MARK_NEXT, force=gate.force, inputs=self.inputs).table() as writer:
                    writer.write(self.to_mark)
            except EquimarkError as error:
                warn_all(["The list of essays to mark next was not written: " + error.message])
        return self

    def _fill(self, folder: Path) -> None:
        self.write(folder)

    def _has_report(self) -> bool:
        return bool(self._training or self._saved_report)

    def _page(self) -> Page | SavedPage:
        from equimark.report.training import training_page

        return training_page(self._training, self._grades) if self._training else SavedPage.of(self._saved_report)


def _was_added_to(path: Path) -> bool:
    """Whether a list of essays to mark has gained columns: people type their marks into it."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            header, *rows = csv.reader(file)
    except (OSError, ValueError, csv.Error):
        return False
    return not set(header) <= {"rank", "id", "prompt", "row"} or any(len(row) > len(header) for row in rows)


def load(folder: PathLike) -> Model:
    """The model in a folder that `Model.save` or `train` wrote. Nothing in it is run as code."""
    parts, report = read_model(folder), at_home(folder) / "report.html"
    return Model(*parts, _saved_report=report.read_bytes() if report.is_file() and not report.is_symlink() else None)
