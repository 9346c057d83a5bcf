"""Who is served. Only the last test opens a socket, on loopback."""

import re
import signal
import subprocess
import sys

import httpx
import pytest

from equimark.web.access import Token

SECRET = "a-long-enough-secret"
BEARER = {"authorization": f"Bearer {SECRET}"}
BODY = {"essays": [{"id": "a", "text": "Zanzibar has gardens."}]}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:8000", "origin": "http://localhost:8000", "sec-fetch-site": "same-origin"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "other.test:8000"}, 403),
        ({"host": "other.test:8000", "origin": "http://other.test:8000"}, 403),
        ({"host": "127.0.0.1.other.test"}, 403),
        ({"origin": "http://other.test"}, 403),
        ({"origin": "http://127.0.0.1:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
    ids=str,
)
def test_another_sites_page_is_refused(headers, status, serve, model):
    client = serve(model)
    answers = [
        client.post("/v1/score", json=BODY, headers=headers),
        client.get("/_app/projects", headers=headers),
        client.post("/_app/projects", json={"name": "A"}, headers=headers),
    ]
    assert [answer.status_code for answer in answers] == [status] * 3
    assert len(client.get("/_app/projects").json()) == (status == 200)
    assert not any("access-control-allow-origin" in answer.headers for answer in answers)


def test_a_link_from_another_site_opens_the_start_page(serve):
    assert serve().get("/", headers={"sec-fetch-site": "cross-site"}).status_code == 200


def test_a_token_guards_all_but_the_pages_that_hold_no_data(serve, model):
    client = serve(model, Token(SECRET))
    client.headers["host"] = "school.test"
    for path in ("/", "/health", "/docs", "/openapi.json", "/_app/static/main.js"):
        assert client.get(path).status_code == 200
    for headers in ({}, {"authorization": f"Bearer {SECRET}x"}, {"authorization": SECRET}):
        for path in ("/v1/model", "/_app/projects", "/_app/about"):
            assert client.get(path, headers=headers).status_code == 401
        assert client.post("/v1/score", json=BODY, headers=headers).status_code == 401
        assert client.post("/_app/session", headers=headers).status_code == 401
    assert client.post("/v1/score", json=BODY, headers=BEARER).status_code == 200
    assert client.get("/v1/model", headers=BEARER | {"origin": "http://other.test"}).status_code == 403


def test_the_browsers_cookie_opens_only_the_app(serve, model):
    client = serve(model, Token(SECRET))
    cookie = client.post("/_app/session", headers=BEARER).headers["set-cookie"]
    assert (SECRET in cookie, "HttpOnly" in cookie, "SameSite=strict" in cookie) == (False, True, True)
    headers = {"cookie": cookie.partition(";")[0]}
    assert [client.get(path, headers=headers).status_code for path in ("/_app/projects", "/v1/model")] == [200, 401]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "school.test"])
def test_any_other_address_needs_a_token(host, run, monkeypatch, tmp_path):
    asked = []

    def create_server(address, **_):
        asked.append(address)
        raise OSError(1, "not in a test")

    monkeypatch.setattr("socket.create_server", create_server)
    monkeypatch.delenv("EQUIMARK_TOKEN", raising=False)
    command = ("serve", "--host", host, "--data-dir", tmp_path)
    assert "needs a token" in run(*command, code=2).err
    assert "at least 16" in run(*command, "--token", "short", code=2).err
    assert asked == []
    monkeypatch.setenv("EQUIMARK_TOKEN", SECRET)
    assert "can't listen" in run(*command, code=2).err
    assert asked == [(host, 8000)]


def test_the_command_serves_and_logs_no_essay(model_folder, tmp_path):
    command = [sys.executable, "-m", "equimark", "serve", model_folder, "--port", "0", "--data-dir", tmp_path / "store"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                assert client.post("/v1/score?Zanzibar", json=BODY).json()["scores"][0]["score"] in range(1, 6)
                for body in ({"essays": ["Zanzibar"]}, {"essays": [{"id": 1, "text": ["Zanzibar"]}]}):
                    refusal = client.post("/v1/score", json=body)
                    assert (refusal.status_code, "Zanzibar" in refusal.text) == (422, False)
            server.send_signal(signal.SIGTERM)
            server.wait(timeout=60)
            log = server.stdout.read()  # communicate() would miss what readline() has buffered
        finally:
            server.kill()
    assert "Ctrl-C" in log
    assert "Zanzibar" not in log
    assert not (tmp_path / "store").exists()
