"""What must hold of moderated marks on any sheet."""

import json

import numpy as np
import pandas as pd
import pytest

from equimark.core.errors import DataError, UsageError
from equimark.moderation import mixed_model
from equimark.moderation.moderated import moderate
from equimark.moderation.saved_standard import SavedStandard

SEEDS = range(6)


def sheet(seed, essays=240, raters=4, each=2, decimals=0):
    """Simulated totals out of 20 by raters who differ in leniency and spread, a third of the essays marked once."""
    rng = np.random.default_rng(seed)
    chosen = np.argsort(rng.random((essays, raters)), axis=1)[:, :each]
    essay, rater = np.repeat(np.arange(essays), each), chosen.ravel()
    seen = rng.normal(0, 5, essays)[essay] * np.linspace(0.6, 1.4, raters)[rater] + rng.normal(0, 2, raters)[rater]
    total = np.clip(11 + seen + rng.normal(0, 1.5, len(essay)), 0, 20).round(decimals)
    table = pd.DataFrame({"id": [f"e{n}" for n in essay], "rater": [f"r{n}" for n in rater], "total": total})
    return table if each == raters else table[(essay % 3 > 0) | ~table["id"].duplicated()]


def rows(*markings):
    return pd.DataFrame(markings, columns=["id", "rater", "total"])


def offset_pair(gap, top=100):
    """Ann marks exactly `gap` above Bob on 30 scripts, and each gives every whole mark to a script of their own."""
    shared = [(f"s{n}", name, 30 + n + up) for n in range(30) for name, up in (("Ann", gap), ("Bob", 0))]
    return rows(*shared, *((f"{name}{n}", name, n) for name in ("Ann", "Bob") for n in range(top + 1)))


def warned(result, words):
    return any(words in warning for warning in result.warnings)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("standard", [None, "r0", "r3"])
def test_the_same_raters_totals_keep_their_order_and_the_scale(seed, standard):
    table = sheet(seed)
    result = moderate(table, 0, 20, standard=standard)
    essays = result.essays.assign(panel=table.sort_values("rater").groupby("id")["rater"].sum())
    assert result.raters["spread"].std() > 0.1
    assert (essays.groupby(["panel", "raw_total"])["moderated"].nunique() == 1).all()
    assert (essays.groupby(["panel", "raw_total"])["moderated"].first().groupby("panel").diff().dropna() > 0).all()
    ends = essays[essays["raw_total"].isin([0, 20])]
    assert len(ends)
    assert ends["moderated"].equals(ends["raw_total"])
    assert essays.eval("0 <= low <= moderated <= high <= 20").all()


