"""Grade sheets built to each platform's layout, and their rows paired with essays. All names are invented."""

import pandas as pd
import pytest
from files.forms import archive, delimited, listed, ratings_from, refused, save, warned, workbook

from equimark.core.pupils import Pupil
from equimark.core.scale import Scale
from equimark.files import ReadOptions, read_essays, read_ratings
from equimark.files.platforms.grade_sheet import Assignment
from equimark.files.platforms.pairing import pair
from equimark.files.platforms.recognise import grade_sheet_of
from equimark.files.table import TextTable
from equimark.moderation.matching import match_to_ratings, with_essay_ids
from equimark.scoring.gradebook import gradebook

ENGLISH = "Identifier;Full name;Status;Group;Grade;Maximum grade;Grade can be changed;Last modified (submission);"
ENGLISH += "Last modified (grade);Feedback comments"
GERMAN = "ID;Vollständiger Name;Status;Gruppe;Bewertung;Bestwertung;Bewertung kann geändert werden;"
GERMAN += "Zuletzt geändert (Abgabe);Zuletzt geändert (Note);Feedback als Kommentar"
CANVAS = [
    ["Student", "ID", "SIS Login ID", "Section", "Quiz (11)", "Town (12)", "Term 1 (2026)", "Current Score"],
    ["", "", "", "", "", "Manual Posting", "", ""],
    ["    Points Possible", "", "", "", "10,00", "6,00", "(read only)", "(read only)"],
    ["Lee, Ann", "501", "alee", "9A", "9,00", "2,00", "11,00", "68,75"],
    ["Lee, Ann", "502", "alee2", "9F", "8,00", "4,00", "12,00", "75,00"],
    ["Kim, Bo", "503", "bkim", "9F", "7,00", "EX", "7,00", "70,00"],
    ["Student, Test", "599", "f00", "9A", "", "1,00", "1,00", "16,67"],
]
BLACKBOARD = [
    [
        *("Last Name", "First Name", "Username", "Student ID", "Total [Total Pts: up to 6 Score] |1"),
        *("Town [Total Pts: 6 Score] |2", "Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format"),
    ],
    ["Lee", "Ann", "alee", "21", "2.00", "2.00", "", "", "", ""],
    ["Kim", "Bo", "bkim", "22", "", "Needs Marking", "", "", "", ""],
    ["Ng", "Cy", "cng", "23", "4.00", "4.00", "", "", "", ""],
]


def worksheet(pupils, header=ENGLISH, word="Participant ", top="6.00"):
    rows = [
        [f"{word}{number}", name, "Submitted", group, grade, top, "Yes", "-", "-", ""]
        for number, name, group, grade in pupils
    ]
    return [header.split(";"), *rows]


def recognised(rows):
    return grade_sheet_of(rows[0], TextTable.of(list(enumerate(rows[1:], 2))))


def joined(tmp_path, rows, files, **keywords):
    essays = read_essays(archive(tmp_path / "a.zip", dict.fromkeys(files, "Text.")))
    ratings, warnings = with_essay_ids(essays, read_ratings(save(tmp_path / "a.csv", rows), **keywords))
    return [(essay, mark) for essay, _, mark in listed(ratings)], " ".join(warnings)


@pytest.mark.parametrize(("header", "word"), [(ENGLISH, "Participant "), (GERMAN, "Teilnehmer/in")])
def test_what_moodle_tells(header, word):
    sheet = recognised(worksheet([(7, "Ann Lee", "Oak", ""), (8, "Bo Kim", "Elm", "")], header, word, "6,00"))
    assert (sheet.key, sheet.name, sheet.pupils[1]) == (0, (1,), Pupil(f"{word}8", "8", "Bo Kim", "Elm"))
    assert sheet.assignments == (Assignment(header.split(";")[4], 4, 6, 9),)


def test_what_canvas_and_blackboard_tell():
    canvas, blackboard = recognised(CANVAS), recognised(BLACKBOARD)
    assert (canvas.key, canvas.name, list(canvas.pupils)) == (1, (0,), [2, 3, 4])
    assert canvas.assignments == (Assignment("Quiz", 4, 10), Assignment("Town", 5, 6))
    assert (blackboard.key, blackboard.pupils[0]) == (2, Pupil("alee", "alee", "Lee, Ann"))
    assert blackboard.assignments == (Assignment("Town", 5, 6, 8, 9),)


