"""Grade boundaries as people type them."""

import pytest

from equimark.core.errors import UsageError
from equimark.core.grades import Grades
from equimark.core.scale import Scale


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("C=2,5", "C=2.5"),
        ("C=2,5,B=3,5,A=4", "C=2.5,B=3.5,A=4"),
        ("C=2,5, B=3,75, A=4", "C=2.5,B=3.75,A=4"),
        ("C = 2,5; B = 3.5; A = 4,25;", "C=2.5,B=3.5,A=4.25"),
        ("3=2,5,4=3,5", "3=2.5,4=3.5"),
        ("low=-1,5,high=0,5", "low=-1.5,high=0.5"),
        ("2,5; 3,5", "2.5,3.5"),
        ("2,5, 3,5, 4", "2.5,3.5,4"),
    ],
)
def test_a_decimal_comma_gives_the_grades_of_a_point(typed, clean):
    assert Grades.parse(typed) == Grades.parse(clean)
    assert Grades.parse(typed).cautions([]) == []


@pytest.mark.parametrize(
    ("typed", "boundaries"),
    [
        ("2,3,4,5", (2, 3, 4, 5)),
        ("2, 5", (2, 5)),
        ("2.5,5", (2.5, 5)),
        ("40,50, 60", (40, 50, 60)),
        ("4=18,5=24", (18, 24)),
        ("1 Pass=10,2 Merit=20", (10, 20)),
        ("Fail=0, 1 Pass=10", (0, 10)),
        ("A>=4,B>=3", (3, 4)),
        ("A;B=4,C=3", (3, 4)),
    ],
)
def test_commas_still_part_boundaries(typed, boundaries):
    grades = Grades.parse(typed)
    assert (grades.boundaries, grades.cautions([]), Grades.parse(grades.text)) == (boundaries, [], grades)


def test_a_bare_pair_that_could_be_one_decimal_is_read_as_two_with_a_warning():
    grades = Grades.parse("2,5").on(Scale(1, 6, downward=True))
    assert grades.boundaries == (5, 2)
    assert "read as 2 boundaries" in grades.cautions([])[0]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("2,5,3,5", "for a decimal write 2.5"), ("C=2,5 B=3,5", "a decimal one"), ("C=2.5 B=3.5", "put a semicolon")],
)
def test_what_cannot_be_told_is_refused_with_its_cause(typed, cause):
    with pytest.raises(UsageError, match=cause):
        Grades.parse(typed)
