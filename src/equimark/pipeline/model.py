"""A trained model: scorers, and for each prompt the way from a scorer's output to the rubric."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from equimark import files
from equimark.core.errors import DataError, warn_all
from equimark.core.essays import OVERALL, Essays
from equimark.core.grades import Grades
from equimark.core.progress import Progress, silent
from equimark.core.wording import listing
from equimark.guards.blank import blank_flags
from equimark.pipeline.prompt_model import PromptModel

UNKNOWN_PROMPT = "unknown_prompt"

_BATCH = 128


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `equimark.train` or `equimark.load`."""

    _scorer_name: str
    _prompts: Mapping[str | None, PromptModel]
    """The one key is None for a model trained without prompts."""
    _about: Mapping[str, Any]
    """Settings and out-of-sample accuracy, for the manifest."""

    def score(
        self,
        essays: Essays | pd.DataFrame | str | os.PathLike[str],
        *,
        grades: str | None = None,
        progress: Progress = silent,
    ) -> pd.DataFrame:
        """One row per essay, in order: `id, score, estimate, low, high, flags, review`.

        `low` to `high` is a 90% interval for the score that one human would give. An essay that can't be scored
        has a flag and no score. `grades`, such as "B=3.5,A=4.5", adds a `grade` column.
        """
        if not isinstance(essays, Essays):
            essays = files.read_essays(essays, scored=False)
            warn_all(essays.reading.warnings)
        boundaries = None if grades is None else Grades.parse(grades)
        prompts = self._prompts_of(essays)
        known = np.array([prompt in self._prompts for prompt in prompts], dtype=bool)
        flags = [
            ";".join(filter(None, [blank, "" if is_known else UNKNOWN_PROMPT]))
            for blank, is_known in zip(blank_flags(essays), known, strict=True)
        ]
        flagged = np.array([bool(flag) for flag in flags], dtype=bool)
        columns = {name: np.full(len(essays), np.nan) for name in ("score", "estimate", "low", "high")}
        labels, texts, done = np.full(len(essays), "", dtype=object), essays.texts, int(flagged.sum())
        for prompt, model in self._prompts.items():
            waiting, calibration = np.flatnonzero((prompts == prompt) & ~flagged), model.traits[OVERALL]
            for start in range(0, len(waiting), _BATCH):
                progress("scoring", done, len(essays))
                rows = waiting[start : start + _BATCH]
                for name, values in model.columns([texts[row] for row in rows]).items():
                    columns[name][rows] = values
                done += len(rows)
            if calibration.scale.labels:
                labels[waiting] = [calibration.scale.label(score) for score in columns["score"][waiting]]
        if len(essays):
            progress("scoring", len(essays), len(essays))

        scores = pd.DataFrame({"id": essays.ids, **columns, "flags": flags, "review": flagged})
        if any(model.traits[OVERALL].scale.labels for model in self._prompts.values()):
            scores["label"] = labels
        if boundaries:
            scores["grade"] = boundaries.of(columns["estimate"])
        if None not in self._prompts:
            scores["prompt"] = prompts
        return with_kept(scores, essays)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model folder, whole or not at all. `force` replaces one that Equimark wrote."""
        from equimark.pipeline.model_folder import write_model

        with files.output_folder(folder, force=force) as draft:
            write_model(self, draft)

    def _prompts_of(self, essays: Essays) -> Any:
        if "prompt" in essays.table and None not in self._prompts:
            return essays.table["prompt"].to_numpy(dtype=object)
        if len(self._prompts) > 1:
            raise DataError(
                f"the model has a scale for each prompt ({listing(self._prompts)}), so the essays need a prompt "
                "column; name it with --column prompt=NAME",
                essays.reading.source,
            )
        if "prompt" in essays.table:
            warn_all(["The model was trained without prompts, so the essays' prompt column is ignored."])
        return np.full(len(essays), next(iter(self._prompts)), dtype=object)

    def __repr__(self) -> str:
        scales = [("" if p is None else f"{p}: ") + str(m.traits[OVERALL].scale) for p, m in self._prompts.items()]
        return f"<Model: {self._scorer_name} scorer; {listing(scales)}>"


def with_kept(table: pd.DataFrame, essays: Essays) -> pd.DataFrame:
    """Add the essays' kept columns. One whose name is taken gains `_kept`."""
    if essays.kept is None:
        return table
    kept = essays.kept.reset_index(drop=True)
    return table.join(kept.rename(columns=lambda name: f"{name}_kept" if name in table else name))
