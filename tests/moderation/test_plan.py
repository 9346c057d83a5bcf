import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equimark as em
from equimark.core.errors import DataError
from equimark.core.essays import Essays
from equimark.core.grades import Grades
from equimark.core.ratings import Ratings
from equimark.moderation.plan import deal
from equimark.moderation.plan_extra import extra_ratings
from equimark.raters import describe_design
from equimark.simulate.ratings import simulate_ratings

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


def essays(n, **columns):
    return Essays(pd.DataFrame({"id": [f"E{j:04}" for j in range(1, n + 1)], "text": "", **columns}))


def n_panels(table):
    return describe_design(Ratings(table.assign(score=1))).n_panels


@given(st.integers(1, 40), st.integers(1, 12), st.integers(1, 4), st.integers(0, 99))
def test_a_deal_is_even_and_connected_with_the_fewest_ratings(n, n_raters, per_essay, seed):
    per_essay, raters = min(per_essay, n_raters), [f"R{r}" for r in range(n_raters)]
    table = deal(essays(n), raters, per_essay=per_essay, seed=seed).table
    assert not table.duplicated(["id", "rater"]).any()
    assert table["id"].value_counts().min() >= per_essay
    assert len(table) == max(n * per_essay, n + n_raters - 1)
    assert (n_panels(table), table["rater"].nunique()) == (1, n_raters)
    assert np.ptp(table["rater"].value_counts()) <= 1


