import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from samples import as_essays, essay_table

import equimark as em
from equimark.simulate.ratings import simulate_ratings

FIXTURES = Path(__file__).parents[1] / "fixtures" / "models-v1"
FIXTURES_2 = FIXTURES.with_name("models-v2")
FIXTURES_4 = FIXTURES.with_name("models-v4")
TABLE = essay_table(40)
SECRET = "Quillfeather confided her worries"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    table = TABLE.assign(text=TABLE["text"] + f" {SECRET}.")
    model = em.train(as_essays(table), simulate_ratings(table["theta"], 3, ids=table["id"]).ratings)
    folder = tmp_path_factory.mktemp("saved") / "model"
    model.save(folder)
    return model, folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[1], tmp_path / "model")


def test_a_new_process_gives_the_same_scores_without_torch(saved, tmp_path):
    model, folder = saved
    TABLE.to_csv(tmp_path / "essays.csv", index=False)
    code = (
        "import sys, equimark as em; print(em.load(sys.argv[1]).score(sys.argv[2]).to_csv(index=False));"
        "assert not {'torch', 'jax', 'sklearn', 'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    output = subprocess.run(
        [sys.executable, "-c", code, folder, tmp_path / "essays.csv"], capture_output=True, check=True
    )
    assert output.stdout.decode().split() == model.score(as_essays(TABLE)).to_csv(index=False).split()


def test_the_folder_holds_no_text_and_no_pickle(folder):
    assert {path.suffix for path in folder.iterdir()} == {".html", ".json", ".safetensors"}
    content = b"".join(path.read_bytes() for path in folder.iterdir()).lower()
    for word in ("quillfeather", "confided", "garden"):
        assert all(word.encode(encoding) not in content for encoding in ("utf-8", "utf-32-le"))
    assert "E007" not in (folder / "manifest.json").read_text()


def test_saving_again_needs_force_and_loses_nothing(saved, folder):
    with pytest.raises(em.UsageError, match="force"):
        saved[0].save(folder)
    before = (folder / "manifest.json").read_text()
    em.load(folder).save(folder, force=True)
    assert (folder / "manifest.json").read_text() == before


def edit_manifest(change):
    def damage(folder):
        manifest = json.loads((folder / "manifest.json").read_text())
        change(manifest)
        (folder / "manifest.json").write_text(json.dumps(manifest))

    return damage


def calibration(manifest):
    return manifest["prompts"][0]["traits"][0]["calibration"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "manifest.json").unlink(), "isn't a model folder"),
        (lambda folder: (folder / "manifest.json").write_text('{"format'), "damaged"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "damaged"),
        (lambda folder: next(folder.glob("kernel-*")).unlink(), "kernel-.* is missing"),
        (lambda folder: next(folder.glob("kernel-*")).write_bytes(b"cut"), "has changed"),
        (edit_manifest(lambda manifest: manifest.update(format_version=5)), "upgrade Equimark"),
        (edit_manifest(lambda manifest: manifest.update(scorer="os:system")), "upgrade Equimark"),
        (edit_manifest(lambda manifest: manifest.update(prompts=[])), "damaged"),
        (edit_manifest(lambda manifest: manifest["files"].update({"../manifest.json": "0"})), "damaged"),
        (edit_manifest(lambda manifest: calibration(manifest).pop("half_width")), "damaged"),
        (edit_manifest(lambda manifest: calibration(manifest).update(slope=7.0)), "damaged"),
    ],
)
def test_a_damaged_or_newer_folder_gets_a_message(folder, damage, message):
    damage(folder)
    with pytest.raises(em.DataError, match=message):
        em.load(folder)


@pytest.mark.parametrize("scorer", sorted(path.name for path in FIXTURES.glob("*") if path.is_dir()))
def test_a_folder_of_format_1_still_gives_its_scores(scorer):
    """The fixtures were trained on simulated essays, and must never be made again."""
    expected = pd.read_csv(FIXTURES / "expected.csv").query("scorer == @scorer")
    scores = em.load(FIXTURES / scorer).score(FIXTURES / "essays.csv")
    for column in ("score", "estimate", "low", "high"):
        assert scores[column].tolist() == pytest.approx(expected[column].tolist(), abs=2e-3)


@pytest.mark.parametrize("name", ["rubric", "downward"])
def test_a_folder_of_format_4_still_gives_its_totals_and_grades(name):
    """As above. `rubric` has weighted criteria and grades; `downward` is rater-adjusted, on a scale where 1 is best."""
    expected = pd.read_csv(FIXTURES_4 / f"{name}.csv").fillna({"grade": ""})
    scores = em.load(FIXTURES_4 / name).score(FIXTURES_2 / "essays.csv", grades=None if name == "rubric" else "pass=3")
    pd.testing.assert_frame_equal(scores[expected.columns], expected, check_dtype=False, atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", ["started", "japanese", "short"])
def test_a_folder_of_format_4_still_cuts_padding_and_reads_other_kinds_of_text(name):
    """`started` had a base and 20 marks, and its last essay is padded. Each table holds its simulated texts."""
    expected = pd.read_csv(FIXTURES_4 / f"{name}.csv", keep_default_na=False)
    scores = em.load(FIXTURES_4 / name).score(expected[["id", "text"]], keep="text")
    pd.testing.assert_frame_equal(scores[expected.columns], expected, check_dtype=False, atol=2e-3, rtol=0)


@pytest.mark.parametrize("scorer", ["kernel", "linear"])
def test_a_folder_of_format_2_still_gives_its_traits_flags_and_card(scorer):
    """As above. `kernel` has rater-adjusted traits; `linear` derives its score from them, and has a shaped interval."""
    expected = pd.read_csv(FIXTURES_2 / f"{scorer}.csv").fillna({"flags": ""})
    model = em.load(FIXTURES_2 / scorer)
    scores = model.score(FIXTURES_2 / "essays.csv")
    pd.testing.assert_frame_equal(scores[expected.columns], expected, check_dtype=False, atol=2e-3, rtol=0)
    assert list(model.card["prompts"][0]["traits"]) == ["language", "content"]
