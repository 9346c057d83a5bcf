import pandas as pd
import pytest

from equimark.metrics.thresholds import checks
from equimark.report.evaluation import thresholds_finding
from equimark.report.scorer_findings import agreement_finding

GOOD = {"qwk": 0.8, "pearson": 0.8, "degradation_qwk": 0.0, "degradation_pearson": 0.0, "smd": 0.0}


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
    ("qwk", "said"), [(0.6997, "only moderately with humans: QWK 0.6997."), (0.7, "well with humans: QWK 0.700.")]
)
def test_agreement_just_below_the_customary_level_is_shown_below_it(qwk, said):
    by_prompt = pd.DataFrame({"prompt": ["a"], "qwk": [qwk], "exact": [0.5]})
    assert agreement_finding(by_prompt, "humans").headline.endswith(said)
