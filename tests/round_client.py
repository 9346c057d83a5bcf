"""A marking round through its routes, as the coordinator's pages and the markers' desks use them."""

import io

import pandas as pd
from app_client import Project
from samples import essay_table

RUBRIC = {
    "criteria": [
        {"name": "Ideas", "worst": "0", "best": "12", "descriptors": [["0", "Off the task"], ["6", "Clear ideas"]]},
        {"name": "Style", "worst": "0", "best": "6", "step": "0,5", "weight": "2"},
    ],
    "grades": "B=10,A=16",
}
TEACHERS = {"9A": "Ann", "9B": "Ben"}


def pupils(n):
    """Simulated essays in two classes, each with an `ideas` mark that suits it."""
    table = essay_table(n, prefix="P9")
    table["class"] = [list(TEACHERS)[row % 2] for row in range(n)]
    return table.assign(ideas=(2 * table["score"] - 1).astype(int))[["id", "class", "text", "ideas"]]


class Round(Project):
    def table(self, path):
        return pd.read_csv(io.BytesIO(self.send("GET", path).content), dtype={"id": str}, keep_default_na=False)

    def add_essays(self, essays):
        """A table, or pairs of a file's name and its content."""
        if isinstance(essays, pd.DataFrame):
            essays = [("essays.csv", essays.drop(columns="ideas", errors="ignore").to_csv(index=False))]
        self.upload("/files/essays", *essays)

    def start(self, essays, markers=("Ann", "Ben"), moderators=("Mo",), rubric=RUBRIC, **design):
        self.add_essays(essays)
        self.send("PUT", "/round/rubric", json=rubric)
        everyone = [{"name": name, "is_moderator": name in moderators} for name in (*markers, *moderators)]
        usual = {"kind": "classes", "classes": {"column": "class"}, "teachers": TEACHERS, "tolerance": 3, "sample": 4}
        self.send("POST", "/round", json={"markers": everyone, "design": usual | design})
        return self

    @property
    def progress(self):
        return self.get("/round")["progress"]

    def marker(self, name):
        return next(own for own in self.progress["markers"] if own["name"] == name)

    def desk(self, name):
        return Desk(self.client, f"{self.key}.{self.marker(name)['secret']}")

    def job(self, path, **settings):
        self.send("POST", path, json=settings)
        assert (job := self.finish())["state"] == "done", job


class Desk:
    def __init__(self, client, link):
        self.client, self.headers = client, {"authorization": f"Desk {link}"}

    def send(self, method, path="", status=200, **options):
        answer = self.client.request(method, f"/_desk/scripts{path}", headers=self.headers, **options)
        assert answer.status_code == status, answer.text
        return answer.json()

    def scripts(self):
        return {own["number"]: own for own in self.send("GET")["scripts"]}

    def texts(self):
        return {number: self.send("GET", f"/{number}")["text"] for number in self.scripts()}

    def save(self, number, ideas, version=0, status=200, style="2", comment=""):
        body = {"version": version, "marks": {"Ideas": str(ideas), "Style": style}, "comment": comment}
        return self.send("PUT", f"/{number}", status, json=body)

    def mark_the_rest(self, table, shift=0):
        """Each script by its text, as a marker knows it. Gives their IDs."""
        rows, done = table.set_index("text"), []
        for number, own in self.scripts().items():
            if not own["marks"]:
                row = rows.loc[self.send("GET", f"/{number}")["text"]]
                self.save(number, row["ideas"] + shift, comment=f"Shifted by {shift}.")
                done.append(row["id"])
        return done
