import html
import io
import os
import textwrap
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest
from files import forms
from files.forms import archive, folder, refused, save, warned, workbook
from hypothesis import given
from hypothesis import strategies as st

from equimark.core.errors import DataError
from equimark.core.scale import Scale
from equimark.files import iter_essays, read_essays, read_ratings
from equimark.files.values.prose import normalise

PARAGRAPHS = [
    "Dear editor,",
    "Our café opened in a well-known street, and the first week was difficult. Nobody came before noon. We asked "
    "the neighbours what they wanted, and they said “soup” & bread, so we learned to make both of them by hand.",
    "Was it worth the trouble? I think that it was, because 3 < 5 of the tables are now taken at every hour of the "
    "day, and the baker next door has begun to send us his own customers when he closes in the afternoon.",
    "Yours, Zoë",
]
TEXT = "\n".join(PARAGRAPHS)
LONG_ANSWER = "This is an answer of some length, which goes on for more than a line."


def by_id(essays):
    return dict(zip(essays.ids, essays.texts, strict=True))


def picture_pdf():
    import fpdf
    from PIL import Image

    pages = fpdf.FPDF()
    pages.add_page()
    pages.image(Image.new("L", (20, 28)), 0, 0, 210, 297)
    pages.set_font("Helvetica")
    pages.text(10, 290, "Scanned with an app")
    return bytes(pages.output())


def odt(paragraphs):
    from odf import opendocument, text

    document, file = opendocument.OpenDocumentText(), io.BytesIO()
    for paragraph in paragraphs:
        document.text.addElement(text.P(text=paragraph))
    document.save(file)
    return file.getvalue()


def test_an_essay_is_one_string_in_every_container(tmp_path):
    page = "".join(f"<p>{textwrap.fill(html.escape(p), 50, break_on_hyphens=False)}</p>\n" for p in PARAGRAPHS)
    files = {
        "lf.txt": TEXT + "\n",
        "crlf.txt": ("\r\n\r\n".join(PARAGRAPHS)).encode("utf-8-sig"),
        "cr.TXT": ("\r\t".join(PARAGRAPHS)).encode("cp1252"),
        "wide.txt": TEXT.encode("utf-16"),
        "nfd.txt": unicodedata.normalize("NFD", TEXT).replace(". ", ".\xa0 ").replace("fi", "ﬁ"),
        "wrapped.txt": "\n\n".join(textwrap.fill(paragraph, 72) for paragraph in PARAGRAPHS),
        "marked.md": "# " + "\n\n".join(PARAGRAPHS).replace("Nobody", "**Nobody**").replace("baker", "[baker](x.html)"),
        "page.html": f"<html><head><title>T</title><style>p{{}}</style></head><body>{page}<script>x</script><!-- c -->",
        "breaks.htm": html.escape(TEXT).replace("\n", "<br>").replace("soup", "<b>so</b>up").encode("cp1252"),
        "word.docx": forms.docx(PARAGRAPHS),
        "misnamed.txt": forms.docx(PARAGRAPHS),
        "open.odt": odt(PARAGRAPHS),
        "tight.pdf": forms.pdf(PARAGRAPHS),
        "spaced.pdf": forms.pdf(PARAGRAPHS, gap=4, align="J", numbered=True),
        "lines.pdf": forms.pdf([line for paragraph in PARAGRAPHS for line in textwrap.wrap(paragraph, 77)]),
        "indented.pdf": forms.pdf(PARAGRAPHS, indent=10),
    }
    expected = {name.partition(".")[0]: TEXT for name in files}
    assert by_id(read_essays(folder(tmp_path / "essays", files))) == expected
    assert by_id(read_essays(archive(tmp_path / "essays.zip", files))) == expected
    for name in ("lf.txt", "word.docx", "page.html"):
        assert read_essays(tmp_path / "essays" / name).texts == [TEXT]
    for suffix in ("csv", "tsv.gz", "xlsx", "xls", "ods", "jsonl", "parquet"):
        path = save(tmp_path / f"essays.{suffix}", [["id", "text"], ["007", "\n\n".join(PARAGRAPHS)]])
        assert by_id(read_essays(path)) == {"007": TEXT}


