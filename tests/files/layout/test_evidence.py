"""Sheets whose headers mislead, or say nothing, are read by what their cells hold."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from files.forms import listed, ratings_from, refused, warned

from equimark.files import read_ratings

RATERS = ["Ida", "Joe", "Kit"]
IDS = [f"w{n:02}" for n in range(14)]


def marks(columns=RATERS, top=8, seed=0):
    """Simulated marks, a row per essay."""
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=(len(IDS), 1)) + rng.normal(size=(len(IDS), len(columns))) * 0.6) * top / 5 + top * 0.6
    return pd.DataFrame(np.clip(values.round(), 1, top).astype(int), columns=columns, index=pd.Index(IDS, name="Kid"))


def tuples(wide):
    return sorted((essay, rater, mark) for (essay, rater), mark in wide.stack().items())


def long():
    return pd.DataFrame(tuples(marks()), columns=["who", "rater", "score"])


def read(tmp_path, frame, *hints, index=True, header=True, **keywords):
    return ratings_from(tmp_path, frame.to_csv(index=index, header=header), *hints, **keywords)


FORMULAS = {
    "mean": lambda d: d.mean(axis=1).round(1),
    "sum": lambda d: d.sum(axis=1),
    "standard deviation": lambda d: d.std(axis=1).round(2),
    "rank": lambda d: d.sum(axis=1).rank(ascending=False, method="min"),
    "weighted sum": lambda d: d @ [2, 1, 3],
}


@pytest.mark.parametrize("place", [0, 2, 3])
@pytest.mark.parametrize("name", FORMULAS)
def test_a_computed_column_is_set_aside_whatever_its_name_and_place(tmp_path, name, place):
    sheet = marks()
    sheet.insert(place, "Zed", FORMULAS[name](marks()))
    ratings = read(tmp_path, sheet)
    assert listed(ratings) == tuples(marks())
    assert f"'Zed' is the {name} of 'Ida', 'Joe' and 'Kit'" in warned(ratings)


def test_several_computed_columns(tmp_path):
    sheet = marks().assign(**{f"x{'y' * n}": formula(marks()) for n, formula in enumerate(FORMULAS.values())})
    assert listed(read(tmp_path, sheet)) == tuples(marks())


@pytest.mark.parametrize("weights", [[2, 1], [0.6, 0.4]])
def test_a_weighted_total_of_criteria(tmp_path, weights):
    criteria = marks(["Wit", "Pace"])
    sheet = criteria.assign(rater="Ida", Zed=(criteria @ weights).round(2))
    assert set(read(tmp_path, sheet).table["item"]) == {"Wit", "Pace"}


@pytest.mark.parametrize("seed", range(12))
def test_raters_are_not_taken_for_formulas(tmp_path, seed):
    sheet = marks([*RATERS, "Lou", "Mo"], top=[4, 6, 100][seed % 3], seed=seed).head(4 + seed)
    assert listed(read(tmp_path, sheet)) == tuples(sheet)


def test_a_rater_who_lies_between_a_harsh_and_a_lenient_one(tmp_path):
    sheet = pd.concat([marks()["Ida"] + shift for shift in range(3)], axis=1, keys=RATERS)
    assert listed(read(tmp_path, sheet)) == tuples(sheet)


@pytest.mark.parametrize("name", ["Max", "Min", "ID", "SD", "Mr Marks", "Tom Marks"])
def test_raters_whose_names_are_other_words(tmp_path, name):
    for sheet in (marks(["Ida", "Joe", name]), marks(["Max" if name != "Max" else "Min", name, "Kit"])):
        assert listed(read(tmp_path, sheet)) == tuples(sheet)


def test_max_and_min_at_the_foot(tmp_path):
    rows = long().replace({"rater": {"Joe": "Max", "Kit": "Min"}})
    assert len(read(tmp_path, rows, index=False).table) == len(rows)
    sheet = pd.concat([marks(), marks().agg(["max", "min"])]).rename_axis("Kid")
    assert listed(read(tmp_path, sheet)) == tuples(marks())


@pytest.mark.parametrize("name", ["Target", "Target grade", "KS2", "KS2 English", "Predicted", "Age"])
def test_a_column_of_other_figures_is_named_and_not_read(tmp_path, name):
    ratings = read(tmp_path, marks([name, *RATERS]))
    assert set(ratings.table["rater"]) == set(RATERS)
    assert f"'{name}'" in warned(ratings)


def test_topic_is_a_criterion_or_the_prompt_by_its_cells(tmp_path):
    names = ["topic", "Style", "Grammar"]
    sheet = pd.concat({"Ida": marks(names), "Joe": marks(names, seed=1)}, names=["rater"]).swaplevel()
    assert set(read(tmp_path, sheet).table["item"]) == set(names)
    sheet["topic"] = [*marks(names)["topic"]] * 2
    assert set(read(tmp_path, sheet).table["item"]) == {"Style", "Grammar"}


@pytest.mark.parametrize(("names", "top"), [(RATERS, 6), (RATERS, 100), (["rater1", "rater2"], 6)])
def test_a_table_without_ids_has_its_rows_numbered(tmp_path, names, top):
    ratings = read(tmp_path, marks(names, top), index=False)
    assert listed(ratings) == tuples(marks(names, top).set_axis([str(n + 1) for n in range(len(IDS))]))
    assert "rows are numbered from 1" in warned(ratings)
    assert listed(read(tmp_path, marks(names, top), index=False, columns={"id": "none"})) == listed(ratings)


def test_ids_under_blank_headers(tmp_path):
    in_classes = marks().set_index([["7a"] * 7 + ["7b"] * 7, IDS])
    assert listed(read(tmp_path, in_classes)) == tuples(marks())
    at_the_end = marks().assign(**{" ": "7a", "  ": IDS})
    assert listed(read(tmp_path, at_the_end, index=False)) == tuples(marks())
    named = marks().set_index([[*"ABCDEFGHIJKLM", "A"], IDS])
    assert {"A w00", "A w13"} < set(read(tmp_path, named).table["id"])


@pytest.mark.parametrize("counter", ["#", "", "id", "No.", "Review ID"])
@pytest.mark.parametrize("numeric", [False, True])
def test_a_counter_beside_a_column_that_repeats_like_an_id(tmp_path, counter, numeric):
    rows = long().assign(who=long()["who"].str[1:].astype(int) + 1) if numeric else long()
    ratings = read(tmp_path, rows.rename_axis(counter))
    assert listed(ratings) == sorted((str(essay), rater, mark) for essay, rater, mark in rows.to_numpy())


@pytest.mark.parametrize(("rater", "order"), [("Teacher", [0, 1, 2]), ("Judge", [2, 1, 0])])
def test_the_repeating_id_may_stand_anywhere(tmp_path, rater, order):
    rows = long().rename(columns={"rater": rater}).iloc[:, order].rename_axis("#")
    assert listed(read(tmp_path, rows)) == tuples(marks())
    assert listed(read(tmp_path, rows, index=False)) == tuples(marks())


def test_essays_marked_once_keep_their_ids(tmp_path):
    text = "id,house,rater,score\n" + "".join(f"{n},{'NS'[n % 2]},{'AB'[n // 4]},{n % 3}\n" for n in range(8))
    assert ratings_from(tmp_path, text).table["id"].nunique() == 8


@pytest.mark.parametrize(
    "header",
    [
        "Student,Grade 1,Peer 1 ID,Grade 2,Peer 2 ID",
        "Student,Score 1,Buddy,Score 2,Other buddy",
        "Student,Mark,Marker,Mark,Marker",
    ],
)
def test_each_mark_before_its_rater(tmp_path, header):
    ratings = ratings_from(tmp_path, f"{header}\n501,3,502,4,503\n502,2,503,2,501\n503,5,501,1,502\n")
    assert listed(ratings)[:3] == [("501", "502", 3), ("501", "503", 4), ("502", "501", 2)]


def test_marks_that_are_also_ids_name_no_peers(tmp_path):
    rows = "".join(f"{n},{n % 4 + 1},{n % 3 + 1},3,{2 if n > 1100 else ''}\n" for n in range(1, 1200))
    assert set(ratings_from(tmp_path, "id,R1,R2,Score,Extra\n" + rows).table["rater"]) == {"R1", "R2"}


def test_names_and_numbers_of_both_peers(tmp_path):
    rows = "".join(f"P{a},7700{a}1,P{b},7700{b}1,{a + b},{a + b}\n" for a in range(3) for b in range(3) if a != b)
    ratings = ratings_from(tmp_path, "Assessee,Assessee S#,Assessor,Assessor S#,Raw Score,Final Score\n" + rows)
    assert listed(ratings)[:2] == [("P0", "P1", 1), ("P0", "P2", 2)]
    assert len(ratings.table) == 6


def test_rows_that_are_raters(tmp_path):
    across = marks().T
    assert listed(read(tmp_path, across.rename_axis("Judge"))) == tuples(marks())
    assert listed(read(tmp_path, across.assign(Mean=across.mean(axis=1)), "rows=rater")) == tuples(marks())
    form = across.add_prefix("Your mark [").add_suffix("]").rename_axis("Your name").reset_index()
    form.insert(0, "Timestamp", ["2025-01-20 09:00", "2025-01-21 09:00", "2025-01-22 09:00"])
    ratings = read(tmp_path, form, index=False)
    assert listed(ratings) == tuples(marks())
    assert ratings.table.groupby("rater")["row"].first().tolist() == [2, 3, 4]
    assert ratings.table["time"].nunique() == 3


def test_a_form_that_may_be_either_way_round(tmp_path):
    text = "Timestamp,Name,Mark [Ola],Mark [Pia]\n2025-01-20,Ida,3,4\n2025-01-21,Joe,2,5\n"
    with refused("--read rows=rater"):
        ratings_from(tmp_path, text)
    assert listed(ratings_from(tmp_path, text, "rows=rater"))[0] == ("Ola", "Ida", 3)
    assert listed(ratings_from(tmp_path, text, "rows=essay"))[0] == ("Ida", "Ola", 3)


def test_a_form_with_a_grid_for_each_essay(tmp_path):
    text = "Marker,Essay 1 [Wit],Essay 1 [Pace],Essay 2 [Wit],Essay 2 [Pace]\nIda,1,2,3,4\nJoe,2,,4,5\n"
    found = listed(ratings_from(tmp_path, text))
    assert (len(found), found[2]) == (7, ("Essay 1", "Joe", "Wit", 2))


@pytest.mark.parametrize(
    ("header", "hints"),
    [
        (",,Dr Ida,,,Dr Joe,\nid,Wit,Pace,Tone,Wit,Pace,Tone", []),
        (",,,Dr Ida,,,Dr Joe\nid,Wit,Pace,Tone,Wit,Pace,Tone", []),
        ("Script,Dr Ida,Dr Ida,Dr Ida,Dr Joe,Dr Joe,Dr Joe\nCode,Wit,Pace,Tone,Wit,Pace,Tone", []),
        ("Script,Wit,Pace,Tone,Wit,Pace,Tone\nCode,Dr Ida,Dr Ida,Dr Ida,Dr Joe,Dr Joe,Dr Joe", ["top=item"]),
    ],
)
def test_a_heading_anywhere_over_its_columns(tmp_path, header, hints):
    found = listed(ratings_from(tmp_path, f"{header}\ns1,1,2,3,4,5,6\ns2,2,2,4,3,3,1\n", *hints))
    assert found[2:4] == [("s1", "Dr Ida", "Wit", 1), ("s1", "Dr Joe", "Pace", 5)]


@pytest.mark.parametrize("second", ["Score", "Score.1"])
def test_criteria_that_are_all_called_score(tmp_path, second):
    text = f"Username,Score,Definition,{second},Definition,Grade,Graded by\n"
    text += "u1,1,Weak,3,Good,4,Ida\nu1,2,Fair,3,Good,5,Joe\n"
    assert listed(ratings_from(tmp_path, text))[:2] == [("u1", "Ida", "Score 1", 1), ("u1", "Ida", "Score 2", 3)]


@pytest.mark.parametrize("imports", ["", ",".join(['"{""ImportId"":""x""}"'] * 6) + "\n"])
def test_a_qualtrics_export(tmp_path, imports):
    header = "Progress,ResponseId,marker,Q2,Q3_1,Q3_2\nProgress,Response ID,Who?,Student,Q - Content,Q - Style\n"
    text = header + imports + "100,R_a,Ida,s1,3,4\n100,R_b,Joe,s1,2,5\n"
    assert listed(ratings_from(tmp_path, text))[::3] == [("s1", "Ida", "Content", 3), ("s1", "Joe", "Style", 5)]
    assert listed(ratings_from(tmp_path, text, columns={"score": "Q3_2"})) == [("s1", "Ida", 4), ("s1", "Joe", 5)]


@pytest.mark.parametrize(
    "document",
    [
        [{"id": "s1", "reviews": [{"id": 8, "rater": "Ida", "score": 3}, {"id": 9, "rater": "Max", "score": 4}]}],
        [{"id": "s1", "marks": {"Ida": 3, "Max": 4}, "tags": ["late"]}],
        [{"id": "s1", "raters": {"Ida": {"score": 3}, "Max": {"score": 4}}}],
        [{"id": "s1", "raters": ["Ida", "Max"], "scores": [3, 4]}],
        [{"rater": name, "marks": [{"essay": "s1", "score": mark}]} for name, mark in (("Ida", 3), ("Max", 4))],
        {"essays": [{"id": "s1", "ratings": {"Ida": 3, "Max": 4}}]},
        {"s1": {"Ida": 3, "Max": 4}},
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_nested_json(tmp_path, document, indent):
    ratings = ratings_from(tmp_path, json.dumps(document, indent=indent), name="marks.json")
    assert listed(ratings) == [("s1", "Ida", 3), ("s1", "Max", 4)]


def test_grades_with_plus_and_minus(tmp_path):
    text = "id,Ida,Joe\ns1,2+,2\ns2,3-,1+\n"
    ratings = ratings_from(tmp_path, text)
    assert ratings.table["score"].tolist() == pytest.approx([7 / 3, 2, 8 / 3, 4 / 3])
    assert "3- as 2.67" in warned(ratings)
    german = ratings_from(tmp_path, text, scale="6:1")
    assert german.table["score"].tolist() == pytest.approx([5 / 3, 2, 10 / 3, 2 / 3])


@pytest.mark.parametrize("dates", [("2025-05-04", "2025-05-03", "2025-05-04"), ("04-May", "03-May", "02-May")])
def test_a_column_of_marks_that_all_became_dates(tmp_path, dates):
    with refused("row 2: in the column 'Kit'.*is a date"):
        read(tmp_path, marks().head(3).assign(Kit=dates))
    assert len(read(tmp_path, marks().head(3).assign(Due=["2025-05-14", "2025-05-20", "2025-05-21"])).table) == 9


def spreadsheet(tmp_path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.title = "A & B"
    for row in rows:
        book.active.append([None, *row])
    change(book.active)
    book.save(tmp_path / "marks.xlsx")
    return tmp_path / "marks.xlsx"


def test_formulas_without_values(tmp_path):
    rows = [["id", "Ida", "Joe", "Kit"], ["s1", 1, 2, "=1+2"], ["s2", 3, 4, "=2+2"]]
    with refused("E2 and E3 have no stored values"):
        read_ratings(spreadsheet(tmp_path, rows))
    rows[0][3] = "Total"
    assert len(read_ratings(spreadsheet(tmp_path, rows)).table) == 4


def test_hidden_rows_and_columns_are_read_and_named(tmp_path):
    def hide(sheet):
        sheet.row_dimensions[3].hidden = sheet.column_dimensions["D"].hidden = True

    ratings = read_ratings(spreadsheet(tmp_path, [["id", "Ida", "Joe"], ["s1", 1, 2], ["s2", 3, 4]], hide))
    assert len(ratings.table) == 4
    assert "row 3; column D ('Joe')" in warned(ratings)


@pytest.mark.parametrize("first", [4e15, 7e17])
def test_ids_that_a_workbook_has_cut_short(tmp_path, first):
    rows = [["id", "Ida", "Joe"], *([first * (1 + n / 8), 1 + n, 2] for n in range(3))]
    assert "lost digits" in warned(read_ratings(spreadsheet(tmp_path, rows)))
    with refused("row 5: .*lost digits.*store them as text"):
        read_ratings(spreadsheet(tmp_path, [*rows, rows[1]]))


def test_pairs_whose_raters_are_called_rater_1_are_not_rows_of_raters(tmp_path):
    text = "id,Marker 1,Mark 1,Marker 2,Mark 2\n1,R1,3,R2,4\n2,R2,2,R3,2\n3,R3,5,R1,4\n"
    table = ratings_from(tmp_path, text).table
    assert table.groupby("id")["score"].sum().to_dict() == {"1": 7, "2": 4, "3": 9}


def by_criterion(tops):
    """Simulated marks of three raters, a column for each criterion."""
    return pd.DataFrame({name: marks(top=top, seed=0).stack() for name, top in tops.items()})


def test_a_criterion_on_a_longer_scale_is_kept_and_a_word_count_is_not(tmp_path):
    frame = by_criterion({"AO1": 4, "AO2": 5, "AO3": 40}).rename_axis(["id", "rater"])
    frame["Size"] = frame["AO3"].groupby("id").transform("sum") * 9
    assert set(read(tmp_path, frame).table["item"]) == {"AO1", "AO2", "AO3"}


def test_numbers_under_teacher_name_the_raters_where_they_tell_the_rows_apart(tmp_path):
    frame = long().replace({"Ida": "101", "Joe": "102", "Kit": "103"}).set_axis(["id", "Teacher", "Grade"], axis=1)
    assert set(read(tmp_path, frame, index=False).table["rater"]) == {"101", "102", "103"}


@pytest.mark.parametrize("header", ["Mock", "Prior attainment", "Reading Age", "Last year"])
def test_another_figure_about_the_pupil_is_no_rater(tmp_path, header):
    ratings = read(tmp_path, marks([*RATERS, header]))
    assert sorted(set(ratings.table["rater"])) == RATERS
    assert any(header in warning for warning in ratings.reading.warnings)


def test_a_last_column_called_id_that_might_hold_marks_is_named(tmp_path):
    ratings = ratings_from(tmp_path, "Student,Ida,Joe,ID\na,40,31,66\nb,52,60,46\nc,71,66,51\nd,60,48,72\ne,45,50,38\n")
    assert any("'ID'" in warning for warning in ratings.reading.warnings)


def test_no_essay_of_three_raters_rows_is_taken_for_a_formula_of_the_others(tmp_path):
    for seed in range(20):
        frame = marks(top=20, seed=seed).T.rename_axis("Rater")
        assert set(read(tmp_path, frame).table["id"]) == set(IDS)


def test_peers_are_known_by_their_student_numbers(tmp_path):
    rows = "".join(f"{n},{5000 + n % 4},{5000 + (n + 1 + n // 4) % 4},{n % 5 + 1}\n" for n in range(8))
    table = ratings_from(tmp_path, "id,Evaluator Student Number,Evaluatee Student Number,score\n" + rows).table
    assert table.loc[0, ["id", "rater", "score"]].tolist() == ["5001", "5000", 1]


def test_namesakes_are_told_apart_by_classes_under_any_header(tmp_path):
    text = "Name,Reg,Teacher,Mark\nAnn Lee,9A,Ida,3\nBo Kim,9A,Ida,4\nAnn Lee,9F,Joe,2\nCy Fox,9F,Joe,5\n"
    assert set(ratings_from(tmp_path, text).table["id"]) == {"Ann Lee (9A)", "Ann Lee (9F)", "Bo Kim", "Cy Fox"}


@pytest.mark.parametrize("header", ["Essay,Timestamp", "Timestamp,Essay", "Nr,Timestamp"])
def test_a_timestamp_alone_does_not_make_a_form_of_a_sheet(tmp_path, header):
    frame = marks().assign(Timestamp="2024-03-12 10:00", Essay=IDS, Nr=IDS)[[*header.split(","), *RATERS]]
    assert sorted(set(read(tmp_path, frame, index=False).table["rater"])) == RATERS


def test_a_rater_is_not_the_minimum_of_another_and_a_far_larger_number(tmp_path):
    text = "id,Ida,Joe,Kit,Secs\n" + "".join(
        f"e{n},{m},{m},{m + n % 2},{400 + 70 * n}\n" for n, m in enumerate([2, 4, 3, 5, 1, 3])
    )
    assert sorted(set(ratings_from(tmp_path, text).table["rater"])) == RATERS


def test_a_counter_gives_way_to_the_essays_beside_a_column_of_criteria(tmp_path):
    frame = pd.concat({"Wit": marks(), "Plot": marks(seed=1)}, names=["Criterion"]).reset_index()
    ratings = read(tmp_path, frame.assign(Attempt=1).rename_axis("#"))
    assert (sorted(set(ratings.table["id"])), sorted(set(ratings.table["rater"]))) == (IDS, RATERS)


def test_a_rater_who_had_only_the_best_essays_is_kept(tmp_path):
    rows = [f"e{n},{20 + n % 5},{21 + n % 4},," if n < 8 else f"e{n},,,{70 + n % 5},{72 + n % 3}" for n in range(16)]
    text = "\n".join(["id,Ida,Joe,Kit,Lou,Mia", *(f"{row},{'' if n else 22}" for n, row in enumerate(rows))])
    assert ratings_from(tmp_path, text).table["rater"].nunique() == 5


def test_a_short_criterion_that_follows_longer_ones_closely_is_kept(tmp_path):
    quality = np.random.default_rng(0).uniform(0.1, 1, 200)
    frame = pd.DataFrame({f"C{top}": (quality * top).round() for top in (40, 30, 4, 24)})
    frame.insert(0, "rater", RATERS[:2] * 100)
    frame.insert(0, "id", np.arange(200) // 2)
    assert read(tmp_path, frame, index=False).table["item"].nunique() == 4
