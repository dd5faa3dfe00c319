"""Training agents, inspecting a solved run, and opening ARC runs from the Runs workspace."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox

from agents.dreamer.manifests import build_manifest
from agents.dreamer.solved_tasks import SOLVED_METRIC, find_solved_task_hashes
from agents.run_lifecycle import start_run
from desktop.arc.training.action_labels import ACTIONS_BY_NAME, split_action_label
from desktop.arc.workspace import GALLERY_PAGE_INDEX, SOLUTION_PAGE_INDEX, TRAINING_PAGE_INDEX
from engine.arc.actions import ACTION_SETS
from engine.arc.descriptions import describe_action
from engine.arc.tasks import parse_task
from engine.data_directory import get_data_directory, get_runs_directory
from engine.runs.run_directory import RunDirectory
from tests.desktop.arc.page_driver import (
    INPUT_GRIDS,
    assert_toolbar_fits,
    create_recoloring_json,
    get_task_ids,
    open_page,
    select_gallery_task,
)
from tests.desktop.runs.page_driver import show_runs_workspace
from tests.desktop.stress_sequence import SMALL_ARC_SETTINGS
from tests.maze_factories import create_manifest

RED_TASK = parse_task("<b>red", create_recoloring_json())


@pytest.fixture(scope="module")
def solved_data_directory(tmp_path_factory):
    """A data directory with one run, which stopped when it solved RED_TASK."""
    directory = tmp_path_factory.mktemp("solved_run")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("LOOKAHEAD_HOME", str(directory))
        start_run(build_manifest(SMALL_ARC_SETTINGS, RED_TASK)).run(100_000)
    return directory


@pytest.fixture
def solved_run(solved_data_directory):
    shutil.copytree(solved_data_directory, get_data_directory(), dirs_exist_ok=True)
    return RunDirectory.open_existing(next(get_runs_directory().glob("*/run.json")).parent)


@pytest.fixture
def solved_page(solved_run, user):
    """The training page, paused on `solved_run`."""
    user.window.open_target(solved_run)
    page = user.window.arc_workspace.training_page
    user.wait_until(lambda: page.snapshot and page.panels.rollout_panel.grid_strip.card_groups)
    return page


def open_run_list(user, run_count):
    show_runs_workspace(user, run_count)
    return user.runs_workspace.comparison_page.run_list_panel.run_table


def test_training_pauses_and_marks_task_when_solved(user):
    workspace = user.window.arc_workspace
    page = workspace.training_page
    page.settings = SMALL_ARC_SETTINGS
    user.click_action_button(workspace.gallery_page.train_action)
    user.wait_until(lambda: "is solved" in user.toast_message and page.snapshot and page.snapshot.is_finished)
    assert page.run_controls.is_paused
    gallery = open_page(user, GALLERY_PAGE_INDEX)
    user.click_action_button(gallery.solved_filter_action)
    assert get_task_ids(gallery.thumbnail_list) == [RED_TASK.id]


def test_toolbar_fits_default_window_width(user, solved_page):
    assert_toolbar_fits(user.window)


def test_clicking_demonstration_shows_its_imagined_rollout(user, solved_page):
    grid_strip, rollout_panel = solved_page.panels.episode_panel.grid_strip, solved_page.panels.rollout_panel
    user.click_widget(grid_strip, grid_strip.compute_card_rects()[1][0].center())
    user.wait_until(lambda: rollout_panel.title_label.text() == "Rollout of input 2")
    assert rollout_panel.grid_strip.card_groups[0][1].grid.tolist() == INPUT_GRIDS[1]


def test_clicking_tree_node_explains_its_action(user, solved_page):
    tree_view = solved_page.panels.tree_panel.tree_view
    user.wait_until(lambda: tree_view.tree)
    user.click_widget(tree_view, tree_view.get_node_rect(2).center().toPoint())
    assert tree_view.selected_index == 2
    action = ACTIONS_BY_NAME[tree_view.tree.nodes[2].action_name]
    assert solved_page.panels.tree_panel.explanation_label.full_text.startswith(describe_action(action))


def test_solved_chart_reaches_demonstration_count(user, solved_page):
    line = solved_page.panels.training_charts.single_run_panel.chart_views[1].smoothed_lines[SOLVED_METRIC]
    user.wait_until(lambda: line.getData()[1] is not None and len(line.getData()[1]))
    assert line.getData()[1].max() == len(RED_TASK.demonstrations)


def open_solution_page(user):
    page = open_page(user, SOLUTION_PAGE_INDEX)
    user.wait_until(lambda: "gets the test right" in page.result_label.text())
    return page


def test_solution_page_steps_from_selection_to_evaluated_submission(user, solved_page):
    page = open_solution_page(user)
    before_card, after_card = page.grid_strip.card_groups[0]
    assert np.array_equal(before_card.selection_mask[:2, :3], np.equal(INPUT_GRIDS[2], 1))
    assert np.array_equal(after_card.grid, RED_TASK.test_outputs[0])
    user.press_keys("F8")
    assert [group[0].caption for group in page.grid_strip.card_groups] == ["Submitted: ✓ correct"]


def test_every_action_has_unique_description():
    assert len({describe_action(action) for action in ACTION_SETS["large"]}) == len(ACTION_SETS["large"])


def test_every_action_has_unique_label_in_words():
    labels = [" ".join(split_action_label(name)) for name in ACTIONS_BY_NAME]
    assert len(set(labels)) == len(labels)
    assert [label for label in labels if "_" in label] == []


def test_selector_action_set_disables_hints_with_reason(user, solved_page):
    hints_panel = solved_page.panels.hints_panel
    assert not any(
        action.isEnabled() for action in (hints_panel.paint_subgoal_action, *hints_panel.prior_actions.values())
    )
    assert "cells action set, not small" in hints_panel.message_label.text()


def select_yellow_task(user):
    select_gallery_task(user, 1)
    assert user.window.arc_workspace.selected_task.id == "yellow"
    open_page(user, TRAINING_PAGE_INDEX)


def test_selecting_another_task_keeps_current_run(user, solved_page):
    select_yellow_task(user)
    assert solved_page.task.id == RED_TASK.id


def test_training_another_task_saves_current_run(user, solved_page, solved_run):
    solved_page.settings = SMALL_ARC_SETTINGS
    select_yellow_task(user)
    solved_step = solved_page.snapshot.step_count
    user.click_action_button(solved_page.run_controls.step_action)
    user.wait_until(lambda: solved_page.snapshot.step_count > solved_step)
    last_step = solved_page.snapshot.step_count
    user.click_action_button(solved_page.train_selected_task_action)
    user.click_action_button(solved_page.run_controls.start_pause_action)
    user.wait_until(lambda: solved_page.task.id == "yellow" and solved_page.snapshot)
    assert solved_run.last_checkpoint_step == last_step


def test_stored_run_marks_gallery_task_as_solved(solved_run, user):
    red_entry = user.window.arc_workspace.gallery_page.collection.entries[0]
    assert find_solved_task_hashes([get_runs_directory()]) == {red_entry.fingerprint}


def test_resume_button_continues_finished_run(solved_run, launch):
    user, checkpoint_step = launch(), solved_run.last_checkpoint_step
    user.click_row(open_run_list(user, 1), 0)
    comparison_page = user.runs_workspace.comparison_page
    chart_view = comparison_page.chart_panel.chart_view
    user.wait_until(lambda: [band.label for band in chart_view.chart.bands] == [solved_run.manifest.name])
    user.click_action_button(comparison_page.resume_action)
    page = user.window.arc_workspace.training_page
    user.wait_until(lambda: page.snapshot)
    initial_update_count = page.snapshot.update_count
    user.wait_until(lambda: page.snapshot.update_count > initial_update_count + 12)
    assert page.selected_member.active_runner.resumed_from_step == checkpoint_step
    assert (page.run_controls.is_paused, page.isVisible()) == (False, True)


@pytest.fixture
def latest_arc_run_path():
    """Store a maze run and then an ARC run, which is the first row of the run list."""
    start_run(create_manifest(size=5)).run(20)
    (runner := start_run(build_manifest(SMALL_ARC_SETTINGS, RED_TASK))).run(1)
    return runner.run_directory.path


def test_double_click_shows_arc_timeline_which_forks_into_training_page(latest_arc_run_path, launch):
    run_table = open_run_list(user := launch(), 2)
    user.click_row(run_table, 0)
    # Qt takes it for a double click only in the cell of the first click.
    position = run_table.visualItemRect(run_table.topLevelItem(0)).topLeft() + QPoint(40, 8)
    QTest.mouseDClick(run_table.viewport(), Qt.MouseButton.LeftButton, pos=position)
    timeline, page = user.runs_workspace.timeline_page, user.window.arc_workspace.training_page
    assert timeline.run.path == latest_arc_run_path
    user.press_keys("F6")
    user.wait_until(lambda: (view := timeline.replay_view.run.published_state) and view.step_count == 0)
    user.click_action_button(timeline.fork_action)
    user.wait_until(lambda: page.snapshot)
    manifest = page.selected_member.manifest
    assert (manifest.parent, manifest.fork_step, page.isVisible()) == (str(latest_arc_run_path), 0, True)


@pytest.fixture
def group_page(user):
    """The training page, paused on a run group of all three agents."""
    page = user.window.arc_workspace.training_page
    page.settings = replace(SMALL_ARC_SETTINGS, stop_when_solved=False)
    QTest.keyClick(page.agent_combo, Qt.Key.Key_End)
    open_page(user, TRAINING_PAGE_INDEX)
    user.click_action_button(page.run_controls.start_pause_action)
    return page


def wait_for_members(user, page):
    user.wait_until(lambda: all(member.snapshot for member in page.run_group.members))


def open_settings_with_horizon(user, page, horizon_text):
    user.click_action_button(page.settings_action)
    dialog = user.get_visible_dialog()
    user.enter_text(dialog.settings_form.field_editors["horizon"], horizon_text)
    return dialog, dialog.button_box.button(QDialogButtonBox.StandardButton.Ok)


def test_settings_dialog_rejects_horizon_out_of_range(user, group_page):
    dialog, start_button = open_settings_with_horizon(user, group_page, "99")
    assert (dialog.error_label.text(), start_button.isEnabled()) == ("Horizon must be from 1 to 15, not 99.", False)


def test_run_group_trains_every_agent_with_dialog_settings(user, group_page):
    _, start_button = open_settings_with_horizon(user, group_page, "2")
    user.click_widget(start_button)
    wait_for_members(user, group_page)
    lines = group_page.panels.training_charts.run_group_panel.chart_views[0].smoothed_lines.values()
    user.wait_until(lambda: all(len(line.getData()[0]) for line in lines))
    member_settings = [member.active_runner.run_directory.manifest.settings for member in group_page.run_group.members]
    assert [settings["agent"] for settings in member_settings] == ["dreamer", "dreamer-invariant", "actor-critic"]
    assert {settings["horizon"] for settings in member_settings} == {2}


def test_run_list_shows_group_members_in_bold(user, group_page):
    wait_for_members(user, group_page)
    run_table = open_run_list(user, 3)
    assert [run_table.topLevelItem(row).font(0).bold() for row in range(3)] == [True] * 3


def test_selecting_actor_critic_clears_world_model_panels(user, group_page):
    wait_for_members(user, group_page)
    grid_strip = group_page.panels.rollout_panel.grid_strip
    user.wait_until(lambda: grid_strip.card_groups)
    user.click_widget(group_page.status_list.member_buttons[2])
    user.wait_until(lambda: "no world model" in grid_strip.placeholder_text)
    assert (grid_strip.card_groups, group_page.panels.tree_panel.tree_view.tree) == ((), None)
