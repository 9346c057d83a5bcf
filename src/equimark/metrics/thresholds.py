"""The customary thresholds for accepting a scorer (Williamson, Xi & Breyer 2012, as RSMTool applies them)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from equimark.metrics import ranges
from equimark.metrics.ranges import Range

LEAST_AGREEMENT, MOST_DEGRADATION, MOST_SMD, MOST_DSM = 0.70, 0.10, 0.15, 0.10
SMALL_GROUP = 30
"""A group with fewer essays is shown, but not judged."""


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    threshold: str
    passed: bool | None
    """None where the data can't tell."""
    interval: Range | None = None
    """Where there is one, the check is passed only if all of it meets the threshold."""


def figure_beside_limits(value: float, digits: int) -> str:
    """With more digits where these would round the value onto a threshold."""
    limits = (LEAST_AGREEMENT, MOST_DEGRADATION, MOST_SMD, MOST_DSM)
    digits = next((own for own in range(digits, 9) if round(abs(value), own) not in limits), digits)
    return f"{value:z.{digits}f}"


def checks(figures: Mapping[Any, float], groups: pd.DataFrame, *, by_interval: bool = False) -> list[Check]:
    """`by_interval`, a figure that meets its threshold is undecided unless its whole range does."""

    def check(name: str, value: float, interval: Range, least: float, most: float = math.inf) -> Check:
        threshold = f"at least {least:.2f}".replace("-", "−") if math.isinf(most) else f"within ±{most:.2f}"
        if math.isnan(value):
            return Check(name, value, threshold, None)
        passed = bool(least <= value <= most)
        if not by_interval:
            return Check(name, value, threshold, passed)
        is_sure = least <= interval[0] and interval[1] <= most
        return Check(name, value, threshold, passed and (True if is_sure else None), interval)

    found, n = [], int(figures["n"])
    for key, name in (("qwk", "QWK"), ("pearson", "Pearson's r")):
        value, change = figures[key], figures[f"degradation_{key}"]
        found.append(check(name, value, ranges.of_correlation(value, n), LEAST_AGREEMENT))
        interval = ranges.of_difference(value, n, value - change, int(figures["n_double_scored"]))
        found.append(check(f"{name} minus that of two humans", change, interval, -MOST_DEGRADATION))
    error = figures["rmse"] / (figures["human_sd"] * math.sqrt(n) or math.nan)
    found.append(check("SMD", figures["smd"], ranges.of_mean(figures["smd"], error), -MOST_SMD, MOST_SMD))
    for group in groups.to_dict("records"):
        if not group["small"]:
            name, dsm = f"DSM of {group['column']} = {group['group']}", group["dsm"]
            dsm = dsm if (groups["column"] == group["column"]).sum() > 1 else math.nan  # a lone group's is always 0
            found.append(check(name, dsm, ranges.of_mean(dsm, group["dsm_se"]), -MOST_DSM, MOST_DSM))
    return found
