import numpy as np
import pytest

from engine.arc.actions import Operation
from engine.arc.manual_episode import ManualEpisode
from tests.arc_factories import create_task

TASK = create_task(np.fliplr)


@pytest.fixture
def episode():
    return ManualEpisode(TASK)


def test_color_operation_changes_selected_cell(episode):
    assert episode.apply_operation(Operation.COLOR + 9, [[1]])
    assert episode.grid[0, 0] == 9


def test_operation_without_effect_is_not_recorded(episode):
    assert not episode.apply_operation(Operation.PASTE, [[1]])
    assert episode.move_count == 0


def test_undo_restores_previous_grid(episode):
    episode.apply_operation(Operation.COLOR + 9, [[1]])
    episode.undo()
    assert np.array_equal(episode.grid, TASK.test_inputs[0])
    assert (episode.move_count, episode.can_redo) == (0, True)


def test_redo_restores_grid_and_active_object(episode):
    episode.apply_operation(Operation.FLIP_H, np.ones((3, 4)))
    episode.undo()
    episode.redo()
    assert np.array_equal(episode.grid, TASK.test_outputs[0])
    assert (episode.move_count, episode.can_redo, episode.active_object_mask.sum()) == (1, False, 12)


def test_new_operation_clears_redo_stack(episode):
    episode.apply_operation(Operation.COLOR + 9, [[1]])
    episode.undo()
    episode.apply_operation(Operation.FLIP_H, np.ones((3, 4)))
    assert not episode.can_redo


def test_submit_grid_compares_with_test_output(episode):
    assert episode.submit_grid() is False
    episode.apply_operation(Operation.FLIP_H, np.ones((3, 4)))
    assert episode.submit_grid() is True


def test_submit_grid_returns_none_without_test_output():
    assert ManualEpisode(TASK.remove_test_outputs()).submit_grid() is None
