import io

import numpy as np
import pandas as pd
import pytest
from samples import as_essays, essay_table

import equimark as em
from equimark.scoring.gradebook import gradebook

SCORES = """id,score,estimate,low,high,flags,review,name
007,3,3.2,2.1,4.2,,false,Ann
7,2,2.45,1.4,3.5,,true,Bo
NA,4,4.4,3.2,5,copied,true,'=Cy
'-4,,,,,empty,true,Di
Total,5,4.9,3.9,5,,false,Ed
"""
SCALES = {None: em.Scale(1, 5)}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="marks.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def finals(table):
    return [(name, None if np.isnan(score) else score, source) for name, score, source in table.values[:, :3]]


@pytest.mark.parametrize(
    "marks",
    [
        "id,score\n7,3\n-4,1\n",
        "Marks for 9B\n\nStudent;Mark\n-4;1,0\n7;3\n\nAverage;2\n",
        "id,rater,score\n7,Kim,3\n7,Lee,3\n-4,Kim,1\nNA,Kim,\n",
        "id,rater1,rater2\n7,3/5,3/5\n-4,,1/5\n",
        "id,score,estimate,review,human_mark\n007,3,3.2,false,\n7,2,2.45,true,3\n'-4,,,true,1\n",
    ],
)
def test_each_score_names_its_source(marks, saved):
    table = gradebook(saved(SCORES, "scores.csv"), saved(marks), scales=SCALES).table
    assert finals(table) == [
        ("007", 3, "machine"),
        ("7", 3, "human"),
        ("NA", None, "awaiting_review"),
        ("-4", 1, "human"),
        ("Total", 5, "machine"),
    ]
    np.testing.assert_array_equal(table["machine_score"], [3, 2, 4, np.nan, 5])
    assert table["name"].tolist() == ["Ann", "Bo", "=Cy", "Di", "Ed"]


def test_a_humans_mark_outweighs_the_machine_and_several_are_averaged(saved):
    marks = saved("id,rater,score\n007,Kim,1\n7,Kim,2\n7,Lee,3\nNA,Kim,1\nNA,Lee,5\nX,Kim,2\n")
    book = gradebook(saved(SCORES, "scores.csv"), marks, scales=SCALES, grades="pass=2.5")
    assert book.table[["score", "estimate", "grade", "human_marks", "human_raters"]].values[:3].tolist() == [
        [1, 1, "below pass", "1", "Kim"],
        [3, 2.5, "pass", "2; 3", "Kim; Lee"],
        [3, 3, "pass", "1; 5", "Kim; Lee"],
    ]
    assert book.warnings == (
        "Left out 1 mark for no scored essay: 'X'.",
        "The marks are far apart for 'NA'. Their mean is used.",
        "No final score yet for 1 essay: '-4'.",
    )


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ("id,score\n007,3\n7,35\n", r"marks.csv, row 3: the mark '35' of '7' is not on the scale 1 to 5"),
        ("id,score\n7,2.5\n", "row 2: .* not on the scale"),
        ("id,score\n7,3/10\n", "row 2: .* not on the scale"),
        ("id,score\n7,3\nNA,good\n", "row 3: .* not a number"),
        ("id,score\nx,3\ny,4\n", "none of its IDs"),
        ("id,criterion,score\n7,style,3\n7,ideas,4\n", "by criterion"),
        (SCORES, "which column holds the human marks"),
    ],
)
def test_a_bad_mark_is_named(marks, message, saved):
    with pytest.raises(em.DataError, match=message):
        gradebook(saved(SCORES, "scores.csv"), saved(marks), scales=SCALES)


@pytest.mark.parametrize("scales", [SCALES, None])
@pytest.mark.parametrize(("old", "new", "row"), [("007,3,", "007,4,", 2), ("'-4,,", "'-4,1,", 5)])
def test_a_mark_typed_over_the_score_is_not_passed_off_as_the_machines(old, new, row, scales, saved):
    with pytest.raises(em.DataError, match=f"row {row}: the score is not the level nearest"):
        gradebook(saved(SCORES.replace(old, new)), {"7": 3}, scales=scales)


