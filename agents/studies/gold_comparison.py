"""The paper's comparison of predicted programs with gold programs: its two tables and best-match BLEU.

"Gold" means only that a program gives the right answer, so it may be spurious.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise, zip_longest
from math import inf
from statistics import mean
from typing import NamedTuple, Self

lazy from sacrebleu import BLEU

from engine.key_map import KeyMap
from engine.tables.cells.normalization import fold_text
from engine.tables.language.functions import PAPER_FUNCTIONS
from engine.tables.language.syntax import TYPESET_FUNCTION_NAMES, Constant, ProgramError, Token
from engine.tables.language.syntax import tokenize_program as tokenize
from engine.tables.model.columns import ValueType

# The paper analyzes the lowest range in detail.
BLEU_RANGES = ((0, 20), (20, 40), (40, 60), (60, 80), (80, 100), (100, 100))

_ANALYSIS_KEYS = KeyMap(subject="subject", model_count="models", cases="cases", credit="credit")


def tokenize_program(program: str) -> list[str]:
    """Brackets are tokens, and a constant is one. Spacing, quotes and the case of a constant do not count."""
    return [_normalize_token(token) for token in tokenize(program) if token.kind != "comment"]


def _normalize_token(token: Token) -> str:
    if token.kind != "constant":
        return TYPESET_FUNCTION_NAMES.get(token.text, token.text).replace(" ", "_")
    try:
        constant = Constant.from_token(token)
    except ProgramError:
        return "".join(token.text.split())
    numeric_value = constant.to_value(ValueType.NUMBER)
    items = sorted(map(str, numeric_value.items) if numeric_value else map(fold_text, constant.items))
    return f"[{'|'.join(items)}]".replace(" ", "_")


def extract_function_names(program: str) -> list[str]:
    return [
        name for previous, name in pairwise(tokenize_program(program)) if previous == "(" and name in PAPER_FUNCTIONS
    ]


@cache
def _get_bleu_scorer() -> BLEU:
    return BLEU(tokenize="none", smooth_method="none", force=True)


def compute_bleu(predicted: str, gold: str) -> float:
    """Sentence BLEU-4, from 0 to 100, with no smoothing."""
    hypothesis, reference = (" ".join(tokenize_program(program)) for program in (predicted, gold))
    return round(_get_bleu_scorer().corpus_score([hypothesis], [[reference]]).score, 2)


def find_first_difference(first_program: str, second_program: str) -> int | None:
    """Return the index of the first expression at which the programs differ, or None if they are equal."""
    expressions = (
        [part for part in " ".join(tokenize_program(program)).split(" )") if part]
        for program in (first_program, second_program)
    )
    return next((index for index, (a, b) in enumerate(zip_longest(*expressions)) if a != b), None)


class QuestionComparison(NamedTuple):
    """One development question."""

    question_id: str
    # "" if there is none.
    predicted_program: str
    is_correct: bool
    # Each distinct gold program, with the number of models it takes to find it.
    gold_programs: dict[str, int]
    closest_gold_program: str
    bleu_score: float

    @classmethod
    def from_programs(cls, question_id: str, predicted: str, is_correct: bool, gold: dict[str, int]) -> Self:
        predicted_tokens = Counter(tokenize_program(predicted))

        def compute_sort_key(program: str) -> tuple[float, int, int, str]:
            tokens = tokenize_program(program)
            return (
                -compute_bleu(predicted, program),
                -(predicted_tokens & Counter(tokens)).total(),
                len(tokens),
                program,
            )

        negative_bleu, _, _, closest_program = min(map(compute_sort_key, gold), default=(0.0, 0, 0, ""))
        return cls(question_id, predicted, is_correct, gold, closest_program, abs(negative_bleu))

    @property
    def matching_model_count(self) -> int | None:
        """The number of models it takes to find the predicted program itself."""
        return (
            self.gold_programs[self.closest_gold_program]
            if self.gold_programs
            and tokenize_program(self.predicted_program) == tokenize_program(self.closest_gold_program)
            else None
        )

    def count_function_ngrams(self, length: int) -> tuple[Counter[tuple[str, ...]], Counter[tuple[str, ...]]]:
        """Count the n-grams of function names in the predicted and in the closest gold program."""
        predicted, gold = (
            Counter(zip(*(names[offset:] for offset in range(length)), strict=False))
            for names in map(extract_function_names, (self.predicted_program, self.closest_gold_program))
        )
        return predicted, gold


class CoverageRow(NamedTuple):
    """A row of the paper's table 1."""

    model_count: int
    total_count: int
    exact_match_count: int
    mismatch_count: int
    error_count: int
    # The part of `error_count` that has no gold program at all.
    missing_gold_count: int


