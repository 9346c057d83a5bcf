"""Even with `force`, no job replaces its input, another kind of output, or a file that appeared meanwhile."""

import shutil
from pathlib import Path

import pytest

import equimark as em

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


@pytest.fixture(autouse=True)
def _in_a_copy(written, tmp_path, monkeypatch):
    monkeypatch.chdir(home := shutil.copytree(written, tmp_path / "home"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    Path("names.csv").write_text("rater\nAnn\nBen\n")
    Path("facets.txt").write_text(
        "Facets=2\nLabels=\n1,Persons\n1,001\n2,002\n*\n2,Raters\n1,Ann\n2,Ben\n*\nData=data.csv\n"
    )
    Path("data.csv").write_text("1,1,3\n1,2,4\n2,1,2\n2,2,2\n")
    Path("link.csv").symlink_to("new.csv")
    Path("twin.csv").hardlink_to("new.csv")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("score model ~/new.csv -o new.csv", "would replace the input"),
        ("score model new.csv -o ~/new.csv", "would replace the input"),
        ("score model link.csv -o new.csv", "would replace the input"),
        ("score model new.csv -o link.csv", "would replace the input"),
        ("score model new.csv -o twin.csv", "would replace the input"),
        ("plan essays.csv --raters names.csv -o names.csv", "would replace the input"),
        ("plan essays.csv --raters Ann,Ben,Cho --ratings facets.txt -o data.csv", "would replace the input"),
        ("gradebook scores.csv human.csv -o human.csv", "would replace the input"),
        ("adjust marks.csv -o model", "holds a trained model"),
        ("train essays.csv --ratings marks.csv -o raters", "holds measured raters"),
        ("plan essays.csv --raters Ann,Ben -o final.csv", "holds a gradebook"),
        ("score model new.csv -o raters/scores.csv", "is part of measured raters"),
    ],
)
def test_force_loses_nothing(command, cause, run):
    before = everything()
    assert cause in run(*command.split(), "--force", code=2).err
    assert everything() == before


def test_a_result_saved_later_still_knows_its_inputs():
    before = everything()
    for essays in ("~/new.csv", em.read_essays("new.csv")):
        with pytest.raises(em.UsageError, match="would replace the input"):
            em.score("model", essays).save("new.csv", force=True)
    assert everything() == before


def test_force_replaces_an_output_of_the_same_kind(run):
    assert "pass --force to replace it" in run("score", "model", "new.csv", "-o", "scores.csv", code=2).err
    run("score", "model", "new.csv", "-o", "scores.csv", "--force")
    assert "explanation" not in Path("scores.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("force", [False, True])
def test_a_file_that_appears_during_the_run_is_kept_and_so_are_the_scores(force):
    said = []

    def save_notes(label, done, total):
        said.append(label)
        Path("out.csv").write_text("my notes")

    with pytest.raises(em.UsageError, match="saved during the run"):
        em.score("model", "new.csv", output="out.csv", force=force, progress=save_notes)
    assert Path("out.csv").read_text() == "my notes"
    assert "The scores so far are kept in" in said[-1]
    Path("out.csv").rename("notes.txt")
    assert len(em.score("model", "new.csv", output="out.csv").table) == 4
