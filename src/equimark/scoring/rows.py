"""The rows of a table of scores, as far as each depends on its own essay alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from equimark.core.arrays import Ints
from equimark.core.columns import SCORES
from equimark.core.essays import OVERALL, Essays
from equimark.core.grades import Grades
from equimark.core.progress import Progress, silent
from equimark.core.traits import column
from equimark.guards import near_duplicates
from equimark.guards.blank import EMPTY, UNREADABLE, blank_flags
from equimark.guards.documents import reading_flags
from equimark.guards.screen import RaisedFlag, cut_spans
from equimark.model.calibration import COLUMNS
from equimark.model.prompt_model import PromptModel
from equimark.model.trained import TrainedModel
from equimark.scoring.doubt import doubt, doubt_limit
from equimark.scoring.explain import explain

UNKNOWN_PROMPT = "unknown_prompt"

_BATCH, _BATCH_IF_SLOW = 128, 16
_OF_A_DOWNLOAD = ("platform_id", "platform_name")
_WHY_UNSCORED = {
    EMPTY: "It has no words.",
    UNREADABLE: "Its file can't be read: {}.",
    UNKNOWN_PROMPT: "The model wasn't trained on its prompt.",
}

Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Extras:
    """What is asked for besides the scores."""

    grades: Grades | None = None
    explain: bool = False
    duplicates: bool = False


@dataclass(frozen=True, eq=False)
class Rows:
    table: pd.DataFrame
    signatures: near_duplicates.Signatures | None
    """With `Extras.duplicates`, what stands for each text in the search for them."""


def score_rows(trained: TrainedModel, essays: Essays, extras: Extras, progress: Progress = silent) -> Rows:
    """A row for each essay. Which columns there are depends on the model, not on the essays."""
    models, prompts, slow = trained.prompts, trained.prompts_of(essays), trained.is_slow
    texts, n = essays.texts, len(essays)
    prompt_texts = essays.table["prompt_text"].tolist() if "prompt_text" in essays.table else [""] * n
    problems = essays.table.get("problem", [""] * n)
    findings = [
        _unscorable(blank, problem, prompt in models)
        for blank, problem, prompt in zip(blank_flags(essays), problems, prompts, strict=True)
    ]
    scorable = np.array([not found for found in findings], dtype=bool)
    columns, done = _empty_columns(models, extras, n), n - int(scorable.sum())
    size = _BATCH_IF_SLOW if slow or extras.explain else _BATCH
    for prompt, model in models.items():
        waiting = np.flatnonzero((prompts == prompt) & scorable)
        for start in range(0, len(waiting), size):
            progress("scoring", done, n)
            rows = waiting[start : start + size]
            batch = [texts[row] for row in rows]
            scores, found = _scored(model, batch, [prompt_texts[row] for row in rows])
            for name, values in scores.items():
                columns[name][rows] = values
            for row, raised in zip(rows, found, strict=True):
                findings[row] = raised
            if extras.explain:
                _add_explanations(columns, rows, model, batch, slow)
            done += len(rows)
        if len(waiting):
            _add_derived(columns, waiting, model, extras.grades)
    if n:
        progress("scoring", n, n)
    scored_first = zip(reading_flags(essays), findings, scorable, strict=True)
    _add_findings(columns, [read + own if has_score else own + read for read, own, has_score in scored_first])
    if None not in models:
        columns["prompt"][:] = prompts
    columns |= {name: own.to_numpy(object) for name in _OF_A_DOWNLOAD if (own := essays.table.get(name)) is not None}
    signatures = near_duplicates.signatures(texts) if extras.duplicates else None
    return Rows(pd.DataFrame({"id": np.array(essays.ids, dtype=object), **columns}), signatures)


def _scored(model: PromptModel, texts: list[str], tasks: list[str]) -> tuple[Columns, list[tuple[RaisedFlag, ...]]]:
    """The guards come first, since they say what is scored."""
    if model.guards is None:
        return model.columns(texts), [()] * len(texts)
    found, scale = model.guards.inspect(texts, tasks), model.traits[OVERALL].scale
    columns = model.columns(texts, [cut_spans(own) for own in found])
    worst = scale.maximum if scale.downward else scale.minimum
    shares = abs(columns["estimate"] - worst) / (scale.maximum - scale.minimum)
    return columns, list(map(model.guards.given_score, found, shares.tolist()))


def _unscorable(blank: str, problem: str, is_known: bool) -> tuple[RaisedFlag, ...]:
    flags = filter(None, [blank, "" if is_known else UNKNOWN_PROMPT])
    return tuple(RaisedFlag(flag, 1.0, _WHY_UNSCORED[flag].format(problem)) for flag in flags)


def _empty_columns(models: Mapping[str | None, PromptModel], extras: Extras, n: int) -> Columns:
    labelled = {trait for model in models.values() for trait, own in model.traits.items() if own.scale.labels}
    traits = {trait: trait in labelled for model in models.values() for trait in model.traits}
    present = {"": True, "named levels": traits.pop(OVERALL), "prompts": None not in models, "grades": extras.grades}
    kinds = {own.name: own.kind for own in SCORES[1:] if present.get(own.when)}
    kinds |= {column(name, trait): float for trait in traits for name in COLUMNS}
    kinds |= {column("label", trait): str for trait, is_named in traits.items() if is_named}
    kinds |= {own.name: own.kind for own in SCORES if own.when == "explain" and extras.explain}
    blanks = {str: np.full(n, "", dtype=object), bool: np.zeros(n, dtype=bool)}
    return {name: blanks[kind].copy() if kind in blanks else np.full(n, np.nan) for name, kind in kinds.items()}


def _add_derived(columns: Columns, rows: Ints, model: PromptModel, grades: Grades | None) -> None:
    overall, scores = model.traits[OVERALL], columns["score"][rows]
    columns["doubt"][rows] = doubt(overall, columns["estimate"][rows], scores, grades)
    columns["review"][rows] = columns["doubt"][rows] > doubt_limit(overall, grades)
    if grades:
        columns["grade"][rows] = grades.on(overall.scale).of(scores)
    for trait, calibration in model.traits.items():
        if labels := calibration.scale.labels:
            levels = calibration.scale.index(columns[column("score", trait)][rows])
            columns[column("label", trait)][rows] = [labels[level] for level in levels]


def _add_findings(columns: Columns, findings: Sequence[tuple[RaisedFlag, ...]]) -> None:
    columns["flag_strength"][:] = 0
    for row, found in enumerate(findings):
        if found:
            columns["flags"][row] = ";".join(finding.flag for finding in found)
            columns["reasons"][row] = " ".join(finding.reason for finding in found)
            columns["flag_strength"][row] = round(max(finding.strength for finding in found), 2)
            columns["review"][row] = True


def _add_explanations(columns: Columns, rows: Ints, model: PromptModel, texts: Sequence[str], slow: bool) -> None:
    for row, text in zip(rows, texts, strict=True):
        explanation = explain(model, text, slow=slow)
        columns["explanation"][row] = explanation.summary
        columns["key_sentences"][row] = explanation.key_sentences(text)
        for name, effect in explanation.factors.items():
            columns[f"effect_{name}"][row] = effect
