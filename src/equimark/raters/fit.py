"""Fit the rater model to one prompt's ratings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equimark.core.arrays import Floats
from equimark.core.errors import DataError
from equimark.core.messages import Grave
from equimark.core.progress import Progress, silent
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.core.threads import one_blas_thread
from equimark.raters.cautions import anchor_cautions, coding_cautions, fit_cautions, sample_cautions
from equimark.raters.coding import Coding
from equimark.raters.design import Design, design_of
from equimark.raters.estimate import Estimate, estimate
from equimark.raters.layout import Anchor
from equimark.raters.likelihood import AbilityPrior, Posterior
from equimark.raters.marks import Marks
from equimark.raters.nuts import Sample, sample
from equimark.raters.parameters import SLOPE, Parameters
from equimark.raters.settings import RaterSettings
from equimark.raters.uncertainty import Uncertainty

_DEFAULTS = RaterSettings()


@dataclass(frozen=True, eq=False, repr=False)
class RaterFit:
    settings: RaterSettings
    design: Design
    estimate: Estimate
    warnings: tuple[str, ...]
    anchor: Anchor | None = None
    sample: Sample | None = None
    """The draws of NUTS. `estimate` then stands at their mean."""
    joint: Estimate | None = None
    """The estimate under the essays' own priors, where those link the panels. See `linked`."""

    @property
    def marks(self) -> Marks:
        return self.estimate.layout.marks

    @property
    def scale(self) -> Scale:
        """The scale of the marks; where the criteria have their own, one that holds them all."""
        return self.marks.coding.scale

    @cached_property
    def span(self) -> Scale:
        """The model's levels in the units of the adjusted score, which can't pass its ends."""
        return self.marks.coding.span(self.anchor.reference.items.names) if self.anchor else self.marks.span

    @property
    def converged(self) -> bool:
        return (self.sample or self.estimate).converged

    @property
    def deviance(self) -> float:
        """−2 × the marginal log likelihood, without the priors."""
        return -2 * self.estimate.posterior.log_likelihood

    @cached_property
    def parameters(self) -> Parameters:
        layout = self.estimate.layout
        parameters = layout.parameters(self.estimate.vector)
        if self.sample:
            # The vector holds log α, whose mean is not the log of α's mean.
            slopes = [np.exp(np.vstack(layout.facets(draw))[:, SLOPE]) for draw in self.sample.draws]
            raters, items = np.split(np.log(np.mean(slopes, axis=0)), [len(self.marks.raters)])
            parameters.raters.coordinates[:, SLOPE], parameters.items.coordinates[:, SLOPE] = raters, items
        return parameters

    @property
    def reference(self) -> Parameters:
        """The raters and items that the adjusted score averages over."""
        return self.anchor.reference if self.anchor else self.parameters

    @cached_property
    def uncertainty(self) -> Uncertainty:
        if self.sample:
            return Uncertainty.from_draws(self.estimate.layout, self.sample.draws)
        return Uncertainty.from_curvature(self.joint or self.estimate)

    @property
    def abilities(self) -> pd.DataFrame:
        """By essay ID: `theta` and `se`, the posterior mean and SD of its ability."""
        if self.sample:
            return pd.DataFrame({"theta": self.sample.theta, "se": self.sample.theta_sd}, index=self.marks.essays)
        return _abilities(self.estimate.posterior)

    def expected_score(self, theta: ArrayLike) -> Floats:
        """The rater-adjusted score: the mark expected at an ability, averaged over all raters and items."""
        span, level = self.span, self.reference.expected_level(np.asarray(theta, dtype=float))
        return span.maximum - span.step * level if span.downward else span.minimum + span.step * level

    def linked(self, prior: AbilityPrior) -> "RaterFit":
        """This fit, whose prior made all its raters comparable, as one panel. The essays are scored under `prior`."""
        own = self.estimate.posterior
        posterior = own if prior is own.prior else Posterior.settle(self.marks, prior, own.cells)
        panels = {name: getattr(self.design, name) * 0 + 1 for name in ("essay_panel", "rater_panel")}
        return replace(
            self,
            design=replace(self.design, **panels),
            estimate=replace(self.estimate, posterior=posterior),
            warnings=tuple(warning for warning in self.warnings if warning != self.design.unlinked),
            joint=self.estimate,
        )

    def place(self, ratings: Ratings) -> pd.DataFrame:
        """`abilities` for other ratings, with the raters held fixed.

        An unknown rater or item counts as the typical one, and a mark beyond the scale as its end.
        """
        if not len(ratings):
            return self.abilities.iloc[:0]
        marks, known = Marks.of(ratings, self.marks.coding), self.parameters
        items = marks.coding.item_coordinates(known.items, marks.items)
        cells = known.raters.take(marks.raters)[marks.cell_rater] + items[marks.cell_item]
        return _abilities(Posterior.settle(marks, AbilityPrior.standard(len(marks.essays)), cells))


@one_blas_thread()
def fit_raters(
    ratings: Ratings,
    settings: RaterSettings = _DEFAULTS,
    *,
    prior: AbilityPrior | None = None,
    anchor: Anchor | None = None,
    coding: Coding | None = None,
    progress: Progress = silent,
) -> RaterFit:
    """Estimate the raters, the items and the essays' abilities. `prior` replaces θ ~ N(0, 1).

    With an `anchor`, its raters and items stay fixed, and its scale and model are used. `coding` is that of
    another fit whose levels this one must share.
    """
    if not len(ratings):
        raise DataError("there are no ratings", ratings.reading.source)
    coding = coding or coding_for(ratings, anchor)
    overruled = []
    if anchor:
        if settings.model not in (anchor.model, _DEFAULTS.model):
            overruled = [
                Grave(f"The anchor was fitted as {anchor.model}, so that model was used instead of {settings.model}.")
            ]
        settings = replace(settings, model=anchor.model)
    marks = Marks.of(ratings, coding)
    design = design_of(marks)
    found = estimate(marks, design.rater_panel.to_numpy() - 1, settings, prior=prior, anchor=anchor, progress=progress)
    warnings = [
        *(anchor_cautions(design, marks, anchor) if anchor else design.warnings),
        *fit_cautions(found, settings),
        *coding_cautions(coding, ratings),
    ]
    draws = None
    if settings.method == "nuts" and found.layout.size:
        draws = sample(found, settings, progress)
        mean = draws.draws.mean(axis=0)
        found = replace(
            found, vector=mean, posterior=Posterior.settle(marks, found.posterior.prior, found.layout.cells(mean))
        )
        warnings += sample_cautions(draws)
    return RaterFit(settings, design, found, (*warnings, *overruled), anchor, draws)


def coding_for(ratings: Ratings, anchor: Anchor | None) -> Coding:
    """The levels on which the ratings would be fitted. It refuses those that can't be."""
    return anchor.coding.continued(ratings) if anchor else Coding.of(ratings)


def _abilities(posterior: Posterior) -> pd.DataFrame:
    return pd.DataFrame({"theta": posterior.mean, "se": posterior.sd}, index=posterior.marks.essays)
