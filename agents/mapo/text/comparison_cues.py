"""The comparison that the words around an entity ask for, as in "at least 5" and "other than Peru"."""

import re

from agents.mapo.text.tokenization import GREATER_COMPARATIVES, LESSER_COMPARATIVES, Word

_MORE, _LESS = ("|".join(words.split()) for words in (GREATER_COMPARATIVES, LESSER_COMPARATIVES))
_NOT_MORE = rf"not? (?:{_MORE}) than|(?:not|t) (?:over|above|exceed\w*)"
_NOT_LESS = rf"not? (?:{_LESS}) than|(?:not|t) (?:under|below)"
# Up to two words may come between, as in "after the year 1990".
_GAP = r"(?: (?!and\b|or\b)\S+){0,2}$"
_EXCEPT = r"(?:all|every\w+) but|other than|besides|except|excluding|apart from|aside from|outside"
_OR, _NEVER = r"(?:\S+ )?or ", "(?!)"
# For each filter, patterns for the text before the entity and the text after it. The first match applies.
_CUES = [
    (f"filter_{name}", re.compile(rf"\b(?:{before})"), re.compile(rf"(?:{after})\b(?! than)"))
    for name, before, after in (
        (
            "<=",
            rf"(?:at most|up to|until|within|top|{_NOT_MORE}|or before){_GAP}",
            rf"{_OR}(?:{_LESS}|before)",
        ),
        (
            ">=",
            rf"(?:at least|since|between|{_NOT_LESS}|or after){_GAP}",
            rf"{_OR}(?:{_MORE}|after)|onwards?|on$",
        ),
        ("<=", r"(?:between|from) \S+ (?:and|to|through)$", rf"{_OR}(?:under|below)|and (?:under|below)(?! \d)"),
        (">=", _NEVER, rf"{_OR}(?:over|above)|and (?:over|above|up)(?! \d| to)|(?:to|through) \d+"),
        ("<", rf"(?:(?:{_LESS})(?: \S+){{0,3}} than|under|below|before|prior to){_GAP}", _NEVER),
        (">", rf"(?:(?:{_MORE})(?: \S+){{0,3}} than|over|above|after|exceed\w*|beyond|past){_GAP}", _NEVER),
        (
            "!=",
            rf"(?:not|t|non|neither|{_EXCEPT}){_GAP}",
            _NEVER,
        ),
    )
]
# The same for symbols, which are between the words.
_SYMBOL_CUES = [
    (f"filter_{name}", re.compile(rf"(?:{before}) ?[-$€£¥]?$"), re.compile(after))
    for name, before, after in (
        ("!=", "!=|<>|≠", _NEVER),
        (">=", ">=|≥", r"\+(?!\w)"),
        ("<=", "<=|≤", _NEVER),
        (">", ">", _NEVER),
        ("<", "<", _NEVER),
        (">=", _NEVER, r"[-\u2013]\d+(?![-\d])"),
        ("<=", r"(?<![-\d])\d+[-\u2013]", _NEVER),
    )
]


def find_comparison_cue(question: str, words: list[Word], start: int, end: int) -> str | None:
    """Return the name of the filter that the context of `words[start:end]` requests, if any."""
    if start and words[start - 1].text == "by" and end == len(words) and re.fullmatch(r"\d{4}", words[-1].text):
        return "filter_<="
    for name, prefix, suffix in _SYMBOL_CUES:
        if prefix.search(question[: words[start].start]) or suffix.match(question, words[end - 1].end):
            return name
    # Older means a larger age, but a smaller year.
    is_year = re.fullmatch(r"\d{4}", words[end - 1].text)
    synonyms = dict(zip(("older", "younger"), ("less", "more") if is_year else ("more", "less"), strict=True))
    texts = [synonyms.get(word.text, word.text) for word in words]
    before, after = " ".join(texts[max(0, start - 7) : start]), " ".join(texts[end:])
    return next((name for name, prefix, suffix in _CUES if prefix.search(before) or suffix.match(after)), None)
