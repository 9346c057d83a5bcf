"""The manual's commands, run on the demo's files."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), flags=re.DOTALL)


@pytest.mark.parametrize(
    "pages", [["README.md"], ["docs/text-link.md"], ["docs/scoring.md", "docs/evaluation.md"]], ids=str
)
def test_the_commands_run(pages, demo, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in (("marks.csv", 200), ("essays.csv", 60), ("new_essays.csv", 5), ("classes.csv", 180)):
        Path(name).write_bytes(b"".join((demo / name).read_bytes().splitlines(keepends=True)[: rows + 1]))
    lines = [
        shlex.split(line, comments=True)
        for page in pages
        for block in blocks(page, "sh")
        for line in block.splitlines()
    ]
    assert len(lines) >= 3
    for _, *arguments in lines:
        assert run(*arguments).out
        assert arguments[0] == "check" or Path(arguments[arguments.index("-o") + 1]).exists()
    for code in (block for page in pages for block in blocks(page, "python")):
        names = {}
        exec(code, names)
        assert len(names["scores"]) == 5


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
