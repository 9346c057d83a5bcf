"""Google Classroom: an assignment's folder, downloaded from Drive."""

from pathlib import PurePosixPath

from equimark.files.platforms.download import Download, Files, Submission, looks_like_a_person
from equimark.files.values.names import clean_name


def download(files: Files) -> Download | None:
    """`Ann Lee - Title.docx`. A file that a pupil added keeps the name that they gave it."""
    parts = {file: clean_name(PurePosixPath(file).stem).partition(" - ") for file in files}
    parts = {file: own for file, own in parts.items() if own[2] and not any(map(str.isdigit, own[0]))}
    names, titles = {name for name, _, _ in parts.values()}, {title for _, _, title in parts.values()}
    # In `Garden Essay - Ann Lee` it is the second part that changes.
    vary = len(names) > 1 and (len(names) >= len(titles) or len(names) > 0.6 * len(parts))
    are_people = len(titles) == 1 or sum(map(looks_like_a_person, names)) > len(names) / 2
    if len(parts) <= len(files) / 2 or not vary or not are_people:
        return None
    submissions = {
        file: Submission(name, name, longer_id=(PurePosixPath(file).parent / name).as_posix())
        for file, (name, _, _) in parts.items()
    }
    return Download("Google Classroom's names", submissions)
