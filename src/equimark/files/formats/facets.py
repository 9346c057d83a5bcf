"""Specification files of the program Facets, as a long table with one column per facet."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from equimark.core.errors import DataError
from equimark.core.reading import LeftOut
from equimark.files.formats.delimited import encoding_of, text_lines
from equimark.files.formats.streams import Stream, open_path
from equimark.files.options import ReadOptions
from equimark.files.table import Header, Notes, Row, Sheet, TextTable, in_chunks, shown
from equimark.files.values.headers import key, meaning

_RANGE = re.compile(r"([0-9]{1,10}) ?[-_] ?([0-9]{1,10})[A-Za-z]?")
"""`1-3`; or `1-3a` or `1_3`, which a spreadsheet doesn't turn into a date."""
_NUMBER = re.compile(r"[0-9]{1,10}")
_SETTING = re.compile(r"([A-Za-z][A-Za-z ()-]{0,60})=(.*)")
_DVALUE = re.compile(
    r"\d{1,2},(?:\$(?:line|cumulative)|\d{1,2},(?:\$group|[1-9]\d{0,3},\d{1,4})|[^$,]+)", re.IGNORECASE
)
_MOST_RANGES = 500
_MOST_REPLICATIONS = 1_000
_Line = tuple[int, str]


def is_specification(head: bytes) -> bool:
    """Whether a file's first bytes have a `Facets=` line."""
    return bool(re.search(rb"(?im)(^|\r|\xef\xbb\xbf)[ \t]*facets[a-z ]{0,10}=[ \t]*\d", head.replace(b"\0", b"")))


@dataclass
class _Facet:
    name: str
    elements: dict[int, tuple[str, str]] = field(default_factory=dict)
    """The label and the group of each element that is listed alone."""
    ranges: dict[range, tuple[str, str]] = field(default_factory=dict)
    named_by: str = "N"
    """`Delements=`: whether the data gives an element's number, its label, or either, in the order of trying."""
    used: set[int] = field(default_factory=set)

    @property
    def n_listed(self) -> int:
        alone = [n for n in self.elements if not any(n in span for span in self.ranges)]
        return len(alone) + sum(map(len, self.ranges))

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The element that each label stands for. A label that several share stands for none."""
        times = Counter(label for label, _ in self.elements.values())
        return {label: n for n, (label, _) in self.elements.items() if label and times[label] == 1}

    @cached_property
    def _names(self) -> dict[int, str]:
        """The labels, unless one that is a number could clash with an element that goes by its own number."""
        numeric = any(_NUMBER.fullmatch(label) and int(label) != n for label, n in self.numbers.items())
        clash = numeric and (self.ranges or len(self.numbers) < len(self.elements))
        return {} if clash else {n: label for label, n in self.numbers.items()}

    def listed(self, number: int) -> tuple[str, str] | None:
        """An element's label and group."""
        return self.elements.get(number) or next((own for span, own in self.ranges.items() if number in span), None)

    def find(self, text: str, named_by: str) -> int | str | None:
        """An element's number; or the text, if that names none; or None, for a number that is not listed."""
        number = int(text) if _NUMBER.fullmatch(text) else None
        about = None if number is None else self.listed(number)
        if text in self.numbers and (named_by[0] == "L" or (not about and (named_by != "N" or number is None))):
            return self.numbers[text]
        if number is None or not (self.elements or self.ranges):
            return text if number is None else number
        return number if about and (named_by != "L" or not about[0]) else None

    def name_of(self, element: int | str) -> str:
        if isinstance(element, str):
            return element
        self.used.add(element)
        return self._names.get(element) or str(element)


