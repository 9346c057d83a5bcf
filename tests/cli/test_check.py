import pytest
from files.forms import folder

MARKS = "Spring\nStudent,Marker,Mark,Class\n007,Ann,3,a\n007,Bob,4,a\n8,Ann,absent,a\n8,Bob,2,a\n9,Cy,1,b\n10,Cy,,b\n"


@pytest.fixture
def marks(tmp_path):
    return folder(tmp_path, {"marks.csv": MARKS}) / "marks.csv"


def test_shows_the_reading_and_the_design(run, marks):
    shown = run("check", marks)
    for text in (
        "rater = Marker",
        "Not used   Class",
        "row 5: no mark: 'absent'",
        "row 8: no mark",
        "4 ratings of 3 essays by 3 raters",
        "1 to 4",
        "2, not linked",
    ):
        assert text in shown.out
    assert "2 unlinked panels" in shown.err


def test_shows_what_the_two_tables_lack(run, marks, tmp_path):
    essays = folder(tmp_path / "essays", {"7.txt": "One.", "8.txt": "", "9.pdf": "no PDF", "11.txt": "Two."})
    shown = run("check", marks, "--essays", essays)
    assert "Essays without ratings: 2 (7 and 11)" in shown.out
    assert "Rated essays without text: 1 (007)" in shown.out
    for text in ("'007' and '7'", "no text in 1 essay: 8", "9.pdf can't be read"):
        assert text in shown.err


def test_each_prompt_has_its_design(run, tmp_path):
    folder(tmp_path, {"a.csv": "id,prompt,Ann,Bob\n1,cats,1,2\n1,dogs,30,40\n2,dogs,31,35\n"})
    shown = run("check", tmp_path / "a.csv").out
    assert "Prompt cats: 2 ratings of 1 essay by 2 raters" in shown
    assert "Prompt dogs: 4 ratings of 2 essays by 2 raters" in shown


def test_a_named_column_need_only_be_in_one_table(run, marks, tmp_path):
    essays = folder(tmp_path, {"essays.csv": "id,Code,text\nx,007,One.\ny,8,Two.\n"}) / "essays.csv"
    for columns in (["id=Code"], ["essays.id=Code", "ratings.id=Student"]):
        flags = [word for column in columns for word in ("--column", column)]
        assert "2 essays with both" in run("check", marks, "--essays", essays, "--keep", "Class", *flags).out
    assert "no ID is in both" in run("check", marks, "--essays", essays).err
    for flags in (["--column", "id=Nope"], ["--keep", "Nope"], ["--column", "ratings.id=Nope"]):
        assert "no column 'Nope'" in run("check", marks, "--essays", essays, *flags, code=1).err


def test_names_are_shown_literally(run, tmp_path):
    folder(tmp_path, {"a.csv": "id,rater,score\n1,[red]<b>,1\n1,\x1b[2J,2\n"})
    shown = run("check", tmp_path / "a.csv")
    assert "[red]<b>" in shown.out
    assert "\x1b" not in shown.out + shown.err


def test_exit_codes(run, marks, tmp_path):
    run("check", code=2)
    run("check", marks, "--read", "colour=red", code=2)
    run("check", marks, "--column", "colour=red", code=2)
    run("check", tmp_path / "nowhere.csv", code=1)
    assert "marks.csv, row 4: the mark 4" in run("check", marks, "--scale", "1:3", code=1).err
    assert "3 ratings" in run("check", marks, "--scale", "1:3", "--read", "missing=4").out
