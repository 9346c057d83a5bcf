"""The names that Windows can't give to a file."""

import hashlib
import os
import re
from pathlib import Path

IS_WINDOWS = os.name == "nt"
LONGEST_PATH = 259

_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE | re.DOTALL)


def is_device(name: str) -> bool:
    """Whether Windows takes the name for a device, as it does `NUL` and `con.csv`. What is written there is lost."""
    return bool(_DEVICE.fullmatch(name))


def within_limit(path: Path) -> Path:
    """The path, with its file's name cut short if the whole is too long for Windows. Different names stay so."""
    excess = len(str(path.absolute()).encode("utf-16-le", "surrogatepass")) // 2 - LONGEST_PATH
    ending = "-" + hashlib.sha256(path.stem.encode("utf-8", "surrogatepass")).hexdigest()[:10]
    if excess <= 0 or len(path.stem) <= len(ending):
        return path
    return path.with_stem((path.stem[: -excess - len(ending)] + ending).lstrip("-"))
