from engine.maze.env import MazeEnv
from engine.maze.text_format import read_maze
from tests.maze_factories import ROOT

MAZE_FILE = ROOT / "assets/mazes/two-ways.txt"


def test_train_prints_route_that_solves_maze(lookahead, tmp_path):
    result = lookahead("maze", "train", "--maze", MAZE_FILE, "--steps", 1000, "--out", tmp_path / "run", "--json")
    env = MazeEnv(read_maze(MAZE_FILE))
    assert [env.step(action)[2] for action in result["route"]] == [False] * 35 + [True]
    assert (result["steps"], result["reached_goal"], result["run"]) == (1000, True, str(tmp_path / "run"))
    assert 36 <= result["first_goal_step"] < 1000
