"""A marking round through its routes: dealing, the log, changes of mind, and what comes out."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from round_client import RUBRIC, Round, pupils

import equimark as em

FIXTURES = Path(__file__).parents[1] / "fixtures"
AS_FILE = {
    "criteria": [{"name": "Ideas", "scale": "0:12"}, {"name": "Style", "scale": "0:6:0.5", "weight": 2}],
    "grades": "B=10,A=16",
}


@pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")
def test_own_classes_are_sampled_moderated_and_handed_back(serve):
    table = pupils(16)
    made = Round(serve()).start(table)
    ann, ben, mo = map(made.desk, ("Ann", "Ben", "Mo"))
    assert sorted(ann.mark_the_rest(table)) == table["id"][::2].tolist()
    assert (made.progress["awaiting_sample"], made.get("/round/severity")["markers"]) == (["Ann"], [])
    made.send("POST", "/round/samples")
    made.send("POST", "/round/samples", 422)
    ben.mark_the_rest(table, 2)
    made.send("POST", "/round/samples")
    sampled = table.set_index("id").loc[mo.mark_the_rest(table)].groupby("class")["ideas"]
    assert sampled.size().tolist() == [4, 4]
    assert sampled.agg(["min", "max"]).equals(table.groupby("class")["ideas"].agg(["min", "max"]))
    lenience = {own["rater"]: own["lenience"] for own in made.get("/round/severity")["markers"]}
    assert lenience["Ben"] - lenience["Ann"] == pytest.approx(2, abs=0.3)

    made.job("/jobs/raters", standard="Mo")
    issued = made.table("/marks.csv").set_index("id").loc[table["id"]]
    assert issued["moderated"].tolist() == pytest.approx((table["ideas"] + 4).tolist(), abs=0.3)
    by_hand = em.adjust(made.table("/round/marks.csv"), rubric=AS_FILE, standard="Mo").marks.set_index("id")
    assert issued["moderated"].to_dict() == by_hand["moderated"].to_dict()
    assert issued["class"].tolist() == table["class"].tolist()
    with zipfile.ZipFile(io.BytesIO(made.send("GET", "/round/feedback.zip").content)) as pages:
        page = pages.read("P9001.html").decode()
    assert "Shifted by 2." in page

    ann.save(1, 12, version=1)
    assert made.get()["raters"]["stale"]
    assert "Moderate them again" in made.send("GET", "/round/feedback.zip", 409).text
    assert made.table("/marks.csv")["warning"].str.startswith("Out of date").all()


def test_double_marking_spares_a_class_its_teacher_and_a_third_marker_decides(serve):
    table = pupils(12)
    made = Round(serve()).start(table, ("Ann", "Ben", "Cho"), kind="double")
    assert set(made.desk("Ann").mark_the_rest(table)) == set(table["id"][1::2])
    made.desk("Ben").mark_the_rest(table, 3)
    made.desk("Cho").mark_the_rest(table)
    assert made.progress["discrepancies"]["count"] == 0  # a gap of exactly the tolerance
    made.send("PUT", "/round/thresholds", json={"sample": 1, "tolerance": 2})
    assert made.progress["awaiting_third"] == 6
    made.send("POST", "/round/third-markings")
    assert sorted(made.desk("Mo").mark_the_rest(table, 1)) == table["id"][::2].tolist()
    ben = made.desk("Ben")
    ben.save(1, 0, version=1)  # a later change doesn't make the first marker the third
    made.job("/jobs/raters", resolve="last")
    issued = made.table("/marks.csv").set_index("id").loc[table["id"]]
    assert (issued["raw_total"].to_numpy() - 4 - table["ideas"]).tolist() == [1, 0] * 6


def test_from_a_platforms_download_to_its_filled_sheet(serve):
    names, table = ["Núria Novák", "Bo Kim", "Cy Ng", "Di Ash"], pupils(4)
    files = [(f"{name}_{101 + n}_assignsubmission_file/essay.txt", table["text"][n]) for n, name in enumerate(names)]
    broken = ("Ed Fox_105_assignsubmission_file/essay.docx", "PK\x03\x04")
    pasted = "Novak\tNuria\t9A\nKim, Bo, 9B\nCy Ng;9A\nDi Ash,9B"
    made = Round(serve()).start([*files, broken], classes={"pasted": pasted})
    assert "can't be read, and will not be dealt: Ed Fox" in made.get("/round/log")["rows"][0]["what"]
    assert sorted(made.desk("Ann").mark_the_rest(table)) == ["P9000", "P9002"]
    made.desk("Ben").mark_the_rest(table)
    made.job("/jobs/raters")
    header = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Grade can be changed,Last modified (grade),Feedback comments"
    )
    rows = [f"Participant {101 + n},{name},Submitted,,48.00,Yes,-," for n, name in enumerate(names)][::-1]
    made.upload("/round/sheet", ("Grades.csv", "\n".join([header, *rows])))
    problem = made.get("/round/sheet")["problem"]
    assert (problem.startswith("Grades.csv"), "tick “Convert" in problem) == (True, True)
    filled = made.table("/round/sheet.csv?convert=true")[::-1]
    assert filled["Grade"].tolist() == (2 * (table["ideas"] + 4)).tolist()
    assert filled["Feedback comments"].str.contains("Shifted by 0").all()


def test_the_marks_train_a_scorer_and_the_machine_finds_a_slip(serve):
    table = pupils(40)
    best = table["ideas"].idxmax()
    made = Round(serve()).start(table)
    for name in ("Ann", "Ben"):
        made.desk(name).mark_the_rest(table.assign(ideas=table["ideas"].mask(table.index == best, 0)))
    made.job("/round/checks", scripts=2)
    assert table["text"][best] in made.desk("Mo").texts().values()
    assert [row["markings"][-1] for row in made.progress["checks"]] == [["Mo", None]] * 2
    made.job("/jobs/train", criteria=False)
    assert not made.get()["model"]["stale"]
    made.desk("Mo").mark_the_rest(table)
    assert made.get()["model"]["stale"]


def test_an_outdated_save_is_refused_a_repeated_one_is_harmless_and_all_are_logged(serve):
    made = Round(serve()).start(pupils(4))
    ann = made.desk("Ann")
    assert [ann.save(1, 10)["version"], ann.save(1, 10)["version"]] == [1, 1]
    assert ann.save(1, 6, status=409)["newer"]["marks"] == {"Ideas": "10", "Style": "2"}
    ann.save(1, 6, version=1, comment="=Better")
    assert ann.save(1, 10, version=1, status=409)["newer"]["marks"]["Ideas"] == "6"
    for ideas, style in ((13, "2"), (6, "2.25"), ("", "2")):
        ann.save(2, ideas, style=style, status=422)
    ann.send("PUT", "/2", json={"version": 0, "marks": {"Ideas": "3"}})
    assert (made.marker("Ann")["done"], len(made.table("/round/marks.csv"))) == (1, 2)
    made.send("PUT", "/round/closed", json={"is_closed": True})
    assert "closed" in ann.save(2, 3, version=1, status=422)["detail"]
    log = made.table("/round/log.csv")
    assert log["who"].tolist() == ["Coordinator", "Ann", "Ann", "Ann", "Coordinator", "Coordinator"]
    assert log.loc[2, ["marks", "before"]].tolist() == ["Ideas 6, Style 2", "Ideas 10, Style 2"]
    assert pd.to_datetime(log["at"]).is_monotonic_decreasing


def test_a_line_cut_short_by_a_kill_is_dropped_and_a_damaged_one_is_named(started, tmp_path):
    with started() as client:
        key = (made := Round(client).start(pupils(4))).key
        made.desk("Ann").save(1, 10)
    (log,) = tmp_path.rglob("marks.jsonl")
    log.write_bytes(log.read_bytes() + log.read_bytes()[:40])
    with started() as client:
        ann = Round(client, key).desk("Ann")
        ann.save(2, 5)
    with started() as client:
        assert Round(client, key).marker("Ann")["done"] == 2
    log.write_bytes(b"x" + log.read_bytes())
    with started() as client:
        assert "marks.jsonl, row 1" in Round(client, key).send("GET", "/round", 422).text
        refusal = client.get("/_desk/scripts", headers=ann.headers)
        assert (refusal.status_code, "marks.jsonl" in refusal.text) == (503, False)


def test_a_rubric_changes_only_so_far_as_the_marks_fit(serve):
    made = Round(serve()).start(pupils(4))
    made.desk("Ann").save(1, 10)
    form = made.get("/round")["rubric"]
    ideas, style = form["criteria"]
    for criteria, cause in (
        ([ideas], "must stay Ideas and Style"),
        ([ideas | {"best": "9"}, style], "lacks marks that have been given: 10"),
        ([ideas | {"best": "ten"}, style], "needs numbers"),
    ):
        assert cause in made.send("PUT", "/round/rubric", 422, json=form | {"criteria": criteria, "grades": ""}).text
    made.send("PUT", "/round/rubric", json=form | {"criteria": [style, ideas | {"best": "20"}]})
    made.send("PUT", "/round/rubric", 409, json=form)
    made.desk("Ann").save(2, 20)
    assert "come from its marking round" in made.send("DELETE", "/files/marks", 422).text
    made.send("DELETE", "/round", 422)


@pytest.mark.parametrize(("scale", "worse", "better"), [("F,C,B,A", "C", "A"), ("6:1", "4", "2")])
def test_a_rubrics_file_with_named_or_downward_levels(serve, scale, worse, better):
    made, words = Round(serve()), 'Says "so"\nand more \\'
    toml = f'[[criteria]]\nname = "Whole"\nscale = "{scale}"\nlevels = {{ {worse} = {json.dumps(words)} }}'
    form = made.upload("/round/rubric", ("r.toml", toml)).json()
    made.start(pupils(8), moderators=(), rubric=form, kind="double", teachers={}, tolerance=1)
    (criterion,) = made.desk("Ann").send("GET")["criteria"]
    assert criterion["descriptors"] == [
        {"marks": criterion["levels"][criterion["levels"].index(worse) :], "text": words}
    ]
    for name, mark in (("Ann", worse), ("Ben", better)):
        desk = made.desk(name)
        for number in desk.scripts():
            desk.send("PUT", f"/{number}", json={"version": 0, "marks": {"Whole": mark}})
    assert {row["gap"] for row in made.progress["discrepancies"]["rows"]} == {2}
    assert [(own["rater"], own["lenience"] > 0) for own in made.get("/round/severity")["markers"]] == [
        ("Ann", False),
        ("Ben", True),
    ]
    assert "Add a moderator" in made.send("POST", "/round/third-markings", 422).text


def test_no_mark_is_taken_for_a_summary_or_a_gap_as_it_might_be_in_a_file(serve):
    levels, table = ["-", "X", "NA", "abs"], pupils(4).assign(id=["007", "7", "Total", "Mean"])
    rubric = {"criteria": [{"name": "Total", "named": ",".join(levels)}]}
    made = Round(serve()).start(table, ("Average", "NA"), (), rubric, kind="double", teachers={})
    for desk in map(made.desk, ("Average", "NA")):
        for number, level in enumerate(levels, 1):
            desk.send("PUT", f"/{number}", json={"version": 0, "marks": {"Total": level}})
    assert made.get("/files")["marks"]["headline"] == "8 marks for 4 essays by 2 raters"


def test_late_essays_new_texts_and_an_absent_marker(serve):
    table = pupils(8)
    made = Round(serve()).start(table[:6])
    ann, ben = made.desk("Ann"), made.desk("Ben")
    ann.mark_the_rest(table)
    outdated = next(number for number, text in ben.texts().items() if text == table["text"][1])
    later = table.assign(text=table["text"].mask(table.index < 2, table["text"] + " Again."))
    made.add_essays(later.assign(Name="Pupil " + later["id"]))
    found = made.get("/round/arrivals")
    assert (made.progress["has_arrivals"], found["new"], found["rewritten"]) == (True, ["P9006", "P9007"], ["P9001"])
    assert "P9000 has changed, but the earlier one was marked" in found["warnings"][0]
    made.send("POST", "/round/arrivals")
    ben.save(outdated, 5, status=404)
    assert set(ben.texts().values()) == set(later["text"][1::2])
    ben.save(max(ben.scripts()), 5)
    made.send("POST", f"/round/markers/{made.marker('Ben')['desk']}/hand-over", json={"to": ""})
    assert [(own["done"], own["dealt"]) for own in made.progress["markers"]] == [(3, 7), (1, 1), (0, 0)]
    assert made.get("/files")["marks"]["choices"]["keep"] == ["Name", "class"]
    given = made.table("/round/marks.csv")
    assert given["Name"].tolist() == ("Pupil " + given["id"]).tolist()


def test_a_round_without_marks_can_be_set_up_afresh(serve):
    made = Round(serve()).start(pupils(4))
    ann = made.desk("Ann")
    made.send("DELETE", "/round")
    ann.send("GET", status=401)
    assert (made.get()["marks"], made.get("/round")["rubric"]["criteria"][1]["step"]) == (None, "0.5")
    twins = {"markers": [{"name": "Ann"}, {"name": "ann "}], "design": {"kind": "double", "tolerance": 1}}
    assert "Two markers are called ann" in made.send("POST", "/round", 422, json=twins).text
    made.start(pupils(4), rubric=made.get("/round")["rubric"], classes={})
    assert (made.progress["scripts"], made.marker("Mo")["dealt"]) == (4, 0)


def test_deleting_leaves_no_essay_on_the_disk_or_at_a_desk(serve, tmp_path):
    made = Round(serve()).start(pupils(4), rubric=RUBRIC)
    ann = made.desk("Ann")
    ann.save(1, 10)
    made.send("DELETE")
    ann.send("GET", "/1", 401)
    assert {path.name for path in (tmp_path / "store").rglob("*") if path.is_file()} <= {".lock", "store.json"}


def test_a_store_of_version_1_becomes_version_2_with_no_other_change(serve, tmp_path):
    def projects(store):
        return {path.relative_to(store): path.read_bytes() for path in store.glob("projects/**/*") if path.is_file()}

    store = Path(shutil.copytree(FIXTURES / "store-v1", tmp_path / "store"))
    assert serve().get("/_app/projects").json()[0]["round"] is False
    assert json.loads((store / "store.json").read_bytes())["format_version"] == 2
    assert projects(store) == projects(FIXTURES / "store-v1")


def test_a_store_of_version_2_opens_whole(serve, tmp_path):
    shutil.copytree(FIXTURES / "store-v2", tmp_path / "store")
    client = serve()
    made = Round(client, client.get("/_app/projects").json()[0]["id"])
    assert [(own["name"], own["done"], own["dealt"], bool(own["secret"])) for own in made.progress["markers"]] == [
        ("Ann", 3, 3, True),
        ("Ben", 3, 3, False),
        ("Mo", 3, 4, True),
    ]
    assert made.desk("Mo").scripts()[4] == {"number": 4, "version": 1, "marks": {"Ideas": "3"}, "comment": "Später."}
    assert (len(made.get("/round/log")["rows"]), made.get()["raters"]["stale"]) == (14, False)
    issued = made.table("/marks.csv").set_index("id")["moderated"]
    assert made.table("/round/sheet.csv").set_index("id")["Mark"].to_dict() == issued.to_dict()
    made.send("PUT", "/round/rubric", json=made.get("/round")["rubric"] | {"grades": "A=20"})
    assert made.get()["raters"]["stale"]


def test_the_demos_round_is_in_progress(serve):
    client = serve()
    made = Round(client, client.post("/_app/demo/round").json()["id"])
    assert [own["dealt"] - own["done"] for own in made.progress["markers"]] == [0, 0, 0, 6, 0, 0]
    assert made.progress["awaiting_third"] > 0
    lenience = {own["rater"]: own["lenience"] for own in made.get("/round/severity")["markers"]}
    assert lenience["T1"] > lenience["T3"] > lenience["T2"]  # as they were simulated
