"""Raters and text in one model, so that raters who never marked the same essay can be compared.

    θ_j ~ N(f(text_j) + u_panel, σ²)

Each round divides the prior out of every essay's posterior, fits f to what is left, and refits the raters under the
new prior. Two things keep the loop from feeding on itself. f(text_j) is predicted without essay j. And f learns only
from differences within a panel, so a class's pet topic or vocabulary can't carry its marker's harshness.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import UsageError, check_choice
from equimark.core.essays import Essays
from equimark.core.progress import Progress, silent, track
from equimark.core.ratings import Ratings
from equimark.core.targets import Targets
from equimark.core.wording import count, listing
from equimark.guards.blank import blank_flags
from equimark.metrics.agreement import pearson
from equimark.moderation.matching import essay_groups
from equimark.raters import RaterFit, RaterSettings, fit_raters
from equimark.raters.likelihood import AbilityPrior
from equimark.scorers.kernel import Kernel, KernelSettings
from equimark.scorers.protocol import Run, TrainingSet

Mode = Literal["link", "score"]

LEAST_CORRELATION = 0.3
"""Text that predicts less within the panels is not used."""
_ROUNDS = 2
_LEAST_Z = 3.0
_LEAST_TEXTS = 5
"""In each panel."""
_MOST_EXPLAINED = 0.85
"""Of the variance in ability within a panel. With single marks that share is inferred, and can come out above 1."""
_LEAST_DOUBT = 0.08
"""The SD of u where the panels' texts look alike."""


@dataclass(frozen=True, eq=False)
class TextLink:
    unlinked: RaterFit
    """From the marks alone."""
    correlation: float
    """Between the text's out-of-sample prediction and the marks, within panels. NaN if it was never tried."""
    refusal: str | None = None
    """Why the text was not used."""
    joint: RaterFit | None = None
    """Under the text's prior."""
    has_text: Bools | bool = False
    """By rated essay."""

    def fit(self, mode: Mode) -> RaterFit:
        """The linked raters. With `link`, each essay's prior is only its panel's mean; with `score`, its own text's."""
        if self.joint is None:
            return replace(self.unlinked, warnings=(*filter(None, [self.refusal]), *self.unlinked.warnings))
        prior = self.joint.estimate.posterior.prior
        if mode == "link":
            panels = self.unlinked.design.essay_panel.to_numpy()
            means = _panel_means(prior.mean, panels)
            sd = np.sqrt(np.var(prior.mean - means) + np.mean(prior.sd**2))
            prior = replace(prior, mean=means, sd=np.full(len(means), sd))
        return self.joint.linked(prior)

    def columns(self, mode: Mode) -> pd.DataFrame:
        """By essay: its score without the link, and the weight of its own text in its score."""
        share = np.zeros(len(self.unlinked.marks.essays))
        if self.joint and mode == "score":
            posterior = self.joint.estimate.posterior
            share = np.minimum(posterior.sd**2 * posterior.precision, 1) * self.has_text
        unlinked = self.unlinked.expected_score(self.unlinked.abilities["theta"])
        return pd.DataFrame({"adjusted_unlinked": unlinked, "machine_share": share})

    def targets(self, ids: list[str]) -> Targets:
        """What the marks alone say of these essays, given the linked raters: for a scorer to learn from."""
        fit = self.joint or self.unlinked
        values, variances = (part[fit.marks.essays.get_indexer(pd.Index(ids)), None] for part in _measurements(fit))
        return Targets(values / (1 + variances), variances / (1 + variances), shrunk=True)


def takes_text(settings: RaterSettings) -> bool:
    return (settings.method, settings.priors) == ("map", "default")


def text_mode(mode: str, settings: RaterSettings) -> Mode:
    """Check that a fit with these settings can take text, before any work is done."""
    check_choice("use of text", mode, ("link", "score"))
    if not takes_text(settings):
        raise UsageError("the essays' text can be used only with the method map and the default priors")
    return "link" if mode == "link" else "score"


