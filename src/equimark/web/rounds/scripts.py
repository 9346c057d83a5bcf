"""Essays as a round takes them in: with their classes, and with their writers' names hidden from the markers."""

from collections import Counter
from dataclasses import dataclass

import regex

from equimark.core.errors import DataError, UsageError
from equimark.core.essays import Essays
from equimark.core.kept import kept_name
from equimark.core.wording import count, listing
from equimark.files.platforms.pairing import pair, rows_of, writers_of
from equimark.files.values.headers import fold, meaning
from equimark.files.values.names import clean_name
from equimark.web.app import mark_log
from equimark.web.app.records import Project
from equimark.web.app.workspace import Workspace
from equimark.web.rounds.records import ClassLists, Script

HIDDEN = "[name]"

_OF_THE_WRITER = ("name", "given_name", "family_name", "writer", "writer_id", "account")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_UNSPACED = regex.compile(r"\p{Lo}{2,}")
_SHORTEST_CODE, _MOST_SIGNATURE_WORDS = 5, 8


@dataclass(frozen=True)
class Intake:
    """The scripts in a project's essays, and what the coordinator should know of them."""

    scripts: tuple[Script, ...]
    kept: dict[str, dict[str, str]]
    """By ID, the columns that go with the marks."""
    warnings: tuple[str, ...]

    @property
    def keep(self) -> tuple[str, ...]:
        return tuple(self.kept[self.scripts[0].id])

    def classes(self) -> dict[str, int]:
        return dict(sorted(Counter(script.group for script in self.scripts).items()))


def intake(space: Workspace, project: Project, classes: ClassLists) -> Intake:
    """A file that can't be read gives no script, since nobody could mark it."""
    essays = _read(space, project, classes.column)
    table, kept = essays.table.to_dict("records"), [] if essays.kept is None else essays.kept.to_dict("records")
    groups, warnings = _pasted_classes(essays, classes.pasted) if classes.pasted.strip() else ({}, [])
    scripts, carried, taken = [], {}, mark_log.COLUMNS
    for row, own in zip(table, kept or [{}] * len(table), strict=True):
        if row.get("problem"):
            continue
        keys = {name: row[name] for name in ("platform_id", "platform_name") if name in row}
        named = " ".join(value for name, value in own.items() if meaning(str(name)).kind in _OF_THE_WRITER)
        names = (row["id"], row.get("writer"), named, *keys.values())
        script = Script(
            id=row["id"],
            text=row["text"],
            names=tuple(dict.fromkeys(filter(None, names))),
            group=clean_name(own[classes.column]) if classes.column else groups.get(row["id"], ""),
            is_partly_read=bool(row.get("partly_read")),
        )
        scripts.append(script)
        carried[script.id] = {kept_name(str(name), taken): value for name, value in own.items()} | keys
    if unread := [row["id"] for row in table if row.get("problem")]:
        warnings.append(f"{count(len(unread), 'file')} can't be read, and will not be dealt: {listing(unread, 12)}.")
    if not scripts:
        raise DataError("none of the essays can be read", essays.reading.source)
    return Intake(tuple(scripts), carried, tuple(warnings))


def _read(space: Workspace, project: Project, class_column: str) -> Essays:
    """With the class, and every column that names the writer, among the kept ones."""
    if (upload := project.essays) is None:
        raise UsageError("Add the essays first.")
    unused = space.essays(project.id, upload, scored=False).reading.unused
    names = (name for name in unused if meaning(name).kind in _OF_THE_WRITER)
    keep = tuple(dict.fromkeys(filter(None, (*upload.choices.keep, *names, class_column))))
    upload = upload.model_copy(update={"choices": upload.choices.model_copy(update={"keep": keep})})
    return space.essays(project.id, upload, scored=False)


def _pasted_classes(essays: Essays, pasted: str) -> tuple[dict[str, str], list[str]]:
    """Each essay's class, by its ID; and warnings."""
    listed: dict[str, set[str]] = {}
    for number, line in enumerate(pasted.splitlines(), 1):
        *names, group = map(clean_name, regex.split("\t" if "\t" in line else "[;,]", line))
        if name := " ".join(filter(None, names)):
            listed.setdefault(name, set()).add(group)
        elif group:
            raise DataError("it needs a pupil, then a tab or a comma, then the class", "The class list", number)
    paired = pair(rows_of(listed, {}), writers_of(essays.table))
    groups = {essay: min(listed[name]) for name, essay in paired.essay_of.items() if len(listed[name]) == 1}
    warnings = paired.warnings()
    if twice := [name for name, own in listed.items() if len(own) > 1]:
        warnings.append(f"The class list has {listing(twice)} in more than one class.")
    if idle := [name for name in listed if name not in paired.essay_of and name not in paired.unsure]:
        warnings.append(f"No essay was found for {listing(idle, 12)}.")
    if lost := [name for name in essays.ids if name not in groups]:
        warnings.append(f"No class was found for {listing(lost, 12)}.")
    return groups, warnings


def anonymous_text(script: Script) -> str:
    """The text without its writer's name or code.

    A name's words may be ordinary ones too, all the more where the ID is a file's title. So it takes two of them with
    capitals; or, in a short first or last line, two of any kind or one with a capital.
    """
    text, parts = script.text, {fold(word) for name in script.names for word in _WORD.findall(name)}
    for name in script.names:
        if _UNSPACED.fullmatch(joined := name.replace(" ", "")):
            text = regex.sub(r"\s?".join(joined), HIDDEN, text)
    whole = {"".join(map(fold, _WORD.findall(name))) for name in script.names}
    codes = {own for own in parts | whole if len(own) >= _SHORTEST_CODE and not own.isalpha()}
    lines = text.split("\n")
    filled = [number for number, line in enumerate(lines) if line.strip()]
    edges = {*filled[:1], *filled[-1:]}
    return "\n".join(_hidden(line, parts, codes, is_edge=number in edges) for number, line in enumerate(lines))


def _hidden(line: str, parts: set[str], codes: set[str], *, is_edge: bool) -> str:
    words, runs = list(_WORD.finditer(line)), list[list["regex.Match[str]"]]()
    sought = parts | codes
    for word in (own for own in words if fold(own[0]) in sought):
        if runs and regex.fullmatch(r"[ ,._'’@/-]{1,2}", line[runs[-1][-1].end() : word.start()]):
            runs[-1].append(word)
        else:
            runs.append([word])
    is_signature = is_edge and len(words) <= _MOST_SIGNATURE_WORDS
    for run in reversed(runs):
        capitals = [word for word in run if len(word[0]) > 1 and word[0][0].isalpha() and not word[0][0].islower()]
        is_signed = is_signature and (capitals or sum(word[0].isalpha() for word in run) > 1)
        is_code = "".join(fold(word[0]) for word in run) in codes or any(fold(word[0]) in codes for word in run)
        if is_code or is_signed or len({word[0] for word in capitals}) > 1:
            hidden = run if is_code or is_signed else capitals
            line = line[: hidden[0].start()] + HIDDEN + line[hidden[-1].end() :]
    return line
