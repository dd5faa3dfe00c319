import argparse

import pytest

from engine.errors import InputError
from engine.tables.cli_options import TableOptions, add_table_arguments, get_table_options, open_table


@pytest.mark.parametrize(
    ("flags", "expected_names"),
    [([], ["shop", "sales"]), (["--table", "2"], ["role", "pay"]), (["--no-header"], ["column_1", "column_2"])],
)
def test_open_table_applies_layout_flags(flags, expected_names, tmp_path):
    (path := tmp_path / "tables.csv").write_text("Shop,Sales\nOak,10\nElm,20\n\nRole,Pay\nCook,300\n")
    add_table_arguments(parser := argparse.ArgumentParser())
    options = TableOptions(**get_table_options(parser.parse_args([str(path), *flags])))
    assert open_table(path, options).column_names == expected_names


@pytest.mark.parametrize(
    ("name", "value"), [("dates", "dmy"), ("decimal", ";"), ("table", 0), ("header", "no"), ("sheet", 1)]
)
def test_table_options_reject_invalid_value(name, value):
    with pytest.raises(InputError, match=f"{name} must be .*, not {value!r}"):
        TableOptions(**{name: value})
