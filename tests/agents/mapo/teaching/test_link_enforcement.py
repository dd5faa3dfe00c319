from agents.mapo.inference.question_answering import Prediction, ProgramCandidate, SchemaLink
from agents.mapo.teaching.link_enforcement import enforce_links
from agents.mapo.text.user_links import UserLink
from engine.tables.model.table import Table

TABLE = Table.from_rows(["Paid"], [["Y"], ["Y"], ["N"]])
PAID = ProgramCandidate("paid", [2], 0.5, [SchemaLink(6, 12, 0, 0b011)])
UNPAID = ProgramCandidate("unpaid", [1], 0.25, [SchemaLink(6, 12, 0, 0b100)])


def enforce_unpaid_link(*candidates):
    prediction = Prediction("count unpaid", list(candidates), 0.5, True, [], [])
    return enforce_links(prediction, [UserLink("unpaid", 0, "N")], TABLE)


def test_candidate_that_contradicts_link_is_dropped():
    prediction = enforce_unpaid_link(PAID, UNPAID)
    assert (prediction.candidates, prediction.is_confident) == ([UNPAID], False)


def test_candidates_with_one_program_are_merged():
    assert enforce_unpaid_link(UNPAID, UNPAID).candidates == [UNPAID._replace(probability=0.5)]
