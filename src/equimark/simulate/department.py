"""A simulated department: teachers with streamed classes, who mark by criterion with a halo."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

TOPS = {"Content": 18, "Language": 12, "Vocabulary": 6}
RUBRIC = """# The total is the sum of weight × mark.
grades = "C=18,B=24,A=30"

[[criteria]]
name = "Content"
scale = "0:18"
levels = { 0 = "Nothing on the task", 6 = "Some ideas, barely developed", 12 = "Clear ideas, with support" }

[[criteria]]
name = "Language"
scale = "0:12"

[[criteria]]
name = "Vocabulary"
scale = "0:6"
weight = 1
"""
TEACHERS = {"T1": 2.5, "T2": -3.0, "T3": 0.5, "T4": -2.0}
"""From the weakest class to the strongest: the points by which each marks a total above the moderator."""
_OTHERS = {"Moderator": 0.0, "Senior": 0.0, "Trainee": 3.0}
_CLASS_SIZE, _HALO_SD, _CRITERION_SD = 25, 0.035, 0.04


@dataclass(frozen=True, eq=False)
class Department:
    """One year's pupils, and the markers' next random numbers."""

    pupils: pd.DataFrame
    """By `id`: their `teacher`, and the `total` that the moderator would give on average."""
    rng: np.random.Generator

    @classmethod
    def of(cls, year: str, seed: int) -> Self:
        rng, n = np.random.default_rng([seed, 7, *year.encode()]), _CLASS_SIZE * len(TEACHERS)
        stream = np.arange(n) // _CLASS_SIZE
        totals = np.clip(rng.normal(18.5 + 2 * stream, 4.5), 3, 33)
        ids = pd.Index([f"{year}-{number:03}" for number in range(1, n + 1)], name="id")
        return cls(pd.DataFrame({"teacher": np.array(list(TEACHERS))[stream], "total": totals}, ids), rng)

    def marked(self, ids: Iterable[str], raters: Iterable[str], drift: float = 0.0) -> pd.DataFrame:
        """A sheet with a row for each of these markings. All of the raters mark `drift` points higher than usual."""
        sheet, tops = pd.DataFrame({"id": list(ids), "rater": list(raters)}), np.array(list(TOPS.values()))
        totals = self.pupils["total"][sheet["id"]].to_numpy() + sheet["rater"].map(TEACHERS | _OTHERS).to_numpy(float)
        shares = (totals + drift) / tops.sum() + self.rng.normal(0, _HALO_SD, len(sheet))
        marks = tops * (shares[:, None] + self.rng.normal(0, _CRITERION_SD, (len(sheet), len(tops))))
        return sheet.join(pd.DataFrame(np.clip(marks.round(), 0, tops).astype(int), columns=list(TOPS)))
