"""The gold program analysis, on a data set of one question."""

from unittest.mock import Mock

import pytest
from PySide6.QtWidgets import QFileDialog

from agents.studies import program_study
from agents.studies.gold_comparison import GoldAnalysis, QuestionComparison
from desktop.tables.loading import dataset_download
from desktop.tables.workspace import ANALYSIS_PAGE_INDEX
from tests.desktop.tables.page_driver import open_page

QUESTION = "What follows the lowest?"
GOLD_PROGRAM = "(argmin all_rows r.height-num) (next v0) (hop v1 r.tree-str)"
PREDICTED_PROGRAM = GOLD_PROGRAM.replace("next", "previous")


@pytest.fixture
def download_prompt(tmp_path, monkeypatch):
    """Replace the bundled analysis and the download. The returned mock accepts the download prompt."""
    (tmp_path / "trees.csv").write_text("Tree,Height\nElm,30\nYew,20\nOak,40\n")
    for split in ("train", "dev"):
        (tmp_path / f"{split}.tsv").write_text(f"id\tutterance\tcontext\ttargetValue\nq\t{QUESTION}\ttrees.csv\tOak\n")
    comparison = QuestionComparison.from_programs("q", PREDICTED_PROGRAM, False, {GOLD_PROGRAM: 1})
    monkeypatch.setattr(program_study, "load_bundled_analysis", lambda: GoldAnalysis("a model", 1, [comparison]))
    monkeypatch.setattr(dataset_download, "download_dataset", lambda *_: tmp_path)
    monkeypatch.setattr(dataset_download, "ask_choice", prompt := Mock(return_value=0))
    return prompt


@pytest.fixture
def user(launch, download_prompt):
    return launch()


@pytest.fixture
def page(user):
    page = open_page(user, ANALYSIS_PAGE_INDEX)
    user.wait_until(page.metric_tables.function_table.topLevelItemCount)
    return page


def open_question_of_function(user, page, function_name):
    function_table = page.metric_tables.function_table
    function_names = [function_table.topLevelItem(row).text(0) for row in range(function_table.topLevelItemCount())]
    user.click_row(function_table, function_names.index(function_name))
    user.click_row(page.question_table, 0)
    user.wait_until(lambda: page.comparison_panel.trace_pair)


def test_first_question_click_downloads_question_texts(user, page, download_prompt):
    open_question_of_function(user, page, "next")
    assert (download_prompt.call_count, page.question_table.topLevelItem(0).text(3)) == (1, QUESTION)


def test_comparison_opens_at_first_differing_step(user, page):
    open_question_of_function(user, page, "next")
    panel = page.comparison_panel
    assert panel.title_label.text() == "First difference at step 2"
    assert [
        view.table_view.highlights.find_first_highlighted_row(view.table_view.displayed_rows)
        for view in panel.trace_views
    ] == [0, 2]


def test_prediction_file_is_compared_with_gold_programs(user, page, tmp_path, monkeypatch):
    (path := tmp_path / "predictions.txt").write_text(f"q\t{GOLD_PROGRAM}\n")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, **__: (str(path), ""))
    user.click_action_button(page.open_predictions_action)
    user.wait_until(lambda: page.result_source_combo.currentText() == "predictions.txt")
    coverage_row = page.metric_tables.coverage_table.topLevelItem(0)
    assert [coverage_row.text(column) for column in range(5)] == ["1", "1", "1", "0", "0"]
