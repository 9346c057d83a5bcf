"""The gradebook by a rubric, on a downward scale, and from moderated marks."""

import numpy as np
import pandas as pd
import pytest

import equimark as em

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")

CRITERIA = [{"name": "Content", "scale": "0:10", "weight": 2}, {"name": "Style", "scale": "0:6"}]
RUBRIC = {"grades": "pass=13,merit=20", "criteria": CRITERIA}
SCORES = """id,score,estimate,review,doubt,score_Content,estimate_Content,score_Style,estimate_Style
a,13,12.8,false,0.2,5,4.9,3,3
b,20,20.3,true,0.5,8,8.1,4,4.1
c,9,9.1,true,0.5,3,3.2,3,2.7
"""
MODERATED = """id,n_ratings,raw_mean,adjusted,low,high,raw_total,moderated,correction,raw_grade,grade,grade_chance,name
007,4,4,4.1,3,5,12,13.25,1.25,below pass,pass,0.6,Ann
Max,4,7,6.5,5,8,21,19.99,-1.01,merit,pass,0.5,Bo
c,1,3,3.5,2,5,,,,,,,Cy
"""


@pytest.fixture
def book(tmp_path):
    def make(marks, scores=SCORES, **options):
        for name, text in (("scores.csv", scores), ("marks.csv", marks)):
            if isinstance(text, str):
                (tmp_path / name).write_text(text)
        given = tmp_path / "marks.csv" if isinstance(marks, str) else marks
        options = options or {"rubric": RUBRIC}
        return em.gradebook(tmp_path / "scores.csv", given, output=tmp_path / "final.csv", **options).table

    return make


def beside(*columns):
    return "".join(f"{line},{more}\n" for line, more in zip(SCORES.split(), columns, strict=True))


@pytest.mark.parametrize(
    ("marks", "scores"),
    [
        ("id,Content,Style\nb,6,5\n", SCORES),
        ("Student,style /6,Content /10,Total\na,,,0\nb,5,6,17\n", SCORES),
        ("id,criterion,mark\nb,content,6\nb,Style,5\nb,Total,17\n", SCORES),
        ("id,rater,Content,Style\nb,Kim,6,\nb,Lee,,5\n", SCORES),
        ("id,rater1_content,rater1_style,rater2_content,rater2_style\nb,5,6,7,4\n", SCORES),
        ({"b": {"Content": 6, "style": 5}}, SCORES),
        (None, beside("Content,Style", ",", "6,5", ",")),
        (None, beside("human_mark_Content,Human mark: Style", ",", "6,5", ",")),
    ],
)
def test_marks_by_criterion_are_totalled(marks, scores, book):
    table = book(marks, scores)
    assert table[["score", "source", "grade", "score_Content", "score_Style"]].values[:2].tolist() == [
        [13, "machine", "pass", 5, 3],
        [17, "human", "pass", 6, 5],
    ]
    assert table.loc[2, ["score", "score_Content", "score_Style"]].isna().all()


def test_a_humans_total_stands_without_the_machines_criteria(book):
    row = book("id,mark\nb,12\n").iloc[1]
    assert row[["score", "grade", "machine_score_Content"]].tolist() == [12, "below pass", 8]
    assert row[["score_Content", "score_Style"]].isna().all()


def test_the_criteria_of_several_raters_still_add_up(book):
    row = book("id,rater,Content,Style\nb,Kim,7,4\nb,Lee,8,5\n").iloc[1]
    assert row[["estimate", "score", "grade", "human_marks"]].tolist() == [19.5, 20, "merit", "18; 21"]
    assert 2 * row["score_Content"] + row["score_Style"] == 20


