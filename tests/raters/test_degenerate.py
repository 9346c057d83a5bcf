"""Raters who agree perfectly, or not at all, leave denominators near 0."""

import re

import numpy as np
import pandas as pd
import pytest

from equimark import adjust
from equimark.core.ratings import Ratings
from equimark.core.scale import Scale
from equimark.report.raters import feedback_sheets
from equimark.report.raters.findings import findings

MARKS = np.random.default_rng(0).integers(1, 6, 200)
LAST_RATER = {
    "the same": MARKS,
    "one slip": np.where(np.arange(200) == MARKS.argmax(), 1, MARKS),
    "one higher": np.minimum(MARKS + 1, 5),
    "constant": MARKS * 0 + 3,
    "random": np.random.default_rng(1).integers(1, 6, 200),
    "reversed": 6 - MARKS,
}


def table(n_others, last):
    marks = np.column_stack([*[MARKS] * n_others, LAST_RATER[last]])
    essay, rater = np.indices(marks.shape).reshape(2, -1)
    columns = {"id": essay.astype(str), "rater": np.array(list("ABCDE"))[rater], "time": essay % 3}
    return Ratings(pd.DataFrame(columns).assign(score=marks.ravel() * 1.0), Scale(1, 5))


@pytest.mark.parametrize("n_others", [1, 4])
@pytest.mark.parametrize("last", LAST_RATER)
def test_no_figure_in_words_runs_away(n_others, last):
    panel = adjust(table(n_others, last), compare=False)
    found = [*findings(panel.analyses[None]), *(f for _, page in feedback_sheets(panel) for f in page.findings)]
    words = " ".join([*(f"{own.headline} {own.detail}" for own in found), *panel.table("diagnoses")["evidence"]])
    assert max(map(float, re.findall(r"\d+\.\d+", words))) <= 10
    assert not re.search(r"\b(nan|inf)\b|\b0\.00 times", words)
    assert panel.scores["se"].max() < 2
    assert panel.raters["offset_se"].max() <= 2
    assert panel.table("periods")["se"].max() <= 2


@pytest.mark.parametrize(
    ("n_others", "last", "diagnoses"),
    [
        (4, "one slip", {}),
        (4, "random", {"E": "erratic"}),
        (4, "reversed", {"E": "erratic"}),
        (4, "constant", {"E": "hugs the middle"}),
        (1, "constant", {"B": "hugs the middle"}),
    ],
)
def test_the_odd_one_out_gets_the_right_diagnosis(n_others, last, diagnoses):
    raters = adjust(table(n_others, last), compare=False).raters.query("diagnosis != ''")
    assert dict(zip(raters["rater"], raters["diagnosis"], strict=True)) == diagnoses


def test_copied_marks_are_warned_about_and_a_huge_ratio_is_put_in_words():
    panel = adjust(table(4, "random"), compare=False)
    assert any("A, B, C and D fit almost perfectly" in warning for warning in panel.warnings)
    assert panel.table("diagnoses")["evidence"].tolist() == ["their marks are over 10 times as noisy as the panel's"]


def test_a_slip_by_an_anchored_perfect_rater_gives_bounded_misfit():
    later = adjust(table(4, "one slip"), anchor=adjust(table(4, "the same"), compare=False))
    assert later.raters[["infit", "outfit"]].max(axis=None) <= 99
    assert later.table("unexpected")["z"].abs().max() <= 99
    assert later.table("unexpected")["rater"][0] == "E"


def test_a_rater_who_is_always_one_higher_is_lenient_and_not_erratic():
    diagnoses = adjust(table(4, "one higher"), compare=False).raters["diagnosis"][4].split(";")
    assert "lenient" in diagnoses
    assert "erratic" not in diagnoses
