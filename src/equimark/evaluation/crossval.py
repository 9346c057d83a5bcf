"""Cross-validation. Nothing of a test fold, neither its text nor its ratings, reaches the model that scores it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats
from equimark.core.errors import DataError, UsageError, check_choice
from equimark.core.essays import OVERALL, Essays
from equimark.core.grades import Grades
from equimark.core.kept import with_kept
from equimark.core.messages import Detail
from equimark.core.progress import Progress, silent, track
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.traits import column
from equimark.core.wording import count, listing
from equimark.evaluation.folds import Fold, random_folds, run_folds
from equimark.model.calibration import COLUMNS
from equimark.model.card import Card
from equimark.moderation.matching import essay_groups, without_ratings_of
from equimark.runtime.pool import Workers
from equimark.training.accuracy import accuracy, coverage
from equimark.training.card import check_groups, make_card, prompt_card
from equimark.training.data import training_data
from equimark.training.labels import Labeller, Labels, check_traits
from equimark.training.settings import TrainSettings

_LEADING = ("id", *COLUMNS, "flags", "review", "label", "prompt", "fold", "human", "human_adjusted")
"""Further columns come after these, which programs may read by position."""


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
    """Each essay's score from a model that never saw it, and the accuracy of those scores."""

    settings: TrainSettings
    predictions: pd.DataFrame
    """In input order: the columns of `Model.score`, `prompt`, `fold`, `human` and perhaps `human_adjusted`."""
    folds: pd.DataFrame
    """The accuracy for each prompt and fold."""
    trait_folds: pd.DataFrame
    """The same for each further `trait`."""
    scales: Mapping[str, Scale]
    fits: tuple[dict[str, Any], ...]
    warnings: tuple[str, ...]
    card: Card

    @property
    def prompts(self) -> pd.DataFrame:
        """Each prompt's mean over its folds."""
        return _means(self.folds, ["prompt"], over="fold")

    @property
    def trait_prompts(self) -> pd.DataFrame:
        return _means(self.trait_folds, ["trait", "prompt"], over="fold")

    @property
    def traits(self) -> pd.DataFrame:
        """Each trait's mean over its prompts."""
        return _means(self.trait_prompts, ["trait"], over="prompt")

    @property
    def pooled(self) -> pd.DataFrame:
        """Each prompt's accuracy over all its folds at once, which holds up better where folds are small."""
        rows = [
            {"prompt": prompt, "n": len(own), **accuracy(own, own["human"].to_numpy(), self.scales[str(prompt)])}
            for prompt, own in self.predictions.dropna(subset="human").groupby("prompt", sort=False)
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
            "traits": {
                trait: means
                | {
                    name: table[table["trait"] == trait].drop(columns="trait").to_dict("records")
                    for name, table in (("prompts", self.trait_prompts), ("folds", self.trait_folds))
                }
                for trait, means in self.traits.set_index("trait").to_dict("index").items()
            },
            "card": self.card,
            "settings": asdict(self.settings),
            "fits": self.fits,
            "warnings": self.warnings,
        }


@dataclass(frozen=True, eq=False)
class _Split:
    name: str
    fold: str
    learn: Bools
    test: Bools


