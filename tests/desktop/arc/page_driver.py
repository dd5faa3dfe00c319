"""Tasks and actions that the ARC workspace's tests share."""

from PySide6.QtWidgets import QToolButton

from desktop.arc.workspace import GALLERY_PAGE_INDEX

INPUT_GRIDS = [[1, 0, 3], [0, 1, 0]], [[3, 1, 1], [0, 0, 3]], [[1, 3, 0], [3, 0, 1]]
RED, YELLOW = 2, 4


def create_recoloring_json(color=RED):
    """Return a task with two demonstrations and one test, whose rule replaces color 1 with `color`."""
    pairs = [
        {"input": grid, "output": [[color if cell == 1 else cell for cell in row] for row in grid]}
        for grid in INPUT_GRIDS
    ]
    return {"train": pairs[:2], "test": pairs[2:]}


def open_page(user, page_index):
    workspace = user.window.arc_workspace
    user.click_tab(user.window.workspace_tab_bar, user.window.workspaces.index(workspace))
    user.click_tab(workspace.page_tab_bar, page_index)
    return workspace.get_page(page_index)


def click_thumbnail(user, thumbnail_list, row):
    user.click_widget(thumbnail_list.viewport(), thumbnail_list.visualRect(thumbnail_list.model().index(row)).center())


def select_gallery_task(user, row):
    click_thumbnail(user, open_page(user, GALLERY_PAGE_INDEX).thumbnail_list, row)


def get_task_ids(thumbnail_list):
    return [entry.task.id for entry in thumbnail_list.entries]


def assert_toolbar_fits(window):
    toolbar = window.workspaces[window.workspace_tab_bar.currentIndex()].toolbar
    assert not toolbar.findChild(QToolButton, "qt_toolbar_ext_button").isVisible()
    assert window.width() == 1280
    visible_buttons = [button for button in toolbar.findChildren(QToolButton) if button.isVisible()]
    assert visible_buttons
    assert all(button.width() >= button.sizeHint().width() for button in visible_buttons)