def test_a_pdf_of_several_pages(tmp_path):
    paragraphs = [f"Part {n}. {PARAGRAPHS[2]} {LONG_ANSWER * (n % 3)}".strip() for n in range(40)]
    (tmp_path / "a.pdf").write_bytes(forms.pdf(paragraphs, gap=4, numbered=True))
    assert read_essays(tmp_path).texts == ["\n".join(paragraphs)]


def test_word_tables_and_tracked_changes(tmp_path):
    import docx
    from docx.oxml import parse_xml

    document = docx.Document()
    paragraph = document.add_paragraph("Kept ")
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    paragraph._p.append(parse_xml(f"<w:del {space}><w:r><w:delText>gone</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {space}><w:r><w:t>added</w:t></w:r></w:ins>"))
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.save(tmp_path / "a.docx")
    assert read_essays(tmp_path).texts == ["Kept added\nIn a table"]


@given(st.text(st.characters(exclude_categories=["Cs"])), st.sampled_from(["\r\n", "\r", "\n\n"]))
def test_normalising_ignores_line_ends_and_normal_form(text, newline):
    assert normalise(unicodedata.normalize("NFD", text).replace("\n", newline)) == normalise(text)
    assert normalise(normalise(text)) == normalise(text)


def test_unreadable_files_keep_their_rows(tmp_path):
    files = {
        "1.txt": "Fine.",
        "2.pdf": picture_pdf(),
        "3.pdf": forms.pdf(["Cut short."])[:300],
        "4.docx": forms.docx(["Cut short."])[:3000],
        "5.jpg": b"\xff\xd8\xff",
        "6.txt": bytes(range(256)),
        "7.doc": b"\xd0\xcf\x11\xe0",
        "8.txt": "",
        "10.pdf": forms.pdf(["Fine too."]),
    }
    clutter = {".DS_Store": "x", "~$4.docx": "x", "__MACOSX/._1.txt": "x", "marks.csv": "id"}
    essays = read_essays(folder(tmp_path, files | clutter))
    assert essays.ids == ["1", "2", "3", "4", "5", "6", "7", "8", "10"]
    assert essays.texts == ["Fine.", *[""] * 7, "Fine too."]
    causes = ["", "scan", "damaged", "damaged", ".jpg", "binary", "old format", "", ""]
    for cause, problem in zip(causes, essays.table["problem"], strict=True):
        assert cause in problem if cause else not problem
    assert [entry.reason for entry in essays.reading.left_out] == ["marks.csv is not an essay's file"]


@pytest.mark.skipif(os.name == "nt", reason="needs pipes and links; run on Linux or macOS")
def test_a_pipe_or_a_looping_link_in_a_folder_does_not_hang(tmp_path):
    os.mkfifo(folder(tmp_path, {"a.txt": "Fine."}) / "b.txt")
    (tmp_path / "c").symlink_to(tmp_path)
    assert read_essays(tmp_path).table["problem"].tolist() == ["", *["it is not a plain file"] * 2]


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (
            [
                "Ann Lee_101_assignsubmission_file_/my essay.txt",
                "Bo Kim_102_assignsubmission_onlinetext_/onlinetext.html",
                "Cy O_Neil_103_assignsubmission_file_final.txt",
            ],
            ["Ann Lee", "Bo Kim", "Cy O_Neil"],
        ),
        (
            ["Ann Lee_101_assignsubmission_file/a.txt", "Ann Lee_102_assignsubmission_file/a.txt"],
            ["Ann Lee_101", "Ann Lee_102"],
        ),
        (["Ann_101_assignsubmission_file_/a.txt", "Ann_101_assignsubmission_file_/b.txt"], ["Ann/a.txt", "Ann/b.txt"]),
        (
            ["kimbo_LATE_5502_99012_Essay_2.txt", "leeann_5501_99011_essay.txt", "ngcy_5503_text.html"],
            ["5502", "5501", "5503"],
        ),
        (["essay_101_2024_a.txt", "essay_102_2024_a.txt"], ["essay_101_2024_a", "essay_102_2024_a"]),
        (["ann_2024_001_a.txt", "bo_2024_002_a.txt"], ["ann_2024_001_a", "bo_2024_002_a"]),
        (["all/Ann/essay.txt", "all/Bo/essay.txt"], ["Ann", "Bo"]),
        (["a/1.txt", "a/2.txt", "b/1.txt"], ["a/1", "a/2", "b/1"]),
        (["007.txt", "J. Smith.txt"], ["007", "J. Smith"]),
    ],
)
def test_ids_from_file_names(tmp_path, names, ids):
    files = dict.fromkeys(names, "Text.")
    assert (
        read_essays(folder(tmp_path / "in", files)).ids == read_essays(archive(tmp_path / "in.zip", files)).ids == ids
    )


