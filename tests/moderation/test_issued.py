"""The marks that `adjust` issues, checked against what a spreadsheet gives and against simulated raters."""

import json
import re
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest

import equimark as em

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")

TOPS = {"Content": 18, "Language": 12, "Vocabulary": 6}
RUBRIC = {
    "grades": "C=20,B=27,A=34",
    "criteria": [{"name": name, "scale": f"0:{top}", "weight": 1 + (top == 6)} for name, top in TOPS.items()],
}
LENIENCY = {"Kim": -0.1, "Lou": 0.1, "Max": 0.0}


def school(seed=0, moderated=6, size=20, shift=0.0, prefix=""):
    """Three streamed classes, marked by criterion by their own teachers. Nia marks a few of each again."""
    rng, rows = np.random.default_rng(seed), []
    for stream, (teacher, lenient) in enumerate(LENIENCY.items()):
        for pupil, quality in enumerate(np.clip(rng.normal(0.45 + 0.1 * stream, 0.15, size), 0, 1)):
            for rater, bias in [(teacher, lenient), ("Nia", 0.0)][: 1 + (pupil < moderated)]:
                shares = quality + bias + shift + rng.normal(0, 0.03) + rng.normal(0, 0.04, 3)
                marks = np.clip(np.round(shares * list(TOPS.values())), 0, list(TOPS.values()))
                rows.append([f"{prefix}P{stream}{pupil:02}x", rater, *marks, 42 * quality])
    table = pd.DataFrame(rows, columns=["id", "rater", *TOPS, "deserved"])
    return table.drop(columns="deserved"), table.groupby("id")["deserved"].first()


def scores(marks, **options):
    return em.adjust(marks, compare=False, **options).scores.set_index("id")


def long(*rows):
    return pd.DataFrame(rows, columns=["id", "rater", "score"])


@pytest.fixture(scope="module")
def panel():
    return em.adjust(school()[0], rubric=RUBRIC, standard="nia", statements=True, compare=False)


def test_the_total_has_the_rubrics_weights_and_the_grade_follows_the_mark(panel):
    marks, deserved = school()
    found = panel.scores.set_index("id")
    totals = marks["Content"] + marks["Language"] + 2 * marks["Vocabulary"]
    assert found["raw_total"].to_dict() == totals.groupby(marks["id"]).mean().to_dict()
    assert np.allclose(found["raw_total"] + found["correction"], found["moderated"])
    for mark, grade in (("moderated", "grade"), ("raw_total", "raw_grade")):
        expected = pd.cut(found[mark], [-1, 20, 27, 34, 99], right=False, labels=["below C", "C", "B", "A"])
        assert found[grade].tolist() == expected.tolist()
    assert (found["moderated"] - deserved).std() < 0.6 * (found["raw_total"] - deserved).std()
    assert panel.summary["grades_changed"] == (found["grade"] != found["raw_grade"]).sum() > 0
    assert panel.summary["classification"]["accuracy"] == pytest.approx(found["grade_chance"].mean())
    assert panel.raters.set_index("rater")["moderation"]["Nia"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_from_the_same_raters_the_order_of_totals_stands_and_the_ends_stay(seed):
    marks, _ = school(seed)
    ends = [[f"{rater} {end}", rater, *(end * np.array([18, 12, 6]))] for rater in LENIENCY for end in (0, 1)]
    marks = pd.concat([marks, pd.DataFrame(ends, columns=marks.columns)], ignore_index=True)
    found = scores(marks, rubric=RUBRIC)
    for _, own in found.groupby(marks.groupby("id")["rater"].agg(tuple)):
        assert own.sort_values("raw_total")["moderated"].is_monotonic_increasing
        assert (own.groupby("raw_total")["moderated"].nunique() == 1).all()
    assert found["moderated"][[row[0] for row in ends]].tolist() == [0, 42] * 3


def test_when_everyone_marks_everything_the_marks_are_the_raw_means():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.integers(1, 5, (30, 3)) + np.arange(3), columns=["Ann", "Bob", "Cy"])
    found = scores(wide.rename_axis("id").reset_index())
    assert np.allclose(found["moderated"], wide.mean(axis=1), atol=1e-9)


