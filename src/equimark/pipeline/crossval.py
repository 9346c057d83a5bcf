"""Cross-validation. Nothing of a test fold, neither its text nor its ratings, reaches the model that scores it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats
from equimark.core.errors import DataError, UsageError, check_choice
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.progress import Progress, silent, track, within
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.pipeline.accuracy import accuracy, coverage
from equimark.pipeline.folds import random_folds, run_fold
from equimark.pipeline.labels import Labels, make_labels, own_labels, raw_labels
from equimark.pipeline.matching import essay_groups, ratings_by_prompt, without_ratings_of
from equimark.pipeline.model import with_kept
from equimark.pipeline.settings import TrainSettings
from equimark.pipeline.usable import usable


@dataclass(frozen=True)
class FoldSettings:
    folds: int = 5
    fold_column: str | None = None
    """One of the essays' kept columns, which then replaces random folds."""
    only_folds: Sequence[str] = ()
    only_prompts: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.folds < 2:
            raise UsageError("cross-validation needs at least 2 folds")


@dataclass(frozen=True, eq=False)
class CrossValidation:
    settings: TrainSettings
    predictions: pd.DataFrame
    """In input order: the columns of `Model.score`, `prompt`, `fold`, `human` and perhaps `human_adjusted`."""
    folds: pd.DataFrame
    """The accuracy for each prompt and fold."""
    scales: Mapping[str, Scale]
    fits: tuple[dict[str, Any], ...]
    warnings: tuple[str, ...]

    @property
    def prompts(self) -> pd.DataFrame:
        """Each prompt's mean over its folds."""
        by_prompt = self.folds.drop(columns="fold").groupby("prompt", sort=False)
        return by_prompt.mean().assign(n=by_prompt["n"].sum()).reset_index()

    @property
    def pooled(self) -> pd.DataFrame:
        """Each prompt's accuracy over all its folds at once, which holds up better where folds are small."""
        rows = [
            {"prompt": prompt, **accuracy(own, own["human"].to_numpy(), self.scales[str(prompt)])}
            for prompt, own in self.predictions.groupby("prompt", sort=False)
        ]
        return pd.DataFrame(rows)

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "n": int(self.folds["n"].sum()),
            **{str(name): mean for name, mean in self.prompts.drop(columns=["prompt", "n"]).mean().items()},
            "prompts": self.prompts.to_dict("records"),
            "pooled": self.pooled.to_dict("records"),
            "folds": self.folds.to_dict("records"),
            "settings": asdict(self.settings),
            "fits": self.fits,
            "warnings": self.warnings,
        }


def crossval(
    essays: Essays,
    ratings: Ratings | None,
    settings: TrainSettings,
    folding: FoldSettings,
    *,
    grades: Grades | None = None,
    progress: Progress = silent,
    checkpoints: Path | None = None,
) -> CrossValidation:
    data = usable(essays, ratings, folding.only_prompts)
    essays, ratings, warnings = data.essays, data.ratings, [*data.left_out, *data.warnings]
    own_ratings = {} if ratings is None else ratings_by_prompt(essays, ratings)
    humans = {
        prompt: own_labels(own) if ratings is None else raw_labels(own, own_ratings[prompt])
        for prompt, own in essays.by_prompt().items()
    }
    human = pd.concat([pd.Series(own.scores, own.essays.ids) for own in humans.values()]).loc[essays.ids].to_numpy()
    folds = _folds(essays, human, folding, settings.pipeline.seed, warnings)

    tables, fits = [], []
    jobs = list(_jobs(essays, folds, folding, settings))
    for name, fold, learn, test in track(jobs, "cross-validating", progress):
        known = without_ratings_of(essays, folds == fold, ratings)
        labels, found = make_labels(essays.select(learn), known, settings)
        result = run_fold(labels, essays.select(test), settings, within(name, progress), checkpoints)
        table = result.scores.assign(fold=fold, human=human[test]).set_axis(np.flatnonzero(test))
        if any(own.fit for own in labels.values()):
            table["human_adjusted"] = _adjusted(essays.select(test), own_ratings, labels)
        tables.append(table)
        fits += [fit | {"fold": fold} for fit in result.fits]
        warnings += [*(found if fold == jobs[0][1] else []), *result.warnings]

    predictions = pd.concat(tables).sort_index()
    tested = essays.select(predictions.index)
    if tested.kept is not None and folding.fold_column:
        tested = replace(tested, kept=tested.kept.drop(columns=folding.fold_column))
    predictions = predictions.reset_index(drop=True).assign(prompt=tested.table.get("prompt", ""))
    if grades:
        predictions["grade"] = grades.of(predictions["estimate"])
    scales = {prompt or "": own.scale for prompt, own in humans.items()}
    table = _accuracy_by_fold(predictions, humans)
    return CrossValidation(
        settings, with_kept(predictions, tested), table, scales, tuple(fits), tuple(dict.fromkeys(warnings))
    )


