"""Public files, byte for byte as their authors saved them."""

import pandas as pd
import pytest
from files.forms import listed, warned

from equimark.files import read_essays, read_ratings


def test_asaps_own_file_equals_the_clean_one(real_data):
    saved, clean = (
        read_essays(real_data / name) for name in ("as-saved/training_set_rel3.tsv.gz", "asap/essays.csv.gz")
    )
    assert len(saved) == 12_978
    assert saved.scores["score"][saved.ids.index("10534")] == 1
    pd.testing.assert_frame_equal(saved.table.drop(columns="row"), clean.table.drop(columns="row"))
    pd.testing.assert_frame_equal(saved.scores, clean.scores)


@pytest.mark.parametrize(
    ("name", "n", "scored"),
    [
        ("training_set_rel3_excerpt.tsv", 89, True),
        ("valid_set.xlsx", 4218, False),
        ("prompt5_two_raters.xlsx", 1805, False),
    ],
)
def test_essays_as_saved(real_data, run, name, n, scored):
    essays = read_essays(real_data / "as-saved" / name)
    assert (len(essays), "score" in essays.scores) == (n, scored)
    assert [essays.reading.columns[role].lower() for role in ("id", "text", "prompt")] == [
        "essay_id",
        "essay",
        "essay_set",
    ]
    assert f"{n:,} essays" in run("check", "--essays", real_data / "as-saved" / name).out


@pytest.mark.parametrize(
    ("name", "n", "essays", "raters", "items"),
    [
        ("as-saved/prompt5_two_raters.xlsx", 3610, 1805, 2, 1),
        ("as-saved/wind_braun_data.csv", 384, 32, 12, 1),
        ("as-saved/wind_style_ratings.csv", 7812, 372, 21, 1),
        ("as-saved/immer06_facets_spec_simulated.txt", 6250, 250, 5, 5),
        ("ellipse/ratings.csv", 12_589 * 7, 6305, 27, 7),
        ("ratings/immer_immer12.csv", 720, 20, 9, 4),
    ],
)
def test_ratings_as_saved(real_data, run, name, n, essays, raters, items):
    shown = run("check", real_data / name).out
    assert f"{n:,} ratings of {essays:,} essays by {raters} raters" in shown
    assert items == 1 or f"{items} items" in shown


def test_a_facets_specification_equals_its_table(real_data):
    table = read_ratings(real_data / "reference/facets/ratings.csv", columns={"id": "facets_id"})
    assert listed(read_ratings(real_data / "reference/facets/spec.txt")) == listed(table)
    assert "lists 7 for Rater" in warned(read_ratings(real_data / "as-saved/immer06_facets_spec_simulated.txt"))


def test_the_wide_file_equals_the_long_one(real_data):
    long = read_ratings(real_data / "ratings/wind_writing.csv")
    style = [(essay, f"rater_{rater}", mark) for essay, rater, item, mark in listed(long) if item == "style"]
    assert listed(read_ratings(real_data / "as-saved/wind_style_ratings.csv")) == sorted(style)
