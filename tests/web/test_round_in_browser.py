"""A marking round in real Chromium, with each marker in a browser of their own."""

import re
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pandas as pd
import pytest
from browsing import Live, choose, downloaded, press, watched_page
from playwright.sync_api import expect
from round_client import Round, pupils

SECRET = "a-long-enough-secret"
SHIFTS = {"Ann": 0, "Ben": 1, "Cho": 2}


class Command:
    """`equimark serve` on loopback, as a process that can be killed and started again on its port."""

    def __init__(self, folder):
        self.folder, self.port = folder, "0"

    def start(self):
        options = ["--port", self.port, "--token", SECRET, "--data-dir", self.folder]
        self.process = subprocess.Popen([sys.executable, "-m", "equimark", "serve", *options], stdout=subprocess.PIPE)
        self.address, self.port = re.search(
            r"(http://127\.0\.0\.1:(\d+))", self.process.stdout.readline().decode()
        ).groups()

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def command(tmp_path):
    command = Command(tmp_path / "store")
    command.start()
    yield command
    command.kill()


@pytest.fixture
def pages(browser):
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(watched_page(browser, *arguments, **options))


def type_with_tabs(page, text):
    first, *later = text.split("\t")
    page.keyboard.type(first)
    for part in later:
        page.keyboard.press("Tab")
        page.keyboard.type(part)


def set_up(page, table, folder):
    page.get_by_label("Token").fill(SECRET)
    page.keyboard.press("Enter")
    press(page, "New marking round")
    page.keyboard.type("Year 9\n")
    page.locator("#criterion-0-name").fill("Ideas")
    page.locator("#criterion-0-best").fill("12")
    press(page, "Add a descriptor")
    type_with_tabs(page, "0\t<b>Some</b> ideas")
    press(page, "Add a criterion")
    type_with_tabs(page, "Style\t\t6\t0,5")
    page.locator("#markers").fill("\n".join(SHIFTS))
    table[["id", "text"]].to_csv(folder / "essays.csv", index=False)
    choose(page, "scripts", folder / "essays.csv")  # which draws the page again, and must keep what was typed
    expect(page.locator("#scripts-verdict")).to_contain_text("Read 9 essays")
    page.get_by_label("Double marking").check()
    page.get_by_label("Tolerance").fill("1")
    press(page, "Deal the scripts")


def test_three_markers_at_once_through_a_killed_server(command, pages, tmp_path):
    table, coordinator = pupils(9), pages(command)
    set_up(coordinator, table, tmp_path)
    links = {name: coordinator.get_by_label(f"{name}’s link").input_value() for name in SHIFTS}
    desks = {name: pages(command, link.removeprefix(f"{command.address}/")) for name, link in links.items()}
    expect(desks["Ann"].locator(".guide li")).to_have_text("0 to 12 <b>Some</b> ideas")
    rows, typed = table.set_index("text"), {}

    def mark(name, number):
        desk = desks[name]
        expect(desk.locator("h1")).to_have_text(f"Script {number}")
        row = rows.loc[desk.locator(".script-text").text_content()]
        typed[row["id"], name] = row["ideas"] + SHIFTS[name]
        type_with_tabs(desk, f"{typed[row['id'], name]}\n2,5\tFrom {name}.\n")

    for number in range(1, 7):
        for name in SHIFTS:
            mark(name, number)
        if number == 2:
            command.kill()
    for desk in desks.values():
        expect(desk.locator("h1")).to_have_text("Not everything is saved yet")
        expect(desk.get_by_role("alert").first).to_contain_text("Your marks are kept in this browser")
    desks["Cho"].goto("about:blank")  # Cho gives up, and comes back later
    command.start()
    desks["Cho"].goto(links["Cho"])
    for desk in desks.values():
        expect(desk.locator("h1")).to_have_text("All marked and saved")

    press(coordinator, "Progress", "link")
    expect(coordinator.get_by_role("row", name="Cho").first).to_contain_text(re.compile("6 of 6.*more lenient"))
    press(coordinator, "Send 3 scripts to a third marker")  # those of Ann and Cho
    expect(coordinator.get_by_text("for a third marking, to Ben")).to_be_visible()
    desks["Ben"].reload()
    for number in (7, 8, 9):
        mark("Ben", number)
    expect(coordinator.get_by_text("Marked again")).to_have_count(3)

    press(coordinator, "Results", "link")
    press(coordinator, "Moderate the marks")
    table[["id"]].assign(Mark="", Feedback="").to_csv(tmp_path / "sheet.csv", index=False)
    choose(coordinator, "sheet", tmp_path / "sheet.csv")
    filled = pd.read_csv(downloaded(coordinator, "Download the filled sheet", tmp_path / "filled.csv"))
    assert (filled["Mark"] - table["ideas"] - 2.5).tolist() == pytest.approx([1] * 9, abs=0.2)
    assert filled["Feedback"].str.contains("From ").all()
    press(coordinator, "Log", "link")
    given = pd.read_excel(downloaded(coordinator, "The marks as given", tmp_path / "given.xlsx"), engine="calamine")
    assert given.query("item == 'Ideas'").set_index(["id", "rater"])["score"].to_dict() == typed


