import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import as_essays, essay_table
from sklearn.metrics import cohen_kappa_score

import equimark as em
from equimark.report.card import card_findings
from equimark.report.training import training_page
from equimark.simulate.ratings import SimulatedRater, simulate_ratings
from equimark.training.settings import TrainSettings
from equimark.training.train import train

TABLE = essay_table(300)
QUICK = {"scorer": "linear", "config": {"guards": False}}

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


def headlines(card):
    return " ".join(finding.headline for finding in card_findings(card))


def test_the_card_finds_a_group_whose_marks_the_text_does_not_explain(tmp_path):
    school = np.array(["<i>North"] * 60 + ["South"] * 237 + ["Ada Quill"] * 3)
    table = TABLE.assign(school=school, score=TABLE["score"] + 3 * (school == "<i>North"))
    essays = em.read_essays(table, keep=["school"])
    result = train(essays, None, TrainSettings.make(scorer="linear", guards=False, groups=["school"]))
    card = result.model.card
    assert "errors differ by school" in headlines(card)
    assert "too narrow for school = <i>North" in headlines(card)
    north = next(group for group in card["prompts"][0]["groups"] if group["group"] == "<i>North")
    assert (north["n"], north["dsm"] < -1) == (60, True)
    em.Model(**vars(result.model)).save(tmp_path / "model")
    assert em.load(tmp_path / "model").card == card == json.loads(json.dumps(card, allow_nan=False))
    html = training_page(result).html()
    assert "<i>" not in html
    assert "Quill" not in html + (tmp_path / "model" / "manifest.json").read_text()
    with pytest.raises(em.UsageError, match=r"keep=\['school'\]"):
        em.train(as_essays(table), groups=["school"])


def test_the_card_of_a_cross_validation_holds_the_figures_of_its_predictions():
    result = em.crossval(TABLE.assign(half=["a", "b"] * 150), folds=3, groups=["half"], **QUICK)
    predictions, own = result.predictions, result.summary["card"]["prompts"][0]
    qwk = cohen_kappa_score(predictions["human"], predictions["score"], weights="quadratic")
    assert own["accuracy"]["qwk"] == pytest.approx(qwk)
    inside = predictions["human"].between(predictions["low"], predictions["high"])
    for key, column in (("by_score", "score"), ("by_group", "half")):
        shares = [row["coverage"] for row in own["intervals"][key]]
        assert shares == pytest.approx(inside.groupby(predictions[column]).mean().tolist())
    judged = em.evaluate(predictions, machine="estimate", human="human", groups=["half"], scale="1:5")
    assert [check["passed"] is False for check in own["checks"]] == [check.passed is False for check in judged.checks]
    assert [group["dsm"] for group in own["groups"]] == pytest.approx(judged.groups["dsm"].tolist())


def test_the_card_tells_when_the_marks_only_reward_length():
    by_length = pd.qcut(TABLE["text"].str.len(), 5, labels=False) + 1
    card = em.train(TABLE.assign(score=by_length), **QUICK).card
    assert card["prompts"][0]["length_only"]["qwk"] > 0.9
    texts = [(text * 99)[:900] for text in TABLE["text"]]
    card = em.train(TABLE.assign(text=texts), **QUICK).card
    assert card["prompts"][0]["length_only"]["qwk"] == pytest.approx(0, abs=0.05)
    assert "It beats scoring by length alone" in headlines(card)


def test_a_scorer_that_is_behind_length_on_one_prompt_says_so_first():
    """A run of spaces sets the marks on one prompt, and the writing measures don't see it."""
    marks = np.arange(120) % 5 + 1
    spaced = essay_table(120, 1, prefix="F").assign(prompt="spaces", score=marks)
    spaced["text"] = [
        (text * 99)[:600] + " " * 200 * mark + "End." for text, mark in zip(spaced["text"], marks, strict=True)
    ]
    plain = TABLE.assign(prompt="plain", text=[(text * 99)[:900] for text in TABLE["text"]])
    essays = as_essays(pd.concat([plain, spaced]))
    result = train(essays, None, TrainSettings.make(**QUICK))
    first = result.model.card["limits"][0]
    assert first.startswith("It does worse than scoring by length alone")
    assert first.endswith("against 1.00 on prompt spaces.")
    assert "plain" not in first
    assert training_page(result).findings[0].headline == first
    assert em.crossval(essays, folds=2, **QUICK).report().findings[0].headline.endswith("on prompt spaces.")
    assert "length alone" not in em.train(as_essays(plain), **QUICK).card["limits"][0]


def test_a_harsh_first_rater_does_not_fail_the_verdict():
    panel = [SimulatedRater("harsh", 0.8), SimulatedRater("kind", -0.8)]
    marks = simulate_ratings(TABLE["theta"], panel, per_essay=2, ids=TABLE["id"]).ratings.table.sort_values("rater")
    own = em.train(as_essays(TABLE), em.Ratings(marks), **QUICK).card["prompts"][0]
    assert (own["target"], own["raters"], own["against_one_human"]["n_double_scored"]) == ("adjusted", 2, 300)
    assert abs(own["against_one_human"]["smd"]) < 0.15


@pytest.mark.parametrize("score", [np.linspace(0, 100, 12).round(2), [1] * 11 + [2]])
def test_few_essays_and_odd_scales_still_get_a_card(score):
    result = train(as_essays(TABLE[:12].assign(score=score)), None, TrainSettings.make())
    assert "its figures are rough" in training_page(result).html()


def test_a_folder_of_format_1_has_a_short_card():
    card = em.load(Path(__file__).parents[1] / "fixtures" / "models-v1" / "kernel").card
    assert card["prompts"][0]["accuracy"]["qwk"] > 0
    assert "no guards" in card["limits"][-1]


def test_ten_marks_meet_no_threshold_and_send_many_essays_to_review(tmp_path):
    model = em.train(TABLE[:10], **QUICK)
    own = model.card["prompts"][0]
    low, high = own["accuracy"]["qwk_interval"]
    assert low < 0.7 < high
    assert not any(check["passed"] for check in own["checks"])
    model.save(tmp_path / "model")
    assert em.load(tmp_path / "model").score(TABLE[10:])["review"].mean() > 0.4


def test_the_card_says_where_the_encoder_is_likely_to_gain():
    def advice(table):
        card = train(as_essays(table), None, TrainSettings.make(scorer="linear", guards=False)).model.card
        return [limit.partition(": ")[2] for limit in card["limits"] if "encoder" in limit]

    table = TABLE[:60].assign(score=pd.qcut(TABLE["text"][:60].str.len(), 5, labels=False))
    cyrillic = table.assign(text=table["text"].str.translate({ord("a") + k: ord("а") + k for k in range(26)}))
    assert advice(table) == []
    assert advice(cyrillic) == ["the essays are not in English."]
    assert advice(table.assign(score=np.arange(60) % 5)) == ["the marks depend little on length."]
