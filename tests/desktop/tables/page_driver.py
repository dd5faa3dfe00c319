"""Drives the pages of the Tables workspace."""

from PySide6.QtWidgets import QApplication

from desktop.tables.workspace import QUERY_PAGE_INDEX
from tests.desktop.drag_and_drop import drop_path


def open_page(user, page_index):
    workspace = user.window.tables_workspace
    user.click_tab(user.window.workspace_tab_bar, user.window.workspaces.index(workspace))
    user.click_tab(workspace.page_tab_bar, page_index)
    return workspace.get_page(page_index)


class QueryPageDriver:
    """Opens the query page. Each action returns once the table and the trace are up to date."""

    def __init__(self, user):
        self.user, self.page = user, open_page(user, QUERY_PAGE_INDEX)
        self.debugger, self.question_panel = self.page.debugger, self.page.question_panel
        self.program_panel, self.editor = self.page.program_panel, self.page.program_panel.editor
        self.table_panel, self.table_view = self.debugger.table_panel, self.debugger.table_panel.table_view
        self.wait_until_idle()

    def wait_until_idle(self):
        workers = (
            self.page.table_loader.task_runner,
            self.page.session,
            self.table_panel.arrangement_controls.task_runner,
        )
        self.user.wait_until(lambda: not any(worker.is_busy for worker in workers))

    def get_answer(self):
        self.wait_until_idle()
        return self.debugger.answer_view.answer_label.text()

    def get_answer_heading(self):
        self.wait_until_idle()
        return self.debugger.answer_view.heading_label.text()

    def get_table(self):
        self.wait_until_idle()
        return self.table_view.table

    def get_rows_in_state(self, row_state):
        return (self.table_view.highlights.row_states == row_state).nonzero()[0].tolist()

    def get_displayed_cells(self, column_index):
        table = self.get_table()
        return [table.columns[column_index].get_cell(row) for row in self.table_view.displayed_rows]

    def click_menu_item(self, menu, text):
        """Click the item `text` of the visible `menu`."""
        action = next(action for action in menu.actions() if action.text() == text)
        self.user.click_widget(menu, menu.actionGeometry(action).center())
        self.wait_until_idle()

    def type_program(self, program):
        self.user.click_widget(self.editor.viewport())
        self.user.enter_text(self.editor, program)
        self.wait_until_idle()

    def paste_table(self, text):
        QApplication.clipboard().setText(text)
        self.user.click_action_button(self.page.paste_table_action)
        self.wait_until_idle()

    def drop_file(self, path):
        drop_path(self.user.window, path)
        self.wait_until_idle()

    def submit_question(self, question):
        self.user.enter_text(self.question_panel.question_edit, question)
        self.user.click_action_button(self.question_panel.ask_action)

    def ask_question(self, question):
        self.submit_question(question)
        self.user.wait_until(lambda: self.question_panel.prediction and not self.question_panel.answer_runner.is_busy)
        self.wait_until_idle()
        return self.question_panel.prediction
