"""A digit pattern is a cell's text with every digit replaced by 9. A column has few, and each is parsed once."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from engine.chunks import iterate_chunks
from engine.tables.cells.arrow_buffers import build_strings, from_numpy, to_list, to_numpy
from engine.tables.cells.arrow_texts import MIN_ARROW_TEXTS, encode_texts
from engine.tables.cells.normalization import SEPARATOR, map_joined
from engine.tables.cells.packed_texts import PackedTexts

# The length of the longest month name, with a period.
MAX_WORD_LENGTH = 11

_DIGITS_TO_NINES = bytes.maketrans(b"012345678", b"9" * 9)
# NFKC would turn 5½ into 51/2, and the exponent of m² into a number.
_FRACTION = re.compile(
    r"(?:(?<=[0-9])[ +\xa0]?)?([¼-¾⅐-⅞]|[⁰¹²³⁴-⁹]{1,3}[\u2044/][₀-₉]{1,3}|(?<![0-9])[0-9]{1,3}\u2044[0-9]{1,3})"
)
_BEFORE_NFKC = {"m²": "m^", "ft²": "ft^", "mi²": "mi^", "m³": "m^^", "²": "", "³": "", "\u2033": '"', "\u2032": "'"}
_BEFORE_NFKC |= {"−": "-", "–": "-", "’": "'", "”": '"'}  # noqa: RUF001


class DigitPatterns(NamedTuple):
    """`texts` are in lower case with ASCII digits and spaces. `groups` maps each digit pattern to its text indices.

    Only patterns that could be a number or a date are listed: those with a digit, and short ones such as "may".
    """

    texts: Sequence[str]
    groups: Mapping[str, Sequence[int]]


def _format_fraction(match: re.Match[str]) -> str:
    """Return a proper fraction as decimals. Never exactly three, which could be read as a thousands group."""
    numerator, denominator = map(int, re.split("[\u2044/]", unicodedata.normalize("NFKC", match[1])))
    if not 0 < numerator < denominator:
        return match[0]
    decimals = str(numerator / denominator)[1:]
    return decimals + "0" * (len(decimals) == 4)


def _normalize_text(text: str) -> str:
    if not text.isascii():
        text = _FRACTION.sub(_format_fraction, text)
        for mark, replacement in _BEFORE_NFKC.items():
            text = text.replace(mark, replacement)
        text = unicodedata.normalize("NFKC", text)
    return text.lower().replace("\n", " ")


def _to_pattern(text: str) -> bytes:
    return text.encode(errors="replace").translate(_DIGITS_TO_NINES)


def read_digits(texts: Sequence[str], indices: Sequence[int]) -> np.ndarray:
    """Return a matrix of digit values, with a row for each of `indices`, whose texts must have one digit pattern."""
    if isinstance(texts, PackedTexts):
        return texts.read_characters(indices) - ord("0")
    joined = "".join(map(texts.__getitem__, indices))
    return np.frombuffer(joined.encode("ascii", "replace"), np.uint8).reshape(len(indices), -1) - ord("0")


def group_by_digit_pattern(raw_texts: Sequence[str]) -> DigitPatterns:
    if len(raw_texts) >= MIN_ARROW_TEXTS:
        return _group_with_arrow(raw_texts)
    texts, groups = map_joined(_normalize_text, raw_texts), defaultdict(list)
    for index, pattern in enumerate(map_joined(lambda text: _to_pattern(text).decode(), texts)):
        if "9" in pattern or len(pattern) <= MAX_WORD_LENGTH:
            groups[pattern].append(index)
    return DigitPatterns(texts, dict(groups))


def _group_with_arrow(raw_texts: Sequence[str]) -> DigitPatterns:
    """Create no Python object for each text."""
    chunks = [_normalize_text(SEPARATOR.join(chunk)) for chunk in iterate_chunks(raw_texts)]
    joined = pa.chunked_array([build_strings(data, [0, len(data)]) for data in map(_to_pattern, chunks)])
    patterns = pc.list_flatten(pc.split_pattern(joined, SEPARATOR))
    is_listed = to_numpy(pc.match_substring(patterns, "9"))
    if not is_listed.all():
        is_listed = is_listed | (to_numpy(pc.utf8_length(patterns)) <= MAX_WORD_LENGTH)
        patterns = patterns.filter(from_numpy(is_listed))
    codes, distinct = encode_texts(patterns)
    # numpy sorts integers of up to 16 bits by radix.
    order = codes.astype(np.min_scalar_type(len(distinct))).argsort(stable=True)
    # Unlike a list, an array is not copied each time that it indexes a numpy array.
    indices = array("q", np.flatnonzero(is_listed)[order].astype(np.int64, copy=False).tobytes())
    bounds = chain.from_iterable(iterate_chunks(list(pairwise([0, *np.bincount(codes).cumsum().tolist()]))))
    groups = {pattern: indices[start:end] for pattern, (start, end) in zip(to_list(distinct), bounds, strict=True)}
    return DigitPatterns(PackedTexts(chunks), groups)
