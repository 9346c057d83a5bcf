"""The app's projects, through its routes: what is kept, what is erased, and what an older version wrote."""

import io
import json
import shutil
import threading
import zipfile
from pathlib import Path

import pandas as pd
import psutil
import pytest
from app_client import Project
from files import forms
from samples import essay_table

import equimark as em
from equimark.core.errors import DataError, UsageError
from equimark.jobs.training_input import settings_of
from equimark.web.app import steps
from equimark.web.app.store import Store

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "store-v1"


@pytest.fixture
def held(monkeypatch):
    """Training stops at a step, and sets `reached`, until `released` is set."""
    reached, released, train = threading.Event(), threading.Event(), steps.run_train

    def held_up(request):
        reached.set()
        released.wait()
        return train(request)

    monkeypatch.setattr(steps, "run_train", held_up)
    yield reached, released
    released.set()


def training(client, inputs, reached):
    project = Project(client)
    for slot in ("marks", "essays"):
        project.upload(f"/files/{slot}", inputs / f"{slot}.csv")
    project.send("POST", "/jobs/train", json={})
    assert reached.wait(60)
    return project


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_store_of_version_1_opens_whole(serve, tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "store")
    client = serve()
    (listed,) = client.get("/_app/projects").json()
    project, pile = Project(client, listed["id"]), f"/piles/{listed['piles'][0]['id']}"
    assert (listed["name"], listed["raters"]["stale"], listed["model"]["stale"]) == ("Year 9 (simulated)", False, False)
    assert project.get("/files")["marks"]["guess"]["rater"] == "Second"
    assert "Ann" in project.send("GET", "/results/raters/report.html").text
    essay = project.get(f"{pile}/essays/0")
    assert (essay["row"]["id"], essay["kept"]) == ("007", {"Name": "佐藤"})
    assert essay["explanation"]["estimate"] == pytest.approx(essay["row"]["estimate"], abs=1e-3)
    before = project.gradebook(pile)
    assert before.loc["007", ["score", "source", "grade"]].tolist() == [5, "human", "A"]
    project.send("POST", f"{pile}/score", json={"grades": listed["piles"][0]["scored"]["grades"]})
    assert project.finish()["state"] == "done"
    after = project.gradebook(pile)
    assert after["machine_estimate"].tolist() == pytest.approx(before["machine_estimate"].tolist(), nan_ok=True)
    assert after.loc["007", "source"] == "human"


def test_a_typed_mark_decides_the_grade_in_the_list_and_in_the_downloads(serve, model, inputs):
    project = Project(serve(model))
    project.send("POST", "/model/served")
    pile = project.score(inputs / "pile.csv")
    project.send("POST", f"{pile}/score", json={"grades": "pass=2,top=5"})
    assert project.finish()["state"] == "done"
    essay = next(each for each in project.get(f"{pile}/queue")["essays"] if each["grade"] == "pass")
    for mark, grade in (("1", "below pass"), ("5", "top"), ("", "pass")):
        project.send("PUT", f"{pile}/essays/{essay['position']}", json={"mark": mark})
        listed = {each["id"]: each["grade"] for each in project.get(f"{pile}/queue")["essays"]}
        scores = pd.read_csv(io.BytesIO(project.send("GET", f"{pile}/download/scores.csv").content))
        assert listed[essay["id"]] == scores["grade"][essay["position"]] == grade
        if mark:
            assert scores["human_mark"][essay["position"]] == int(mark)
            assert project.gradebook(pile)["grade"].iloc[essay["position"]] == grade


def test_essays_with_headers_such_as_content_out_of_20_train_a_total(serve, inputs):
    project, table = Project(serve()), essay_table(30)
    table = table[["id", "text"]].assign(
        **{"Content /20": 4 * table["score"] - table.index % 2, "Style /5": table["score"]}
    )
    project.upload("/files/essays", ("essays.csv", table.to_csv(index=False)))
    assert "problem" not in project.get("/files")["together"]
    project.send("POST", "/jobs/train", json={})
    assert project.finish()["state"] == "done"
    essay = project.get(f"{project.score(inputs / 'pile.csv')}/essays/0")
    assert essay["scale"]["words"] == "0 to 25"
    assert essay["row"]["score"] == essay["row"]["score_Content"] + essay["row"]["score_Style"]


def test_other_folders_are_left_alone(tmp_path):
    (tmp_path / "thesis.docx").touch()
    with pytest.raises(UsageError, match="holds other files"):
        Store(tmp_path)
    (tmp_path / "store.json").write_text(json.dumps({"format": "equimark-store", "format_version": 3}))
    with pytest.raises(DataError, match="format version 3, which is newer"):
        Store(tmp_path)


def test_two_servers_do_not_share_a_store(serve):
    assert serve().get("/_app/projects").status_code == 200
    assert "another Equimark is using" in serve().get("/_app/projects").json()["detail"]