@pytest.mark.parametrize(
    "rows",
    [
        [["Identifier", "rater", "Grade"], ["Participant 1", "Ann", "3"]],
        [["Student", "ID", "Essay (20)"], ["Ann", "1", "3"]],
        [["Name", "Mark (first)", "Mark (second)", "second"], ["Ann", "1", "3", "4"]],
    ],
)
def test_other_tables_are_no_platforms(rows):
    assert recognised(rows) is None


def test_canvas_offers_only_its_assignments(tmp_path):
    with refused(r"marks: 'Quiz \(11\)' and 'Town \(12\)'\. Pass --column score"):
        ratings_from(tmp_path, delimited(CANVAS, ";"))
    ratings = ratings_from(tmp_path, delimited(CANVAS, ";"), columns={"score": "Town"})
    assert (listed(ratings), ratings.scale.maximum) == ([("501", "marker", 2), ("502", "marker", 4)], 6)


def test_blackboard_needs_no_hint(tmp_path):
    ratings = ratings_from(tmp_path, delimited(BLACKBOARD, "\t"), name="a.xls", encoding="utf-16")
    assert (listed(ratings), ratings.scale.maximum) == ([("alee", "marker", 2), ("cng", "marker", 4)], 6)


def test_moodles_named_scale(tmp_path):
    rows = worksheet([(7, "Ann Lee", "", "Good"), (8, "Bo Kim", "", "Poor")], top="Poor\nFair\nGood")
    rows[0][5] = "Scale"
    ratings = ratings_from(tmp_path, delimited(rows))
    assert (list(ratings.table["score"]), ratings.scale) == ([3, 1], Scale.parse("Poor,Fair,Good"))


def test_raters_added_to_a_worksheet_are_read(tmp_path):
    rows = worksheet([(7, "Ann Lee", "", ""), (8, "Bo Kim", "", "")])
    rows = [[*row, *more] for row, more in zip(rows, [("Rater 1", "Rater 2"), (1, 2), (3, 4)], strict=True)]
    assert [mark for *_, mark in listed(ratings_from(tmp_path, delimited(rows)))] == [1, 2, 3, 4]


def test_moodle_joins_namesakes_by_number(tmp_path):
    rows = worksheet([(7, "Ann Lee", "", 1), (8, "Ann Lee", "", 2), (9, "Bo Kim", "", 3), (10, "Bo Kim", "", 4)])
    files = [f"{prefix}_assignsubmission_file/a.txt" for prefix in ("Ann Lee_7", "Ann Lee_8", "Bo Kim_10")]
    expected = [("Ann Lee_7", 1), ("Ann Lee_8", 2), ("Bo Kim", 4), ("Participant 9", 3)]
    assert joined(tmp_path, rows, files) == (expected, "")


def test_moodle_joins_blind_marking(tmp_path):
    rows = [row[:1] + row[2:] for row in worksheet([(7, "", "", 1), (8, "", "", 2)], GERMAN, "Teilnehmer/in")]
    files = [f"Teilnehmerin_{number}_assignsubmission_file/a.txt" for number in (7, 8)]
    assert joined(tmp_path, rows, files)[0] == [("Teilnehmerin_7", 1), ("Teilnehmerin_8", 2)]


def test_a_groups_number_is_no_participants(tmp_path):
    rows = worksheet([(1, "Ann Lee", "Team_Elm", 4), (2, "Bo Kim", "Oak", 2), (3, "Cy Ng", "Oak", 2)])
    files = ["Oak_1_assignsubmission_file/a.txt", "Team Elm_2_assignsubmission_file/a.txt"]
    assert joined(tmp_path, rows, files)[0] == [("Oak", 2), ("Team Elm", 4)]
    texts, *_ = match_to_ratings(read_essays(tmp_path / "a.zip"), read_ratings(tmp_path / "a.csv"))
    assert texts[None].ids == ["Participant 2", "Participant 3", "Participant 1"]
    with refused("no ID is in both"):
        joined(tmp_path, [row[:3] + row[4:] for row in rows], files)


def test_names_join_across_order_case_and_accents_if_only_one_fits(tmp_path):
    names = ["Dvořák, Šárka", "ana maria de la cruz", "Søren O'Neil", "Ann Lee", "Bo Kim"]
    files = ["dvoraksarka_501", "delacruzanamaría_502", "oneilsoren_503", "leeann_504", "leeann_505"]
    rows = [["name", "rater", "mark"], *([name, "R", n] for n, name in enumerate(names, 1))]
    marks, warnings = joined(tmp_path, rows, [f"{stem}_9{stem[-3:]}_a.txt" for stem in files])
    assert marks == [("501", 1), ("502", 2), ("503", 3), ("Ann Lee", 4), ("Bo Kim", 5)]
    assert "more than one match is possible: 'Ann Lee' ('504' or '505')" in warnings


