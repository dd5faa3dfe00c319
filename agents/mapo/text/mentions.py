"""Finds the spans of a question that mention cells."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from agents.mapo.text.quantities import ORDINALS
from agents.mapo.text.table_index import CellIndex, TableIndex
from agents.mapo.text.tokenization import Word, normalize_for_search, stem_word
from engine.tables.cells.normalization import SEPARATOR, fold_text, strip_annotation

# The maximum number of variants of one name, such as "St Louis" and "St. Louis", in one constant.
MAX_SPELLING_VARIANTS = 4
# The maximum number of cells containing a phrase that are examined.
MAX_CELLS_SCANNED = 300
MIN_FUZZY_MATCH_RATIO = 0.72
# A text this short, such as the W of "W 34-17", is not a constant if it also occurs inside other words.
MAX_SHORT_TEXT_CHARACTERS = 2
_ALIAS_GROUPS = (
    "win wins won winning winner victory victories w",
    "lose loses lost loss losses losing defeat defeats l",
    "draw draws drew drawn tie ties tied d t",
    "usa us america american americans united_states states u_s",
    "uk britain british great_britain united_kingdom gbr",
    "french france fra",
    "dutch netherlands holland ned",
    "spanish spain esp",
    "swiss switzerland sui",
    "italian italians italy ita",
    "chinese china chn",
    "japanese japan jpn",
    "swedish sweden swe",
    "english england eng",
    "irish ireland",
    "scottish scotland",
    "danish denmark",
    "finnish finland",
    "polish poland",
    "greek greece",
    "norwegian norway",
    "soviet ussr soviet_union",
    "male males men man m boy boys",
    "female females women woman f girl girls lady ladies",
    "democrat democrats democratic dem d",
    "republican republicans rep r",
    "home h vs",
    "away road a at",
    "retire retired ret",
    "gold 1st",
    "silver 2nd",
    "bronze 3rd",
)
ALIASES = {
    word: [alias.replace("_", " ") for alias in group.split()] for group in _ALIAS_GROUPS for word in group.split()
}
ALIASES = {word: aliases for word, aliases in ALIASES.items() if len(word) > 1 and word not in ("at", "us", "vs")}
ALIASES |= {word: [f"{rank}{('st', 'nd', 'rd', 'th')[min(rank, 4) - 1]}"] for word, rank in ORDINALS.items()}


class MatchQuality(IntEnum):
    """How closely words match a cell."""

    # A similar spelling: either a typo or a different name.
    FUZZY = 0
    # Another form or name of the same word.
    VARIANT = 1
    EXACT = 2


class Mention(NamedTuple):
    """The words from index `start` up to `end`, which match text in `TableIndex.columns[column_index]`."""

    start: int
    end: int
    column_index: int
    # For filter_=, if they are the whole of some cell.
    full_matches: tuple[str, ...]
    # For filter_in.
    partial_matches: tuple[str, ...]
    match_quality: MatchQuality


def find_mentions(table_index: TableIndex, question: str, words: list[Word]) -> Iterator[Mention]:
    normalized_words = [normalize_for_search(word.text)[1:] for word in words]
    exact = [
        mention
        for column_index, cells in table_index.cell_index_by_column.items()
        for mention in _find_exact_mentions(cells, column_index, question, words, normalized_words)
    ]
    # "Research Scientists" is one mention of Research Scientist, although its last word is in no cell.
    singular_words = [
        re.sub(r"(?<=\w[^s])s $", " ", re.sub(r"(?<=\w{3})ies $", "y ", word)) for word in normalized_words
    ]
    for column_index, cells in table_index.cell_index_by_column.items() if singular_words != normalized_words else ():
        for plural in _find_exact_mentions(cells, column_index, question, words, singular_words):
            is_plural = singular_words[plural.end - 1] != normalized_words[plural.end - 1]
            is_one_word = plural.end - plural.start == 1 and re.fullmatch(r"[^\W\d]+|\d+s", words[plural.start].text)
            if is_plural and plural.full_matches and not is_one_word:
                exact = [other for other in exact if not _is_inside(other, plural)] + [plural]
    yield from exact
    for index, word in enumerate(words):
        if word.is_stop_word:
            continue
        covering = [mention for mention in exact if mention.start <= index < mention.end]
        if not any(mention.full_matches or mention.end - mention.start > 1 for mention in covering):
            allow_fuzzy = not covering and not any(
                stem_word(word.text) in header for header in table_index.header_stems
            )
            matched_columns = {mention.column_index for mention in covering}
            for column_index, cells in table_index.cell_index_by_column.items():
                if column_index not in matched_columns and (
                    mention := _find_inexact_mention(cells, column_index, index, word.text, allow_fuzzy=allow_fuzzy)
                ):
                    yield mention


def _is_inside(inner: Mention, outer: Mention) -> bool:
    return inner.column_index == outer.column_index and outer.start <= inner.start and inner.end <= outer.end


def _find_exact_mentions(
    cells: CellIndex, column_index: int, question: str, words: list[Word], normalized_words: list[str]
) -> Iterator[Mention]:
    """Yield the spans that match a whole cell or a maximal run of a cell's words, except nested spans."""
    # For each span of words, whether it is a whole cell.
    spans: dict[tuple[int, int], bool] = {}
    for start in range(len(words)):
        phrase, end = " ", start
        while end < len(words) and phrase + normalized_words[end] in cells.search_text:
            phrase, end = phrase + normalized_words[end], end + 1
            if SEPARATOR + phrase + SEPARATOR in cells.search_text:
                spans[start, end] = True
        content = [index for index in range(start, end) if not words[index].is_stop_word]
        if content:
            spans.setdefault((content[0], content[-1] + 1), False)
    for start, end in spans:
        if not any(
            outer_start <= start and end <= outer_end and (outer_start, outer_end) != (start, end)
            for outer_start, outer_end in spans
        ):
            typed_text = _get_typed_text(question, words[start].start, words[end - 1].end)
            if mention := _create_mention(
                cells,
                column_index,
                start,
                end,
                " " + "".join(normalized_words[start:end]),
                MatchQuality.EXACT,
                typed_text,
            ):
                yield mention


