import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.agent_names import format_agent_options, parse_agent_options
from agents.custom.serialization import decode_state, encode_state

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text("a,='é", max_size=3)
KEYS = SCALARS | st.binary(max_size=3) | st.tuples(st.integers(), st.integers())


def round_trip(value):
    state = encode_state(value)
    return decode_state(state | {"outline": json.loads(json.dumps(state["outline"]))})


@given(
    st.recursive(
        KEYS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2), max_leaves=5
    )
)
def test_nested_state_round_trips(value):
    assert round_trip(value) == value


def test_arrays_and_generators_round_trip():
    rng = np.random.default_rng(1)
    array, scalar, copied_rng = round_trip([np.eye(2, dtype=np.float32), np.int8(3), rng])
    assert (array.dtype, array.tolist(), type(scalar)) == (np.float32, [[1, 0], [0, 1]], np.int8)
    assert copied_rng.random() == rng.random()


def test_object_arrays_are_never_decoded():
    with pytest.raises(ValueError, match="has type"):
        decode_state({"outline": ["array", "|O", [1], 0], "buffer": np.ones(8, np.uint8)})


@given(st.dictionaries(st.sampled_from(["alpha", "b_2"]), SCALARS | st.lists(SCALARS, max_size=2)))
def test_agent_options_round_trip(options):
    assert parse_agent_options(format_agent_options(options)) == options
