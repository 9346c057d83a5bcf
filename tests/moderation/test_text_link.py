import json
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import as_essays, essay_table

import equimark as em
from equimark.evaluation.crossval import FoldSettings, crossval
from equimark.metrics.agreement import pearson
from equimark.moderation import text_link
from equimark.simulate.classes import simulate_classes
from equimark.simulate.ratings import SimulatedRater
from equimark.training.settings import TrainSettings

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")

TABLE = essay_table(240).drop(columns="score")
TEACHERS = [SimulatedRater(name, severity) for name, severity in zip("ABCD", (-1, 0.5, -0.5, 1), strict=True)]
TRUTH = simulate_classes(TABLE["theta"], TEACHERS, ids=TABLE["id"])
CLASSES = TRUTH.ratings.table["rater"]


def adjust(table=TABLE, **options):
    return em.adjust(TRUTH.ratings, essays=as_essays(table), **options)


@pytest.fixture(scope="module")
def linked():
    return adjust()


def test_the_link_tells_a_harsh_teacher_from_a_weak_class(linked):
    scores, raters = linked.scores, linked.raters.set_index("rater")
    assert pearson(TABLE["theta"], scores["adjusted"]) > pearson(TABLE["theta"], scores["raw_mean"]) + 0.15
    assert pearson(TABLE["theta"], scores["adjusted"]) > pearson(TABLE["theta"], scores["adjusted_unlinked"]) + 0.05
    assert np.polyfit(TRUTH.raters["offset"], raters["offset"], 1)[0] == pytest.approx(1, abs=0.3)
    assert "lenient" in raters.loc["A", "diagnosis"]
    assert "harsh" in raters.loc["D", "diagnosis"]
    assert 0.82 < TRUTH.essays["adjusted"].reset_index(drop=True).between(scores["low"], scores["high"]).mean() < 0.97
    assert (linked.summary["panels"], raters["panel"].nunique(), linked.summary["text"]["used"]) == (4, 4, True)
    assert not any("can't be compared" in warning for warning in linked.warnings)


def test_with_link_equal_marks_from_one_teacher_give_equal_scores_and_with_score_they_dont(linked):
    def spread(panel):
        return panel.scores.groupby(["panel", "raw_mean"])["adjusted"].std().max()

    scored = adjust(text="score")
    assert spread(linked) < 1e-6 < 0.1 < spread(scored)
    assert (linked.scores["machine_share"] == 0).all()
    assert scored.scores["machine_share"].between(0.2, 0.95).all()
    assert pearson(TABLE["theta"], scored.scores["adjusted"]) > pearson(TABLE["theta"], linked.scores["adjusted"])


def test_standard_errors_include_the_doubt_about_the_link(linked, monkeypatch):
    prior = text_link._prior
    monkeypatch.setattr(text_link, "_prior", lambda *arguments: replace(prior(*arguments), panel_sd=1e-3))
    assert (linked.raters["offset_se"] > 1.2 * adjust().raters["offset_se"]).all()


def test_a_classs_own_vocabulary_does_not_carry_its_teachers_harshness(linked):
    topics = CLASSES.map({"A": " Tulips.", "B": " Orchid.", "C": " Violet.", "D": " Nettle."})
    table = TABLE.assign(text=TABLE["text"] + topics * 3)
    assert adjust(table).raters["offset"].tolist() == pytest.approx(linked.raters["offset"].tolist(), abs=0.1)

    new = essay_table(40, seed=1)
    gaps = {}
    for target in ("raw", "joint"):
        model = em.train(as_essays(table), TRUTH.ratings, target=target)
        a, d = (model.score(new.assign(text=new["text"] + end * 3))["estimate"] for end in (" Tulips.", " Nettle."))
        gaps[target] = (a - d).mean()
    assert gaps["raw"] > 0.7
    assert abs(gaps["joint"]) < 0.25


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (TABLE.assign(text=np.random.default_rng(3).permutation(TABLE["text"])), "predicts the marks too little"),
        (TABLE[CLASSES != "B"], "under 5 essays have text in panel"),
        (TABLE.assign(prompt=CLASSES), "several prompts"),
    ],
    ids=["noise", "a class without text", "several prompts"],
)
def test_where_the_text_cant_link_it_says_so_and_changes_nothing(table, reason):
    panel = adjust(table, text="score")
    assert reason in panel.warnings[0]
    assert not panel.summary["text"]["used"]
    assert panel.scores["adjusted"].tolist() == em.adjust(TRUTH.ratings).scores["adjusted"].tolist()
    with pytest.warns(em.EquimarkWarning, match="learns the raw marks") if "prompt" not in table else nullcontext():
        em.train(as_essays(table), TRUTH.ratings, target="joint", scorer="linear")


def test_an_essay_without_text_keeps_a_human_score():
    scores = adjust(TABLE[10:], text="score").scores
    assert (scores["machine_share"][:10] == 0).all()
    assert scores["adjusted"].notna().all()


def test_a_test_folds_marks_never_reach_the_link():
    def predictions(marks):
        essays = replace(as_essays(TABLE), kept=pd.DataFrame({"fold": ["a", "b"] * 120}))
        folding = FoldSettings(fold_column="fold", only_folds=["a"])
        return crossval(essays, em.Ratings(marks), TrainSettings.make(target="joint"), folding).predictions

    marks = TRUTH.ratings.table
    changed = marks.assign(score=marks["score"].mask(marks.index % 2 == 0, 1))
    assert predictions(changed)["estimate"].tolist() == predictions(marks)["estimate"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"essays": None, "text": "link"}, "pass essays="),
        ({"text": "both"}, "link, score"),
        ({"method": "ml"}, "method map"),
    ],
)
def test_bad_usage(options, message):
    with pytest.raises(em.UsageError, match=message):
        em.adjust(TRUTH.ratings, **{"essays": as_essays(TABLE), **options})


def test_real_panels_are_linked(real_data, run, tmp_path):
    folder = real_data / "uto"
    assert "--text link" in run("check", folder / "ratings.csv").err
    official = pd.read_csv(folder / "reference_scores.csv", index_col="essay_id")["official_score"]
    for mode, least in (("link", 0.755), ("score", 0.80)):
        run("adjust", folder / "ratings.csv", "--essays", folder / "essays.csv", "--text", mode, "-o", tmp_path / mode)
        assert pd.read_csv(tmp_path / mode / "scores.csv", index_col="id")["adjusted"].corr(official) >= least
        assert json.loads((tmp_path / mode / "summary.json").read_text())["panels"] == 2
        assert "equal text deserves equal marks" in (tmp_path / mode / "report.html").read_text(encoding="utf-8")


def test_joint_is_the_default_for_unlinked_panels_where_it_can_be():
    marks = TRUTH.ratings.table.astype({"rater": str})
    twice = em.Ratings(pd.concat([marks, marks.assign(rater=marks["rater"] + "2")], ignore_index=True))

    def target(table=TABLE, **config):
        return em.train(as_essays(table), twice, scorer="linear", config=config).card["prompts"][0]["target"]

    with pytest.warns(em.EquimarkWarning, match="compared by the essays' text"):
        assert target() == "joint"
    assert target(raters={"priors": "uto"}) == "adjusted"
    assert target(TABLE[(CLASSES == "A").to_numpy()]) == "adjusted"