def crossval(
    essays: Essays,
    ratings: Ratings | None,
    settings: TrainSettings,
    folding: FoldSettings,
    *,
    rubric: Rubric | None = None,
    grades: Grades | None = None,
    progress: Progress = silent,
    checkpoints: Path | None = None,
    workers: Workers | None = None,
) -> CrossValidation:
    """The test folds' scores. `workers`, if any, train and score the folds. The raters are always measured here."""
    data = training_data(essays, ratings, folding.only_prompts, settings.pipeline.traits, rubric)
    essays, ratings, warnings = data.essays, data.ratings, [*data.left_out, *data.warnings]
    warnings += grades.cautions(()) if grades else []
    check_groups(essays, settings.pipeline.groups)
    raw = replace(settings, pipeline=replace(settings.pipeline, target="raw"))
    humans = Labeller(raw, data.traits).labels(essays, ratings)[0]
    if not folding.only_prompts:
        check_traits(data.traits, humans)
    human = _human_columns(humans).reindex(essays.ids)
    overall = human["human"].fillna(human["human"].median()).to_numpy()
    folds = _folds(essays, overall, folding, settings.pipeline.seed, warnings)
    splits, labeller = list(_splits(essays, folds, folding, settings)), Labeller(settings, data.traits)
    if human["human"][np.any([split.test for split in splits], axis=0)].isna().all():
        raise DataError("no essay in the test folds has an overall mark", essays.reading.source)
    marks, found, targets = [], [], {}

    def prepared(split: _Split) -> Fold:
        known = without_ratings_of(essays, folds == split.fold, ratings)
        labels, notes = labeller.labels(essays.select(split.learn), known)
        test = essays.select(split.test)
        marks.append(human[split.test].join(_adjusted(test, humans, labels)).reset_index(drop=True))
        found.append(notes if split.fold == splits[0].fold else [])
        targets.update({(p, name): part.kind for p, own in labels.items() for name, part in own.by_trait.items()})
        return Fold(split.name, labels, test, grades)

    tables, fits = [], []
    results = run_folds(map(prepared, splits), settings, progress, checkpoints, workers)
    for number, (split, result) in enumerate(zip(track(splits, "cross-validating", progress), results, strict=True)):
        tables.append(result.scores.assign(fold=split.fold).join(marks[number]).set_axis(np.flatnonzero(split.test)))
        fits += [fit | {"fold": split.fold} for fit in result.fits]
        warnings += [*found[number], *result.warnings]

    predictions = _in_input_order(tables, essays, folding)
    scales = {prompt or "": own.scale for prompt, own in humans.items()}
    by_fold, by_trait = _accuracy_by_fold(predictions, humans)
    card = _card(predictions, humans, dict(zip(essays.ids, folds, strict=True)), targets, settings, grades)
    unique = tuple(dict.fromkeys([*warnings, *_untested(predictions, data.traits.names)]))
    return CrossValidation(settings, predictions, by_fold, by_trait, scales, tuple(fits), unique, card)


def _untested(predictions: pd.DataFrame, traits: Sequence[str]) -> Iterator[str]:
    """Warnings. A trait that has enough marks in all may lack them once a fold is set aside."""
    for trait in traits:
        human, estimate = predictions.reindex(columns=[column("human", trait), column("estimate", trait)]).to_numpy().T
        if n := int((~np.isnan(human) & np.isnan(estimate)).sum()):
            yield f"The figures for {trait} leave out {count(n, 'marked essay')}." + Detail(
                " Their training folds had too few different marks for it; more folds leave more to learn from."
            )


def _card(
    predictions: pd.DataFrame,
    humans: Mapping[str | None, Labels],
    folds: Mapping[str, str],
    targets: Mapping[tuple[str | None, str], str],
    settings: TrainSettings,
    grades: Grades | None,
) -> Card:
    """`folds` is by essay ID, and `targets` by prompt and trait."""
    prompts = []
    for prompt, labels in humans.items():
        tested = {trait: _tested(predictions, labels, trait) for trait in labels.by_trait}
        if len(tested[OVERALL]) > 1:
            numbers = np.unique([folds[essay] for essay in labels.essays.ids], return_inverse=True)[1]
            card = prompt_card(prompt, labels, tested, numbers, settings.pipeline, grades)
            for trait, part in {OVERALL: card, **card["traits"]}.items():
                part["target"] = targets.get((prompt, trait), part["target"])
            prompts.append(card)
    tested_by = "Each essay was scored by a model trained on the other folds; the figures pool the test folds."
    return make_card(prompts, settings.pipeline, tested_by, settings.pipeline.guards)


