"""The ID that an essay's file name stands for, including the names that Moodle and Canvas give."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath

from equimark.files.values.names import clean_name

_MOODLE = re.compile(r"(?:^|/)(?P<name>[^/]{1,200}?)_(?P<number>\d+)_assignsubmission_")
_CANVAS = re.compile(r"(?P<name>[^\W_][^_\sA-Z]*)_(?i:late_)?(?P<number>\d{3,})_(?:\d{3,}_.*|text|link)")


@dataclass(frozen=True)
class Submission:
    """What a file's name says of its essay."""

    id: str
    name: str = ""
    number: str = ""
    """The writer's name and number, where the platform puts them in the file's name."""


def identify(files: list[str]) -> tuple[str, list[Submission]]:
    """The naming scheme in words, and a submission for each relative path."""
    paths = [PurePosixPath(file) for file in files]
    moodle = [_MOODLE.search(file) for file in files]
    if any(moodle):
        return "Moodle's names", _on_platform(paths, moodle, "name")
    canvas = [_CANVAS.fullmatch(path.stem) for path in paths]
    people = {(found["name"], found["number"]) for found in canvas if found}
    # In `essay_101_2024_a` and `ann_2024_001_a` one of the two repeats; a name and a user number go together.
    names, numbers = len({name for name, _ in people}), len({number for _, number in people})
    if sum(map(bool, canvas)) > len(paths) / 2 and numbers == len(people) and names > 0.7 * len(people):
        return "Canvas's names", _on_platform(paths, canvas, "number")
    ids = [clean_name(path.stem) for path in paths]
    if len(set(ids)) < len(ids) and len({path.parent for path in paths}) > 1:
        folders = [clean_name(path.parent.name) for path in paths]
        if len(set(folders)) == len(folders) and all(folders):
            return "folder names", [Submission(folder) for folder in folders]
        return "paths", [Submission(clean_name((path.parent / path.stem).as_posix())) for path in paths]
    return "file names", [Submission(essay_id) for essay_id in ids]


def _on_platform(paths: list[PurePosixPath], matches: list[re.Match[str] | None], use: str) -> list[Submission]:
    numbers = defaultdict(set)
    for match in filter(None, matches):
        numbers[match[use]].add(match["number"])
    files_of = Counter(found["number"] for found in filter(None, matches))
    submissions = []
    for path, found in zip(paths, matches, strict=True):
        if found is None:
            submissions.append(Submission(clean_name(path.stem)))
            continue
        essay_id = found[use] if len(numbers[found[use]]) == 1 else f"{found['name']}_{found['number']}"
        if files_of[found["number"]] > 1:
            essay_id += f"/{path.name}"
        submissions.append(Submission(clean_name(essay_id), clean_name(found["name"]), found["number"]))
    return submissions
