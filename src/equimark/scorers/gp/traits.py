"""Several traits that share strength.

Each trait is first learned alone. Its final prediction is then a blend of all the traits' predictions, by a ridge
regression on their held-out values that shrinks toward its own. So a trait with few or noisy marks leans on the rest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from equimark.core.arrays import Floats, Ints
from equimark.core.progress import Progress, track
from equimark.scorers.gp import exact, inducing, ordinal
from equimark.scorers.gp.exact import Observed, Solution

_BLEND_SD = 0.3
"""The prior SD of a trait's weight in another's blend, with both in SDs."""
_LEAST_IN_CURVE = 8


@dataclass(frozen=True, eq=False)
class TraitBasis:
    """The training essays through which predictions are made: all of them, unless they are too many."""

    rows: Ints
    kernels: Sequence[Floats]
    usual: Floats
    """The share of the variance to expect of each kernel."""
    across: Callable[[Ints, Floats], Floats]
    """For some training essays and the kernels' weights: the weighted sum of their kernels with the basis."""


@dataclass(frozen=True, eq=False)
class Learned:
    """The outputs are linear in the kernels: one for each trait, and then the logits of any `ordinal.Steps`.

    The predictions are `offsets + [the traits' outputs, sigmoid(logits)] @ mix`.
    """

    duals: Floats
    """Kernels × basis × outputs."""
    intercepts: Floats
    offsets: Floats
    mix: Floats
    held_out: Floats
    shares: Floats
    """By kernel, for the first trait."""
    curve: dict[int, Floats]

    def mixed(self) -> Self:
        """Without steps, the mix can go into the outputs."""
        duals, intercepts = self.duals @ self.mix, self.offsets + self.intercepts @ self.mix
        return replace(self, duals=duals, intercepts=intercepts, offsets=0 * intercepts, mix=np.eye(len(self.mix)))


def learn(
    basis: TraitBasis, traits: Sequence[Observed], rng: np.random.Generator, progress: Progress, step_share: float = 0.0
) -> Learned:
    """A gap is NaN in a trait's `values`. Each trait needs essays in the basis.

    `step_share` is the weight of the ordinal model beside the regression. It needs every essay in the basis.
    """
    n = len(traits[0].values)
    whole = len(basis.rows) == n
    own = traits if whole else [traits[0].select(basis.rows)]
    solutions = [_solve(basis, observed, rng) for observed in track(own, "fitting", progress)]
    curve = {size: _placed(values, basis.rows, n) for size, values in _curve(basis, solutions[0], own[0]).items()}
    if not whole:
        weights = solutions[0].weights
        solutions = inducing.refit(
            _summed(basis.kernels, weights), lambda rows: basis.across(rows, weights), solutions[0], traits, progress
        )
        curve[int((~np.isnan(traits[0].values)).sum())] = solutions[0].held_out + 0 * traits[0].values

    duals = [np.outer(solution.weights, solution.dual)[:, :, None] for solution in solutions]
    intercepts = [np.array([solution.intercept for solution in solutions])]
    alone = np.column_stack([solution.held_out for solution in solutions])
    offsets, mix, each = np.zeros(len(traits)), np.eye(len(traits)), np.eye(len(traits))
    for number in track(range(len(traits) if whole and step_share else 0), "fitting the scale's steps", progress):
        steps = _climb(basis, solutions[number], traits[number])
        duals.append(np.multiply.outer(solutions[number].weights, steps.duals))
        intercepts.append(steps.intercepts)
        alone[:, number] += step_share * (steps.held_out - alone[:, number])
        offsets[number], mix[number, number] = step_share * steps.lowest, 1 - step_share
        mix = np.vstack([mix, np.outer(step_share * steps.sizes, each[number])])

    sds, means = np.array([np.nanstd(observed.values) or 1.0 for observed in traits]), alone.mean(axis=0)
    blends, standard = zip(*(_blend(k, own, (alone - means) / sds) for k, own in enumerate(traits)), strict=True)
    blend, held_out = np.column_stack(blends) * sds / sds[:, None], means + sds * np.column_stack(standard)
    linear = np.concatenate(duals, axis=-1), np.concatenate(intercepts)
    return Learned(*linear, means + (offsets - means) @ blend, mix @ blend, held_out, solutions[0].shares, curve)


