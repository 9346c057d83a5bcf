"""Tables whose columns come named: DataFrames, Parquet and JSON."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from equimark.core.errors import DataError, EquimarkError, needs_extra
from equimark.files.formats.delimited import encoding_of, text_lines
from equimark.files.formats.encodings import Encoding
from equimark.files.formats.header_row import header_text, two_tiers
from equimark.files.formats.streams import Stream, in_memory
from equimark.files.options import MB, ReadOptions
from equimark.files.table import CHUNK_ROWS, Cells, Header, Notes, RowsOnDisk, Sheet, TextTable, in_chunks
from equimark.files.values.headers import meaning

_Record = tuple[int, dict[str, Any]]


def _text(value: object) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "replace").decode()
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else f"{float(str(value)):.15g}"
    return value.decode("utf-8", "replace") if isinstance(value, bytes) else _text(str(value))


def _cells(column: "pd.Series[Any]") -> Cells:
    if column.dtype == object or isinstance(column.dtype, pd.StringDtype):
        return Cells.of([_text(value) for value in column.tolist()])
    codes, values = pd.factorize(column, use_na_sentinel=False)
    distinct = Cells.of([_text(value) for value in (values.to_numpy() if values.dtype == np.float32 else values)])
    return Cells(distinct.codes[codes], distinct.values)


def open_frame(frame: pd.DataFrame, source: str) -> Sheet:
    """A DataFrame as a table of text, with rows from 1. An index that has a name, or holds text, is a column."""
    labels: list[tuple[str, Any]] = []
    if any(frame.index.names) or not pd.api.types.is_numeric_dtype(frame.index.dtype):
        index = frame.index.set_names([None] * frame.index.nlevels)
        names = [(n, name) for n, name in enumerate(frame.index.names) if name is None or name not in frame.columns]
        labels = [(header_text(_text(name)), pd.Series(index.get_level_values(n))) for n, name in names]
    if frame.columns.nlevels == 2:
        headers = two_tiers(tuple(header_text(_text(part)) for part in pair) for pair in frame.columns)
    else:
        headers = [Header(header_text(_text(name))) for name in frame.columns]
    if not headers:
        raise DataError("it is empty", source)
    headers = [*(Header(name) for name, _ in labels), *headers]
    columns = [*(column for _, column in labels), *(column for _, column in frame.items())]

    def chunks() -> Iterator[TextTable]:
        start, size = 0, CHUNK_ROWS
        while start < len(frame):
            cells = [_cells(column.iloc[start : start + size]) for column in columns]
            yield TextTable(cells, np.arange(len(cells[0])) + start + 1)
            start, size = start + size, 64 * CHUNK_ROWS

    return Sheet(source, "DataFrame", headers, chunks(), Notes(), kind="frame")


def open_parquet(stream: Stream, options: ReadOptions) -> Sheet:
    """A Parquet file as a table of text, read a batch at a time."""
    with needs_extra("parquet", "reading Parquet"):
        import pyarrow.parquet

    with _parquet_errors(stream.source):
        about = pyarrow.parquet.read_metadata(stream.seekable())
        names = about.schema.to_arrow_schema().names
        unpacked = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
    options.check_unpacked(stream.path.stat().st_size if stream.path else unpacked, unpacked, stream.source)
    if len(names) > options.max_columns:
        raise options.refusal("max_columns", f"it has {len(names):,} columns", stream.source)
    if about.num_rows * len(names) > options.max_cells:
        raise options.refusal("max_cells", f"it has {about.num_rows * len(names):,} cells", stream.source)
    if not names:
        raise DataError("it is empty", stream.source)

    def chunks() -> Iterator[TextTable]:
        start = 1
        settings = {"read_dictionary": _small_columns(about), "buffer_size": MB, "pre_buffer": False}
        with _parquet_errors(stream.source), pyarrow.parquet.ParquetFile(stream.seekable(), **settings) as file:
            for batch in file.iter_batches(CHUNK_ROWS, use_threads=False):
                batch.validate(full=True)
                yield TextTable([_arrow_cells(array) for array in batch.columns], np.arange(len(batch)) + start)
                start += len(batch)

    headers = [Header("" if name.startswith("__index_level_") else header_text(name)) for name in names]
    return Sheet(stream.source, "Parquet", headers, chunks(), Notes())


def _small_columns(about: Any) -> list[str]:
    """Read as a dictionary, a long text that every row repeats is held once; but so is all of the column."""
    groups = [about.row_group(n) for n in range(about.num_row_groups)]
    sizes = (max((g.column(c).total_uncompressed_size for g in groups), default=0) for c in range(about.num_columns))
    return [about.schema.column(column).path for column, size in enumerate(sizes) if size < 16 * MB]


@contextmanager
def _parquet_errors(source: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except EquimarkError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise DataError(f"it is damaged, or not Parquet ({str(error).strip()[:200]})", source) from None


def _arrow_cells(array: Any) -> Cells:
    import pyarrow

    if pyarrow.types.is_float32(array.type):
        array = array.cast(pyarrow.string())
    if not pyarrow.types.is_dictionary(array.type):
        return Cells.of([_text(value) for value in array.to_pylist()])
    used = array.indices.dictionary_encode(null_encoding="encode")
    distinct = Cells.of([_text(value) for value in array.dictionary.take(used.dictionary).to_pylist()])
    return Cells(distinct.codes[used.indices.to_numpy()], distinct.values)


def open_json(stream: Stream, options: ReadOptions, *, unfold: bool) -> Sheet:
    """JSON Lines, or one list or object. It is read twice, since any line may bring a new key.

    With `unfold`, ratings that are nested in a record get a row each.
    """
    notes = Notes()
    encoding = encoding_of(stream, options, notes)
    first = next((line.strip() for line in text_lines(stream, encoding, options) if line.strip()), "")
    is_whole = first.startswith("[") or first.endswith(("{", "[", ","))

    def records() -> Iterator[_Record]:
        lines = text_lines(stream, encoding, options)
        if is_whole:
            whole = _load("\n".join(lines), stream.source, None)
            items: Iterable[tuple[int, Any]] = enumerate(whole if isinstance(whole, list) else [whole], 1)
        else:
            items = ((n, _load(line, stream.source, n)) for n, line in enumerate(lines, 1) if line.strip())
        for number, item in items:
            if not isinstance(item, dict):
                raise DataError('each row must be an object, such as {"id": "1", "text": "…"}', stream.source, number)
            for record in _unfolded(item) if unfold else [item]:
                yield number, record

    keys: dict[str, Any] = {}
    for number, record in records():
        keys.update(record)
        if len(keys) > options.max_columns:
            raise options.refusal("max_columns", "the rows have too many different keys", stream.source, number)
    if not keys:
        raise DataError("it is empty", stream.source)

    rows = ((number, [_text(record.get(name)) for name in keys]) for number, record in records())
    headers = [Header(header_text(_text(name))) for name in keys]
    on_disk = None
    if stream.path and encoding.keeps_ascii and not (is_whole or unfold):
        on_disk = RowsOnDisk(stream.path.resolve(), False, partial(_json_rows, encoding, list(keys), options))
    return Sheet(stream.source, "JSON" if is_whole else "JSON Lines", headers, in_chunks(rows), notes, on_disk=on_disk)


def _json_rows(encoding: Encoding, keys: list[str], options: ReadOptions, content: bytes, first: int) -> TextTable:
    """Some lines of a file that `open_json` has found sound."""
    lines = enumerate(text_lines(in_memory(content), encoding, options), first)
    records = ((number, _load(line, "", number)) for number, line in lines if line.strip())
    return TextTable.of([(number, [_text(record.get(name)) for name in keys]) for number, record in records])


def _unfolded(record: dict[str, Any], depth: int = 4) -> Iterator[dict[str, Any]]:
    """A flat record for each rating that is nested in this one: in a list, or keyed by essay or by rater."""
    nested = {name: value for name, value in record.items() if isinstance(value, dict | list)}
    if not nested or not depth:
        yield record
        return
    kinds = {name: meaning(name).kind for name in record}
    if len(nested) == len(record) and not any(kinds.values()) and all(isinstance(v, dict) for v in nested.values()):
        name, parts, record = "", [{"id": essay, "scores": marks} for essay, marks in record.items()], {}
    elif name := next((name for name in nested if _holds_ratings(name, record[name])), ""):
        parts = _ratings(name, record[name], has_rater=any(kinds[own] == "rater" for own in kinds if own != name))
    else:
        yield record
        return
    rest = {own: value for own, value in record.items() if own != name}
    for part in parts or [{}]:
        clashing = {own: f"{name} {own}" for own in part if own in rest and meaning(own).kind != "score"}
        yield from _unfolded(rest | {clashing.get(own, own): value for own, value in part.items()}, depth - 1)


def _holds_ratings(name: str, value: list[Any] | dict[str, Any]) -> bool:
    """Whether a list or an object is named for marks or raters, or holds objects that have such keys."""
    inner = [own for own in islice(value.values() if isinstance(value, dict) else value, 5) if isinstance(own, dict)]
    kinds = {meaning(own).kind or meaning(own.removesuffix("s")).kind for own in chain([name], *inner)}
    is_named = re.fullmatch("(review|assessment|judge?ment|annotation)s", name, re.IGNORECASE)
    return bool(is_named or kinds & {"score", "grade", "rater", "item", "criterion"})


def _ratings(name: str, value: list[Any] | dict[str, Any], *, has_rater: bool) -> list[dict[str, Any]]:
    if isinstance(value, list):
        if all(isinstance(own, dict) for own in value):
            return value
        word = "rater" if meaning(name).kind == "rater" else "score"
        return [{f"{word} {n}": own for n, own in enumerate(value, 1)}]
    if meaning(name).kind == "rater" and any(meaning(own).kind in ("id", "name") for own in value):
        return [{f"rater {own}": part for own, part in value.items()}]
    if has_rater or any(meaning(own).kind in ("criterion", "score") and own != "Mark" for own in value):
        return [value]
    return [{"rater": rater, **(own if isinstance(own, dict) else {"score": own})} for rater, own in value.items()]


_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


def _load(text: str, source: str, row: int | None) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"it isn't valid JSON ({error.msg}, at character {error.colno})"
        raise DataError(cause, source, row or error.lineno) from None
    except RecursionError:
        raise DataError("its JSON is nested too deeply", source, row) from None
