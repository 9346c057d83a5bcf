"""The app in real Chromium, against a server on loopback."""

import re
import time
import zipfile
from dataclasses import replace

import pandas as pd
import pytest
from browsing import Live, choose, downloaded, new_project, press, watched_page
from playwright.sync_api import expect

from equimark.web.access import Token
from equimark.web.app import steps


@pytest.fixture
def live(tmp_path):
    live = Live(tmp_path / "store")
    live.start()
    yield live
    live.stop()


@pytest.fixture
def page(browser, live):
    with watched_page(browser, live) as page:
        yield page


def test_from_upload_to_a_downloaded_score_file(page, live, inputs, run, tmp_path):
    new_project(page, "<i>Year 9</i>")
    expect(page.locator(".project-name")).to_have_text("<i>Year 9</i>")

    (tmp_path / "broken.xlsx").write_bytes(b"PK\x03\x04 cut short")
    choose(page, "marks", tmp_path / "broken.xlsx")
    expect(page.locator("#marks [role=alert]").filter(has_text="broken.xlsx")).to_contain_text("damaged")
    expect(page.get_by_role("button", name="Looks right")).to_have_count(0)

    # The column called Marker holds who typed the marks in, so the guess is wrong.
    marks = pd.read_csv(inputs / "marks.csv").rename(columns={"rater": "Initials"})
    marks.assign(Marker=["Office", "Desk"] * 60).to_excel(tmp_path / "marks.xlsx", index=False)
    choose(page, "marks", tmp_path / "marks.xlsx")
    expect(page.locator("#marks-verdict")).to_contain_text("120 marks for 60 essays by 2 raters")
    page.get_by_role("combobox", name="Rater", exact=True).select_option("Initials")
    expect(page.locator("#marks-verdict")).to_contain_text("by 3 raters")
    choose(page, "essays", inputs / "essays.csv")
    expect(page.get_by_text("60 essays with both text and marks")).to_be_visible()

    press(page, "Looks right")
    expect(page.frame_locator("iframe").locator(".findings")).to_contain_text("Harsh: 佐藤")
    press(page, "Next: train", "link")
    press(page, "Train the scorer")
    press(page, "Next: score", "link")
    choose(page, "pile", inputs / "pile.csv")
    page.get_by_label("Grade boundaries").fill("A=four")
    press(page, "Looks right")
    expect(page.locator("form [role=alert]")).to_contain_text("Can't read the grade 'A=four'")
    page.get_by_label("Grade boundaries").fill("")
    press(page, "Looks right")
    scores = pd.read_csv(downloaded(page, "Scores as CSV", tmp_path / "app.csv"), dtype={"id": str})

    model = tmp_path / "model"
    run("train", inputs / "essays.csv", "--ratings", inputs / "marks.csv", "-o", model)
    run("score", model, inputs / "pile.csv", "--duplicates", "-o", tmp_path / "command.csv")
    pd.testing.assert_frame_equal(scores, pd.read_csv(tmp_path / "command.csv", dtype={"id": str}))
    assert scores["id"][:3].tolist() == ["007", "7", "<b>生徒</b>"]


def test_marks_are_moderated_by_a_rubric_on_one_raters_standard(page, run, tmp_path):
    rows = [(f"{n:03}", "Kim", 4 + n, n % 6) for n in range(10)] + [(f"{n:03}", "Lou", 7 + n, n % 6) for n in range(6)]
    pd.DataFrame(rows, columns=["id", "rater", "Content", "Topic"]).to_csv(tmp_path / "marks.csv", index=False)
    criteria = (
        '[[criteria]]\nname = "Content"\nscale = "0:18"\n[[criteria]]\nname = "Topic"\nscale = "0:{}"\nweight = 2'
    )
    (tmp_path / "rubric.toml").write_text('grades = "Pass=15"\n' + criteria.format(6))
    new_project(page, "Year 9")
    choose(page, "marks", tmp_path / "marks.csv")
    page.get_by_text("Add up the criteria by a rubric").click()
    page.get_by_label("Rubric", exact=True).fill(criteria.format(4))
    page.keyboard.press("Tab")
    expect(page.locator("#marks-problem")).to_contain_text("row 7: in the column 'Topic', the mark 5 is not on")
    page.get_by_label("Or load it from a file").set_input_files(tmp_path / "rubric.toml")
    press(page.get_by_role("dialog"), "Replace")
    press(page, "Looks right")
    page.get_by_text("Change the settings").click()
    page.get_by_label("Standard").select_option("Lou")
    page.get_by_label("Write a statement").check()
    press(page, "Measure again")
    expect(page.locator("#moderated tbody tr").last).to_have_text(re.compile(r"009.*Pass.*19\.00\+(2\.9|3\.0)"))

    shown = pd.read_csv(downloaded(page, "CSV: Year 9 moderated marks", tmp_path / "app.csv"), dtype={"id": str})
    options = "--rubric", tmp_path / "rubric.toml", "--standard", "Lou"
    run("adjust", tmp_path / "marks.csv", *options, "-o", tmp_path / "out")
    pd.testing.assert_frame_equal(shown, pd.read_csv(tmp_path / "out" / "scores.csv", dtype={"id": str})[shown.columns])
    press(page, "Download", "link")
    assert len(zipfile.ZipFile(downloaded(page, "statements.zip", tmp_path / "all.zip")).namelist()) == 10