def test_in_a_contest_the_totals_winner_stands_and_the_models_other_one_is_named():
    steady = np.r_[np.arange(28) // 4 + 1, 8, 9]
    erratic = np.r_[np.random.default_rng(0).integers(1, 11, 28), 10, 4]
    wide = pd.DataFrame(
        {"id": [f"E{n}" for n in range(30)], "Ann": steady, "Bob": steady, "Cy": steady, "Dee": erratic}
    )
    with pytest.warns(em.EquimarkWarning, match="The marks put E28, E29 .* adjusted scores put E29, E28"):
        assert scores(wide)["moderated"].idxmax() == "E28"


@pytest.mark.parametrize("standard", [None, "Kim"])
def test_unlinked_classes_keep_their_marks_and_the_report_names_scripts_to_mark_again(standard):
    marks, _ = school(moderated=0)
    panel = em.adjust(marks, rubric=RUBRIC, standard=standard)
    assert not panel.scores["correction"].any()
    again = panel.table("mark_again").merge(panel.scores, on="id")
    assert again.groupby("marked_by").size().to_dict() == dict.fromkeys(LENIENCY, 5)
    assert (again.groupby("marked_by")["raw_total"].agg(np.ptp) > 8).all()
    assert all(essay in panel.report().html() for essay in again["id"])
    assert np.isnan(panel.summary["reliability"])


def test_an_observer_is_measured_and_changes_nothing(panel):
    marks, _ = school()
    machines = [marks.assign(rater=name, Content=(marks["Content"] - 5).clip(0)) for name in ("A", "B", "C", "D")]
    everyone = pd.concat([marks, *(own[marks["rater"] != "Nia"] for own in machines)])
    watched = em.adjust(everyone, rubric=RUBRIC, standard="Nia", observer=list("ABCD"), compare=False)
    pd.testing.assert_frame_equal(watched.scores, panel.scores)
    raters = watched.raters.set_index("rater")
    assert raters["observer"].to_dict() == {name: name in "ABCD" for name in raters.index}
    assert raters["mean_gap"]["A"] == pytest.approx(-5, abs=0.5)
    assert "harsh" in raters["diagnosis"]["A"]


@pytest.mark.parametrize(("rule", "expected"), [("mean", [7, 4, 6]), ("closest", [9.5, 4, 6]), ("last", [9, 4, 6])])
def test_a_third_markers_rule(rule, expected):
    marks = long(
        *[("far", "Ann", 2), ("far", "Bob", 10), ("far", "Cy", 9), ("two", "Ann", 3), ("two", "Bob", 5)],
        *[("tie", "Ann", 2), ("tie", "Bob", 10), ("tie", "Cy", 6)],
    )
    assert scores(marks, resolve=rule, scale="0:12")["raw_total"].tolist() == expected


def test_the_last_marker_is_the_latest_in_time():
    marks = long(("a", "Cy", 9), ("a", "Ann", 2), ("a", "Bob", 10), ("b", "Ann", 3))
    assert scores(marks.assign(time=[2, 1, 1, 1]), resolve="last")["raw_total"]["a"] == 9


def test_self_marks_can_be_left_out():
    names = ["Ada", "Bo", "Cy", "Di"]
    marks = long(*((a, b, 7 if a == b else 2 + at) for at, a in enumerate(names) for b in names))
    with pytest.warns(em.EquimarkWarning, match="own writer.*drop_self_marks=True"):
        assert scores(marks)["raw_total"]["Ada"] == 3.25
    assert scores(marks, drop_self_marks=True)["raw_total"].tolist() == [2, 3, 4, 5]
    by_number = marks.assign(author=marks["id"].str.upper(), id=marks["id"].factorize()[0])
    found = scores(by_number, drop_self_marks=True, keep="author", columns={"id": "id"})
    assert found["raw_total"].tolist() == [2, 3, 4, 5]


def test_a_further_facet_is_corrected_for():
    rng = np.random.default_rng(0)
    quality, rows = rng.integers(5, 15, 90), []
    for essay, mark in enumerate(quality):
        for session in [["am"], ["pm"], ["am", "pm"]][essay % 3]:
            rows.append((essay, "ABCD"[rng.integers(4)], session, mark - 3 * (session == "pm") + rng.integers(-1, 2)))
    marks = pd.DataFrame(rows, columns=["id", "rater", "session", "score"])
    panel = em.adjust(marks, column={"facet": "session"}, scale="0:20", compare=False)
    assert np.ptp(panel.table("facets")["effect"]) == pytest.approx(3, abs=0.4)
    for column in ("moderated", "adjusted"):
        by_sessions = (panel.scores[column] - quality).groupby(np.arange(90) % 3).mean()
        assert np.ptp(by_sessions) < (0.5 if column == "moderated" else 1)


def test_raters_who_share_out_the_criteria_give_the_plain_total():
    marks = school(moderated=0)[0].melt(["id", "rater"], var_name="criterion", value_name="score")
    found = scores(marks.assign(rater=marks["criterion"] + " marker"), rubric=RUBRIC)
    totals = (marks["score"] * marks["criterion"].map(TOPS).map({18: 1, 12: 1, 6: 2})).groupby(marks["id"]).sum()
    assert np.allclose(found["raw_total"], totals[found.index])
    assert not found["correction"].any()
    assert found["grade_chance"].isna().all()


@pytest.mark.parametrize(("rule", "content"), [("mean", 40 / 3), ("closest", 16), ("last", 16)])
def test_a_third_marker_of_one_criterion_is_compared_and_counted_on_that_alone(rule, content):
    rows = [(f"e{n}", rater, n, n % 12, n % 6) for n in range(3, 17) for rater in ("Ann", "Bob")]
    rows += [("x", "Ann", 16, 4, 2), ("x", "Bob", 8, 4, 2), ("x", "Cy", 16, None, None)]
    marks = pd.DataFrame(rows, columns=["id", "rater", *TOPS])
    panel = em.adjust(marks, rubric=RUBRIC, resolve=rule, compare=False)
    found = panel.marks.set_index("id").loc["x"]
    assert found["raw_total"] == pytest.approx(content + 4 + 2 * 2)
    assert abs(found["correction"]) < 1.5
    assert "The marks for each criterion are averaged" in panel.statement("x").html()


def test_a_session_that_goes_with_the_rater_leaves_the_standard_whole():
    marks, _ = school(moderated=10)
    marks.loc[marks["rater"] == "Nia", "Content"] -= marks["Content"].clip(upper=4)
    plain = scores(marks, rubric=RUBRIC, standard="Nia")
    marks["session"] = np.where(marks["rater"] == "Nia", "pm", "am")
    with pytest.warns(em.EquimarkWarning, match="in one session, so the two can't be told apart"):
        found = scores(marks, rubric=RUBRIC, standard="Nia", column={"facet": "session"})
    assert found["moderated"].equals(plain["moderated"])


def test_a_moderator_who_gives_one_mark_to_all_is_weak_evidence_and_squeezes_no_class():
    marks = school()[0].rename(columns={"Content": "score"})[["id", "rater", "score"]]
    marks.loc[marks["rater"] == "Nia", "score"] = 10
    panel = em.adjust(marks, scale="0:18", standard="Nia", compare=False)
    assert panel.raters.set_index("rater")["moderation_se"].drop("Nia").min() > 0.3
    own = panel.scores.query("n_ratings == 1")
    assert own["moderated"].std() > 0.6 * own["raw_total"].std()


def test_an_observer_may_leave_a_guessed_scale_or_a_criterion():
    marks = long(*((n, rater, 1 + n % 4 + gap) for n in range(12) for rater, gap in (("A", 0), ("B", 0), ("C", 1.5))))
    assert em.adjust(marks, observer="C", compare=False).raters["offset"].iloc[-1] == 1.5
    marks, _ = school()
    partial = marks[marks["rater"] == "Kim"].assign(rater="Model", Language=None)
    with pytest.warns(em.EquimarkWarning, match="observer Model gave no whole marking"):
        panel = em.adjust(pd.concat([marks, partial]), rubric=RUBRIC, observer="Model", compare=False)
    assert panel.raters["observer"].tolist() == [False] * 4 + [True]


def test_a_statement_states_no_guessed_maximum_and_no_raters_name():
    marks = school()[0].rename(columns={"Content": "score"})[["id", "rater", "score"]]
    marks = marks.assign(Name="Dr " + marks["rater"], rater=marks["rater"].str[0])
    with pytest.warns(em.EquimarkWarning, match="scale is guessed"):
        page = em.adjust(marks, keep="Name", compare=False).statement("P019x").html()
    assert "out of" not in page
    assert "Kim" not in page


def test_the_gradebook_reads_moderated_marks_on_the_scale_that_they_were_issued_on(tmp_path):
    em.adjust(long(("a", "Kim", 2), ("b", "Kim", 6), ("c", "Kim", 5)), scale="6:1", output=tmp_path / "out")
    path = tmp_path / "out" / "scores.csv"
    assert em.gradebook(path, {"c": 4}, grades="pass=4").table["grade"].tolist() == ["pass", "below pass", "pass"]
    with pytest.raises(em.DataError, match="19"):
        em.gradebook(path, {"c": 19})


def test_an_observers_marks_resolve_no_discrepancy():
    marks = long(("a", "Ann", 2), ("a", "Bob", 9), ("a", "Model", 5), ("b", "Ann", 4), ("b", "Bob", 6))
    assert em.plan(marks, ["Cy"], ratings=marks, discrepancy=3, observer="model").table["id"].tolist() == ["a"]


def test_a_missing_criterion_is_not_taken_for_zero():
    marks, _ = school()
    marks.loc[marks["id"] == "P019x", "Language"] = np.nan
    with pytest.warns(em.EquimarkWarning, match="1 essay lacks a mark.*P019x has none for Language"):
        found = scores(marks, rubric=RUBRIC)
    assert found.index[found["moderated"].isna()].tolist() == ["P019x"]
    assert found["grade"]["P019x"] == ""


def test_headers_give_the_rubric_and_low_boundaries_stay_those_of_the_mean():
    marks = school()[0].rename(columns={name: f"{name} /{top}" for name, top in TOPS.items()})
    found = scores(marks, grades="C=18,B=24")
    assert np.allclose(found["raw_total"], 3 * found["raw_mean"])
    with pytest.warns(em.EquimarkWarning, match="for the mean mark"):
        assert scores(marks, grades="C=6,B=8")["grade"].equals(found["grade"])


def test_a_downward_scale_mirrors_an_upward_one():
    marks = school()[0].rename(columns={"Content": "score"})[["id", "rater", "score"]]
    up = em.adjust(marks, scale="0:18", grades="B=8,A=12", compare=False)
    down = em.adjust(marks.assign(score=18 - marks["score"]), scale="18:0", grades="B=10,A=6", compare=False)
    assert np.allclose(up.scores["moderated"], 18 - down.scores["moderated"], atol=0.011)
    assert up.scores["grade"].equals(down.scores["grade"])
    assert np.allclose(up.scores["grade_chance"], down.scores["grade_chance"], atol=0.01)
    assert up.report().findings[0].headline == down.report().findings[0].headline


def test_rounded_scores_are_counted_as_a_spreadsheet_counts_them():
    marks = school()[0].rename(columns={"Content": "score"})[["id", "rater", "score"]]
    panel = em.adjust(marks, compare=False)
    rounded = panel.scores[["raw_mean", "moderated"]].map(lambda x: Decimal(str(x)).quantize(1, ROUND_HALF_UP))
    assert panel.summary["grades_changed"] == (rounded["raw_mean"] != rounded["moderated"]).sum() > 10


def test_benchmark_scripts_carry_the_standard_to_a_year_of_kinder_marking(tmp_path):
    first, _ = school(1, moderated=20)
    em.adjust(first, rubric=RUBRIC, output=tmp_path / "first", compare=False)
    second, deserved = school(2, moderated=20, shift=0.1, prefix="new ")
    ids = first["id"].unique()[::3]
    again = school(1, moderated=20, shift=0.1)[0].query("id in @ids")
    options = {"rubric": RUBRIC, "anchor": tmp_path / "first"}
    with pytest.warns(em.EquimarkWarning, match="more lenient"):
        drift = (scores(second, **options)["moderated"] - deserved).mean()
    found = scores(pd.concat([second, again]), benchmarks=pd.DataFrame({"id": ids}), **options)
    assert drift > 3.5
    assert abs((found["moderated"] - deserved).mean()) < drift / 5
    assert sorted(found.index[found["benchmark"]]) == sorted(ids)
    with pytest.raises(em.DataError, match="no mark for 1 script: new P000x"):
        scores(second, benchmarks=second[:1], **options)


def test_an_anchor_in_the_first_format_still_corrects_a_rater_who_marks_alone(tmp_path):
    marks = school(moderated=20)[0].rename(columns={"Content": "score"})[["id", "rater", "score"]]
    first = em.adjust(marks, scale="0:18", compare=False)
    old = em.Panel({}, earlier=first.anchors())
    alone = long(("a", "Kim", 8), ("b", "Lou", 8))
    assert np.allclose(scores(alone, anchor=old)["correction"], scores(alone, anchor=first)["correction"], atol=0.7)
    assert scores(alone, anchor=old)["correction"].round().abs().min() >= 1


def test_a_statements_lines_add_up_and_it_names_nobody_else(panel, tmp_path):
    panel.save(tmp_path / "out")
    found = panel.scores.set_index("id")
    assert {path.stem for path in (tmp_path / "out" / "statements").iterdir()} == set(found.index)
    for essay, row in found.iterrows():
        page = (tmp_path / "out" / "statements" / f"{essay}.html").read_text(encoding="utf-8")
        *lines, mark = (Decimal(n.replace("−", "-")) for n in re.findall(r'<td class="number">(.+?)<', page))
        assert (sum(lines), lines[0]) == (mark, row["raw_total"])
        assert float(mark) == row["moderated"]
        assert f"your grade is {row['grade']}." in page
        assert set(re.findall(r"P\d{3}x|Kim|Lou|Max|Nia", page)) == {essay}
    named = em.adjust(school()[0], rubric=RUBRIC, statements=True, name_raters=True, compare=False)
    assert "Correction for Kim" in named.statement("P000x").html()
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["classification"]["consistency"] > 0.5


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        (["--standard", "Nina"], 1, "marks.csv: --standard names 'Nina', who is not a rater here. They are Kim"),
        (["--observer", "Kim", "--observer", "GPT"], 1, "--observer names 'GPT'"),
        (["--observer", "Kim", "--standard", "Kim"], 2, "both the standard and an observer"),
        (["--resolve", "median"], 2, "mean, closest"),
        (["--benchmarks", "marks.csv"], 2, "pass --anchor"),
        (["--column", "facet=sitting"], 1, "no column 'sitting'"),
    ],
)
def test_a_wrong_option_is_named_and_nothing_is_written(run, tmp_path, monkeypatch, options, code, said):
    monkeypatch.chdir(tmp_path)
    school()[0].to_csv("marks.csv", index=False)
    assert said in " ".join(run("adjust", "marks.csv", "-o", "out", *options, code=code).err.split())
    assert [path.name for path in tmp_path.iterdir()] == ["marks.csv"]