@dataclass
class _Specification:
    source: str
    settings: dict[str, str] = field(default_factory=dict)
    facets: dict[int, _Facet] = field(default_factory=dict)
    implied: dict[int, list[str]] = field(default_factory=dict)
    """`Dvalues=`: by their place, from 0, the facets that the data lines leave out."""
    models: list[list[str]] = field(default_factory=list)
    tops: dict[str, int | None] = field(default_factory=dict)
    """The highest mark of each scale under `Rating scale=`; None where it is recoded."""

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
    kinds = dict(re.findall(r"(\d*) ?(NL|LN|N|L)", spec.setting("del").upper()))
    for number, facet in zip(order, facets, strict=True):
        facet.named_by = kinds.get(str(number)) or kinds.get("0") or kinds.get("", "N")
    names = [facet.name for facet in facets]
    rater = _NUMBER.match(spec.setting("inter"))
    if rater and int(rater[0]) in order and not any(meaning(name).kind in ("rater", "teacher") for name in names):
        names[order.index(int(rater[0]))] = "rater"
    source = stream.source
    if data_file := spec.setting("da"):
        data = _data_file(stream, data_file, options)
        lines, source = _lines(data, options, notes), data.source
    for place, (first, *rest) in spec.implied.items():
        if not 0 <= place < n or (rest and (not 0 < int(first) <= n or int(first) - 1 in spec.implied)):
            raise DataError("Dvalues= names a facet that the data doesn't have", stream.source)
    counted = ((line[0], line) for line in lines) if data_file else enumerate(lines, 1)
    rows = _Data(spec, facets, source, notes).rows(counted)

    def chunks() -> Iterator[TextTable]:
        yield from in_chunks(rows)
        for facet in facets:
            if facet.n_listed > (used := len(facet.used)):
                notes.warn(f"Labels= lists {facet.n_listed:,} for {facet.name}, of which the data has {used:,}")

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
    spec, facet, section = _Specification(source), None, ""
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
                _add_implied(spec, entry, row)
        elif name.startswith("ra"):
            scale, kind, *_ = [*_fields(value.upper()), ""]
            spec.tops[scale] = _top(kind)
            if any(len(_fields(entry)) > 4 for _, entry in _until_star(lines)):
                spec.tops[scale] = None
                notes.warn("the recoding under Rating scale= is not applied; the marks are read as they stand")
        elif name.startswith("mo") or (not name and section.startswith("mo") and text != "*"):
            spec.models.append(_fields((value if name else text).upper()))
            section = "mo"
        elif name:
            spec.settings[name], section, facet = value, name, None
        elif text == "*":
            facet = None
        elif section.startswith("la"):
            facet = _add_label(spec, facet, text, number)
    raise DataError("this Facets specification has no Data= line", source)


def _add_label(spec: _Specification, facet: _Facet | None, text: str, row: int) -> _Facet:
    """Take in a line of `Labels=`, and give back the facet to which the next belongs."""
    first, label, _, group, *_ = [*(part.strip().strip('"') for part in re.split("[,=\t]", text)), "", "", ""]
    if facet is None and _NUMBER.fullmatch(first):
        return spec.facets.setdefault(int(first), _Facet(label or f"facet {first}"))
    if facet and (span := _span(first)) is not None:
        if len(facet.ranges) >= _MOST_RANGES:
            raise DataError(f"a facet may have {_MOST_RANGES} ranges of elements at most", spec.source, row)
        facet.ranges[span] = label, group
    elif facet and _NUMBER.fullmatch(first):
        facet.elements[int(first)] = label, group
    else:
        raise DataError(f"can't read {shown(text)} as a facet or an element of Labels=", spec.source, row)
    return facet


def _add_implied(spec: _Specification, entry: str, row: int) -> None:
    parts = _fields(entry)
    if not _DVALUE.fullmatch(",".join(parts)):
        forms = "an element, a range, $Line, FACET, $Group, or FACET, START, WIDTH"
        raise DataError(f"can't read {shown(entry)} under Dvalues=; a facet must be given {forms}", spec.source, row)
    spec.implied[int(parts[0]) - 1] = parts[1:]


def _span(text: str) -> range | None:
    found = _RANGE.fullmatch(text)
    return range(int(found[1]), int(found[2]) + 1) if found else None


def _top(scale: str) -> int | None:
    """The 6 of `R6`."""
    found = re.fullmatch(r"[RB]([0-9]{1,4})K?", scale)
    return int(found[1]) if found else None


def _data_file(stream: Stream, name: str, options: ReadOptions) -> Stream:
    """Only a text file beside the specification, so that a specification can't have any other file read."""
    plain = re.split(r"[/\\]", name.strip('"'))[-1]
    if stream.path and re.fullmatch(r"[^\0]{1,80}\.(txt|csv|dat|tsv)", plain, re.IGNORECASE):
        path = stream.path.with_name(plain)
        if path.is_file():
            return open_path(path, str(Path(stream.source).with_name(plain)), options)
    raise DataError(f"Data= names {shown(name)}, which must be one text file in the same folder", stream.source)


