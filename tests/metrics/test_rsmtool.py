"""Every expected table of RSMTool's and SKLL's own tests."""

import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from equimark.core.errors import DataError
from equimark.files.score_tables import read_score_table
from equimark.metrics import agreement
from equimark.metrics.evaluation import EvaluationSettings, evaluate
from equimark.metrics.fairness import standardised_differences
from equimark.metrics.prmse import prmse

CASES = [
    "system-score-constant",
    "with-continuous-human-scores",
    "with-h2",
    "with-missing-scores",
    "with-scaling",
    "with-scaling-and-h2-keep-zeros",
    "with-trim-tolerance",
]
SIDES = {"h": "human", "h1": "human", "sys": "machine", "h2": "machine"}
NAMES = {
    **{f"{theirs}_{what}": f"{ours}_{what}" for theirs, ours in SIDES.items() for what in ("mean", "sd", "min", "max")},
    **{name: name.lower() for name in ("N", "R2", "SMD", "RMSE", "DSM", "kappa")},
    **{"corr": "pearson", "wtkappa": "qwk", "exact_agr": "exact", "adj_agr": "adjacent"},
    **{"corr_HM": "pearson", "corr_disattenuated": "disattenuated", "N multiple": "n_double_scored"},
    **{"Variance of errors": "error_variance", "True score var": "score_variance"},
    **{"MSE true": "score_mse", "PRMSE true": "prmse"},
}
IMPLIED = {"N raters", "N single", "corr_HH", "sqrt_HH"}


@pytest.fixture(scope="module")
def reference(real_data):
    return real_data / "reference" / "rsmtool"


def assert_row(ours, theirs, prefix=""):
    for name, value in theirs.drop(IMPLIED, errors="ignore").items():
        expected = value / 100 if name.endswith("_agr") else value
        assert ours[prefix + NAMES[name]] == pytest.approx(expected, abs=1e-6, nan_ok=True), (theirs.name, name)


@pytest.mark.parametrize("case", CASES)
def test_a_case(reference, case):
    folder = reference / "cases" / f"lr-eval-{case}"
    config = json.loads((folder / "config.json").read_text())
    humans = [config[key] for key in ("human_score_column", "second_human_score_column") if key in config]
    groups = ["L1"] if "L1" in config.get("subgroups", "") else []
    path = reference / "inputs" / config["predictions_file"].split("/")[-1]
    table = read_score_table(path, "score", humans, groups, scale="1:6")
    scale_with, training = config.get("scale_with", ""), None
    if scale_with.endswith(".csv"):
        training = read_score_table(reference / "inputs" / "train_predictions.csv", "prediction", ["sc1"])
    settings = EvaluationSettings(config.get("trim_tolerance", 0.4998), config.get("exclude_zero_scores", True))
    result = evaluate(table, settings, training)

    def expected(name):
        """RSMTool calls scores that came already rescaled `scale`; here they are `raw`."""
        if not (folder / f"{name}.csv").exists():
            return pd.DataFrame()
        text = (folder / f"{name}.csv").read_text()
        return pd.read_csv(StringIO(text.replace("scale", "raw") if scale_with == "asis" else text), index_col=0)

    assert len(expected("eval")) == len(result.agreement)
    for name in ("eval", "true_score_eval", "disattenuated_correlations", "degradation"):
        for form, row in expected(name).iterrows():
            assert_row(result.agreement.loc[form], row, "degradation_" * (name == "degradation"))
    for _, row in expected("consistency").iterrows():
        assert_row(result.humans, row)
    essays = expected("pred_processed").rename(columns={"sc1": "human"})
    assert result.scores[essays.columns].to_numpy() == pytest.approx(essays.to_numpy(), abs=1e-6)
    confusion = expected("confMatrix")
    assert (
        result.confusion.loc[confusion.index.astype(str), confusion.columns].to_numpy().tolist()
        == confusion.to_numpy().tolist()
    )

    rounded = result.scores.iloc[:, -1].to_numpy()
    for group, row in expected("eval_by_L1").drop("All data", errors="ignore").iterrows():
        own, members = result.groups.set_index("group").loc[group], (table.groups["L1"] == group).to_numpy()
        published = row.index.str.contains("kappa.*round|agr") | ~row.index.str.endswith("round")
        assert_row(own, row[published].rename(lambda name: name.split(".")[0]))
        of_levels = {
            "dsm": standardised_differences(table.humans[:, 0], rounded)[members].mean(),
            "machine_mean": rounded[members].mean(),
            "machine_sd": rounded[members].std(ddof=1),
        }
        assert_row(of_levels, row[~published].rename(lambda name: name.split(".")[0]))
    fairness = expected("fairness_metrics_by_L1")
    if len(fairness):
        assert (
            pytest.approx(fairness.iloc[:, :3].to_numpy(float), abs=1e-6) == result.fairness[["r2", "p"]].to_numpy().T
        )
    assert len(result.reading.left_out) == (26 if case == "with-missing-scores" else 0)


def test_prmse(reference):
    for name, row in pd.read_csv(reference / "prmse_expected.csv", index_col=0).iterrows():
        table = read_score_table(reference / "inputs" / name, "system", ["h1", "h2", "h3", "h4"])
        assert_row({"n": len(table.machine), **prmse(table.humans, table.machine)}, row)


def test_kappas(reference):
    for case in pd.read_csv(reference / "skll_kappa_cases.csv").itertuples():
        sides = [np.array(labels.split(), dtype=float) for labels in (case.y_true, case.y_pred)]
        for pair in (sides, sides[::-1]):
            assert (agreement.qwk(*pair), agreement.linear_kappa(*pair), agreement.kappa(*pair)) == pytest.approx(
                (case.quadratic, case.linear, case.unweighted), abs=1e-6
            )


@pytest.mark.parametrize(
    ("name", "message"), [("repeated_ids", "appears again"), ("all_non_numeric_scores", "fewer than two")]
)
def test_the_bad_inputs(reference, name, message):
    with pytest.raises(DataError, match=message):
        read_score_table(reference / "inputs" / f"predictions_raw_with_{name}.csv", "score", ["h1"])
