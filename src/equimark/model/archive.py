"""A model folder that arrives as a zip."""

import shutil
from pathlib import Path, PurePosixPath

from equimark.core.errors import DataError
from equimark.files.formats.folders import is_hidden
from equimark.files.formats.streams import open_entry, open_zip, reading
from equimark.files.options import ReadOptions
from equimark.model.folder import MANIFEST, read_model


def unpack_model(path: Path, folder: Path) -> None:
    """Copy the manifest and the arrays, and nothing else, into an empty folder; then check them."""
    with open_zip(path, path.name, ReadOptions()) as archive:
        entries = {PurePosixPath(e.filename): e for e in archive.filelist if not is_hidden(e.filename)}
        homes = [name.parent for name in entries if name.name == MANIFEST]
        if len(homes) != 1:
            raise DataError(f"it holds {'several models' if homes else 'no Equimark model'}", path.name)
        for name, entry in entries.items():
            is_arrays = (
                name.suffix == ".safetensors" and name.stem.isascii() and name.stem.replace("-", "_").isidentifier()
            )
            if name.parent == homes[0] and (name.name == MANIFEST or is_arrays):
                target = folder / name.name
                with reading(path.name), open_entry(archive, entry, path.name) as packed, target.open("wb") as file:
                    shutil.copyfileobj(packed, file)
    try:
        read_model(folder)
    except DataError as error:
        raise DataError(error.cause, path.name) from None
