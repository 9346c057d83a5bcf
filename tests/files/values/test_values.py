import numpy as np
import pandas as pd
import pytest
from files.forms import delimited, listed, ratings_from, refused, warned

from equimark.core.errors import DataError, UsageError
from equimark.core.scale import Scale
from equimark.files import ReadOptions, read_ratings

ORDINARY = [1, 2, 3, 3, 4, 5, 2, 4, 3, 3]


def marks_from(tmp_path, cells, *hints, header="score", **keywords):
    rows = [["id", "rater", header], *([f"s{n}", "Ann", cell] for n, cell in enumerate(cells))]
    return ratings_from(tmp_path, delimited(rows), *hints, **keywords)


def times_from(tmp_path, cells, *hints):
    rows = [["id", "rater", "score", "date"], *([n, "Ann", 1 + n % 3, cell] for n, cell in enumerate(cells))]
    return ratings_from(tmp_path, delimited(rows), *hints)


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("007", "007"),
        ("12.0", "12"),
        (" 12 ", "12"),
        ("１２", "12"),
        ('="007"', "007"),
        ("1.10", "1.10"),
        ("1e3", "1e3"),
        ("NA", "NA"),
        ("Zoe\u0308", "Zoë"),
        ("a\xa0 b\u200b", "a b"),
        ("'=SUM(A1)", "=SUM(A1)"),
        ("'t Hart", "'t Hart"),
        ("12345678901234567890", "12345678901234567890"),
        ("1,000", "1,000"),
    ],
)
def test_names(tmp_path, cell, name):
    assert listed(ratings_from(tmp_path, delimited([["id", "rater", "score"], [cell, cell, 3]]))) == [(name, name, 3)]


def test_raters_that_look_alike_are_reported(tmp_path):
    ratings = ratings_from(tmp_path, "id,rater,score\n1,Ann Lee,1\n2,ann lee,2\n3,AnnLee,3\n4,Bob,2\n5,Bob ,2\n")
    assert set(ratings.table["rater"]) == {"Ann Lee", "ann lee", "AnnLee", "Bob"}
    assert "kept apart: 'Ann Lee', 'ann lee' and 'AnnLee'" in warned(ratings)
    assert "read as one: 'Bob' and 'Bob '" in warned(ratings)


@pytest.mark.parametrize(
    ("cell", "mark"),
    [
        ("3,5", 3.5),
        (" 4 ", 4),
        ("４", 4),
        ("３．５", 3.5),
        ("4.00", 4),
        ("3½", 3.5),
        ("4/5", 4),
        ("3,5 / 5", 3.5),
        ("4 out of 5", 4),
        ("4点", 4),
        ("4 pts", 4),
        ("Level 4", 4),
        ("4 - Good", 4),
        ("−1", -1),
        ("0", 0),
        ("4,000", 4),
    ],
)
def test_marks(tmp_path, cell, mark):
    assert marks_from(tmp_path, [cell, *ORDINARY]).table["score"].tolist() == [mark, *ORDINARY]


@pytest.mark.parametrize(
    "cell", ["", " ", "absent", "ABS", "-", "—", "－", "N/A", "#N/A", "欠席", "결시", "缺考", "fehlt"]
)
def test_missing_is_never_zero(tmp_path, cell):
    ratings = marks_from(tmp_path, [cell, *ORDINARY])
    assert ratings.table["score"].tolist() == ORDINARY
    assert [entry.row for entry in ratings.reading.left_out] == [2]


@pytest.mark.parametrize(
    "cell", ["good", "3-4", "4+", "3?", "3 or 4", "inf", "True", "B", "2024-04-05", "1.2.3", "4²", "3 4"]
)
def test_what_is_no_mark_names_its_row(tmp_path, cell):
    with pytest.raises(DataError, match=r"marks\.csv, row 12: the mark"):
        marks_from(tmp_path, [*ORDINARY, cell])


@pytest.mark.parametrize("stray", [44, 3.7, 99, -9, 9, 10, 999, 2.25])
def test_a_stray_mark_is_an_error_unless_the_scale_is_stated(tmp_path, stray):
    with refused(rf"row 12: the mark {stray} .*--scale"):
        marks_from(tmp_path, [*ORDINARY, stray])
    scale = "0:5:0.05" if stray % 1 else "-9:999"
    assert marks_from(tmp_path, [*ORDINARY, stray], scale=scale).table["score"].iloc[-1] == stray


@pytest.mark.parametrize("header", ["score", "score /5"])
@pytest.mark.parametrize("code", [99, -9])
def test_a_common_missing_code(tmp_path, code, header):
    cells = [*ORDINARY, code, code, code]
    with refused(f"--read missing={code}"):
        marks_from(tmp_path, cells, header=header)
    assert len(marks_from(tmp_path, [*cells, f"{code}.0"], f"missing={code}", header=header)) == len(ORDINARY)


@pytest.mark.parametrize(
    ("cells", "scale"),
    [
        ([10, 15, *range(20, 48), *range(30, 42), 50, 55, 60], Scale(10, 60)),
        ([0, 200, *range(400, 801, 40), "1,000"], Scale(0, 1000, 40)),
        ([0, 12, 13, 14, 14, 15, 16, 18, 17, 15], Scale(0, 18)),
        ([1, 1.5, 2, 3, 3, 4, 5, 2], Scale(1, 5, 0.5)),
        ([1, 2, 5, 6, 1, 2], Scale(1, 6)),
        ([55, 61, 72, 64, 58, 66, 70, 62, 59, 99], Scale(55, 99)),
        ([7.3, 8.1, 6.5, 9, 7.7, 8], Scale(6.5, 9, 0.1)),
    ],
)
def test_plausible_scales_pass(tmp_path, cells, scale):
    ratings = marks_from(tmp_path, cells)
    assert ratings.declared_scale is None
    assert ratings.scale == scale


