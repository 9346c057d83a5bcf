import lxml.html
import numpy as np
import pandas as pd
import pytest
from samples import essay_table

import equimark as em

MARKUP = "<b>&amp;$"
pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")


@pytest.fixture(scope="module")
def results():
    """Wherever a user's text can stand, it holds markup."""
    table = essay_table(40, prefix=MARKUP)[["id", "text", "score"]]
    table = table.assign(text=MARKUP + " " + table["text"], prompt=MARKUP, **{MARKUP: [MARKUP, "other"] * 20})
    marks = pd.concat(
        table[["id", "prompt"]].assign(rater=rater, score=np.clip(table["score"] + shift, 1, 5))
        for rater, shift in (("Ann", 0), (MARKUP, -1))
    )
    essays, ratings = em.read_essays(table, keep=[MARKUP]), em.read_ratings(marks)
    checked = em.crossval(essays, folds=2, scorer="linear")
    return {
        "essays": essays,
        "ratings": ratings,
        "panel": em.adjust(ratings),
        "model": em.train(essays, scorer="linear"),
        "crossval": checked,
        "evaluation": em.evaluate(checked.predictions, machine="estimate", human="human", groups=[MARKUP]),
    }


def shown(result):
    return lxml.html.fragment_fromstring(result._repr_html_())


def column(result, heading):
    table = shown(result).xpath("//table[thead//th[. = $heading]]", heading=heading)[0]
    place = [cell.text for cell in table.iter("th")].index(heading)
    return [row[place].text for row in table.find("tbody")]


@pytest.mark.parametrize("name", ["essays", "ratings", "panel", "model", "crossval", "evaluation"])
def test_users_text_stays_text(results, name):
    page = shown(results[name])
    assert MARKUP in page.text_content()
    assert not page.findall(".//b")
    assert "mathjax_ignore" in page.classes


def test_the_figures_are_the_results_own(results):
    def numbers(name, heading):
        return pytest.approx([float(cell) for cell in column(results[name], heading)], abs=6e-4)

    assert column(results["panel"], "rater") == [MARKUP, "Ann"]
    assert results["crossval"].folds["qwk"].tolist() == numbers("crossval", "qwk")
    assert results["evaluation"].agreement["rmse"].tolist() == numbers("evaluation", "rmse")
    assert [results["model"].card["prompts"][0]["accuracy"]["qwk"]] == numbers("model", "qwk")


def test_long_tables_and_texts_are_cut_and_say_so(results):
    texts = column(results["essays"], "text")
    assert len(texts) == 12
    assert max(map(len, texts)) == 80
    assert "the first 12 of 40 rows" in shown(results["essays"]).text_content()


def test_what_was_left_out_is_shown():
    ratings = em.read_ratings(pd.DataFrame({"id": list("abc"), "rater": "Ann", "score": [1, None, 3]}))
    assert "Left out: row 2" in shown(ratings).text_content()
