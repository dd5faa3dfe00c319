import json
from pathlib import Path

import pytest

from agents.mapo.teaching.corrections import CorrectionStore, LinkCorrection, ProgramCorrection
from engine.errors import InputError
from engine.tables.datasets.samples import SAMPLE_DIRECTORY
from engine.tables.model.table import Table
from main import main

FIXTURE_DIRECTORY = Path(__file__).parents[3] / "fixtures" / "corrections"
ORDERS_PATH = str(SAMPLE_DIRECTORY / "orders.csv")
TABLE = Table.from_rows(["Region", "Amount"], [["North", "5"], ["South", "9"]])
FEEDBACK = ProgramCorrection("How many?", "(count all_rows)")


def test_format_1_corrections_are_read():
    assert [correction.feedback for correction in CorrectionStore(FIXTURE_DIRECTORY).list_corrections()] == [
        ProgramCorrection("How many big orders?", "(filter_> all_rows [1000] r.amount-num) (count v0)"),
        LinkCorrection("upstate", "Region", "North"),
    ]


def test_correction_applies_only_to_tables_with_its_headers():
    correction = CorrectionStore().add_correction(TABLE, "sales", FEEDBACK)
    extended, other = (Table.from_rows(headers, []) for headers in (["amount", "Day", "Region"], ["Region"]))
    assert CorrectionStore().list_corrections(extended) == [correction]
    assert CorrectionStore().list_corrections(other) == []


def test_link_is_stored_with_the_spelling_of_the_table():
    correction = CorrectionStore().add_correction(TABLE, "sales", LinkCorrection("upstate", "region", "NORTH"))
    assert correction.feedback == LinkCorrection("upstate", "Region", "North")


@pytest.mark.parametrize(
    ("feedback", "message"),
    [
        (ProgramCorrection("How many?", "(sum all_rows r.cost-num)"), "cost"),
        (ProgramCorrection("How many?", "; nothing"), "empty"),
        (LinkCorrection("?", "Region"), "no word"),
        (LinkCorrection("area", "Zone"), "no column “Zone”"),
        (LinkCorrection("upstate", "Region", "East"), "no cell “East”"),
    ],
)
def test_feedback_that_does_not_fit_the_table_is_not_stored(feedback, message):
    with pytest.raises(InputError, match=message):
        CorrectionStore().add_correction(TABLE, "sales", feedback)
    assert CorrectionStore().list_corrections() == []


@pytest.mark.parametrize(("override", "message"), [({"format": 2}, "Upgrade"), ({"program": 3}, "is damaged")])
def test_unreadable_correction_is_reported_with_its_path(home, override, message):
    CorrectionStore().add_correction(TABLE, "sales", FEEDBACK)
    path = home / "corrections" / "1.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | override))
    with pytest.raises(InputError, match=f"1.json.*{message}"):
        CorrectionStore().list_corrections()


def test_undo_command_removes_only_the_named_correction(capsys):
    main(["table", "teach", ORDERS_PATH, "How many?", "(count all_rows)"])
    main(["table", "link", ORDERS_PATH, "upstate", "Region", "North"])
    main(["table", "undo", "1"])
    capsys.readouterr()
    main(["table", "corrections"])
    assert capsys.readouterr().out == "2 (orders): “upstate” means “North” in the column “Region”\n"


def test_undo_command_rejects_an_unknown_id():
    assert main(["table", "undo", "7"]) == 2
