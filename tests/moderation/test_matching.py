import pandas as pd
import pytest
from samples import as_essays, essay_table

import equimark as em
from equimark.moderation.matching import match, match_to_ratings
from equimark.simulate.ratings import simulate_ratings
from equimark.training.settings import TrainSettings
from equimark.training.train import train


def read(essays, ratings, keep=()):
    texts = [f"This is the text of essay number {n}, in full." for n in range(len(next(iter(essays.values()))))]
    return em.read_essays(pd.DataFrame({**essays, "text": texts})), em.read_ratings(pd.DataFrame(ratings), keep=keep)


def marks_by_essay(essays, ratings):
    return match(essays, ratings)[1].table.groupby("id")["score"].mean().to_dict()


def test_student_numbers_are_not_taken_for_essay_numbers():
    essays, ratings = read(
        {"essay_id": [1, 2, 3], "student_id": [3, 1, 7]}, {"student_id": [1, 3, 2], "rater": "A", "score": [1, 2, 3]}
    )
    assert marks_by_essay(essays, ratings) == {"1": 2, "2": 1, "2 (no text)": 3}
    assert match_to_ratings(essays, ratings)[0][None].ids == ["3", "1", "7"]


def test_a_writers_marks_go_to_the_essay_on_that_task():
    essays = {"essay_id": list("wxyz"), "student": list("aabb"), "task": ["T1", "T2"] * 2}
    ratings = {"student": list("baab"), "task": ["T1", "T1", "T2", "T2"], "rater": "A", "score": [1, 2, 3, 4]}
    assert marks_by_essay(*read(essays, ratings)) == {"w": 2, "x": 3, "y": 1, "z": 4}
    with pytest.raises(em.DataError, match="a has several essays"):
        match(*read(essays, {"student": list("ab"), "rater": "A", "score": [1, 2]}))


def test_prompts_that_are_named_differently_get_a_message():
    data = read(
        {"id": list("xy"), "prompt": "Gardens"}, {"id": list("xy"), "prompt": "P1", "rater": "A", "score": [1, 2]}
    )
    with pytest.raises(em.DataError, match=r"\(P1\) are not those in .* \(Gardens\)"):
        match(*data)


def test_a_kept_column_crosses_to_the_other_table():
    marks = {"id": list("yxy"), "rater": list("AAB"), "score": [1, 2, 3], "room": ["2", "1", "2"]}
    essays, ratings = read({"id": list("xyz")}, marks, keep=["room"])
    essays = match(essays, ratings)[0]
    assert essays.kept["room"].tolist() == ["1", "2", ""]
    assert match_to_ratings(essays, em.Ratings(ratings.table))[1].kept["room"].tolist() == marks["room"]


@pytest.mark.parametrize(("scale", "n_fits"), [(em.Scale(1, 5), 1), (em.Scale(2, 5), 1), (em.Scale(0, 12), 2)])
def test_ratings_that_name_no_prompt_are_parted_only_if_the_scales_differ(scale, n_fits):
    tables = [essay_table(60, seed, prefix=prompt).assign(prompt=prompt) for seed, prompt in enumerate("PQ")]
    marks = [
        simulate_ratings(table["theta"], 4, ids=table["id"], scale=own).ratings.table
        for table, own in zip(tables, (em.Scale(1, 5), scale), strict=True)
    ]
    ratings = em.Ratings(pd.concat(marks, ignore_index=True))
    result = train(as_essays(pd.concat(tables)[5:]), ratings, TrainSettings.make(scorer="linear"))
    assert len({own.labels.fit for own in result.prompts.values()}) == n_fits
    assert [own.labels.scale.maximum for own in result.prompts.values()] == [5, scale.maximum]
    assert any("without 10 ratings of unknown prompt" in warning for warning in result.warnings) == (n_fits == 2)
