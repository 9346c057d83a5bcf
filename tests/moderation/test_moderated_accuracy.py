"""Moderated marks and their precision against known truths: quick versions of benchmarks/moderation.py."""

import importlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from equimark.moderation.moderated import moderate
from equimark.moderation.precision import classify


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("moderation")


@pytest.mark.parametrize("moderated", [2, 5])
@pytest.mark.parametrize("school", ["Simulated, severity SD 0.5, 6 teachers", "Simulated, all alike, 6 teachers"])
def test_marks_are_as_good_as_the_better_of_raw_and_shifted(benchmark, school, moderated):
    cell = f"{school}; {moderated} moderated"
    raw, shifted, marks, spread = benchmark.mean_over(partial(benchmark.accuracy, cell), range(12))
    assert marks > max(raw, shifted) - 0.015
    assert spread > 0.85


def test_one_lenient_teacher_among_alike_colleagues_is_mostly_corrected():
    rng, left = np.random.default_rng(0), []
    for _ in range(10):
        level, teacher = rng.normal(50, 10, 400), np.arange(400) % 20
        own = pd.DataFrame({"id": np.arange(400), "rater": teacher, "total": level + 15 * (teacher == 0)})
        table = pd.concat([own, own[:100].assign(rater=20, total=level[:100])])
        effects = moderate(table.assign(total=rng.normal(table["total"], 4.5)), 0, 120).raters["effect"]
        left.append(15 - effects[0] + effects[1:].mean())
    assert np.mean(left) < 15 / 3


def test_real_raters_marks_are_not_harmed(benchmark, real_data):
    draw = partial(benchmark.accuracy, "Real raters, 6 teachers; 2 moderated")
    raw, shifted, marks, _ = benchmark.mean_over(draw, range(12))
    assert marks > max(raw, shifted) - 0.015


def test_correcting_spreads_beats_a_shift(benchmark):
    draw = partial(benchmark.accuracy, "Simulated, spreads differ, double marking")
    raw, shifted, marks, _ = benchmark.mean_over(draw, range(6))
    assert marks > max(raw, shifted) + 0.005


@pytest.mark.parametrize(
    ("design", "draws"),
    [
        ("4 raters, 200 double-marked", 4),
        ("6 classes, 2 of each moderated", 30),
        ("6 classes, 5 of each moderated", 8),
        ("100 peers mark 3 each", 8),
    ],
)
def test_precision_is_honest_under_halo(benchmark, design, draws):
    stated, real, held, *reliabilities = benchmark.mean_over(partial(benchmark.precision, design), range(draws))
    assert stated == pytest.approx(real, abs=0.04)
    assert 0.87 <= held <= 0.94
    assert np.ptp(reliabilities) < 0.05


@pytest.mark.parametrize("new_raters", [False, True])
def test_benchmarks_remove_a_shared_drift(benchmark, new_raters):
    without, _, left, should_pass, _, passes = benchmark.mean_over(partial(benchmark.drift, 5, new_raters), range(5))
    assert without > 0.8
    assert left < 0.2
    assert passes == pytest.approx(should_pass, abs=0.06)


def test_reliability_of_a_crossed_sheet_is_cronbachs_alpha():
    rng = np.random.default_rng(0)
    totals = 50 + rng.normal(0, 6, (200, 1)) + np.array([-4, 0, 4]) + rng.normal(0, 6, (200, 3))
    alpha = 3 / 2 * (1 - totals.var(axis=0).sum() / totals.sum(axis=1).var())
    table = pd.DataFrame(totals).stack().rename_axis(["id", "rater"]).rename("total").reset_index()
    assert moderate(table, 0, 100).reliability == pytest.approx(alpha, abs=0.005)


@pytest.mark.parametrize("downward", [False, True])
def test_classification_matches_a_second_marking(downward):
    rng, cuts = np.random.default_rng(0), [44, 50, 61]
    real = rng.normal(50, 10, 40_000)
    marks = real + rng.normal(0, 5, (2, len(real)))
    truth, first, second = (np.digitize(values.round(2), cuts, right=downward) for values in (real, *marks))
    found = classify(pd.Series(marks[0]), pd.Series(np.full(len(real), 5.0)), cuts, downward)
    assert found.accuracy == pytest.approx(np.mean(first == truth), abs=0.01)
    assert found.consistency == pytest.approx(np.mean(first == second), abs=0.01)
    at_top = [np.mean((first == 3) == (other == 3)) for other in (truth, second)]
    assert found.boundaries.loc[61].tolist() == pytest.approx(at_top, abs=0.01)
    unsure = found.grade_chance < 0.5
    assert found.grade_chance[unsure].mean() == pytest.approx(np.mean((first == truth)[unsure]), abs=0.02)