@pytest.mark.parametrize("name", ["ellipse/ratings.csv", "ratings/wind_writing.csv", "ratings/uto_rubric.csv"])
def test_real_marks_as_criteria_and_as_totals_agree(real_data, name):
    ratings = em.read_ratings(real_data / name)
    table, n = ratings.table, ratings.table["item"].nunique()
    table = table[table.groupby(["id", "rater"])["score"].transform("size") == n]
    totals = table.groupby(["id", "rater"], sort=False)["score"].sum().reset_index()
    cuts = np.quantile(totals.groupby("id")["score"].mean(), [0.25, 0.5, 0.75]) + 0.2
    by_criterion, by_total = (
        em.adjust(
            em.Ratings(own),
            grades=",".join(f"{k}={cut / per}" for k, cut in zip("CBA", cuts, strict=True)),
            compare=False,
        )
        for own, per in ((table.reset_index(drop=True), n), (totals, 1))
    )
    assert by_criterion.summary["reliability"] == pytest.approx(by_total.summary["reliability"], abs=0.02)
    assert (by_criterion.scores["grade"] == by_total.scores["grade"]).mean() > 0.97


def test_real_essays_with_top_marks_from_both_raters_keep_the_top_grade(real_data):
    found = scores(real_data / "ellipse" / "ratings.csv", columns={"score": "overall"}, grades="B=3.5,A=4.5")
    assert found.loc[found["raw_mean"] == 5, "grade"].tolist() == ["A"] * 39


def test_the_report_opens_with_raters_who_order_the_essays_in_opposite_ways():
    marks = long(*((n, rater, mark) for n in range(24) for rater, mark in (("Ann", 1 + n % 6), ("Bob", 6 - n % 6))))
    first = em.adjust(marks, compare=False).report().findings[0]
    assert first.headline == "Ann and Bob order the essays in opposite ways."
