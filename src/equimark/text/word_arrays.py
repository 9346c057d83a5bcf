"""The words of many texts as arrays, without making a string of each word."""

import functools
import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from equimark.core.arrays import Bools, Ints
from equimark.text.ragged import Ragged

Keys = NDArray[np.uint64]

_LONGEST = 40
"""Bytes. A longer word is hashed by itself."""
_LENGTH_BITS = np.uint64(0x1F)
_LETTER_BIT = np.uint64(0x20)


@dataclass(frozen=True, eq=False)
class WordArrays:
    rows: Ragged
    lengths: Ints
    """In characters."""
    keys: Keys
    """Stand-ins for the words, never saved: two words have the same key about once in 2⁵⁸ pairs.

    From the top: the word's CRC-32, 26 bits of a second hash, whether it starts with a letter, its length up to 31.
    """

    @classmethod
    def of(cls, spaced: Sequence[str]) -> Self:
        """Each text holds words with spaces between them, and nothing else."""
        text = " ".join(["", *spaced, ""])
        data = np.frombuffer(text.encode(), dtype=np.uint8)
        starts, ends = _spans(data)
        keys = _hashes(data, starts, ends)
        symbols: NDArray[Any] = data
        if not text.isascii():
            symbols = np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)
            starts, ends = _spans(symbols)
        lengths = ends - starts
        keys &= ~(_LETTER_BIT | _LENGTH_BITS)
        keys |= np.strings.isalpha(symbols.take(starts).astype(np.uint32).view("U1")) * _LETTER_BIT
        keys |= np.minimum(lengths.astype(np.uint64), _LENGTH_BITS)
        return cls(Ragged.of(len(part) + 1 for part in spaced).keeping(starts), lengths, keys)


def crc_of(keys: Keys) -> NDArray[np.uint32]:
    return (keys >> np.uint64(32)).astype(np.uint32)


def length_of(keys: Keys) -> Keys:
    """In characters, up to 31."""
    return keys & _LENGTH_BITS


def starts_with_letter(keys: Keys) -> Bools:
    return (keys & _LETTER_BIT).astype(bool)


def _spans(symbols: NDArray[Any]) -> tuple[Ints, Ints]:
    inside = symbols != ord(" ")
    edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
    return edges[::2], edges[1::2]


@functools.cache
def _tables() -> tuple[Keys, Keys]:
    """A CRC is the XOR of a term for the word's length, and a term for each byte and its distance from the end.

    The low halves of the bytes' terms are random, and make the second hash. Spaces have no term.
    """
    of_zeros = np.array([zlib.crc32(bytes(n)) for n in range(_LONGEST + 1)], dtype=np.uint64)
    crcs = [[zlib.crc32(bytes([byte]) + bytes(after)) for byte in range(256)] for after in range(_LONGEST)]
    random = np.frombuffer(hashlib.shake_128().digest(4 * 256 * _LONGEST), dtype=np.uint32).reshape(_LONGEST, 256)
    terms = (np.array(crcs, dtype=np.uint64) ^ of_zeros[1:, None]) << np.uint64(32) | random
    terms[:, ord(" ")] = 0
    return of_zeros << np.uint64(32), np.append(terms, np.uint64(0))


def _hashes(data: NDArray[np.uint8], starts: Ints, ends: Ints) -> Keys:
    """Both hashes of each word. A word's stretch of the data begins with the spaces before it."""
    if not len(ends):
        return np.zeros(0, dtype=np.uint64)
    by_length, by_byte = _tables()
    begins = np.concatenate([[0], ends[:-1]])
    places = np.repeat(ends * 256, ends - begins)
    places -= np.arange(256, 256 * (len(places) + 1), 256)
    places += data[: len(places)]
    hashes: Keys = np.bitwise_xor.reduceat(by_byte.take(places, mode="clip"), begins)
    hashes ^= by_length.take(ends - starts, mode="clip")
    for long in np.flatnonzero(ends - starts > _LONGEST).tolist():
        word = data[starts[long] : ends[long]].tobytes()
        hashes[long] = zlib.crc32(word) << 32 | int.from_bytes(hashlib.shake_128(word).digest(4))
    return hashes
