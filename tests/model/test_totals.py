import itertools

import numpy as np
import pytest

from equimark.core.rubric import Criterion, Rubric
from equimark.core.scale import Scale
from equimark.model.calibration import Calibration
from equimark.model.interval import Interval
from equimark.model.totals import adding_up, apportion


def rubric_of(*criteria):
    return Rubric(tuple(Criterion(f"c{n}", Scale.parse(scale), weight) for n, (scale, weight) in enumerate(criteria)))


EVEN = rubric_of(("0:18", 1), ("0:12", 1), ("0:6", 1), ("1:5", 1))
RUBRICS = [
    EVEN,
    rubric_of(("1:5", 2), ("1:5", 1), ("0:4:0.5", 1)),
    rubric_of(("1:5", 0.4), ("1:5", 0.35), ("1:5", 0.25)),
    rubric_of(("6:1", 3), ("6:1", 2)),
    rubric_of(("0:100:0.01", 0.5), ("0:5", 10)),
]


def drawn(rubric, n=200):
    rng = np.random.default_rng(0)
    wide = {own.name: rng.uniform(own.scale.minimum - 1, own.scale.maximum + 1, n) for own in rubric.criteria}
    return {own.name: wide[own.name].clip(own.scale.minimum, own.scale.maximum).round(4) for own in rubric.criteria}


def test_equal_weights_round_by_the_largest_remainders():
    marks = {"c0": np.array([10.4]), "c1": np.array([7.45]), "c2": np.array([3.3]), "c3": np.array([2.0])}
    assert {name: level[0] for name, level in apportion(EVEN, marks).items()} == {"c0": 10, "c1": 8, "c2": 3, "c3": 2}


@pytest.mark.parametrize("rubric", RUBRICS)
def test_no_other_rounding_is_clearly_nearer_to_the_total(rubric):
    marks = drawn(rubric)
    levels, totals = apportion(rubric, marks), rubric.total(marks)
    ways = []
    for own in rubric.criteria:
        assert own.scale.holds(levels[own.name]).all()
        assert (np.abs(levels[own.name] - marks[own.name]) < own.scale.step).all()
        place = ((marks[own.name] - own.scale.minimum) / own.scale.step).round(9)
        ways.append([own.scale.value(np.floor(place)), own.scale.value(np.ceil(place))])
    every = [rubric.total(dict(zip(rubric.names, way, strict=True))) for way in itertools.product(*ways)]
    near_enough = min(own.weight * own.scale.step for own in rubric.criteria) / 2
    best = np.maximum(np.abs(np.array(every) - totals).min(axis=0), near_enough)
    assert (np.abs(rubric.total(levels) - totals) <= best + 1e-6).all()


@pytest.mark.parametrize("rubric", RUBRICS)
def test_the_criteria_meet_any_total_and_stay_on_their_scales(rubric):
    scales = {"score": rubric.scale} | {own.name: own.scale for own in rubric.criteria}
    calibrations = {name: Calibration(scale, 0, 1, None, Interval(0, 1, 0.5, 0.7)) for name, scale in scales.items()}
    estimates = drawn(rubric) | {"score": np.linspace(rubric.scale.minimum, rubric.scale.maximum, 200)}
    judged = {name: own.columns(estimates[name][:, None]) for name, own in calibrations.items()}
    result = adding_up(rubric, calibrations, judged)
    np.testing.assert_allclose(result["score"]["estimate"], estimates["score"], atol=1e-3)
    for kind in ("score", "estimate"):
        parts = sum(own.weight * result[own.name][kind] for own in rubric.criteria)
        np.testing.assert_allclose(parts, result["score"][kind], atol=1e-9, rtol=0)
    for name, own in result.items():
        low, high = np.minimum(own["score"], own["estimate"]), np.maximum(own["score"], own["estimate"])
        assert ((scales[name].minimum <= own["low"]) & (own["low"] <= low)).all()
        assert ((high <= own["high"]) & (own["high"] <= scales[name].maximum)).all()
