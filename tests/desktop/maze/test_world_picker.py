"""Selecting a world, and the commands that start another run in it."""

from dataclasses import replace

import pytest

from agents.gats.manifests import build_gym_config, parse_manifest_levels, parse_settings
from desktop.app.launch_target import resolve_launch_target
from desktop.maze.world_manifests import (
    WorldKind,
    build_gym_manifest,
    build_manifest_in_same_world,
    build_sokoban_manifest,
    get_world_kind,
)
from engine.sokoban.levels import parse_levels, read_bundled_levels
from tests.desktop.drag_and_drop import drop_path

LEVEL_TEXT = "; 0\n######\n#@ $.#\n######\n"


@pytest.fixture
def driver(launch):
    return launch()


def get_manifest(driver):
    return driver.maze_workspace.live_run.manifest


def open_page(driver, kind):
    driver.click_action_button(driver.maze_workspace.world_actions.pick_action)
    dialog = driver.get_visible_dialog()
    item = dialog.kind_list.item(list(WorldKind).index(kind))
    driver.click_widget(dialog.kind_list.viewport(), dialog.kind_list.visualItemRect(item).center())
    return dialog, dialog.pages[kind]


def accept_dialog(driver, dialog):
    previous_manifest, results = get_manifest(driver), []
    dialog.finished.connect(results.append)
    dialog.accept()
    # The manifest is also replaced when an earlier run finishes loading.
    driver.wait_until(lambda: results and get_manifest(driver) is not previous_manifest)
    return get_manifest(driver)


def test_picker_trains_on_the_bundled_levels(driver):
    dialog, page = open_page(driver, WorldKind.SOKOBAN)
    driver.click_row(page.option_list, 1)
    assert parse_manifest_levels(accept_dialog(driver, dialog)) == read_bundled_levels()
    driver.wait_until(lambda: driver.snapshot)


def test_picker_applies_the_minigrid_filter_and_options(driver):
    pytest.importorskip("minigrid")
    dialog, page = open_page(driver, WorldKind.MINIGRID)
    driver.enter_text(page.filter_field, "5x5 doorkey")
    driver.wait_until(lambda: page.selected_option)
    page.full_view_check_box.click()
    page.fixed_layout_check_box.click()
    config = build_gym_config(accept_dialog(driver, dialog))
    assert (config.env_id, config.shows_full_grid, config.layout_seed) == ("MiniGrid-DoorKey-5x5-v0", True, 0)


def test_picker_shows_how_to_install_minigrid(driver, monkeypatch):
    monkeypatch.setattr("engine.maze.minigrid_adapter.importlib.util.find_spec", lambda name: None)
    _, page = open_page(driver, WorldKind.MINIGRID)
    driver.wait_until(lambda: "pip install minigrid" in page.status_label.text())
    assert page.status_label.isVisible()


def test_picker_stays_open_for_an_unknown_module(driver):
    dialog, page = open_page(driver, WorldKind.CUSTOM)
    driver.enter_text(page.id_field, "absent_module:Room-v0\r")
    driver.wait_until(lambda: "absent_module" in dialog.error_label.text())
    assert dialog.isVisible()


def test_level_file_dropped_on_tables_starts_sokoban(driver, tmp_path):
    (path := tmp_path / "000.txt").write_text(LEVEL_TEXT)
    driver.press_keys("Ctrl+2")
    drop_path(driver.window, path)
    driver.wait_until(lambda: parse_manifest_levels(get_manifest(driver)) == parse_levels(LEVEL_TEXT))
    assert driver.maze_workspace.isVisible()


def test_level_file_is_a_launch_target(tmp_path):
    (path := tmp_path / "000.txt").write_text(LEVEL_TEXT)
    assert parse_manifest_levels(resolve_launch_target(path)) == parse_levels(LEVEL_TEXT)


def test_editor_in_sokoban_opens_the_levels_of_the_run(driver):
    driver.window.open_target(build_sokoban_manifest(parse_levels(LEVEL_TEXT)))
    driver.click_action_button(driver.maze_workspace.world_actions.edit_action)
    assert parse_manifest_levels(accept_dialog(driver, driver.get_visible_dialog())) == parse_levels(LEVEL_TEXT)


@pytest.mark.parametrize(
    "manifest",
    [build_sokoban_manifest(), build_sokoban_manifest(parse_levels(LEVEL_TEXT)), build_gym_manifest("FrozenLake-v1")],
    ids=["generated levels", "level file", "classic"],
)
def test_run_commands_keep_the_world(driver, manifest):
    workspace = driver.maze_workspace
    driver.window.open_target(manifest)
    for action in (workspace.world_actions.restart_action, workspace.world_actions.new_run_action):
        driver.click_action_button(action)
        assert get_manifest(driver).inputs == manifest.inputs
    driver.click_action_button(workspace.world_actions.settings_action)
    assert accept_dialog(driver, driver.get_visible_dialog()).inputs == manifest.inputs
    workspace.preset_comparison_action.trigger()
    experiment = driver.get_visible_dialog().experiment
    assert experiment.base_manifest.inputs == manifest.inputs
    assert [settings.subgoals for settings in experiment.settings_variants] == ["stable", "none"]


def test_settings_dialog_switches_from_sokoban_to_a_maze(driver):
    driver.window.open_target(build_sokoban_manifest())
    driver.click_action_button(driver.maze_workspace.world_actions.settings_action)
    dialog = driver.get_visible_dialog()
    dialog.environment_combo.setCurrentIndex(0)
    assert get_world_kind(dialog.manifest) is WorldKind.MAZE
    assert not parse_settings(dialog.manifest).use_stored_transitions


def test_restart_of_a_legacy_run_keeps_its_fixed_layout_and_full_view():
    manifest = replace(build_gym_manifest("MiniGrid-DoorKey-5x5-v0"), inputs={"env": "MiniGrid-DoorKey-5x5-v0"})
    config = build_gym_config(build_manifest_in_same_world(manifest))
    assert (config.layout_seed, config.shows_full_grid) == (0, True)
