from PIL import Image


def test_maze_study_prints_rows_and_saves_figure(lookahead, short_study, in_process, tmp_path):
    result = lookahead("study", "maze", "--seeds", 1, "--steps", 1000, "--jobs", 1, "--out", tmp_path, "--json")
    solved_counts = {(row["Maze"], row["Agent"]): row["Solved at end"] for row in result["rows"]}
    assert solved_counts == {("15x15", "Default agent"): "1 of 1", ("15x15", "DQN"): "0 of 1"}
    with Image.open(result["figure"]) as figure:
        assert figure.width > 500
