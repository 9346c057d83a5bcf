"""Criteria on their own scales, and fine marks, simulated outside the rater model. The tests use `marked` too.

python benchmarks/raters_rubrics.py
"""

import numpy as np
import pandas as pd
from command import markdown

from equimark.core.ratings import Ratings
from equimark.core.rubric import Criterion, Rubric
from equimark.core.scale import Scale
from equimark.raters import RaterSettings
from equimark.raters.analysis import analyse

RUBRICS = {
    "/18, /12, /6": [Scale(0, 18), Scale(0, 12), Scale(0, 6)],
    "/25, /7, /1": [Scale(0, 25), Scale(0, 7), Scale(0, 1)],
    "0 to 100": [Scale(0, 100)],
    "0 to 100 by 0.01": [Scale(0, 100, 0.01)],
}


def marked(scales, n_essays, n_raters, seed=0):
    """Ratings by two raters each, every essay's mean mark from all raters, and each rater's offset.

    A mark is a straight line in ability less severity plus noise, rounded to the scale. Criteria differ in slope.
    """
    rng = np.random.default_rng(seed)
    theta, severity = rng.normal(size=n_essays), np.linspace(-0.7, 0.7, n_raters)
    readers = np.sort(rng.random((n_essays, n_raters)).argsort(axis=1)[:, :2], axis=1)
    marks, means = [], []
    for number, scale in enumerate(scales):
        seen = theta[:, None, None] - severity[:, None] + rng.normal(0, 0.6, (n_essays, n_raters, 60))
        share = 0.6 - 0.04 * number + (0.12 + 0.03 * number) * seen
        given = scale.nearest(scale.minimum + share * (scale.maximum - scale.minimum))
        marks.append(np.take_along_axis(given[:, :, 0], readers, axis=1))
        means.append(given.mean(axis=2))
    rubric = Rubric(tuple(Criterion(f"C{number}", scale) for number, scale in enumerate(scales, 1)))
    table = pd.DataFrame(
        {
            "id": [f"E{essay}" for essay in np.arange(n_essays).repeat(2 * len(scales))],
            "rater": [f"R{rater}" for rater in readers.ravel().repeat(len(scales))],
            "item": rubric.names * (2 * n_essays),
            "score": np.stack(marks, axis=2).ravel(),
        }
    )
    low, high = min(scale.minimum for scale in scales), max(scale.maximum for scale in scales)
    whole = scales[0] if len(set(scales)) == 1 else Scale(low, high, min(scale.step for scale in scales))
    mean = np.mean(means, axis=0)
    return Ratings(table, whole, rubric=rubric), pd.Series(mean.mean(axis=1)), mean.mean(axis=0) - mean.mean()


def errors(ratings, real):
    """The RMSE of raw means and of adjusted scores, in SDs of the essays, and the coverage of the intervals."""
    scores = analyse(ratings, RaterSettings()).scores
    rmse = [np.sqrt(((scores[name] - real) ** 2).mean()) / real.std() for name in ("raw_mean", "adjusted")]
    return [*rmse, real.between(scores["low"], scores["high"]).mean()]


if __name__ == "__main__":
    rows = [
        [name, n_essays, *np.mean([errors(*marked(scales, n_essays, 6, seed)[:2]) for seed in range(10)], axis=0)]
        for name, scales in RUBRICS.items()
        for n_essays in (30, 400)
    ]
    print(markdown(["Scales", "Essays", "Raw mean", "Adjusted", "Coverage"], rows))
