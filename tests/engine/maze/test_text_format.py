from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InputError
from engine.maze.text_format import format_maze, parse_maze, read_maze
from tests.engine.maze.test_rules import mazes
from tests.maze_factories import ROOT


@given(
    mazes,
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", " ", "\t  "]),
    st.sampled_from([str.lower, str.upper]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_read_maze_ignores_encoding_case_and_whitespace(tmp_path, maze, line_end, blanks, case, encoding):
    text = line_end + case(format_maze(maze)).replace("\n", blanks + line_end) + line_end
    (tmp_path / "maze.txt").write_bytes(text.encode(encoding))
    assert read_maze(tmp_path / "maze.txt") == maze


@given(st.text("#.SGKDs \n") | st.text())
def test_any_text_is_solvable_or_rejected(text):
    with suppress(InputError):
        assert parse_maze(text).shortest_route


@given(st.binary())
def test_any_bytes_are_solvable_or_rejected(tmp_path, data):
    (tmp_path / "maze.txt").write_bytes(data)
    with suppress(InputError):
        assert read_maze(tmp_path / "maze.txt").shortest_route


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "empty"),
        ("..\n.G", "Lines 1 to 2 have no start"),
        ("\nS.\n..", "Lines 2 to 3 have no goal"),
        ("S.\n.G\nS.", "Line 3 has a second start"),
        ("S.\n##\n.G", "no way through from the start on line 1 to the goal on line 3"),
        ("SDKG", "no key within reach"),
        ("S..\n.G", "Line 2 has 2 cells, but line 1 has 3"),
        ("S..\n.xG", "Line 2, column 2: 'x'"),
        ("S" + "." * 101 + "G", "limit is 101x101"),
    ],
)
def test_parse_error_names_line_and_reason(text, message):
    with pytest.raises(InputError, match=message):
        parse_maze(text)


def test_oversized_or_missing_file_is_rejected(tmp_path):
    (tmp_path / "huge.txt").write_text("#" * 1_000_000)
    with pytest.raises(InputError, match="too large"):
        read_maze(tmp_path / "huge.txt")
    with pytest.raises(InputError, match="Cannot read"):
        read_maze(tmp_path / "missing.txt")


def test_the_samples_are_playable():
    routes = {path.stem: len(read_maze(path).shortest_route) for path in (ROOT / "assets/mazes").iterdir()}
    assert routes == {"locked-room": 37, "two-ways": 36}