def test_a_damaged_project_keeps_its_files_and_spares_the_others(started, inputs, tmp_path):
    with started() as client:
        damaged, sound = Project(client), Project(client)
        damaged.upload("/files/marks", inputs / "marks.csv")
    (tmp_path / "store" / "projects" / damaged.key / "project.json").write_text("{")
    with started() as client:
        listed = {project["id"]: "problem" in project for project in client.get("/_app/projects").json()}
    assert listed == {damaged.key: True, sound.key: False}
    assert len(list(tmp_path.rglob("marks.csv"))) == 1


def test_deleting_leaves_nothing(serve, model, inputs, tmp_path):
    project, store = Project(serve(model)), tmp_path / "store"
    project.send("POST", "/model/served")
    pile = project.score(inputs / "pile.csv")
    project.send("PUT", f"{pile}/essays/2", json={"mark": "2"})
    project.send("GET", f"{pile}/download/gradebook.xlsx")

    def traces():
        return [name for name, data in contents(store).items() if b"Zanzibar" in data or "生徒".encode() in data]

    assert len(traces()) == 4
    project.send("DELETE", pile)
    assert traces() == []
    project.send("DELETE")
    project.send("GET", status=404)
    assert set(contents(store)) <= {".lock", "store.json"}


def test_deleting_during_training_leaves_nothing(serve, inputs, held, tmp_path):
    client, (reached, released) = serve(), held
    training(client, inputs, reached).send("DELETE")
    released.set()
    other = Project(client)
    other.send("POST", "/jobs/raters", json={})
    assert other.finish()["error"] == "Add a marks sheet first."
    assert [path.name for path in (tmp_path / "store" / "projects").iterdir()] == [other.key]


def test_a_job_cut_short_is_reported_after_a_restart(started, inputs, held, tmp_path):
    (reached, released), store = held, tmp_path / "store"
    with started() as client:
        project = training(client, inputs, reached)
        project.upload("/files/marks", inputs / "marks.csv", status=409)
        shutil.copytree(store, tmp_path / "as a kill leaves it")
        project.send("DELETE", "/jobs")
        released.set()
        assert (project.finish()["state"], project.get()["model"]) == ("cancelled", None)
    shutil.rmtree(store)
    (tmp_path / "as a kill leaves it").rename(store)
    half_written = store / "projects" / project.key / ("0" * 16)
    half_written.mkdir()
    with started() as client:
        now = Project(client, project.key).get()
    assert (now["job"]["state"], now["essays"], half_written.exists()) == ("interrupted", "essays.csv", False)


def test_typed_marks_are_checked_and_can_be_taken_back(serve, model, inputs):
    project = Project(serve(model))
    project.send("POST", "/model/served")
    pile = project.score(inputs / "pile.csv")
    for typed, kept in ((" ４ ", "4"), ("3/5", "3")):
        assert project.send("PUT", f"{pile}/essays/1", json={"mark": typed}).json() == {"mark": kept}
    for typed in ("6", "2.5", "good", "-", "3/10"):
        project.send("PUT", f"{pile}/essays/1", 422, json={"mark": typed})
    assert project.gradebook(pile).loc["7", ["score", "source"]].tolist() == [3, "human"]
    assert project.gradebook(pile).loc["007", "source"] != "human"
    project.send("PUT", f"{pile}/essays/1", json={"mark": ""})
    assert project.gradebook(pile).loc["7", "source"] == "awaiting_review"


def test_a_downloaded_model_scores_alike_in_another_project(serve, model, inputs):
    client = serve(model)
    first, second = Project(client), Project(client)
    first.send("POST", "/model/served")
    refusal = second.upload("/model", inputs / "pile.csv", status=422)
    assert refusal.json()["detail"].startswith("pile.csv: ")
    second.upload("/model", ("model.zip", first.send("GET", "/results/model/all.zip").content))
    pd.testing.assert_frame_equal(*(each.gradebook(each.score(inputs / "pile.csv")) for each in (first, second)))


def test_documents_are_named_by_their_files_and_stay_in_the_store(serve, tmp_path):
    project = Project(serve())
    project.upload("/piles", ("生徒1.txt", "庭は大切です。".encode("cp932")), ("../007.txt", b"Gardens matter."))
    view = project.get(f"/piles/{project.get()['piles'][0]['id']}/preview")
    assert (view["name"], view["facts"]["IDs"]) == ("2 files", "007 and 生徒1")
    assert [path.parent.name for path in tmp_path.rglob("*.txt")] == ["2 files"] * 2
    assert str(tmp_path) not in json.dumps(view)


