import pytest

from agents.studies import program_study
from agents.studies.gold_comparison import (
    BLEU_RANGES,
    GoldAnalysis,
    QuestionComparison,
    compute_bleu,
    find_first_difference,
    tokenize_program,
)

FIRST = "(first all_rows) (hop v0 r.nation-str)"
FILTERED = '(filter_in all_rows ["1"] r.rank-str) (hop v0 r.nation-str)'
RANKED = "(argmin all_rows r.rank-num) (hop v0 r.nation-str)"
COUNTED = "(count all_rows)"


def test_bleu_is_unsmoothed_and_counts_brackets_as_tokens():
    assert (compute_bleu(FIRST, FILTERED), compute_bleu(FILTERED, FIRST)) == (50.54, 49.62)
    assert (compute_bleu(COUNTED, COUNTED), compute_bleu(COUNTED, FIRST), compute_bleu("", FIRST)) == (100, 0, 0)


@pytest.mark.parametrize(
    ("variant", "canonical"),
    [
        ("( filter_≥ all_rows [ 5.0 ] r.a-num )", "(filter_>= all_rows [5] r.a-num)"),
        ("(filter_in v0 ['New York'] r.a-str)", '(filter_in v0 ["new york"] r.a-str)'),
    ],
)
def test_tokenize_program_ignores_spacing_quotes_and_typesetting(variant, canonical):
    assert tokenize_program(variant) == tokenize_program(canonical)


def test_tokenize_program_makes_list_constant_one_token():
    assert len(tokenize_program('(filter_in v0 ["new york" "leeds"] r.a-str)')) == 6


@pytest.mark.parametrize(
    ("program", "expected_index"),
    [(FIRST, None), (FILTERED, 0), (FIRST.replace("(hop v0", "(next v0) (hop v1"), 1), ("", 0), (FIRST + COUNTED, 2)],
)
def test_find_first_difference_returns_expression_index(program, expected_index):
    assert find_first_difference(FIRST, program) == expected_index


@pytest.fixture
def analysis():
    cases = [
        QuestionComparison.from_programs("found by the second model", FIRST, True, {RANKED: 1, FIRST: 2}),
        QuestionComparison.from_programs("right but not gold", FIRST, True, {FILTERED: 1}),
        QuestionComparison.from_programs("right with no gold", COUNTED, True, {}),
        QuestionComparison.from_programs("missing", "", False, {COUNTED: 2}),
    ]
    return GoldAnalysis.from_json(GoldAnalysis("a system", 2, cases).to_json().encode())


def test_coverage_rows_count_by_number_of_models(analysis):
    assert analysis.coverage_rows == [(1, 2, 0, 2, 3, 1), (2, 3, 1, 2, 2, 1)]


def test_mean_bleu_skips_questions_without_gold(analysis):
    assert analysis.mean_bleu == pytest.approx((100 + 50.54 + 0) / 3)


def test_bleu_ranges_partition_cases_with_gold(analysis):
    assert [len(analysis.filter_by_bleu_range(bleu_range)) for bleu_range in BLEU_RANGES] == [1, 0, 1, 0, 0, 1]


def test_function_scores_pool_matches_and_credit_second_function_of_bigram(analysis):
    scores = {score.function: score[1:] for score in analysis.function_scores}
    assert scores["hop"] == (100, 2, 50, 2)
    assert scores["first"] == (pytest.approx(200 / 3), 1, 0, 0)
    assert (scores["count"], scores["argmin"]) == ((0, 1, 0, 0), (0, 0, 0, 0))


def test_filter_by_function_sorts_by_bleu(analysis):
    assert [case.question_id for case in analysis.filter_by_function("first")] == [
        "right but not gold",
        "found by the second model",
    ]


def test_bundled_metrics_follow_from_bundled_programs():
    analysis = program_study.load_bundled_analysis()
    assert (len(analysis.cases), analysis.model_count) == (2831, 5)
    assert all(QuestionComparison.from_programs(*case[:4]) == case for case in analysis.cases[::20])
    assert {row.exact_match_count + row.error_count for row in analysis.coverage_rows} == {
        sum(case.is_correct for case in analysis.cases)
    }