def test_rounding_the_criteria_never_costs_the_raters_mean_its_grade(book):
    row = book("id,rater,Content,Style\nb,Kim,4,4\nb,Lee,5,4\n").iloc[1]
    assert row[["score", "grade", "score_Content", "score_Style"]].tolist() == [13, "pass", 4.5, 4]


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ("id,Content,Style\nb,6,5\nc,3,7\n", r"marks.csv, row 3: in the column 'Style', the mark '7' .* scale 0 to 6"),
        ("id,criterion,mark\nb,Content,11\n", r"row 2: in the column 'mark', the mark '11' of 'b' for Content"),
        ("id,Content,Style\nb,6,\n", "row 2: 'b' has no mark for 'Style'"),
        ("id,Content\nb,6\n", "no column for the rubric's criterion 'Style'"),
        ("id,Content,Style,Grammar\nb,6,5,2\n", "no criterion for the column 'Grammar'"),
        ("id,criterion,mark\nb,Content,6\nb,Voice,5\n", "row 3: 'Voice' is not in the rubric"),
        ("id,Content /20,Style\nb,6,5\n", "is out of 20"),
        ("id,Content,Style,Total\nb,6,5,11\n", "row 2: .* add up to 17 by the rubric, not to 11"),
        ("id,mark\nb,27\n", "not on the scale 0 to 26"),
    ],
)
def test_marks_that_do_not_fit_the_rubric_are_refused(marks, message, book, tmp_path):
    with pytest.raises(em.DataError, match=message):
        book(marks)
    assert not (tmp_path / "final.csv").exists()


@pytest.mark.parametrize(
    ("scores", "criteria", "message"),
    [
        (SCORES, [own | {"weight": 1} for own in CRITERIA], "row 2: the rubric doesn't fit it"),
        (SCORES, [CRITERIA[0], {"name": "Voice", "scale": "0:6"}], "no scores for 'Voice'"),
        (SCORES.replace("a,13,", "a,14,"), CRITERIA, "row 2: the score is not the rubric's total"),
        ("id,score,estimate,review\nb,30,30.1,false\n", CRITERIA, "row 2: the score 30 is not on the scale 0 to 26"),
        ("id,score,estimate,review\n" + "".join(f"{n},4,4,false\n" for n in "abcde"), CRITERIA, "no score is above 4"),
    ],
)
def test_scores_that_do_not_fit_the_rubric_are_refused(scores, criteria, message, book):
    with pytest.raises(em.DataError, match=message):
        book({"b": 5}, scores, rubric={"criteria": criteria})


@pytest.mark.parametrize("told", [{"scale": "6:1"}, {}])
def test_on_a_downward_scale_a_low_mark_passes(told, book):
    scores = "id,score,estimate,review,grade\na,2,2.2,false,pass\nb,5,4.6,true,below pass\nc,5,5.1,false,below pass\n"
    assert book({"b": 4}, scores, grades="pass=4", **told)["grade"].tolist() == ["pass", "pass", "below pass"]


def test_on_a_downward_scale_a_tie_goes_to_the_lower_mark(book):
    table = book("id,rater1,rater2\nb,4,5\n", "id,score,estimate,review\nb,5,4.6,true\n", scale="6:1", grades="pass=4")
    assert table.loc[0, ["score", "grade"]].tolist() == [4, "pass"]


@pytest.mark.parametrize("options", [{"rubric": RUBRIC}, {"grades": "pass=13,merit=20"}, {"force": False}])
def test_moderated_marks_are_issued_as_they_stand(options, book):
    table = book(None, MODERATED, **options)
    np.testing.assert_array_equal(table["score"], [13.25, 19.99, np.nan])
    assert table[["id", "source", "grade", "name"]].values.tolist() == [
        ["007", "moderated", "pass", "Ann"],
        ["Max", "moderated", "pass", "Bo"],
        ["c", "awaiting_review", "", "Cy"],
    ]
    assert "adjusted" not in table


@pytest.mark.parametrize("name", ["scores.csv", "tables.xlsx"])
def test_from_adjusting_to_the_gradebook(name, tmp_path):
    given = [(f"e{n}", rater, n % 9 + kind, n % 5) for n in range(20) for rater, kind in (("Kim", 0), ("Lee", 1))]
    marks = pd.DataFrame(given[3:], columns=["id", "rater", "Content", "Style"])
    scores = em.adjust(marks, rubric=RUBRIC, compare=False, output=tmp_path / "results").scores
    table = em.gradebook(tmp_path / "results" / name, rubric=RUBRIC).table
    assert table[["id", "score", "grade"]].values.tolist() == scores[["id", "moderated", "grade"]].values.tolist()


def test_a_mark_given_on_appeal_replaces_the_moderated_one(book):
    table = book("id,Content,Style\nMax,8,5\n", MODERATED)
    assert table.loc[1, ["score", "source", "grade", "moderated"]].tolist() == [21, "human", "merit", 19.99]


def test_scores_of_an_adjustment_without_moderated_marks_are_refused(book):
    with pytest.raises(em.DataError, match="no moderated marks"):
        book(None, "id,n_ratings,raw_mean,adjusted\na,2,3,3.1\n")
