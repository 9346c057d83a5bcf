"""For each job, the command and Python write the same files from the same input."""

import pandas as pd
import pytest
import surface

import equimark as em
from equimark.jobs.requests import REQUESTS

pytestmark = [pytest.mark.charts, pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")]

ESSAYS = ("essays.csv", "marks.csv")
CALLS = {
    "raters": lambda **out: em.adjust("marks.csv", grades="pass=3", keep="class", **out),
    "anchored": lambda **out: em.adjust("marks.csv", anchor="raters", **out),
    "model": lambda **out: em.train(*ESSAYS, trait="style", scorer="linear", **out),
    "named": lambda **out: em.train("named.csv", scale="poor,fair,good", traits=["style"], scorer="linear", **out),
    "scores.csv": lambda **out: em.score(
        "model", "new.csv", grades="pass=3", review_budget=1, duplicates=True, explain=True, keep=["class"], **out
    ),
    "final.csv": lambda **out: em.gradebook("scores.csv", "human.csv", model="model", grades="pass=3", **out),
    "plan.csv": lambda **out: em.plan("named.csv", ["Ann", "Ben", "Cho"], **out),
    "extra.csv": lambda **out: em.plan("essays.csv", "Ann,Ben,Cho", ratings="marks.csv", **out),
    "crossval": lambda **out: em.crossval(*ESSAYS, trait="style", group="class", folds=2, scorer="linear", **out),
    "stability": lambda **out: em.stability(*ESSAYS, folds=2, data_sets=3, scorer="linear", **out),
    "evaluation": lambda **out: em.evaluate(
        "machine.csv", machine="machine", human=["first", "second"], group="class", **out
    ),
}
"""What each of `surface.COMMANDS` is in Python."""


def contents(output):
    """Each file's bytes; but a workbook's cells, since it holds the time of writing."""

    def read(path):
        if path.suffix != ".xlsx":
            return path.read_bytes()
        return {name: sheet.to_csv() for name, sheet in pd.read_excel(path, None, engine="calamine").items()}

    return {path.relative_to(output): read(path) for path in [output, *output.rglob("*")] if path.is_file()}


def differing(ours, theirs):
    ours, theirs = contents(ours), contents(theirs)
    assert theirs
    return sorted(str(name) for name in ours | theirs if ours.get(name) != theirs.get(name))


@pytest.fixture(autouse=True)
def _among_the_inputs(written, monkeypatch):
    monkeypatch.chdir(written)


def test_no_job_is_left_out():
    assert {surface.COMMANDS[name].split()[0] for name in CALLS} | {"check", "demo"} == set(REQUESTS)


@pytest.mark.parametrize("name", CALLS)
def test_a_saved_result_is_the_commands_output(name, written, tmp_path):
    CALLS[name]().save(tmp_path / name)
    assert differing(tmp_path / name, written / name) == []


@pytest.mark.parametrize("name", ["model", "scores.csv", "plan.csv"])
def test_so_is_an_output_named_in_the_call(name, written, tmp_path):
    CALLS[name](output=tmp_path / name)
    assert differing(tmp_path / name, written / name) == []


def test_the_demo(demo, tmp_path):
    em.demo(output=tmp_path / "demo")
    assert differing(tmp_path / "demo", demo) == []


def test_check_says_what_the_command_prints(run):
    found = em.check("marks.csv", "essays.csv")
    assert "40 essays with both text and ratings" in str(found)
    assert run("check", "marks.csv", "--essays", "essays.csv").out == f"{found}\n"


def test_check_matches_by_writer_as_train_does():
    essays, marks = pd.read_csv("essays.csv", dtype=str), pd.read_csv("marks.csv", dtype=str)
    essays = essays[["id", "text"]].rename(columns={"id": "student_id"}).assign(essay_id="E" + essays["id"])
    marks = marks.rename(columns={"id": "student_id"})
    assert "Together: 40 essays with both text and ratings" in str(em.check(marks, essays))
    assert em.train(essays, marks, scorer="linear").card["prompts"][0]["essays"] == 40


def test_an_unused_column_called_score_may_hold_anything(run, tmp_path):
    pd.read_csv("essays.csv", dtype=str).assign(score="see the marks").to_csv(tmp_path / "essays.csv", index=False)
    run("train", tmp_path / "essays.csv", "--ratings", "marks.csv", "--scorer", "linear", "-o", tmp_path / "command")
    model = em.train(tmp_path / "essays.csv", "marks.csv", scorer="linear", output=tmp_path / "python")
    assert differing(tmp_path / "python", tmp_path / "command") == []
    assert model.score(tmp_path / "essays.csv")["score"].between(1, 5).all()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
def test_scores_that_went_into_a_file_come_back_as_those_made_in_memory(suffix, tmp_path):
    kept = {"score": "07", "low_income": "TRUE", "review_rank": "01"}
    essays = pd.read_csv("new.csv", dtype=str).assign(**kept)
    table = em.score("model", essays, keep=list(kept), output=tmp_path / f"scores{suffix}").table
    assert table.iloc[0, -3:].tolist() == list(kept.values())
    pd.testing.assert_frame_equal(table, em.score("model", essays, keep=list(kept)).table, check_dtype=False)


@pytest.mark.parametrize("name", ["raters", "model", "evaluation"])
def test_a_report_shows_its_charts_in_a_notebook(name):
    assert "<svg" in CALLS[name]().report()._repr_html_()
