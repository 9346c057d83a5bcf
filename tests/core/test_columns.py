"""The declared columns against those that the commands write."""

import shutil
import warnings

import pandas as pd
import pytest

import equimark as em
from equimark.core import columns
from equimark.core.columns import declared
from equimark.files.output.written import read_written

FILES = {
    "SCORES": ["plain.csv", "scores.csv", "download.csv"],
    "GRADEBOOK": ["final.csv", "final-named.csv", "by-criterion.csv"],
    "ADJUSTED": ["raters/scores.csv", "anchored/scores.csv", "linked/scores.csv", "cycle/scores.csv"],
    "RATERS": ["raters/raters.csv", "anchored/raters.csv", "linked/raters.csv", "cycle/raters.csv"],
    "PLAN": ["plan.csv", "extra.csv"],
}


@pytest.fixture(scope="module")
def outputs(written, tmp_path_factory):
    """What the released commands wrote, and outputs with a download, a rubric, an observer and benchmark scripts."""
    folder = shutil.copytree(written, tmp_path_factory.mktemp("columns") / "outputs")
    for number, name in enumerate(("Ada Brook", "Bo Chen"), 311):
        own = folder / "download" / f"{name}_{number}_assignsubmission_file"
        own.mkdir(parents=True)
        (own / "essay.txt").write_text("Our school should have a garden, because plants teach patience.")
    rubric = {"criteria": [{"name": name, "scale": "C,B,A"} for name in ("Ideas", "Style")]}
    marks = pd.DataFrame(
        [(n, rater, "ABC"[n % 3]) for n in range(6) for rater in "XYZ"], columns=["id", "rater", "score"]
    )
    with warnings.catch_warnings(action="ignore"):
        em.score(folder / "model", folder / "download", output=folder / "download.csv")
        first = em.adjust(marks, compare=False)
        em.adjust(marks, anchor=first, benchmarks=marks[:3], observer="Z", output=folder / "cycle")
        totals = em.adjust(marks.rename(columns={"score": "Ideas"}).assign(Style="B"), rubric=rubric, compare=False)
        appeal = pd.DataFrame({"id": ["0"], "Ideas": ["B"], "Style": ["A"]})
        book = em.gradebook(totals.scores, appeal, rubric=rubric).table
    book.loc[:, :"label_Ideas"].to_csv(folder / "by-criterion.csv", index=False)
    return folder


def own_columns(path):
    """Without the kept column, and without those that a gradebook carries over from the scores."""
    names = [name for name in pd.read_csv(path) if name != "class"]
    return names[: names.index("machine_score")] if "machine_score" in names else names


@pytest.mark.parametrize("table", FILES)
def test_what_is_written_is_what_is_declared(table, outputs):
    declarations, seen = getattr(columns, table), set()
    for file in FILES[table]:
        found = {name: declared(name, declarations) for name in own_columns(outputs / file)}
        assert [name for name, column in found.items() if column is None] == [], file
        assert list(found.values()) == sorted(found.values(), key=declarations.index), file
        assert {column for column in declarations if not column.when} <= set(found.values()), file
        cells = read_written(outputs / file, declarations)
        for name, column in found.items():
            assert type(cells[name].tolist()[0]) is column.kind, name
        seen |= set(found.values())
    assert seen == set(declarations)
