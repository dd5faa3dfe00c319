import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.maze.generation import generate_maze
from engine.maze.text_format import format_maze
from engine.sokoban.detection import is_sokoban_file
from engine.sokoban.levels import format_levels, read_bundled_levels

ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("detection")


@settings(max_examples=25, deadline=None)
@given(level=st.sampled_from(read_bundled_levels()), encoding=ENCODINGS)
def test_level_is_detected_despite_a_maze_suffix(directory, level, encoding):
    (path := directory / "level.maze").write_text(format_levels([level]), encoding)
    assert is_sokoban_file(path)


@settings(max_examples=25, deadline=None)
@given(layout=st.sampled_from(["perfect", "loops", "key-door"]), seed=st.integers(0, 99), encoding=ENCODINGS)
def test_maze_is_not_detected_despite_a_level_suffix(directory, layout, seed, encoding):
    (path := directory / "maze.xsb").write_text(format_maze(generate_maze(layout, 9, seed)), encoding)
    assert not is_sokoban_file(path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("G\n5#|#@$.#|5#", True),
        ("#####\n#@ .#\n#####", True),
        ("#####\n#S.G#\n#.@.#\n#####", False),
        ("price\n$5 #2\n$6 #3", False),
    ],
    ids=["run-length level", "level without a box", "mistyped maze", "table column"],
)
def test_irregular_text_is_classified_by_its_rows(directory, text, expected):
    (path := directory / "input.txt").write_text(text)
    assert is_sokoban_file(path) == expected
