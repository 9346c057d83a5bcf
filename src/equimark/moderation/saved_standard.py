"""A year's standard of marking, kept for the next year."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from equimark.core.errors import DataError


@dataclass(frozen=True)
class SavedRater:
    """To a script that deserves m, this rater gives m + effect + (spread - 1)·(m - centre)."""

    effect: float
    se: float
    spread: float


@dataclass(frozen=True)
class SavedStandard:
    """How each rater stood to the marks that were issued. It names no essay."""

    low: float
    high: float
    centre: float
    sd: float
    """Of the totals given."""
    error_sd: float | None
    """Of one rater's total; None if too few scripts were marked twice."""
    error_freedom: float
    raters: Mapping[str, SavedRater]

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`."""
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """The standard that `to_json` wrote."""
        try:
            raters = {
                name: SavedRater(**{key: float(value) for key, value in rater.items()})
                for name, rater in data["raters"].items()
            }
            low, high, centre, sd = (float(data[key]) for key in ("low", "high", "centre", "sd"))
            error_sd = None if data["error_sd"] is None else float(data["error_sd"])
            return cls(low, high, centre, sd, error_sd, float(data["error_freedom"]), raters)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise DataError(f"the saved standard is damaged ({error})") from error
