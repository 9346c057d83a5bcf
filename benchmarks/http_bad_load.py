"""How soon `/health` answers while other clients misbehave. `http_load.py --bad` runs it, against its own server."""

import http.client
import json
import select
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import psutil

HEADER = [
    "Load",
    "Clients",
    "Answers",
    "`/health`: median",
    "99%",
    "Longest",
    "CPU after the last has left",
]
SLOW, BETWEEN_PROBES = 0.1, 0.01


@dataclass(frozen=True)
class Load:
    route: str
    body: bytes
    clients: int = 1
    withheld: int = 0
    """Bytes that are promised and never sent."""
    patience: float = np.inf
    """Seconds after which a client leaves."""


def ratings(n: int, raters: int, top: int, key: str = "score") -> bytes:
    """Simulated, three to an essay."""
    rng, essays = np.random.default_rng(0), np.arange(n) // 3
    who = (rng.integers(raters, size=n)[essays] + np.arange(n) % 3) % raters
    marks = np.clip(np.rint(top / 2 + top / 6 * (rng.normal(size=n)[essays] + rng.normal(0, 0.5, n))), 0, top)
    rows = zip(essays.tolist(), who.tolist(), marks.tolist(), strict=True)
    return json.dumps({"ratings": [{"id": e, "rater": r, key: m} for e, r, m in rows], "scale": f"0:{top}"}).encode()


def loads(texts: list[str]) -> dict[str, Load]:
    essays = json.dumps({"essays": [{"id": n, "text": text} for n, text in enumerate(texts[:100])]}).encode()
    return {
        "100,000 ratings with a wrong key": Load("adjust", ratings(100_000, 200, 6, "mark"), 4),
        "100,000 ratings, whose client leaves after 2 s": Load("adjust", ratings(100_000, 200, 6), patience=2),
        "1,000 raters on 0 to 100": Load("adjust", ratings(9_000, 1_000, 100)),
        "Bodies that never finish": Load("score", essays, 300, withheld=1),
        "A full queue, of 100 essays each": Load("score", essays, 300),
    }


def misbehave(port: int, load: Load, end: float) -> list[int | str]:
    """Each answer's status, from asking again and again until the end, at which it leaves."""
    statuses: list[int | str] = []
    headers = {"Content-Type": "application/json", "Content-Length": len(load.body) + load.withheld}
    while time.perf_counter() < end:
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("POST", f"/v1/{load.route}", load.body, headers)
            if not select.select([connection.sock], [], [], max(min(load.patience, end - time.perf_counter()), 0))[0]:
                statuses.append("left")
                continue
            (answer := connection.getresponse()).read()
        statuses.append(answer.status)
        time.sleep(float(answer.getheader("Retry-After", 0)))
    return statuses


def probe(port: int, goes_on: Callable[[], bool]) -> list[float]:
    """Seconds to each answer, on a new connection."""
    seconds = []
    while goes_on():
        start = time.perf_counter()
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/health")
            assert json.load(connection.getresponse())["status"] == "ok"
        seconds.append(time.perf_counter() - start)
        time.sleep(BETWEEN_PROBES)
    return seconds


def cpu_until_idle(server: psutil.Process) -> float:
    def used() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in [server, *server.children()])

    start = latest = used()
    while True:
        time.sleep(0.3)
        before, latest = latest, used()
        if latest - before < 0.02:
            return latest - start


def run(server: psutil.Process, port: int, load: Load, seconds: float) -> tuple[list[object], bool]:
    end = time.perf_counter() + seconds
    with ThreadPoolExecutor(load.clients + 1) as pool:
        probing = pool.submit(probe, port, lambda: time.perf_counter() < end)
        clients = [pool.submit(misbehave, port, load, end) for _ in range(load.clients)]
    probes, statuses = probing.result(), Counter(status for client in clients for status in client.result())
    # A slow probe also counts for those that it has held back.
    held_back = np.concatenate([np.arange(wait, 0, -BETWEEN_PROBES) for wait in probes])
    waits = np.percentile(held_back, (50, 99, 100))
    answers = ", ".join(f"{n:,} × {status}" for status, n in statuses.most_common())
    row = [load.clients, answers, *(f"{1000 * wait:,.0f} ms" for wait in waits), f"{cpu_until_idle(server):.1f} s"]
    return row, waits[1] < SLOW and 500 not in statuses


def runs(server: psutil.Process, port: int, texts: list[str], seconds: float) -> list[tuple[list[object], bool]]:
    """Each load's row of the table, and whether it passes."""
    done = {name: run(server, port, load, seconds) for name, load in loads(texts).items()}
    return [([name, *row], passes) for name, (row, passes) in done.items()]