def test_two_rows_with_one_name_do_not_share_an_essay(tmp_path):
    rows = [*CANVAS[:5], ["Kim, Bo", "503", "bkim", "9F", "7", "5", "", ""]]
    marks, warnings = joined(tmp_path, rows, ["Ann Lee - Town.txt", "Bo Kim - Town.txt"], columns={"score": "Town"})
    assert marks == [("501", 2), ("502", 4), ("Bo Kim", 5)]
    assert "'501' ('Ann Lee') and '502' ('Ann Lee')" in warnings


def test_marks_under_the_files_whole_names_still_join(tmp_path):
    rows = [["id", "rater", "mark"], ["Ann Lee - Town", "R", 1], ["Bo Kim - Town", "R", 2]]
    assert joined(tmp_path, rows, ["Ann Lee - Town.txt", "Bo Kim - Town.txt"])[0] == [("Ann Lee", 1), ("Bo Kim", 2)]


@pytest.mark.parametrize(("row", "essay"), [("1-12", "11-2"), ("E1", "e1"), ("Ann Lee 1", "Ann Lee 2"), ("a 1", "1 a")])
def test_codes_must_be_the_same_text(row, essay):
    assert pair([Pupil(row)], [Pupil(essay)]).essay_of == {}


def test_the_gradebook_takes_marks_from_the_worksheet(tmp_path):
    scores = pd.DataFrame({"id": ["Ann Lee_7", "Ann Lee_8"], "score": 3, "estimate": 3, "review": False})
    scores = scores.assign(platform_id=["7", "8"], platform_name="Ann Lee")
    marks = save(tmp_path / "a.csv", worksheet([(7, "Ann Lee", "", ""), (8, "Ann Lee", "", "5.00")]))
    table = gradebook(scores, marks, scales={None: Scale(1, 6)}).table
    assert (list(table["score"]), list(table["source"])) == ([3, 5], ["machine", "human"])


CLASSES = "name,class,teacher,mark\nAnn Lee,9A,X,1\nBo Kim,9A,X,2\nAnn Lee,9F,Y,3\nCy Ng,9F,Y,4\n"


@pytest.mark.parametrize("text", [CLASSES, CLASSES.replace("m,9A", "m,").replace("g,9F", "g,")])
def test_namesakes_in_two_classes_stay_two(tmp_path, text):
    ratings = ratings_from(tmp_path, text)
    assert list(ratings.table["id"]) == ["Ann Lee (9A)", "Bo Kim", "Ann Lee (9F)", "Cy Ng"]
    assert "'Ann Lee' stands under more than one 'class'" in warned(ratings)


def test_namesakes_join_the_essays_in_their_classes_folders(tmp_path):
    rows = [line.split(",") for line in CLASSES.split("\n")[:-1]]
    marks, _ = joined(tmp_path, rows, ["9A/Ann Lee.txt", "9A/Bo Kim.txt", "9F/Ann Lee.txt", "9F/Cy Ng.txt"])
    assert marks == [("9A/Ann Lee", 1), ("9A/Bo Kim", 2), ("9F/Ann Lee", 3), ("9F/Cy Ng", 4)]


@pytest.mark.parametrize(("text", "columns"), [(CLASSES, {"id": "name"}), (CLASSES.replace("Ann Lee", "Script 1"), {})])
def test_what_may_be_one_script_in_two_classes_gets_a_warning(tmp_path, text, columns):
    ratings = ratings_from(tmp_path, text, columns=columns)
    assert ratings.table["id"].nunique() == 3
    assert "--column id=class+name" in warned(ratings)


def test_namesakes_on_two_classes_sheets_get_a_warning_with_a_remedy(tmp_path):
    header = ["name", "teacher", "mark"]
    sheets = {"9A": [header, ["Ann Lee", "X", 1], ["Bo Kim", "X", 2]], "9F": [header, ["Ann Lee", "Y", 3]]}
    path, options = workbook(tmp_path / "a.xlsx", sheets), ReadOptions(sheet="all")
    assert "--column id=sheet+name" in warned(read_ratings(path, options=options))
    ratings = read_ratings(path, options=options, columns={"id": "sheet+name"})
    assert (ratings.table["id"].nunique(), warned(ratings)) == (3, "")
