"""The little of ONNX's format that a graph needs. The `onnx` package would take over a second to import.

A message is its fields end to end, in Protocol Buffers' wire format, under the numbers that `onnx.proto` gives them.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

Attribute = int | float | str | list[int]
Pieces = tuple[bytes | memoryview, ...]
"""A message, which is joined only once, since it may hold all the weights."""

_ELEMENTS = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_ATTRIBUTES = {float: (1, 2), int: (2, 3), str: (3, 4), list: (7, 8)}
"""Each type's code, and the field that holds such a value."""
_IR_VERSION, _OPERATOR_SETS = 9, {"": 20, "com.microsoft": 1}


def node(operator: str, inputs: Sequence[str], output: str, domain: str = "", **attributes: Attribute) -> Pieces:
    named = []
    for name, value in attributes.items():
        code, number = _ATTRIBUTES[type(value)]
        named.append(_message({1: name, 20: code, number: value}))
    return _message({1: list(inputs), 2: output, 4: operator, 5: named, 7: domain})


def model(
    nodes: list[Pieces], arrays: Mapping[str, NDArray[Any]], inputs: Mapping[str, str], outputs: Mapping[str, str]
) -> bytes:
    """`inputs` and `outputs` give the NumPy name of each one's elements."""
    tensors = [
        _message({1: list(array.shape), 2: _ELEMENTS[array.dtype.name], 8: name, 9: (array.ravel().data.cast("B"),)})
        for name, array in arrays.items()
    ]
    graph = _message({1: nodes, 2: "graph", 5: tensors, 11: _values(inputs), 12: _values(outputs)})
    operators = [_message({1: domain, 2: version}) for domain, version in _OPERATOR_SETS.items()]
    return b"".join(_message({1: _IR_VERSION, 7: graph, 8: operators}))


def _values(elements: Mapping[str, str]) -> list[Pieces]:
    return [_message({1: name, 2: _message({1: _message({1: _ELEMENTS[own]})})}) for name, own in elements.items()]


def _message(fields: Mapping[int, Any]) -> Pieces:
    """A list is a repeated field."""
    lists = {number: value if isinstance(value, list) else [value] for number, value in fields.items()}
    return tuple(piece for number, values in lists.items() for value in values for piece in _field(number, value))


def _field(number: int, value: int | float | str | Pieces) -> Pieces:
    if isinstance(value, int):
        return _varint(number << 3), _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5), struct.pack("<f", value)
    content = (value.encode(),) if isinstance(value, str) else value
    return _varint(number << 3 | 2), _varint(sum(map(len, content))), *content


def _varint(n: int) -> bytes:
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + _varint(n >> 7)
