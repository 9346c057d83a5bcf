"""What an interrupted job leaves behind so that the same command can go on from there."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from equimark import files
from equimark.core.version import __version__

_RESULT, _FITS = ".result", (".checkpoint", ".draft")


def is_main_process() -> bool:
    """Under `accelerate launch` every process runs the command, and only the first may write."""
    return "LOCAL_RANK" not in os.environ or os.environ.get("RANK", "0") == "0"


@contextlib.contextmanager
def resumable(output: Path) -> Iterator[Path]:
    """Yield the folder OUTPUT.resume, which is made when first needed and cleared when the block succeeds."""
    folder = Path(f"{output.resolve()}.resume")
    yield folder
    _clear(folder, (_RESULT, *_FITS))
    with contextlib.suppress(OSError):
        folder.rmdir()


def remembered(folder: Path | None, inputs: object, compute: Callable[[], Any]) -> Any:
    """`compute()`, unless the folder holds its result for equal inputs. Inputs and result are JSON values."""
    if folder is None:
        return compute()
    key = hashlib.sha256(json.dumps([__version__, inputs], sort_keys=True).encode()).hexdigest()[:32]
    path = folder / f"{key}{_RESULT}"
    with contextlib.suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    result = compute()
    if is_main_process():
        files.write_text(json.dumps(result), path)
        _clear(folder, _FITS)
    return result


def _clear(folder: Path, suffixes: tuple[str, ...]) -> None:
    if is_main_process():
        for suffix in suffixes:
            for path in folder.glob("?" * 32 + suffix):
                path.unlink()
