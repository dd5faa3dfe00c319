import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.tables.language.explanation import explain_step, format_preview
from engine.tables.language.functions import FUNCTIONS
from engine.tables.language.interpreter import Interpreter, run_program
from engine.tables.language.syntax import ProgramError, tokenize_program
from tests.engine.tables.examples import TABLE


@pytest.mark.parametrize(
    ("program", "token", "suggestion"),
    [
        ("(cuont all_rows)", "cuont", "count"),
        ("(avg all_rows r.gold_medals-num)", "avg", "average"),
        ("(hop all_rows r.natoin-str)", "r.natoin-str", "r.nation-str"),
        ("(sum all_rows r.gold_medals-str)", "r.gold_medals-str", "r.gold_medals-num"),
        ("(sum all_rows r.group-num)", "r.group-num", None),
        ("(first all_rows) (count v1)", "v1", "v0"),
        ("(count all_rows) (first v0)", "v0", "all_rows"),
        ("(max all_rows r.joined-date) (filter_> all_rows v0 r.gold_medals-num)", "r.gold_medals-num", None),
        ("(filter_> all_rows [1,200] r.gold_medals-num)", "1,200", None),
        ('(filter_> all_rows ["01/02/1990"] r.joined-date)', '["01/02/1990"]', None),
        ("(top all_rows [2.5] r.gold_medals-num)", "[2.5]", None),
        ("(percentile all_rows [101] r.gold_medals-num)", "[101]", None),
        ("(group all_rows r.group-str) (argmax v0 v0)", "v0", None),
        ("(group all_rows r.group-str) (count v0) (argmax all_rows v1)", "v1", None),
        ("(group all_rows r.group-str) (filter_> v0 [1] r.gold_medals-num)", "r.gold_medals-num", None),
        ("(group all_rows r.group-str) (count v0) (add v1 r.gold_medals-num)", "r.gold_medals-num", None),
        ("(hop all_rows r.group-str) (or all_rows v0)", "v0", None),
        ("(hour r.joined-date)", "r.joined-date", None),
        ("(count (first all_rows))", "(", None),
        ("(count all_rows", "(count all_rows", None),
    ],
)
def test_program_error_has_token_range_and_suggestion(program, token, suggestion):
    with pytest.raises(ProgramError) as caught:
        run_program(TABLE, program)
    assert (program[caught.value.start : caught.value.end], caught.value.suggestion) == (token, suggestion)


TOKENS = [
    *FUNCTIONS,
    *(column.token for column in TABLE.get_typed_columns()),
    *"()[]\"';",
    "all_rows",
    "v0",
    "v1",
    "[1]",
]
ITEMS = st.text('0123456789x-./,e"\\ \0\ud800é', max_size=12)
FRAGMENTS = st.sampled_from(TOKENS) | st.text(max_size=4)
FILTERS = st.builds(
    '(filter_{} all_rows [{} "{}"] {})'.format,
    st.sampled_from([">", "=", "in"]),
    st.just("") | ITEMS,
    ITEMS,
    st.sampled_from([column.token for column in TABLE.get_typed_columns()]),
)


@settings(max_examples=300)
@given(st.lists(FRAGMENTS, max_size=10).map(lambda words: "(" + " ".join(words)) | FILTERS)
def test_run_program_raises_only_program_error(text):
    try:
        run_program(TABLE, text).get_answer()
    except ProgramError as error:
        assert 0 <= error.start <= error.end <= len(text)  # noqa: PT017


@given(st.randoms())
def test_valid_tokens_form_executable_program(rng):
    run = Interpreter(TABLE)
    while len(run.steps) < 5:
        word, _ = rng.choice(list(run.iterate_valid_tokens()))
        constant = "[50]" if run.function is FUNCTIONS["percentile"] else "[1990]"
        run.feed_token(*tokenize_program(constant if word == "[" else word))
    assert run_program(TABLE, " ".join(step.text for step in run.steps)).get_answer() == run.get_answer()
    for step in run.steps:
        assert explain_step(step, TABLE).endswith(".")
        assert "\n" not in format_preview(step.result, TABLE)
