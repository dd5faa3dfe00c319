"""Opening tables: errors, encodings, sheets and layouts."""

import subprocess
import sys
from threading import Event

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from desktop.tables.loading import table_loader
from desktop.workers.executor import LatestTaskRunner
from engine.tables.datasets.samples import SAMPLES
from engine.tables.model.table import Table
from engine.tables.readers.sheet_selection import AmbiguousSheetError
from engine.tables.readers.text_decoding import AmbiguousEncodingError

LAUNCH_SCRIPT = """
import sys, main
from desktop.maze.workspace import MazeWorkspace
from desktop.tables.query.debugger import ProgramDebugger

def report_and_close(debugger, trace):
    print(trace.answer_text, "torch" in sys.modules)
    debugger.window().workspace_tab_bar.setCurrentIndex(0)
    debugger.window().force_close()

ProgramDebugger._on_trace_ready = report_and_close
MazeWorkspace.start_new_run = lambda *_: print("demo")
main.main(sys.argv[1:])
"""


def test_unreadable_file_keeps_table_and_program(driver, tmp_path):
    driver.type_program("(count all_rows)")
    (path := tmp_path / "truncated.xlsx").write_bytes(b"PK\x03\x04 and no more")
    driver.drop_file(path)
    assert "truncated.xlsx" in driver.user.toast_message
    assert (driver.get_answer(), driver.table_panel.title_label.text()) == ("15", SAMPLES[0].title)


def test_workbook_opens_on_first_sheet_after_its_cover(monkeypatch, tmp_path):
    sheets = {"Cover": Table.from_rows(["Notes"], [["Unaudited"]]), "Data": Table.from_rows(["A", "B"], [["1", "2"]])}

    def read_table(path, sheet_name, encoding):
        if sheet_name is None:
            raise AmbiguousSheetError(path.name, list(sheets))
        return sheets[sheet_name]

    monkeypatch.setattr(table_loader, "read_table", read_table)
    source, _ = table_loader._read_source(table_loader.TableSource("book", tmp_path / "book.xlsx"))
    assert (source.sheet_name, source.sheet_names) == ("Data", ("Cover", "Data"))


def test_dropped_json_records_open_as_table(driver, tmp_path):
    (path := tmp_path / "splits.json").write_text('{"train": [{"city": "Cork", "rate": 1.5}]}')
    driver.drop_file(path)
    assert driver.page.session.table.get_row(0) == ["Cork", "1.5"]
    assert not driver.page.layout_bar.has_header_action.isEnabled()


def open_ambiguous_file_as_cp932(driver, tmp_path, monkeypatch):
    def read_table(path, sheet_name, encoding):
        if encoding is None:
            raise AmbiguousEncodingError(path.name, {"cp1252": "é", "cp932": "日"})
        if sheet_name is None:
            raise AmbiguousSheetError(path.name, ["May", "June"])
        return Table.from_rows(["Read as"], [[f"{sheet_name} {encoding}"]])

    monkeypatch.setattr(table_loader, "read_table", read_table)
    (path := tmp_path / "ambiguous.csv").touch()
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(path), ""))
    driver.user.press_keys("Ctrl+O")
    driver.wait_until_idle()
    dialog = driver.user.get_visible_dialog()
    driver.user.click_widget(dialog.encoding_buttons["cp932"], QPoint(8, 10))
    QTest.keyClick(dialog, Qt.Key.Key_Return)
    driver.wait_until_idle()


def test_encoding_dialog_opens_first_sheet_with_selected_encoding(driver, tmp_path, monkeypatch):
    open_ambiguous_file_as_cp932(driver, tmp_path, monkeypatch)
    assert driver.get_answer() == "May cp932"


def test_sheet_combo_opens_sheet_with_same_encoding(driver, tmp_path, monkeypatch):
    open_ambiguous_file_as_cp932(driver, tmp_path, monkeypatch)
    QTest.keyClick(driver.table_panel.sheet_combo, Qt.Key.Key_Down)
    assert driver.get_answer() == "June cp932"


def open_csv_text(driver, tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text)
    driver.drop_file(path)
    return driver.page.layout_bar


def test_layout_bar_is_hidden_for_regular_table(driver, tmp_path):
    layout_bar = open_csv_text(driver, tmp_path, "Shop,Sales\nOak,10\nElm,20\n")
    assert (driver.get_table().size, layout_bar.isVisible()) == (2, False)


def test_header_button_turns_first_row_into_header(driver, tmp_path):
    layout_bar = open_csv_text(driver, tmp_path, "Oak,10\nElm,20\nAsh,30\n")
    assert driver.get_table().size == 3
    driver.user.click_action_button(layout_bar.toggle_header_action)
    assert (driver.get_table().column_names[0], driver.get_table().size) == ("oak", 2)


def test_table_combo_opens_second_table(driver, tmp_path):
    layout_bar = open_csv_text(driver, tmp_path, "Shop,Sales\nOak,10\nElm,20\n\nRole,Pay\nCook,300\n")
    assert layout_bar.table_combo.isVisible()
    QTest.keyClick(layout_bar.table_combo, Qt.Key.Key_Down)
    assert driver.get_table().column_names == ["role", "pay"]


def test_table_combo_elides_long_title_instead_of_clipping_it(driver, tmp_path):
    text = "WHOLESALE WAREHOUSE,MONTHLY WAREHOUSE TURNOVER\nOak,10\nElm,20\n\nRole,Pay\nCook,300\n"
    combo = open_csv_text(driver, tmp_path, text).table_combo
    assert combo.currentText().endswith("…")
    driver.user.wait_until(lambda: combo.width() > combo.fontMetrics().horizontalAdvance(combo.currentText()))


def test_superseded_tasks_report_neither_result_nor_error(launch):
    user, release_event, results = launch(), Event(), []
    task_runner = LatestTaskRunner(user.window.executor)
    task_runner.submit_task(lambda: release_event.wait() and 1 / 0, results.append)
    task_runner.submit_task(lambda: "skipped", results.append)
    task_runner.submit_task(lambda: "latest", results.append)
    release_event.set()
    user.wait_until(lambda: not task_runner.is_busy)
    assert (results, user.toast_message) == (["latest"], "")


def test_launch_with_table_defers_maze_demo_and_torch_import():
    command = [sys.executable, "-c", LAUNCH_SCRIPT, SAMPLES[0].path]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert process.stdout.split() == ["15", "False", "demo"], process.stderr
