import openpyxl

from agents.mapo.inference.question_answering import QuestionAnswerer
from engine.tables.readers.loading import parse_table, read_table


def test_filter_on_convertible_unit_is_not_confident(bundled_model):
    table = parse_table("Parcel,Weight,Unit\nOak,900,g\nElm,2,kg\nAsh,1.5,kg\n")
    prediction = QuestionAnswerer(bundled_model, table).answer_question("What is the total weight in kg?")
    assert prediction.answer == [4.4] or not prediction.is_confident


def test_predicted_answer_counts_merged_amount_once(bundled_model, tmp_path):
    book = openpyxl.Workbook()
    for row in [["Shop", "Rent"], ["Oak", 900], ["Elm"], ["Ash", 200]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "rents.xlsx")
    answerer = QuestionAnswerer(bundled_model, read_table(tmp_path / "rents.xlsx"))
    assert answerer.answer_question("What is the total rent?").answer == [1100]
