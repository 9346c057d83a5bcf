"""Filling grade sheets that are built to each platform's layout. All names are invented."""

import codecs

import pandas as pd
import pytest
from files.forms import archive
from jobs.imports import into_blackboard, into_canvas, into_moodle

import equimark as em
from equimark.core.errors import DataError, UsageError

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")

MOODLE = (
    '\ufeffIdentifier,"Full name",Status,Group,Grade,"Maximum grade","Grade can be changed",'
    '"Last modified (submission)","Last modified (grade)","Feedback comments"\n'
)
GERMAN = (
    "ID,Vollständiger Name,Status,Gruppe,Bewertung,Bestwertung,Bewertung kann geändert werden,"
    "Zuletzt geändert (Abgabe),Zuletzt geändert (Note),Feedback als Kommentar\n"
)
BLACKBOARD = [
    [
        *("Last Name", "First Name", "Username", "Student ID", "Town [Total Pts: 5 Score] |77"),
        *("Grading Notes", "Notes Format", "Feedback to Learner", "Feedback Format"),
    ],
    ["Lee", "Ann", "alee", "2", "Needs Grading", "", "", "", ""],
    ["Kim", "Zoë", "z_kim", "1", "Needs Grading", "", "", "", ""],
    ["Ng", "Cy", "cng", "3", "", "", "", "", ""],
]


def row(number, name, grade="", *, top="5.00", group="", free="Yes", feedback="", word="Participant "):
    return f'"{word}{number}","{name}",Submitted,{group},{grade},{top},{free},"Monday, 2 March 2026",-,{feedback}\n'


def scores(marks, *, review=(), high=5.0, **more):
    """A table as `score` writes it. The intervals end at `high`."""
    table = pd.DataFrame({"id": list(marks), "score": list(marks.values())})
    table = table.assign(estimate=table["score"], low=1.0, high=high, flags="", review=table["id"].isin(review))
    return table.assign(**more)


@pytest.fixture
def fill(tmp_path):
    """The result, and the filled sheet as text or bytes, like the blank one."""

    def fill(table, sheet, marks=None, **keywords):
        (tmp_path / "sheet.csv").write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        output = tmp_path / "out.csv"
        result = em.gradebook(table, marks, fill=tmp_path / "sheet.csv", output=output, force=True, **keywords)
        return result, output.read_bytes() if isinstance(sheet, bytes) else output.read_bytes().decode()

    return fill


@pytest.fixture(scope="module")
def essays(demo):
    """A weak and a strong essay that need no review, with their scores."""
    table = pd.read_csv(demo / "scores.csv").merge(pd.read_csv(demo / "new_essays.csv")[["id", "text"]], on="id")
    table = table[table["flags"].isna()].sort_values("score")
    return [(own["text"], own["score"]) for own in (table.iloc[0], table.iloc[-1])]


@pytest.fixture
def round_trip(tmp_path, run, demo):
    def round_trip(files, sheet, name, *options):
        archive(tmp_path / "download.zip", files)
        (tmp_path / name).write_bytes(sheet)
        run("score", demo / "model", tmp_path / "download.zip", "-o", tmp_path / "scores.csv", "--jobs", 1)
        filled = tmp_path / f"filled-{name}"
        arguments = ("--model", demo / "model", "--fill", tmp_path / name, "--feedback", "-o", filled, *options)
        said = run("gradebook", tmp_path / "scores.csv", *arguments)
        assert (tmp_path / name).read_bytes() == sheet
        return filled.read_bytes(), said.err

    return round_trip


