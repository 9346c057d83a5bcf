"""Simulated ratings, drawn from the generalized many-facet model with known parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from equimark.core.arrays import Floats, Ints
from equimark.core.errors import UsageError, check_choice
from equimark.core.ratings import Ratings
from equimark.core.reading import Reading
from equimark.core.scale import Scale

QUIRKS = ("harsh", "lenient", "erratic", "hugs the middle", "halo", "drifting")
_FIVE_POINTS = Scale(1, 5)


@dataclass(frozen=True)
class SimulatedRater:
    name: str
    severity: float = 0.0
    consistency: float = 2.5
    """On a scale of five levels. It is scaled down on a wider one, so that the marks stay as reliable."""
    step_spread: float = 1.0
    """How far apart the steps lie, against the usual. Above 1, the ends of the scale are seldom used."""
    step_shifts: tuple[float, ...] = ()
    """Added to the steps, which are then centred."""
    halo: float = 0.0
    """The chance that the mark for a later item just repeats the first."""
    drift: float = 0.0
    """The rise in severity from the first period to the last."""
    quirk: str = ""

    def with_quirk(self, quirk: str) -> "SimulatedRater":
        """This rater with one of `QUIRKS`, as marked as a coordinator would want to know about."""
        check_choice("quirk", quirk, QUIRKS)
        changed = {
            "harsh": replace(self, severity=self.severity + 0.9),
            "lenient": replace(self, severity=self.severity - 0.9),
            "erratic": replace(self, consistency=self.consistency * 0.3),
            "hugs the middle": replace(self, step_spread=self.step_spread * 2.2),
            "halo": replace(self, halo=0.8),
            "drifting": replace(self, drift=1.5),
        }
        return replace(changed[quirk], quirk=quirk)


@dataclass(frozen=True, eq=False)
class Simulation:
    """The ratings, and the values that generated them."""

    ratings: Ratings
    raters: pd.DataFrame
    """By rater: `severity`, `consistency`, `step_2` to `step_K`, `quirk`."""
    items: pd.DataFrame
    """By item: `difficulty`, `discrimination`."""
    essays: pd.DataFrame
    """By essay ID: `theta`, and `adjusted`, the mark expected from the average rater on the average item."""


def random_raters(
    n: int,
    *,
    severity_sd: float = 0.5,
    consistency_sd: float = 0.25,
    step_sd: float = 0.2,
    n_levels: int = 5,
    seed: int = 0,
) -> list[SimulatedRater]:
    """Raters R01, R02, ... who differ at random. `consistency_sd` is on the log scale."""
    rng = np.random.default_rng([seed, 1])
    return [
        SimulatedRater(
            f"R{number:0{max(2, len(str(n)))}}",
            severity=rng.normal(0, severity_sd),
            consistency=2.5 * rng.lognormal(0, consistency_sd),
            step_shifts=tuple(rng.normal(0, step_sd, n_levels - 1)),
        )
        for number in range(1, n + 1)
    ]


def simulate_ratings(
    abilities: int | ArrayLike,
    raters: int | Sequence[SimulatedRater],
    *,
    per_essay: int = 2,
    ids: Sequence[str] | None = None,
    scale: Scale = _FIVE_POINTS,
    n_items: int = 1,
    discrimination_sd: float = 0.2,
    periods: int = 0,
    seed: int = 0,
    halo_sd: float = 0.0,
) -> Simulation:
    """Deal each essay to `per_essay` raters at random, who mark it on every item.

    `abilities` is each essay's θ, or how many to draw from N(0, 1). `raters` may be a number of `random_raters`.
    With `periods`, each marking happens at a random `time` from 1 to that number. `halo_sd` is the SD of a
    rater's own impression of an essay, which is added to θ on all its items.
    """
    rng = np.random.default_rng([seed, 2])
    theta = rng.normal(size=abilities) if isinstance(abilities, int) else np.asarray(abilities, dtype=float)
    panel = random_raters(raters, n_levels=scale.n_levels, seed=seed) if isinstance(raters, int) else list(raters)
    names = pd.Index([f"E{j:04}" for j in range(1, len(theta) + 1)] if ids is None else list(ids), name="id")
    if len(names) != len(theta) or not 1 <= per_essay <= len(panel):
        raise UsageError("a simulation needs one ID for each ability, and from one rater per essay up to all of them")
    truth, items = _rater_table(panel, scale.n_levels), _item_table(n_items, discrimination_sd, rng)
    essay = np.repeat(np.arange(len(theta)), per_essay)
    rater = _deal(len(theta), len(panel), per_essay, rng).ravel()
    time = rng.integers(1, max(periods, 1) + 1, len(rater))
    shift = np.array([one.drift for one in panel])[rater] * (time - (max(periods, 1) + 1) / 2) / max(periods - 1, 1)
    shift = shift + np.random.default_rng([seed, 3]).normal(0, halo_sd, len(rater))
    levels = np.empty((len(rater), n_items), dtype=int)
    for i, (difficulty, discrimination) in enumerate(items.to_numpy()):
        chances = _chances(truth, rater, theta[essay] - shift - difficulty, discrimination)
        levels[:, i] = (chances.cumsum(axis=1)[:, :-1] < rng.random(len(rater))[:, None]).sum(axis=1)
    copying = np.array([one.halo for one in panel])
    repeats = rng.random(levels.shape) < copying[rater, None]
    table = pd.DataFrame({"id": names[essay].repeat(n_items), "rater": truth.index[rater].repeat(n_items)})
    if n_items > 1:
        table["item"] = np.tile(items.index, len(rater))
    if periods:
        table["time"] = time.repeat(n_items)
    table["score"] = scale.value(np.where(repeats, levels[:, :1], levels).ravel())
    impressions, weights = np.polynomial.hermite_e.hermegauss(15 if halo_sd else 1)
    expected = _expected_levels(truth, items, theta[:, None] + halo_sd * impressions, copying) @ weights / weights.sum()
    essays = pd.DataFrame({"theta": theta, "adjusted": scale.value(expected)}, names)
    return Simulation(Ratings(table, scale, reading=Reading("simulated ratings")), truth, items, essays)


def _rater_table(panel: list[SimulatedRater], n_levels: int) -> pd.DataFrame:
    usual = (np.arange(1, n_levels) - n_levels / 2) * 5.5 / n_levels
    steps = np.array([usual * one.step_spread + (one.step_shifts or 0) for one in panel])
    table = pd.DataFrame(
        steps - steps.mean(axis=1, keepdims=True),
        index=pd.Index([one.name for one in panel], name="rater"),
        columns=[f"step_{k}" for k in range(2, n_levels + 1)],
    )
    table.insert(0, "consistency", [one.consistency * min(1, 5 / n_levels) for one in panel])
    table.insert(0, "severity", [one.severity for one in panel])
    return table.assign(quirk=[one.quirk for one in panel])


def _item_table(n: int, discrimination_sd: float, rng: np.random.Generator) -> pd.DataFrame:
    difficulty, log_slope = rng.normal(0, 0.4, n), rng.normal(0, discrimination_sd, n)
    columns = {"difficulty": difficulty - difficulty.mean(), "discrimination": np.exp(log_slope - log_slope.mean())}
    return pd.DataFrame(columns, pd.Index([f"C{i}" for i in range(1, n + 1)], name="item"))


def _deal(n_essays: int, n_raters: int, per_essay: int, rng: np.random.Generator) -> Ints:
    """Essays × `per_essay` different raters, by Floyd's sampling."""
    chosen = np.empty((n_essays, per_essay), dtype=int)
    for slot, top in enumerate(range(n_raters - per_essay, n_raters)):
        pick = rng.integers(0, top + 1, n_essays)
        chosen[:, slot] = np.where((chosen[:, :slot] == pick[:, None]).any(axis=1), top, pick)
    return np.sort(chosen, axis=1)


def _chances(raters: pd.DataFrame, rater: Ints, theta: Floats, discrimination: float) -> Floats:
    thresholds = raters.filter(like="step_").to_numpy() + raters[["severity"]].to_numpy()
    logits = discrimination * raters[["consistency"]].to_numpy()[rater] * (theta[:, None] - thresholds[rater])
    chances: Floats = softmax(np.pad(logits.cumsum(axis=1), ((0, 0), (1, 0))), axis=1)
    return chances


def _expected_levels(raters: pd.DataFrame, items: pd.DataFrame, theta: Floats, copying: Floats) -> Floats:
    nodes = np.linspace(theta.min(), theta.max(), 400 if len(raters) <= 1000 else 50)
    rater, at = np.repeat(np.arange(len(raters)), len(nodes)), np.tile(nodes, len(raters))
    curve = np.zeros(len(nodes))
    for i, (difficulty, discrimination) in enumerate(items.to_numpy()):
        chances = _chances(raters, rater, at - difficulty, discrimination)
        shares = (1 - copying) / len(items) + copying * (i == 0)
        curve += shares @ (chances @ np.arange(chances.shape[1])).reshape(len(raters), -1) / len(raters)
    return np.interp(theta, nodes, curve)