def _folds(essays: Essays, human: Floats, folding: FoldSettings, seed: int, warnings: list[str]) -> Any:
    """Each essay's fold, as text."""
    if folding.fold_column is None:
        return random_folds(essays, human, folding.folds, seed).astype(str).astype(object)
    source, column = essays.reading.source, folding.fold_column
    if essays.kept is None or column not in essays.kept:
        raise UsageError(f"the essays were read without the fold column; read them with keep=[{column!r}]")
    folds = essays.kept[column].to_numpy(dtype=object)
    if (folds == "").any():
        first = essays.table.iloc[int((folds == "").argmax())]
        raise DataError(f"the essay {first['id']} has nothing in the fold column {column!r}", source, first.get("row"))
    if len(set(folds)) < 2:
        raise DataError(f"the fold column {column!r} has one value, and cross-validation needs at least 2", source)
    if parted := int((pd.Series(folds).groupby(essay_groups(essays)).nunique() > 1).sum()):
        warnings.append(
            f"The fold column puts essays with the same writer or text in different folds ({count(parted, 'case')})."
        )
    return folds


def _jobs(
    essays: Essays, folds: Any, folding: FoldSettings, settings: TrainSettings
) -> Iterator[tuple[str, str, Bools, Bools]]:
    """Each fit's name, its fold, and the masks of its training and test essays."""
    names = sorted(set(folds), key=lambda name: (len(name), name))
    for name in folding.only_folds:
        check_choice("fold", name, names)
    parts, prompts = {"": np.ones(len(essays), dtype=bool)}, essays.table.get("prompt", pd.Series([""] * len(essays)))
    if "prompt" in essays.table and not settings.pipeline.shared_scorer:
        parts = {f"prompt {prompt}, ": (prompts == prompt).to_numpy() for prompt in prompts.unique()}
    for prefix, part in parts.items():
        for fold in dict.fromkeys(folding.only_folds or names):
            learn, test = part & (folds != fold), part & (folds == fold)
            if unseen := set(prompts[test]) - set(prompts[learn]):
                whole = listing(sorted(unseen))
                cause = f"fold {fold} holds every essay on prompt {whole}, so none is left to learn its scale"
                raise DataError(cause, essays.reading.source)
            if test.any():
                yield f"{prefix}fold {fold}", fold, learn, test


def _adjusted(test: Essays, ratings: Mapping[str | None, Ratings], labels: Mapping[str | None, Labels]) -> Floats:
    """The test essays' own marks, adjusted by the raters as the training folds measured them."""
    scores = pd.Series(np.nan, test.ids)
    for prompt, own in test.by_prompt().items():
        if fit := labels[prompt].fit:
            marks = ratings[prompt].select(ratings[prompt].table["id"].isin(own.ids))
            scores[own.ids] = fit.expected_score(fit.place(marks)["theta"].loc[own.ids])
    return scores.to_numpy()


def _accuracy_by_fold(predictions: pd.DataFrame, humans: Mapping[str | None, Labels]) -> pd.DataFrame:
    rows = []
    for prompt, own in humans.items():
        scored = predictions[predictions["prompt"] == (prompt or "")]
        for fold in sorted(scored["fold"].unique(), key=lambda name: (len(name), name)):
            part = scored[scored["fold"] == fold]
            row = {"prompt": prompt or "", "fold": fold, "n": len(part)}
            row |= accuracy(part, part["human"].to_numpy(), own.scale)
            row["coverage"] = coverage(part, own.marks[pd.Index(own.essays.ids).get_indexer(pd.Index(part["id"]))])
            if "human_adjusted" in part and part["human_adjusted"].notna().all():
                adjusted = accuracy(part, part["human_adjusted"].to_numpy(), own.scale)
                row |= {f"{name}_adjusted": adjusted[name] for name in ("qwk", "pearson", "rmse")}
            rows.append(row)
    return pd.DataFrame(rows)
