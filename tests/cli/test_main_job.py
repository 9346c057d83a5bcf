import json
import os
import re
import shutil
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest
from samples import essay_table

import equimark as em
from equimark.metrics.agreement import pearson


def self_contained(path):
    html = path.read_text(encoding="utf-8")
    assert not re.search(r"""(src|href)=["'](?!#|data:)|<script|<link""", html)
    assert html.index('class="findings"') < html.index("<svg") < html.index("<table")
    return html


def test_the_demo_says_that_it_is_simulated_and_recovers_the_raters(demo):
    html = self_contained(demo / "report.html")
    assert "All of this data is simulated" in html
    assert float(re.search(r"severities correlate (\d\.\d\d)", html)[1]) > 0.95
    raw, adjusted = map(
        float, re.search(r"by (\d\.\d\d) points, and rater-adjusted scores by (\d\.\d\d)", html).groups()
    )
    assert adjusted < 0.9 * raw
    assert int(re.search(r"flagged 4 of the 4 essays that were tampered with, and (\d+) of", html)[1]) <= 4
    assert "QWK by length alone" in html
    assert "R07" in self_contained(demo / "model" / "report.html")
    assert "E0007" not in (demo / "model" / "report.html").read_text(encoding="utf-8")


def test_the_demos_inputs_give_its_outputs(demo, run, tmp_path):
    trained = run("train", demo / "essays.csv", "--ratings", demo / "marks.csv", "-o", tmp_path / "model")
    assert "rater=rater" in trained.err
    assert "QWK" in trained.out
    run("score", tmp_path / "model", demo / "new_essays.csv", "-o", tmp_path / "scores.csv")
    assert (tmp_path / "scores.csv").read_bytes() == (demo / "scores.csv").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "scores.csv"]


def test_the_demo_spares_an_edited_template(demo, run, tmp_path):
    marks = shutil.copytree(demo, tmp_path / "demo") / "marks.csv"
    marks.write_text("my own marks")
    os.utime(marks, (0, marks.stat().st_mtime + 60))
    assert "has been edited" in run("demo", "-o", tmp_path / "demo", "--force", code=2).err
    assert marks.read_text() == "my own marks"


def test_train_lists_the_rows_that_it_left_out(demo, run, tmp_path):
    (tmp_path / "marks.csv").write_bytes((demo / "marks.csv").read_bytes() + b"E0001,R05,absent\r\n")
    output = run(
        "train", demo / "essays.csv", "--ratings", tmp_path / "marks.csv", "-o", tmp_path / "m", "--scorer", "linear"
    )
    assert "row 802: no mark: 'absent'" in output.err


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_score_keeps_every_row_in_order_across_batches(demo, run, tmp_path, suffix):
    ids = [f"{n:04}" for n in range(600, 0, -1)]
    texts = ["" if n == 550 else "Gardens are good. " * (n % 7 + 1) for n in range(600)]
    pd.DataFrame({"id": ids, "text": texts, "class": "7b"}).to_csv(tmp_path / "pile.csv", index=False)
    path = tmp_path / f"scores.{suffix}"
    output = run("score", demo / "model", tmp_path / "pile.csv", "-o", path, "--keep", "class", "--grades", "pass=0.5")
    read = {
        "csv": pd.read_csv,
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
        "jsonl": partial(pd.read_json, lines=True),
    }
    scores = read[suffix](path, dtype={"id": str})
    assert scores["id"].tolist() == ids
    assert scores["score"].isna().tolist() == [n == 550 for n in range(600)]
    assert scores["review"][550]
    assert scores.loc[599, ["grade", "class"]].tolist() == ["pass", "7b"]
    assert "599 of 600" in output.out
    assert "1 empty" in output.out


def test_bad_data_exits_1_bad_usage_2_and_nothing_is_overwritten(demo, run, tmp_path):
    pile, scores = tmp_path / "pile.csv", tmp_path / "scores.csv"
    pile.write_text("id,text\na,One essay here.\nb,Another one.\na,A third.\n")
    scores.write_text("mine")
    assert "--force" in run("score", demo / "model", pile, "-o", scores, code=2).err
    assert "pile.csv, row 4" in run("score", demo / "model", pile, "-o", scores, "--force", code=1).err
    assert scores.read_text() == "mine"
    assert "would replace the input" in run("score", demo / "model", pile, "-o", pile, "--force", code=2).err
    assert "isn't a model folder" in run("score", demo, pile, "-o", tmp_path / "new.csv", code=1).err
    assert "choose from" in run("train", pile, "-o", tmp_path / "model", "--target", "best", code=2).err
    assert "NAME=VALUE" in run("train", pile, "-o", tmp_path / "model", "--set", "gamma", code=2).err


