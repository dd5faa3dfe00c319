import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.runs.display_names import MAX_NAME_WIDTH, format_name, format_names
from engine.runs.run_directory import RunDirectory
from tests.maze_factories import create_manifest

NAME_PARTS = st.sampled_from(["a" * 50, "b", " ", "\n", "\0", "\u202e", "\u2067", "\u2069", "א", "語" * 20, " #2", "…"])


@pytest.mark.parametrize(
    "control", "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\0\x1b\x9b\ud800\uffff", ids=ascii
)
def test_format_name_removes_control_character(control):
    assert format_name(f"run{control}1") == "run1"


def test_format_name_joins_lines():
    assert format_name("a\r\nb\u2028c\u2029d\te") == "a b c d e"


@pytest.mark.parametrize("name", ["ריצה 2", "تجربة 3", "می\u200cشود"])
def test_format_name_isolates_right_to_left_name_unchanged(name):
    assert format_name(name) == f"\u2068{name}\u2069"


def test_format_name_shortens_between_graphemes():
    family = "👨\u200d👩\u200d👧"
    assert set(format_name(family * 100).split(family)) == {"", "…"}


@pytest.mark.parametrize("template", ["{}" + "x" * 200, "x" * 100 + "{}" + "x" * 100, "x" * 200 + "{}"])
def test_format_names_keeps_part_that_differs(template):
    texts = format_names(template.format(part) for part in ("lr=0.1", "lr=0.2"))
    assert ["lr=0.1" in text for text in texts.values()] == [True, False]
    assert ["lr=0.2" in text for text in texts.values()] == [False, True]


@given(st.lists(st.lists(NAME_PARTS, max_size=6).map("".join) | st.text(), max_size=6, unique=True))
def test_format_names_returns_distinct_short_texts(names):
    texts = [text.removeprefix("\u2068").removesuffix("\u2069") for text in format_names(names).values()]
    assert len(set(texts)) == len(names)
    for text in texts:
        assert len(list(unicodedata.iter_graphemes(text))) <= MAX_NAME_WIDTH
        assert not {"RLO", "LRO", "RLE", "RLI", "PDI", "B"} & set(map(unicodedata.bidirectional, text))


def test_set_name_rejects_name_of_only_control_characters():
    with pytest.raises(InputError, match="empty"):
        RunDirectory.create_new(create_manifest()).set_name("\u202e\0")