class FunctionScore(NamedTuple):
    """A row of the paper's table 2. Counts are of the gold programs."""

    function: str
    unigram_f1: float
    unigram_count: int
    bigram_f1: float
    bigram_count: int


@dataclass(frozen=True)
class GoldAnalysis:
    # The model or file that the predictions come from.
    subject: str
    model_count: int
    cases: list[QuestionComparison]
    credit: str = "Questions: WikiTableQuestions, by Panupong Pasupat and Percy Liang, CC BY-SA 4.0."

    def to_json(self) -> str:
        return json.dumps(_ANALYSIS_KEYS.read_attributes(self), separators=(",", ":")) + "\n"

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        fields = _ANALYSIS_KEYS.from_stored(json.loads(text))
        fields["cases"] = [QuestionComparison(*case) for case in fields["cases"]]
        return cls(**fields)

    @cached_property
    def cases_with_gold(self) -> list[QuestionComparison]:
        return [case for case in self.cases if case.gold_programs]

    @property
    def accuracy(self) -> float:
        return mean(case.is_correct for case in self.cases)

    @property
    def mean_bleu(self) -> float:
        return mean([case.bleu_score for case in self.cases_with_gold] or [0.0])

    @cached_property
    def coverage_rows(self) -> list[CoverageRow]:
        # For each question, the number of models needed to find any gold program, and to find the predicted one.
        thresholds = [
            (min(case.gold_programs.values(), default=inf), case.matching_model_count or inf, case.is_correct)
            for case in self.cases
        ]
        rows = []
        for count in range(1, self.model_count + 1):
            total_count = sum(gold_at <= count for gold_at, _, _ in thresholds)
            match_count = sum(match_at <= count for _, match_at, _ in thresholds)
            errors = [gold_at for gold_at, match_at, is_correct in thresholds if is_correct and match_at > count]
            missing_gold_count = sum(gold_at > count for gold_at in errors)
            rows.append(
                CoverageRow(count, total_count, match_count, total_count - match_count, len(errors), missing_gold_count)
            )
        return rows

    @cached_property
    def function_scores(self) -> list[FunctionScore]:
        unigram, bigram = (dict(_compute_f1_scores(self.cases_with_gold, length)) for length in (1, 2))
        return sorted(
            (FunctionScore(name, *unigram[name], *bigram[name]) for name in PAPER_FUNCTIONS),
            key=lambda score: -score.unigram_count,
        )

    def filter_by_bleu_range(self, bleu_range: tuple[int, int]) -> list[QuestionComparison]:
        low, high = bleu_range
        return [case for case in self.cases_with_gold if low <= case.bleu_score < high or case.bleu_score == low]

    def filter_by_function(self, function: str) -> list[QuestionComparison]:
        """Return the cases in which either program calls `function`, in ascending order of BLEU."""
        cases = [
            case
            for case in self.cases_with_gold
            if function in extract_function_names(f"{case.predicted_program} {case.closest_gold_program}")
        ]
        return sorted(cases, key=lambda case: case.bleu_score)


def _compute_f1_scores(cases: Sequence[QuestionComparison], length: int) -> Iterator[tuple[str, tuple[float, int]]]:
    """Matches are clipped within a question and pooled over all. A bigram is credited to its second function."""
    matched, predicted, gold = Counter[str](), Counter[str](), Counter[str]()
    for case in cases:
        predicted_ngrams, gold_ngrams = case.count_function_ngrams(length)
        matched_ngrams = predicted_ngrams & gold_ngrams
        for counter, ngrams in ((matched, matched_ngrams), (predicted, predicted_ngrams), (gold, gold_ngrams)):
            counter.update(ngram[-1] for ngram in ngrams.elements())
    for name in PAPER_FUNCTIONS:
        yield name, (200 * matched[name] / max(1, predicted[name] + gold[name]), gold[name])
