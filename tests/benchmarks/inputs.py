"""Generated inputs for the benchmarks of whole features, at scale 1 or 10. None was used for tuning."""

import json
from pathlib import Path
from typing import NamedTuple

from engine.sokoban.generation import generate_level
from engine.sokoban.levels import format_levels
from tests.arc_factories import create_task_data, mirror_and_recolor
from tests.benchmarks.common import SEEDS
from tests.benchmarks.tables import write_table

SCALES = 1, 10
QUESTION = "Which order has the highest amount?"
PROGRAM = "(argmax all_rows r.amount-num) (hop v0 r.order-str)"
CUSTOM_AGENT = "agents.custom.examples.q_learning:QLearningAgent"


class Inputs(NamedTuple):
    """Cells, rows, levels, tasks and questions grow by `scale`."""

    scale: int
    directory: Path
    maze_side: int
    grid_side: int
    minigrid_id: str
    levels_path: Path
    table_path: Path
    questions_path: Path
    task_path: Path
    tasks_directory: Path


def apply_unsolvable_rule(grid):
    """No short sequence of ready-made actions produces this, so that a search of those uses its whole budget."""
    return grid * 2 + 1


def write_inputs(directory, scale):
    maze_side, minigrid_side, grid_side = {1: (11, 5, 6), 10: (35, 16, 19)}[scale]
    inputs = Inputs(
        scale,
        directory,
        maze_side,
        grid_side,
        f"MiniGrid-DoorKey-{minigrid_side}x{minigrid_side}-v0",
        *(directory / name for name in ("levels.xsb", "orders.csv", "questions.tsv", "task.json", "tasks")),
    )
    inputs.tasks_directory.mkdir(parents=True)
    inputs.levels_path.write_text(format_levels(generate_level(SEEDS[0] + index) for index in range(10 * scale)))
    write_table(inputs.table_path, 1000 * scale)
    lines = [f"q{index}\t{QUESTION}\t{inputs.table_path.name}" for index in range(5 * scale)]
    inputs.questions_path.write_text("\n".join(["id\tutterance\tcontext", *lines]))
    inputs.task_path.write_text(json.dumps(create_task_data(apply_unsolvable_rule, shape=(grid_side, grid_side))))
    for index in range(scale):
        task_data = create_task_data(mirror_and_recolor, shape=(6, 6), seed=SEEDS[index])
        (inputs.tasks_directory / f"task{index}.json").write_text(json.dumps(task_data))
    return inputs
