"""How far a figure of agreement would move: its range, nine times in ten, on as many new essays.

That is √2 times as wide as a confidence interval, since the new figure has an error of its own. The errors come from
formulas, not from resampling: ten essays that happen to agree well also agree well in every resample.
"""

import math
from collections.abc import Mapping
from statistics import NormalDist

Range = tuple[float, float]

_REACH = math.sqrt(2) * NormalDist().inv_cdf(0.95)
"""In standard errors."""
_FISHER_LOSES = 3


def of_correlation(value: float, n: int) -> Range:
    """Of Pearson's r or QWK, by Fisher's z. A perfect figure counts as one with half an essay amiss."""
    if math.isnan(value) or n <= _FISHER_LOSES:
        return -1.0, 1.0
    most = 1 - 0.5 / n
    z, reach = math.atanh(min(max(value, -most), most)), _REACH / math.sqrt(n - _FISHER_LOSES)
    return min(math.tanh(z - reach), value), max(math.tanh(z + reach), value)


def of_difference(first: float, n_first: int, second: float, n_second: int) -> Range:
    """Of one correlation minus another, as if they were independent (Zou's method)."""
    (low, high), (rival_low, rival_high) = of_correlation(first, n_first), of_correlation(second, n_second)
    change = first - second
    return change - math.hypot(first - low, rival_high - second), change + math.hypot(high - first, second - rival_low)


def of_share(value: float, n: int) -> Range:
    """Wilson's."""
    pull = _REACH**2 / n
    centre, reach = value + pull / 2, math.sqrt(pull * value * (1 - value) + pull**2 / 4)
    return max((centre - reach) / (1 + pull), 0.0), min((centre + reach) / (1 + pull), 1.0)


def of_rmse(value: float, n: int) -> Range:
    """For normal errors, on the log scale."""
    factor = math.exp(_REACH / math.sqrt(2 * max(n - 1, 1)))
    return value / factor, value * factor


def of_mean(value: float, se: float) -> Range:
    return value - _REACH * se, value + _REACH * se


def of_accuracy(figures: Mapping[str, float], n: int) -> dict[str, Range]:
    """Under `NAME_interval`, for each of `qwk`, `pearson`, `rmse` and `exact`."""
    kinds = {"qwk": of_correlation, "pearson": of_correlation, "rmse": of_rmse, "exact": of_share}
    return {f"{name}_interval": kinds[name](value, n) for name, value in figures.items() if name in kinds}