def _in_input_order(tables: list[pd.DataFrame], essays: Essays, folding: FoldSettings) -> pd.DataFrame:
    predictions = pd.concat(tables).sort_index()
    tested = essays.select(predictions.index)
    if tested.kept is not None and folding.fold_column:
        tested = replace(tested, kept=tested.kept.drop(columns=folding.fold_column))
    predictions = predictions.reset_index(drop=True).assign(prompt=tested.table.get("prompt", ""))
    first = [*(name for name in predictions.columns if name in _LEADING), *predictions.filter(["grade"]).columns]
    return with_kept(predictions[[*first, *predictions.columns.drop(first)]], tested.kept)


def _means(table: pd.DataFrame, keys: list[str], over: str) -> pd.DataFrame:
    groups = table.drop(columns=over).groupby(keys, sort=False)
    return groups.mean().assign(n=groups["n"].sum()).reset_index()


def _human_columns(humans: Mapping[str | None, Labels]) -> pd.DataFrame:
    """By essay: `human`, and the same for each trait."""
    return pd.concat(
        pd.DataFrame({column("human", trait): part.scores for trait, part in own.by_trait.items()}, own.essays.ids)
        for own in humans.values()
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


def _in_order(folds: Iterable[str]) -> list[str]:
    """Fold 10 comes after fold 9."""
    return sorted(set(folds), key=lambda name: (len(name), name))


def _splits(essays: Essays, folds: Any, folding: FoldSettings, settings: TrainSettings) -> Iterator[_Split]:
    names = _in_order(folds)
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
                yield _Split(f"{prefix}fold {fold}", fold, learn, test)


def _adjusted(test: Essays, humans: Mapping[str | None, Labels], labels: Mapping[str | None, Labels]) -> pd.DataFrame:
    """By test essay: its own marks, adjusted by the raters as the training folds measured them."""
    scores = pd.DataFrame(index=test.ids)
    for prompt, own in test.by_prompt().items():
        for trait, part in labels[prompt].by_trait.items():
            if part.fit and (every := humans[prompt].by_trait[trait].ratings) is not None:
                theta = part.fit.place(every.select(every.table["id"].isin(own.ids)))["theta"].reindex(own.ids)
                scores.loc[own.ids, column("human_adjusted", trait)] = part.fit.expected_score(theta)
    return scores


def _accuracy_by_fold(
    predictions: pd.DataFrame, humans: Mapping[str | None, Labels]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the overall score, and of the traits."""
    rows = []
    for prompt, labels in humans.items():
        for trait, own in labels.by_trait.items():
            scored = _tested(predictions, labels, trait)
            marks = own.marks[scored.index]
            for fold in _in_order(scored["fold"]):
                part = scored[in_fold := (scored["fold"] == fold).to_numpy()]
                row = {"trait": trait, "prompt": prompt or "", "fold": fold, "n": len(part)}
                row |= accuracy(part, part["human"].to_numpy(), own.scale)
                row["coverage"] = coverage(part, marks[in_fold])
                if part["human_adjusted"].notna().all():
                    adjusted = accuracy(part, part["human_adjusted"].to_numpy(), own.scale)
                    row |= {f"{name}_adjusted": adjusted[name] for name in ("qwk", "pearson", "rmse")}
                rows.append(row)
    overall, traits = ([row for row in rows if (row["trait"] == OVERALL) == wanted] for wanted in (True, False))
    by_fold = pd.DataFrame(overall)
    return by_fold.drop(columns="trait"), pd.DataFrame(traits) if traits else by_fold[:0]


def _tested(predictions: pd.DataFrame, labels: Labels, trait: str) -> pd.DataFrame:
    """By position in the labels: the essays with both scores for a trait, in columns named as the overall score's."""
    names = {column(name, trait): name for name in (*COLUMNS, "human", "human_adjusted")}
    table = predictions.reindex(columns=["fold", *names]).rename(columns=names)
    table.index = pd.Index(pd.Index(labels.essays.ids).get_indexer(pd.Index(predictions["id"])))
    return table[table.index >= 0].dropna(subset=["estimate", "human"])
