"""A server on loopback, and the app's pages in Chromium."""

import threading
from contextlib import contextmanager

from equimark.web import server
from equimark.web.app.store import Store

PATIENCE_MS = 60_000
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Live:
    """A server that can be restarted on its port, with nothing left of the old one but the store's folder."""

    def __init__(self, folder):
        self.folder, self.port = folder, 0

    def start(self, model=None, token=None):
        listener = server.listen("127.0.0.1", self.port, token)
        self.port, self.address = listener.getsockname()[1], server.address_of(listener)
        self.runner = server.runner(server.create_app(model, Store(self.folder), token))
        self.thread = threading.Thread(target=self.runner.run, args=[[listener]], daemon=True)
        self.thread.start()

    def stop(self):
        self.runner.should_exit = True
        self.thread.join()


@contextmanager
def watched_page(browser, live, address="", **options):
    """Fails the test if a script fails or is blocked, or if anything is asked of another server."""
    page, faults = browser.new_page(**options), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: said.type != "error" or "Failed to load" in said.text or faults.append(said.text))
    page.on("request", lambda request: request.url.startswith(live.address) or faults.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{live.address}/{address}")
    yield page
    page.close()
    assert faults == []


def press(page, name, role="button"):
    """By keyboard."""
    page.get_by_role(role, name=name).first.press("Enter")


def new_project(page, name):
    press(page, "New project")
    page.keyboard.type(name)
    page.keyboard.press("Enter")


def choose(page, place, path):
    with page.expect_file_chooser() as chooser:
        press(page.locator(f"#{place}-drop"), "Choose")
    chooser.value.set_files(path)


def downloaded(page, name, path):
    with page.expect_download() as download:
        press(page, name)
    download.value.save_as(path)
    return path
