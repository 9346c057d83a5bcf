"""A scored pile under review: its queue, one essay with its explanation, and the marks typed for it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from equimark.core import columns
from equimark.core.errors import DataError, UsageError
from equimark.core.grades import Grades
from equimark.core.kept import with_kept
from equimark.core.traits import column
from equimark.files.output.writers import Cell, plain, records
from equimark.files.output.written import read_written
from equimark.files.returned import TYPED
from equimark.jobs import gradebook
from equimark.jobs.requests import GradebookRequest
from equimark.scoring.review import Budget, review_order, with_budget
from equimark.web.app.records import Pile, Project
from equimark.web.app.store import GoneError
from equimark.web.app.workspace import Workspace

SCORES, ESSAYS = "scores.jsonl", "essays.jsonl"

_MOST_BARS = 14
_IN_THE_QUEUE = ["id", "score", "low", "high", "label", "grade", "flags", "review", "prompt", "duplicate_of"]


def find_pile(project: Project, key: str) -> Pile:
    for pile in project.piles:
        if pile.upload.part == key:
            return pile
    raise GoneError("There is no such pile. It may have been deleted.")


class Review:
    def __init__(self, space: Workspace, project: str, key: str) -> None:
        pile = find_pile(space.store.get(project), key)
        if pile.scored is None or pile.model is None:
            raise GoneError("This pile has not been scored yet.")
        self._space, self._project, self._key, self.pile = space, project, key, pile
        self._folder, self._grades = space.store.path(project, pile.scored.part), pile.scored.settings.grades or None
        self._model = space.model(project, pile.model)
        keep = list(dict.fromkeys(pile.upload.choices.keep))
        scores = self._table(SCORES, len(keep))
        if self._grades:  # an earlier version read them from the estimate
            grades = Grades.parse(self._grades).on(next(iter(self._model.scales.values())))
            scores = scores.assign(grade=grades.of(scores["score"]))
        self.scores = with_budget(scores, Budget.parse(pile.budget)) if pile.budget else scores
        # The kept columns come last, perhaps renamed.
        self._kept_names = dict(zip(scores.columns[-len(keep) :], keep, strict=False))

    def _table(self, name: str, kept: int = 0) -> pd.DataFrame:
        path = self._folder / name
        return self._space.remembered(path, lambda: read_written(path, columns.SCORES, kept=kept))

    def _row(self, position: int) -> pd.DataFrame:
        if not 0 <= position < len(self.scores):
            raise GoneError("There is no such essay in this pile.")
        return self.scores.iloc[[position]]

    def queue(self) -> dict[str, Any]:
        """Every essay, the most urgent first."""
        typed, order = self._space.store.typed(self._project, self._key), review_order(self.scores)
        rows = self._own(self._regraded(typed)).filter(_IN_THE_QUEUE)
        rows = rows.assign(position=range(len(order)), mark=rows["id"].map(typed))
        essays = [row | {"kept": kept} for row, kept in zip(records(rows), self._kept(self.scores), strict=True)]
        return {"budget": self.pile.budget, "bars": self._bars(), "essays": [essays[position] for position in order]}

    def marked(self) -> pd.DataFrame:
        """The scores, with any typed marks in a last column."""
        typed = self._space.store.typed(self._project, self._key)
        marks = pd.DataFrame({TYPED: [typed.get(essay, "") for essay in self.scores["id"]]})
        return with_kept(self._regraded(typed), marks) if typed else self.scores

    def _regraded(self, typed: Mapping[str, str]) -> pd.DataFrame:
        """The scores, in which an essay with a typed mark has that mark's grade."""
        marked = self.scores["id"].isin(typed)
        if "grade" not in self._own(self.scores) or not marked.any():
            return self.scores
        scores = self.scores.copy()
        scores.loc[marked, "grade"] = self._book(scores[marked], typed)["grade"].to_numpy()
        return scores

    def _book(self, scores: pd.DataFrame, typed: Mapping[str, str]) -> pd.DataFrame:
        return gradebook.run(GradebookRequest(scores, typed, model=self._model, grades=self._grades)).table

    def _bars(self) -> list[tuple[str, int]]:
        """The number of essays at each level, if there is one short scale."""
        scale, *others = set(self._model.scales.values())
        if others or scale.n_levels > _MOST_BARS:
            return []
        counts = np.bincount(scale.index(self.scores["score"].dropna()), minlength=scale.n_levels)
        return list(zip(map(scale.label, scale.levels), counts.tolist(), strict=True))

    def _own(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Without the kept columns: one called `grade` or `label` would pass for the machine's."""
        return rows.drop(columns=list(self._kept_names))

    def _kept(self, rows: pd.DataFrame) -> list[dict[str, Cell]]:
        return records(rows[list(self._kept_names)].rename(columns=self._kept_names)) or [{}] * len(rows)

    def essay(self, position: int) -> dict[str, Any]:
        (row,), written = records(self._own(self._row(position))), self._table(ESSAYS).iloc[position]
        prompt = None if None in self._model.scales else str(row["prompt"])
        scale = self._model.scales.get(prompt)
        explanation = None if row["score"] is None else self._model.explain(written["text"], prompt)
        return {
            "row": row,
            "text": written["text"],
            "problem": written.get("problem", ""),
            "kept": self._kept(self._row(position))[0],
            "scale": scale and scale.to_json() | {"words": str(scale)},
            "descriptors": self._descriptors(row),
            "explanation": explanation and plain(asdict(explanation)),
        }

    def _descriptors(self, row: Mapping[str, Any]) -> dict[str, str | None]:
        """For each criterion, the rubric's words for the level that the machine gave."""
        criteria = self._model.rubric.criteria if self._model.rubric and row["score"] is not None else ()
        return {own.name: own.descriptors(row[column("score", own.name)])[0] for own in criteria}

    def type_mark(self, position: int, typed: str) -> str | None:
        """Check a mark as the gradebook will, and keep it as the scale writes it. A blank takes it back."""
        row, mark = self._row(position), None
        essay = row["id"].iloc[0]
        if typed.strip():
            try:
                mark = self._book(row, {essay: typed})["human_marks"].iloc[0]
            except DataError as error:
                raise UsageError(error.cause) from None
            if not mark:
                raise UsageError(f"{typed.strip()!r} is not a mark. To give none, leave the field empty.")
        self._space.store.type_mark(self._project, self._key, essay, mark)
        return mark

    def gradebook(self) -> pd.DataFrame:
        return self._book(self.scores, self._space.store.typed(self._project, self._key))