def _get_typed_text(question: str, start: int, end: int) -> str:
    """Return the folded text from offset `start` to `end`, including a trailing minus as in the grade A-."""
    return fold_text(question[start : end + bool(re.match(r"-(?![\w-])", question[end : end + 2]))])


def _find_inexact_mention(
    cells: CellIndex, column_index: int, index: int, word: str, allow_fuzzy: bool
) -> Mention | None:
    if re.fullmatch(r"\d{3}0s", word):
        return (
            Mention(index, index + 1, column_index, (), (word[:3],), MatchQuality.VARIANT)
            if cells.find_words_with_prefix(word[:3])
            else None
        )
    if not word.isalpha():
        return None
    stem = stem_word(word)
    candidates = cells.find_words_with_prefix(stem[:4]) if len(stem) >= 3 else set()
    forms = sorted(other for other in candidates if stem_word(other) == stem)
    for form in [*forms, *ALIASES.get(word, ())]:
        if f" {form} " in cells.search_text and (
            mention := _create_mention(cells, column_index, index, index + 1, f" {form} ", MatchQuality.VARIANT)
        ):
            return mention
    if allow_fuzzy and len(word) >= 5:
        candidates |= cells.find_words_with_prefix(word[:3])
        ratio, other = max(
            ((SequenceMatcher(None, word, other).ratio(), other) for other in candidates), default=(0, "")
        )
        if ratio >= MIN_FUZZY_MATCH_RATIO:
            return _create_mention(cells, column_index, index, index + 1, f" {other} ", MatchQuality.FUZZY)
    return None


def _create_mention(
    cells: CellIndex, column_index: int, start: int, end: int, phrase: str, quality: MatchQuality, typed_text: str = ""
) -> Mention | None:
    phrase_texts = list(islice(cells.find_texts_containing(phrase), MAX_CELLS_SCANNED))
    full_matches = list(islice(cells.find_texts_containing(SEPARATOR + phrase + SEPARATOR), MAX_SPELLING_VARIANTS))
    # Only punctuation distinguishes 1-2 from 1.2, or A from A-.
    full_matches = [typed_text] if typed_text in full_matches else full_matches
    pattern = r"[\W_]+".join(map(re.escape, phrase.split()))
    raw_texts = [phrase.strip() if phrase in f" {text} " else _find_raw_text(pattern, text) for text in phrase_texts]
    partial_matches = tuple(dict.fromkeys(filter(None, raw_texts)))[:MAX_SPELLING_VARIANTS]
    if not full_matches:
        full_matches = list(
            {
                strip_annotation(text): None
                for text in phrase_texts
                if normalize_for_search(strip_annotation(text)) == phrase
            }
        )
    containing = list(
        islice(
            (text for text in cells.texts if any(raw_text in text for raw_text in partial_matches)), MAX_CELLS_SCANNED
        )
    )
    if full_matches:
        # "Male" is not in "Female", nor "York" in "New York"; but it is in the list "Leeds, York".
        others = [text for text in containing if text not in full_matches]
        item_pattern = rf"^\[.*\]$|(?:^|[,;/&(|] ?| and ){pattern}(?:$| ?[,;/&()|\[*]| and )"
        partial_matches = partial_matches if others and all(re.search(item_pattern, text) for text in others) else ()
    elif len(phrase.strip()) <= MAX_SHORT_TEXT_CHARACTERS and len(containing) > len(phrase_texts):
        partial_matches = ()
    return (
        Mention(start, end, column_index, tuple(full_matches), partial_matches, quality)
        if full_matches or partial_matches
        else None
    )


def _find_raw_text(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text)
    return match[0] if match else None
