import json
import re

import pandas as pd
import pytest

from equimark.simulate.ratings import SimulatedRater, simulate_ratings

NAMES = ["<b>Ann</b>", "=1+1", "$a_$", "../山田", "con", "R7", "r7"]


@pytest.fixture
def marks(tmp_path):
    raters = [SimulatedRater(name) for name in NAMES[:-2]] + [
        SimulatedRater("R7").with_quirk("harsh"),
        SimulatedRater("r7"),
    ]
    table = simulate_ratings(300, raters, periods=3).ratings.table
    table.assign(school=table["id"].str[-1].isin(list("01234")).map({True: "N", False: "S"})).to_csv(
        tmp_path / "marks.csv", index=False
    )
    return tmp_path / "marks.csv"


def test_adjust_writes_the_tables_the_report_and_a_sheet_for_each_rater(run, marks, tmp_path):
    out = tmp_path / "out"
    said = run("adjust", marks, "-o", out, "--grades", "pass=2.5", "--keep", "school").out
    scores, raters = pd.read_csv(out / "scores.csv"), pd.read_csv(out / "raters.csv")
    assert " ".join(scores).startswith("id n_ratings raw_mean adjusted low high theta se panel raw_grade grade school ")
    assert {"rater", "n_ratings", "severity", "severity_se", "consistency", "step_2", "step_5"} < set(raters)
    assert {"infit", "outfit", "panel", "drift"} < set(raters)
    summary = json.loads((out / "summary.json").read_text(encoding="utf-8"))
    assert (summary["converged"], summary["panels"]) == (True, 1)
    assert re.search(r"R7 marks 0\.\d points below the panel", said)
    assert f"changes the grade of {(scores['grade'] != scores['raw_grade']).sum()} of 300 essays" in said
    assert {"raters", "scores", "levels", "bias", "comparison"} < set(
        pd.read_excel(out / "tables.xlsx", sheet_name=None, engine="openpyxl")
    )
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Ann" in report
    assert "<b>Ann" not in report
    assert report.index("points below the panel") < report.index("<svg") < report.index("<table")
    sheets = {path.name.lower(): path.read_text(encoding="utf-8") for path in (out / "feedback").iterdir()}
    assert len(sheets) == len(NAMES)
    assert "You mark more harshly" in sheets["r7.html"]
    assert [name for name, text in sheets.items() if "山田" in text] == ["山田.html"]
    run("adjust", marks, "-o", out, code=2)


def test_one_new_essay_is_placed_with_anchor(run, marks, tmp_path):
    said = run("adjust", marks, "-o", tmp_path / "old", "--model", "mfrm", "--method", "ml", "--no-compare").out
    assert "changes the rounded score of" in said
    assert not re.search(r"\bgrade\b", (tmp_path / "old" / "report.html").read_text(encoding="utf-8"))
    (tmp_path / "new.csv").write_text("id,rater,score\n007,R7,3\n")
    run("adjust", tmp_path / "new.csv", "-o", tmp_path / "new", "--anchor", tmp_path / "old")
    scores = pd.read_csv(tmp_path / "new" / "scores.csv", dtype={"id": str})
    assert scores["id"].tolist() == ["007"]
    assert scores["adjusted"][0] > 3.2
    assert "no saved fit" in run("adjust", marks, "-o", tmp_path / "x", "--anchor", tmp_path / "none", code=1).err
    assert "choose from: map, ml, nuts" in run("adjust", marks, "-o", tmp_path / "x", "--method", "em", code=2).err
    assert not (tmp_path / "x").exists()


def test_prompts_are_fitted_apart_and_unlinked_panels_lead_the_report(run, tmp_path):
    linked = simulate_ratings(60, 3).ratings.table.assign(prompt="A")
    alone = simulate_ratings(60, 3, per_essay=1).ratings.table.assign(prompt="B")
    alone = alone.assign(id="b" + alone["id"], score=alone["score"].clip(2, 4))
    pd.concat([linked, alone]).to_csv(tmp_path / "marks.csv", index=False)
    result = run("adjust", tmp_path / "marks.csv", "-o", tmp_path / "out", "--no-compare")
    assert "unlinked panels" in result.out.splitlines()[0]
    assert "Prompt B: No essay was marked by two people" in result.err
    raters = pd.read_csv(tmp_path / "out" / "raters.csv")
    assert raters["prompt"].tolist() == list("AAABBB")
    assert raters["step_5"].isna().tolist() == [False] * 3 + [True] * 3
    assert json.loads((tmp_path / "out" / "summary.json").read_text(encoding="utf-8"))["panels"] == 4
