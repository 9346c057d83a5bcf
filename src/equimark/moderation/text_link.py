"""Raters and text in one model, so that raters who never marked the same essay can be compared.

    θ_j ~ N(f(text_j) + u_panel, σ²)

Each round divides the prior out of every essay's posterior, fits f to what is left, and refits the raters under the
new prior. Two things keep the loop from feeding on itself. f(text_j) is predicted without essay j. And f learns only
from differences within a panel, so a class's pet topic or vocabulary can't carry its marker's harshness.

f shows only part of a real gap between panels. `_hidden` estimates the rest, which is the prior mean of u.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss

from equimark.core.arrays import Bools, Floats, Ints
from equimark.core.errors import UsageError, check_choice
from equimark.core.essays import Essays
from equimark.core.messages import Detail, Grave
from equimark.core.progress import Progress, silent, track
from equimark.core.ratings import Ratings
from equimark.core.targets import Targets
from equimark.core.wording import count, listing
from equimark.guards.blank import blank_flags
from equimark.metrics.agreement import pearson
from equimark.moderation.matching import essay_groups
from equimark.raters import RaterFit, RaterSettings, fit_raters
from equimark.raters.layout import GroupMeans, lay_out
from equimark.raters.likelihood import AbilityPrior
from equimark.scorers.factors import LENGTH
from equimark.scorers.kernel import Kernel, KernelSettings
from equimark.scorers.protocol import Run, TrainingSet
from equimark.text.document import Document
from equimark.text.measures import Measures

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
"""How far topic and style move a panel's mean text, in SDs of essays, however many essays it has."""
_RELIABILITY_DOUBT = 0.1
"""The SD of log R where the marks don't show their own reliability: it may as well be 0.5 as 0.75."""
_RIDGE = 0.1
"""Spreads the weight over writing measures that nearly repeat each other."""
_AT_ONCE = 2000
"""Essays whose writing is measured together."""
_SPREADS = np.arange(0.05, 1.5, 0.1)
"""How far apart streaming may have set the panels, in SDs of the essays within one. All are equally likely."""
_NODES, _WEIGHTS = hermegauss(9)
"""For averaging over a standard normal."""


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
    from_text: AbilityPrior | None = None
    """What the text alone says of each rated essay, on the scale of `joint`."""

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

    def differences(self) -> pd.DataFrame | None:
        """By rated essay's ID: its `panel`, the mark `expected` of its text, and `panel_se`. None if text wasn't used.

        `expected` is in the units of one rating, from the average of all raters, and NaN without text. Its mean over a
        panel estimates that panel's quality from the text alone, and `panel_se` is the standard error of that mean.
        """
        if self.joint is None or self.from_text is None:
            return None
        prior, panels = self.from_text, self.unlinked.design.essay_panel.to_numpy()
        marks = np.column_stack([self.joint.expected_score(prior.mean + node * prior.sd) for node in _NODES])
        expected, scatter = (np.average(part, axis=1, weights=_WEIGHTS) for part in (marks, marks * _NODES))
        by_chance = _panel_means(scatter**2, panels) / np.bincount(panels)[panels]
        se = np.sqrt(by_chance + (prior.panel_sd * _panel_means(scatter / prior.sd, panels)) ** 2)
        columns = {"panel": panels, "expected": np.where(self.has_text, expected, np.nan), "panel_se": se}
        return pd.DataFrame(columns, index=self.unlinked.marks.essays)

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
    measures = _measures(essays.texts).groupby(rated).mean()
    for _ in track(range(_ROUNDS), "linking by text", progress):
        fit = link.joint or unlinked
        values, variances = _measurements(fit)
        targets = Targets(values[rated, None], variances[rated, None])
        data = TrainingSet(essays.texts, targets, np.zeros(len(rated), dtype=int), 1, groups, panels[rated])
        held_out = Kernel.fit(data, KernelSettings(), Run(fit.settings.seed)).held_out[:, 0]
        predictions = pd.Series(held_out).groupby(rated).mean().reindex(range(len(panels))).to_numpy()
        has_text = ~np.isnan(predictions)
        correlation, slope = _within_panels(
            predictions[has_text], values[has_text], variances[has_text], panels[has_text]
        )
        if link.joint is None:
            if not correlation >= max(LEAST_CORRELATION, _LEAST_Z / np.sqrt(has_text.sum())):
                return TextLink(unlinked, correlation, _too_weak(correlation, int(has_text.sum())))
            link = replace(link, correlation=correlation)
        prior = _prior(slope * predictions, measures, panels, fit, correlation)
        link = replace(link, joint=_fit_under(prior, ratings, unlinked), has_text=has_text, from_text=prior)
    return link