def test_an_output_folder_never_replaces_an_input_inside_it(demo, run):
    scores = demo / "raters" / "scores.csv"
    arguments = ["evaluate", scores, "--machine", "adjusted", "--human", "raw_mean", "-o", demo / "raters", "--force"]
    assert "would replace the input" in run(*arguments, code=2).err
    assert scores.exists()


def test_an_unused_rater_column_earns_a_hint(demo, run, tmp_path):
    assert "pass --ratings" in run("train", demo / "classes.csv", "-o", tmp_path / "m", "--scorer", "linear").err


@pytest.mark.charts
def test_crossval_writes_its_files_and_users_text_stays_text(run, tmp_path):
    table = essay_table(80).assign(prompt=["<b>$x$", "=A1"] * 40, part=list("aabb") * 20).drop(columns="theta")
    table.to_csv(tmp_path / "essays.csv", index=False)
    output = run(
        "crossval", tmp_path / "essays.csv", "-o", tmp_path / "cv", "--fold-column", "part", "--set", "gamma=0.2"
    )
    predictions = pd.read_csv(tmp_path / "cv" / "predictions.csv")
    assert list(predictions)[:10] == [
        *["id", "score", "estimate", "low", "high", "flags", "review", "prompt", "fold", "human"]
    ]
    assert predictions["fold"].tolist() == table["part"].tolist()
    assert set(predictions["prompt"]) == {"<b>$x$", "'=A1"}
    summary = json.loads((tmp_path / "cv" / "summary.json").read_text())
    assert summary["settings"]["scorer"]["gamma"] == 0.2
    assert f"{summary['qwk']:.3f}" in output.out
    html = self_contained(tmp_path / "cv" / "report.html")
    assert "<b>" not in html
    assert ">Prompt &lt;b&gt;$x$</text>" in html


def test_stability_writes_its_summary(demo, run, tmp_path):
    options = ["--scorer", "linear", "--data-sets", 3, "--folds", 2]
    run("stability", demo / "essays.csv", "--ratings", demo / "marks.csv", "-o", tmp_path / "out", *options)
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["labels"]["adjusted"]["rmse"] < summary["labels"]["raw"]["rmse"]
    assert all(0.5 < summary["predictions"][target]["qwk"] <= 1 for target in ("adjusted", "raw"))
    assert "independent" in self_contained(tmp_path / "out" / "report.html")


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_importing_and_help_load_nothing_heavy():
    output = python(
        "import atexit, sys, equimark.cli.app as app;"
        "atexit.register(lambda: print(sorted({'numpy', 'pandas', 'matplotlib', 'torch', 'jax'} & set(sys.modules))));"
        "app.main(['--help'])"
    )
    assert "crossval" in output.stdout
    assert output.stdout.endswith("[]\n")


def test_without_the_extra_a_neural_scorer_says_what_to_install():
    output = python(
        "import sys, equimark.cli.app as app\n"
        "class NoTorch:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'torch': raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, NoTorch()); app.main(['train', 'x', '-o', 'y', '--scorer', 'lstm'])"
    )
    assert output.returncode == 2
    assert 'pip install ".[neural]"' in output.stderr


def test_every_public_name_exists():
    assert [getattr(em, name).__name__ for name in em.__all__] == em.__all__


@pytest.mark.charts
def test_the_main_job_on_real_ratings(real_data, run, tmp_path):
    essays, ratings = real_data / "uto" / "essays.csv", real_data / "uto" / "ratings.csv"
    assert "2 unlinked panels" in run("train", essays, "--ratings", ratings, "-o", tmp_path / "model").err
    assert "2 unlinked panels" in (tmp_path / "model" / "report.html").read_text(encoding="utf-8")
    asap = pd.read_csv(real_data / "asap" / "essays.csv.gz").query("prompt == 5")
    unseen = asap[~asap["essay_id"].isin(pd.read_csv(essays)["essay_id"])]
    scores = em.load(tmp_path / "model").score(unseen[["essay_id", "text"]])
    assert len(unseen) > 500
    assert pearson(unseen["score"], scores["estimate"]) > 0.78


def test_the_demos_writers_do_not_copy_each_other(demo, run, tmp_path):
    said = run("score", demo / "model", demo / "new_essays.csv", "-o", tmp_path / "scores.csv", "--duplicates")
    assert "With a near-copy among the others: 0 essays" in said.out
