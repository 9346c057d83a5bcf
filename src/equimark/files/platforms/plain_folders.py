"""Essays that no platform has named: the ID is the file's name, its folder's, or its path."""

import re
from collections import Counter
from pathlib import PurePosixPath

from equimark.files.platforms.download import Download, Files, Submission, looks_like_a_person
from equimark.files.values.names import clean_name


def download(files: Files) -> Download:
    """The folders' names if each pupil has a folder; else the files' names, or their paths if those repeat."""
    paths = {file: PurePosixPath(file) for file in files}
    stems = [clean_name(path.stem) for path in paths.values()]
    inside = {file: path for file, path in paths.items() if path.parent.name}
    if len(inside) > len(paths) / 2 and _is_one_folder_each(list(inside.values())):
        pupils = {f: Submission(path.parent.name, longer_id=path.parent.as_posix()) for f, path in inside.items()}
        return Download("folder names", pupils)
    if len(set(stems)) < len(stems) and len({path.parent for path in paths.values()}) > 1:
        return Download("paths", {f: Submission((path.parent / path.stem).as_posix()) for f, path in paths.items()})
    return Download("file names", {})


def _is_one_folder_each(paths: list[PurePosixPath]) -> bool:
    sizes, stems = Counter(path.parent for path in paths), {clean_name(path.stem) for path in paths}
    names = {folder.name for folder in sizes}
    if len(sizes) < 2 or 2 * sum(n == 1 for n in sizes.values()) < len(sizes) or len(paths) > 2 * len(sizes):
        return False
    if sum(map(looks_like_a_person, names)) > len(names) / 2:
        return True
    if len(stems) < len(paths):
        return len(names) == len(paths)
    # `9a/001.txt` and `9a/Ann Lee.txt` are named by the teacher; `my essay` and `final` by pupils.
    numbered = len({re.sub(r"\d+", "0", stem) for stem in stems}) <= len(stems) / 2
    are_people = sum(map(looks_like_a_person, stems)) > len(stems) / 2
    return len(names) > 2 and len(names) > 0.7 * len(paths) and not numbered and not are_people