def test_from_moodles_download_to_its_import(round_trip, essays):
    (weak, low), (strong, high) = essays
    texts = {"Ann Lee_11": weak, "Ann Lee_12": strong, "Bo Kim_13": "asdf jkl qwer"}
    files = {f"{who}_assignsubmission_file/essay.txt": text for who, text in texts.items()}
    sheet = MOODLE + row(12, "Ann Lee") + row(11, "Ann Lee") + row(13, "Bo Kim") + row(14, "Cy Ng")
    filled, said = round_trip(files, sheet.encode(), "worksheet.csv")
    told = "Your mark: {:g} out of 5. A machine gave this mark, not a person."
    stored = into_moodle(filled, maximum=5, participants=dict.fromkeys(range(11, 15), "-"))
    assert low < high
    assert stored == {11: (low, told.format(low)), 12: (high, told.format(high))}
    assert filled.decode().endswith(row(13, "Bo Kim") + row(14, "Cy Ng"))
    assert "awaiting review: 'Bo Kim" in said
    assert "without an essay: 'Cy Ng" in said


def test_from_canvass_download_to_its_import(round_trip, essays, tmp_path):
    (weak, low), (strong, high) = essays
    files = {"leeann_501_9001_a.txt": weak, "leeann_LATE_502_9002_b.txt": strong, "kimbo_503_9003_c.txt": weak}
    sheet = (
        "\ufeffStudent;ID;SIS Login ID;Section;Quiz (11);Town (12);Current Score\r\n;;;;;Manual Posting;\r\n"
        "    Points Possible;;;;10,00;8,00;(read only)\r\nLee, Ann;501;a1;9A;9,50;{};95,00\r\n"
        "Lee, Ann;502;a2;9F;;{};\r\nKim, Bo;503;bk;9F;7,00;EX;70,00\r\n"
    )
    options = ("--column", "grade=Town", "--convert")
    filled, said = round_trip(files, sheet.format("", "").encode(), "grades.csv", *options)
    low, high = round(low * 1.6, 2), round(high * 1.6, 2)
    expected = {("501", 11): 9.5, ("501", 12): low, ("502", 12): high, ("503", 11): 7, ("503", 12): "EX"}
    assert into_canvas(filled, assignments={11: 10, 12: 8}) == expected
    assert filled.decode() == sheet.format(*(f"{own:g}".replace(".", ",") for own in (low, high)))
    assert "excused or not assigned: 'Kim, Bo" in said
    page = (tmp_path / "filled-grades-feedback" / "Lee_Ann_501.html").read_text(encoding="utf-8")
    assert f"It is recorded as {low:g} out of 8." in page


@pytest.mark.parametrize(("name", "delimiter", "codec"), [("gc.xls", "\t", "utf-16-le"), ("gc.csv", ",", "utf-8")])
def test_from_blackboards_download_to_its_import(round_trip, essays, tmp_path, name, delimiter, codec):
    (weak, low), (strong, _) = essays
    files = {}
    for user, who, text in (("alee", "Ann Lee", weak), ("z_kim", "Zoë Kim", strong)):
        stem = f"Town_{user}_attempt_2026-03-02-09-00-00"
        files |= {f"{stem}.txt": f"Name: {who} ({user})\nAssignment: Town\n", f"{stem}_essay.txt": text}
    lines = [delimiter.join(f'"{cell}"' for cell in cells) + "\r\n" for cells in BLACKBOARD]
    marks = tmp_path / "marks.csv"
    marks.write_text('id,mark,comment\nz_kim,3,"Say ""why"",\n<b>then</b>\tstop"\n', encoding="utf-8")
    filled, _ = round_trip(files, "".join(["\ufeff", *lines]).encode(codec), name, marks)
    assert into_blackboard(filled, column=77) == {
        "alee": (low, f"Your mark: {low:g} out of 5. A machine gave this mark, not a person.", "SMART_TEXT"),
        "z_kim": (
            3,
            'Your mark: 3 out of 5. Marker\'s comment: Say "why", &lt;b&gt;then&lt;/b&gt; stop.',
            "SMART_TEXT",
        ),
    }
    assert filled.startswith(("\ufeff" + lines[0]).encode(codec))
    assert filled.endswith(lines[3].encode(codec))


