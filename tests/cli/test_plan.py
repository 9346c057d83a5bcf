import pandas as pd
import pytest

from equimark.simulate.ratings import simulate_ratings


@pytest.fixture
def essays(tmp_path):
    table = pd.DataFrame(
        {"id": [f"E{j:04}" for j in range(1, 61)], "text": "A short essay.", "tutor": ["R01", "R02", "R03"] * 20}
    )
    table.to_csv(tmp_path / "essays.csv", index=False)
    return tmp_path / "essays.csv"


def test_plan_deals_around_conflicts(run, essays, tmp_path):
    (tmp_path / "conflicts.csv").write_text("id,rater\nE0001,R04\n")
    options = ("--not-by", "tutor", "--conflicts", tmp_path / "conflicts.csv")
    said = run("plan", essays, "--raters", "R01, R02,R03,R04", "-o", tmp_path / "plan.csv", *options).out
    plan = pd.read_csv(tmp_path / "plan.csv")
    assert "120 ratings" in said
    assert (plan["rater"] != plan["tutor"]).all()
    assert set(plan.query("id == 'E0001'")["rater"]) == {"R02", "R03"}


@pytest.mark.parametrize("text", ["Lee, Ann\n007\n", "rater\nLee, Ann\n007\n", 'school,rater\nN,"Lee, Ann"\nS,007\n'])
def test_the_raters_may_be_in_a_file(run, essays, tmp_path, text):
    (tmp_path / "raters.csv").write_text(text)
    run("plan", essays, "--raters", tmp_path / "raters.csv", "-o", tmp_path / "plan.csv")
    assert set(pd.read_csv(tmp_path / "plan.csv", dtype=str)["rater"]) == {"Lee, Ann", "007"}


def test_plan_lists_extra_ratings(run, essays, tmp_path):
    simulate_ratings(60, 3, per_essay=1).ratings.table.to_csv(tmp_path / "marks.csv", index=False)
    options = ("--ratings", tmp_path / "marks.csv", "--links", 2, "--near-boundary", 3)
    said = run("plan", essays, "--raters", "R01,R02,R03", "-o", tmp_path / "plan.csv", *options).out
    assert "7 ratings" in said
    assert "4 of them to link" in said


def test_the_marks_may_stand_for_scripts_on_paper(run, tmp_path):
    rows = ["p,1,Ann,3,", "p,1,Ben,9,Cho", "p,2,Ann,4,", "q,1,Ann,5,", "q,1,Ben,5,", "q,2,Ben,2,", "q,2,Cho,5,"]
    marks = tmp_path / "marks.csv"
    marks.write_text("\n".join(["prompt,id,rater,score,parent", *rows]))
    options = ("--ratings", marks, "--discrepancy", 2.5, "--not-by", "parent", "-o", tmp_path / "plan.csv")
    assert "2 of them third marks" in run("plan", marks, "--raters", "Cho,Di", *options).out
    plan = pd.read_csv(tmp_path / "plan.csv")
    assert plan[["prompt", "id", "rater"]].to_numpy().tolist() == [["p", 1, "Di"], ["q", 2, "Di"]]


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (("--raters", "A,B", "--per-essay", 3), 2, "can't give each essay 3 ratings"),
        (("--raters", "A,A"), 2, "repeat A"),
        (("--raters", "missing.txt"), 1, "no such file"),
        (("--raters", "A,B", "--near-boundary", 3), 2, "needs the marks"),
        (("--raters", "A,B", "--moderate", 3), 2, "needs the marks"),
        (("--raters", "A,B", "--discrepancy", 0), 2, "needs the marks"),
        (("--raters", "A,B", "--discrepancy", "nan"), 2, "must be at least 0"),
    ],
)
def test_plan_refuses(run, essays, tmp_path, options, code, message):
    assert message in run("plan", essays, "-o", tmp_path / "plan.csv", *options, code=code).err
