"""Encoding detection and decoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import BinaryIO, cast

lazy import chardet

from engine.errors import InputError
from engine.tables.readers.file_contents import CHUNK_BYTES, read_start

# Python's names for the common encodings. cp932 is Shift-JIS as Windows writes it.
ENCODINGS = ("utf-8", "utf-16", "cp1250", "cp1251", "cp1252", "cp1254", "cp932", "cp949", "gbk", "big5")
WESTERN = "cp1252"
# The text that is chosen must have this many times the confidence of any other. With its weight, the Western text
# needs only to tie.
MIN_CONFIDENCE_RATIO, WESTERN_WEIGHT = 2, 2.1
SAMPLE_LINES, SAMPLE_BYTES, PREVIEW_LINES, MAX_SAMPLE_WORDS = 500, 100_000, 4, 2000
# How many encodings the user can choose from.
MAX_CANDIDATES = 4

# A word with bytes beyond ASCII. In Shift-JIS a second byte may be as low as 0x40.
_NON_ASCII_WORD = re.compile(rb"[A-Za-z0-9]{0,12}[\x80-\xff][\x40-\xff]*")
# A lone dash, quote, currency or unit sign of Windows-1252. It says nothing about the language.
_SYMBOL = re.compile(
    rb"(?<![\x80-\xff])\xa0?(?:[\x80\x85-\x87\x89\x91-\x97\x99\xa0\xa7\xa9\xab\xad\xae\xb0\xb2\xb4\xb5\xb7\xbb\xd7]"
    rb"|[\xa3\xa5\xb1\xbc\xbd](?![A-Za-z])|(?<=\d)[\xaa\xba])\xa0?(?![\x80-\xff])"
)


class AmbiguousEncodingError(InputError):
    """`previews` has some lines of the file in each encoding that it may be in, the likeliest first."""

    def __init__(self, name: str, previews: dict[str, str]) -> None:
        alternatives = " or ".join(f"{encoding} ({text[:60]!r})" for encoding, text in previews.items())
        super().__init__(f"Cannot tell the encoding of {name}: it reads as {alternatives}. Choose with --encoding.")
        self.previews = previews


def _iterate_non_ascii_lines(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_BYTES) + file.readline():
        if not chunk.isascii():
            yield from (line for line in io.BytesIO(chunk) if not line.isascii())


def detect_encoding(file: BinaryIO, name: str) -> str:
    # The detector gets only the words that differ between encodings. Among a table's numbers and English text, it
    # would classify a few Korean words as Windows-1252. UTF-16 has zero bytes, and cannot be split this way.
    start = read_start(file, SAMPLE_BYTES)
    is_wide = b"\0" in start[:1000]
    lines = start if is_wide else b"".join(islice(_iterate_non_ascii_lines(file), SAMPLE_LINES))
    file.seek(0)
    if not lines:
        return "utf-8"
    words = (
        ()
        if is_wide
        else dict.fromkeys(match[0] + b"\n" for match in islice(_NON_ASCII_WORD.finditer(lines), MAX_SAMPLE_WORDS))
    )
    sample = lines if is_wide else b"".join(word for word in words if not _SYMBOL.sub(b"", word).isascii())
    if words and not sample:
        return WESTERN
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        no_match_encoding=None,
        compat_names=False,
    )
    scores = {guess["encoding"]: guess["confidence"] * _get_weight(guess) for guess in guesses if guess["encoding"]}
    if not scores:
        raise InputError(f"{name} is not text in a known encoding. Save it as UTF-8, or name one with --encoding.")
    # Encodings that give the same text are one candidate, which is the Western one if that is among them.
    western_text = sample.decode(WESTERN, "replace") if WESTERN in scores else None
    candidates: dict[str, tuple[str, float]] = {}
    for encoding in sorted(scores, key=scores.__getitem__, reverse=True):
        text = sample.decode(encoding, "replace")
        candidates.setdefault(text, (WESTERN if text == western_text else encoding, scores[encoding]))
    encodings, ranked_scores = zip(*candidates.values(), strict=True)
    if len(encodings) > 1 and ranked_scores[1] * MIN_CONFIDENCE_RATIO >= ranked_scores[0]:
        raise AmbiguousEncodingError(name, _make_previews(lines[:SAMPLE_BYTES], encodings[:MAX_CANDIDATES]))
    return encodings[0]


def _get_weight(guess: chardet.DetectionDict) -> float:
    """Turkish text looks like Icelandic in Windows-1252, so that guess is not favored."""
    return WESTERN_WEIGHT if guess["encoding"] == WESTERN and guess["language"] != "is" else 1


def _make_previews(data: bytes, encodings: tuple[str, ...]) -> dict[str, str]:
    """Return, for each encoding, the first lines of `data` that do not read the same in all of `encodings`."""
    versions = zip(*(data.decode(encoding, "replace").split("\n") for encoding in encodings), strict=False)
    differing = list(islice((lines for lines in versions if len(set(lines)) > 1), PREVIEW_LINES))
    return {
        encoding: "\n".join(lines[index].rstrip() for lines in differing) for index, encoding in enumerate(encodings)
    }


def reopen_as_utf8(stream: io.TextIOWrapper) -> BinaryIO:
    """Return the whole text of `stream`, which must not be read again. UTF-8 is returned without validation."""
    stream.seek(0)
    if codecs.lookup(stream.encoding).name.startswith("utf-8"):
        return cast(BinaryIO, stream.buffer)
    output = io.BytesIO()
    while text := stream.read(CHUNK_BYTES):
        output.write(text.encode())
    output.seek(0)
    return output


@contextmanager
def open_decoded(file: BinaryIO, name: str, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """Yield a stream, so that a long file is never in memory as a whole. Line endings are translated to \\n."""
    encoding = encoding or detect_encoding(file, name)
    try:
        stream = io.TextIOWrapper(file, encoding)
    except LookupError:
        raise InputError(f"There is no encoding {encoding}. The usual ones are {', '.join(ENCODINGS)}.") from None
    try:
        with stream:
            yield stream
    except UnicodeError:
        raise InputError(f"{name} is not all {encoding} text. Save it as UTF-8, or choose with --encoding.") from None
