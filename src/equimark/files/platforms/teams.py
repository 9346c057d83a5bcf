"""Microsoft Teams: the library `Student Work` of the class's SharePoint site."""

import re
from pathlib import PurePosixPath

from equimark.files.platforms.download import Download, Files, Submission, looks_like_a_person

SUBMITTED = "Submitted files"

_WORKING = "Working files"
_VERSION = re.compile(r"(?:version|versión|versão|versione|versie|バージョン) ?\d+", re.IGNORECASE)


def download(files: Files) -> Download | None:
    """`Submitted files/Ann Lee/Assignment/essay.docx`, perhaps with a folder `Version 1` above the file."""
    folders = {f: [part for part in PurePosixPath(f).parts[:-1] if not _VERSION.fullmatch(part)] for f in files}
    submissions = {}
    for file, parts in folders.items():
        if SUBMITTED in parts[:-1]:
            at = parts.index(SUBMITTED)
            above = [part for part in parts[:at] if part != "Student Work"]
            submissions[file] = _by(parts[at + 1], above)
    if submissions:
        drafts = [file for file, parts in folders.items() if _WORKING in parts]
        submissions |= dict.fromkeys(drafts, Submission("", left_out="working files, which were not handed in"))
    elif _hold_one_assignment_each([parts for parts in folders.values() if len(parts) > 1], len(files)):
        submissions = {file: _by(parts[-2], parts[:-2]) for file, parts in folders.items() if len(parts) > 1}
    elif sum(bool(_VERSION.fullmatch(PurePosixPath(file).parent.name)) for file in files) > len(files) / 2:
        pupils = {file: _by(parts[-1], parts[:-1]) for file, parts in folders.items() if parts}
        submissions = pupils if len({own.id for own in pupils.values()}) > 1 else {}
    return Download("Teams' folders", submissions) if submissions else None


def _by(pupil: str, above: list[str]) -> Submission:
    return Submission(pupil, pupil, longer_id="/".join([*above[-1:], pupil]))


def _hold_one_assignment_each(folders: list[list[str]], n_files: int) -> bool:
    """Whether the pupils' folders are there, though the folder above them has another name."""
    pupils, assignments = {parts[-2] for parts in folders}, {parts[-1] for parts in folders}
    are_people = sum(map(looks_like_a_person, pupils)) > len(pupils) / 2
    return are_people and len(assignments) < len(pupils) and len(set(map(tuple, folders))) >= n_files / 2
