"""Specification files of the program Facets, as a long table with one column per facet."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from equimark.core.errors import DataError
from equimark.core.reading import LeftOut
from equimark.files.formats.delimited import encoding_of, text_lines
from equimark.files.formats.streams import Stream, open_path
from equimark.files.options import ReadOptions
from equimark.files.table import Header, Notes, Row, Sheet, TextTable, in_chunks, shown
from equimark.files.values.headers import key, meaning

_RANGE = re.compile(r"([0-9]{1,10}) ?- ?([0-9]{1,10})")
_NUMBER = re.compile(r"[0-9]{1,10}")
_SETTING = re.compile(r"([A-Za-z][A-Za-z ()-]{0,60})=(.*)")
_MOST_RANGES = 500
_Line = tuple[int, str]


def is_specification(head: bytes) -> bool:
    """Whether a file's first bytes have a `Facets=` line."""
    return bool(re.search(rb"(?im)(^|\r|\xef\xbb\xbf)[ \t]*facets[a-z ]{0,10}=[ \t]*\d", head.replace(b"\0", b"")))


@dataclass
class _Facet:
    name: str
    labels: dict[int, str] = field(default_factory=dict)
    ranges: list[range] = field(default_factory=list)
    _names: dict[str, str | None] = field(default_factory=dict)

    @property
    def n_listed(self) -> int:
        alone = [n for n in self.labels if not any(n in span for span in self.ranges)]
        return len(alone) + sum(map(len, self.ranges))

    @property
    def n_used(self) -> int:
        return len(set(self._names.values()) - {None})

    def drop_repeated_labels(self) -> None:
        times = Counter(self.labels.values())
        clash = any(_NUMBER.fullmatch(label) and int(label) != n for n, label in self.labels.items()) and (
            bool(self.ranges) or "" in times or max(times.values()) > 1
        )
        self.labels = {n: label if times[label] == 1 and not clash else "" for n, label in self.labels.items()}

    def element(self, text: str) -> str | None:
        """An element's label, or else its number; None if the specification doesn't list it."""
        if text not in self._names:
            name: str | None = text
            if _NUMBER.fullmatch(text):
                number = int(text)
                listed = number in self.labels or any(number in span for span in self.ranges)
                unlisted = bool(self.labels or self.ranges) and not listed
                name = None if unlisted else self.labels.get(number) or str(number)
            self._names[text] = name
        return self._names[text]


@dataclass
class _Specification:
    source: str
    settings: dict[str, str] = field(default_factory=dict)
    facets: dict[int, _Facet] = field(default_factory=dict)
    fixed: dict[int, str] = field(default_factory=dict)
    """`Dvalues=`: the facets that the data lines leave out."""

    def setting(self, *starts: str) -> str:
        return next((value for name, value in self.settings.items() if name.startswith(starts)), "")


def open_facets(stream: Stream, options: ReadOptions) -> Sheet:
    """The data of a specification, or of its `Data=` file, with the elements' labels."""
    notes = Notes()
    lines = _lines(stream, options, notes)
    spec = _read_settings(lines, stream.source, notes)
    sizes = _NUMBER.findall(spec.setting("fac"))
    n = int(sizes[0]) if sizes else 0
    if not 2 <= n <= 40:
        raise DataError("Facets= must give 2 to 40 facets, among them writers and raters", stream.source)
    order = [int(number) for number in _NUMBER.findall(spec.setting("ent"))]
    if sorted(order) != list(range(1, n + 1)):
        if order:
            entered = spec.setting("ent")
            notes.warn(f"Entered in data={entered} doesn't name each facet once; the order of Labels= is used")
        order = list(range(1, n + 1))
    facets = [spec.facets.get(number) or _Facet(f"facet {number}") for number in order]
    for facet in facets:
        facet.drop_repeated_labels()
    names = [facet.name for facet in facets]
    rater = _NUMBER.match(spec.setting("inter"))
    if rater and int(rater[0]) in order and not any(meaning(name).kind in ("rater", "teacher") for name in names):
        names[order.index(int(rater[0]))] = "rater"
    source = stream.source
    if data_file := spec.setting("da"):
        data = _data_file(stream, data_file, options)
        lines, source = _lines(data, options, notes), data.source
    fixed = {order.index(number): value for number, value in spec.fixed.items() if number in order}
    missing = set(_fields(spec.setting("mi")))
    rows = _observations(lines, facets, fixed, missing, source, notes)

    def chunks() -> Iterator[TextTable]:
        yield from in_chunks(rows)
        for facet in facets:
            if facet.n_listed > facet.n_used:
                notes.warn(f"Labels= lists {facet.n_listed:,} for {facet.name}, of which the data has {facet.n_used:,}")

    return Sheet(source, "Facets specification", [Header(name) for name in (*names, "score")], chunks(), notes)


