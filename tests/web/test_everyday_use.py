"""The app in Chromium as people really use it: files change, tabs multiply, keys come fast and servers restart.

The tests share one server, and each gets a copy of one finished project. A race is staged by holding the server.
"""

import json
import re
import secrets
import shutil
import threading
import zipfile
from contextlib import ExitStack

import httpx
import numpy as np
import pandas as pd
import pytest
from app_client import Project
from browsing import Live, downloaded, press, watched_page
from hub_stand_in import stand_in_hub
from playwright.sync_api import expect
from samples import essay_table

import equimark as em
from equimark.web.access import Token
from equimark.web.app import steps
from equimark.web.app.piles import Review
from equimark.web.app.workspace import Workspace

TRANSFER = """([name, text]) => { const transfer = new DataTransfer(); transfer.items.add(new File([text], name));
                                 return transfer; }"""


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    live = Live(tmp_path_factory.mktemp("app") / "store")
    live.start()
    yield live
    live.stop()


@pytest.fixture(scope="module")
def client(live):
    with httpx.Client(base_url=live.address, trust_env=False, timeout=120, headers={"connection": "close"}) as client:
        yield client


@pytest.fixture(scope="module")
def finished(client, inputs):
    """Measured, trained and scored. The sheet's raters stand under `Initials`, which the user had to say."""
    project = Project(client)
    project.upload("/files/marks", ("marks.csv", marks_sheet(inputs)))
    project.send("PUT", "/files/marks", json={"columns": {"rater": "Initials"}})
    project.upload("/files/essays", inputs / "essays.csv")
    run(project, "/jobs/raters", statements=True)
    run(project, "/jobs/train")
    project.send("PUT", f"{project.score(inputs / 'pile.csv')}/budget", json={"budget": "100%"})
    return project


@pytest.fixture
def project(finished, live):
    """A copy of the finished project. `pile` is its pile's path."""
    key = secrets.token_hex(8)
    folder = shutil.copytree(live.folder / "projects" / finished.key, live.folder / f"copy-{key}")
    record = folder / "project.json"
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"id": key}))
    folder.rename(live.folder / "projects" / key)
    project = Project(finished.client, key)
    project.pile = f"/piles/{project.get()['piles'][0]['id']}"
    yield project
    project.send("DELETE")


@pytest.fixture
def visit(browser, live):
    with ExitStack() as tabs:
        size = {"width": 1024, "height": 768}
        yield lambda own, step: tabs.enter_context(watched_page(browser, live, f"#/{own.key}/{step}", viewport=size))


@pytest.fixture
def hold(monkeypatch):
    """Calls of a function wait until the event that is given back is set."""
    released = threading.Event()

    def hold(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: released.wait() and original(*given, **named))
        return released

    yield hold
    released.set()


def marks_sheet(inputs, rows=120):
    marks = pd.read_csv(inputs / "marks.csv").rename(columns={"rater": "Initials"})
    return marks.assign(Marker=["Office", "Desk"] * 60)[:rows].to_csv(index=False)


def run(project, path, **settings):
    project.send("POST", path, json=settings)
    assert project.finish()["error"] == ""


def stored(project):
    return {each["id"]: each["mark"] for each in project.get(f"{project.pile}/queue")["essays"] if each["mark"]}


def step(page, name):
    page.locator(f"#step-{name.lower()}").click()
    expect(page.get_by_role("heading", level=1, name=name, exact=True)).to_be_visible()
    return page.locator("main")


def drop(page, place, name, text):
    page.locator(place).dispatch_event("drop", {"dataTransfer": page.evaluate_handle(TRANSFER, [name, text])})