def test_a_folder_has_columns(tmp_path):
    folder(
        tmp_path, {"cats/Ann_101_assignsubmission_file_a.txt": "A.", "dogs/Bo_102_assignsubmission_file_b.txt": "B."}
    )
    essays = read_essays(tmp_path, columns={"id": "number", "prompt": "folder"}, keep=["name"])
    assert (essays.ids, list(essays.by_prompt()), list(essays.kept["name"])) == (
        ["101", "102"],
        ["cats", "dogs"],
        ["Ann", "Bo"],
    )


@pytest.mark.parametrize(
    ("encoding", "stems"), [("cp932", ["山田太郎", "田中花子"]), ("utf-8", ["Zoë"]), ("cp850", ["Müller"])]
)
def test_names_in_a_zip_that_states_no_encoding(tmp_path, encoding, stems):
    holders = {stem: chr(ord("Q") + n) * len(stem.encode(encoding)) + ".txt" for n, stem in enumerate(stems)}
    path = archive(tmp_path / "a.zip", dict.fromkeys(holders.values(), "Text."))
    for stem, holder in holders.items():
        path.write_bytes(path.read_bytes().replace(holder.encode(), f"{stem}.txt".encode(encoding)))
    assert read_essays(path).ids == stems


def test_archive_paths_cannot_escape(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "secret.txt").write_text("Secret.")
    path = archive(
        tmp_path / "in/a.zip", {"../out.txt": "A.", f"{tmp_path}/root.txt": "B.", "..\\win.txt": "C.", "z.txt": "D."}
    )
    with zipfile.ZipFile(path, "a") as packed:
        link = zipfile.ZipInfo("link.txt")
        link.external_attr = 0o120777 << 16
        packed.writestr(link, str(tmp_path / "secret.txt"))
    assert by_id(read_essays(path)) == {"link": "", "out": "", "root": "", "win": "", "z": "D."}
    assert sorted(file.name for file in tmp_path.rglob("*")) == ["a.zip", "in", "secret.txt"]


@pytest.mark.parametrize(
    ("header", "row", "roles"),
    [
        (
            ["Timestamp", "Email Address", "Score", "Should schools ban phones? Give your reasons."],
            ["3/25/2024 14:30:00", "a@example.org", "4 / 5", LONG_ANSWER],
            {"id": 1, "score": 2, "text": 3},
        ),
        (
            ["タイムスタンプ", "学籍番号", "あなたの意見を書きなさい。"],
            ["2024/03/25", "007", "私は賛成です。" * 9],
            {"id": 1, "text": 2},
        ),
        (
            ["Timestamp", "Please type your student number here", "Your essay", "Feedback"],
            ["2024-03-25", "007", LONG_ANSWER, LONG_ANSWER * 2],
            {"id": 1, "text": 2},
        ),
        (
            ["text_id_kaggle", "full_text", "grade", "task", "prompt", "Overall", "Cohesion", "set"],
            ["AB12", LONG_ANSWER, 8, "Independent", "Phones", 3.5, 3, "train"],
            {"id": 0, "text": 1, "prompt": 4, "score": 5},
        ),
        (["Essay", "Content"], ["e1", LONG_ANSWER], {"id": 0, "text": 1}),
        (["id", "student", "Aufsatz", "Note"], [1, "Ann", "Kurz.", 2], {"id": 0, "writer": 1, "text": 2, "score": 3}),
        (["학번", "답안", "점수"], [1, "짧다.", 2], {"id": 0, "text": 1, "score": 2}),
    ],
)
def test_roles(tmp_path, header, row, roles):
    essays = read_essays(save(tmp_path / "a.csv", [header, row]))
    assert essays.reading.columns == {role: header[column] for role, column in roles.items()}


