"""Feedback for pupils, from the machine's, people's and moderated marks. All names are invented."""

import html
import re

import pandas as pd
import pytest

import equimark as em
from equimark.core.errors import DataError

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")

RUBRIC = """
[[criteria]]
name = "Ideas"
scale = "0:6"
levels = { 0 = "Off the task", 2 = "One idea", 5 = "Ideas <joined> up" }
[[criteria]]
name = "Style"
scale = "0:4"
levels = { 1 = "Plain", 4 = "Vivid" }
"""
NAMES = ["Ann Lee", "Bo Kim", "Núria Novák", "Cy Ng", "Di Wu", "Ed Fox"]


def words(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page.html().partition("<main")[2].partition(">")[2])).split())


@pytest.fixture(scope="module")
def rubric(tmp_path_factory):
    (path := tmp_path_factory.mktemp("rubric") / "rubric.toml").write_text(RUBRIC)
    return path


@pytest.fixture
def scores():
    table = pd.DataFrame({"id": NAMES[:4], "score_Ideas": [3, 6, 1, 2], "score_Style": [4, 0, 2, 2]})
    table = table.assign(estimate_Ideas=table["score_Ideas"], estimate_Style=table["score_Style"])
    total = table["score_Ideas"] + table["score_Style"]
    return table.assign(score=total, estimate=total, review=[False, False, True, True])


def test_levels_descriptors_and_who_gave_them(scores, rubric):
    marks = pd.DataFrame(
        {"id": ["novak nuria"], "Ideas": 5, "Style": 1, "Comment": "=1+1 <i>", "Private comment": "Hm"}
    )
    result = em.gradebook(scores, marks, rubric=rubric, feedback=True)
    machine, human = words(result.feedback("Ann Lee")), words(result.feedback("Núria Novák"))
    assert "Your mark: 7 out of 10 A machine gave this mark and the levels, not a person." in machine
    assert "Ideas 3 out of 6 One idea Ideas <joined> up Style 4 out of 4 Vivid Made with" in machine
    assert "Ideas 5 out of 6 Ideas <joined> up Style 1 out of 4 Plain Vivid Marker's comment =1+1 <i> Made" in human
    assert "machine" not in human
    assert "Style 0 out of 4 Plain" in words(result.feedback("Bo Kim"))
    with pytest.raises(em.UsageError, match="no such essay has a final score"):
        result.feedback("Cy Ng")


def test_a_persons_total_gets_none_of_the_machines_levels(scores, rubric):
    result = em.gradebook(scores, {"Ann Lee": 9}, rubric=rubric, feedback=True)
    assert "Ideas" not in words(result.feedback("Ann Lee"))
    assert any(own.startswith("Only a total is known for 1 essay") for own in result.warnings)


def test_a_comment_that_names_another_pupil_is_left_out(scores, rubric):
    comments = ["Ann Lee, well argued.", "Much like NOVAK, Nuria's."]
    result = em.gradebook(scores, pd.DataFrame({"id": NAMES[:2], "Comments": comments}), rubric=rubric, feedback=True)
    assert comments[0] in words(result.feedback("Ann Lee"))
    assert "NOVAK" not in words(result.feedback("Bo Kim"))
    assert "A comment that names another pupil was left out of the feedback for 'Bo Kim'." in result.warnings


def test_comments_by_criterion_and_in_a_named_column(scores, rubric):
    marks = pd.DataFrame({"id": "Cy Ng", "criterion": ["Ideas", "Style"], "mark": [2, 3], "Tip": ["Why?", "Good."]})
    assert "Why?" not in words(em.gradebook(scores, marks, rubric=rubric, feedback=True).feedback("Cy Ng"))
    result = em.gradebook(scores, marks, rubric=rubric, feedback=True, columns={"comment": "Tip"})
    assert "Markers' comments Ideas: Why? Style: Good." in words(result.feedback("Cy Ng"))


