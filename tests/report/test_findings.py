import numpy as np
import pandas as pd
import pytest

import equimark as em
from equimark.metrics.thresholds import checks
from equimark.report.evaluation import thresholds_finding
from equimark.report.scorer_findings import agreement_finding

GOOD = {"qwk": 0.8, "pearson": 0.8, "degradation_qwk": 0.0, "degradation_pearson": 0.0, "smd": 0.0}
GOOD |= {"n": 2000, "n_double_scored": 2000, "rmse": 0.6, "human_sd": 1.0}


@pytest.mark.parametrize(
    ("figure", "value", "said"),
    [
        ("qwk", 0.661, "QWK is 0.66 (wanted: at least 0.70)"),
        ("qwk", 0.697, "QWK is 0.697 (wanted: at least 0.70)"),
        ("pearson", 0.69996, "Pearson's r is 0.69996 (wanted: at least 0.70)"),
        ("degradation_qwk", -0.1012, "QWK minus that of two humans is -0.101 (wanted: at least −0.10)"),
        ("smd", 0.1531, "SMD is 0.153 (wanted: within ±0.15)"),
        ("smd", -0.1503, "SMD is -0.1503 (wanted: within ±0.15)"),
    ],
)
def test_a_missed_threshold_is_not_rounded_into_a_met_one(figure, value, said):
    assert thresholds_finding(checks(GOOD | {figure: value}, pd.DataFrame())).detail == f"{said}."


@pytest.mark.parametrize(
    ("qwk", "n", "said"),
    [
        (0.6997, 1000, "agrees only moderately with humans: QWK 0.6997 (0.66 to 0.74)."),
        (0.88, 10, "may agree well with humans: QWK 0.880 (0.46 to 0.98)."),
        (0.75, 1000, "agrees well with humans: QWK 0.750 (0.72 to 0.78)."),
    ],
)
def test_agreement_is_called_good_only_if_its_interval_reaches_the_customary_level(qwk, n, said):
    by_prompt = pd.DataFrame({"prompt": ["a"], "n": [n], "qwk": [qwk], "exact": [0.5]})
    assert agreement_finding(by_prompt, "humans").headline.endswith(said)


def test_a_threshold_that_few_essays_seem_to_meet_is_undecided():
    few = checks(GOOD | {"n": 10, "n_double_scored": 10, "smd": 0.2}, pd.DataFrame(), by_interval=True)
    assert [check.passed for check in few] == [None, None, None, None, False]
    assert "Too few essays to be sure of: QWK" in thresholds_finding(few).detail
    assert all(check.passed for check in checks(GOOD, pd.DataFrame(), by_interval=True))


@pytest.mark.parametrize(("signal", "tone"), [(0, "warning"), (3, "plain")])
def test_marks_that_are_mostly_chance_get_a_warning(signal, tone):
    rng = np.random.default_rng(0)
    marks = np.round(signal * rng.normal(size=(60, 1)) + rng.normal(10, 1.5, (60, 3))).clip(0, 20)
    table = pd.DataFrame({"id": np.repeat(range(60), 3), "rater": list("ABC") * 60, "score": marks.ravel()})
    findings = em.adjust(table, compare=False).report().findings
    assert [own.tone for own in findings if "reliability is" in own.detail] == [tone]
