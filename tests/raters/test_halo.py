"""One rater's marks on an essay's criteria are not independent."""

import numpy as np
import pytest

from equimark import adjust
from equimark.core.ratings import Ratings
from equimark.raters import RaterSettings
from equimark.raters.analysis import analyse
from equimark.simulate.ratings import simulate_ratings


@pytest.mark.parametrize("design", [(300, 10, 2, 7, 1), (300, 10, 3, 3, 1), (300, 6, 2, 5, 0.3)])
@pytest.mark.parametrize("halo", [(0, 0), (0.4, 0), (0.8, 0), (0, 0.6)])
def test_intervals_hold_and_reliability_is_real(benchmark, design, halo):
    coverage, stated, real = benchmark("raters_halo").precision(design, halo, range(3))
    assert 0.87 <= coverage <= 0.94
    assert stated == pytest.approx(real, abs=0.06)


@pytest.mark.parametrize("design", [(200, 2, 2, 5, 1), (300, 10, 2, 7, 1)])
def test_a_shared_halo_raises_few_false_alarms(benchmark, design):
    diagnosed, biased, covered = benchmark("raters_halo").alarms(design, (1, 0), range(5))
    assert max(diagnosed, biased) <= 0.1
    assert covered >= 0.8


def test_halo_widens_errors_and_moves_no_estimate():
    found = analyse(simulate_ratings(300, 6, n_items=5, halo_sd=0.6).ratings, RaterSettings())
    theta, se = found.fit.abilities.to_numpy().T
    assert found.scores["theta"].tolist() == theta.tolist()
    assert found.scores["adjusted"].tolist() == found.fit.expected_score(theta).tolist()
    assert (found.scores["se"] / se).median() > 1.3
    assert found.warnings == ()


def test_without_a_second_rater_a_usual_halo_is_assumed_and_said():
    truth = simulate_ratings(400, 4, per_essay=1, n_items=5, halo_sd=0.65)
    found = analyse(truth.ratings, RaterSettings())
    assert any("can't be measured how far one rater's impression" in warning for warning in found.warnings)
    real = np.corrcoef(found.scores["theta"], truth.essays["theta"])[0, 1] ** 2
    assert found.separation["reliability"][0] == pytest.approx(real, abs=0.08)


def test_a_saved_fit_carries_its_halo_to_essays_that_are_marked_once(tmp_path):
    ratings = simulate_ratings(300, 4, n_items=4, halo_sd=0.4).ratings
    first = adjust(ratings, compare=False)
    first.save(tmp_path / "fit")
    later = adjust(ratings.select(np.arange(len(ratings)) % 8 < 4), anchor=tmp_path / "fit")
    assert later.analyses[None].halo.variance == first.analyses[None].halo.variance
    assert not any("(halo)" in warning for warning in later.warnings)


def test_one_item_has_no_halo():
    table = simulate_ratings(50, 3, per_essay=1).ratings.table
    found = analyse(Ratings(table.assign(item=np.where(table.index % 2, "A", "B"))), RaterSettings())
    assert found.halo.variance == 0


@pytest.mark.parametrize("name", ["ELLIPSE", "wind_writing, 2 raters each", "uto_rubric"])
def test_real_marks_are_as_reliable_by_criteria_as_by_totals(benchmark, real_data, name):
    halo = benchmark("raters_halo")
    *_, by_criteria, by_totals = halo.criteria_and_totals(halo.real_tables(real_data)[name])
    assert by_criteria == pytest.approx(by_totals, abs=0.1)