def _fit_under(prior: AbilityPrior, ratings: Ratings, unlinked: RaterFit) -> RaterFit:
    """The raters under the text's prior, with each panel counted as one witness to its essays' quality.

    The rater model takes raters to be independent, so it would sooner move u than believe that ten are all harsh. But
    a panel shares its habits. Dividing the variance of u by the raters to a panel gives the marks the weight of one
    rater's. The standard errors then get the whole variance back.
    """
    panel, settings = unlinked.design.rater_panel.to_numpy() - 1, unlinked.settings
    firm = replace(prior, panel_sd=prior.panel_sd / np.sqrt(np.bincount(panel).mean()))
    fit = fit_raters(ratings, settings, prior=firm)
    means = GroupMeans(panel, prior.panel_sd)
    layout = lay_out(fit.marks, settings, None, means, pin_slope=False)
    return replace(fit, estimate=replace(fit.estimate, layout=layout, means=means))


def _cannot_link(essays: Essays, texts: Ints, sizes: Ints) -> str | None:
    """`texts` and `sizes` count each panel's essays with text, and in all."""
    if "prompt" in essays.table and essays.table["prompt"].nunique() > 1:
        return Grave(
            "The text was not used, because the essays are on several prompts and text compares essays only on the "
            "same one.",
            Detail(" Give the ratings a prompt column too, and each prompt is linked on its own."),
        )
    short = np.flatnonzero(texts < np.minimum(_LEAST_TEXTS, sizes)) + 1
    if len(short):
        return Grave(
            f"The text was not used, because under {_LEAST_TEXTS} essays have text in panel {listing(short)}.",
            Detail(" Check that marks and essays have the same IDs."),
        )
    if len(essays) - len(sizes) < 10:
        return Grave(
            "The text was not used, because too few essays share a panel to learn what the raters reward.",
            Detail(" Marking some essays twice would link the raters."),
        )
    return None


def _too_weak(correlation: float, n: int) -> Grave:
    return Grave(
        "The text predicts the marks too little to be used, so this is the result without it.",
        Detail(
            f" Within panels, r = {np.nan_to_num(correlation):z.2f} on {count(n, 'essay')}; check that marks and "
            "essays are matched rightly."
        ),
    )


