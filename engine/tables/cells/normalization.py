"""Normalization of cell text for comparison, and of headers into column names."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from engine.chunks import iterate_chunks

# Joins a column's cells, so that one pass in C does the work of a loop over them. No cell contains it.
SEPARATOR = "\0"
ANNOTATION_SUFFIXES = (")", "]", "*")

_ASCII_REPLACEMENTS = dict.fromkeys("‘’`´", "'") | dict.fromkeys("“”„", '"') | dict.fromkeys("‐‑‒–—−", "-")  # noqa: RUF001
_ASCII_REPLACEMENTS |= {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"}  # noqa: RUF001
_REPLACED_CHARACTER = re.compile(f"[{''.join(_ASCII_REPLACEMENTS)}]")
# Only on Latin letters: in Japanese or Russian a diacritic forms a different letter.
_ACCENTS = re.compile("(?<=[a-z])[\u0300-\u036f]+|[\u200b\u200e\u200f\ufeff\u00ad]")
_SPACES = re.compile(r"\s{2,}|[^\S ]")
# With no bound on the repeats, a long run of marks that does not end its cell would take minutes.
_FOOTNOTES = re.compile(r"(?<=[^\0])(?: ?(?:\[(?:note )?\d{1,3}\]|[•♦†‡])){1,20}(?=\0|$)")
_ANNOTATION = re.compile(r"(?<=.)(?: \([^()]*\)| ?\[[^\[\]]*\]| ?\*){1,20}$")


def map_joined(transform: Callable[[str], str], texts: Sequence[str]) -> list[str]:
    results: list[str] = []
    for chunk in iterate_chunks(texts):
        transformed = transform(joined := SEPARATOR.join(chunk))
        results += chunk if transformed == joined else transformed.split(SEPARATOR)
    return results


def normalize_characters(text: str) -> str:
    """Return `text` in lower case, with no Latin accents and one kind of quote, dash and space."""
    text = text.casefold()
    if not text.isascii():
        text = _REPLACED_CHARACTER.sub(lambda match: _ASCII_REPLACEMENTS[match[0]], text)
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    # All whitespace except U+0020 is unprintable, and these two checks are much faster than the pattern.
    if "  " in text or not text.replace(SEPARATOR, "").isprintable():
        text = _SPACES.sub(" ", text)
    return text.strip(" ").replace(" " + SEPARATOR, SEPARATOR).replace(SEPARATOR + " ", SEPARATOR)


def fold_text(text: str) -> str:
    """Return the form in which programs compare text.

    It removes less than `normalize_answer`, under which C, C++ and C# or the grades A and A+ would be one value.
    """
    text = normalize_characters(text)
    return _FOOTNOTES.sub("", text) if "[" in text or not text.isascii() else text


def strip_annotation(folded: str) -> str:
    """Return `folded` without a trailing annotation: "turkey" for "turkey (tur)"."""
    return _ANNOTATION.sub("", folded) if folded.endswith(ANNOTATION_SUFFIXES) else folded


def make_column_names(headers: Iterable[str]) -> list[str]:
    """Return each column's name in `r.NAME-str`. Letters of any script are kept, and duplicates are numbered."""
    names: dict[str, None] = {}
    for header in headers:
        letters = "".join(
            char if unicodedata.category(char)[0] in "LMN" else "_" for char in normalize_characters(header)
        )
        name = stem = re.sub("_+", "_", letters).rstrip("_") or "null"
        occurrence = 1
        while name in names:
            occurrence += 1
            name = f"{stem}_{occurrence}"
        names[name] = None
    return list(names)
