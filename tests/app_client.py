"""A project of the web app, through its routes."""

import io
import time
from pathlib import Path

import pandas as pd


class Project:
    def __init__(self, client, key=None):
        self.client = client
        self.key = key or client.post("/_app/projects", json={"name": "Year 9"}).json()["id"]

    def send(self, method, path="", status=200, **options):
        answer = self.client.request(method, f"/_app/projects/{self.key}{path}", **options)
        assert answer.status_code == status, answer.text
        return answer

    def get(self, path=""):
        return self.send("GET", path).json()

    def upload(self, path, *files, status=200):
        pairs = [(file.name, file.read_bytes()) if isinstance(file, Path) else file for file in files]
        return self.send("POST", f"{path}/upload", status, files=[("files", pair) for pair in pairs])

    def finish(self):
        while (job := self.get()["job"])["active"]:
            time.sleep(0.02)
        return job

    def score(self, *files):
        self.upload("/piles", *files)
        path = f"/piles/{self.get()['piles'][-1]['id']}"
        self.send("POST", f"{path}/score", json={})
        assert self.finish()["state"] == "done"
        return path

    def gradebook(self, pile):
        content = self.send("GET", f"{pile}/download/gradebook.csv").content
        return pd.read_csv(io.BytesIO(content), dtype={"id": str}).set_index("id")
