from agents.mapo.data.table_variants import create_table_variant
from agents.mapo.data.written_questions import load_written_table


def test_variant_has_the_original_cells_under_other_headers():
    source = load_written_table("written:/bus_delays.csv")
    table, indices = create_table_variant("variant:/1/bus_delays.csv/data.csv")
    assert [table.get_row(3)[index] for index in indices] == source.get_row(3)
    assert [column.header for column in table.columns] != [column.header for column in source.columns]
