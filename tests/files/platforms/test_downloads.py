"""Downloads built to each platform's layout. All names are invented."""

import pytest
from files.forms import archive, folder, warned

from equimark.files import read_essays

STAMP = "attempt_2026-01-09-08-30-00"
NO_TEXT = "There is no student submission text data for this assignment."


def receipt(writer, typed=NO_TEXT, labels=("Name", "Submission Field", "Comments", "Files")):
    name, field, comments, files = labels
    return (
        f"{name}: {writer}\nAssignment: My_town\nCurrent Mark: Needs Marking\n\n{field}:\n{typed}\n\n"
        f"{comments}:\nSorry that it is late.\n\n{files}:\n\tOriginal filename: a.txt\n"
    )


def by_id(essays):
    return dict(zip(essays.ids, essays.texts, strict=True))


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["Oak_4_assignsubmission_file/a.txt", "Default group_assignsubmission_file_a.txt"], ["Default group", "Oak"]),
        (
            ["Ann_1_assignsubmission_file/old/a.txt", "Ann_1_assignsubmission_file/new/a.txt"],
            ["Ann/new/a.txt", "Ann/old/a.txt"],
        ),
        (
            ["Ann_1_assignsubmission_onlinetext/onlinetext.html", "Ann_1_assignsubmission_onlinetext/pasted.png"],
            ["Ann"],
        ),
        (["anon_aB3dE_901_Ann Lee.txt", "LATE_anon_ab3de_text.html"], ["aB3dE", "ab3de"]),
        (["leeann_501_901_a.txt", "leeann_502_902_a.txt", "kimbo_503_903_b.txt"], ["503", "501", "502"]),
        (["team_oak_LATE_51_901_a.txt", "kimbo_7_text.html"], ["7", "51"]),
        ([f"My_town_a_lee_{STAMP}_a.txt", f"My_town_bkim_{STAMP}_b.txt"], ["a_lee", "bkim"]),
        (["Submitted files/ann/Town/a.txt", "Submitted files/bo/Town/Version 1/b.txt"], ["ann", "bo"]),
        (["Student Work/Submitted files/Ann/Town/a.txt", "Student Work/Working files/Ann/Town/a.txt"], ["Ann"]),
        (["Town/Ann Lee/Version 1/a.txt", "Town/Bo Kim/Version 1/b.txt"], ["Ann Lee", "Bo Kim"]),
        (["essay_2024_001_a.txt", "essay_2024_002_a.txt"], ["essay_2024_001_a", "essay_2024_002_a"]),
        (["Ann Lee/Town/Version 1/a.txt", "Bo Kim/Town/Version 1/a.txt"], ["Ann Lee", "Bo Kim"]),
        (
            ["Submitted files/Ann/Town/Version 1/a.txt", "Submitted files/Ann/Town/Version 2/a.txt"],
            ["Ann/Version 1/a.txt", "Ann/Version 2/a.txt"],
        ),
        (
            ["9A/Submitted files/Ann Lee/Town/a.txt", "9F/Submitted files/Ann Lee/Town/b.txt"],
            ["9A/Ann Lee", "9F/Ann Lee"],
        ),
        (["Ann Lee - My town - draft 2.txt", "Bo de Wit - Town.txt"], ["Ann Lee", "Bo de Wit"]),
        (["9A/Ann Lee - Town.txt", "9F/Ann Lee - Town.txt", "9F/Bo - Town.txt"], ["9A/Ann Lee", "9F/Ann Lee", "Bo"]),
        (["My Town - Ann Lee.txt", "My Town - Bo Kim.txt"], ["My Town - Ann Lee", "My Town - Bo Kim"]),
        (["001 - Town.txt", "002 - Town.txt"], ["001 - Town", "002 - Town"]),
        (["Ann Lee/my town.txt", "Bo Kim/final.txt"], ["Ann Lee", "Bo Kim"]),
        (["s1/my town.txt", "s2/final.txt", "s3/homework 3.txt"], ["s1", "s2", "s3"]),
        (["Ann Lee/a.txt", "Bo Kim/a.txt", "Bo Kim/b.txt"], ["Ann Lee", "Bo Kim/a.txt", "Bo Kim/b.txt"]),
        (["9A/Ann Lee/a.txt", "9F/Ann Lee/b.txt", "9F/Bo Kim/c.txt"], ["9A/Ann Lee", "9F/Ann Lee", "Bo Kim"]),
        (["9A/e1.txt", "9B/e2.txt", "9C/e3.txt"], ["e1", "e2", "e3"]),
        (["9A/Ann Lee.txt", "9B/Bo Kim.txt", "9C/Cy Ng.txt"], ["Ann Lee", "Bo Kim", "Cy Ng"]),
        (["Ms Lee/1.txt", "Ms Lee/2.txt", "Mr Kim/3.txt", "Mr Kim/4.txt"], ["3", "4", "1", "2"]),
    ],
)
def test_ids(tmp_path, names, ids):
    files = dict.fromkeys(names, "Text.")
    assert read_essays(folder(tmp_path / "in", files)).ids == ids
    assert read_essays(archive(tmp_path / "in.zip", files)).ids == ids


