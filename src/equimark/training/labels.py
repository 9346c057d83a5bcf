"""From essays and marks to training targets, one prompt at a time."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import DataError, UsageError
from equimark.core.essays import OVERALL, Essays
from equimark.core.messages import Detail, Hint, Message, Remedy, Use
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.core.targets import Targets
from equimark.core.traits import Traits
from equimark.core.wording import on_prompt
from equimark.moderation.matching import essay_groups, has_ratings
from equimark.moderation.text_link import TextLink, link_by_text, takes_text, text_mode
from equimark.raters import RaterFit, describe_design, fit_raters
from equimark.training.data import LEAST_ESSAYS, check_enough
from equimark.training.settings import TrainSettings

_ABILITIES = np.linspace(-6, 6, 241)

_RAW_INSTEAD = Message(
    "No essay was marked by two people, so a harsh rater can't be told from a weak class, and the scorer learns the "
    "raw marks.",
    Detail(
        Remedy(" ", Use("target", "joint"), " to compare the raters by the text"),
        Remedy(", or ", Hint("target", "adjusted"), " if the essays were dealt at random"),
        ".",
    ),
)
_ON_LINKING = Detail(
    " That assumes that equal text deserves equal marks in every panel.",
    Remedy(" ", Use("target", "adjusted"), " to leave the text out."),
)


@dataclass(frozen=True, eq=False)
class Labels:
    """One prompt's essays that have both words and marks, and what a scorer should learn of their overall score."""

    essays: Essays
    kind: Literal["adjusted", "raw", "joint"]
    scale: Scale
    targets: Targets
    marks: Floats
    """Essays × raters, packed to the left: each human's score for the essay, and then NaN."""
    ratings: Ratings | None = None
    fit: RaterFit | None = None
    link: TextLink | None = None
    traits: Mapping[str, "Labels"] = field(default_factory=dict)
    """The same for each further trait, on the same essays. Any of them, and the overall score, may then have gaps."""
    rubric: Rubric | None = None
    """Whose total the overall score is."""
    constants: Mapping[str, float] = field(default_factory=dict)
    """Those of its criteria on which every essay got the same mark, with that mark. They are not among `traits`."""

    @property
    def by_trait(self) -> dict[str, "Labels"]:
        return {OVERALL: self, **self.traits}

    @property
    def known(self) -> Bools:
        return ~np.isnan(self.targets.values[:, 0])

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
        return self._on(self.essays.select(rows), rows)

    def _on(self, essays: Essays, rows: Bools | Ints) -> Self:
        traits = {name: own._on(essays, rows) for name, own in self.traits.items()}
        return replace(self, essays=essays, targets=self.targets.select(rows), marks=self.marks[rows], traits=traits)

    def among(self, essays: Essays) -> Self:
        """These labels on other essays, with gaps for those that have none."""
        rows = pd.Index(self.essays.ids).get_indexer(pd.Index(essays.ids))
        own, gap = self._on(essays, rows), rows[:, None] < 0
        values, variances = np.where(gap, np.nan, own.targets.values), np.where(gap, 0, own.targets.variances)
        return replace(
            own, targets=Targets(values, variances, own.targets.shrunk), marks=np.where(gap, np.nan, own.marks)
        )