class _Data:
    """Reads the lines of data as the specification says."""

    def __init__(self, spec: _Specification, facets: list[_Facet], source: str, notes: Notes) -> None:
        self._spec, self._facets, self._source, self._notes = spec, facets, source, notes
        self._missing = set(_fields(spec.setting("mi")))
        self._null = spec.setting("kee", "nul") or "0"
        sign = re.escape(spec.setting("rep").strip("\"'")[:1] or "R")
        self._replication = re.compile(rf"{sign}([0-9.]{{1,10}})[,\t ]+(.*)", re.IGNORECASE)
        self._models = [model for model in spec.models if len(model) > len(facets)][:_MOST_RANGES]

    def rows(self, lines: Iterable[tuple[int, _Line]]) -> Iterator[Row]:
        """A row for each mark. Each line comes with what `$Line` stands for."""
        for position, (number, line) in lines:
            if line == "*":
                continue
            times, text = self._replicated(line, number)
            for texts, ranged, mark in self._observations(_fields(text), position, number):
                elements = self._elements(texts, ranged)
                if names := self._names(texts, elements, mark, number):
                    yield from ((number, [*names, "" if mark in self._missing else mark]) for _ in range(times))

    def _replicated(self, text: str, row: int) -> tuple[int, str]:
        """How often a line counts, and the line without that. A first element may be called R2."""
        found, first = self._replication.fullmatch(text), self._facets[0]
        if not found or _fields(text)[0] in first.numbers:
            return 1, text
        if not (first.elements or first.ranges) and not (self._spec.setting("rep") or _NUMBER.match(found[2])):
            return 1, text
        if not found[1].isdecimal() or int(found[1]) > _MOST_REPLICATIONS:
            cause = f"a replication is read only as a whole number up to {_MOST_REPLICATIONS:,}, and not as a weight"
            raise DataError(cause, self._source, row)
        return int(found[1]), found[2]

    def _observations(self, parts: list[str], position: int, row: int) -> Iterator[tuple[list[str], int, str]]:
        """For each mark of a line: its elements as written, the place of the range (or -1), and the mark."""
        n, implied = len(self._facets), self._spec.implied
        for place, (value, *rest) in sorted(implied.items()):
            parts.insert(place, "" if rest else str(position) if value[:1] == "$" else value)
        texts, marks, spans = parts[:n], parts[n:], {}
        for place, (facet, text) in enumerate(zip(self._facets, texts, strict=False)):
            is_label = facet.named_by == "L" or (text in facet.numbers and facet.named_by == "LN")
            if (span := _span(text)) is not None and (place in implied or not is_label):
                spans[place] = span
        if not marks or len(spans) > 1:
            raise DataError(f"a line of data needs {n} elements, one range at most, and marks", self._source, row)
        at, span = next(iter(spans.items()), (-1, range(1)))
        if any(marks[len(span) :]):
            raise DataError(
                f"the line has {len(marks)} marks, and its elements call for {len(span)}", self._source, row
            )
        for element, mark in zip(span, marks, strict=False):
            yield [str(element) if place == at else text for place, text in enumerate(texts)], at, mark

    def _elements(self, texts: list[str], ranged: int) -> list[int | str | None]:
        """Each facet's element. `texts` gains those that are a part of another's label, or its group."""
        elements = [
            facet.find(text, "NL" if place == ranged or place in self._spec.implied else facet.named_by)
            for place, (facet, text) in enumerate(zip(self._facets, texts, strict=True))
        ]
        for place, (first, *rest) in self._spec.implied.items():
            if rest and isinstance(other := elements[int(first) - 1], int):
                label, group = self._facets[int(first) - 1].listed(other) or ("", "")
                texts[place] = label[int(rest[0]) - 1 :][: int(rest[1])].strip() if rest[1:] else group or self._null
                by_label = rest[1:] and (self._facets[place].named_by[0] == "L" or not texts[place].isdecimal())
                elements[place] = self._facets[place].find(texts[place], "LN" if by_label else "NL")
        return elements

    def _names(self, texts: list[str], elements: list[int | str | None], mark: str, row: int) -> list[str]:
        """The elements' names; none, if Facets would leave the mark out."""
        names = []
        for facet, text, element in zip(self._facets, texts, elements, strict=True):
            if text == self._null and (element is None or text != "0"):  # the facet doesn't apply to this mark
                names.append("(none)" if meaning(facet.name).kind in ("item", "task", "prompt") else "")
            elif element is None:
                self._notes.left_out.append(LeftOut(row, f"{facet.name} {text} is not under Labels="))
                self._notes.warn("some elements are not under Labels=, so their marks are left out, as Facets does")
                return []
            else:
                names.append(facet.name_of(element))
        scale = next((model[len(names)] for model in self._models if all(map(_fits, model, elements))), "")
        top = self._spec.tops.get(scale, _top(scale))
        if top is not None and _NUMBER.fullmatch(mark) and int(mark) > top and mark not in self._missing:
            self._notes.left_out.append(LeftOut(row, f"the mark {mark} is above {top}, the top of its model"))
            self._notes.warn(
                f"the mark {mark} is above the top of the model {scale}, so it is left out, as Facets does"
            )
            return []
        return names


def _fits(pattern: str, element: int | str | None) -> bool:
    """Whether a model's entry for a facet, such as `?`, `#`, `2` or `1-3B`, takes in an element."""
    found = re.search(r"([0-9]{1,10})(?:[-_]([0-9]{1,10}))?", pattern)
    if not found or not isinstance(element, int):
        return not found or (element is None and found[0] == "0")
    return int(found[1]) <= element <= int(found[2] or found[1])