def test_fast_typing_a_wrong_mark_a_second_window_and_a_revoked_link(pages, tmp_path):
    live = Live(tmp_path / "store")
    live.start()
    with httpx.Client(base_url=live.address, timeout=60, trust_env=False) as client, ExitStack() as stack:
        stack.callback(live.stop)
        made = Round(client).start(pupils(24))
        saved, marker = made.desk("Ann"), made.marker("Ann")
        one, other = (pages(live, f"desk#{made.key}.{marker['secret']}") for _ in range(2))

        def ideas():
            return [own["marks"].get("Ideas") for own in saved.scripts().values()]

        for page in (other, one):
            expect(page.locator("h1")).to_have_text("Script 1")
        other.route("**/_desk/scripts", lambda route: route.abort())  # so that its view stays as it is
        one.keyboard.type("".join(f"{mark}\n1\n" for mark in range(1, 12)) + "13\n")
        expect(one.locator("#mark-problem")).to_have_text("“13” is no mark for Ideas, which runs from 0 to 12.")
        one.get_by_label("Script", exact=True).select_option("1")
        expect(one.locator(".alerts")).to_contain_text("Script 12 is not saved")
        expect(one.locator("#save-state")).to_have_text("")
        assert ideas() == [*map(str, range(1, 12)), None]
        one.reload()
        expect(one.locator("#mark-0")).to_have_value("13")
        one.keyboard.type("12\n1\n")
        expect(one.locator("h1")).to_have_text("All marked and saved")

        saved.save(2, 10, version=1)  # as from a window that opened it later
        other.get_by_label("Script", exact=True).select_option("2")
        other.keyboard.type("6\n1\n")
        expect(other.locator(".alerts")).to_contain_text("saved from another window as Ideas 10")
        assert ideas()[1] == "10"
        press(other, "Save mine instead")
        expect(other.locator("#save-state")).to_have_text("All saved")
        assert ideas()[1] == "6"

        one.route("**/_desk/scripts", lambda route: route.abort())
        one.get_by_label("Script", exact=True).select_option("3")
        one.keyboard.type("0\n")
        made.send("PUT", f"/round/markers/{marker['desk']}/link", json={"works": True})
        one.keyboard.press("Enter")
        expect(one.locator("h1")).to_have_text("This desk is closed")
        one.unroute("**/_desk/scripts")
        one.goto(f"{live.address}/desk#{made.key}.{made.marker('Ann')['secret']}")
        expect(one.locator("h1")).to_have_text("All marked and saved")
        assert made.desk("Ann").scripts()[3]["marks"]["Ideas"] == "0"
