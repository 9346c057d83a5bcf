"""What every platform's module tells of the files in its download."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import regex

from equimark.files.values.names import clean_name

Files = Mapping[str, Callable[[], bytes]]
"""Each file's path in the folder or zip, and what reads it."""

LINK = "a link was handed in, and links are not opened"

_WORD = r"(?:\p{Lu}|\p{Ll}{1,2}['’-]\p{Lu})[\p{L}\p{M}'’.-]*"
_PARTICLE = r"(?:d[aeiou]s?|de[lnr]|della|l[aeo]s?|v[ao]n|te[nr]?|zu|bin|binti|ibn|al|el|y|e)"
_PERSON = regex.compile(rf"{_WORD},?(?:[ _](?:{_PARTICLE} )*{_WORD}){{1,5}}|[\p{{Lo}}\p{{M}}ー・ ]{{2,30}}")


@dataclass(frozen=True)
class Submission:
    """What a download says of one of its files."""

    id: str
    name: str = ""
    key: str = ""
    """What the platform's grade sheet knows the writer by."""
    longer_id: str = ""
    """The ID to use if another writer has the same `id`."""
    left_out: str = ""
    """Why the file is no essay, and gets no row."""
    problem: str = ""
    """Why its row gets no score."""
    own_html: Callable[[bytes], bytes] | None = None
    """Cuts the pupil's own HTML out of a file that the platform wrote."""


@dataclass(frozen=True)
class Download:
    """The files that follow one naming scheme."""

    scheme: str
    """In words, such as `Moodle's names`."""
    submissions: Mapping[str, Submission]
    """By path. A file that doesn't follow the scheme is not among them."""
    warnings: tuple[str, ...] = ()


def looks_like_a_person(text: str) -> bool:
    """Whether a text is two or more capitalised words, or a few letters of a script without capitals."""
    return bool(_PERSON.fullmatch(clean_name(text)))


def with_distinct_ids(submissions: Mapping[str, Submission]) -> tuple[dict[str, Submission], list[str]]:
    """The submissions with namesakes and one writer's several files told apart; and the writers who have several."""
    writers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for file, own in submissions.items():
        if not own.left_out:
            writers[clean_name(own.id), own.longer_id].append(file)
    sharing, distinct, several = Counter(short for short, _ in writers), dict(submissions), []
    for (short, longer), files in writers.items():
        writer = longer if longer and sharing[short] > 1 else short
        ids = [writer] if len(files) == 1 else [f"{writer}/{tail}" for tail in _shortest_tails(files)]
        if len(files) > 1:
            several.append(writer)
        for file, essay in zip(files, ids, strict=True):
            distinct[file] = replace(submissions[file], id=clean_name(essay))
    return distinct, several


def _shortest_tails(files: list[str]) -> list[str]:
    """The files' names, with as many of their folders as it takes to tell them apart."""
    paths = [PurePosixPath(file).parts for file in files]
    for depth in range(1, max(map(len, paths))):
        if len({path[-depth:] for path in paths}) == len(paths):
            return ["/".join(path[-depth:]) for path in paths]
    return files
