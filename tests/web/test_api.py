"""The public routes."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from samples import essay_table
from schemathesis import GenerationMode, checks

import equimark as em
from equimark.web import limits
from equimark.web.app.store import Store
from equimark.web.request_queue import RequestQueue
from equimark.web.server import create_app

JSON = {"content-type": "application/json"}
HOST = {"Host": "127.0.0.1"}
ESSAY = {"id": "a", "text": "A school garden teaches patience."}
RATINGS = [{"id": n // 2, "rater": "AB"[n % 2], "score": 1 + n // 3} for n in range(8)]


def rows(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")


@pytest.mark.parametrize(
    ("flags", "keys"), [([], {}), (["--explain", "--grades", "B=3,A=4"], {"explain": True, "grades": "B=3,A=4"})]
)
def test_it_gives_the_command_lines_scores(flags, keys, serve, model, model_folder, inputs, run, tmp_path):
    run("score", model_folder, inputs / "pile.csv", "-o", tmp_path / "scores.jsonl", *flags)
    expected = [json.loads(line) for line in (tmp_path / "scores.jsonl").read_bytes().splitlines()]
    answer = serve(model).post("/v1/score", json={"essays": rows(inputs / "pile.csv"), **keys}).json()
    assert answer == {"scores": expected, "warnings": []}
    assert [(row["id"], row["score"] is None) for row in expected[:2]] == [("007", False), ("7", True)]


def test_a_score_does_not_depend_on_the_rest_of_the_request(serve, model, inputs):
    client, essays = serve(model), rows(inputs / "pile.csv")
    together = client.post("/v1/score", json={"essays": essays}).json()["scores"]
    for essay, expected in zip(essays, together, strict=True):
        assert client.post("/v1/score", json={"essays": [essay]}).json()["scores"] == [pytest.approx(expected)]
    assert client.post("/v1/score", json={"essays": []}).json()["scores"] == []


def test_requests_that_share_a_turn_get_their_own_answers(serve, model, inputs, monkeypatch):
    client, essays = serve(model), rows(inputs / "pile.csv")[2:]
    bodies = [{"essays": [{**essay, "id": "same"}]} for essay in essays] + [{"essays": essays}, {"essays": []}]
    bodies += [{"essays": [ESSAY], "grades": grades} for grades in ("A=2", "wrong")]
    bodies += [{"essays": [ESSAY | more]} for more in ({"prompt": "p"}, {"class": "9b"})]
    alone = [client.post("/v1/score", json=body).json() for body in bodies]
    turns, take = [], RequestQueue._next

    def held(self):
        while not turns and len(self._waiting) < len(bodies):
            time.sleep(0.01)
        turns.append(take(self))
        return turns[-1]

    monkeypatch.setattr(RequestQueue, "_next", held)
    with ThreadPoolExecutor(len(bodies)) as pool:
        together = list(pool.map(lambda body: client.post("/v1/score", json=body).json(), bodies))
    assert max(map(len, turns)) == len(bodies)
    for got, expected in zip(together, alone, strict=True):
        assert got.pop("scores", []) == [pytest.approx(row) for row in expected.pop("scores", [])]
        assert got == expected


def test_prompts(serve):
    table = pd.concat([essay_table(20).assign(prompt="1"), essay_table(20, 1, 9, "F").assign(prompt="2")])
    model = em.train(table.drop(columns="theta"), scorer="linear")
    client, essays = serve(model), [{**ESSAY, "id": n, "prompt": n} for n in (1, 2, 3)]
    scores = client.post("/v1/score", json={"essays": essays}).json()["scores"]
    assert [row["estimate"] for row in scores[:2]] == model.score(pd.DataFrame(essays))["estimate"][:2].tolist()
    assert (scores[2]["id"], scores[2]["score"], scores[2]["flags"]) == ("3", None, "unknown_prompt")
    refusal = client.post("/v1/score", json={"essays": [ESSAY]})
    assert refusal.json() == {"detail": "essays: each needs a prompt, since the model has several: 1 and 2"}


def test_what_is_ignored_is_said(serve, model):
    body = {"essays": [{**ESSAY, "prompt": "p", "class": "9b"}], "grades": "A=80"}
    warnings = " ".join(serve(model).post("/v1/score", json=body).json()["warnings"])
    assert re.search("without prompts.* off the scale .*Keys other than", warnings)


def test_adjust_gives_the_command_lines_tables(serve, inputs, run, tmp_path):
    run("adjust", inputs / "marks.csv", "-o", tmp_path / "out", "--model", "steps")
    answer = serve().post("/v1/adjust", json={"ratings": rows(inputs / "marks.csv"), "model": "steps"}).json()
    for name, column in (("raters", "severity"), ("scores", "adjusted")):
        expected, got = pd.read_csv(tmp_path / "out" / f"{name}.csv"), pd.DataFrame(answer[name])
        assert list(got) == list(expected)
        assert got.iloc[:, 0].tolist() == expected.iloc[:, 0].tolist()
        assert got[column].tolist() == pytest.approx(expected[column].tolist(), abs=1e-4)
    assert answer["summary"]["converged"]


def test_adjust_leads_with_marks_moderated_by_a_rubric(serve):
    given = {"Ann": (10, 3), "Ben": (13, 3), "Model": (1, 1)}
    ratings = [
        {"id": essay, "rater": rater, "item": item, "score": mark + essay % 3}
        for essay in range(12)
        for rater, marks in list(given.items())[: 3 if essay else 1]
        for item, mark in zip(("Content", "Style"), marks, strict=True)
    ]
    criteria = [{"name": "Content", "scale": "0:18"}, {"name": "Style", "scale": "0:6", "weight": 2}]
    body = {"ratings": ratings, "rubric": {"criteria": criteria, "grades": "Pass=18"}, "observer": ["Model"]}
    answer = serve().post("/v1/adjust", json=body | {"standard": "Ben"}).json()
    assert next(iter(answer)) == "marks"
    first = answer["marks"][0]
    assert (first["raw_total"], first["moderated"], first["grade"]) == (16, pytest.approx(19, abs=0.05), "Pass")
    refused = serve().post("/v1/adjust", json=body | {"standard": "Bea"})
    assert (refused.status_code, "\"standard\" names 'Bea'" in refused.json()["detail"]) == (422, True)


def test_health_and_the_card(serve, model):
    assert serve(model).get("/health").json() == {"status": "ok", "version": em.__version__, "model": True}
    assert serve(model).get("/v1/model").json()["prompts"][0]["essays"] == 60
    for refusal in (serve().get("/v1/model"), serve().post("/v1/score", json={"essays": [ESSAY]})):
        assert (refusal.status_code, "equimark serve MODEL" in refusal.text) == (409, True)


def many(n):
    return [{"id": number, "text": ""} for number in range(n)]


@pytest.mark.parametrize(
    ("route", "body", "detail"),
    [
        ("score", [], "the body: must be a JSON object"),
        ("score", {"essays": [ESSAY, {"id": "b"}]}, "essays[1].text: field required"),
        ("score", {"essays": [ESSAY], "grade": "A=4"}, "the body: has the unknown key 'grade'"),
        ("score", {"essays": [ESSAY, ESSAY]}, "essays[1].id: duplicate ID: it is also that of essays[0]"),
        ("score", {"essays": [{"id": 1.5, "text": ""}]}, "essays[0].id: input should be a valid string"),
        ("score", {"essays": many(1001)}, "essays: has 1,001 entries, past the limit of 1,000"),
        ("score", {"essays": many(51), "explain": True}, "essays: has 51 entries, past the limit of 50"),
        ("score", {"essays": [{"id": 1, "text": "a" * 200_001}]}, "essays[0].text: has 200,001 characters, past"),
        ("score", {"essays": [], "grades": "good"}, "can't read the grade 'good'"),
        (
            "adjust",
            {"ratings": [{"id": 1, "rater": 1, "mark": 1}] * 9},
            "required; ratings[0]: has the unknown",
        ),
        (
            "adjust",
            {"ratings": RATINGS} | {f"k{n}": 1 for n in range(99)},
            "unknown key 'k2'; and more",
        ),
        ("adjust", {"ratings": RATINGS, "scale": "1:2"}, "ratings[6]: the mark 3 is not on the scale 1 to 2"),
        ("adjust", {"ratings": RATINGS, "scale": "0:5000"}, "the scale has 5,001 levels, past the limit"),
        ("adjust", {"ratings": [{"id": 1, "rater": n, "score": 1} for n in range(1001)]}, "1,001 raters, past the"),
    ],
)
def test_refusals_name_the_place_and_the_cause(route, body, detail, serve, model):
    answer = serve(model).post(f"/v1/{route}", json=body)
    assert answer.status_code == 422
    assert detail in answer.json()["detail"]
    assert "--" not in answer.text


def test_the_limits_themselves_are_allowed(serve, model):
    essays = [*many(limits.ESSAYS - 1), {"id": "long", "text": "garden, " * (limits.ESSAY_CHARACTERS // 8)}]
    assert len(serve(model).post("/v1/score", json={"essays": essays}).json()["scores"]) == limits.ESSAYS


@pytest.mark.parametrize(
    ("content", "headers", "status", "detail"),
    [
        (b'{"essays": [', JSON, 422, "the body is not JSON"),
        (b'{"essays": ["caf\xe9"]}', JSON, 400, "UTF-8"),
        (b"[" * 100_000, JSON, 400, "nested too deeply"),
        (b"", {}, 422, "the body: field required"),
        (b'{"essays": []}', {"content-type": "Application/x+JSON; charset=utf-8"}, 200, "scores"),
        (b'{"essays": []}', {"content-type": "text/plain"}, 415, "Content-Type: application/json"),
        (b" " * (limits.BODY_BYTES + 1), JSON, 413, "limit of 10 MB"),
        ([b" " * limits.BODY_BYTES, b" "], JSON, 413, "limit of 10 MB"),
        (rb'{"essays": [{"id": 1, "text": "A cut emoji \ud83d"}]}', JSON, 200, "estimate"),
        (b'\xef\xbb\xbf{"essays": []}', JSON, 200, "scores"),
    ],
    ids=[
        "cut short",
        "not UTF-8",
        "deep",
        "none",
        "a kind of JSON",
        "not JSON",
        "declared too large",
        "found too large",
        "half a pair",
        "BOM",
    ],
)
def test_raw_bodies(content, headers, status, detail, serve, model):
    answer = serve(model).post("/v1/score", content=content, headers=headers)
    assert (answer.status_code, detail in answer.text) == (status, True), answer.text


def test_a_full_queue_asks_for_a_retry(serve, model, monkeypatch):
    monkeypatch.setattr(limits, "WAITING", 0)
    answer = serve(model).post("/v1/score", json={"essays": [ESSAY]})
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")


def test_a_failure_is_logged_without_the_essay(serve, model, monkeypatch, caplog):
    def fail(text):
        raise KeyError(text)

    monkeypatch.setattr("equimark.web.submitted.normalise", fail)
    answer = serve(model).post("/v1/score", json={"essays": [ESSAY]})
    assert answer.status_code == 500
    assert "KeyError" in caplog.text
    assert "garden" not in caplog.text + answer.text


def test_the_reference_needs_no_other_server(serve):
    client = serve()
    page = client.get("/docs").text
    assert set(client.get("/openapi.json").json()["paths"]) == {"/health", "/v1/score", "/v1/model", "/v1/adjust"}
    assert all(words in page for words in ("/v1/adjust", "10 MB", "At most 1,000 entries"))
    for address in re.findall(r'(?:href|src)="([^"#]+)"', page):
        assert re.match("/(?!/)", address)
        assert client.get(address).status_code == 200


def test_the_manuals_requests_work_and_its_limits_are_right(serve, model):
    manual = (Path(__file__).parents[2] / "docs" / "serve.md").read_text(encoding="utf-8")
    requests = re.findall(r"curl http://[^/]+(/\S+) [^\n]*\\\n +-d '(.*?)'\n", manual, flags=re.DOTALL)
    assert [serve(model).post(path, content=body, headers=JSON).status_code for path, body in requests] == [200, 200]
    stated = (limits.ESSAYS, limits.EXPLAINED, limits.ESSAY_CHARACTERS, limits.RATINGS, limits.LEVELS, limits.WAITING)
    assert [number for number in stated if f"| {number:,} |" not in manual] == []


@pytest.mark.parametrize("mode", list(GenerationMode), ids=lambda mode: mode.value)
@pytest.mark.parametrize("path", ["/v1/score", "/v1/adjust"])
def test_requests_drawn_from_the_schema_meet_no_server_error(path, mode, model, tmp_path):
    schema = schemathesis.openapi.from_asgi("/openapi.json", create_app(model, Store(tmp_path)), headers=HOST)
    wanted = [checks.not_a_server_error, checks.status_code_conformance, checks.response_schema_conformance]
    statuses = set()

    @given(schema[path]["POST"].as_strategy(mode))
    @settings(max_examples=40, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def ask(case):
        statuses.add(case.call_and_validate(headers=HOST, checks=wanted).status_code)

    ask()
    assert (200 if (path, mode) == ("/v1/score", GenerationMode.POSITIVE) else 422) in statuses
    for other in ("/health", "/v1/model"):
        schema[other]["GET"].Case().call_and_validate(headers=HOST, checks=wanted)


def test_odd_but_readable_ratings_meet_no_server_error(serve):
    """What is drawn from the schema seldom reaches the rater model."""
    client, statuses = serve(), []
    values = {"id": [1, 2, 3, "007"], "rater": ["A", "B", "NA"], "score": [0, 1, 2, 3, "2", 2.5]}
    extras = {"item": ["a", "b"], "prompt": [1, 2], "time": [1, 2, "2026-01-31", ""]}

    @given(st.data(), st.sampled_from(["gmfrm", "steps", "mfrm"]), st.sampled_from([None, "0:3:0.5"]))
    @settings(max_examples=25, phases=[Phase.generate])
    def ask(data, rater_model, scale):
        roles = values | {role: extras[role] for role in extras if data.draw(st.booleans())}
        rating = st.fixed_dictionaries({role: st.sampled_from(own) for role, own in roles.items()})
        body = {"ratings": data.draw(st.lists(rating, min_size=1, max_size=12)), "model": rater_model, "scale": scale}
        statuses.append(client.post("/v1/adjust", json=body).status_code)
        assert statuses[-1] in (200, 422)

    ask()
    assert statuses.count(200) >= 5


def test_a_models_only_prompt_may_be_left_out_whatever_the_other_essays_say(serve):
    client = serve(em.train(essay_table(30)[["id", "text", "score"]].assign(prompt="p"), scorer="linear"))
    essays = [ESSAY, ESSAY | {"id": "b", "prompt": "p"}, ESSAY | {"id": "c", "prompt": "q"}]
    scores = client.post("/v1/score", json={"essays": essays}).json()["scores"]
    assert [row["score"] is None for row in scores] == [False, False, True]
    assert client.post("/v1/score", json={"essays": [ESSAY]}).json()["scores"] == scores[:1]
