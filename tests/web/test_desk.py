"""A marker reaches their own desk and nothing else, and learns nothing there of whose a script is."""

import json
import re

import pytest
from round_client import Desk, Round, pupils
from starlette.routing import Mount

from equimark.web.access import Token
from equimark.web.rounds.records import Script
from equimark.web.rounds.scripts import anonymous_text

SECRET = "a-long-enough-secret"
BEARER = {"authorization": f"Bearer {SECRET}"}
HOLD_NO_DATA = {"/", "/health", "/docs", "/openapi.json", "/desk"}
OF_THE_DESK = {("GET", "/_desk/scripts"), ("GET", "/_desk/scripts/{number}"), ("PUT", "/_desk/scripts/{number}")}


def routes_of(app, prefix=""):
    """Every method and path, whether or not a schema lists it."""
    for route in app.routes:
        if isinstance(route, Mount):
            yield from routes_of(route, prefix + route.path) if route.routes else [("GET", f"{route.path}/*")]
        elif hasattr(route, "original_router"):
            yield from routes_of(route.original_router, prefix + route.include_context.prefix)
        else:
            yield from ((method, prefix + route.path) for method in route.methods - {"HEAD"})


@pytest.mark.parametrize("token", [Token(SECRET), None], ids=["with a token", "without"])
def test_a_markers_link_opens_no_other_route(serve, token):
    client = serve(None, token)
    client.headers.update(BEARER)
    made = Round(client).start(pupils(4))
    ann, routes = made.desk("Ann"), set(routes_of(client.app))
    del client.headers["authorization"]
    assert {("POST", "/v1/score"), ("DELETE", "/_app/projects/{project}"), ("POST", "/_app/demo/round")} < routes
    assert {route for route in routes if route[1].startswith("/_desk")} == OF_THE_DESK
    assert {route for route in routes if route[1].endswith("*")} == {("GET", "/_app/static/*")}
    link = ann.headers["authorization"].split()[1]
    ways = [ann.headers]
    if token:
        ways += [{}, {"cookie": f"{token.cookie[0]}={link}"}, {"authorization": f"Bearer {link}"}]
    for method, pattern in routes - OF_THE_DESK - {("GET", path) for path in (*HOLD_NO_DATA, "/_app/static/*")}:
        path = re.sub(r"\{\w+\}", "1", pattern.replace("{project}", made.key))
        for headers in ways:
            assert client.request(method, path, headers=headers).status_code in (401, 403), (method, pattern)
    assert not any(made.key in client.get(path, headers=ann.headers).text for path in HOLD_NO_DATA)
    assert len(ann.scripts()) == 2


def test_a_link_works_in_its_own_round_until_it_is_revoked(serve):
    client = serve(None, Token(SECRET))
    client.headers.update(BEARER | {"host": "school.test"})
    made, other = (Round(client).start(pupils(4)) for _ in range(2))
    marker, first = made.marker("Ann"), made.desk("Ann")
    first.save(1, 7)
    first.send("GET", "/3", 404)
    made.desk("Mo").save(1, 7, status=404)
    made.send("PUT", f"/round/markers/{marker['desk']}/link", json={"works": False})
    links = (f"{other.key}.{made.marker('Ben')['secret']}", f"{made.key}.", f"{made.key}.None", "", SECRET)
    for desk in (first, *(Desk(client, link) for link in links)):
        for method, path in OF_THE_DESK:
            answer = client.request(method, path.format(number=1), headers=desk.headers, json={})
            assert answer.status_code == 401
    made.send("PUT", f"/round/markers/{marker['desk']}/link", json={"works": True})
    first.send("GET", status=401)
    assert made.desk("Ann").scripts()[1]["marks"]["Ideas"] == "7"
    assert marker["secret"] not in made.send("GET", "/round/log.csv").text


def test_a_desk_is_told_nothing_of_the_pupil_or_of_other_markers(serve):
    table = pupils(40).assign(Name=[f"Zoë Quill{letter}" for letter in "abcdefghij" * 4])
    table["text"] = table["Name"] + ", " + table["id"] + "\n\n" + table["text"] + " Number " + table.index.astype(str)
    made = Round(serve()).start(table, kind="double", teachers={})
    ann, ben, mo = map(made.desk, ("Ann", "Ben", "Mo"))
    order = [int(text.split()[-1]) for text in ann.texts().values()]
    assert sorted(order) == list(range(40)) != order
    for number in range(1, 41):
        ann.save(number, 11, comment="Ann's words")
        ben.save(number, 1, style="5.5")
    made.send("PUT", "/round/thresholds", json={"sample": 1, "tolerance": 1})
    made.send("POST", "/round/third-markings")
    listed, opened = mo.send("GET"), mo.send("GET", "/1")
    assert listed["scripts"] == [{"number": n, "version": 0, "marks": {}, "comment": ""} for n in range(1, 41)]
    assert (set(listed), set(opened)) == (
        {"desk", "marker", "title", "is_closed", "criteria", "scripts"},
        {"text", "is_partly_read"},
    )
    answers = [listed, mo.texts(), mo.save(1, 4), mo.save(1, 5, status=409), mo.save(2, 99, status=422)]
    assert not re.search(
        r"Zoë|Quill|P9\d|9A|essays\.csv|Ann\b|Ben\b|differ by", json.dumps(answers, ensure_ascii=False)
    )


@pytest.mark.parametrize(
    ("names", "text", "shown"),
    [
        (
            ["Núria Novák"],
            "NOVAK, Nuria\nI am Nuria Novak, and I like gardens a lot.",
            "[name]\nI am [name], and I like gardens a lot.",
        ),
        (["Will Rose"], "Title\nWill a rose grow?\nYours, Will", "Title\nWill a rose grow?\nYours, [name]"),
        (["12", "s-20417"], "For 12 days\nI, s-20417, dug.\nEnd", "For 12 days\nI, [name], dug.\nEnd"),
        (["Ana de Souza"], "Title\nSo Ana de Souza says.\nana souza", "Title\nSo [name] says.\n[name]"),
        (["The value of gardens"], "Hi\nThe value of gardens is one of the best.\nBye", None),
        (["佐藤 花子"], "私は佐藤花子です。", "私は[name]です。"),
    ],
)
def test_the_writers_name_is_hidden_in_the_text(names, text, shown):
    assert anonymous_text(Script(id=names[0], text=text, names=names)) == (shown or text)
