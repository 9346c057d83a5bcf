"""Names for pages that are written one to a person."""

import re
from collections.abc import Iterable, Iterator

from equimark.files.windows_names import is_device
from equimark.report.page import Page


def with_file_names(pages: Iterable[tuple[str, str | None, Page]], noun: str) -> Iterator[tuple[str, Page]]:
    """A file name for each person's page on a prompt. It is safe everywhere, and no two clash in any letter case."""
    taken: set[str] = set()
    for person, prompt, page in pages:
        stem = re.sub(r"[^\w-]+", "_", person if prompt is None else f"{person[:28]}-{prompt}")[:50].strip("_-")
        name = stem = f"{noun}_{stem}" if not stem or is_device(stem) else stem
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        yield f"{name}.html", page