@pytest.mark.parametrize(
    ("template", "codec"),
    [
        ('Name,Essay,Notes\nZoë Kim,{},"two\r\nlines, ""here"""\nAnn Lee,{},\'=x\n', "utf-8"),
        ("sep=;\r\nName;Essay\r\n\r\nZoë Kim;{}\r\nAnn Lee;{}", "cp1252"),
        ('Class 9A,\r,\r"Name","Essay"\r"Zoë Kim","{}"\r"Ann Lee","{}"\r', "utf-8-sig"),
        ("\ufeffName\tEssay\tAge\nKim, Zoë\t{}\t14\nLEE ann\t{}\t15\n\n", "utf-16-be"),
        ("Surname,First name,Essay\nKim,Zoë,{}\nLee,Ann,{}\n", "utf-8"),
    ],
)
def test_no_other_byte_changes(fill, template, codec):
    blank = template.format("", "").encode(codec)
    _, filled = fill(scores({"Ann Lee": 2, "Zoë Kim": 4}), blank, columns={"grade": "Essay"})
    assert filled == template.format(4, 2).encode(codec)


def test_a_short_row_grows_and_a_comma_is_quoted(fill):
    table, sheet = scores({"a1": 2.5}), 'ID,Quiz,Mark,Feedback\na1,"1,5"\n'
    assert fill(table, sheet, feedback=True)[1] == (
        'ID,Quiz,Mark,Feedback\na1,"1,5","2,5","Your mark: 2.5 out of 5. A machine gave this mark, not a person."\n'
    )


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        (b"PK\x03\x04workbook", 'save it as "CSV UTF-8"'),
        (b'ID,Note,Mark\na0,x,\na1,"a "b", c",\n', "quotes are irregular"),
        (b"ID,Essay\na1,\n", "can't tell which column to fill"),
        (b"ID,Mark\nb1,\n", "none of its pupils"),
        (b"No,Mark\n1,\n2,\n", "which column names the pupils"),
    ],
)
def test_a_sheet_that_cant_be_filled_is_refused(fill, tmp_path, sheet, cause):
    with pytest.raises(DataError, match=cause):
        fill(scores({"a1": 2, "1": 3}), sheet)
    assert not (tmp_path / "out.csv").exists()


def test_what_is_there_stays_unless_asked(fill, tmp_path):
    table = scores({"Ann Lee": 2, "Bo Kim": 3, "Cy Ng": 4, "Di Wu": 5})
    rows = [row(1, "Ann Lee", "4.00"), row(2, "Bo Kim", "3.00", feedback="Good"), row(3, "Cy Ng", free="No")]
    result, filled = fill(table, sheet := MOODLE + "".join(rows), feedback=True)
    assert filled == sheet
    assert result.filled["outcome"].tolist() == ["kept", "same", "locked"]
    assert pd.read_csv(tmp_path / "out-feedback" / "pages.csv")["id"].tolist() == ["Bo Kim", "Di Wu"]
    said = " ".join(result.warnings)
    for words in ("('4.00' against '2')", "Kept the feedback already in 1 row: 'Bo Kim", "no row for 1 essay: 'Di Wu'"):
        assert words in said
    result, filled = fill(table, sheet, feedback=True, overwrite=True)
    stored = into_moodle(filled.encode(), maximum=5, participants=dict.fromkeys((1, 2, 3), "-"))
    assert {who: (grade, text[:12]) for who, (grade, text) in stored.items()} == {
        1: (2, "Your mark: 2"),
        2: (3, "Your mark: 3"),
    }
    assert sum(own.startswith("Replaced") for own in result.warnings) == 2


def test_a_worksheet_that_was_marked_in_moodle_gives_its_comments(fill, tmp_path):
    earlier = '"Your mark: 2 out of 5. A machine gave this mark, not a person."'
    marked = MOODLE + row(1, "Ann Lee", 4, feedback="<p>Fish &amp; chips</p>") + row(2, "Bo Kim", 3, feedback=earlier)
    (tmp_path / "marked.csv").write_text(marked, encoding="utf-8")
    table = scores({"Ann Lee": 2, "Bo Kim": 2})
    _, filled = fill(table, marked, tmp_path / "marked.csv", feedback=True, overwrite=True)
    assert into_moodle(filled.encode(), maximum=5, participants={1: "-", 2: "-"}) == {
        1: (4, "Your mark: 4 out of 5. Marker's comment: Fish &amp; chips."),
        2: (3, "Your mark: 3 out of 5."),
    }


