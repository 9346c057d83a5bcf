"""PRMSE: how well machine scores predict the mean of infinitely many human scores, rater noise aside.

For essay i with c_i ratings of mean h_i, C = Σ c_i and the grand mean g:

    v_e   = within-essay sum of squares / Σ (c_i − 1)
    v_T   = (Σ c_i (h_i − g)² − (N − 1) v_e) / (C − Σ c_i² / C)
    MSE_T = (Σ c_i (h_i − M_i)² − N v_e) / C
    PRMSE = 1 − MSE_T / v_T
"""

import math

import numpy as np

from equimark.core.arrays import Floats


def prmse(humans: Floats, machine: Floats) -> dict[str, float]:
    """`humans` is essays × raters, with NaN for gaps and at least one score per essay."""
    counts, means = (~np.isnan(humans)).sum(axis=1), np.nanmean(humans, axis=1)
    n, total = len(counts), counts.sum()
    error = variance = mse = math.nan
    if total > n > 1:
        error = float(np.nansum((humans - means[:, None]) ** 2) / (total - n))
        between = counts @ (means - counts @ means / total) ** 2
        variance = float((between - (n - 1) * error) / (total - counts @ counts / total))
        mse = float((counts @ (means - machine) ** 2 - n * error) / total)
    return {
        "n_double_scored": int((counts > 1).sum()),
        "error_variance": error,
        "score_variance": variance,
        "score_mse": mse,
        "prmse": 1 - mse / variance if variance > 1e-12 else math.nan,
    }
