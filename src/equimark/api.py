"""The public functions. They turn keyword arguments into settings, and a result's warnings into `EquimarkWarning`s."""

import os
from collections.abc import Mapping, Sequence

import pandas as pd

from equimark import files
from equimark.core.errors import warn_all
from equimark.core.essays import OVERALL, Essays
from equimark.core.grades import Grades
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.traits import Traits
from equimark.evaluation.crossval import CrossValidation, FoldSettings
from equimark.evaluation.crossval import crossval as cross_validate
from equimark.files.score_tables import read_score_table
from equimark.metrics.evaluation import Evaluation, EvaluationSettings
from equimark.metrics.evaluation import evaluate as judge
from equimark.model.folder import read_model
from equimark.model.trained import Model
from equimark.moderation import adjust as adjusting
from equimark.moderation.adjustment import Panel
from equimark.raters import RaterSettings
from equimark.training import train as training
from equimark.training.card import explain_missing_group
from equimark.training.settings import Config, TrainSettings
from equimark.training.traits import criteria_to_read, explain_missing_trait, not_rated

Source = str | os.PathLike[str] | pd.DataFrame


def read_ratings(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    scale: Scale | str | None = None,
    keep: Sequence[str] = (),
    options: files.ReadOptions | None = None,
) -> Ratings:
    """Read who gave which mark to which essay, from a file or a DataFrame.

    `columns` corrects the guessed roles, as in {"rater": "Marker"}; `scale` the guessed scale, as in "0:10:0.5".
    `keep` names columns to carry into the results. The result's `.reading` tells how the table was read.
    """
    ratings = files.read_ratings(source, columns=columns, scale=scale, keep=keep, options=options)
    warn_all(ratings.reading.warnings)
    return ratings


def read_essays(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    scale: Scale | str | None = None,
    keep: Sequence[str] = (),
    traits: Sequence[str] = (),
    options: files.ReadOptions | None = None,
) -> Essays:
    """Read essays, and their scores if any, from a table, a folder, a zip or a DataFrame. See `read_ratings`.

    `traits` names further columns of scores, which `train` then learns beside the overall score.
    """
    essays = files.read_essays(source, columns=columns, scale=scale, keep=keep, traits=traits, options=options)
    warn_all(essays.reading.warnings)
    return essays


def adjust(
    ratings: Ratings | Source,
    *,
    model: str = "gmfrm",
    method: str = "map",
    priors: str = "default",
    grades: str | None = None,
    anchor: Panel | str | os.PathLike[str] | None = None,
    compare: bool = False,
    essays: Essays | Source | None = None,
    text: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Panel:
    """Measure the raters (`.raters`) and give each essay a rater-adjusted score (`.scores`).

    The arguments are the options of `equimark adjust`. `anchor` may also be an earlier result.
    """
    settings = RaterSettings(model, method, priors, seed)
    boundaries = None if grades is None else Grades.parse(grades)
    panel = adjusting.adjust(
        _ratings(ratings),
        settings,
        grades=boundaries,
        anchor=anchor,
        compare=compare,
        essays=None if essays is None else _essays(essays),
        text=text,
        progress=progress,
    )
    warn_all(panel.warnings)
    return panel


def train(
    essays: Essays | Source,
    ratings: Ratings | Source | None = None,
    *,
    target: str | None = None,
    scorer: str | None = None,
    encoder: str | os.PathLike[str] | None = None,
    epochs: int | None = None,
    traits: Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
    config: Config | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Train a scorer on rater-adjusted scores or, without `ratings`, on the essays' own scores.

    The arguments are the options of `equimark train`. `config` may also be a dictionary of settings. `traits`
    defaults to those that the essays were read with.
    """
    name = None if encoder is None else os.fspath(encoder)
    options = {"target": target, "scorer": scorer, "encoder": name, "epochs": epochs, "seed": seed}
    settings = _settings(essays, config, traits, groups, options)
    result = training.train(*_for_training(essays, ratings, settings), settings, progress=progress)
    warn_all(result.warnings)
    return result.model


def crossval(
    essays: Essays | Source,
    ratings: Ratings | Source | None = None,
    *,
    folds: int = 5,
    fold_column: str | None = None,
    target: str | None = None,
    scorer: str | None = None,
    traits: Sequence[str] | None = None,
    groups: Sequence[str] | None = None,
    config: Config | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> CrossValidation:
    """Measure a scorer on essays that it hasn't seen: `.predictions`, `.folds`, `.prompts`, `.traits`, `.summary`.

    The arguments are the options of `equimark crossval`. `config` takes any setting of `train`.
    """
    settings = _settings(essays, config, traits, groups, {"target": target, "scorer": scorer, "seed": seed})
    data = _for_training(essays, ratings, settings, [fold_column] if fold_column else [])
    result = cross_validate(*data, settings, FoldSettings(folds, fold_column), progress=progress)
    warn_all(result.warnings)
    return result


def evaluate(
    table: Source,
    *,
    machine: str,
    human: str | Sequence[str],
    groups: Sequence[str] = (),
    scale: Scale | str | None = None,
    seed: int = 0,
) -> Evaluation:
    """Judge any system's scores against human scores: `.agreement`, `.groups`, `.checks`, `.summary`.

    The arguments are the options of `equimark evaluate`.
    """
    scores = read_score_table(table, machine, _names(human), _names(groups), scale=scale)
    result = judge(scores, EvaluationSettings(seed=seed))
    warn_all([*scores.reading.warnings, *result.warnings])
    return result


def load(folder: str | os.PathLike[str]) -> Model:
    """Open a folder written by `Model.save` or `equimark train`. Nothing in it is run as code."""
    return read_model(folder)


def _names(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _settings(
    essays: Essays | Source,
    config: Config | None,
    traits: Sequence[str] | None,
    groups: Sequence[str] | None,
    options: Mapping[str, object],
) -> TrainSettings:
    lists = {name: _names(names) for name, names in (("traits", traits), ("groups", groups)) if names is not None}
    settings = TrainSettings.make(config, (), **lists, **options)
    if traits is None and not settings.pipeline.traits and isinstance(essays, Essays):
        return _settings(essays, config, [str(name) for name in essays.scores if name != OVERALL], groups, options)
    return settings


def _for_training(
    essays: Essays | Source, ratings: Ratings | Source | None, settings: TrainSettings, also_keep: Sequence[str] = ()
) -> tuple[Essays, Ratings | None]:
    """What is not yet read is read with the columns that the settings name."""
    traits, marks = Traits.parse(settings.pipeline.traits).traits, None
    if isinstance(ratings, Ratings):
        marks = ratings
    elif ratings is not None:
        marks = files.read_ratings(ratings)
        wider = criteria_to_read(traits, marks)
        if (groups := [name for name in settings.pipeline.groups if name in marks.reading.unused]) or wider:
            marks = files.read_ratings(ratings, columns={"score": wider} if wider else None, keep=groups)
        warn_all(marks.reading.warnings)
    if isinstance(essays, Essays):
        return essays, marks
    keep = [name for name in settings.pipeline.groups if marks is None or marks.kept is None or name not in marks.kept]
    with explain_missing_trait(marks), explain_missing_group(settings.pipeline.groups):
        return read_essays(essays, keep=[*keep, *also_keep], traits=not_rated(traits, marks)), marks


def _essays(essays: Essays | Source) -> Essays:
    return essays if isinstance(essays, Essays) else read_essays(essays)


def _ratings(ratings: Ratings | Source) -> Ratings:
    return ratings if isinstance(ratings, Ratings) else read_ratings(ratings)
