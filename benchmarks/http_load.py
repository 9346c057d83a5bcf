"""Load on `equimark serve`: 32 clients on loopback, against a server that this starts. For speed.md.

EQUIMARK_DATA=... python benchmarks/http_load.py [--bad] [--seconds 15] [--train N]
"""

import argparse
import http.client
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import http_bad_load
import numpy as np
import pandas as pd
import psutil
from command import data_folder, markdown

import equimark as em

CLIENTS, BATCHES, MOST_GROWTH = 32, (1, 20), 0.05
HEADER = ["Essays a request", "Requests", "Errors", "Essays/s", "Median latency", "95%", "99%", "Memory by quarter, MB"]

_serial = itertools.count()


def fresh(text: str) -> str:
    """The same words with other spacing, so that the server's cache of recent essays never holds them."""
    first, *words = text.split(" ")
    number = next(_serial)
    return first + "".join(("\n" if number >> place & 1 else " ") + word for place, word in enumerate(words))


def client(port: int, texts: list[str], size: int, seed: int, end: float) -> list[tuple[float, list[str], list | None]]:
    """Each request's seconds, essays and estimates. A failed one has no estimates."""
    connection, rng, done = http.client.HTTPConnection("127.0.0.1", port, timeout=60), np.random.default_rng(seed), []
    while time.perf_counter() < end:
        sent = [fresh(texts[row]) for row in rng.integers(len(texts), size=size)]
        body = json.dumps({"essays": [{"id": n, "text": text} for n, text in enumerate(sent)]}).encode()
        start = time.perf_counter()
        try:
            connection.request("POST", "/v1/score", body, {"Content-Type": "application/json"})
            estimates = [row["estimate"] for row in json.load(connection.getresponse())["scores"]]
        except (OSError, http.client.HTTPException, ValueError, KeyError):
            estimates = None
            connection.close()
        done.append((time.perf_counter() - start, sent, estimates))
    connection.close()
    return done


def load(server: psutil.Process, port: int, model: em.Model, texts: list[str], size: int, seconds: float) -> tuple:
    """A row of the table, and whether it passes."""
    start, memory = time.perf_counter(), []
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, port, texts, size, seed, start + seconds) for seed in range(CLIENTS)]
        while time.perf_counter() < start + seconds:
            memory.append(sum(own.memory_info().rss for own in [server, *server.children()]) / 1e6)
            time.sleep(0.1)
    took = time.perf_counter() - start
    done = [request for each in clients for request in each.result()]
    errors = sum(estimates is None for _, _, estimates in done)
    for _, sent, estimates in (each.result()[-1] for each in clients):
        expected = model.score(pd.DataFrame({"id": range(size), "text": sent}))["estimate"]
        errors += estimates is not None and not np.allclose(estimates, expected)
    quarters = [np.median(part) for part in np.array_split(memory, 4)]
    latency = [f"{1000 * s:,.0f} ms" for s in np.percentile([request[0] for request in done], (50, 95, 99))]
    row = [size, f"{len(done):,}", errors, f"{len(done) * size / took:,.0f}", *latency]
    passes = not errors and quarters[3] <= quarters[1] * (1 + MOST_GROWTH)
    return [*row, ", ".join(f"{mb:.0f}" for mb in quarters)], passes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="of each run")
    parser.add_argument("--train", type=int, help="learn from only so many essays")
    parser.add_argument("--bad", action="store_true", help="time /health under bad load instead")
    options = parser.parse_args()
    essays = pd.read_csv(data_folder() / "asap" / "essays.csv.gz").query("prompt == 1")
    marked, texts = essays.query("fold != 0")[: options.train], essays.query("fold == 0")["text"].tolist()
    model = em.train(marked[["text", "score"]])
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model"))
        command = [sys.executable, "-m", "equimark", "serve", "model", "--port", "0", "--data-dir", "store"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
                client(port, texts, 20, 0, time.perf_counter() + 1)
                process = psutil.Process(server.pid)
                if options.bad:
                    runs = http_bad_load.runs(process, port, texts, options.seconds)
                else:
                    runs = [load(process, port, model, texts, n, options.seconds) for n in BATCHES]
            finally:
                server.terminate()
    print(markdown(http_bad_load.HEADER if options.bad else HEADER, [row for row, _ in runs]))
    print(
        f"\n{options.seconds:g} s a row; {len(marked):,} training essays; {psutil.cpu_count()} cores, clients included."
    )
    sys.exit(None if all(passes for _, passes in runs) else "there were errors, or memory grew, or /health was slow")


if __name__ == "__main__":
    main()
