"""30 markers save marks at once on a round of 3,000 scripts while a job runs, on loopback. For speed.md.

python benchmarks/round_load.py [--markers 30] [--scripts 3000] [--pause 0.25]
"""

import argparse
import http.client
import json
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy as np
import pandas as pd
import psutil
from command import markdown

from equimark.simulate.essays import simulate_essays

TOPS, MOST_SECONDS, LEAST_DURING_A_JOB = {"Content": 18, "Language": 12, "Vocabulary": 6}, 0.2, 0.9
HEADER = ["Markers", "Scripts", "Saves", "Saves/s", "During a job", "Lost", "Median", "95%", "99%", "Slowest"]


@contextmanager
def served(folder: str) -> Iterator[httpx.Client]:
    """The coordinator's connection to a new server, which is killed at the end without a chance to tidy up."""
    command = [sys.executable, "-m", "equimark", "serve", "--port", "0", "--data-dir", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            hooks = {"response": [httpx.Response.raise_for_status]}
            with httpx.Client(base_url=address, timeout=600, trust_env=False, event_hooks=hooks) as client:
                yield client
        finally:
            server.kill()


def double_marking(client: httpx.Client, texts: list[str], markers: int) -> tuple[str, list[str]]:
    """The project's path, and each marker's link."""
    project = client.post("/_app/projects", json={"name": "Load"}).json()["id"]
    path, essays = (
        f"/_app/projects/{project}",
        pd.DataFrame({"id": [f"E{n}" for n in range(len(texts))], "text": texts}),
    )
    client.post(f"{path}/files/essays/upload", files={"files": ("essays.csv", essays.to_csv(index=False))})
    criteria = [{"name": name, "worst": "0", "best": str(top)} for name, top in TOPS.items()]
    client.put(f"{path}/round/rubric", json={"criteria": criteria})
    names = [{"name": f"Marker {n}"} for n in range(markers)]
    client.post(f"{path}/round", json={"markers": names, "design": {"kind": "double", "tolerance": 6}})
    return path, [f"{project}.{own['secret']}" for own in client.get(f"{path}/round").json()["progress"]["markers"]]


class Marker:
    """Opens a script and saves its marks, as a desk does."""

    def __init__(self, port: int, link: str, ability: dict[str, float], seed: int) -> None:
        self.port, self.link, self.ability, self.rng = port, link, ability, np.random.default_rng(seed)
        self.confirmed: dict[int, dict[str, str]] = {}

    def ask(self, connection: http.client.HTTPConnection, method: str, path: str, body: object = None) -> dict:
        headers = {"Authorization": f"Desk {self.link}", "Content-Type": "application/json"}
        connection.request(method, f"/_desk/scripts{path}", body and json.dumps(body).encode(), headers)
        answer = connection.getresponse()
        if answer.status != 200:
            sys.exit(f"a request got the status {answer.status}: {answer.read().decode()}")
        return json.load(answer)

    def mark(self, share: float, pause: float) -> list[tuple[float, float]]:
        """Mark this share of what is left. Gives the start and the seconds of each save."""
        connection, times = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120), []
        left = [own["number"] for own in self.ask(connection, "GET", "")["scripts"] if not own["marks"]]
        for number in left[: round(share * len(left))]:
            level = 0.55 + 0.15 * self.ability[self.ask(connection, "GET", f"/{number}")["text"]]
            marks = {n: str(round(top * np.clip(self.rng.normal(level, 0.07), 0, 1))) for n, top in TOPS.items()}
            time.sleep(self.rng.uniform(0, 2 * pause))
            start = time.perf_counter()
            self.ask(connection, "PUT", f"/{number}", {"version": 0, "marks": marks, "comment": "Well argued."})
            times.append((start, time.perf_counter() - start))
            self.confirmed[number] = marks
        connection.close()
        return times


def keep_training(client: httpx.Client, path: str, stop: threading.Event) -> list[tuple[float, float]]:
    """Train again and again, and follow the progress as the coordinator's page does. Gives each job's start and end."""
    spans = []
    while not stop.is_set():
        client.post(f"{path}/jobs/train", json={})
        start = time.perf_counter()
        while (job := client.get(path).json()["job"])["active"] and not stop.wait(0.4):
            if round(time.perf_counter() / 0.4) % 5 == 0:
                client.get(f"{path}/round")
        if job["error"]:
            sys.exit(f"the job failed: {job['error']}")
        spans.append((start, time.perf_counter()))
    return spans


def lost_after_a_kill(folder: str, markers: list[Marker]) -> int:
    with served(folder) as client:
        desks = [client.get("/_desk/scripts", headers={"Authorization": f"Desk {own.link}"}).json() for own in markers]
    kept = [{own["number"]: own["marks"] for own in desk["scripts"]} for desk in desks]
    return sum(now[n] != marks for own, now in zip(markers, kept, strict=True) for n, marks in own.confirmed.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--markers", type=int, default=30)
    parser.add_argument("--scripts", type=int, default=3000)
    parser.add_argument("--pause", type=float, default=0.25, help="a marker's mean seconds between two saves")
    options = parser.parse_args()
    abilities = np.random.default_rng(0).normal(size=options.scripts)
    texts = simulate_essays(abilities)
    ability, stop = dict(zip(texts, abilities, strict=True)), threading.Event()
    with tempfile.TemporaryDirectory() as folder:
        with served(folder) as client, ThreadPoolExecutor(options.markers + 1) as pool:
            path, links = double_marking(client, texts, options.markers)
            markers = [Marker(client.base_url.port, link, ability, seed) for seed, link in enumerate(links)]
            list(pool.map(lambda own: own.mark(0.5, 0), markers))  # so that there is something to train on
            training = pool.submit(keep_training, client, path, stop)
            try:
                saves = np.concatenate(list(pool.map(lambda own: own.mark(1, options.pause), markers)))
            finally:
                stop.set()
            spans = training.result()
        lost = lost_after_a_kill(folder, markers)
    starts, seconds = saves.T
    busy = np.any([(start <= starts) & (starts < end) for start, end in spans], axis=0).mean()
    sizes = [f"{n:,.0f}" for n in (options.markers, options.scripts, len(saves), len(saves) / np.ptp(starts))]
    latency = [f"{1000 * own:,.0f} ms" for own in np.percentile(seconds, (50, 95, 99, 100))]
    print(markdown(HEADER, [[*sizes, f"{busy:.0%}", lost, *latency]]))
    print(f"\nA mean pause of {options.pause:g} s; {psutil.cpu_count()} cores, markers included.")
    is_quick = np.percentile(seconds, 95) < MOST_SECONDS
    sys.exit(
        None if not lost and is_quick and busy >= LEAST_DURING_A_JOB else "marks were lost, or slow, or no job ran"
    )


if __name__ == "__main__":
    main()