def link_by_text(unlinked: RaterFit, ratings: Ratings, essays: Essays, progress: Progress = silent) -> TextLink:
    """`unlinked` is the fit of `ratings`, which name the essays' IDs. Ratings without text still count."""
    rated = unlinked.marks.essays.get_indexer(pd.Index(essays.ids))
    wanted = (rated >= 0) & (np.array(blank_flags(essays)) == "")
    essays, rated = essays.select(wanted), rated[wanted]
    panels = unlinked.design.essay_panel.to_numpy()
    if refusal := _cannot_link(
        essays, np.bincount(panels[rated], minlength=panels.max() + 1)[1:], np.bincount(panels)[1:]
    ):
        return TextLink(unlinked, np.nan, refusal)

    link, groups = TextLink(unlinked, np.nan), essay_groups(essays)
    for _ in track(range(_ROUNDS), "linking by text", progress):
        fit = link.joint or unlinked
        values, variances = _measurements(fit)
        targets = Targets(values[rated, None], variances[rated, None])
        data = TrainingSet(essays.texts, targets, np.zeros(len(rated), dtype=int), 1, groups, panels[rated])
        predicted = (
            pd.Series(Kernel.fit(data, KernelSettings(), Run(fit.settings.seed)).held_out[:, 0]).groupby(rated).mean()
        )
        predictions = predicted.reindex(range(len(panels))).to_numpy()
        has_text = ~np.isnan(predictions)
        correlation, slope = _within_panels(
            predictions[has_text], values[has_text], variances[has_text], panels[has_text]
        )
        if link.joint is None:
            if not correlation >= max(LEAST_CORRELATION, _LEAST_Z / np.sqrt(has_text.sum())):
                return TextLink(unlinked, correlation, _too_weak(correlation, int(has_text.sum())))
            link = replace(link, correlation=correlation)
        prior = _prior(slope * predictions, has_text, panels, fit)
        link = replace(link, joint=fit_raters(ratings, fit.settings, prior=prior), has_text=has_text)
    return link


def _cannot_link(essays: Essays, texts: Ints, sizes: Ints) -> str | None:
    """`texts` and `sizes` count each panel's essays with text, and in all."""
    if "prompt" in essays.table and essays.table["prompt"].nunique() > 1:
        return (
            "The text was not used, because the essays are on several prompts and text compares essays only on the "
            "same one. Give the ratings a prompt column too, and each prompt is linked on its own."
        )
    short = np.flatnonzero(texts < np.minimum(_LEAST_TEXTS, sizes)) + 1
    if len(short):
        return f"The text was not used, because under {_LEAST_TEXTS} essays have text in panel {listing(short)}."
    if len(essays) - len(sizes) < 10:
        return "The text was not used, because too few essays share a panel to learn what the raters reward."
    return None


def _too_weak(correlation: float, n: int) -> str:
    return (
        f"The text predicts the marks too little to be used, so this is the result without it. Within panels, r = "
        f"{np.nan_to_num(correlation):z.2f} on {count(n, 'essay')}; check that marks and essays are matched rightly."
    )


def _measurements(fit: RaterFit) -> tuple[Floats, Floats]:
    """Each essay's posterior with its prior divided out: a measurement of θ by the marks alone, and its variance."""
    posterior = fit.estimate.posterior
    sd = posterior.prior.sd
    standard = Targets((posterior.mean - posterior.prior_mean) / sd, (posterior.sd / sd) ** 2, shrunk=True)
    values, variances = standard.measurements()
    return posterior.prior_mean + sd * values, sd**2 * variances


def _panel_means(values: Floats, panels: Ints) -> Floats:
    """For each essay, its panel's mean, gaps aside."""
    return pd.Series(values).groupby(panels).transform("mean").to_numpy()


def _within_panels(predictions: Floats, values: Floats, variances: Floats, panels: Ints) -> tuple[float, float]:
    """The correlation, and the slope of the measurements on the predictions."""
    x, y = (column - _panel_means(column, panels) for column in (predictions, values))
    weights = Targets(y[:, None], variances[:, None]).weights()[:, 0]
    root = np.sqrt(weights)
    return pearson(root * y, root * x), float((weights * x) @ y / max(float((weights * x) @ x), 1e-12))


def _prior(predictions: Floats, has_text: Bools, panels: Ints, fit: RaterFit) -> AbilityPrior:
    """On a scale where abilities have mean 0 and SD 1 over all panels."""
    earlier = fit.estimate.posterior.prior
    within = float(np.var(earlier.mean - _panel_means(earlier.mean, panels)) + np.mean(earlier.sd**2))
    centres = _panel_means(predictions, panels)
    spread = float(np.nanvar(predictions - centres))
    within = max(within, spread / _MOST_EXPLAINED)
    gaps = centres - centres.mean()
    # If panels differ in ability, text shows only as much of each gap as it explains within a panel. If they differ
    # only in what the text shows, nothing is hidden. The prior stands halfway, and its doubt reaches both.
    by_chance = spread * (len(np.unique(panels)) - 1) / len(panels)
    hidden = (within / spread - 1) * max(1 - by_chance / max(float(gaps.var()), 1e-12), 0) * gaps
    means = np.where(has_text, predictions, centres) - centres.mean() + hidden / 2
    variances = np.where(has_text, within - spread, within)
    doubt = np.hypot(_LEAST_DOUBT, hidden.std() / 2)
    unit = np.sqrt(means.var() + variances.mean())
    return AbilityPrior(means / unit, np.sqrt(variances) / unit, panel_sd=float(min(doubt / unit, 1.0)))