def come_back(page):
    """As when the user returns to a tab, which then need not wait for its next look at the server."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def test_a_replaced_sheet_keeps_its_corrections_and_dates_every_later_result(project, visit, inputs, tmp_path):
    page = visit(project, "files")
    for answer in ("Cancel", "Replace"):
        assert not project.get()["raters"]["stale"]
        drop(page, "#marks", "corrected.csv", marks_sheet(inputs, 118))
        expect(page.get_by_role("dialog")).to_contain_text("Replace “marks.csv” with “corrected.csv”?")
        press(page.get_by_role("dialog"), answer)
    expect(page.locator("#marks-verdict")).to_contain_text("118 marks for 59 essays by 3 raters")
    said = "Out of date: this was made before a change to the marks sheet."
    for name in ("Raters", "Train", "Score", "Review", "Download"):
        expect(step(page, name).locator(".stale").first).to_contain_text(said)
        expect(page.locator(f"#step-{name.lower()}")).to_contain_text("out of date")
    expect(page.locator(".stale")).to_have_count(3)
    with page.expect_download() as download:
        press(page, "CSV: pile gradebook")
    assert download.value.suggested_filename == "pile gradebook (out of date).csv"
    assert set(pd.read_csv(download.value.path())["warning"]) == {said}
    page.get_by_role("link", name="Projects").click()
    expect(page.locator(f"li:has([href='#/{project.key}'])")).to_contain_text("Out of date")

    for path in ("marks.csv", "results/raters/scores.csv", "results/raters/report.html", "results/model/report.html"):
        assert said in project.send("GET", f"/{path}").text
    (tmp_path / "file").write_bytes(project.send("GET", "/results/raters/tables.xlsx").content)
    sheets = pd.read_excel(tmp_path / "file", None, engine="openpyxl")
    assert (sheets["warning"].iloc[0, 0], len(sheets["scores"])) == (said, 60)
    for path, inside in (("raters/statements.zip", "E000.html"), ("model/all.zip", "WARNING.txt")):
        (tmp_path / "file").write_bytes(project.send("GET", f"/results/{path}").content)
        assert said in zipfile.ZipFile(tmp_path / "file").read(inside).decode()

    project.upload("/files/marks", ("as it was.csv", marks_sheet(inputs)))
    come_back(page)
    expect(page.locator(f"li:has([href='#/{project.key}'])")).not_to_contain_text("Out of date")


def test_adding_the_essays_offers_the_text_link(client, visit):
    project, table = Project(client), essay_table(40)
    marks = table[["id", "score"]].assign(rater=["Ann", "Ben"] * 20)
    project.upload("/files/marks", ("marks.csv", marks.to_csv(index=False)))
    run(project, "/jobs/raters")
    project.upload("/files/essays", ("essays.csv", table[["id", "text"]].to_csv(index=False)))
    page = visit(project, "files")
    press(page, "measure the raters")
    expect(page.locator(".stale")).to_contain_text("a change to the marked essays")
    expect(page.get_by_label("Compare raters by the essays’ text")).to_be_checked()
    press(page, "Measure again")
    expect(page.locator("#step-raters")).to_contain_text("done")
    assert "adjusted_unlinked" in project.send("GET", "/results/raters/scores.csv").text


def test_a_mark_from_an_outdated_tab_is_refused_and_shows_the_newer_one(project, visit):
    first, second = (visit(project, "review") for _ in "AB")
    second.locator("#mark").fill("2")
    first.locator("#mark").fill("4")
    first.keyboard.press("Enter")
    expect(first.locator(".queue h2")).to_contain_text("1 of")
    second.locator("#mark").press("Enter")
    expect(second.locator("#mark-error")).to_contain_text("Your 2 for essay 7 is not saved. It was marked 4 elsewhere")
    assert stored(project) == {"7": "4"}
    press(second, "Save 2 instead")
    expect(second.locator(".queue li").first).to_contain_text("✓ 2")
    come_back(first)
    first.locator(".queue li", has_text="✓ 2").click()
    expect(first.locator("#mark")).to_have_value("2")
    first.keyboard.type("4\n")
    expect(first.locator(".queue li").first).to_contain_text("✓ 4")
    assert stored(project) == {"7": "4"}


def test_typed_marks_outlast_a_wider_scale(project, visit):
    project.send("PUT", f"{project.pile}/essays/0", json={"mark": "4"})
    project.send("PUT", "/files/marks", json={"scale": "0:6"})
    run(project, "/jobs/train")
    page = visit(project, "score")
    expect(page.locator(".stale")).to_contain_text("a change to the scorer")
    press(page, "Score again")
    expect(page.locator("#step-score")).to_contain_text("done")
    expect(page.locator(".figures")).to_contain_text("1marked by hand")
    assert project.get(f"{project.pile}/essays/0")["scale"]["words"] == "0 to 6"
    assert project.gradebook(project.pile).loc["007", ["score", "source"]].tolist() == [4, "human"]


def test_a_mark_below_the_guessed_scale_can_be_insisted_on(project, visit):
    page = visit(project, "review")
    expect(page.locator("#mark")).to_be_in_viewport(ratio=1)
    page.locator("#mark").press_sequentially("0\n")
    press(page, "Widen the scale to 0")
    expect(page.locator("#mark-hint")).to_contain_text("0 to 5")
    assert project.gradebook(project.pile).loc["7", ["score", "source"]].tolist() == [0, "human"]


def test_a_refused_mark_stays_in_sight_until_it_is_dealt_with(project, visit):
    page, refused = visit(project, "review"), "Your 13 for essay 7 is not saved"
    page.locator("#mark").fill("13")
    expect(step(page, "Download")).to_contain_text(refused)
    page.reload()
    expect(page.locator("main")).to_contain_text(refused)
    press(page, "Go to the essay")
    expect(page.locator("#mark")).to_have_value("13")
    page.locator("#mark").fill("2.5")
    page.locator(".queue li").nth(1).click()
    page.keyboard.type("3\n")
    expect(page.locator(".queue li").nth(1)).to_contain_text("✓ 3")
    expect(page.locator("#mark-error .note")).to_have_text(re.compile(r"Your 2\.5 for essay 7 is not saved.*1 to 5"))
    press(page, "Discard")
    expect(page.locator("#mark-error")).to_be_empty()
    assert list(stored(project).values()) == ["3"]


def test_marks_typed_faster_than_the_server_answers_are_all_kept_in_order(project, visit, hold):
    page, order = visit(project, "review"), [each["id"] for each in project.get(f"{project.pile}/queue")["essays"]]
    page.locator("#mark").focus()
    hold(Review, "essay")
    released = hold(Review, "type_mark")
    page.keyboard.type("".join(f"{mark}\n" for mark in "123451239"))  # one more than there are essays
    released.set()
    expect(page.locator("#done")).to_contain_text("The queue is done")
    assert stored(project) == dict(zip(order, "12345123", strict=True))


def test_columns_ticked_faster_than_the_server_answers_are_all_kept(client, visit, hold):
    project, headers = Project(client), ["Ideas, support", "Grammar+Spelling", "Style"]
    marks = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (12, 3)), columns=headers)
    table = marks.assign(id=list("abcdef") * 2, rater=["Ann"] * 6 + ["Ben"] * 6, Class="9A", Room="x", Remarks="y")
    project.upload("/files/marks", ("marks.csv", table.to_csv(index=False)))
    page = visit(project, "files")
    page.get_by_role("combobox", name="Mark", exact=True).select_option(label="Several columns…")
    ticks = page.locator("#marks-score-ticks")
    assert ticks.locator(":checked").evaluate_all("all => all.map(box => box.value)") == headers
    released = hold(Workspace, "with_names")
    for name in ("Class", "Room", "Remarks"):
        page.locator("#marks-keep-ticks").get_by_label(name).check()
    ticks.get_by_label("Style").uncheck()
    released.set()
    expect(page.locator("#marks-verdict")).to_contain_text("24 marks")
    expect(ticks.locator(":checked")).to_have_count(2)
    view = project.get("/files")["marks"]
    assert (view["taken"]["score"], view["choices"]["keep"]) == (headers[:2], ["Class", "Room", "Remarks"])


def test_the_queue_follows_a_pile_that_is_replaced_and_scored_again(project, visit, inputs, hold):
    project.send("PUT", f"{project.pile}/budget", json={"budget": "0%"})
    waiting = [each for each in project.get(f"{project.pile}/queue")["essays"] if each["review"]]
    for essay in waiting[1:]:
        project.send("PUT", f"{project.pile}/essays/{essay['key']}", json={"mark": "2"})
    page, released = visit(project, "review"), hold(steps, "run_score")
    page.locator("#mark").focus()
    pile = pd.read_csv(inputs / "pile.csv", dtype=str)
    late = pd.concat([pd.DataFrame({"id": ["L1", "L2", "L3"]}), pile])
    project.upload(project.pile, ("pile.csv", late.to_csv(index=False)))
    project.send("POST", f"{project.pile}/score", json={})
    page.keyboard.type("1\n")
    expect(page.locator(".stale")).to_contain_text("a change to the pile")
    expect(page.locator(".queue h2")).to_have_text(f"{len(waiting)} of {len(waiting)} marked")
    expect(page.locator("#done")).to_be_empty()
    released.set()
    come_back(page)
    expect(page.locator(".queue h2")).to_have_text(f"{len(waiting)} of {len(waiting) + 3} marked")
    expect(page.locator("#done")).to_be_empty()
    expect(page.locator(".stale")).to_have_count(0)
    assert stored(project)["7"] == "1"


def test_a_missing_class_is_named(client, visit):
    project, table = Project(client), essay_table(36).assign(Class=[f"9{letter}" for letter in "ABCDEF"] * 6)
    marks = table[["id", "Class", "score"]].assign(rater=["Ann"] * 18 + ["Ben"] * 18)
    project.upload("/files/marks", ("marks.csv", marks.to_csv(index=False)))
    project.upload("/files/essays", ("essays.csv", table[table["Class"] != "9D"][["id", "text"]].to_csv(index=False)))
    verdict = visit(project, "files").locator("#together")
    expect(verdict.locator(".warning")).to_contain_text("marks but no text for 6 essays: all of Class 9D.")
    expect(verdict.locator(".good")).to_have_count(0)


def test_a_model_replaces_another_only_when_agreed_and_says_wherever_it_scores_if_it_is_weak(project, visit, tmp_path):
    noise = essay_table(40)[["id", "text"]].assign(score=np.random.default_rng(1).integers(1, 6, 40))
    with pytest.warns(Warning, match="poorly"):
        em.train(noise, scorer="linear").save(tmp_path / "weak")
    page = visit(project, "train")
    page.get_by_text("Train again, or use another model").click()
    page.locator("#model-file").set_input_files(shutil.make_archive(tmp_path / "weak", "zip", tmp_path / "weak"))
    expect(page.get_by_role("dialog")).to_contain_text("Replace this project’s scorer with “weak.zip”?")
    assert project.get()["model"]["own"]
    press(page.get_by_role("dialog"), "Replace")
    expect(page.locator(".caution")).to_contain_text("Don't rely on the scorer")
    run(project, f"{project.pile}/score")
    for name in ("Score", "Review", "Download"):
        expect(step(page, name).locator(".caution").first).to_contain_text("Don't rely on the scorer")
    assert project.gradebook(project.pile)["warning"].str.startswith("Don't rely on the scorer").all()


def test_a_downloaded_model_names_no_marker(project, visit, tmp_path):
    assert "佐藤" in project.send("GET", "/results/model/report.html").text
    path = downloaded(visit(project, "download"), "model.zip", tmp_path / "model.zip")
    with zipfile.ZipFile(path) as model:
        texts = [model.read(name).decode() for name in model.namelist() if not name.endswith(".safetensors")]
        model.extractall(tmp_path / "model")
    assert not re.search(r"\bAnn\b|\bBen\b|佐藤|\\u4f50", "".join(texts))
    assert em.load(tmp_path / "model").card["prompts"][0]["raters"] == 3


def test_a_restart_with_another_token_asks_for_it_and_keeps_the_typed_mark(project, visit, live):
    page = visit(project, "review")
    page.locator("#mark").fill("3")
    live.stop()
    live.start(token=Token("another-long-secret"))
    try:
        come_back(page)
        page.get_by_label("Token").fill("another-long-secret")
        press(page, "Sign in")
        expect(page.locator("#mark")).to_be_focused()
        expect(page.locator("#mark")).to_have_value("3")
        page.keyboard.press("Enter")
        expect(page.locator(".queue li").first).to_contain_text("✓ 3")
        press(page, "Sign out")
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        assert page.context.cookies() == []
    finally:
        live.stop()
        live.start()
    assert stored(project) == {"7": "3"}


def test_piles_show_names_keep_boundaries_and_are_told_apart(project, visit):
    table = essay_table(3, seed=2)[["id", "text"]].assign(Name=["Zoë Núñez", "Łukasz", "Sam"], Class=["9A", "9B", ""])
    table.loc[2, "text"] = ""
    run(project, f"{project.pile}/score", grades="B=2,5; A=3,5")
    page = visit(project, "score")
    drop(page, "#pile-drop", "pile.csv", table.to_csv(index=False))
    card = page.locator("section", has=page.get_by_role("heading", name="pile.csv (2)"))
    expect(card.get_by_label("Grade boundaries")).to_have_value("B=2,5; A=3,5")
    press(card, "Looks right")
    expect(card.locator(".results tbody tr").last).to_have_text(re.compile("E002SamNo score"))
    card.get_by_text("Columns, and names to show").click()
    card.get_by_role("checkbox", name="Class").check()
    expect(card.locator(".results thead")).to_contain_text("NameClass")
    expect(card.locator(".stale")).to_have_count(0)
    for wish, found in (("lukasz", "E001Łukasz9B"), ("zoe nunez", "E000Zoë Núñez9A")):
        card.get_by_label("Find an essay").fill(wish)
        expect(card.locator(".results tbody tr")).to_have_text([re.compile(found)])
    card.get_by_role("link", name="E000").click()
    expect(page.locator(".desk")).to_contain_text("Zoë Núñez")
    project.send("DELETE", f"/piles/{project.get()['piles'][1]['id']}")
    page.reload()
    expect(page.locator("main")).to_contain_text("There is no such pile")


def test_an_unreadable_file_is_explained_once(project, visit):
    pile = project.score(("Kim.docx", b"PK\x03\x04 cut short"), ("Lou.txt", b"Gardens matter."))
    cause = project.get(f"{pile}/essays/0")["problem"]
    card = visit(project, "review").locator("article")
    expect(card).to_contain_text("There is no text to show")
    assert card.inner_text().lower().count(cause.lower()) == 1


def test_one_sheet_with_criteria_offers_them_and_the_table_shows_them(client, visit, inputs):
    project, table = Project(client), essay_table(30)[["id", "text", "score"]]
    table = table.assign(Content=table["score"], Grammar=np.clip(table["score"] + table.index % 2, 1, 5))
    project.upload("/files/essays", ("essays.csv", table.to_csv(index=False)))
    page = visit(project, "train")
    page.get_by_label("Score each criterion too").check()
    press(page, "Train the scorer")
    expect(page.locator("#step-train")).to_contain_text("done")
    project.score(inputs / "pile.csv")
    expect(step(page, "Score").locator(".results thead")).to_contain_text("Machine scoreContentGrammar")


def test_the_encoders_download_shows_progress_and_can_be_cancelled(project, visit, monkeypatch, tmp_path):
    pytest.importorskip("equimark.scorers.encoder.scorer", reason='needs ONNX Runtime; pip install ".[onnx]"')
    with stand_in_hub(monkeypatch, tmp_path / "cache") as go_on:
        page = visit(project, "train")
        page.get_by_text("Train again, or use another model").click()
        page.get_by_label("With a language model").check()
        press(page, "Train again")
        expect(page.locator("#job")).to_contain_text("Downloading the encoder, in MB: 2 of 4")
        press(page, "Cancel")
        expect(page.locator("#job")).to_contain_text("Stopping")
        go_on.set()
        expect(page.get_by_text("Training was cancelled")).to_be_visible()
        assert list(tmp_path.rglob("model.safetensors")) == []
        page.reload()
        expect(page.get_by_label("With a language model")).to_be_checked()

        from equimark.scorers.encoder.source import read_weights

        assert read_weights("FacebookAI/roberta-base", 7).described["layers"] == 1