@dataclass(frozen=True, eq=False)
class Labeller:
    """Makes labels, and fits the rater model only once to any one set of ratings."""

    settings: TrainSettings
    traits: Traits = field(default_factory=Traits)
    progress: Progress = silent
    with_pile: bool = False
    """Whether unmarked essays stay, as gaps, and any number of marks will do."""
    _fits: dict[object, RaterFit] = field(default_factory=dict)

    def labels(self, essays: Essays, ratings: Ratings | None) -> tuple[dict[str | None, Labels], list[str]]:
        """The labels of the essays of `training_data` by prompt, and warnings."""
        target = self.settings.pipeline.target
        if ratings is None and target not in (None, "raw"):
            raise UsageError(f"the target {target} needs to know who gave which mark: ", Use("ratings"))
        labels, warnings = {}, []
        for prompt, own in essays.by_prompt().items():
            labels[prompt], found = self._of_prompt(prompt, own, ratings)
            warnings += found
        return labels, list(dict.fromkeys(warnings))

    def _of_prompt(self, prompt: str | None, essays: Essays, ratings: Ratings | None) -> tuple[Labels, list[str]]:
        made, constants, warnings, rubric = {}, {}, [], self.traits.rubric
        for trait in (OVERALL, *self.traits.names):
            scale = self.traits.scale(trait, prompt)
            marks = None if ratings is None or trait in essays.scores else self._ratings(ratings, essays, trait, prompt)
            own = essays.select(essays.scores[trait].notna() if marks is None else has_ratings(essays, marks))
            unscored = f"The trait {trait} is not scored{on_prompt(prompt)}"
            needed = trait == OVERALL or bool(rubric and trait in rubric.names) or bool(len(own) and scale)
            if self.with_pile and needed and len(np.unique(essay_groups(own)) if len(own) else ()) < LEAST_ESSAYS:
                made[trait] = few_labels(essays, trait, marks, scale)
                continue
            if trait == OVERALL:
                _check_overall(prompt, own, essays, rubric)
            elif len(own) < LEAST_ESSAYS:
                if len(own):
                    warnings.append(f"{unscored}: under {LEAST_ESSAYS} essays have it.")
                continue
            elif len(given := (own.scores[trait] if marks is None else marks.table["score"]).unique()) < 2:
                if rubric and trait in rubric.names:
                    constants[trait] = float(given[0])
                    warnings.append(f"Every mark for {trait}{on_prompt(prompt)} is the same, so every essay gets it.")
                else:
                    warnings.append(f"{unscored}: its marks are all the same.")
                continue
            if marks is None:
                made[trait] = own_labels(own, trait, scale)
                continue
            made[trait], found = self._from_ratings(own, replace(marks, declared_scale=scale or marks.declared_scale))
            about = f"Prompt {prompt}: " if "prompt" in marks.table and prompt is not None else ""
            # What is said of the overall score's raters needn't be said again of each trait's.
            new = [text for text in found if about + text not in warnings]
            warnings += [about + ("" if trait == OVERALL else f"Trait {trait}: ") + text for text in new]
        overall = replace(made.pop(OVERALL), rubric=rubric, constants=constants)
        if not made and not self.with_pile:
            return overall, warnings
        # The raters that are learned along with a scorer need every essay's overall mark.
        marked = {essay for own in (overall, *(() if overall.link else made.values())) for essay in own.essays.ids}
        essays = essays if self.with_pile else essays.select(essays.table["id"].isin(marked))
        return replace(overall.among(essays), traits={name: own.among(essays) for name, own in made.items()}), warnings

    def _ratings(self, ratings: Ratings, essays: Essays, trait: str, prompt: str | None) -> Ratings:
        """Ratings that name no prompt inform all, unless the trait's scale differs by prompt."""
        table = ratings.table
        if "prompt" not in table and any(name == trait and own is not None for name, own in self.traits.scales):
            table = table.assign(prompt=table["id"].map(dict.fromkeys(essays.ids, prompt or "")))
        wanted = np.ones(len(table), dtype=bool)
        for name, value in (("trait", trait), ("prompt", prompt)):
            if name in table and value is not None:
                wanted &= (table[name] == value).to_numpy()
        return replace(ratings, table=table.drop(columns="trait", errors="ignore")).select(wanted)

    def _from_ratings(self, essays: Essays, ratings: Ratings) -> tuple[Labels, list[str]]:
        target = self.settings.pipeline.target
        if target == "raw":
            return raw_labels(essays, ratings), []
        if target == "joint":
            return self._joint(essays, ratings)
        if target is None:
            design, may_link = describe_design(ratings), not self.settings.pipeline.shared_scorer
            if design.every_rater_alone:
                return raw_labels(essays, ratings), [_RAW_INSTEAD] if design.n_raters > 1 else []
            if may_link and takes_text(self.settings.raters) and design.essay_panel[essays.ids].nunique() > 1:
                labels, warnings = self._joint(essays, ratings)
                linked = (
                    f"The raters form {design.n_panels} unlinked panels, so those were compared by the essays' text."
                )
                return labels, [linked + _ON_LINKING, *warnings] if labels.kind == "joint" else warnings
        fit = self._fit(ratings)
        return adjusted_labels(essays, ratings, fit, fit.abilities), list(fit.warnings)

    def _joint(self, essays: Essays, ratings: Ratings) -> tuple[Labels, list[str]]:
        """Where the text can't be used, the labels are adjusted without it, or raw if no essay has two raters."""
        text_mode("link", self.settings.raters)
        if self.settings.pipeline.shared_scorer:
            raise UsageError("the target joint links raters within one prompt, so it can't train a shared scorer")
        link = link_by_text(self._fit(ratings), ratings, essays, self.progress)
        fit = link.fit("link")
        if link.joint:
            targets = link.targets(essays.ids)
            labels = Labels(essays, "joint", fit.scale, targets, human_marks(essays, ratings), ratings, fit, link)
        elif fit.design.every_rater_alone:
            return raw_labels(essays, ratings), [
                Message(link.refusal or "", Detail(" The scorer learns the raw marks."))
            ]
        else:
            labels = adjusted_labels(essays, ratings, fit, fit.abilities)
        return labels, list(fit.warnings)

    def _fit(self, ratings: Ratings) -> RaterFit:
        content = pd.util.hash_pandas_object(ratings.table, index=False).to_numpy().tobytes()
        key = hashlib.sha256(content).digest(), ratings.scale
        if key not in self._fits:
            self._fits[key] = fit_raters(ratings, self.settings.raters, progress=self.progress)
        return self._fits[key]


