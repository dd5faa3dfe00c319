from engine.tables.model.table import Table


def test_column_names_are_normalized_and_unique():
    headers = ["Größe (cm)", "# of accidents", "", "売上", "A", "a", ""]
    assert Table.from_rows(headers, []).column_names == [
        "grosse_cm",
        "_of_accidents",
        "null",
        "売上",
        "a",
        "a_2",
        "null_2",
    ]