def test_canvas_heading_and_link_page_are_not_scored(tmp_path):
    page = "<html><head><title>Town: Ann Lee</title></head>\n<body>\n<h1>Town: Ann Lee</h1>\n{}</body></html>"
    files = {
        "leeann_501_text.html": page.format("<div><h1>My town</h1><p>It is small.</p></div>"),
        "kimbo_502_link.html": page.format("<p>This submission was a url.</p>"),
    }
    essays = read_essays(archive(tmp_path / "a.zip", files))
    assert by_id(essays) == {"501": "My town\nIt is small.", "502": ""}
    assert "a link was handed in" in essays.table["problem"][0]


def test_anonymous_codes_come_with_a_note(tmp_path):
    essays = read_essays(folder(tmp_path, {"anon_aB3dE_901_Ann Lee.txt": "Text."}))
    assert "gradebook has no column" in warned(essays)


def test_blackboard_receipts_give_the_username_and_what_was_typed(tmp_path):
    german = ("Name", "Übermittlungsfeld", "Kommentare", "Dateien")
    files = {
        f"My_town_a_lee_{STAMP}.txt": receipt("Ann (Annie) Lee (a_lee)"),
        f"My_town_a_lee_{STAMP}_town.txt": "From a file.",
        f"My_town_a_kim_{STAMP}.txt": receipt("Al Kim (a_kim)", "<p>Typed &amp; sent.</p>\n\n<p>Comments:</p>"),
        f"My_town_a_ng_{STAMP}.txt": receipt("Al Ng (a_ng)").replace("\n", "\r\n"),
        "My_town_a_roth_Versuch_2026-01-09-08-30-00.txt": receipt("Al Röth (a_roth)", "<p>Schön.</p>", german),
        "My_town_a_wu_Versuch_2026-01-09-08-30-00.txt": receipt("Al Wu (a_wu)", "Keine Daten vorhanden.", german),
        "My_town_a_wu_Versuch_2026-01-09-08-30-00_b.txt": "Aus einer Datei.",
    }
    essays = read_essays(archive(tmp_path / "a.zip", files))
    assert by_id(essays) == {
        "a_kim": "Typed & sent.\nComments:",
        "a_lee": "From a file.",
        "a_ng": "",
        "a_roth": "Schön.",
        "a_wu": "Aus einer Datei.",
    }
    assert essays.table["platform_name"][1] == "Ann (Annie) Lee"
    assert "receipts" in essays.reading.left_out[0].reason


def test_each_of_several_attempts_has_a_row(tmp_path):
    stems = [f"Town_alee_attempt_2026-01-{day}-08-30-00" for day in (10, 11)]
    files = {f"{stem}.txt": receipt("Ann Lee (alee)") for stem in stems} | {f"{s}_a.txt": "Text." for s in stems}
    essays = read_essays(folder(tmp_path, files))
    assert essays.table["platform_id"].tolist() == ["alee", "alee"]
    assert "several files" in warned(essays)
