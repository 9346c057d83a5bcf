"""A first look at an input, so that a person can confirm how it is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from equimark.core.errors import DataError
from equimark.core.essays import OVERALL, Essays
from equimark.core.ratings import Ratings
from equimark.core.reading import Reading
from equimark.core.scale import Scale
from equimark.core.wording import count, listing
from equimark.files import ReadOptions
from equimark.files.formats.sources import open_source
from equimark.files.layout.roles import Instructions
from equimark.raters import describe_design

_ROWS, _COLUMNS, _CHARACTERS, _LEVELS, _CRITERIA = 6, 300, 120, 13, 20


@dataclass(frozen=True)
class FirstRows:
    columns: list[str]
    """Each as `--column` would name it."""
    rows: list[list[str]]
    """Long cells are cut short."""
    sheets: list[str]
    documents: bool
    """Whether each row is a file of a folder or a zip."""


@dataclass(frozen=True)
class Overview:
    headline: str
    facts: dict[str, str]
    scale: Scale | None
    """None where there is none, or one for each prompt."""
    warnings: list[str]
    panels: int = 1
    """The most unlinked panels on any prompt."""
    criteria: tuple[str, ...] = ()


def first_rows(
    path: Path, columns: Mapping[str, str], options: ReadOptions, reading: Reading | None, *, essays: bool
) -> FirstRows:
    """The top of a table as it stands, which can be shown even where its layout isn't understood."""
    with open_source(path, options, Instructions.of(columns, None, (), options).wanted, essays=essays) as opened:
        read = [s for s in opened if reading and (s.source == reading.source or repr(s.name) in reading.form)]
        sheet = read[0] if read else max(opened, key=lambda sheet: len(sheet.headers))
        labels = [sheet.label(column) for column in range(min(len(sheet.headers), _COLUMNS))]
        table = next(sheet.chunks, None)
    names = [name if labels.count(name) == 1 else f"#{n}" for n, name in enumerate(labels, 1)]
    rows = (
        [[_cut(cells[r]) for cells in table.columns[:_COLUMNS]] for r in range(min(len(table), _ROWS))] if table else []
    )
    return FirstRows(names, rows, [s.name for s in opened if s.name], sheet.kind == "files")


def _cut(text: str) -> str:
    return text if len(text) <= _CHARACTERS else text[:_CHARACTERS] + "…"


def ratings_overview(ratings: Ratings) -> Overview:
    table, parts = ratings.table, ratings.by_prompt()
    n_essays = len(table.drop_duplicates([role for role in ("id", "prompt") if role in table]))
    headline = (
        f"{count(len(table), 'mark')} for {count(n_essays, 'essay')} by {count(table['rater'].nunique(), 'rater')}"
    )
    names = {"Raters": "rater", "Criteria": "item", "Prompts": "prompt"}
    facts = {label: listing(table[role].unique(), 8) for label, role in names.items() if role in table}
    warnings, panels = list(ratings.reading.warnings), 1
    for prompt, part in parts.items():
        design = describe_design(part)
        warnings += [text if prompt is None else f"Prompt {prompt}: {text}" for text in design.warnings]
        panels = max(panels, design.n_panels)
    scales = {prompt: part.scale for prompt, part in parts.items()}
    scale, used = _only(scales), table["score"].value_counts().sort_index()
    facts["Scale"] = _scales_in_words(scales)
    if scale and len(used) <= _LEVELS:
        facts["Marks given"] = ", ".join(f"{scale.label(m)} ×{n:,}" for m, n in zip(used.index, used, strict=True))
    return Overview(headline, facts, scale, warnings, panels, tuple(criteria(ratings)))


def criteria(ratings: Ratings) -> list[str]:
    """Those that could each be scored as a trait."""
    names = ratings.table["item"].unique().tolist() if "item" in ratings.table else []
    return names if 1 < len(names) <= _CRITERIA else []


def essays_overview(essays: Essays) -> Overview:
    table, warnings = essays.table, list(essays.reading.warnings)
    facts, lengths = {"IDs": listing(table["id"])}, table["text"].str.len()
    if lengths.any():
        facts["Length"] = f"{lengths[lengths > 0].min():,} to {lengths.max():,} characters"
    if "prompt" in table:
        facts["Prompts"] = listing(table["prompt"].unique(), 8)
    if len(empty := table["id"][(lengths == 0) & (table.get("problem", "") == "")]):
        warnings.append(f"There is no text in {count(len(empty), 'essay')}: {listing(empty)}")
    scales = {}
    if OVERALL in essays.scores:
        facts["Marked"] = count(int(essays.scores[OVERALL].notna().sum()), "essay")
        try:
            scales = {p: part.scale() for p, part in essays.by_prompt().items() if part.scores[OVERALL].notna().any()}
            facts["Scale"] = _scales_in_words(scales)
        except DataError as error:
            warnings.append(error.cause)
    return Overview(count(len(essays), "essay"), facts, _only(scales), warnings)


def _only(scales: Mapping[str | None, Scale]) -> Scale | None:
    return next(iter(scales.values())) if len(set(scales.values())) == 1 else None


def _scales_in_words(scales: Mapping[str | None, Scale]) -> str:
    return str(_only(scales) or listing((f"{scale} (prompt {prompt})" for prompt, scale in scales.items()), 8))
