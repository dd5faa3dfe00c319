"""Loading, searching and filtering tasks."""

import json

import pytest
from PySide6.QtWidgets import QToolButton

from agents.dreamer.manifests import build_manifest
from agents.studies.arc.results import ArcStudyResults
from desktop.app.launch_target import is_arc_task_path
from desktop.arc.gallery.page import DEFAULT_TASK_ID, GalleryPage
from desktop.arc.gallery.task_collections import load_study_outcomes
from desktop.arc.workspace import GALLERY_PAGE_INDEX
from engine.arc.tasks import parse_task
from engine.data_directory import get_runs_directory
from engine.runs.run_directory import RunDirectory
from tests.desktop.arc.page_driver import assert_toolbar_fits, create_recoloring_json, get_task_ids, open_page
from tests.desktop.drag_and_drop import drop_path
from tests.desktop.stress_sequence import SMALL_ARC_SETTINGS


def open_bundled_gallery(user):
    gallery = open_page(user, GALLERY_PAGE_INDEX)
    user.wait_until(lambda: gallery.selected_entry)
    return gallery


def test_gallery_is_built_when_first_shown(launch):
    user = launch()
    assert user.window.findChild(GalleryPage) is None
    user.press_keys("Ctrl+3")
    assert user.window.findChild(GalleryPage).isVisible()


def test_gallery_opens_on_default_task_of_bundled_collection(launch):
    user = launch()
    gallery = open_bundled_gallery(user)
    assert (user.window.arc_workspace.selected_task.id, len(gallery.thumbnail_list.entries)) == (DEFAULT_TASK_ID, 400)


def test_default_task_is_solved_in_bundled_study():
    assert load_study_outcomes()[DEFAULT_TASK_ID]


@pytest.mark.parametrize("shortcut", ["Ctrl+1", "Ctrl+3"], ids=["maze", "gallery"])
def test_toolbar_fits_default_window_width(user, shortcut):
    user.press_keys(shortcut)
    assert_toolbar_fits(user.window)


def test_study_filter_lists_tasks_that_dreamer_got_right(launch):
    gallery = open_bundled_gallery(user := launch())
    user.click_action_button(gallery.study_filter_action)
    correct_ids = {
        row.task
        for row in ArcStudyResults.from_directory().rows
        if row.solved and (row.agent, row.seed) == ("dreamer", 0)
    }
    expected_ids = [entry.task.id for entry in gallery.collection.entries if entry.task.id in correct_ids]
    assert get_task_ids(gallery.thumbnail_list) == expected_ids


def test_search_matches_size_color_and_id(launch):
    gallery = open_bundled_gallery(user := launch())
    user.enter_text(gallery.search_edit, "3x3 Maroon ed3")
    assert get_task_ids(gallery.thumbnail_list) == ["ed36ccf7"]
    assert user.window.arc_workspace.selected_task.id == "ed36ccf7"


def test_solved_filter_explains_empty_list(user):
    gallery = user.window.arc_workspace.gallery_page
    user.click_action_button(gallery.solved_filter_action)
    assert not gallery.thumbnail_list.entries
    assert "solved" in gallery.thumbnail_list.placeholder_text


def test_invalid_task_file_is_reported_and_keeps_collection(user, tmp_path):
    task_json = create_recoloring_json()
    task_json["train"][1]["output"][0][2] = 12
    (path := tmp_path / "invalid.json").write_text(json.dumps(task_json))
    drop_path(user.window, path)
    user.wait_until(lambda: "train[1].output[0][2] is 12" in user.toast_message)
    gallery = user.window.arc_workspace.gallery_page
    assert get_task_ids(gallery.thumbnail_list) == ["<b>red", "yellow"]
    assert gallery.task_panel.title_label.text() == "Task <b>red"


def test_dropped_challenges_file_lists_its_tasks(user, tmp_path):
    (path := tmp_path / "challenges.json").write_text(json.dumps(dict.fromkeys("ab", create_recoloring_json())))
    drop_path(user.window, path)
    user.wait_until(lambda: get_task_ids(user.window.arc_workspace.gallery_page.thumbnail_list) == ["a", "b"])


def test_narrow_window_shrinks_toolbar_buttons_without_hiding_them(user):
    workspace = user.window.arc_workspace
    last_button = workspace.gallery_page.toolbar_widget.findChildren(QToolButton)[-1]
    full_width = last_button.width()
    workspace.page_tab_bar.addTab("A page with a long title")
    user.window.resize(1000, 620)
    user.wait_until(lambda: last_button.width() < full_width / 2)
    assert last_button.isVisible()
    user.window.resize(1280, 770)
    user.wait_until(lambda: last_button.width() == full_width)


def test_is_arc_task_path_rejects_run_paths(task_directory):
    run = RunDirectory.create_new(build_manifest(SMALL_ARC_SETTINGS, parse_task("red", create_recoloring_json())))
    run.release_lock()
    assert is_arc_task_path(task_directory)
    assert not any(map(is_arc_task_path, (run.path, run.path / "run.json", get_runs_directory())))
