"""Clients that are slow, wrong or gone. They talk to the app through ASGI, so that each step is the test's."""

import asyncio
import json
import subprocess
import sys
import threading

import httpx
import pandas as pd
import psutil
import pytest
from pydantic import ValidationError

from equimark.web import limits, schemas, service
from equimark.web.app.store import Store
from equimark.web.server import create_app

RATINGS = json.dumps({"ratings": [{"id": n // 2, "rater": "AB"[n % 2], "score": n // 3} for n in range(8)]}).encode()


class Client:
    """One request, whose body is sent piece by piece."""

    def __init__(self, app, path="/v1/adjust", body=RATINGS, method="POST"):
        headers = [(b"host", b"127.0.0.1"), (b"content-type", b"application/json")]
        scope = {"type": "http", "method": method, "path": path, "headers": headers, "query_string": b""}
        self.messages, self.answer = asyncio.Queue(), asyncio.Queue()
        self.served = asyncio.create_task(app(scope, self.messages.get, self.answer.put))
        if body is not None:
            self.send(body, more=False)

    def send(self, body, more=True):
        self.messages.put_nowait({"type": "http.request", "body": body, "more_body": more})

    async def leave(self):
        self.messages.put_nowait({"type": "http.disconnect"})
        await self.served

    async def status(self):
        await self.served
        return self.answer.get_nowait()["status"]


@pytest.fixture
def app(tmp_path):
    return create_app(None, Store(tmp_path))


def test_validation_stops_at_the_first_few_errors():
    wrong = {"id": 1, "rater": 1, "score": 1} | {f"key{n}": 1 for n in range(1000)}
    with pytest.raises(ValidationError) as found:
        schemas.AdjustRequest.model_validate({"ratings": [wrong] * 1000, "observer": [[]] * 1000})
    assert found.value.error_count() == 5


@pytest.mark.parametrize("path", ["/v1/score", "/_app/projects"])
@pytest.mark.parametrize("drips", [False, True])
def test_a_body_that_stalls_or_drips_is_given_up(app, path, drips, monkeypatch):
    monkeypatch.setattr(limits, "BODY_SECONDS", 0.05)

    async def ask():
        client = Client(app, path, None)
        client.send(b" " * 500_000)
        while drips and not client.served.done():
            client.send(b" ")
            await asyncio.sleep(0.01)
        return await client.status()

    assert asyncio.run(ask()) == 408


def test_a_client_that_leaves_frees_its_place_and_stops_its_work(app, monkeypatch):
    monkeypatch.setattr(limits, "WAITING", 1)
    began, go_on, ends, run = threading.Event(), threading.Event(), [], service.run_adjust

    def held(request):
        began.set()
        go_on.wait()
        ends.append("stopped")
        panel = run(request)
        ends[-1] = "finished"
        return panel

    async def ask():
        running = Client(app)
        await asyncio.to_thread(began.wait)
        waiting, refused = Client(app), Client(app)
        assert await refused.status() == 503
        assert await Client(app, "/health", b"", "GET").status() == 200
        await waiting.leave()
        last = Client(app)
        await running.leave()
        go_on.set()
        assert await last.status() == 200

    monkeypatch.setattr(service, "run_adjust", held)
    try:
        asyncio.run(ask())
    finally:
        go_on.set()
    assert ends == ["stopped", "finished"]


def test_the_commands_routes_have_processes_that_are_replaced_and_end_with_it(model, model_folder, tmp_path):
    line = [sys.executable, "-m", "equimark", "serve", model_folder, "--port", "0", "--data-dir", tmp_path]
    body = {"essays": [{"id": "a", "text": "A school garden teaches patience."}]}
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            client = httpx.Client(base_url=server.stdout.readline().split()[3], timeout=300, trust_env=False)
            first = client.post("/v1/score", json=body).json()
            children = psutil.Process(server.pid).children()
            assert children
            for child in children:
                child.kill()
            answers = [client.post("/v1/score", json=body) for _ in range(2)]  # the first may meet the dying one
        finally:
            server.kill()
        client.close()
        assert server.stdout.read()  # which ends once no child has the pipe open
    assert first["scores"][0]["estimate"] == model.score(pd.DataFrame(body["essays"]))["estimate"][0]
    assert answers[1].json() == first
