import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equimark import adjust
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
    distance = (adjust(ratings, compare=False).scores.set_index("id")["adjusted"] - 3.1).abs()
    assert distance[table["id"][15:]].max() < distance.median()
