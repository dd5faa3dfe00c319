import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.tables.datasets.answer_matching import ExpectedAnswer

CELLS = st.sampled_from([None, True, False, "Oslo", "7", 7, 7.01, 7.02, 0.5, -3])


@pytest.mark.parametrize(
    ("expected", "predicted", "is_match"),
    [
        (["a", "a", "b"], ["B", "A", "a"], True),
        (["a", "a", "b"], ["a", "b", "b"], False),
        (["a", "a"], ["a"], False),
        ([["a", 1], ["b", 2]], [["a", 2], ["b", 1]], False),
        ([[1, 2]], [1, 2], False),
        ([1_000_000], [1_000_000.9], True),
        ([1_000_000], [1_000_002], False),
        ([33.33], [100 / 3], True),
        ([33.3], [33.305], False),
        ([7], ["7.0"], True),
        ([True], [1], False),
        ([True], ["true"], False),
        ([["a", ""]], [["a", None]], True),
    ],
)
def test_accepts_prediction_follows_scoring_rules(expected, predicted, is_match):
    assert ExpectedAnswer.from_json(expected).accepts_prediction(predicted) is is_match


def test_ordered_answer_rejects_another_row_order():
    expected = ExpectedAnswer.from_json([["a", 2], ["b", 1]], is_ordered=True)
    assert expected.accepts_prediction([[2, "a"], [1, "b"]])
    assert not expected.accepts_prediction([["b", 1], ["a", 2]])


@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), max_size=5), st.randoms())
def test_unordered_answer_accepts_any_permutation(rows, rng):
    permuted_rows = [rng.sample(row, 2) for row in rng.sample(rows, len(rows))]
    assert ExpectedAnswer.from_json(rows).accepts_prediction(permuted_rows)
