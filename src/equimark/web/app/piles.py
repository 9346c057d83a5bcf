"""A scored pile under review: its queue, one essay with its explanation, and the marks typed for it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equimark.core import columns
from equimark.core.errors import DataError, EquimarkError, UsageError
from equimark.core.kept import with_kept
from equimark.core.scale import Scale
from equimark.core.traits import column
from equimark.files.output.writers import Cell, plain, records
from equimark.files.output.written import read_written
from equimark.files.returned import TYPED
from equimark.model.trained import TrainedModel
from equimark.scoring.gradebook import gradebook
from equimark.scoring.review import Budget, review_order, with_budget
from equimark.web.app import sources
from equimark.web.app.records import Pile, Project
from equimark.web.app.staleness import stamp
from equimark.web.app.store import GoneError
from equimark.web.app.typed_marks import Markable, spanning
from equimark.web.app.workspace import Workspace

SCORES, ESSAYS = "scores.jsonl", "essays.jsonl"

_MOST_BARS = 14
_IN_THE_QUEUE = "id score low high label grade flags review prompt duplicate_of platform_name"
_Scales = Mapping[str | None, Scale]


class OffScaleError(UsageError):
    """The mark lies past an end of a scale that may have been guessed, so it can be insisted on."""


class NewerMarkError(EquimarkError):
    """The essay was marked after the view from which this mark comes."""

    def __init__(self, newer: str) -> None:
        super().__init__(
            f"It was marked {newer} elsewhere meanwhile." if newer else "Its mark was taken back elsewhere."
        )
        self.newer = newer


def find_pile(project: Project, key: str) -> Pile:
    for pile in project.piles:
        if pile.id == key:
            return pile
    raise GoneError("There is no such pile. It may have been deleted.")


def markables(folder: Path, model: TrainedModel) -> dict[str, Markable]:
    """The essays of a scored part, by ID and in order."""
    essays, scales, is_fixed = read_written(folder / ESSAYS, columns.SCORES), model.scales, model.rubric is not None
    prompts = [None] * len(essays) if None in scales else read_written(folder / SCORES, columns.SCORES)["prompt"]
    return {
        essay: Markable(text, scales.get(prompt), is_fixed)
        for essay, text, prompt in zip(essays["id"], essays["text"], prompts, strict=True)
    }


class Review:
    def __init__(self, space: Workspace, project: str, key: str) -> None:
        with space.store.lock:
            record = space.store.get(project)
            pile, typed = find_pile(record, key), space.store.typed(project, key)
        if pile.scored is None or pile.model is None:
            raise GoneError("This pile has not been scored yet.")
        self._space, self._project, self.pile, self._typed = space, project, pile, typed
        self._folder, self._grades = space.store.path(project, pile.scored.part), sources.grades_of(pile)
        self._model, self.caveats = space.model(project, pile.model), sources.of_pile(space.store, record, pile)
        self.essays = space.remembered(self._folder, lambda: markables(self._folder, self._model))
        self.marks = {name: mark for name, mark in typed.items() if name in self.essays and name not in pile.to_confirm}
        scores, self._kept_names = self._with_kept_columns()
        if self._grades:  # an earlier version read them from the estimate
            scores = scores.assign(grade=self._grades.on(next(iter(self._model.scales.values()))).of(scores["score"]))
        scores = with_budget(scores, Budget.parse(pile.budget)) if pile.budget else scores
        self.scores = scores.assign(review=scores["review"] | scores["id"].isin(pile.to_confirm))

    def _with_kept_columns(self) -> tuple[pd.DataFrame, dict[str, str]]:
        """The scores, with the columns that are to be kept by now; and those columns' names, which may have changed."""
        then, now = self.pile.as_scored, self.pile.upload
        keep = list(dict.fromkeys(then.choices.keep))
        scores = self._table(SCORES, len(keep))
        if then.choices.keep != now.choices.keep and sources.as_read(then) == sources.as_read(now):
            with suppress(EquimarkError):  # the pile's preview shows why
                essays = self._space.essays(self._project, now, scored=False)
                if essays.ids == list(self.essays):
                    scores = with_kept(scores.iloc[:, : len(scores.columns) - len(keep)], essays.kept)
                    keep = list(dict.fromkeys(now.choices.keep))
        return scores, dict(zip(scores.columns[len(scores.columns) - len(keep) :], keep, strict=True))

    def _table(self, name: str, kept: int = 0) -> pd.DataFrame:
        path = self._folder / name
        return self._space.remembered(path, lambda: read_written(path, columns.SCORES, kept=kept))

    @cached_property
    def _keys(self) -> list[str]:
        """What stands for each essay in an address. Unlike its position, it can't come to mean another text."""
        keys = (f"e{stamp(name, own.text)}" for name, own in self.essays.items())
        return self._space.remembered((self._folder, "keys"), lambda: list(keys))

    def _position(self, key: str) -> int:
        """Of the essay with this key. Earlier versions' addresses have the position itself."""
        if key in self._keys:
            return self._keys.index(key)
        if key.isdecimal() and len(key) < 10 and int(key) < len(self.scores):
            return int(key)
        raise GoneError("That essay is no longer in this pile, or its text has changed.")

    def _scales(self, marks: Mapping[str, str]) -> _Scales:
        """The model's scales, widened to any marks past their ends that the user has insisted on."""
        scales = self._model.scales
        prompts = {} if None in scales else dict(zip(self.essays, self.scores["prompt"], strict=True))
        for essay, mark in {(prompts.get(essay), mark): (essay, mark) for essay, mark in marks.items()}.values():
            if (wider := self.essays[essay].scale_with(mark)) and not wider.labels:
                scales[prompts.get(essay)] = spanning(scales[prompts.get(essay)], (wider.minimum, wider.maximum))
        return scales

    def queue(self) -> dict[str, Any]:
        """Every essay, the most urgent first."""
        rows = self._own(self._regraded())
        essays = [
            row | {"position": at, "key": key, "kept": kept, "criteria": criteria, **self._typed_for(str(row["id"]))}
            for at, (row, key, kept, criteria) in enumerate(
                zip(
                    records(rows.filter(_IN_THE_QUEUE.split())),
                    self._keys,
                    self._kept(self.scores),
                    _by_criterion(rows),
                    strict=True,
                )
            )
        ]
        scales = self._scales(self.marks)
        return {
            "budget": self.pile.budget,
            "bars": self._bars(),
            "scales": [own.to_json() | {"prompt": prompt, "words": str(own)} for prompt, own in scales.items()],
            "essays": [essays[position] for position in review_order(self.scores)],
            "strays": {name: mark for name, mark in self._typed.items() if name not in self.essays},
        }

    def _typed_for(self, essay: str) -> dict[str, Any]:
        why = essay in self._typed and self.pile.to_confirm.get(essay)
        return {"mark": self.marks.get(essay), "earlier": {"mark": self._typed[essay], "why": why} if why else None}

    def marked(self) -> pd.DataFrame:
        """The scores, with any typed marks in a last column."""
        marks = pd.DataFrame({TYPED: [self.marks.get(essay, "") for essay in self.scores["id"]]})
        return with_kept(self._regraded(), marks) if self.marks else self.scores

    def _regraded(self) -> pd.DataFrame:
        """The scores, in which an essay with a typed mark has that mark's grade."""
        marked = self.scores["id"].isin(self.marks)
        if "grade" not in self._own(self.scores) or not marked.any():
            return self.scores
        scores = self.scores.copy()
        book = self._book(scores[marked], self.marks, self._scales(self.marks))
        scores.loc[marked, "grade"] = book["grade"].to_numpy() if "grade" in book else ""
        return scores

    def _book(self, scores: pd.DataFrame, marks: Mapping[str, str], scales: _Scales) -> pd.DataFrame:
        grades = self._grades.text if self._grades else None
        return gradebook(scores, marks, scales=scales, rubric=self._model.rubric, grades=grades).table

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

    def essay(self, key: str) -> dict[str, Any]:
        rows = self.scores.iloc[[self._position(key)]]
        (row,) = records(self._own(rows))
        own, prompt = self.essays[rows["id"].iloc[0]], None if None in self._model.scales else str(row["prompt"])
        explanation = None if row["score"] is None else self._model.explain(own.text, prompt)
        return {
            "row": row,
            "text": own.text,
            "problem": self._table(ESSAYS).iloc[self._position(key)].get("problem", ""),
            "kept": self._kept(rows)[0],
            "scale": own.scale and own.scale.to_json() | {"words": str(own.scale)},
            "descriptors": self._descriptors(row),
            "explanation": explanation and plain(asdict(explanation)),
        }

    def _descriptors(self, row: Mapping[str, Any]) -> dict[str, str | None]:
        """For each criterion, the rubric's words for the level that the machine gave."""
        criteria = self._model.rubric.criteria if self._model.rubric and row["score"] is not None else ()
        return {own.name: own.descriptors(row[column("score", own.name)])[0] for own in criteria}

    def type_mark(self, key: str, typed: str, *, was: str | None = None, widen: bool = False) -> str | None:
        """Keep a mark as the scale writes it. A blank takes it back. `was` is the mark that the user saw, or empty."""
        row, store = self.scores.iloc[[self._position(key)]], self._space.store
        essay = row["id"].iloc[0]
        mark = self._checked(row, typed, widen=widen) if typed.strip() else None
        with store.lock:
            pile = find_pile(store.get(self._project), self.pile.id)
            if pile.scored != self.pile.scored:
                return Review(self._space, self._project, pile.id).type_mark(key, typed, was=was, widen=widen)
            stored = "" if essay in pile.to_confirm else store.typed(self._project, pile.id).get(essay, "")
            if was is not None and stored not in (was, mark or ""):
                raise NewerMarkError(stored)
            store.type_mark(self._project, pile.id, essay, mark)
            if essay in pile.to_confirm:
                rest = {name: why for name, why in pile.to_confirm.items() if name != essay}
                store.change(self._project, lambda now: now.with_pile(pile.model_copy(update={"to_confirm": rest})))
        return mark

    def _checked(self, row: pd.DataFrame, typed: str, *, widen: bool) -> str:
        """The mark, checked as the gradebook will check it."""
        essay = row["id"].iloc[0]
        scales = self._scales({**self.marks, essay: typed} if widen else self.marks)
        try:
            mark: str = self._book(row, {essay: typed}, scales)["human_marks"].iloc[0]
        except DataError as error:
            raise (OffScaleError if self.essays[essay].scale_with(typed) else UsageError)(error.cause) from None
        if not mark:
            raise UsageError(f"{typed.strip()!r} is not a mark. To give none, leave the field empty.")
        return mark

    def gradebook(self) -> pd.DataFrame:
        return self._book(self.scores, self.marks, self._scales(self.marks))


def _by_criterion(scores: pd.DataFrame) -> list[dict[str, Cell]]:
    """Each essay's level on each criterion, by its name where it has one."""
    names = [name.removeprefix("estimate_") for name in scores.columns if name.startswith("estimate_")]
    levels = {name: scores.get(column("label", name), scores[column("score", name)]) for name in names}
    return records(pd.DataFrame(levels)) or [{}] * len(scores)
