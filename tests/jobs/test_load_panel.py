import shutil
from pathlib import Path

import pandas as pd
import pytest

import equimark as em
from equimark.moderation.adjustment import TABLES

pytestmark = pytest.mark.filterwarnings("ignore::equimark.EquimarkWarning")

(RELEASED,) = (Path(__file__).parents[1] / "fixtures" / "store-v1").rglob("raters")


def test_a_saved_panel_opens_as_it_was(written, tmp_path):
    """The names look like numbers, and must stay text."""
    marks = pd.read_csv(written / "marks.csv", dtype=str).replace({"Ann": "01", "Ben": "1", "9a": "09", "9b": "9"})
    panel = em.adjust(marks.replace({"ideas": "1.0", "form": "TRUE"}), keep="class", output=tmp_path / "raters")
    opened = em.load_panel(tmp_path / "raters")
    for name in TABLES:
        pd.testing.assert_frame_equal(opened.table(name), panel.table(name), check_dtype=False, atol=1e-6, obj=name)
    assert (opened.summary["deviance"], opened.warnings) == (panel.summary["deviance"], panel.warnings)
    assert opened.report().html() == panel.report().html()


def test_it_serves_as_an_anchor(written):
    anchored = em.adjust(written / "marks.csv", anchor=em.load_panel(written / "raters"))
    assert anchored.scores["adjusted"].tolist() == pytest.approx(
        pd.read_csv(written / "anchored" / "scores.csv")["adjusted"].tolist(), abs=1e-6
    )


def test_the_first_releases_folder_opens_and_is_saved_whole(tmp_path):
    panel = em.load_panel(RELEASED)
    assert panel.raters["rater"].tolist() == ["Ann", "Ben"]
    assert panel.scores["adjusted"].tolist() == pd.read_csv(RELEASED / "scores.csv")["adjusted"].tolist()
    panel.save(tmp_path / "copy")
    for path in RELEASED.rglob("[!.]*.*"):
        assert (tmp_path / "copy" / path.relative_to(RELEASED)).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", ["tables.xlsx", "summary.json", "scores.csv", "raters.csv", "fit.json"])
def test_a_damaged_file_is_an_error_in_words(name, tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "raters")
    (folder / name).write_text("{")
    with pytest.raises(em.DataError, match="raters"):
        em.load_panel(folder)