@pytest.mark.parametrize("per_essay", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_teachers_never_mark_their_own_class_and_loads_stay_even(per_essay, seed):
    teacher = np.repeat(list("ABCD"), [45, 25, 20, 10])
    own = list(zip(essays(100).ids, teacher, strict=True))
    table = deal(essays(100), list("ABCD"), per_essay=per_essay, conflicts=own, seed=seed).table
    assert not set(own) & set(zip(table["id"], table["rater"], strict=True))
    assert np.ptp(table["rater"].value_counts()) <= 1
    assert (n_panels(table), len(table)) == (1, max(100 * per_essay, 103))


def test_each_prompt_is_linked_as_often_as_asked():
    table = deal(essays(80, prompt=["p", "q"] * 40), list("ABCD"), per_essay=1, links=3).table
    assert [(n_panels(part), len(part)) for _, part in table.groupby("prompt")] == [(1, 49)] * 2


def test_conflicts_that_leave_too_little_are_told():
    with pytest.raises(DataError, match="leave 1 rater for the essay E0002"):
        deal(essays(3), list("AB"), conflicts=[("E0002", "A")])
    plan = deal(essays(2), list("AB"), per_essay=1, conflicts=[("E0001", "A"), ("E0002", "B"), ("E0002", "b")])
    assert "conflicts name b" in plan.warnings[0]
    assert "no way to link" in plan.warnings[1]


def test_extra_ratings_link_the_panels_then_settle_doubtful_grades():
    ratings, grades = simulate_ratings(200, 4, per_essay=1).ratings, Grades.parse("pass=3.1")
    raters = ["R01", "R02", "R03", "R04"]
    barred = [(essay, "R02") for essay in essays(150).ids]
    table = extra_ratings(essays(200), raters, ratings, grades=grades, conflicts=barred).table
    assert table["reason"].str.startswith("links").tolist() == [True] * 15 + [False] * 20
    both = pd.concat([ratings.table, table])
    assert n_panels(both) == 1
    assert not both.duplicated(["id", "rater"]).any()
    assert not set(barred) & set(zip(table["id"], table["rater"], strict=True))
    assert set(ratings.table.set_index("id")["score"][table["id"][15:]]) == {3}


def marks(*rows):
    return pd.DataFrame(rows, columns=["id", "rater", "score"])


def school(teachers="ABC", size=21):
    """Each teacher gives the marks 10, 11, ... to a class of their own. A script is named for its teacher and mark."""
    return marks(*((f"{name}{mark}", name, mark) for name in teachers for mark in range(10, 10 + size)))


def plan(table, raters, **options):
    """The plan's rows and its warnings, as one text."""
    texts = pd.DataFrame({"id": table["id"].unique(), "text": "Some words."})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", em.EquimarkWarning)
        result = em.plan(texts, raters, ratings=table, **options)
    assert not set(zip(table["id"], table["rater"], strict=True)) & set(result.table.groupby(["id", "rater"]).groups)
    return result.table, " ".join(result.warnings)


@pytest.mark.parametrize("raters", ["Mod", "A,B,Mod,C"])
@pytest.mark.parametrize(("n", "wanted"), [(1, [20]), (2, [10, 30]), (5, [10, 15, 20, 25, 30])])
def test_a_sample_spans_each_teachers_marks_and_goes_to_the_moderator(raters, n, wanted):
    table, said = plan(school().sample(frac=1, random_state=0), raters, moderate=n)
    assert sorted(table["id"]) == [f"{name}{mark}" for name in "ABC" for mark in wanted]
    assert set(table["rater"]) == {"Mod"}
    assert (table["reason"] == "moderation sample of " + table["id"].str[0] + "'s scripts").all()
    assert not said


@pytest.mark.parametrize("raters", ["Mod", "A,B,C,Mod", "Other"])
def test_a_further_sample_is_of_teachers_scripts_only(raters):
    done = marks(*((f"{name}{mark}", "Mod", mark) for name in "ABC" for mark in (10, 30)))
    table, said = plan(pd.concat([done, school()]), raters, moderate=3)
    ends = (10, 30) if raters == "Other" else (11, 29)
    assert table["id"].tolist() == [f"{name}{mark}" for name in "ABC" for mark in (ends[0], 20, ends[1])]
    assert (table["rater"].nunique(), said) == (1, "")


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("raters", ["M,N", "M,N,O", "A,B,C,D,E,F", "A,B"])
def test_several_moderators_or_the_teachers_themselves_end_up_linked(raters, seed):
    table, said = plan(school("ABCDEF"), raters, moderate=2, seed=seed)
    assert table["id"].str[0].value_counts().tolist() == [2] * 6
    assert np.ptp(table["rater"].value_counts()) <= 2
    assert (n_panels(pd.concat([school("ABCDEF"), table])), said) == (1, "")


def test_a_moderator_who_teaches_needs_no_sample():
    table, said = plan(school(), "A", moderate=2)
    assert (table["id"].tolist(), said) == (["B10", "B30", "C10", "C30"], "")


def test_a_sample_avoids_conflicts_and_says_where_it_falls_short():
    barred = ["A10", "A30", *(f"B{mark}" for mark in range(10, 31)), *(f"C{mark}" for mark in range(12, 31))]
    table, said = plan(school(), "Mod", moderate=3, conflicts=pd.DataFrame({"id": barred, "rater": "Mod"}))
    assert table["id"].tolist() == ["A11", "A20", "A29", "C10", "C11"]
    assert "Fewer than 3 scripts can be sampled from B (0) and C (2)" in said
    assert "in 2 groups" in said


TWICE = marks(
    *[("close", "A", 5), ("close", "B", 6), ("edge", "A", 5), ("edge", "B", 8), ("once", "A", 9)],
    *[("wide", "A", 9), ("wide", "B", 5), ("widest", "B", 1), ("widest", "C", 10)],
    *[("settled", "A", 1), ("settled", "B", 9), ("settled", "C", 8)],
)


def test_a_gap_above_the_limit_gets_a_third_marker():
    table, said = plan(TWICE, "A,B,C", discrepancy=3)
    assert table.to_numpy().tolist() == [
        ["widest", "A", "discrepancy: the marks differ by 9"],
        ["wide", "C", "discrepancy: the marks differ by 4"],
    ]
    assert "1 script has a third mark already, which resolves the gap: settled" in said
    assert set(plan(TWICE, "D", discrepancy=0)[0]["id"]) == {"close", "edge", "wide", "widest"}
    assert plan(TWICE, "D", discrepancy=9)[0].empty


def test_a_script_is_listed_even_if_nobody_is_free():
    table, said = plan(TWICE, "A,b", discrepancy=3, conflicts=pd.DataFrame({"id": ["wide"], "rater": "b"}))
    assert table.set_index("id")["rater"]["wide"] == ""
    assert "free to give a third mark to wide." in said
    assert "If that is B, spell the name alike" in said
    assert "No script was marked twice" in plan(school(), "Mod", discrepancy=3)[1]


def test_samples_and_third_markings_together_list_no_script_twice():
    table, _ = plan(pd.concat([school(), marks(("A30", "B", 12))]), "Mod", discrepancy=5, moderate=2)
    assert table["id"].tolist() == ["A30", "A10", "A29", "B10", "B30", "C10", "C30"]


@pytest.fixture
def rubric(tmp_path):
    criteria = [("Content", "0:10", 3), ("Style", "0:10", 1)]
    text = "".join(f'[[criteria]]\nname = "{n}"\nscale = "{s}"\nweight = {w}\n' for n, s, w in criteria)
    (tmp_path / "rubric.toml").write_text('grades = "pass=20"\n' + text)
    return tmp_path / "rubric.toml"


def criteria(*rows):
    return pd.DataFrame(rows, columns=["id", "rater", "Content", "Style"])


def test_gaps_are_in_the_totals_units_with_a_rubric_and_else_in_the_means(rubric):
    rows = [
        ("x", "A", 8, 5),
        ("x", "B", 5, 5),
        ("y", "A", 5, 9),
        ("y", "B", 5, 1),
        ("z", "A", 5, 1),
        ("z", "B", None, 9),
    ]
    table, said = plan(criteria(*rows), "C", discrepancy=8, rubric=rubric)
    assert table[["id", "reason"]].to_numpy().tolist() == [["x", "discrepancy: the marks differ by 9"]]
    assert "marks of z were not compared" in said
    table, _ = plan(criteria(*rows[:4]), "C", discrepancy=1.5)
    assert table[["id", "reason"]].to_numpy().tolist() == [["y", "discrepancy: the marks differ by 4"]]


def test_doubt_is_that_of_the_moderated_mark_under_the_rubrics_grades(rubric):
    """A is 2 marks above B on each criterion, so A's 24 and B's 16 both come to the boundary, 20."""
    shared = [
        (f"s{n}", name, n % 2 * 6 + 1 + up, n % 2 * 6 + 1 + up) for n in range(30) for name, up in (("A", 2), ("B", 0))
    ]
    noisy = criteria(*shared).assign(Style=lambda t: t["Style"] + np.tile([1, 0, 0, 0, 0, 1], 10))
    alone = criteria(("a24", "A", 6, 6), ("b16", "B", 4, 4), ("a20", "A", 5, 5), ("b20", "B", 5, 5))
    table, _ = plan(pd.concat([noisy, alone]), "C", rubric=rubric)
    assert set(table["id"]) == {"a24", "b16"}
    assert table["doubt"].between(0.3, 0.6).all()
