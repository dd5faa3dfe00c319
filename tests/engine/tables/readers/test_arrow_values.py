"""A long column of typed values stays in Arrow, and must give the same cells as a short one."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.tables.readers.arrow_values import ArrowValueEncoder, format_floats
from engine.tables.readers.typed_values import ValueEncoder, format_value

NUMBERS = st.none() | st.integers() | st.floats()
TEXTS = st.none() | st.text(" aé\0\ud800", max_size=3)
CHUNKS = st.one_of(st.lists(values, min_size=1, max_size=3) for values in (NUMBERS, TEXTS, st.booleans() | NUMBERS))


def describe_column(encoder, chunks):
    for chunk in chunks:
        encoder.add_values(chunk)
    column = encoder.build_column("value")
    return [(column.raw_texts[code], code in column.stored_number_indices) for code in column.codes]


@settings(max_examples=60)
@given(st.lists(CHUNKS, max_size=3), st.integers(0, 2))
def test_arrow_encoder_gives_cells_of_python_encoder(chunks, null_count):
    assert describe_column(ArrowValueEncoder(null_count), chunks) == describe_column(ValueEncoder(null_count), chunks)


def test_floats_of_every_magnitude_are_formatted_as_by_python():
    numbers = np.outer([1, -1.2345678901, 9.999999999999999], 10.0 ** np.arange(-20, 25)).ravel()
    assert format_floats(numbers).to_pylist() == list(map(format_value, numbers.tolist()))


def test_float32_gains_no_digits():
    assert format_floats(np.array([0.1, 1.1e-7], np.float32)).to_pylist() == ["0.1", "1.1e-07"]