def test_scores_and_traits(tmp_path):
    rows = [
        ["id", "text", "score", "Style /4"],
        [1, "One.", 3, 2],
        [2, "", "", 1],
        [3, "Three.", 5, "-"],
        ["Mean", "", 4, 1.5],
    ]
    path = save(tmp_path / "a.csv", rows)
    essays = read_essays(path, traits=["style"])
    assert by_id(essays) == {"1": "One.", "2": "", "3": "Three."}
    np.testing.assert_equal(essays.scores.to_dict("list"), {"score": [3, np.nan, 5], "style": [2, 1, np.nan]})
    assert essays.declared_scales == {"style": Scale(1, 4)}
    save(path, [*rows[:3], [3, "Three.", "good", 1]])
    with pytest.raises(DataError, match="row 4: in the column 'score', the mark 'good'"):
        read_essays(path)
    assert read_essays(path, scored=False).scores.empty


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["id", "text"], [7, "A."], ["7.0", "B."]], "row 3: duplicate essay ID: '7' also stands in row 2"),
        ([["id", "text"], [7, "A."], ["", "B."]], "row 3: the essay has no ID"),
        ([["id", "text", "rater", "score"], [7, "A.", "R", 1], [7, "B.", "S", 2]], "row 3: duplicate essay ID"),
        ([["id", "text", "Rater 1", "Rater 2"], [7, "A.", 1, 2], [7, "A.", 1, 2]], "row 3: duplicate essay ID"),
        ([["id", "Why?", "How?"], [7, LONG_ANSWER, LONG_ANSWER]], "--column text=NAME"),
        ([["id", "score"], [7, 3]], "--column text=NAME"),
        ([[1, LONG_ANSWER * 2], [2, LONG_ANSWER * 2]], "header=none"),
    ],
)
def test_bad_tables(tmp_path, rows, cause):
    with refused(cause):
        read_essays(save(tmp_path / "a.csv", rows))


def test_text_and_marks_in_one_file(tmp_path):
    long = [["id", "text", "rater", "score"], [1, "A.", "R", 1], [1, "A.", "S", 2], [2, "B.", "R", 3], [2, "", "S", 4]]
    two_sheets = {
        "Marks": [[a, c, d] for a, _, c, d in long],
        "Essays": [row[:2] for row in (long[0], long[1], long[3])],
    }
    for path in (save(tmp_path / "a.csv", long), workbook(tmp_path / "a.xlsx", two_sheets)):
        essays = read_essays(path)
        assert by_id(essays) == {"1": "A.", "2": "B."}
        assert essays.scores.empty
        assert read_ratings(path).table["score"].tolist() == [1, 2, 3, 4]
    assert "--ratings" in warned(read_essays(tmp_path / "a.csv"))


def test_rules_are_no_essays_and_prompts_that_look_alike_are_reported(tmp_path):
    essays = read_essays(
        save(tmp_path / "a.csv", [["id", "prompt", "text"], [1, "Cats.", "A."], [2, "cats", "B."], ["```"]])
    )
    assert essays.ids == ["1", "2"]
    assert "'Cats.' and 'cats'" in warned(essays)


def test_a_frame_keeps_every_row():
    assert by_id(read_essays(pd.DataFrame({"text": ["A.", None, "A."]}))) == {"1": "A.", "2": "", "3": "A."}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_batches_add_up_to_the_whole(tmp_path, suffix):
    rows = [["id", "text", "class"], *([f"e{n}", f"Essay {n}.", n % 3] for n in range(2400)), ["Total", "", 5]]
    path = save(tmp_path / f"a.{suffix}", rows)
    batches, whole = list(iter_essays(path, batch_size=600, keep=["class"])), read_essays(path, keep=["class"])
    assert [len(batch) for batch in batches] == [600] * 4
    pd.testing.assert_frame_equal(pd.concat([batch.table for batch in batches], ignore_index=True), whole.table)
    pd.testing.assert_frame_equal(pd.concat([batch.kept for batch in batches], ignore_index=True), whole.kept)
    assert [entry.reason for batch in batches for entry in batch.reading.left_out] == ["a summary row: 'Total'"]

    batches = iter_essays(save(path, [*rows[:-1], rows[1]]), batch_size=600)
    assert next(batches).ids[0] == "e0"
    with pytest.raises(DataError, match="duplicate essay ID: 'e0'"):
        list(batches)
