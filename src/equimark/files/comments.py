"""The comments that markers wrote beside their marks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from equimark.core.errors import DataError
from equimark.core.wording import listing
from equimark.files.formats.web_page import read_page
from equimark.files.options import ReadOptions
from equimark.files.platforms.moodle import is_html
from equimark.files.table import Cells, shown
from equimark.files.values.headers import fold, key

_COMMENT = re.compile(r"comm?ent|feedback|kommentar|ruckmeldung|^remarks?$|コメント|講評|의견|评语")
_NOT_FOR_PUPILS = re.compile(r"priv[ae]|intern|confiden|vertraulich|moderat|submission|format\b")
_UNSEEN = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069]")


def is_comment(header: str) -> bool:
    """Whether a header announces comments for the pupil. Notes, and comments called private, are the markers' own."""
    return bool(_COMMENT.search(fold(header))) and not _NOT_FOR_PUPILS.search(fold(header))


def named_columns(wish: str) -> list[str]:
    """The columns in `NAME+NAME`; none for `none`."""
    return [] if wish.strip().lower() in ("", "none") else wish.split("+")


def one_line(text: str) -> str:
    """A text without line breaks and control characters."""
    return " ".join(_UNSEEN.sub("", text).split())


@dataclass(frozen=True, eq=False)
class Remarks:
    """The columns of a table of marks that took no role, with each row's essay and criterion."""

    source: str
    ids: Cells
    items: Sequence[str]
    """Empty unless each row is for one criterion."""
    columns: Sequence[tuple[str, Cells]]
    may_be_html: bool

    def chosen(self, wish: str | None) -> list[tuple[str, Cells]]:
        """The columns that the user named, or else those whose headers announce comments."""
        if wish is None:
            return [(name, cells) for name, cells in self.columns if is_comment(name) and cells.filled().any()]
        wanted = {key(name): name for name in named_columns(wish)}
        if absent := [shown(wanted[own]) for own in wanted.keys() - {key(name) for name, _ in self.columns}]:
            others = listing((shown(name) for name, _ in self.columns), 20) or "none"
            raise DataError(f"there is no column of comments {listing(absent)}; the unused are {others}", self.source)
        return [(name, cells) for name, cells in self.columns if key(name) in wanted]

    def comments(self, wish: str | None) -> dict[str, list[str]]:
        """Each essay's comments, once each. One of several columns, or on one criterion, is labelled with that."""
        columns = self.chosen(wish)
        found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for row, essay in enumerate(self.ids.texts()):
            for name, cells in columns:
                if text := self._plain(cells[row]):
                    found[essay][f"{name}: {text}" if len(columns) > 1 else text].update(self.items[row : row + 1])
        return {
            essay: [f"{min(items)}: {text}" if len(items) == 1 and any(items) else text for text, items in own.items()]
            for essay, own in found.items()
        }

    def _plain(self, cell: str) -> str:
        if self.may_be_html and is_html(cell):
            cell = read_page(cell, self.source, ReadOptions()).text
        return one_line(cell)
