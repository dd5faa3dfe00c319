import re
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.sokoban import levels as level_files
from engine.sokoban.generation import generate_level
from engine.sokoban.levels import format_levels, parse_levels, read_levels

ROWS = "  ####  ", "###  ###", "#@ $ .*#", "########"
BOARD = "\n".join(row.rstrip() for row in ROWS) + "\n"
TITLES = st.from_regex(r"([\w#$@.:'-]+ )*\w+", fullmatch=True).filter(lambda title: title[0] != "#") | st.just("")
LEVELS = st.builds(
    lambda seed, side, title: replace(generate_level(seed, 2, side), title=title),
    st.integers(0, 999),
    st.integers(6, 12),
    TITLES,
)


@given(st.lists(LEVELS, min_size=1, max_size=3))
def test_format_levels_round_trips(levels):
    assert parse_levels(format_levels(levels)) == tuple(levels)


@given(LEVELS, st.sampled_from(" -_"), st.sampled_from(["\n", "\r\n", "|"]))
def test_run_length_rows_round_trip(level, floor, separator):
    text = re.sub(r"(.)\1+", lambda run: f"{len(run[0])}{run[1]}", separator.join(level.rows).replace(" ", floor))
    assert parse_levels(text)[0].rows == level.rows


@given(st.text("#@$.*+ -_\n\t|()29;x"))
def test_parse_levels_raises_only_input_error(text):
    with suppress(InputError):
        assert all(level.count_cells("@+") == 1 for level in parse_levels(text))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + BOARD,
        BOARD.replace("\n", "\r"),
        BOARD.replace("\n", "\n\n"),
        BOARD.replace("\n", "\n \n", 1),
        BOARD.replace("\n", "\r\r\n"),
        BOARD.replace("\n", "  \t\n"),
        BOARD.replace(" ", "\N{NO-BREAK SPACE}"),
        BOARD.replace("@", "p").replace("$", "b").replace("*", "B"),
        BOARD.replace("*#", "*#  ; the middle row"),
        "".join(f"\t {row}\n" for row in ROWS),
        "2-4#|3#2-3#|#@-$-.*#|2(2(##))|",
        f"##########\n# My set #\n##########\n\n#1\n{BOARD}-----\nSolution: rrR\n",
        f"{BOARD}Comment:\n#####\n#@$ #\nComment-End:\n",
        f"Comment:\nnever closed\n{BOARD}",
    ],
)
def test_parse_levels_accepts_variant(text):
    assert [level.rows for level in parse_levels(text)] == [ROWS]


@pytest.mark.parametrize(
    "template",
    [
        "A set\n\n; {0}\n\n{2}\n; {1}\n\n{2}",
        "{0}\n{2}{1}\n{2}",
        "# {0}\n{2}# {1}\n{2}",
        "Title: A set\n\n1\n{2}Title: {0}\nAuthor: A\n\n2\n{2}Title: {1}\n",
        "Title: {0}\n{2}\nTitle: {1}\nAuthor: A\n{2}",
    ],
)
def test_parse_levels_finds_titles(template):
    assert [level.title for level in parse_levels(template.format("One", "Two", BOARD))] == ["One", "Two"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Only text", "No level was found"),
        (BOARD.replace("$", "x"), "Line 3, column 4: 'x' is not a cell"),
        (BOARD.replace("@ ", "@\t"), "tab at line 3, column 3"),
        (BOARD + "\n" + BOARD.replace("@", " "), r"Level 2 \(from line 6\): The level has no player"),
        (BOARD.replace("@ ", "@@"), "second player at line 3, column 3"),
        (BOARD.replace("########", "### ####"), "can leave at line 4, column 4"),
        (BOARD.replace(".", " "), "2 boxes and 1 target"),
        (BOARD.replace("$ .", "   "), "already on a target"),
        (BOARD.replace(" .", "#."), "target at line 3, column 6 is walled off"),
        ("65#|#@$.#|5#", "limit is 64x64"),
        ("\n" + "9" * 5000 + "#", "Line 2 is too long"),
        ("99(99(99(#)))", "Line 1 is too long"),
        ("2(#", "Line 1 has a \\( without"),
    ],
)
def test_parse_levels_names_cause_and_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_levels(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_read_levels_decodes_file(tmp_path, encoding):
    (path := tmp_path / "set.xsb").write_text(f"; Café\n{BOARD}", encoding, newline="\r\n")
    assert read_levels(path)[0].rows == ROWS


@pytest.mark.parametrize(("limit", "message"), [("MAX_BYTES", "too large"), ("MAX_LEVEL_COUNT", "Line 7: the limit")])
def test_read_levels_enforces_limit(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(level_files, limit, 1)
    (path := tmp_path / "set.xsb").write_text(f"{limit}\n{BOARD}\n{BOARD}")
    with pytest.raises(InputError, match=message):
        read_levels(path)


def test_read_levels_names_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read the levels in .*absent\.xsb"):
        read_levels(tmp_path / "absent.xsb")
