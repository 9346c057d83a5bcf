"""Observers, such as a trainee or a language model: measured against the panel, without a vote."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from equimark.core.progress import Progress
from equimark.core.ratings import Ratings
from equimark.moderation.issued import IssuedMarks, points_per_mark
from equimark.raters import fit_raters
from equimark.raters.analysis import Analysis, analyse_fit

_LEAST_GAP, _LEAST_Z = 0.2, 2.0
"""An observer is called harsh or lenient from this many SDs of the marks, and this many standard errors."""


def measure_observers(ratings: Ratings, panel: Analysis, issued: IssuedMarks, progress: Progress) -> Analysis:
    """Everyone's `ratings`, analysed with the panel held fixed. Only the observers' rows are of use.

    An observer's `offset` is their mean gap to the marks issued, so that other observers have no part in it.
    """
    settings = panel.fit.settings
    settings = replace(settings, method="map") if settings.method == "nuts" else settings
    scale, table = panel.fit.marks.coding.scale, ratings.table
    if not ratings.rubric:  # a guessed scale is that of the panel's marks
        table = table.assign(score=scale.nearest(table["score"]))
    ratings = replace(ratings, table=table, kept=None)
    found = analyse_fit(fit_raters(ratings, settings, anchor=panel.as_anchor(), progress=progress), ratings)
    gaps, unit = issued.moderation.raters.reindex(found.raters["rater"]), points_per_mark(issued.ratings)
    offset, se = issued.scale.sign * gaps["effect"].to_numpy() / unit, gaps["se"].to_numpy() / unit
    size, z = np.abs(offset) * unit / (_LEAST_GAP * issued.moderation.saved.sd), np.abs(offset) / np.maximum(se, 1e-9)
    standing = pd.DataFrame({"rater": found.raters["rater"], "diagnosis": np.where(offset < 0, "harsh", "lenient")})
    standing["evidence"] = [
        f"their marks are {abs(gap):.2f} points from the marks issued, on average" for gap in offset
    ]
    standing = standing.assign(size=size, p=2 * ndtr(-z))[(size >= 1) & (z >= _LEAST_Z)]
    others = found.diagnoses[~found.diagnoses["diagnosis"].isin(["harsh", "lenient"])]
    diagnoses = pd.concat([standing, others] if len(others) else [standing], ignore_index=True)
    named = diagnoses.groupby("rater")["diagnosis"].agg(";".join).reindex(found.raters["rater"], fill_value="")
    raters = found.raters.assign(offset=offset, offset_se=se, diagnosis=named.to_numpy())
    return replace(found, raters=raters, diagnoses=diagnoses)
