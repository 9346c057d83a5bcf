import json

import numpy as np
import pandas as pd
import pytest
from samples import essay_table

import equimark as em
from equimark.metrics.agreement import pearson
from equimark.training.base_blend import Blend, Level

QUICK = {"config": {"guards": False}}
NEW, TEST = essay_table(80, seed=1, top=20).drop(columns="theta"), essay_table(100, seed=2, top=20)
RUBRIC = {"criteria": [{"name": "Content", "scale": "1:20"}, {"name": "Style", "scale": "0:4"}]}

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


@pytest.fixture(scope="module")
def base():
    return em.train(essay_table(120), **QUICK)


def with_marks(n, table=NEW):
    return table.assign(score=table["score"].where(np.arange(len(table)) < n))


def covered(scores, truth):
    return ((scores["low"] <= truth) & (truth <= scores["high"])).mean()


def test_without_marks_it_gives_an_order_and_says_that_the_level_is_a_guess(base, run, tmp_path):
    base.save(tmp_path / "base")
    NEW.drop(columns="score").to_csv(tmp_path / "new.csv", index=False)
    said = run("train", tmp_path / "new.csv", "--base", tmp_path / "base", "--scale", "1:20", "-o", tmp_path / "m")
    assert "is a guess" in said.err
    model = em.load(tmp_path / "m")
    with pytest.warns(em.EquimarkWarning, match="is a guess"):
        scores = model.score(TEST)
    assert pearson(scores["estimate"], TEST["theta"]) > 0.8
    assert covered(scores, TEST["score"]) > 0.87
    assert scores["review"].all()
    assert model.card["prompts"][0]["accuracy"]["qwk"] is None
    assert len(pd.read_csv(tmp_path / "m-mark-next.csv")) == 10


def test_marks_set_the_level_and_the_base_fades_as_they_arrive(base):
    harsh = NEW.assign(score=np.maximum(NEW["score"] - 4, 1))
    models = [em.train(with_marks(n, harsh), base=base, scale="1:20", **QUICK) for n in (4, 12, 80)]
    shares = [model.card["prompts"][0]["base_share"] for model in models]
    assert 1 == shares[0] > shares[1] > shares[2]
    for model in models:
        scores, truth = model.score(TEST), np.maximum(TEST["score"] - 4, 1)
        assert scores["estimate"].mean() == pytest.approx(truth.mean(), abs=1.5)
        assert covered(scores, truth) > 0.85
    assert [model.card["prompts"][0]["essays"] for model in models] == [4, 12, 80]
    assert set(models[1].to_mark["id"]) <= set(NEW["id"][12:])
    assert "length" in models[1].explain(TEST["text"][0]).factors


def test_with_enough_marks_the_model_is_the_one_without_a_base(base, monkeypatch):
    monkeypatch.setattr("equimark.training.from_base.NEEDLESS_FROM", 40)
    plain, started = (em.train(with_marks(40), base=given, **QUICK) for given in (None, base))
    assert started.score(TEST).equals(plain.score(TEST))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"text": lambda new: [f"Der Garten ist gut, und wir sind {n} Kinder." * 9 for n in new.index]}, "in English"),
        ({"text": lambda new: [f"{text[:60]} {n}" for n, text in enumerate(new["text"])]}, "short answers"),
        ({"score": lambda new: 21 - new["score"]}, "unlike their marks"),
    ],
)
def test_a_base_that_does_not_suit_is_dropped(base, change, cause):
    model = em.train(with_marks(25, NEW.assign(**change)), base=base, scale="1:20", **QUICK)
    assert any("base is not used" in warning and cause in warning for warning in model.warnings)
    assert "base_share" not in model.card["prompts"][0]
    if "text" in change:
        with pytest.raises(em.DataError, match=f"{cause}.* needs 10 marked essays, and has 3"):
            em.train(with_marks(3, NEW.assign(**change)), base=base, scale="1:20", **QUICK)


def test_the_scale_is_the_bases_unless_another_is_declared_or_shown(base):
    assert str((model := em.train(with_marks(0), base=base, **QUICK)).scales[None]) == "1 to 5"
    assert any("taken to be the base's" in warning for warning in model.warnings)
    downward = em.train(with_marks(0), base=base, scale="6:1", **QUICK)
    assert pearson(downward.score(TEST)["estimate"], TEST["theta"]) < -0.8
    with pytest.raises(em.UsageError, match="too few marks to show the scale"):
        em.train(with_marks(1, NEW.assign(score=17)), base=base, **QUICK)


@pytest.mark.parametrize("n", [0, 5, 15])
def test_a_rubrics_criteria_add_up_with_any_number_of_marks(base, n):
    marks = {"Content": with_marks(n)["score"], "Style": with_marks(n)["score"] // 5} if n else {}
    model = em.train(NEW.drop(columns="score").assign(**marks), base=base, rubric=RUBRIC, **QUICK)
    scores = model.score(TEST)
    assert scores["score"].equals(scores["score_Content"] + scores["score_Style"])
    assert pearson(scores["estimate"], TEST["theta"]) > 0.8
    assert "rests on the base" in model.report().html()


def test_each_prompt_starts_from_its_own_ratings_however_few(base):
    essays = NEW.drop(columns="score").assign(prompt=["a", "b", "c", "a"] * 20)
    rated = pd.concat([NEW[essays["prompt"] == "a"][:20], NEW[essays["prompt"] == "b"][:3]])
    ratings = pd.concat([rated.assign(rater="Ann"), rated.assign(rater="Bo", score=np.maximum(rated["score"] - 2, 1))])
    model = em.train(essays, ratings[["id", "rater", "score"]], base=base, scale="1:20", **QUICK)
    found = [(own["essays"], own["target"], own["accuracy"]["n"]) for own in model.card["prompts"]]
    assert found == [(20, "adjusted", 20), (3, "raw", 0), (0, "raw", 0)]
    assert json.dumps(model.card, allow_nan=False)
    assert "on prompt c is a guess" in model.report().html()
    for prompt in "abc":
        assert pearson(model.score(TEST.assign(prompt=prompt))["estimate"], TEST["theta"]) > 0.75


def test_with_many_marks_the_blend_is_least_squares_stretched_and_it_holds_each_mark_out():
    rng = np.random.default_rng(0)
    predictors = np.column_stack([np.ones(400), rng.normal(size=(400, 2))])
    marks = predictors @ [7, 0.6 * 1.6, 0.8 * 1.6] + rng.normal(0, 1.2, 400)
    blend = Blend.fit(marks, predictors, Level(5, 1.5, 2, 0.3))
    line = np.linalg.lstsq(predictors, marks)[0]
    r = pearson(predictors @ line, marks)
    assert blend.line == pytest.approx(line / [1, r, r], abs=0.06)
    assert blend.pearson == pytest.approx(r, abs=0.02)
    few = np.where(np.arange(400) < 12, marks, np.nan)
    moved = [Blend.fit(few + 9 * shift * (np.arange(400) == 0), predictors, Level(5, 1.5, 2, 0.3)) for shift in (0, 1)]
    assert moved[0].held_out[0] == pytest.approx(moved[1].held_out[0], abs=0.05)
    assert moved[1].line[0] > moved[0].line[0] + 0.3
