import json

import pytest

from tests.desktop.arc.page_driver import INPUT_GRIDS, YELLOW, create_recoloring_json
from tests.desktop.drag_and_drop import drop_path


@pytest.fixture
def task_directory(tmp_path):
    """Two tasks: "<b>red", whose id must stay plain text, and "yellow", which has no test output."""
    (directory := tmp_path / "tasks").mkdir()
    (directory / "<b>red.json").write_text(json.dumps(create_recoloring_json()))
    yellow_task = create_recoloring_json(YELLOW) | {"test": [{"input": INPUT_GRIDS[2]}]}
    (directory / "yellow.json").write_text(json.dumps(yellow_task))
    return directory


@pytest.fixture
def user(launch, task_directory):
    """A window driver whose gallery shows `task_directory`."""
    user = launch()
    drop_path(user.window, task_directory)
    user.wait_until(lambda: user.window.arc_workspace.selected_task)
    return user