@pytest.mark.parametrize("packed", [False, True])
def test_a_download_of_a_thousand_word_files_is_taken_with_few_open_files(serve, tmp_path, packed):
    resource = pytest.importorskip("resource")
    word = forms.docx(["Gardens matter."])
    with zipfile.ZipFile(large := io.BytesIO(word), "a") as package:
        package.writestr("word/media/photo.jpg", bytes(1_100_000))
    names = [f"Pupil {n}_{n}_assignsubmission_file/essay.docx" for n in range(1000)]
    files = {name: large.getvalue() if n < 70 and not packed else word for n, name in enumerate(names)}
    project, (soft, hard) = Project(serve()), resource.getrlimit(resource.RLIMIT_NOFILE)
    sent = [forms.archive(tmp_path / "all.zip", files)] if packed else files.items()
    resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 50, hard))
    try:
        project.upload("/piles", *sent)
        view = project.get(f"/piles/{project.get()['piles'][0]['id']}/preview")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert (view["headline"], view["facts"]["Length"], view["warnings"]) == ("1,000 essays", "15 characters", [])


def test_each_criterion_can_be_scored_too(serve, inputs):
    project, marks = Project(serve()), pd.read_csv(inputs / "marks.csv")
    wide = marks.assign(content=marks["score"], grammar=6 - marks["score"], overall=marks["score"]).drop(
        columns="score"
    )
    project.upload("/files/marks", ("marks.csv", wide.to_csv(index=False)))
    project.upload("/files/essays", inputs / "essays.csv")
    project.send("POST", "/jobs/train", json={"criteria": True})
    assert project.finish()["error"] == ""
    scores = project.gradebook(project.score(inputs / "pile.csv"))
    assert scores["machine_estimate_content"].corr(scores["machine_estimate_grammar"]) < -0.9


def test_the_encoder_keeps_nothing_outside_the_store(serve, inputs, monkeypatch):
    pytest.importorskip("equimark.scorers.encoder.scorer", reason='needs ONNX Runtime; pip install ".[onnx]"')

    def stopped(request):
        raise UsageError(f"a cache of {settings_of(request).scorer.cache_gb:g} GB")

    monkeypatch.setattr(steps, "run_train", stopped)
    project = Project(serve())
    for slot in ("marks", "essays"):
        project.upload(f"/files/{slot}", inputs / f"{slot}.csv")
    project.send("POST", "/jobs/train", json={"scorer": "encoder"})
    assert project.finish()["error"] == "a cache of 0 GB"


def test_a_kept_column_does_not_pass_for_the_machines(serve, model):
    project, kept = Project(serve(model)), {"grade": "9", "label": "late", "score": "1"}
    project.send("POST", "/model/served")
    project.upload("/piles", ("pile.csv", "id,text,grade,label,score\n'=a,Gardens are good.,9,late,1\n"))
    pile = f"/piles/{project.get()['piles'][0]['id']}"
    project.send("PUT", pile, json={"keep": list(kept)})
    project.send("POST", f"{pile}/score", json={})
    project.finish()
    (listed,), opened = project.get(f"{pile}/queue")["essays"], project.get(f"{pile}/essays/0")
    assert listed["kept"] == opened["kept"] == kept
    assert not {"grade", "label", "score_kept"} & {*listed, *opened["row"]}
    project.send("PUT", f"{pile}/essays/0", json={"mark": "2"})
    assert project.gradebook(pile)["source"].tolist() == ["human"]


def test_a_mark_typed_during_scoring_is_not_moved_to_another_scale(serve, model, inputs, tmp_path, monkeypatch):
    project, score = Project(serve(model)), steps.run_score
    project.send("POST", "/model/served")
    pile = project.score(inputs / "pile.csv")
    em.train(essay_table(30)[["id", "text", "score"]].eval("score = 2 * score"), scorer="linear").save(tmp_path / "m")
    project.upload("/model", Path(shutil.make_archive(tmp_path / "m", "zip", tmp_path / "m")))

    def interrupted(*arguments):
        project.send("PUT", f"{pile}/essays/0", json={"mark": "4"})
        return score(*arguments)

    monkeypatch.setattr(steps, "run_score", interrupted)
    project.send("POST", f"{pile}/score", json={})
    assert project.finish()["state"] == "done"
    essay = next(each for each in project.get(f"{pile}/queue")["essays"] if each["id"] == "007")
    assert (essay["mark"], essay["earlier"]) == (None, {"mark": "4", "why": "the scale was 1 to 5 then"})
    assert project.gradebook(pile).loc["007", "source"] == "awaiting_review"
    project.send("PUT", f"{pile}/essays/{essay['key']}", json={"mark": "8", "was": ""})
    assert project.gradebook(pile).loc["007", ["score", "source"]].tolist() == [8, "human"]


def test_a_damaged_file_of_marks_is_named_and_spares_the_other_projects(serve, tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "store")
    (typed,) = (tmp_path / "store").rglob("typed-*")
    typed.write_text("{")
    client = serve()
    Project(client)
    sound, damaged = client.get("/_app/projects").json()
    assert (sound["name"], typed.name in damaged["problem"], typed.exists()) == ("Year 9", True, True)
