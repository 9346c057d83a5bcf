import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score


@pytest.fixture
def evaluate(run, tmp_path):
    def evaluate(table, *options, code=0):
        pd.DataFrame(table).to_csv(tmp_path / "scores.csv", index=False)
        arguments = [
            "evaluate",
            tmp_path / "scores.csv",
            "-o",
            tmp_path / "out",
            "--force",
            "--machine",
            "m",
            "--human",
            "h",
        ]
        output = run(*arguments, *options, code=code)
        return output if code else (json.loads((tmp_path / "out" / "summary.json").read_text()), output)

    return evaluate


def simulated(n=1500):
    """Quality has variance 1, each human's error 0.25 and the machine's 0.16."""
    rng = np.random.default_rng(0)
    quality = 4 + rng.normal(size=n)
    return {name: quality + rng.normal(0, sd, n) for name, sd in (("h", 0.5), ("h2", 0.5), ("m", 0.4))}


def test_known_values_lie_in_their_intervals(evaluate):
    summary, output = evaluate(simulated(), "--human", "h2")
    known = {"prmse": 1 - 0.16, "pearson": (1.25 * 1.16) ** -0.5, "rmse": 0.41**0.5, "smd": 0}
    for name, value in known.items():
        low, high = summary["intervals"]["raw"][name]
        assert low < summary[name] < high < low + 0.06
        assert abs(summary[name] - value) < high - low
    assert "meet all 5 customary thresholds." in output.out


def test_a_planted_bias_is_found_and_a_small_group_is_not_judged(evaluate, tmp_path):
    table = simulated() | {
        "first language": ["<i>A"] * 300 + ["B"] * 1190 + ["=C"] * 5 + [""] * 5,
        "half": [0, 1] * 750,
    }
    table["m"][:300] -= 0.4
    summary, output = evaluate(table, "--group", "first language", "--group", "half")
    assert [check["name"] for check in summary["checks"] if check["passed"] is False] == [
        "DSM of first language = <i>A"
    ]
    assert [group["group"] for group in summary["groups"] if group["small"]] == ["(blank)", "=C"]
    assert "errors differ by first language." in output.out
    assert "<i>" not in (tmp_path / "out" / "report.html").read_text()


def test_a_lone_group_passes_no_check(evaluate):
    summary, _ = evaluate(simulated(40) | {"g": "all"}, "--group", "g")
    assert [check["passed"] for check in summary["checks"] if "DSM" in check["name"]] == [None]


def test_half_points_and_unused_levels(evaluate, tmp_path):
    summary, _ = evaluate({"h": [1, 1.5, 3, 3], "m": [1.2, 2.1, 2.1, 3.4]}, "--scale", "1:3.5:0.5")
    levels = summary["forms"]["raw_trim_round"]  # 1, 2, 2, 3.5
    assert (levels["exact"], levels["adjacent"], levels["kappa"]) == pytest.approx((1 / 4, 3 / 4, 3 / 15))
    steps = {"weights": "linear", "labels": range(2, 8)}
    assert levels["linear_kappa"] == pytest.approx(cohen_kappa_score([2, 3, 6, 6], [2, 4, 4, 7], **steps))
    confusion = pd.read_csv(tmp_path / "out" / "confusion.csv", index_col=0)
    assert confusion.shape == (6, 6)
    assert confusion.loc[3.0].tolist() == [0, 0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("human", "machine", "undefined"),
    [
        ([1, 2, 3], [2, 2, 2], {"pearson": "machine"}),
        ([2, 2, 2], [1, 2, 3], {"pearson": "human", "smd": "human", "r2": "human"}),
        ([2, 2, 2], [2, 2, 2], {"pearson": "human", "smd": "human", "qwk": "human", "r2": "human"}),
    ],
)
def test_what_is_undefined_has_a_reason(evaluate, human, machine, undefined):
    summary, output = evaluate({"h": human, "m": machine, "g": list("aab")}, "--group", "g")
    reasons = {name: f"every {side} score is the same" for name, side in undefined.items()}
    if human == machine:
        reasons |= dict.fromkeys(("kappa", "linear_kappa"), "every score is on the same level")
    assert summary["undefined"] == reasons | {"prmse": "no essay has two human scores"}
    assert all(summary[name] is None for name in summary["undefined"])
    assert "meet all" not in output.out


def test_zeros_count_unless_dropped_and_gaps_are_reported(evaluate):
    table = {"h": [0, 1, 2, 3, "", "see me"], "m": [1, 1, 2, 3, 2, 2]}
    summary, output = evaluate(table)
    assert (summary["n"], summary["left_out"], summary["rmse"]) == (4, 2, 0.5)
    assert "'see me' in row 7" in output.err
    assert evaluate(table, "--drop-zeros")[0]["rmse"] == 0
    assert "--human: there is no column 'H3'" in evaluate(table, "--human", "H3", code=1).err


def test_a_totals_row_is_left_out(evaluate):
    summary, output = evaluate({"id": ["a", "b", "c", "Total"], "h": [1, 2, 3, 6], "m": [1, 2, 3, 6.5]})
    assert (summary["n"], summary["rmse"]) == (3, 0)
    assert "row 5: a summary row" in output.err
    assert (
        evaluate({"set": ["Top", "Average", "Average"], "h": [3, 2, 1], "m": [3, 2, 2]}, "--group", "set")[0]["n"] == 3
    )
    assert "no rows under its header" in evaluate({"id": [], "h": [], "m": []}, code=1).err


def test_pooling_prompts_earns_a_warning(evaluate):
    assert "pool several prompts" in evaluate({"h": [1, 2, 50, 40], "m": [2, 1, 40, 50], "prompt": [1, 1, 8, 8]})[1].err


def test_rescaling_uses_the_training_table_alone(evaluate, tmp_path):
    (tmp_path / "train.csv").write_text("h,m\n1,10\n3,30\n")
    summary, _ = evaluate({"h": [2, 3, 4], "m": [20, 30, 40]}, "--rescale", tmp_path / "train.csv")
    assert (summary["judged"], summary["forms"]["scale"]["rmse"]) == ("scale_trim", 0)
    assert summary["rmse"] > 20