def test_review_by_keyboard_survives_a_reload_and_a_restart(page, live, model, inputs, tmp_path):
    live.stop()
    live.start(model)
    page.reload()
    new_project(page, "Year 9")
    press(page, "Add it under Train", "link")
    press(page, "Use this server’s model")
    expect(page.locator("main")).to_contain_text("60 essays")
    press(page, "Next: score", "link")
    choose(page, "pile", inputs / "pile.csv")
    press(page, "Looks right")
    page.locator("main").get_by_role("link", name="Review").press("Enter")

    mark, title = page.get_by_label("Your mark"), page.locator("#essay-title")
    expect(title).to_have_text("Essay 7")
    for _ in ("the budget", "the queue", "the mark"):
        page.keyboard.press("Tab")
    expect(mark).to_be_focused()
    page.keyboard.type("9\n")
    expect(page.locator("#mark-error")).to_contain_text("not on the scale 1 to 5")
    page.keyboard.type("1\n")
    expect(title).to_have_text("Essay <b>生徒</b>")
    expect(page.locator(".essay-text")).to_contain_text("<img src=x onerror=alert(1)> 😀 私は")
    expect(page.locator(".desk .note.warning")).to_be_visible()
    expect(page.locator(".beside")).to_contain_text(re.compile(r"a person would give \d.*What moved it.*Length"))
    expect(mark).to_be_focused()

    page.keyboard.type("2")  # and no Enter
    page.reload()
    expect(page.locator(".queue h2")).to_contain_text("2 of")
    live.stop()
    press(page, "Download", "link")
    expect(page.locator("main")).to_contain_text("isn’t answering")
    live.start()
    press(page, "Try again")
    path = downloaded(page, re.compile("Excel.*gradebook"), tmp_path / "book.xlsx")
    book = pd.read_excel(path, dtype={"id": str}, engine="openpyxl")
    assert book[book["source"] == "human"][["id", "score"]].to_numpy().tolist() == [["7", 1], ["<b>生徒</b>", 2]]

    press(page, "Delete")
    press(page, "Delete for good")
    expect(page.get_by_text("See how each rater marks")).to_be_visible()
    assert list(live.folder.glob("projects/*")) == []


def test_training_shows_its_progress_and_can_be_cancelled(page, inputs, monkeypatch):
    train = steps.run_train

    def stalling(request):
        def report(label, done, total):
            request.progress(label, done, total)
            while done and total and done < total:
                time.sleep(0.02)
                request.progress(label, done, total)

        return train(replace(request, progress=report))

    monkeypatch.setattr(steps, "run_train", stalling)
    new_project(page, "Year 9")
    table = pd.read_csv(inputs / "essays.csv").assign(score=[1, 2, 3] * 20).to_csv(index=False)
    drop = """text => { const transfer = new DataTransfer(); transfer.items.add(new File([text], "marked.csv"));
                        return transfer; }"""
    page.locator("#essays-drop").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(drop, table)})
    press(page, "Looks right")
    press(page, "Train the scorer")
    expect(page.locator("#job")).to_contain_text(re.compile(r"\d+ of \d+"))
    page.reload()
    press(page, "Cancel")
    expect(page.get_by_text("Training was cancelled")).to_be_visible()
    expect(page.get_by_role("button", name="Train the scorer")).to_be_enabled()


def test_one_click_loads_the_demo_and_every_page_fits_a_phone(page, live):
    live.stop()
    live.start(token=Token("a-long-enough-secret"))
    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    for typed in ("wrong", "a-long-enough-secret"):
        page.get_by_label("Token").fill(typed)
        press(page, "Sign in")
        expect(page.get_by_text("not this server’s token" if typed == "wrong" else "Try the demo")).to_be_visible()
    press(page, "Try the demo")
    expect(page.frame_locator("iframe").locator(".subtitle")).to_contain_text("simulated")
    for step in ("Files", "Raters", "Train", "Score", "Review", "Download"):
        page.locator(f"#step-{step.lower()}").press("Enter")
        expect(page.get_by_role("heading", level=1, name=step, exact=True)).to_be_focused()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, step
        unlabelled = "fields => fields.filter(field => !field.hidden && !field.labels.length).length"
        assert page.locator("input, select").evaluate_all(unlabelled) == 0
        if step in ("Raters", "Train"):
            report = page.frame_locator("iframe").locator("main")
            expect(report).to_contain_text("Made with Equimark")
            assert re.findall(r".{30}(?: --\w|equimark \w).{30}", report.inner_text()) == []
