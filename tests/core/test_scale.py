import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equimark.core.errors import DataError, UsageError
from equimark.core.grades import Grades
from equimark.core.scale import Scale


@pytest.mark.parametrize(
    ("marks", "scale"),
    [
        ([1, 2, 5], Scale(1, 5)),
        ([2, 4], Scale(2, 4)),
        ([-2, 0, 1, np.nan], Scale(-2, 1)),
        ([1, 2.5, 4], Scale(1, 4, 0.5)),
        ([0, 120, 400, 1000], Scale(0, 1000, 40)),
        ([10, 31, 40, 60], Scale(10, 60)),
        ([1, 1.33333, 2], Scale(1, 2, 1 / 3)),
    ],
)
def test_inferred_scales(marks, scale):
    assert Scale.infer(marks) == scale
    assert scale.holds(marks).tolist() == [not np.isnan(mark) for mark in marks]


@given(st.integers(-20, 20), st.sampled_from([0.1, 0.25, 0.5, 1, 5, 40]), st.integers(4, 60))
def test_a_scale_is_inferred_from_its_levels_and_rounds_to_them(first, step, n_levels):
    scale = Scale(first * step, (first + n_levels - 1) * step, step)
    assert Scale.infer(scale.levels).levels == pytest.approx(scale.levels)
    assert scale.nearest(scale.levels + 0.49 * step) == pytest.approx(scale.levels)
    assert Scale.from_json(scale.to_json()) == scale


def test_halves_round_to_the_even_level_and_the_ends_hold():
    assert Scale(1, 6).nearest([1.5, 2.5, 3.5, -3, 9]).tolist() == [2, 2, 4, 1, 6]
    assert Scale(0, 3).nearest([0.5, 1.5]).tolist() == [0, 2]


def test_labels():
    scale = Scale.parse("C, B, A")
    assert (str(scale), scale.label(2.4)) == ("C to A", "B")


@pytest.mark.parametrize("text", ["5", "5:5", "1:5:3", "1:5:0", "a:b", "1:inf", "A,A"])
def test_bad_scales(text):
    with pytest.raises(UsageError):
        Scale.parse(text)


def test_one_mark_tells_no_scale():
    with pytest.raises(DataError, match='pass scale="MIN:MAX"'):
        Scale.infer([3, 3])


def test_a_grade_starts_at_its_boundary():
    assert Grades.parse("A=4.5,B=3.5").of([3.49, 3.5, 5, np.nan]) == ["below B", "B", "A", ""]
    with pytest.raises(UsageError, match="B=high"):
        Grades.parse("B=high")
