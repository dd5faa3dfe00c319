"""Recent tables, and the list that also stores the question history."""

import shutil

from PySide6.QtCore import QPoint

from desktop.tables.state.recent_items import RecentItems
from tests.maze_factories import ROOT


def test_recent_items_keep_latest_distinct_texts_verbatim():
    for item in ("a", "@Invalid(), b", "c", "@Invalid(), b"):
        RecentItems("items", 2).add_item(item)
    assert RecentItems("items", 2).read_items() == ["@Invalid(), b", "c"]


def test_clear_items_removes_them_from_disk(home):
    RecentItems("items", 2).add_item("private question")
    assert "private question" in (home / "window.ini").read_text()
    RecentItems("items", 2).clear_items()
    assert "private question" not in (home / "window.ini").read_text()


def test_stored_question_history_and_recent_tables_are_read(home):
    home.mkdir()
    shutil.copy(ROOT / "tests/fixtures/window.ini", home)
    assert RecentItems("tables/recent_files", 10).read_items() == ["sales.csv"]
    assert RecentItems("tables/questions", 25).read_items() == [
        'How many cost over 1,000 € in "Zürich"?',
        "Which nation won the most silver medals?",
    ]


def test_recent_menu_reopens_table(driver, tmp_path):
    (path := tmp_path / "shops.csv").write_text("Shop,Sales\nAsh,11\nElm,7\n")
    driver.drop_file(path)
    driver.paste_table("City\tSize\nLyon\t3\nGraz\t2\n")
    (menu := driver.page.recent_files_menu).popup(QPoint())
    driver.click_menu_item(menu, menu.actions()[0].text())
    assert driver.get_displayed_cells(0) == ["Ash", "Elm"]
