import json
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import as_essays, essay_table

import equimark as em
from equimark.core.messages import Grave, headline_and_detail
from equimark.evaluation.crossval import FoldSettings, crossval
from equimark.metrics.agreement import pearson
from equimark.moderation import text_link
from equimark.raters import fit_raters
from equimark.simulate.classes import simulate_classes
from equimark.simulate.essays import simulate_essays
from equimark.simulate.ratings import SimulatedRater, simulate_ratings
from equimark.training.settings import TrainSettings

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")

TABLE = essay_table(240).drop(columns="score")
TEACHERS = [SimulatedRater(name, severity) for name, severity in zip("ABCD", (-1, 0.5, -0.5, 1), strict=True)]
TRUTH = simulate_classes(TABLE["theta"], TEACHERS, ids=TABLE["id"])
CLASSES = TRUTH.ratings.table["rater"]


def adjust(table=TABLE, **options):
    return em.adjust(TRUTH.ratings, essays=as_essays(table), **options)


def link_of(ratings, table):
    return text_link.link_by_text(fit_raters(ratings), ratings, as_essays(table))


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


def two_panels(streaming, seed):
    """600 simulated essays whose text shows under half of their ability. The second panel is an SD harsher."""
    rng = np.random.default_rng(seed)
    shown, unshown, chance = rng.normal(size=(3, 600))
    ids, theta = [f"E{number}" for number in range(600)], (shown + unshown) / 2**0.5
    texts = [text[: int(len(text) * rng.uniform(0.4, 1))] for text in simulate_essays(shown, 0)]
    table = pd.DataFrame({"id": ids, "text": texts, "theta": theta})
    table["second"] = chance + streaming * theta > 0
    raters = [SimulatedRater(f"R{number}", number // 6 - 0.5) for number in range(12)]
    marks = [
        simulate_ratings(
            pile["theta"], raters[6 * side :][:6], per_essay=3, ids=pile["id"], seed=int(side)
        ).ratings.table
        for side, pile in table.groupby("second")
    ]
    table["fair"] = simulate_ratings(theta, raters).essays["adjusted"].to_numpy()
    return em.Ratings(pd.concat(marks, ignore_index=True)), table.set_index("id", drop=False)


def gaps_found(ratings, table):
    """How far the second panel's mean lies above the first's, by each measure."""
    link = link_of(ratings, table)
    fit = link.fit("link")
    adjusted = pd.Series(fit.expected_score(fit.abilities["theta"]), fit.abilities.index)
    means = table.assign(adjusted=adjusted).join(link.differences()).groupby("second").mean(numeric_only=True)
    gaps = means.diff().iloc[1]
    assert means["panel"].tolist() == [1, 2]
    assert means["expected"].mean() == pytest.approx(means["fair"].mean(), abs=0.1)
    assert abs(gaps["expected"] - gaps["fair"]) < 2 * np.hypot(*means["panel_se"]) < 0.8
    return gaps


def test_the_gap_is_found_where_the_harsh_panel_has_the_better_essays():
    gaps = pd.DataFrame([gaps_found(*two_panels(0.8, seed)) for seed in range(3)]).mean()
    assert gaps["fair"] > 0.7
    assert gaps["expected"] == pytest.approx(gaps["fair"], abs=0.15)
    assert gaps["adjusted"] == pytest.approx(gaps["fair"], abs=0.3)


def test_no_gap_is_found_where_a_harsh_panel_has_equal_essays():
    gaps = gaps_found(*two_panels(0, 0))
    assert gaps[["expected", "adjusted"]].tolist() == pytest.approx([gaps["fair"]] * 2, abs=0.15)


@pytest.mark.parametrize("cause", ["ability", "length", "style"])
def test_a_gap_in_the_text_is_widened_only_if_ability_made_it(cause):
    length, spelling, variety, unshown, chance = np.random.default_rng(1).normal(size=(5, 4000))
    theta = (length + spelling + variety) / 6**0.5 + unshown / 2**0.5
    second = chance + {"ability": theta, "length": length, "style": 0}[cause] > 0
    if cause == "style":
        spelling = spelling + second
    measures = pd.DataFrame({"characters": length, "spelling": spelling, "variety": variety})
    both = pd.DataFrame({"text": measures.sum(axis=1), "theta": theta})
    inside = both - both.groupby(second).transform("mean")
    r, gaps = inside["text"].corr(inside["theta"]), text_link._Gaps.of(both["text"], measures, second + 1)
    hidden, doubt = text_link._hidden(gaps, r, 0)
    shown = r * np.diff(gaps.predicted).item()
    if cause == "style":
        assert np.diff(hidden).item() < 0.8 * (1 / r**2 - 1) * shown
        assert shown + np.diff(hidden).item() < 2 * 2**0.5 * doubt
    else:
        real = (theta[second].mean() - theta[~second].mean()) / inside["theta"].std()
        assert shown + np.diff(hidden).item() == pytest.approx(real, abs=0.08)
        assert (real - shown > 0.4) == (cause == "ability")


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
    link = link_of(TRUTH.ratings, table)
    assert link.differences() is None
    assert isinstance(link.refusal, Grave)
    assert reason in headline_and_detail(link.refusal)[0]
    assert not panel.summary["text"]["used"]
    assert panel.scores["adjusted"].tolist() == em.adjust(TRUTH.ratings).scores["adjusted"].tolist()
    with pytest.warns(em.EquimarkWarning, match="learns the raw marks") if "prompt" not in table else nullcontext():
        em.train(as_essays(table), TRUTH.ratings, target="joint", scorer="linear")


def test_an_essay_without_text_keeps_a_human_score():
    scores = adjust(TABLE[10:], text="score").scores
    assert (scores["machine_share"][:10] == 0).all()
    assert scores["adjusted"].notna().all()
    differences = link_of(TRUTH.ratings, TABLE[10:]).differences()
    assert differences.index[differences["expected"].isna()].tolist() == TABLE["id"][:10].tolist()
    assert (differences["panel_se"] > 0).all()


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
    for mode, least in (("link", 0.763), ("score", 0.818)):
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