@pytest.mark.parametrize("seed", SEEDS)
def test_marks_are_the_raw_means_when_everyone_marks_everything(seed):
    table = sheet(seed, each=4, decimals=seed % 3)
    result = moderate(table, 0, 20)
    assert result.raters["effect"].abs().max() > 0.3
    assert result.essays["moderated"].equals(result.essays["raw_total"])
    assert np.allclose(result.essays["raw_total"], table.groupby("id", sort=False)["total"].mean(), rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_lines_add_up(seed):
    table, rng = sheet(seed, decimals=2), np.random.default_rng(seed)
    table = table.assign(session=rng.choice(["am", "pm", None], len(table)), weight=rng.choice([0.5, 1], len(table)))
    last_year = table.groupby("id")["total"].mean().head(20) * 0.8
    result = moderate(table, 0, 20, facets=["session"], benchmarks=last_year)
    lines = result.markings[[f"{line}_correction" for line in result.lines]]
    assert (lines.drop(columns="text_correction").abs().max() > 0).all()
    summed = ((table["total"] + lines.sum(axis=1)) * result.markings["share"]).groupby(table["id"], sort=False).sum()
    assert np.allclose(summed, result.essays["moderated"], rtol=0, atol=1e-9)
    assert np.allclose(result.essays.eval("raw_total + correction"), result.essays["moderated"], rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_observer_is_measured_and_changes_no_mark(seed):
    table = sheet(seed)
    alone = moderate(table, 0, 20)
    marks = alone.essays["moderated"].loc[lambda mark: mark > 3]
    trainee = pd.DataFrame({"id": [*marks.index, "theirs"], "rater": "trainee", "total": [*(marks - 3), 7]})
    watched = moderate(pd.concat([trainee, table]), 0, 20, observers=["trainee"])
    pd.testing.assert_frame_equal(watched.essays.loc[alone.essays.index], alone.essays, check_exact=True)
    assert (watched.reliability, watched.saved) == (alone.reliability, alone.saved)
    assert np.isnan(watched.essays.loc["theirs", "moderated"])
    assert watched.classify([10]).accuracy == pytest.approx(alone.classify([10]).accuracy)
    found = watched.raters.loc["trainee"]
    assert (found["effect"], found["shared"], found["observer"]) == (pytest.approx(-3), len(marks), True)


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_and_names_do_not_matter(seed):
    table = sheet(seed)
    other = table.sample(frac=1, random_state=seed).replace({"r0": "Zoe", "r3": "Abe"})
    first, second = moderate(table, 0, 20), moderate(other, 0, 20)
    pd.testing.assert_frame_equal(first.essays.sort_index(), second.essays.sort_index(), atol=1e-8, rtol=0)
    assert first.held_out.moderated_gap == pytest.approx(second.held_out.moderated_gap)


def test_each_unlinked_group_keeps_its_mean():
    strong = sheet(1).assign(
        id=lambda t: "s" + t["id"], rater=lambda t: "s" + t["rater"], total=lambda t: t["total"] / 2 + 10
    )
    result = moderate(pd.concat([sheet(0), strong, rows(("x", "Solo", 3), ("y", "Solo", 4))]), 0, 20)
    assert result.groups["raters"].tolist() == [4, 4, 1]
    assert np.allclose(result.essays.groupby("group")["correction"].mean(), 0, atol=1e-6)
    assert result.essays.loc[["x", "y"], "moderated"].tolist() == [3, 4]


def test_single_marking_moves_nothing_and_claims_no_precision():
    result = moderate(sheet(0).drop_duplicates("id"), 0, 20)
    assert result.essays["moderated"].equals(result.essays["raw_total"])
    assert result.essays[["se", "low", "high"]].isna().all(axis=None)
    assert np.isnan([result.reliability, result.classify([10]).accuracy, result.classify([10]).consistency]).all()
    assert warned(result, "Too few scripts were marked twice")


def test_an_exact_offset_is_removed_in_full_except_near_the_ends():
    result = moderate(pd.concat([offset_pair(8), rows(("c", "Cy", 40))]), 0, 100, standard="Bob")
    marks = result.essays["moderated"]
    ann = marks[[f"Ann{n}" for n in range(101)]].to_numpy()
    assert marks[[f"Bob{n}" for n in range(101)]].tolist() == list(range(101))
    assert np.allclose(ann[12:97], np.arange(12, 97) - 8, atol=1e-4)
    assert (ann[0], ann[100]) == (0, 100)
    assert np.diff(ann).max() < 3.0001
    assert result.raters.loc["Ann", ["shared", "mean_gap"]].tolist() == [30, 8]
    assert marks["c"] == 40
    assert warned(result, "No shared script links Cy to Bob")


def test_one_odd_script_is_not_taken_at_its_word():
    table = pd.concat([offset_pair(0).iloc[60:], rows(("s", "Ann", 70), ("s", "Bob", 50))])
    assert 0 < np.ptp(moderate(table, 0, 100).raters["effect"]) < 10


def test_a_rater_who_uses_only_the_middle_is_stretched():
    level = np.arange(10.0, 91)
    shared = [(n, name, mark) for n in level for name, mark in (("Ann", n), ("Bob", 50 + (n - 50) / 2))]
    result = moderate(rows(*shared, (0, "Bob", 65)), 0, 100, standard="Ann")
    assert result.raters.loc["Bob", "spread"] == pytest.approx(0.5, abs=0.01)
    assert result.essays.loc[0, "moderated"] == pytest.approx(80, abs=0.3)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sample_of_the_highest_and_lowest_marks_does_not_narrow_the_classes(seed):
    rng = np.random.default_rng(seed)
    level = rng.normal(50, 10, 1200)
    own = pd.DataFrame({"id": np.arange(1200), "rater": np.arange(1200) % 20, "total": rng.normal(level, 5)})
    sample = own["id"][own.groupby("rater")["total"].rank().isin([1, 2, 30, 59, 60])]
    again = pd.DataFrame({"id": sample, "rater": "Mod", "total": rng.normal(level[sample], 5)})
    essays = moderate(pd.concat([own, again]), -50, 150, standard="Mod").essays
    assert essays["moderated"].std() > 0.97 * essays["raw_total"].std()


@pytest.mark.parametrize("standard", [None, "r0", "Solo"])
def test_no_mark_moves_in_a_class_that_nothing_links(standard):
    solo = rows(*((f"x{n}", "Solo", 14 + n % 6) for n in range(30)), *((f"y{n}", "Other", n % 6) for n in range(30)))
    essays = moderate(pd.concat([sheet(0), solo]), 0, 20, standard=standard).essays
    assert essays.loc[solo["id"], "moderated"].tolist() == solo["total"].tolist()
    if standard != "r0":
        assert np.allclose(
            essays["moderated"].drop(solo["id"]), moderate(sheet(0), 0, 20).essays["moderated"], atol=0.1
        )


def test_a_facet_is_corrected_on_shared_essays_only():
    both = [(f"s{n}", "Ann", 30 + n + up, day) for n in range(20) for day, up in (("Mon", 0), ("Fri", 6))]
    alone = [("m", "Ann", 50, "Mon"), ("f", "Ann", 56, "Fri"), ("strong", "Ann", 90, "Sat")]
    result = moderate(pd.DataFrame(both + alone, columns=["id", "rater", "total", "day"]), 0, 100, facets=["day"])
    assert np.allclose(result.essays.loc[["m", "f", "strong"], "moderated"], [53, 53, 90], atol=1e-4)
    assert np.allclose(result.facets["day"][["effect", "shared"]], [[-3, 20], [3, 20], [0, 0]], atol=1e-4)
    assert np.isnan(result.reliability), "one rater's repeated marks don't show how raters disagree"


def test_a_saved_standard_moderates_one_raters_small_batch():
    last_year = moderate(offset_pair(8), 0, 100, standard="Bob")
    text = json.dumps(last_year.saved.to_json(), allow_nan=False)
    earlier = SavedStandard.from_json(json.loads(text))
    assert earlier == last_year.saved
    assert "s12" not in text
    result = moderate(rows(("a", "Ann", 60), ("b", "Ann", 41), ("c", "New", 60)), 0, 100, earlier=earlier)
    assert np.allclose(result.essays["moderated"], [52, 33, 60], atol=1e-4)
    assert result.essays["se"].notna().all()
    assert warned(result, "taken to mark as they did")
    with pytest.raises(UsageError, match="from 0 to 100, not from 0 to 60"):
        moderate(rows(("a", "Ann", 60)), 0, 60, earlier=earlier)
    with pytest.raises(DataError, match="damaged"):
        SavedStandard.from_json({"low": 0})


def test_the_standard_that_benchmarks_set_is_saved_for_the_year_after():
    last_year = pd.Series({f"Bob{n}": n - 5.0 for n in range(40, 60)})
    result = moderate(offset_pair(8), 0, 100, benchmarks=last_year)
    assert np.allclose(result.essays.loc[["Bob70", "Ann70"], "moderated"], [65, 57], atol=1e-3)
    later = moderate(rows(("a", "Ann", 70), ("b", "Bob", 70)), 0, 100, earlier=result.saved)
    assert np.allclose(later.essays["moderated"], [57, 65], atol=1e-3)


@pytest.mark.parametrize(("se", "standard", "moves"), [(0.1, None, [4, -4]), (0.1, "Bob", [8, 0]), (80, None, [0, 0])])
def test_text_moves_whole_groups_as_far_as_it_is_sure(se, standard, moves):
    table = rows(*((f"{name}{n}", name, n) for name in ("Ann", "Bob") for n in range(30, 70)))
    expected = table["total"].to_numpy() + np.repeat([10, 2], 40) + np.tile([-9, 9], 40)
    evidence = pd.DataFrame({"panel": np.repeat([1, 2], 40), "expected": expected, "panel_se": se}, table["id"])
    result = moderate(table, 0, 100, standard=standard, text_evidence=evidence)
    assert np.allclose(result.essays["correction"], np.repeat(moves, 40), atol=0.02)
    assert np.allclose(result.markings["text_correction"], result.essays["correction"])
    assert not warned(result, "share no script")
    without_text = moderate(pd.concat([table, rows(("x", "Solo", 3))]), 0, 100, text_evidence=evidence)
    assert warned(without_text, "3 groups that share no script")


def test_opposed_raters_are_named_once():
    rng = np.random.default_rng(0)
    level = rng.uniform(3, 17, 30)
    table = pd.DataFrame({"Ann": level, "Bob": 20 - level + rng.uniform(-3, 3, 30), "Cy": level + 1, "Di": level - 1})

    def opposed(*names):
        long = table[list(names)].rename_axis("id").reset_index().melt("id", var_name="rater", value_name="total")
        return [warning.split(".")[0] for warning in moderate(long, 0, 20).warnings if "opposite" in warning]

    assert opposed("Ann", "Bob") in (
        [f"{pair} order the essays in opposite ways"] for pair in ("Ann and Bob", "Bob and Ann")
    )
    assert [warning[:3] for warning in opposed(*table)] == ["Bob"]
    assert not opposed("Ann", "Cy", "Di")


def test_the_held_out_test_tells_real_differences_from_none():
    assert moderate(sheet(0), 0, 20).held_out.helps
    rng = np.random.default_rng(3)
    table = sheet(0, essays=45, raters=15)
    alike = [moderate(table.assign(total=rng.uniform(5, 15, len(table))), 0, 20) for _ in range(10)]
    assert sum(result.held_out.helps for result in alike) < 5
    assert any(warned(result, "does not bring the raters closer") for result in alike)


def test_the_sparse_solution_agrees_with_the_dense_one(monkeypatch):
    table = pd.concat([sheet(0, essays=400, raters=80, each=4), rows(*(("all", f"r{n}", 10) for n in range(80)))])
    dense = moderate(table, 0, 20).essays
    monkeypatch.setattr(mixed_model, "_MOST_DENSE", 0)
    found = moderate(table, 0, 20).essays
    assert not found.equals(dense)
    assert np.allclose(found["moderated"], dense["moderated"], atol=0.03)
    assert np.allclose(found["se"].drop("all"), dense["se"].drop("all"), rtol=0.06)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("table", "low", "high"),
    [
        (rows(("a", "Ann", 3)), 0, 5),
        (rows(("a", "Ann", 3), ("a", "Bob", 4)), 0, 5),
        (rows(("a", "Ann", 3), ("b", "Ann", 4.87), ("b", "Ann", 2)), 0, 5),
        (rows(*((n, name, 3.3) for n in range(12) for name in "AB")), 0, 5),
        (rows(*((n, name, 3) for n in range(12) for name in "AB")), 3, 3),
        (rows(*((n, name, n % 6) for n in range(12) for name in "ABC")), 0, 5),
        (rows(*((n, name, mark) for n in range(12) for name, mark in (("A", 0), ("B", 5)))), 0, 5),
    ],
)
def test_tiny_and_degenerate_sheets_keep_their_raw_means(table, low, high):
    watched = pd.concat([table, rows((table["id"][0], "Obs", 3), ("other", "Far", 3))]).assign(day=None)
    result = moderate(watched, low, high, observers=["Obs", "Far"], facets=["day"])
    essays = result.essays.drop("other")
    assert essays["moderated"].equals(essays["raw_total"])
    assert not (result.classify([3]).grade_chance > 1).any()
    json.dumps(result.saved.to_json(), allow_nan=False)


def test_perfect_agreement_makes_every_grade_sure():
    result = moderate(rows(*((n, name, n % 6) for n in range(12) for name in "AB")), 0, 5)
    for downward in (False, True):
        grades = result.classify([2, 4], downward)
        assert np.allclose([result.reliability, grades.accuracy, grades.consistency], 1)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"standard": "Anne"}, UsageError, "'Anne', who marked nothing; the raters are Ann and Bob"),
        ({"observers": ["Cy"]}, UsageError, "'Cy', who marked nothing"),
        ({"observers": ["Ann", "Bob"]}, UsageError, "every rater is an observer"),
        ({"observers": ["Ann"], "standard": "Ann"}, UsageError, "both the standard and an observer"),
        ({"facets": ["day"]}, UsageError, "no column 'day'"),
        ({"benchmarks": pd.Series({"z": 3.0})}, UsageError, "none of the benchmark scripts"),
        ({"benchmarks": pd.Series({"a": 3.0}), "standard": "Ann"}, UsageError, "give only one"),
        ({"high": 3}, DataError, "essay a by Bob has no total from 0 to 3"),
    ],
)
def test_bad_input_is_named(options, error, words):
    with pytest.raises(error, match=words):
        moderate(rows(("a", "Ann", 3), ("a", "Bob", 4)), **{"low": 0, "high": 5} | options)
