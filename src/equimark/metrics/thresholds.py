"""The customary thresholds for accepting a scorer (Williamson, Xi & Breyer 2012, as RSMTool applies them)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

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


def figure_beside_limits(value: float, digits: int) -> str:
    """With more digits where these would round the value onto a threshold."""
    limits = (LEAST_AGREEMENT, MOST_DEGRADATION, MOST_SMD, MOST_DSM)
    digits = next((own for own in range(digits, 9) if round(abs(value), own) not in limits), digits)
    return f"{value:z.{digits}f}"


def checks(figures: Mapping[Any, float], groups: pd.DataFrame) -> list[Check]:
    def check(name: str, value: float, threshold: str, passed: bool) -> Check:
        return Check(name, value, threshold, None if math.isnan(value) else bool(passed))

    found = []
    for key, name in (("qwk", "QWK"), ("pearson", "Pearson's r")):
        value, change = figures[key], figures[f"degradation_{key}"]
        found.append(check(name, value, f"at least {LEAST_AGREEMENT:.2f}", value >= LEAST_AGREEMENT))
        limit = f"at least −{MOST_DEGRADATION:.2f}"
        found.append(check(f"{name} minus that of two humans", change, limit, change >= -MOST_DEGRADATION))
    found.append(check("SMD", figures["smd"], f"within ±{MOST_SMD:.2f}", abs(figures["smd"]) <= MOST_SMD))
    for group in groups.to_dict("records"):
        if not group["small"]:
            name, dsm = f"DSM of {group['column']} = {group['group']}", group["dsm"]
            dsm = dsm if (groups["column"] == group["column"]).sum() > 1 else math.nan  # a lone group's is always 0
            found.append(check(name, dsm, f"within ±{MOST_DSM:.2f}", abs(dsm) <= MOST_DSM))
    return found