def test_a_translated_worksheet_with_groups(fill):
    def sheet(grade):
        own = {"top": '"5,00"', "word": "Teilnehmer/in", "group": "Eiche"}
        rows = [row(7, "Ann Lee", grade, free="Ja", **own), row(8, "Bo Kim", grade, free="Ja", **own)]
        return GERMAN + "".join(rows) + row(9, "Cy Ng", free="Nein", **own)

    result, filled = fill(scores({"Eiche": 3.5}, platform_id="9", platform_name="Eiche"), sheet(""), feedback=False)
    assert filled == sheet('"3,5"')
    assert result.filled["outcome"].tolist() == ["filled", "filled", "locked"]


def test_blind_marking(fill):
    sheet = 'Identifier,Status,Grade,"Maximum grade","Last modified (grade)"\n"Participant 7",Submitted,{},5.00,-\n'
    table = scores({"Participant_7": 4}, platform_id="7", platform_name="Participant")
    assert fill(table, sheet.format(""))[1] == sheet.format(4)


def test_namesakes_are_never_guessed(fill):
    sheet = "Name,Mark\nAnn Lee,\nAnn Lee,\nBo Kim,{}\n"
    result, filled = fill(scores({"Ann Lee": 2, "Bo Kim": 3}), sheet.format(""))
    assert filled == sheet.format(3)
    assert result.filled["outcome"].tolist() == ["ambiguous", "ambiguous", "filled"]
    sheet = MOODLE + row(1, "Ann Lee") + row(2, "Ann Lee")
    assert fill(scores({"Ann Lee": 2}), sheet)[1] == sheet
    sheet = "Name,Class,Mark\nAnn Lee,9A,{}\nAnn Lee,9F,{}\nBo Kim,9A,\n"
    assert fill(scores({"Ann Lee (9F)": 2, "Ann Lee (9A)": 4}), sheet.format("", ""))[1] == sheet.format(4, 2)


def test_a_person_chooses_among_several_files(fill):
    table = scores({"Ann Lee/draft.txt": 2, "Ann Lee/final.txt": 3}, platform_id="1", platform_name="Ann Lee")
    sheet = MOODLE + row(1, "Ann Lee")
    assert fill(table, sheet)[1] == sheet
    result, filled = fill(table, sheet, {"Ann Lee/final.txt": 4})
    assert filled == MOODLE + row(1, "Ann Lee", 4)
    assert "marked another of the pupil's files: 'Ann Lee/draft.txt'" in " ".join(result.warnings)


def test_essays_named_by_another_column(fill):
    sheet = "".join(",".join(cells) + "\n" for cells in BLACKBOARD)
    result, _ = fill(scores({"1": 4}), sheet)
    assert result.filled["grade"].tolist() == ["Needs Grading", "4", ""]
    assert "matched by 'Student ID'" in result.outcome()[1]


@pytest.mark.parametrize(
    ("high", "keywords", "top", "expected"),
    [
        (5.0, {}, 20, "marks are out of 5. To give each its share of that maximum, pass convert=True"),
        (5.0, {}, 6, "marks are out of 5"),
        (5.0, {"convert": True}, 20, 12),
        (3.7, {}, 5, 3),
        (3.7, {}, 3, "don't say what they are out of"),
        (3.7, {}, 10, "don't say what they are out of"),
        (3.7, {"convert": True}, 10, "don't say what they are out of"),
        (3.7, {"scale": "1:4"}, 5, "marks are out of 4"),
        (3.7, {"scale": "1:6", "convert": True}, 100, 50),
        (3.7, {"scale": "6:1", "convert": True}, 100, "can't be converted"),
    ],
)
def test_the_sheets_maximum_must_be_the_scales(fill, high, keywords, top, expected):
    table, sheet = scores({"Ann Lee": 3}, high=high), MOODLE + row(1, "Ann Lee", top=top)
    if isinstance(expected, str):
        with pytest.raises(DataError, match=expected):
            fill(table, sheet, **keywords)
    else:
        result, filled = fill(table, sheet, **keywords)
        assert filled == MOODLE + row(1, "Ann Lee", expected, top=top)
        assert any("out of" in warning for warning in result.warnings)


