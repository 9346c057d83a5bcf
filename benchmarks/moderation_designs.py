"""Marking designs for benchmarks/moderation.py, with simulated raters or real ones, and each essay's truth."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Sheet:
    """Every rater's total for every essay (essays × raters), and what each essay deserves."""

    totals: np.ndarray
    truth: np.ndarray
    low: float
    high: float

    def markings(self, essay: np.ndarray, rater: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"id": essay, "rater": rater, "total": self.totals[essay, rater]})


def simulated(rng, essays: int, raters: int, severity: float, spread: float = 0.0, error: float = 0.45) -> Sheet:
    """Whole totals out of 40. Severity and error are in SDs of ability, and `spread` is the SD of log slopes."""
    ability = rng.normal(size=(essays, 1))
    seen = ability * np.exp(rng.normal(0, spread, raters)) + rng.normal(0, severity, raters)
    totals = np.clip(np.round(22 + 6 * (seen + rng.normal(0, error, seen.shape))), 0, 40)
    return Sheet(totals, 22 + 6 * ability[:, 0], 0, 40)


def one_lenient(rng, essays: int, raters: int, by: float = 1.2) -> Sheet:
    """Raters who are alike, but for the first, who is `by` SDs of ability more lenient."""
    sheet = simulated(rng, essays, raters, 0)
    return replace(sheet, totals=np.minimum(sheet.totals + np.round(6 * by) * (np.arange(raters) == 0), 40))


def on_five_levels(sheet: Sheet) -> Sheet:
    """A simulated sheet as marks from 1 to 5, of which about a sixth lie at an end."""
    return Sheet(np.clip(np.round(3 + (sheet.totals - 22) / 6.6), 1, 5), 3 + (sheet.truth - 22) / 6.6, 1, 5)


@cache
def wind_totals(data: Path) -> np.ndarray:
    table = pd.read_csv(data / "ratings" / "wind_writing.csv")
    return table.groupby(["person", "rater"])["score"].sum().unstack().to_numpy(float)


def wind(rng, data: Path, essays: int, raters: int) -> Sheet:
    """Some of wind_writing's 372 essays and 21 raters. The truth is the mean of the other raters."""
    totals = rng.permutation(rng.permutation(wind_totals(data))[:essays], axis=1)
    return Sheet(totals[:, :raters], totals[:, raters:].mean(axis=1), 0, 12)


def classes(rng, sheet: Sheet, moderated: int, spread: bool = False) -> pd.DataFrame:
    """Streamed classes, with about 30% of the variance between them. The last rater marks some of each again.

    Those are drawn at random, or `spread` from the teacher's lowest mark to the highest, as `plan` picks them.
    """
    teachers, level = sheet.totals.shape[1] - 1, (sheet.truth - sheet.truth.mean()) / sheet.truth.std()
    members = np.argsort(level + rng.normal(0, 1.45, len(level))).reshape(teachers, -1)
    shuffled, places = rng.permuted(members, axis=1), np.arange(moderated)
    if spread:
        order = np.argsort(sheet.totals[shuffled, np.arange(teachers)[:, None]], axis=1, kind="stable")
        shuffled = np.take_along_axis(shuffled, order, axis=1)
        places = np.linspace(0, members.shape[1] - 1, moderated).round().astype(int)
    sample = shuffled[:, places].ravel()
    rater = np.append(np.repeat(np.arange(teachers), members.shape[1]), np.full(len(sample), teachers))
    return sheet.markings(np.append(members.ravel(), sample), rater)


def dealt(rng, sheet: Sheet, each: int) -> pd.DataFrame:
    """Every essay goes to `each` raters, drawn at random."""
    essays, raters = sheet.totals.shape
    chosen = np.argsort(rng.random((essays, raters)), axis=1)[:, :each]
    return sheet.markings(np.repeat(np.arange(essays), each), chosen.ravel())


def peers(rng, sheet: Sheet, each: int) -> pd.DataFrame:
    """Every pupil marks `each` essays, none their own."""
    pupils = len(sheet.truth)
    essay = np.repeat(np.arange(pupils), each)
    steps = 1 + rng.choice(pupils - 1, each, replace=False)
    return sheet.markings(essay, (essay + np.tile(steps, pupils)) % pupils)


def with_halo(rng, essays: int, raters: int) -> Sheet:
    """Sums of five criteria from 0 to 6 that share an essay × rater term. The truth is the panel's expected total."""
    ability = rng.normal(size=(essays, 1, 1)) + rng.normal(0, 0.3, (essays, 1, 5))
    severity = rng.normal(0, 0.35, (1, raters, 1))

    def totals() -> np.ndarray:
        seen = ability - severity + rng.normal(0, 0.45, (essays, raters, 1)) + rng.normal(0, 0.5, (essays, raters, 5))
        return np.clip(np.round(3.2 + seen), 0, 6).sum(axis=2)

    return Sheet(totals(), np.mean([totals() for _ in range(600 // raters)], axis=(0, 2)), 0, 30)