def _measures(texts: list[str]) -> pd.DataFrame:
    """Each text's writing measures, standardised."""
    measures, _ = Measures.fit(Document.of_each(texts[:: len(texts) // _AT_ONCE + 1]))
    parts = [measures.of(Document.of_each(texts[at : at + _AT_ONCE])) for at in range(0, len(texts), _AT_ONCE)]
    return pd.DataFrame(np.vstack(parts), columns=list(measures.names))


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


def _prior(
    predictions: Floats, measures: pd.DataFrame, panels: Ints, fit: RaterFit, correlation: float
) -> AbilityPrior:
    """Each essay's ability as its text predicts it, on a scale with mean 0 and SD 1 over all panels.

    `predictions` is NaN for an essay without text, and `measures` has no row for it.
    """
    earlier, has_text = fit.estimate.posterior.prior, ~np.isnan(predictions)
    within = float(np.var(earlier.mean - _panel_means(earlier.mean, panels)) + np.mean(earlier.sd**2))
    centres = _panel_means(predictions, panels)
    spread = float(np.nanvar(predictions - centres, ddof=panels.max()))
    within = max(within, spread / _MOST_EXPLAINED)
    gaps = _Gaps.of(predictions[has_text], measures, panels[has_text])
    # R is the correlation with the marks over the root of their reliability, so it has that one's relative error.
    error = (1 - correlation**2) / max(correlation, LEAST_CORRELATION) / np.sqrt(has_text.sum())
    if fit.design.every_rater_alone or len(fit.marks.items) > 1:  # one rater's criteria share that rater's halo
        error = np.hypot(error, _RELIABILITY_DOUBT)
    hidden, doubt = _hidden(gaps, float(np.sqrt(spread / within)), error)
    means = np.where(has_text, predictions, centres) + np.sqrt(within) * hidden[panels - 1]
    variances = np.where(has_text, within - spread, within)
    unit = np.sqrt(means.var() + variances.mean())
    panel_sd = float(min(doubt * np.sqrt(within) / unit, 1.0))
    return AbilityPrior((means - means.mean()) / unit, np.sqrt(variances) / unit, panel_sd)


@dataclass(frozen=True, eq=False)
class _Gaps:
    """By panel: how far its mean text lies from the others', in SDs of the essays within a panel."""

    predicted: Floats
    length: Floats
    """In that part of the log length which is uncorrelated with the prediction."""
    sizes: Ints
    overlap: float
    """The correlation of prediction and log length within panels."""
    style: float
    """The variance that style may give to `predicted`: each writing measure's variance between panels, beyond the
    prediction, length and chance, times the square of its weight in the prediction."""

    @classmethod
    def of(cls, predictions: Floats, measures: pd.DataFrame, panels: Ints) -> "_Gaps":
        table = pd.DataFrame(np.column_stack([predictions, measures[LENGTH], measures]))
        means, sizes = table.groupby(panels).mean().to_numpy(), np.bincount(panels - 1)
        inside = table.to_numpy() - means[panels - 1]
        between = means - np.average(means, axis=0, weights=1 / (1 / sizes + _LEAST_DOUBT**2))
        overlap = float(np.nan_to_num(pearson(inside[:, 0], inside[:, 1])))
        covariance = np.cov(inside.T)
        ridge = covariance[2:, 2:] + _RIDGE * np.eye(measures.shape[1])
        importance = np.linalg.solve(ridge, covariance[2:, 0]) ** 2
        for column in (0, 1):  # take the prediction, and then length, out of all later columns
            slopes = np.linalg.lstsq(inside[:, [column]], inside[:, column + 1 :], rcond=None)[0]
            for part in (inside, between):
                part[:, column + 1 :] -= part[:, [column]] * slopes
        variances = np.maximum(inside.var(axis=0, ddof=len(sizes)), 1e-12)
        excess = sizes @ between[:, 2:] ** 2 - (len(sizes) - 1) * variances[2:]
        style = importance @ excess / variances[0] / max(float(sizes @ (1 - sizes / sizes.sum())), 1)
        predicted, length = (between[:, :2] / np.sqrt(variances[:2])).T
        return cls(predicted, length, sizes, overlap, max(float(style), 0))


def _hidden(gaps: _Gaps, r: float, error: float) -> tuple[Floats, float]:
    """Each panel's mean ability beyond what its text predicts, and the SD of that, in SDs within a panel.

    `r` is R, the correlation of prediction and ability within panels, and `error` the standard error of its log. A
    panel may stand out by ability, a ~ N(0, τ²); by length, c ~ N(0, ω²); and by the noise of style and chance.
    With ρ the overlap,

        predicted gap = R·a + ρ·c + noise        length gap = √(1 − ρ²)·c + noise        hidden = (1 − R²)·a

    so a gap is widened only as far as length, style and chance don't account for it. The result is the posterior over
    a grid of R, τ and ω.
    """
    n, noise = len(gaps.sizes), 1 / gaps.sizes + gaps.style + _LEAST_DOUBT**2
    if n == 1:
        return np.zeros(1), _LEAST_DOUBT
    rs = np.minimum(r * np.exp(error * _NODES), np.sqrt(_MOST_EXPLAINED))[:, None, None, None]
    ability, length = _SPREADS[:, None, None] ** 2, np.append(0, _SPREADS)[:, None] ** 2
    apart = 1 - gaps.overlap**2
    length_variance = apart * length + noise
    rest = gaps.predicted - gaps.overlap * np.sqrt(max(apart, 0)) * length / length_variance * gaps.length
    rest_variance = rs**2 * ability + gaps.overlap**2 * length * noise / length_variance + noise

    # Centring the gaps has used up one panel's worth of the evidence.
    misfit = (1 - 1 / n) * np.log(length_variance * rest_variance)
    misfit += gaps.length**2 / length_variance + rest**2 / rest_variance
    cost = misfit.sum(axis=-1) / 2
    weights = _WEIGHTS[:, None, None] * np.exp(cost.min() - cost)
    weights[..., 0] *= len(_SPREADS)  # as likely as not, length played no part in forming the panels
    weights /= weights.sum()

    gain = rs * ability / rest_variance
    means = (1 - rs**2) * gain * rest
    variances = (1 - rs**2) ** 2 * ability * (1 - rs * gain)
    hidden: Floats = np.tensordot(weights, means, 3)
    doubt = np.tensordot(weights, variances + (means - hidden) ** 2 * n / (n - 1), 3).mean()
    return hidden, float(np.sqrt(doubt + r**2 * gaps.style + _LEAST_DOUBT**2))
