"""A trained model: scorers, and for each prompt the way from a scorer's output to the rubric."""

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from equimark import files
from equimark.core.errors import DataError, UsageError, warn_all
from equimark.core.essays import OVERALL, Essays
from equimark.core.grades import Grades
from equimark.core.progress import Progress, silent
from equimark.core.scale import Scale
from equimark.core.wording import listing
from equimark.files.values.names import clean_name
from equimark.jobs.notebook import model_html
from equimark.model.prompt_model import PromptModel
from equimark.scoring.explain import Explanation, explain
from equimark.scoring.review import Budget
from equimark.scoring.rows import Extras, Rows, score_rows
from equimark.scoring.second_pass import SecondPass
from equimark.text.tokens import has_words

_QUICK_SCORERS = ("kernel", "linear", "svr", "forest", "boosted")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `equimark.train` or `equimark.load`."""

    _scorer_name: str
    _prompts: Mapping[str | None, PromptModel]
    """The one key is None for a model trained without prompts."""
    _about: Mapping[str, Any]
    """Settings and out-of-sample accuracy, for the manifest."""

    @property
    def scales(self) -> dict[str | None, Scale]:
        """The overall score's scale by prompt. The one key is None for a model trained without prompts."""
        return {prompt: model.traits[OVERALL].scale for prompt, model in self._prompts.items()}

    @property
    def card(self) -> dict[str, Any]:
        """The model card, as JSON values: its data, out-of-sample accuracy and limits."""
        from equimark.training.card import card_of

        return card_of(self._scorer_name, self._about)

    def score(
        self,
        essays: Essays | pd.DataFrame | str | os.PathLike[str],
        *,
        grades: str | None = None,
        review_budget: str | float | None = None,
        duplicates: bool = False,
        explain: bool = False,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """One row per essay, in order: `id, score, estimate, low, high, flags, review`, and more.

        `low` to `high` is a 90% interval for the score that one human would give. An essay that can't be scored
        has a flag and no score. `grades`, such as "B=3.5,A=4.5", adds a `grade` column. `review_budget`, such as
        "20%" or 30, ranks the essays for review; `duplicates` names each essay's near-copy; `explain` says what moved
        each score. Without `review_budget` and `duplicates`, a row depends on its own essay alone.
        """
        extras = Extras(None if grades is None else Grades.parse(grades), explain, duplicates)
        budget = None if review_budget is None else Budget.parse(review_budget)
        if isinstance(essays, pd.DataFrame) and not len(essays):
            essays = Essays(pd.DataFrame({"id": [], "text": []}, dtype=str))
        elif not isinstance(essays, Essays):
            essays = files.read_essays(essays, scored=False)
            warn_all(essays.reading.warnings)
        scores, warnings = scores_and_warnings(self, essays, extras, progress, budget)
        warn_all(warnings)
        return scores

    def explain(self, text: str, prompt: str | None = None) -> Explanation | None:
        """What moved one essay's score, with its sentences as spans of `text`. None if it can't be scored."""
        if None in self._prompts or (prompt is None and len(self._prompts) == 1):
            prompt = next(iter(self._prompts))
        elif prompt is None:
            raise UsageError(f"the model has several prompts ({listing(self._prompts)}); name the essay's")
        else:
            prompt = clean_name(str(prompt))
        if prompt not in self._prompts or not has_words(text):
            return None
        return explain(self._prompts[prompt], text, slow=self._is_slow)

    def gradebook(
        self,
        scores: pd.DataFrame | str | os.PathLike[str],
        marks: "pd.DataFrame | pd.Series[Any] | Mapping[str, str | float] | str | os.PathLike[str] | None" = None,
        *,
        grades: str | None = None,
        columns: Mapping[str, str] | None = None,
        options: files.ReadOptions | None = None,
    ) -> pd.DataFrame:
        """Each essay's final `score` and its `source`, from this model's `scores` and the marks that humans gave.

        `marks` is a table, or a dictionary or Series by ID. By default it is the column `human_mark` of `scores`.
        """
        from equimark.scoring.gradebook import gradebook

        book = gradebook(scores, marks, scales=self.scales, grades=grades, columns=columns, options=options)
        warn_all([*book.reading.warnings, *book.warnings])
        return book.table

    def mark_next(self, essays: Essays | pd.DataFrame | str | os.PathLike[str], n: int = 20) -> pd.DataFrame:
        """Of these unmarked essays, the `n` per prompt whose marks would teach the scorer most: `rank`, `id`."""
        from equimark.training.advice import requested

        return requested(self, essays if isinstance(essays, Essays) else files.read_essays(essays, scored=False), n)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model folder, whole or not at all. `force` replaces one that Equimark wrote."""
        from equimark.model.folder import write_model

        with files.output_folder(folder, force=force) as draft:
            write_model(self, draft)

    @property
    def _is_slow(self) -> bool:
        """Whether it runs a network, which takes far longer per essay and uses every core by itself."""
        return self._scorer_name not in _QUICK_SCORERS

    def _rows(self, essays: Essays, extras: Extras, progress: Progress = silent) -> Rows:
        return score_rows(self._prompts, essays, self._prompts_of(essays), extras, progress, slow=self._is_slow)

    def _prompts_of(self, essays: Essays) -> NDArray[Any]:
        if "prompt" in essays.table and None not in self._prompts:
            return essays.table["prompt"].to_numpy(dtype=object)
        if len(self._prompts) > 1 and len(essays):
            raise DataError(
                f"the model has a scale for each prompt ({listing(self._prompts)}), so the essays need a prompt "
                "column; name it with --column prompt=NAME",
                essays.reading.source,
            )
        return np.full(len(essays), next(iter(self._prompts)), dtype=object)

    def _cautions(self, essays: Essays, extras: Extras) -> list[str]:
        """Warnings. Essays that lack the prompts they need are an error."""
        present, cautions = set(self._prompts_of(essays)), []
        if "prompt" in essays.table and None in self._prompts:
            cautions.append("The model was trained without prompts, so the essays' prompt column is ignored.")
        if extras.grades:
            cautions += extras.grades.cautions(scale for prompt, scale in self.scales.items() if prompt in present)
        return cautions

    def __reduce__(self) -> tuple[Callable[[dict[str, bytes]], "Model"], tuple[dict[str, bytes]]]:
        """A model travels to another process as the files of its folder."""
        from equimark.model.folder import write_model

        with tempfile.TemporaryDirectory() as folder:
            write_model(self, Path(folder))
            return _unpacked, ({path.name: path.read_bytes() for path in Path(folder).iterdir()},)

    def _repr_html_(self) -> str:
        return model_html(self)

    def __repr__(self) -> str:
        scales = [("" if prompt is None else f"{prompt}: ") + str(scale) for prompt, scale in self.scales.items()]
        return f"<Model: {self._scorer_name} scorer; {listing(scales)}>"


def scores_and_warnings(
    model: Model, essays: Essays, extras: Extras, progress: Progress = silent, budget: Budget | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Raises no warning, since in a server one belongs to a request and not to the process."""
    warnings, rows = model._cautions(essays, extras), model._rows(essays, extras, progress)
    second = SecondPass(budget)
    second.add(rows)
    warnings += second.finish()
    return with_kept(second.columns(rows.table), essays), warnings


def _unpacked(contents: dict[str, bytes]) -> Model:
    from equimark.model.folder import read_model

    with tempfile.TemporaryDirectory() as folder:
        for name, content in contents.items():
            Path(folder, name).write_bytes(content)
        return read_model(folder)


def with_kept(table: pd.DataFrame, essays: Essays) -> pd.DataFrame:
    """Add the essays' kept columns. One whose name is taken gains `_kept`."""
    if essays.kept is None:
        return table
    kept = essays.kept.reset_index(drop=True)
    for name in kept.columns.intersection(table.columns):
        free = f"{name}_kept"
        while free in table or free in kept:
            free += "_kept"
        kept = kept.rename(columns={name: free})
    return table.join(kept)
