"""From essays and marks to training targets, one prompt at a time."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.targets import Targets
from equimark.pipeline.matching import ratings_by_prompt
from equimark.pipeline.settings import TrainSettings
from equimark.pipeline.text_link import TextLink, link_by_text, text_mode
from equimark.raters import RaterFit, describe_design, fit_raters

_ABILITIES = np.linspace(-6, 6, 241)

_RAW_INSTEAD = (
    "No essay was marked by two people, so a harsh rater can't be told from a weak pile of essays, and the scorer "
    "learns the raw marks. Pass --target joint to compare the raters by the text, or --target adjusted if the "
    "essays were dealt at random."
)


@dataclass(frozen=True, eq=False)
class Labels:
    """One prompt's essays that have both words and marks, and what a scorer should learn from them."""

    essays: Essays
    kind: Literal["adjusted", "raw", "joint"]
    scale: Scale
    targets: Targets
    marks: Floats
    """Essays × raters, packed to the left: each human's score for the essay, and then NaN."""
    ratings: Ratings | None = None
    fit: RaterFit | None = None
    link: TextLink | None = None

    @property
    def scores(self) -> Floats:
        """The targets in the rubric's units."""
        values = self.targets.values[:, 0]
        return values if self.fit is None else self.fit.expected_score(values)

    @property
    def curve(self) -> Floats | None:
        """For abilities, 2 × points: ability, and the adjusted score there."""
        return None if self.fit is None else np.array([_ABILITIES, self.fit.expected_score(_ABILITIES)])

    def select(self, rows: Bools | Ints) -> Self:
        return replace(self, essays=self.essays.select(rows), targets=self.targets.select(rows), marks=self.marks[rows])


def make_labels(
    essays: Essays,
    ratings: Ratings | None,
    settings: TrainSettings,
    progress: Progress = silent,
) -> tuple[dict[str | None, Labels], list[str]]:
    """The labels of the essays of `usable` by prompt, and warnings."""
    target = settings.pipeline.target
    if ratings is None:
        if target not in (None, "raw"):
            raise UsageError(f"the target {target} needs to know who gave which mark: pass --ratings")
        return {prompt: own_labels(own) for prompt, own in essays.by_prompt().items()}, []

    labels: dict[str | None, Labels] = {}
    warnings: list[str] = []
    fits: dict[int, RaterFit] = {}  # prompts that share their ratings share the fit
    by_prompt = ratings_by_prompt(essays, ratings)
    for prompt, own in essays.by_prompt().items():
        marks = by_prompt[prompt]
        design = describe_design(marks)
        if target == "raw" or (target is None and design.every_rater_alone):
            labels[prompt] = raw_labels(own, marks)
            found = [_RAW_INSTEAD] if target is None and design.n_raters > 1 else []
        elif target == "joint":
            labels[prompt], found = _joint_labels(own, marks, settings, progress)
        else:
            fit = fits[id(marks)] = fits.get(id(marks)) or fit_raters(marks, settings.raters, progress=progress)
            labels[prompt] = adjusted_labels(own, marks, fit, fit.abilities)
            found = list(fit.warnings)
        warnings += [text if marks is ratings else f"Prompt {prompt}: {text}" for text in found]
    return labels, list(dict.fromkeys(warnings))


def own_labels(essays: Essays) -> Labels:
    """From the essays' own score column."""
    values = essays.scores[[OVERALL]].to_numpy(dtype=float)
    return Labels(essays, "raw", essays.scale(), Targets(values, np.zeros_like(values)), values)


def raw_labels(essays: Essays, ratings: Ratings) -> Labels:
    """The mean of each essay's marks, which is surer the more raters gave them."""
    marks = human_marks(essays, ratings)
    means, raters = np.nanmean(marks, axis=1, keepdims=True), (~np.isnan(marks)).sum(axis=1, keepdims=True)
    within = np.nansum((marks - means) ** 2) / max((raters - 1).sum(), 1)
    return Labels(essays, "raw", ratings.scale, Targets(means, within / raters), marks, ratings)


def adjusted_labels(essays: Essays, ratings: Ratings, fit: RaterFit, abilities: pd.DataFrame) -> Labels:
    own = abilities.loc[essays.ids]
    targets = Targets(own[["theta"]].to_numpy(), own[["se"]].to_numpy() ** 2, shrunk=True)
    return Labels(essays, "adjusted", fit.scale, targets, human_marks(essays, ratings), ratings, fit)


def _joint_labels(
    essays: Essays, ratings: Ratings, settings: TrainSettings, progress: Progress
) -> tuple[Labels, list[str]]:
    """With warnings. Where the text can't be used, the labels are those that the default target would give."""
    text_mode("link", settings.raters)
    if settings.pipeline.shared_scorer:
        raise UsageError("the target joint links raters within one prompt, so it can't train a shared scorer")
    link = link_by_text(fit_raters(ratings, settings.raters, progress=progress), ratings, essays, progress)
    fit = link.fit("link")
    if link.joint:
        targets = link.targets(essays.ids)
        labels = Labels(essays, "joint", fit.scale, targets, human_marks(essays, ratings), ratings, fit, link)
    elif fit.design.every_rater_alone:
        return raw_labels(essays, ratings), [f"{link.refusal} The scorer learns the raw marks."]
    else:
        labels = adjusted_labels(essays, ratings, fit, fit.abilities)
    return labels, list(fit.warnings)


def human_marks(essays: Essays, ratings: Ratings) -> Floats:
    """See `Labels.marks`. A rater's score for an essay is their mean over its items."""
    scores = ratings.table.groupby(["id", "rater"], observed=True, sort=False)["score"].mean().reset_index()
    scores["slot"] = scores.groupby("id", observed=True).cumcount()
    table = scores.pivot(index="id", columns="slot", values="score")
    return table.reindex(essays.ids).to_numpy(dtype=float)
