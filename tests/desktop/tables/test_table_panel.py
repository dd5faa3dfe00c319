"""Summary rows, reader notes, column formats and scrolling in the table panel."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from desktop.tables.grid.cell_highlights import ROW_TOTAL
from engine.tables.datasets.samples import SAMPLE_DIRECTORY
from engine.tables.model.table import Table

SUBTOTAL_TABLE = "Shop\tSales\nAsh\t11\nElm\t25\nSubtotal\t36\nFir\t7\nOak\t90\nSubtotal\t97\n"


def test_summary_row_button_includes_total_row(driver):
    driver.drop_file(SAMPLE_DIRECTORY / "cafe-sales.csv")
    driver.type_program("(count all_rows)")
    assert (driver.get_answer(), driver.get_rows_in_state(ROW_TOTAL)) == ("13", [13])
    driver.user.click_action_button(driver.table_panel.include_total_row_action)
    assert (driver.get_answer(), driver.get_rows_in_state(ROW_TOTAL)) == ("14", [])


def test_summary_row_button_includes_subtotals(driver):
    driver.paste_table(SUBTOTAL_TABLE)
    driver.type_program("(sum all_rows r.sales-num)")
    assert driver.get_answer() == "133"
    driver.user.click_action_button(driver.table_panel.include_total_row_action)
    assert (driver.get_answer(), driver.get_rows_in_state(ROW_TOTAL)) == ("266", [])
    assert driver.table_view.model().index(2, 0).data() == "Subtotal"


def test_subtotals_are_shown_in_file_order_without_row_numbers(driver):
    driver.paste_table(SUBTOTAL_TABLE)
    view, model, rows = driver.table_view, driver.table_view.model(), range(6)
    assert [model.index(row, 0).data() for row in rows] == ["Ash", "Elm", "Subtotal", "Fir", "Oak", "Subtotal"]
    assert [model.headerData(row, Qt.Orientation.Vertical) for row in rows] == ["1", "2", None, "3", "4", None]
    assert [row for row in rows if view.highlights.row_states[view.displayed_rows[row]] == ROW_TOTAL] == [2, 5]


def test_reader_notes_are_shown_as_plain_text(driver):
    label, note = driver.table_panel.notes_label, "2 rows of <b>Sales</b> are hidden."
    assert not label.isVisible()
    driver.page.session.set_table(Table(Table.from_rows(["a"], [["1"]]).columns, notes=[note]))
    assert (label.isVisible(), label.text(), label.textFormat()) == (True, note, Qt.TextFormat.PlainText)


def query_ambiguous_dates(driver):
    driver.paste_table("Job\tDue\nroof\t03/04/2024\nwall\t04/03/2024\n")
    driver.type_program("(argmax all_rows r.due-date) (hop v0 r.job-str)")


def test_ambiguous_date_order_flags_answer_and_prompts(driver):
    query_ambiguous_dates(driver)
    assert driver.get_answer_heading().startswith("Ambiguous")
    assert driver.table_panel.ambiguity_label.isVisible()


def test_prompt_button_resolves_ambiguous_date_order(driver):
    query_ambiguous_dates(driver)
    driver.user.click_action_button(driver.table_panel.format_option_actions[0])
    assert (driver.get_answer(), driver.get_answer_heading()) == ("roof", "Answer")
    assert not driver.table_panel.ambiguity_label.isVisible()


def test_column_menu_changes_selected_date_order(driver):
    query_ambiguous_dates(driver)
    driver.user.click_action_button(driver.table_panel.format_option_actions[0])
    driver.wait_until_idle()
    view = driver.table_view
    driver.user.click_widget(view.column_header.viewport(), QPoint(view.columnViewportPosition(1) + 20, 20))
    menu = QApplication.activePopupWidget()
    month_first_action = next(action for action in menu.actions() if action.text().startswith("Month first"))
    driver.user.click_widget(menu, menu.actionGeometry(month_first_action).center())
    assert driver.get_answer() == "wall"


def filter_long_table(driver):
    driver.paste_table("N\tM\n" + "".join(f"{value}\tx\n" for value in range(500)))
    driver.type_program("(filter_> all_rows [450] r.n-num)")


def test_long_table_scrolls_to_first_kept_row(driver):
    filter_long_table(driver)
    assert driver.table_view.rowAt(0) <= 451 <= driver.table_view.rowAt(100)


def test_only_kept_rows_button_hides_other_rows(driver):
    filter_long_table(driver)
    driver.user.click_action_button(driver.table_panel.only_kept_rows_action)
    assert list(driver.table_view.displayed_rows) == list(range(451, 500))
