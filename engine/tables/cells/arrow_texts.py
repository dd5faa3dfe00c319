"""Operations on long Arrow arrays of text. Importing Arrow takes 0.1 s, so small tables never use this module."""

from itertools import compress

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from engine.tables.cells.arrow_buffers import from_numpy, get_string_buffers, to_list, to_numpy, to_strings

# From this many texts on, Arrow is faster than a loop in Python.
MIN_ARROW_TEXTS = 20_000
# Whether texts ascend is tested on this many of them first.
ORDER_SAMPLE_SIZE = 100


def encode_texts(texts: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Return each text's index among the distinct texts, and those texts in order of first occurrence."""
    # Sorted identifiers are proven distinct in a twentieth of the time that hashing them takes.
    if _is_ascending(texts[:ORDER_SAMPLE_SIZE]) and _is_ascending(texts):
        return np.arange(len(texts), dtype=np.int32), pa.concat_arrays(texts.chunks)
    if not len(texts):
        return np.empty(0, np.int32), to_strings([])
    chunks = texts.dictionary_encode().chunks
    return np.concatenate([to_numpy(chunk.indices) for chunk in chunks]), chunks[-1].dictionary


def _is_ascending(texts: pa.ChunkedArray) -> bool:
    return len(texts) > 1 and pc.all(pc.less(texts[:-1], texts[1:])).as_py()


def get_blank_mask(texts: pa.ChunkedArray) -> np.ndarray:
    masks = [np.empty(0, bool)]
    for chunk in texts.chunks:
        characters, offsets = get_string_buffers(chunk)
        is_blank = offsets[1:] == offsets[:-1]
        # As signed bytes, those beyond ASCII are negative.
        if len(characters) and characters.view(np.int8).take(offsets, mode="clip").min() <= ord(" "):
            is_blank |= to_numpy(pc.utf8_is_space(chunk))
        masks.append(is_blank)
    return np.concatenate(masks)


def get_digit_mask(texts: pa.ChunkedArray) -> np.ndarray:
    """Return a mask of the texts that have an ASCII digit."""
    masks = [np.empty(0, bool)]
    for characters, offsets in map(get_string_buffers, texts.chunks):
        is_digit = np.append(characters - np.uint8(ord("0")) < 10, False)
        has_digit = np.diff(offsets) > 0
        has_digit &= is_digit.any() and np.logical_or.reduceat(is_digit, offsets[:-1])
        masks.append(has_digit)
    return np.concatenate(masks)


def find_texts_with_word(texts: pa.ChunkedArray, word_pattern: str) -> list[str]:
    """Return the distinct texts in which the RE2 `word_pattern` matches, in any case, with no ASCII letter adjacent.

    Each of its matches must have three consecutive letters or a character beyond ASCII.
    """
    pattern = f"(?i)(?:^|[^a-z])(?:{word_pattern})(?:$|[^a-z])"
    chunks = list(filter(_may_have_word, texts.chunks))
    if chunks:
        # One search of a whole chunk rules most of them out, in a fraction of the time of a search per text.
        joined = pa.concat_arrays(list(map(_join_lines, chunks)))
        chunks = list(compress(chunks, pc.match_substring_regex(joined, pattern).to_pylist()))
    if not chunks:
        return []
    distinct = pa.chunked_array(chunks).unique()
    return to_list(distinct.filter(pc.match_substring_regex(distinct, pattern)))


def _may_have_word(texts: pa.StringArray) -> bool:
    may_be_letter = get_string_buffers(texts)[0] >= ord("A")
    return bool((may_be_letter[2:] & may_be_letter[1:-1] & may_be_letter[:-2]).any())


def _join_lines(texts: pa.StringArray) -> pa.StringArray:
    """Return an array of one text."""
    lists = pa.ListArray.from_arrays(from_numpy(np.array([0, len(texts)], np.int32)), texts)
    return pc.binary_join(lists, to_strings(["\n"]))
