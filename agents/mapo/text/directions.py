"""The sort direction that a comparative or superlative requests, which depends on the column."""

from enum import Enum, auto

from agents.mapo.text.table_index import TableIndex
from agents.mapo.text.tokenization import stem_word
from engine.tables.model.columns import TypedColumn


class Scale(Enum):
    AMOUNT = auto()
    DATE = auto()
    RANK = auto()
    AGE = auto()
    COST = auto()
    SPEED = auto()
    # A time of day or a duration.
    CLOCK = auto()


_NUMERIC = dict.fromkeys(Scale, 1)
_MAGNITUDE = _NUMERIC | {Scale.DATE: 0}
_SEQUENTIAL = dict.fromkeys((Scale.DATE, Scale.RANK, Scale.CLOCK), 1)
# Comparatives, then superlatives, each as "words|antonyms"; then the direction of the words on each scale.
_GROUPS = [
    ("greater over beyond after|under before prior", "maximum max|minimum min", _NUMERIC),
    ("exceed exceeds exceeded exceeding|", "|", _NUMERIC),
    (
        "more larger bigger longer taller heavier deeper wider farther further|less fewer smaller shorter lighter "
        "cheaper closer nearer",
        "most largest biggest greatest longest tallest heaviest deepest widest farthest furthest priciest|least "
        "fewest smallest shortest lightest cheapest closest nearest",
        _MAGNITUDE,
    ),
    ("higher above|lower below", "highest top peak|lowest bottom", _NUMERIC | {Scale.RANK: -1}),
    ("better|worse", "best|worst", {Scale.AMOUNT: 1, Scale.SPEED: 1, Scale.RANK: -1, Scale.COST: -1, Scale.CLOCK: -1}),
    ("older|younger newer", "oldest eldest|youngest newest", {Scale.AGE: 1, Scale.DATE: -1}),
    ("later|earlier", "latest last final recent recently|earliest first", _SEQUENTIAL),
    ("faster quicker|slower", "fastest quickest|slowest", {Scale.SPEED: 1, Scale.COST: -1, Scale.CLOCK: -1}),
]  # fmt: skip
COMPARATIVES = [word for words, _, _ in _GROUPS for word in words.replace("|", " ").split()]
SUPERLATIVES = [word for _, words, _ in _GROUPS for word in words.replace("|", " ").split()]
_DIRECTIONS = {
    word: {scale: sign * direction for scale, direction in directions.items()}
    for *degrees, directions in _GROUPS
    for degree in degrees
    for sign, words in zip((1, -1), degree.split("|"), strict=True)
    for word in words.split()
}
_HEADER_WORDS = {
    Scale.AGE: "age",
    Scale.SPEED: "speed velocity mph kph",
    Scale.RANK: "rank ranking position place placing finish seed peak standing pick grid chart",
    Scale.COST: "time duration price cost error loss delay latency",
}
# With the stems of the plurals, since "standing" and "standings" have different ones.
_HEADER_SCALES = {
    scale: {stem_word(word + suffix) for word in words.split() for suffix in ("", "s")}
    for scale, words in _HEADER_WORDS.items()
}


def get_scale(table_index: TableIndex, column: TypedColumn) -> Scale:
    if column.index in table_index.date_column_indices:
        return Scale.DATE
    if column.scale.is_time and column.scale.is_converted:
        return Scale.CLOCK
    header = table_index.header_stems[column.index]
    return next((scale for scale, stems in _HEADER_SCALES.items() if header & stems), Scale.AMOUNT)


def get_direction(word: str, scale: Scale) -> int:
    """1 if `word` requests larger values on `scale`, -1 if smaller ones, and 0 if it does not apply to `scale`."""
    return _DIRECTIONS[word].get(scale, 0)
