import os
import shutil
from contextlib import ExitStack, contextmanager

import numpy as np
import pandas as pd
import pytest
from browsing import FLAGS, PATIENCE_MS
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright
from samples import essay_table

import equimark as em
from equimark.web.app.store import Store
from equimark.web.server import create_app


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """Simulated `marks.csv`, `essays.csv` and `pile.csv`."""
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    marked, pile = essay_table(60), essay_table(8, seed=1, prefix="N")
    raters = {"Ann": 0.6, "Ben": 0.0, "佐藤": -0.6}
    marks = [
        (essay.id, rater, int(np.clip(round(essay.score + raters[rater] + rng.normal(0, 0.3)), 1, 5)))
        for essay in marked.itertuples()
        for rater in rng.permutation(list(raters))[:2]
    ]
    pd.DataFrame(marks, columns=["id", "rater", "score"]).to_csv(folder / "marks.csv", index=False)
    marked[["id", "text"]].to_csv(folder / "essays.csv", index=False)
    pile.loc[:2, "id"] = ["007", "7", "<b>生徒</b>"]
    pile.loc[1:2, "text"] = [
        "",
        "<img src=x onerror=alert(1)> 😀 私は学校に庭があるべきだと思います。\r\nZanzibar & co.",
    ]
    pile[["id", "text"]].to_csv(folder / "pile.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def model_folder(inputs):
    em.train(inputs / "essays.csv", inputs / "marks.csv").save(inputs / "model")
    return inputs / "model"


@pytest.fixture(scope="session")
def model(model_folder):
    return em.load(model_folder)


@pytest.fixture
def started(tmp_path):
    """A server in this process, without a socket, for the length of a `with` block. Its store is `tmp_path/store`."""

    @contextmanager
    def started(model=None, token=None):
        app = create_app(model, Store(tmp_path / "store"), token)
        with TestClient(app, base_url="http://127.0.0.1:8000") as client:
            yield client

    return started


@pytest.fixture
def serve(started):
    """As `started`, until the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(started(*arguments, **options))


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("EQUIMARK_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs Chromium; put it on the PATH or name it in EQUIMARK_BROWSER, or use .ci/run")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS, chromium_sandbox=not is_root)
