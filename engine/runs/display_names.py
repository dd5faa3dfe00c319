"""Run names as legends, lists and titles show them: on one line, short, and with no effect on adjacent text."""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import takewhile

ELLIPSIS = "…"
# In columns: an East Asian wide character takes two.
MAX_NAME_WIDTH = 64
# Bounds on the search for the longest text that fits, and on stacked combining marks.
MAX_GRAPHEME_COUNT, MAX_GRAPHEME_LENGTH = 400, 12
FIRST_STRONG_ISOLATE, POP_ISOLATE = "\u2068", "\u2069"
# Control characters, directional embeddings, overrides and isolates, zero-width spaces, and what XML forbids.
# The joiners and directional marks that Persian, Hebrew and emoji need are not among them.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u206f\ud800-\udfff\ufeff\ufff9-\ufffb\ufffe\uffff]")

type WidthPredicate = Callable[[str], bool]


def sanitize_name(name: str) -> str:
    """Return `name` without control characters, and with each sequence of whitespace as one space."""
    return " ".join(filter(None, (_CONTROLS.sub("", word) for word in name.split())))


def format_name(name: str) -> str:
    return format_names([name])[name]


def format_names(names: Iterable[str], fits: WidthPredicate | None = None) -> dict[str, str]:
    """Map each name to a display text that `fits`. Different names get different texts."""
    fits = fits or _fits_default_width
    graphemes = {name: _split_graphemes(sanitize_name(name)) for name in dict.fromkeys(names)}
    names_by_text = defaultdict(list)
    for name, parts in graphemes.items():
        names_by_text[_elide_text(parts, fits)].append(name)
    texts: dict[str, str] = {}
    for shared_text, group in names_by_text.items():
        for name in group:
            parts = graphemes[name]
            focus = max((_count_common_prefix(parts, graphemes[other]) for other in group if other != name), default=0)
            text, repeat = _elide_text(parts, fits, focus) if len(group) > 1 else shared_text, 1
            while text in texts:
                repeat += 1
                text = _elide_text(parts, fits, focus, f" #{repeat}")
            texts[text] = name
    return {name: _isolate_direction(text) for text, name in texts.items()}


def _isolate_direction(text: str) -> str:
    """Keep right-to-left `text` from reordering the digits and punctuation next to it."""
    is_bidirectional = any(unicodedata.bidirectional(character) in ("R", "AL", "AN") for character in text)
    return FIRST_STRONG_ISOLATE + text + POP_ISOLATE if is_bidirectional else text


def _fits_default_width(text: str) -> bool:
    widths = (1 + (unicodedata.east_asian_width(part[0]) in ("W", "F")) for part in _split_graphemes(text))
    return sum(widths) <= MAX_NAME_WIDTH


def _split_graphemes(text: str) -> list[str]:
    return [str(segment)[:MAX_GRAPHEME_LENGTH] for segment in unicodedata.iter_graphemes(text)]


def _count_common_prefix(first: list[str], second: list[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def _elide_text(graphemes: list[str], fits: WidthPredicate, focus: int = 0, suffix: str = "") -> str:
    """The longest text that `fits` and keeps the start, the end and the graphemes around index `focus`."""
    length = len(graphemes)

    def join_graphemes(count: int) -> str:
        edge = count // 3 if focus else count // 2
        middle = count - 2 * edge
        start = max(edge, min(focus - middle // 2, length - edge - middle))
        text, previous = "", -1
        for index in (*range(edge), *range(start, start + middle), *range(length - edge, length)):
            text += ELLIPSIS * (index > previous + 1) + graphemes[index]
            previous = index
        return text + ELLIPSIS * (previous < length - 1) + suffix

    if length <= MAX_GRAPHEME_COUNT and fits(text := join_graphemes(length)):
        return text
    counts = range(1, min(length, MAX_GRAPHEME_COUNT))
    return join_graphemes(bisect_left(counts, True, key=lambda count: not fits(join_graphemes(count))))
