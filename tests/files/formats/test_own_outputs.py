"""A folder or zip of essays never yields Equimark's own outputs, and the files that it does yield are noted."""

import shutil

import pytest

from equimark.core.errors import DataError
from equimark.files import read_essays, read_ratings
from equimark.files.inputs import files_read
from equimark.files.output.gate import Gate, OutputKind
from equimark.runtime.resume import open_journal, remember, resume_folder


def write(path, text="Our school needs a garden."):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


@pytest.fixture
def pile(tmp_path):
    """An essay, and an output folder to which a user has added two more."""
    pile = write(tmp_path / "pile" / "ann.txt").parent
    with Gate(pile / "raters", OutputKind.RATERS, force=False).folder() as folder:
        for name in ("report.html", "feedback/Kim.html", "feedback/Zoë.html"):
            write(folder / name)
    write(pile / "raters" / "bo.txt")
    write(pile / "raters" / "feedback" / "cy.txt")
    return pile


@pytest.mark.parametrize(
    ("named", "ids"), [(".", ["ann", "bo", "cy"]), ("raters", ["bo", "cy"]), ("raters/feedback", ["cy"])]
)
def test_what_a_receipt_lists_is_left_out(pile, monkeypatch, named, ids):
    monkeypatch.chdir(pile)
    essays = read_essays(named)
    assert essays.table["id"].tolist() == ids
    (note,) = essays.reading.left_out_lines()
    assert note.startswith("Equimark's own output: ")
    assert "Kim.html" in note


@pytest.mark.parametrize(("root", "inner"), [("..", "pile"), (".", "."), ("raters", "."), (".", "raters")])
def test_a_receipt_counts_inside_a_zip(pile, tmp_path, root, inner):
    essays = read_essays(shutil.make_archive(tmp_path / "pile", "zip", pile / root, inner))
    assert set(essays.table["id"]) - {"ann"} == {"bo", "cy"}
    assert "report.html" in essays.reading.left_out_lines()[0]


@pytest.mark.parametrize("receipt", ["", "[1]", '{"files": 3}', '{"files": [3]}'])
def test_a_damaged_receipt_lists_nothing(tmp_path, receipt):
    write(tmp_path / ".equimark.json", receipt)
    assert read_essays(write(tmp_path / "ann.txt").parent).table["id"].tolist() == ["ann"]


def test_a_folder_of_nothing_but_output_says_so(pile):
    (pile / "raters" / "feedback" / "cy.txt").unlink()
    with pytest.raises(DataError, match="only Equimark's own output"):
        read_essays(pile / "raters" / "feedback")


def test_what_an_interrupted_job_left_is_no_essay(tmp_path):
    output = write(tmp_path / "pile" / "ann.txt").with_name("out.csv")
    left = write(resume_folder(output) / "bo.txt").parent
    with open_journal(output) as journal:
        journal.take("0" * 32, "A part")
        remember(left, "inputs", "A result")
        write(left / f"{'0' * 32}.checkpoint")
        assert len(list(left.iterdir())) == 4
        for source in (output.parent, shutil.make_archive(tmp_path / "pile", "zip", output.parent)):
            assert read_essays(source).table["id"].tolist() == ["ann", "bo"]
        assert read_essays(left).table["id"].tolist() == ["bo"]


def test_a_folders_essays_are_noted_as_read_and_its_other_files_are_not(pile):
    write(pile / "out.csv")
    with files_read() as read:
        read_essays(pile)
    assert read == {pile, pile / "ann.txt", pile / "raters/bo.txt", pile / "raters/feedback/cy.txt"}


def test_a_facets_data_file_is_noted_as_read(tmp_path):
    data = write(tmp_path / "data.csv", "1,1,3\n1,2,4\n2,1,2\n")
    labels = "Labels=\n1,Essay\n1-2\n*\n2,Rater\n1-2\n*\n"
    specification = write(tmp_path / "facets.txt", f"Facets=2\n{labels}Data=data.csv\n")
    with files_read() as read:
        read_ratings(specification)
    assert read == {specification, data}