def test_each_prompt_has_its_own_plausible_range():
    marks = [("a", mark) for mark in ORDINARY * 5] + [("b", mark) for mark in (30, 41, 44)]
    frame = pd.DataFrame(marks, columns=["prompt", "score"]).assign(rater="A").rename_axis("id")
    assert read_ratings(frame).by_prompt()["b"].scale == Scale(30, 44)


def test_stated_scales(tmp_path):
    assert marks_from(tmp_path, [12, 15, 9.5], header="Mark /20").declared_scale == Scale(9.5, 20, 0.5)
    assert marks_from(tmp_path, [2, 3], header="Score (1-6)").declared_scale == Scale(1, 6)
    assert marks_from(tmp_path, ["1/5", "4/5", "3"]).declared_scale == Scale(1, 5)
    assert marks_from(tmp_path, [2, 3], scale="0:4").declared_scale == Scale(0, 4)
    for cells, keywords, cause in [
        ([12, 21], {"header": "Mark /20"}, "row 3: the mark 21 is above the maximum of 20"),
        (["4/5", "8/10"], {}, "row 3: this mark is out of 10"),
        ([2, 2.5], {"scale": "1:5"}, "row 3: the mark 2.5 is not on the scale 1 to 5"),
    ]:
        with refused(cause):
            marks_from(tmp_path, cells, **keywords)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("A b C F absent", "F D C B A"),
        ("A E C", "E D C B A"),
        ("A* U E", "U E D C B A A*"),
        ("B+ A- C A", "C C+ B- B B+ A- A"),
        ("A2 C1 b1", "A2 B1 B2 C1"),
        ("B1+ A2 B2", "A2 A2+ B1 B1+ B2"),
        ("Ｓ Ａ Ｃ", "C B A S"),
    ],
)
def test_letters_are_ordered(tmp_path, cells, labels):
    ratings = marks_from(tmp_path, cells.split())
    assert ratings.scale.labels == tuple(labels.split())
    given = [
        cell.upper().translate({ord(c): ord(c) - 0xFEE0 for c in "ＳＡＣ"})
        for cell in cells.split()
        if cell != "absent"
    ]
    assert [ratings.scale.label(mark) for mark in ratings.table["score"]] == given


def test_the_users_own_labels(tmp_path):
    assert marks_from(tmp_path, ["Good", "none", "-"], scale="none,fair,good").table["score"].tolist() == [3, 1]
    with pytest.raises(DataError, match="row 3: the mark 'great' is not one of the levels"):
        marks_from(tmp_path, ["good", "great"], scale="none,fair,good")


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-03-05", "2024-03-25"),
        ("2024/3/5", "2024/3/25"),
        ("05/03/2024", "25/03/2024"),
        ("3/5/24", "3/25/24"),
        ("05.03.2024", "25.03.2024"),
        ("20240305", "20240325"),
        ("5 March 2024", "Mon, Mar 25th, 2024"),
        ("05-Mar-24", "25-Mar-24"),
        ("5. März 2024", "25 mars 2024"),
        ("5 de marzo de 2024", "25 de março de 2024"),
        ("2024年3月5日", "令和6年3月25日"),
        ("2024년 3월 5일", "2024. 3. 25."),
        ("2024-03-05", "25/03/2024"),
    ],
)
def test_dates(tmp_path, cells):
    times = times_from(tmp_path, [*cells, ""]).table["time"]
    assert times[:2].tolist() == [pd.Timestamp("2024-03-05"), pd.Timestamp("2024-03-25")]
    assert pd.isna(times[2])


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25T14:30:00",
        "2024-03-25T23:30:00+09:00",
        "2024-03-25T14:30:00.000Z",
        "3/25/2024 2:30 PM",
        "25/03/2024 14h30",
        "2024/03/25 11:30:00 PM GMT+9",
        "2024. 3. 25 오후 2:30:00",
        "2024年3月25日 14時30分",
        "Monday, 25 March 2024, 2:30 PM",
    ],
)
def test_times_of_day(tmp_path, cell):
    assert times_from(tmp_path, [cell]).table["time"][0] == pd.Timestamp("2024-03-25 14:30")


def test_unclear_times(tmp_path):
    cells = ["01/02/2024", "02/01/2024"]
    with refused(r"row 2: .*--read dates=dmy"):
        times_from(tmp_path, cells)
    assert times_from(tmp_path, cells, "dates=mdy").table["time"].dt.month.tolist() == [1, 2]
    assert times_from(tmp_path, cells, "dates=dmy").table["time"].dt.month.tolist() == [2, 1]
    with pytest.raises(DataError, match="row 4: can't read the time '2024-02-30'"):
        times_from(tmp_path, ["2024-02-01", "2024-02-02", "2024-02-30"])
    np.testing.assert_equal(times_from(tmp_path, ["Week 10", "Week 2", "-"]).table["time"].to_numpy(), [10, 2, np.nan])
    wordy = times_from(tmp_path, ["morning", "evening"])
    assert "time" not in wordy.table
    assert "neither dates nor numbers" in warned(wordy)


@pytest.mark.parametrize(
    "setting",
    [
        "colour=red",
        "sheet",
        "encoding=klingon",
        "encoding=rot13",
        "dates=dym",
        "max_levels=0",
        "header=x",
        "delimiter=ab",
    ],
)
def test_bad_settings(setting):
    with pytest.raises(UsageError):
        ReadOptions.parse([setting])