def _summed(kernels: Sequence[Floats], weights: Floats) -> Floats:
    return exact.add_kernels(np.zeros(kernels[0].shape), kernels, weights)


def _placed(values: Floats, rows: Ints, n: int) -> Floats:
    placed = np.full(n, np.nan)
    placed[rows] = values
    return placed


def _solve(basis: TraitBasis, observed: Observed, rng: np.random.Generator) -> Solution:
    """Over the whole basis: an essay with a gap has a dual of 0, and an ordinary prediction as `held_out`."""
    gaps = np.isnan(observed.values)
    rows = np.flatnonzero(~gaps)
    solution = exact.solve([exact.part(k, rows) for k in basis.kernels], basis.usual, observed.select(rows), rng)
    dual, held_out = (_placed(values, rows, len(gaps)) for values in (solution.dual, solution.held_out))
    dual[gaps] = 0
    held_out[gaps] = solution.intercept + _summed([k[gaps] for k in basis.kernels], solution.weights) @ dual
    return replace(solution, dual=dual, held_out=held_out)


def _climb(basis: TraitBasis, solution: Solution, observed: Observed) -> ordinal.Steps:
    """Over the whole basis, like `_solve`."""
    kernel, rows = _summed(basis.kernels, solution.weights), np.flatnonzero(~np.isnan(observed.values))
    regression = replace(solution, held_out=solution.held_out[rows])
    steps = ordinal.climb(exact.part(kernel, rows), regression, observed.select(rows))
    duals = np.zeros((len(kernel), len(steps.sizes)))
    duals[rows] = steps.duals
    held_out = steps.lowest + special.expit(steps.intercepts + kernel @ duals) @ steps.sizes
    held_out[rows] = steps.held_out
    return replace(steps, duals=duals, held_out=held_out)


def _curve(basis: TraitBasis, solution: Solution, observed: Observed) -> dict[int, Floats]:
    rows = np.flatnonzero(~np.isnan(observed.values))
    kernels, known = [exact.part(k, rows) for k in basis.kernels], observed.select(rows)
    enough = [parts for parts in (4, 2) if len(np.unique(known.groups)) >= parts * _LEAST_IN_CURVE]
    curve = {len(rows) // parts: exact.with_fewer(kernels, solution, known, parts) for parts in enough}
    curve[len(rows)] = solution.held_out[rows]
    return {size: _placed(values, rows, len(observed.values)) for size, values in curve.items()}


def _blend(number: int, observed: Observed, predictions: Floats) -> tuple[Floats, Floats]:
    """The weight of each trait's standardised prediction in this trait's, and each marked essay's blend.

    That blend has the weights that the other essays alone would give.
    """
    own, rows = np.eye(predictions.shape[1])[number], np.flatnonzero(~np.isnan(observed.values))
    if len(own) == 1:
        return own, _placed(predictions[rows, 0], rows, len(predictions))
    known = observed.select(rows)
    sd = known.values.std() or 1.0
    table = np.column_stack([known.values / sd - predictions[rows, number], predictions[rows]])
    for panel in np.unique(known.panels):
        table[known.panels == panel] -= table[known.panels == panel].mean(axis=0)
    errors, x = table[:, 0], table[:, 1:]
    variances = known.variances / sd**2
    weighted = x.T / (max(float(errors.var() - variances.mean()), 0.05) + variances)
    pulls = np.linalg.solve(weighted @ x + np.eye(len(own)) / _BLEND_SD**2, weighted).T
    change = errors @ pulls
    without = own + change - pulls * ((errors - x @ change) / (1 - np.einsum("ij,ij->i", pulls, x)))[:, None]
    return own + change, _placed(np.einsum("ij,ij->i", predictions[rows], without), rows, len(predictions))