def test_a_maximum_in_a_teachers_own_header(fill):
    with pytest.raises(DataError, match="'Mark /20' is out of 20"):
        fill(scores({"a1": 3}, review=["a1"]), "ID,Mark /20\na1,\n")


def test_a_named_scale(fill):
    def sheet(first="", second=""):
        own = {"top": '"Poor\nFair\nGood"'}
        return (
            MOODLE.replace('"Maximum grade"', "Scale")
            + row(1, "Ann Lee", first, **own)
            + row(2, "Bo Kim", second, **own)
        )

    table = scores({"Ann Lee": 1, "Bo Kim": 3}, high=3.0)
    with pytest.raises(DataError, match=r'grades="Fair=MIN,Good=MIN".*convert=True'):
        fill(table, sheet())
    assert fill(table, sheet(), grades="fair=2.5,good=4")[1] == sheet("Poor", "Fair")
    assert fill(table, sheet(), convert=True)[1] == sheet("Poor", "Good")
    assert fill(table, sheet(), scale="Poor,Good,Fair")[1] == sheet("Poor", "Fair")


def test_only_an_assignment_in_points_is_filled(fill):
    canvas = "Student,ID,Section,Quiz (1),Town (2),Current Score\nPoints Possible,,,5,5,(read only)\nA B,7,9A,,,\n"
    with pytest.raises(DataError, match=r"which assignment to fill.*'Quiz \(1\)' and 'Town \(2\)'"):
        fill(scores({"7": 3}), canvas)
    with pytest.raises(DataError, match="takes no grades"):
        fill(scores({"7": 3}), canvas, columns={"grade": "Current Score"})
    blackboard = "".join(",".join(cells) + "\n" for cells in BLACKBOARD).replace("5 Score", "5 Percentage")
    with pytest.raises(DataError, match="shown as Percentage"):
        fill(scores({"alee": 3}), blackboard)


def test_the_sheet_is_an_input_and_saving_writes_what_the_command_does(tmp_path):
    sheet, table = tmp_path / "sheet.csv", scores({"a1": 3})
    sheet.write_bytes(codecs.BOM_UTF8 + b"ID,Mark\na1,\n")
    with pytest.raises(UsageError, match="would replace the input"):
        em.gradebook(table, fill=sheet, output=sheet, force=True)
    result = em.gradebook(table, fill=sheet, feedback=True)
    for path, cause in ((sheet, "would replace the input"), (tmp_path / "out.xlsx", "is text")):
        with pytest.raises(UsageError, match=cause):
            result.save(path, force=True)
    assert list(tmp_path.iterdir()) == [sheet]
    result.save(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == codecs.BOM_UTF8 + b"ID,Mark\na1,3\n"
    assert pd.read_csv(tmp_path / "out-feedback" / "pages.csv")["file"].tolist() == ["a1.html"]


@pytest.mark.parametrize("keywords", [{"convert": True}, {"columns": {"grade": "x"}}, {"columns": {"comment": "x"}}])
def test_an_option_that_would_do_nothing_is_refused(keywords):
    with pytest.raises(UsageError, match=r"is for (a sheet to fill|feedback)"):
        em.gradebook(scores({"a1": 3}), {"a1": 2}, **keywords)


def test_marks_by_login_fill_canvas(fill):
    sheet = 'Student,ID,SIS Login ID,Section,Town (77)\n    Points Possible,,,,5.00\n"Lee, Ann",501,alee,9A,\n'
    assert fill(scores({"alee": 4}), sheet)[1] == sheet.replace("9A,", "9A,4")
