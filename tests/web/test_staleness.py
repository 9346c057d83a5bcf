"""The rule for results that are out of date, and what is kept when a file is replaced."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from app_client import Project
from samples import essay_table

from equimark.web.app.staleness import Caveats, changed, stamp


def test_a_result_is_out_of_date_only_by_its_own_sources():
    made_from = {"the marks": stamp({"a": 1, "b": 2}), "the essays": stamp(None)}
    assert changed(made_from, made_from | {"the marks": stamp({"b": 2, "a": 1}), "the rubric": stamp("new")}) == ()
    assert changed(made_from, made_from | {"the essays": stamp("added")}) == ("the essays",)
    assert Caveats(changed(made_from, {})).text.endswith("before a change to the marks and the essays.")
    assert Caveats().text == ""


@pytest.fixture
def released(serve, tmp_path):
    """The project that the release stored, and its pile's path. Its essay 007 has the typed mark 5."""
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / "store-v1", tmp_path / "store")
    client = serve()
    (listed,) = client.get("/_app/projects").json()
    assert not listed["piles"][0]["stale"]
    return Project(client, listed["id"]), f"/piles/{listed['piles'][0]['id']}"


def test_a_released_pile_is_replaced_in_place_and_no_mark_goes_to_another_text(released, tmp_path):
    project, pile = released
    (earlier,) = (tmp_path / "store").rglob("pile.csv")
    table, key = pd.read_csv(earlier, dtype=str), project.get(f"{pile}/queue")["essays"]
    key = next(each["key"] for each in key if each["id"] == "007")

    def scored_as(rows):
        project.upload(pile, ("new.csv", rows.to_csv(index=False)))
        assert project.get()["piles"][0]["stale"]
        assert "change to the pile" in project.gradebook(pile)["warning"].iloc[0]
        project.send("POST", f"{pile}/score", json={})
        assert project.finish()["error"] == ""
        assert "warning" not in project.gradebook(pile)
        return project.get(f"{pile}/queue")

    scored_as(table[::-1].drop(columns="Name"))
    assert (earlier.exists(), project.get(f"{pile}/essays/{key}")["row"]["id"]) == (False, "007")
    assert project.gradebook(pile).loc["007", ["score", "source"]].tolist() == [5, "human"]
    queue = scored_as(table.assign(text=table["text"] + " That is all."))
    assert [each["earlier"]["mark"] for each in queue["essays"] if each["earlier"]] == ["5"]
    assert project.gradebook(pile).loc["007", "source"] == "awaiting_review"
    project.send("PUT", f"{pile}/essays/{key}", 404, json={"mark": "1"})
    assert scored_as(table[1:])["strays"] == {"007": "5"}


def test_a_correction_dates_the_raters_until_it_is_taken_back(released):
    project, _ = released
    for scale, is_stale in (("0:5", True), ("1:5", False)):
        project.send("PUT", "/files/marks", json={"scale": scale})
        assert (project.get()["raters"]["stale"], project.get()["model"]["stale"]) == (is_stale, False)


def test_essays_in_the_marks_sheet_are_replaced_with_it_and_its_unread_criteria_can_be_trained(serve):
    project, table = Project(serve()), essay_table(24)[["id", "text", "score"]].assign(rater="Ann")
    table = table.assign(Content=table["score"][::-1].to_numpy(), Grammar=1 + table.index % 5)
    project.upload("/files/marks", ("all.csv", table[:20].to_csv(index=False)))
    project.send("POST", "/files/essays/from-marks")
    project.upload("/files/marks", ("all.csv", table.to_csv(index=False)))
    together = project.get("/files")["together"]
    assert (together["headline"][:9], together["criteria"]) == ("24 essays", ["Content", "Grammar"])
    project.send("POST", "/jobs/train", json={"criteria": True})
    assert project.finish()["error"] == ""
    assert list(project.get("/model/card")["prompts"][0]["traits"]) == ["Content", "Grammar"]


@pytest.mark.parametrize(
    ("ids", "named"),
    [("9{0}-{1}", "the IDs that begin with 9C"), ("{1}", "the essays marked by Teacher C")],
)
def test_a_missing_class_is_named_without_a_column_for_it(serve, ids, named):
    project, table, classes = Project(serve()), essay_table(24), "ABC" * 8
    table = table.assign(id=[ids.format(own, n) for n, own in enumerate(classes)])
    raters = [f"Teacher {own}" for own in classes] if ids == "{1}" else "Ann"
    project.upload("/files/marks", ("marks.csv", table[["id", "score"]].assign(rater=raters).to_csv(index=False)))
    project.upload("/files/essays", ("essays.csv", table[table.index % 3 < 2][["id", "text"]].to_csv(index=False)))
    assert project.get("/files")["together"]["missing"] == [
        f"There are marks but no text for 8 essays: all of {named}."
    ]


def test_a_scorer_learns_from_no_observer_and_is_out_of_date_when_they_change(serve, inputs):
    project = Project(serve())
    for slot in ("marks", "essays"):
        project.upload(f"/files/{slot}", inputs / f"{slot}.csv")
    for step, settings in (("raters", {"observer": ["Ben"]}), ("train", {})):
        project.send("POST", f"/jobs/{step}", json=settings)
        assert project.finish()["state"] == "done"
    assert (project.get("/model/card")["prompts"][0]["raters"], project.get()["model"]["stale"]) == (2, False)
    project.send("POST", "/jobs/raters", json={})
    project.finish()
    assert "the observers" in project.get()["model"]["out_of_date"]


def test_a_project_without_marks_starts_from_another_projects_scorer(serve, model, monkeypatch):
    monkeypatch.setattr("equimark.web.app.steps._APART_FROM", 20)  # as a large set is, in a process of its own
    client = serve(model)
    earlier, new = Project(client), Project(client)
    earlier.send("POST", "/model/served")
    new.upload("/files/essays", ("new.csv", essay_table(20)[["id", "text"]].to_csv(index=False).encode()))
    new.send("PUT", "/files/essays", json={"scale": "0:10"})
    assert new.get("/files")["together"]["needs_base"]
    new.send("POST", "/jobs/train", json={"base": earlier.key})
    assert new.finish()["state"] == "done"
    assert new.get("/model/card")["prompts"][0]["scale"] == "0 to 10"
    assert "is a guess" in str(new.get()["model"])
    earlier.send("DELETE")
    new.send("POST", "/jobs/train", json={"base": earlier.key})
    assert "has been deleted" in str(new.finish())
