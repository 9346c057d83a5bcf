"""Telling what Equimark itself wrote from the essays beside it."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from unicodedata import normalize

from equimark.files.inputs import RECEIPT

_LEFT_TO_RESUME = re.compile(r"\.resume/(scored-so-far|[0-9a-f-]{32,}\.(result|checkpoint|draft|part[0-9a-f-]*))$")


def own_output_test(receipts: Mapping[str, Callable[[], bytes]]) -> Callable[[str], bool]:
    """A test of whether a path is on a receipt, or is what an interrupted job left in `NAME.resume`.

    `receipts` maps each receipt's path to what reads it. A damaged one lists nothing.
    """
    listed: set[str] = set()
    for path, read in receipts.items():
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            listed.update(normalize("NFC", path.removesuffix(RECEIPT) + name) for name in json.loads(read())["files"])
    return lambda path: normalize("NFC", path) in listed or bool(_LEFT_TO_RESUME.search(path))