def _lines(stream: Stream, options: ReadOptions, notes: Notes) -> Iterator[_Line]:
    for number, line in enumerate(text_lines(stream, encoding_of(stream, options, notes), options), 1):
        if text := line.partition(";")[0].strip():
            yield number, text


def _fields(text: str) -> list[str]:
    if not re.search("[,=\t]", text):
        text = ",".join(text.split())
    return [part.strip().strip('"') for part in re.split("[,=\t]", text)]


def _until_star(lines: Iterator[_Line]) -> Iterator[_Line]:
    for line in lines:
        if line[1] == "*":
            return
        yield line


def _read_settings(lines: Iterator[_Line], source: str, notes: Notes) -> _Specification:
    """Reads up to and including `Data=`."""
    spec, facet, in_labels = _Specification(source), None, False
    for number, text in lines:
        setting = _SETTING.fullmatch(text)
        name, value = (key(setting[1]), setting[2].strip()) if setting else ("", "")
        if name.startswith("data") or name in ("da", "dat"):
            spec.settings["da"] = value
            return spec
        if text.lower().startswith("%include"):
            raise DataError("%include is not followed; paste that file's lines in its place", source, number)
        if name.startswith("dv"):
            for row, entry in [(number, value)] if value else _until_star(lines):
                _add_fixed(spec, entry, row)
        elif name.startswith("ra"):
            if any(len(_fields(entry)) > 4 for _, entry in _until_star(lines)):
                notes.warn("the recoding under Rating scale= is not applied; the marks are read as they stand")
        elif name:
            spec.settings[name], in_labels, facet = value, name.startswith("la"), None
        elif text == "*":
            facet = None
        elif in_labels:
            first, label, *_ = [*(part.strip().strip('"') for part in re.split("[,=\t]", text)), ""]
            if facet is None and _NUMBER.fullmatch(first):
                facet = spec.facets.setdefault(int(first), _Facet(label or f"facet {first}"))
            elif facet and (span := _RANGE.fullmatch(first)):
                if len(facet.ranges) >= _MOST_RANGES:
                    raise DataError(f"a facet may have {_MOST_RANGES} ranges of elements at most", source, number)
                facet.ranges.append(range(int(span[1]), int(span[2]) + 1))
            elif facet and _NUMBER.fullmatch(first):
                facet.labels[int(first)] = label
            else:
                raise DataError(f"can't read {shown(text)} as a facet or an element of Labels=", source, number)
    raise DataError("this Facets specification has no Data= line", source)


def _add_fixed(spec: _Specification, entry: str, row: int) -> None:
    parts = _fields(entry)
    if len(parts) != 2 or not _NUMBER.fullmatch(parts[0]):
        raise DataError("Dvalues= is read only in the form FACET, ELEMENT or FACET, FIRST-LAST", spec.source, row)
    spec.fixed[int(parts[0])] = parts[1]


def _data_file(stream: Stream, name: str, options: ReadOptions) -> Stream:
    """Only a text file beside the specification, so that a specification can't have any other file read."""
    plain = re.split(r"[/\\]", name.strip('"'))[-1]
    if stream.path and re.fullmatch(r"[^\0]{1,80}\.(txt|csv|dat|tsv)", plain, re.IGNORECASE):
        path = stream.path.with_name(plain)
        if path.is_file():
            return open_path(path, str(Path(stream.source).with_name(plain)), options)
    raise DataError(f"Data= names {shown(name)}, which must be one text file in the same folder", stream.source)


def _observations(
    lines: Iterator[_Line], facets: list[_Facet], fixed: dict[int, str], missing: set[str], source: str, notes: Notes
) -> Iterator[Row]:
    for number, text in lines:
        if text == "*":
            continue
        parts = _fields(text)
        for position in sorted(fixed):
            parts.insert(position, fixed[position])
        elements, marks = parts[: len(facets)], parts[len(facets) :]
        spans = [(at, found) for at, element in enumerate(elements) if (found := _RANGE.fullmatch(element))]
        if not marks or len(spans) > 1:
            cause = f"a line of data needs {len(facets)} elements, one range at most, and marks"
            raise DataError(cause, source, number)
        at, span = (spans[0][0], range(int(spans[0][1][1]), int(spans[0][1][2]) + 1)) if spans else (-1, range(1))
        if any(marks[len(span) :]):
            raise DataError(f"the line has {len(marks)} marks, and its elements call for {len(span)}", source, number)
        for element, mark in zip(span, marks, strict=False):
            if at >= 0:
                elements[at] = str(element)
            names = [facet.element(text) for facet, text in zip(facets, elements, strict=True)]
            if None in names:
                which = names.index(None)
                reason = f"{facets[which].name} {elements[which]} is not under Labels="
                notes.left_out.append(LeftOut(number, reason))
                notes.warn("some elements are not under Labels=, so their marks are left out, as Facets does")
            else:
                yield number, [*(name or "" for name in names), "" if mark in missing else mark]