def test_scores_that_r_has_saved_again_are_read(saved):
    again = SCORES.replace("'-4,,,,,", "'-4,NA,NA,NA,NA,").replace("true", "TRUE").replace("false", "FALSE")
    assert finals(gradebook(saved(again), {"7": 3}).table) == finals(gradebook(saved(SCORES), {"7": 3}).table)


def test_kept_columns_are_not_taken_for_the_machines(saved):
    names = "id,score,estimate,review,doubt,score_style,estimate_style,grade,high_school,score_kept"
    book = gradebook(saved(f"{names}\na,3,3.1,true,0.5,2,2.2,09,007,4\n"), {"a": 2}, scales=SCALES)
    assert book.table.iloc[0, -7:].to_dict() == {
        **{"machine_score": 3, "machine_estimate": 3.1, "machine_score_style": 2, "machine_estimate_style": 2.2},
        **{"grade": "09", "high_school": "007", "score_kept": "4"},
    }
    assert not book.warnings


def test_each_prompt_has_its_own_scale_and_labels():
    scores = pd.read_csv(io.StringIO("id,score,estimate,review,prompt\na,2,2.1,true,p\nb,30,30.2,true,q\n"))
    scales = {"p": em.Scale.parse("C,B,A"), "q": em.Scale(0, 60)}
    table = gradebook(scores, {"a": "a", "b": 41}, scales=scales).table
    assert table[["score", "label"]].values.tolist() == [[3, "A"], [41, "41"]]
    with pytest.raises(em.DataError, match="'41' of 'a'"):
        gradebook(scores, {"a": 41}, scales=scales)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_from_scoring_to_the_gradebook(suffix, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, new = em.train(as_essays(essay_table(60)), scorer="linear"), essay_table(20, seed=1, prefix="0")
    model.save("model")
    new[["id", "text"]].to_csv("new.csv", index=False)
    run("score", "model", "new.csv", "-o", f"scores.{suffix}", "--review-budget", "5")
    scores = model.score("new.csv", review_budget=5)
    marks = new.loc[scores["review"], ["id", "score"]]
    marks.to_csv("marks.csv", index=False)
    said = run("gradebook", f"scores.{suffix}", "marks.csv", "--model", "model", "-o", "final.csv")
    assert "5 marked by a human, 15 scored by the machine, 0 awaiting" in said.out
    final = pd.read_csv("final.csv", dtype={"id": str})
    assert final["score"].tolist() == new["score"].where(scores["review"], scores["score"]).tolist()
    assert finals(final) == finals(model.gradebook(scores, marks))


@pytest.mark.parametrize("name", ["Max", "Total"])
def test_the_mark_of_an_essay_named_like_a_summary_row_counts(name, saved):
    scores = saved(SCORES.replace("Total", name), "scores.csv")
    book = gradebook(scores, saved(f"id,score\n007,2\n7,3\n{name},1\nAverage,2\n"), scales=SCALES)
    assert finals(book.table)[-1] == (name, 1, "human")
    assert [left.row for left in book.reading.left_out] == [5]


@pytest.mark.parametrize("column", ["human_mark", "Human mark 2"])
def test_typed_marks_that_others_displace_are_named(column, saved):
    scores = saved(f"id,score,estimate,review,{column}\na,3,3.2,false,1\nb,2,2.4,false,\n", "scores.csv")
    (warning,) = gradebook(scores, saved(f"id,{column}\nb,4\n"), scales=SCALES).warnings
    assert warning.endswith("is not used, since marks were given apart. It has marks for 'a'.")
    assert not gradebook(scores, scores, scales=SCALES).warnings


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_ids_given_from_python_are_read_as_in_a_table(kind, saved):
    table = gradebook(saved(SCORES), kind({7.0: 1, " NA": 2, "'-4": 3, "007": None}), scales=SCALES).table
    assert finals(table)[:4] == [("007", 3, "machine"), ("7", 1, "human"), ("NA", 2, "human"), ("-4", 3, "human")]


def test_an_empty_frame_is_no_marks(saved):
    table = gradebook(saved(SCORES), pd.DataFrame({"id": [], "score": []}), scales=SCALES).table
    assert set(table["source"]) == {"machine", "awaiting_review"}
