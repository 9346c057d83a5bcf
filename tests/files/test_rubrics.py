"""Rubric files, and sheets of marks read by a rubric or stating one in their headers."""

import pandas as pd
import pytest

import equimark as em
from equimark.core.rubric import Rubric
from equimark.core.scale import Scale
from equimark.files.ratings import held_to_rubric
from equimark.files.rubrics import read_rubric

RUBRIC = """
grades = "C=18,B=24,A=30"
[[criteria]]
name = "Content"
scale = "0:18"
levels = { 0 = "Nothing on the task", 12 = "Clear ideas" }
[[criteria]]
name = "Topic"
scale = "0:6"
weight = 3
"""
SHEET = "Pupil,Marker,content,TOPIC\nAda,Kim,12,4\nBo,Kim,18,6\nAda,Lou,10,3\n"


@pytest.fixture
def read(tmp_path):
    def read(sheet, rubric=RUBRIC, **options):
        (tmp_path / "marks.csv").write_text(sheet)
        (tmp_path / "rubric.toml").write_text(rubric or "", encoding="utf-8-sig", newline="\r\n")
        return em.read_ratings(tmp_path / "marks.csv", rubric=rubric and tmp_path / "rubric.toml", **options)

    return read


def test_a_rubric_names_the_columns_whatever_their_words_mean(read):
    ratings = read(SHEET)
    assert ratings.table["item"].tolist() == ["Content", "Topic"] * 3
    assert ratings.table["score"].tolist() == [12, 4, 18, 6, 10, 3]
    assert ratings.rubric.scale == Scale(0, 36)
    assert ratings.rubric.grades.of([17.99, 24, 36]) == ["below C", "B", "A"]
    assert ratings.rubric.criteria[0].descriptors(11) == ("Nothing on the task", "Clear ideas")
    assert Rubric.from_json(ratings.rubric.to_json()) == ratings.rubric


@pytest.mark.parametrize(
    ("sheet", "said"),
    [
        (SHEET.replace("10,3", "10,7"), r"marks.csv, row 4: in the column 'TOPIC', the mark 7 is not on .* 0 to 6"),
        (SHEET.replace("10,3", "10,2.5"), "row 4.*finer step"),
        (SHEET.replace("TOPIC", "Style"), "no column for the rubric's criterion 'Topic'"),
        (SHEET.replace("content", "Content /20"), "out of 20 here, but out of 18"),
        ("id,rater,Content,Topic,Grammar\nA,Kim,1,2,3\nB,Kim,4,1,1\n", "no criterion for the column 'Grammar'"),
        ("id,rater,score\nA,Kim,1\nB,Kim,2\n", "one mark for each essay and rater"),
        ("id,rater,criterion,score\nA,Kim,Content,1\nA,Kim,Flair,2\n", "row 3: 'Flair' is not in the rubric"),
        ("id,rater,criterion,score\nA,Kim,Content,1\nB,Kim,Content,2\n", "no marks for .* 'Topic'"),
        ("id,Content,Topic\nA,1,2\nB,3,4\n", "who gave the marks"),
    ],
)
def test_a_sheet_that_does_not_fit_is_refused(read, sheet, said):
    with pytest.raises(em.DataError, match=said):
        read(sheet)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('scale = "0:6"', "", r"rubric.toml: criterion 2 \(Topic\): it has no scale"),
        ("weight = 3", "wieght = 3", "criterion 2.*wieght"),
        ("weight = 3", "weight = 0", "must be above 0"),
        ("weight = 3", 'grades = "A=3"', "belongs above"),
        ('"0:6"', "0:6", "TOML.*line 9"),
        ('"0:6"', '"6:0"', "some criteria run upward"),
        ('"Topic"', '"content"', "two criteria called"),
        ("12 =", "19 =", "level 19"),
        ("A=30", "A=80", "80 lies off"),
    ],
)
def test_a_faulty_rubric_is_refused(read, old, new, said):
    with pytest.raises(em.DataError, match=said):
        read(SHEET, RUBRIC.replace(old, new))


