import pytest

from agents.mapo.teaching.corrections import CorrectionStore, LinkCorrection, ProgramCorrection
from agents.mapo.teaching.taught_answerer import TaughtAnswerer
from engine.tables.model.table import Table

TABLE = Table.from_rows(
    ["Shop", "Zone", "Units", "Xq"],
    [["Oslo", "Z1", "40", "7"], ["Bergen", "Z1", "25", "9"], ["Porto", "Z2", "60", "2"], ["York", "Z3", "55", "4"]],
)
FLAGSHIP_FEEDBACK = ProgramCorrection(
    "How many shops are flagships?", "(filter_> all_rows [30] r.units-num) (filter_< v0 [5] r.xq-num) (count v1)"
)


@pytest.fixture
def teach_feedback_items(bundled_model):
    def teach_feedback_items(*feedback_items):
        for feedback in feedback_items:
            CorrectionStore().add_correction(TABLE, "shops", feedback)
        return TaughtAnswerer(bundled_model, TABLE, "shops", CorrectionStore())

    return teach_feedback_items


def test_taught_question_gets_the_taught_program(teach_feedback_items):
    prediction = teach_feedback_items(FLAGSHIP_FEEDBACK).answer_question("how many shops are flagships")
    assert (prediction.candidates[0].program, prediction.answer) == (FLAGSHIP_FEEDBACK.program, [2])
    assert prediction.is_confident


def test_undo_restores_the_earlier_correction(teach_feedback_items):
    answerer = teach_feedback_items(
        FLAGSHIP_FEEDBACK, ProgramCorrection(FLAGSHIP_FEEDBACK.question, "(count all_rows)")
    )
    assert answerer.answer_question(FLAGSHIP_FEEDBACK.question).answer == [4]
    CorrectionStore().remove_correction(2)
    answerer.apply_corrections()
    assert answerer.answer_question(FLAGSHIP_FEEDBACK.question).answer == [2]


def test_linked_words_mean_their_column_and_cell(teach_feedback_items):
    answerer = teach_feedback_items(LinkCorrection("fjordland", "Zone", "Z1"), LinkCorrection("staff", "Xq"))
    assert answerer.answer_question("What is the total staff in fjordland?").answer == [16]


def test_update_changes_a_paraphrase_and_no_unrelated_answer(teach_feedback_items):
    paraphrase, program = "Name the shop that is the jewel.", "(argmax all_rows r.xq-num) (hop v0 r.shop-str)"
    untaught = teach_feedback_items()
    taught = teach_feedback_items(ProgramCorrection("Which shop is the jewel?", program))
    assert taught.answer_question(paraphrase).answer == ["Bergen"]
    assert untaught.answer_question(paraphrase).answer != ["Bergen"]
    unrelated = "How many shops are there?"
    assert taught.answer_question(unrelated).probability == untaught.answer_question(unrelated).probability


@pytest.mark.parametrize(
    ("question", "answer"), [("What is the number of flagship shops?", [2]), ("How many shops are there?", [4])]
)
def test_program_with_implied_constants_answers_only_paraphrases(teach_feedback_items, question, answer):
    assert teach_feedback_items(FLAGSHIP_FEEDBACK).answer_question(question).answer == answer