def _check_overall(prompt: str | None, marked: Essays, essays: Essays, rubric: Rubric | None) -> None:
    """Raise an error unless enough of the essays are `marked` with an overall score."""
    if len(marked) < LEAST_ESSAYS <= len(essays):
        wanted, others = ("every criterion", "some") if rubric else ("an overall mark", "traits")
        cause = (
            f"training needs {LEAST_ESSAYS} essays{on_prompt(prompt)} with {wanted}, and has {len(marked)}; "
            f"the others have marks for {others} alone"
        )
        raise DataError(cause, essays.reading.source)
    check_enough(prompt, marked)


def check_traits(traits: Traits, labels: Mapping[str | None, Labels]) -> None:
    """A trait may be missing on some prompts, but not on all."""
    for trait in traits.names:
        if not any(trait in own.traits or trait in own.constants for own in labels.values()):
            cause = f"the trait {trait} can't be learned: it needs {LEAST_ESSAYS} essays on a prompt, marked unequally"
            raise DataError(cause, next(iter(labels.values())).essays.reading.source)


def own_labels(essays: Essays, trait: str = OVERALL, scale: Scale | None = None) -> Labels:
    """From one of the essays' own columns."""
    values = essays.scores[[trait]].to_numpy(dtype=float)
    return Labels(essays, "raw", scale or essays.scale(trait), Targets(values, np.zeros_like(values)), values)


def few_labels(essays: Essays, trait: str, ratings: Ratings | None, scale: Scale | None) -> Labels:
    """With gaps for the many essays without a mark. So few marks can't measure the raters."""
    if ratings is None:
        return own_labels(essays, trait, scale)
    marks = human_marks(essays, ratings) if len(ratings.table) else np.full((len(essays), 1), np.nan)
    means = pd.DataFrame(marks).mean(axis=1).to_numpy()[:, None]
    return Labels(essays, "raw", scale or ratings.scale, Targets(means, np.zeros_like(means)), marks, ratings)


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


def human_marks(essays: Essays, ratings: Ratings) -> Floats:
    """See `Labels.marks`. A rater's score for an essay is their mean over its items."""
    scores = ratings.table.groupby(["id", "rater"], observed=True, sort=False)["score"].mean().reset_index()
    scores["slot"] = scores.groupby("id", observed=True).cumcount()
    table = scores.pivot(index="id", columns="slot", values="score")
    return table.reindex(essays.ids).to_numpy(dtype=float)