def test_ratings_that_are_already_read_are_held_to_a_rubric_too(read):
    rubric = read(SHEET).rubric
    table = pd.DataFrame({"id": "A", "rater": "Kim", "item": ["topic", "content"], "score": [6.0, 7.0]})
    assert held_to_rubric(em.Ratings(table), rubric).table["item"].tolist() == ["Topic", "Content"]
    with pytest.raises(em.DataError, match="the mark 7 is not on"):
        held_to_rubric(em.Ratings(table.assign(score=7.0)), rubric)


@pytest.mark.parametrize(
    "sheet",
    [
        "id,rater,Content /18,Style (out of 6)\nA,Kim,12,4\nB,Kim,17,1\n",
        "id,rater,criterion,score\nA,Kim,Content,12/18\nA,Kim,Style,4/6\nB,Kim,Content,17/18\nB,Kim,Style,1/6\n",
        "id,rater,criterion,score\nA,Kim,Content /18,12\nA,Kim,Style /6,4\nB,Kim,Content /18,17\nB,Kim,Style /6,1\n",
    ],
)
def test_a_sheet_states_its_own_rubric(read, sheet):
    assert [own.scale for own in read(sheet, None).rubric.criteria] == [Scale(0, 18), Scale(0, 6)]


def test_a_criterion_may_be_called_total(read):
    sheet = "id,rater,criterion,score\n" + "".join(f"{n},Kim,Content,{n}\n{n},Kim,Total,{n}\n" for n in range(1, 5))
    assert len(read(sheet, RUBRIC.replace("Topic", "Total"))) == 8


def test_one_maximum_for_every_row_is_no_rubric(read):
    sheet = "id,rater,criterion,Score /5\nA,Kim,Content,1\nA,Kim,Style,4\nB,Kim,Content,2\nB,Kim,Style,3\n"
    assert read(sheet, None).rubric is None


@pytest.mark.parametrize("scale", [None, "0:100", "0:100:0.01"])
@pytest.mark.filterwarnings("ignore:.*between the levels")
def test_fine_marks_are_read_as_given(read, scale):
    ratings = read("id,Ann,Bob\nA,64.87,36.02\nB,67.44,49.23\nC,12.5,20.11\n", None, scale=scale)
    assert ratings.table["score"].tolist() == [64.87, 36.02, 67.44, 49.23, 12.5, 20.11]
    assert ratings.scale.step == 0.01


@pytest.mark.parametrize("scale", ["6:1", "6,5,4,3,2,1"])
def test_a_downward_scale_keeps_the_marks_as_given(read, scale):
    ratings = read("id,Ann,Bob\nA,1,2\nB,5,4\n", None, scale=scale)
    assert (ratings.table["score"].tolist(), ratings.scale) == ([1, 2, 5, 4], Scale(1, 6, downward=True))


def test_grades_run_the_way_of_the_scale():
    grades = read_rubric({"grades": "A=1.5,B=3", "criteria": [{"name": "Note", "scale": "6:1"}]}).grades
    assert grades.of([1, 1.5, 1.51, 3, 3.01]) == ["A", "A", "B", "B", "below B"]


def test_further_facets_are_read_and_make_no_repeats(read):
    sheet = "id,rater,session,room,score\nA,Kim,am,1,2\nA,Kim,pm,2,4\nB,Kim,am,1,3\n"
    ratings = read(sheet, None, columns={"facet": "session+room"})
    assert ratings.facets.to_dict("list") == {"session": ["am", "pm", "am"], "room": ["1", "2", "1"]}
    assert not ratings.reading.warnings


def test_a_rubric_with_old_line_ends_and_no_break_spaces(tmp_path):
    (tmp_path / "rubric.toml").write_bytes('[[criteria]]\rname\xa0=\xa0"Wit"\rscale = "0:6"\r'.encode())
    assert read_rubric(tmp_path / "rubric.toml").names == ("Wit",)