def test_marks_under_an_unknown_header_are_not_passed_over(scores, rubric):
    with pytest.raises(DataError, match="which column holds the human marks"):
        em.gradebook(scores, pd.DataFrame({"id": ["Cy Ng"], "Kim": 3, "Comment": "x"}), rubric=rubric, feedback=True)
    with pytest.warns(em.EquimarkWarning, match="no marks are taken from 'Kim'"):
        em.gradebook(scores.assign(Kim=["", "", "3", "4"]), rubric=rubric, feedback=True)


@pytest.fixture(scope="module")
def moderated(tmp_path_factory, rubric):
    """Kim is two points harsher than Lou, and Max only observes."""
    folder, rows = tmp_path_factory.mktemp("moderated"), []
    for at, name in enumerate(NAMES):
        ideas, style = 1 + at // 2, 1 + at % 3
        rows += [(name, "Kim", ideas, style, f"Kim on {at}"), (name, "Max", 0, 0, "Practice")]
        rows += [(name, "Lou", ideas + 1, style + 1, "")] * (at > 0)
    pd.DataFrame(rows, columns=["id", "rater", "Ideas", "Style", "Comment"]).to_csv(folder / "marks.csv", index=False)
    em.adjust(folder / "marks.csv", rubric=rubric, observer="Max", compare=False, output=folder / "out")
    return folder


def test_moderated_marks_are_filled_and_explained(moderated, tmp_path):
    scores, sheet = moderated / "out" / "scores.csv", tmp_path / "sheet.csv"
    mark = pd.read_csv(scores).set_index("id")["moderated"]["Ann Lee"]
    sheet.write_text("Name,Mark /10,Feedback\nAnn Lee,,\nBo Kim,,\n")
    result = em.gradebook(scores, fill=sheet, feedback=True, ratings=moderated / "marks.csv", output=tmp_path / "a.csv")
    ann, bo = pd.read_csv(tmp_path / "a.csv").to_dict("records")
    assert ann["Mark /10"] == mark > 2
    assert ann["Feedback"] == (
        f"Your mark: {mark:g} out of 10. It is moderated: the markers gave 2, and markers differ in strictness. "
        "Ideas: 1 out of 6 - Off the task. Next level: One idea. Style: 1 out of 4 - Plain. Next level: Vivid. "
        "Marker's comment: Kim on 0."
    )
    assert "Ideas: 1.5 out of 6" in bo["Feedback"]
    assert not any(name in words(result.feedback("Ann Lee")) for name in NAMES[1:])

    sheet.write_text("Name,Mark /12\nAnn Lee,\n")
    with pytest.raises(DataError, match="the marks are out of 10"):
        em.gradebook(scores, fill=sheet)


def test_columns_are_those_of_the_ratings_where_no_marks_are_given(moderated):
    scores, marks = moderated / "out" / "scores.csv", pd.read_csv(moderated / "marks.csv")
    renamed = marks.rename(columns={"id": "Who", "rater": "By"})
    result = em.gradebook(scores, feedback=True, ratings=renamed, columns={"id": "Who", "rater": "By"})
    assert "Kim on 0" in words(result.feedback("Ann Lee"))
    assert set(result.table["source"]) == {"moderated"}


def test_an_appeal_and_the_wrong_marks(moderated, rubric):
    scores, marks = moderated / "out" / "scores.csv", pd.read_csv(moderated / "marks.csv")
    result = em.gradebook(scores, {"Ann Lee": 6}, feedback=True, ratings=marks)
    assert words(result.feedback("Ann Lee")).startswith("Feedback on your essay Ann Lee Your mark: 6 out of 10 Made")
    with pytest.raises(DataError, match="not the marks from which"):
        em.gradebook(scores, feedback=True, ratings=marks.assign(Ideas=6))
    assert "replace every moderated one" in " ".join(em.gradebook(scores, marks, rubric=rubric, feedback=True).warnings)
