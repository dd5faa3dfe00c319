"""Fills a question's memory buffer before training, by enumerating programs of the paper's functions."""

from collections.abc import Iterator
from functools import cache, partial
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from agents.mapo.synthesis.calls import Program
from agents.mapo.synthesis.chains import Chain, ChainCall, convert_chain
from agents.mapo.synthesis.problem import SynthesisProblem
from agents.mapo.synthesis.vocabulary import MAX_PAPER_EXPRESSIONS
from agents.mapo.text.entities import COMPARISON_FILTERS
from agents.mapo.text.table_index import TableIndex
from engine.tables.datasets.scoring import TOLERANCE, Target, parse_answer_item
from engine.tables.language.functions import FUNCTIONS, PAPER_FUNCTIONS, Category, Function
from engine.tables.language.values import Value
from engine.tables.model.columns import TypedColumn, ValueType
from engine.tables.model.row_sets import RowSet, to_indices

# For each length, the number of highest-scoring paths that are extended.
BEAM_WIDTHS = (1, 80, 50)
# The number of paths that are tried with each of the expensive final functions.
MAX_AGGREGATION_PATHS, MAX_DIFF_PATHS, MAX_COMPARISON_PATHS = 30, 30, 5
# The minimum number of programs that are ranked by `score_program`.
MIN_RESCORED_PROGRAMS = 100

HOP_FUNCTION, COUNT_FUNCTION, DIFF_FUNCTION = FUNCTIONS["hop"], FUNCTIONS["count"], FUNCTIONS["diff"]
SELECT_FUNCTION, COUNT_DISTINCT_FUNCTION = FUNCTIONS["select"], FUNCTIONS["count_distinct"]


class PartialProgram(NamedTuple):
    """Expressions that end in rows."""

    heuristic_score: float
    rows: RowSet
    program: Chain
    # The question's words that its entities have used.
    entity_word_mask: int
    # Whether it has used its one function that no word triggers.
    has_untriggered_function: bool


def _run_if_useful(table_index: TableIndex, function: Function, rows: RowSet, column: int | None) -> Value | None:
    """Return the result of `function`, or None if code assist rejects the call."""
    arguments = [Value(ValueType.ROWS, rows), *([] if column is None else [table_index.columns[column]])]
    return function.run(table_index.table, *arguments) if function.is_useful(table_index.table, *arguments) else None


class ProgramEnumerator:
    def __init__(self, problem: SynthesisProblem, target: Target) -> None:
        self.problem, self.target, self.table_index = problem, target, problem.table_index
        self.score_call = cache(lambda call: problem.score_call(*call[:3]))
        self.execute_function = cache(partial(_run_if_useful, problem.table_index))
        functions = list(PAPER_FUNCTIONS.values())
        row_functions = [function for function in functions if function.returns_rows and not function.is_filter]
        self.selection_functions = [
            function
            for function in functions
            if function.category in (Category.EXTREME, Category.MODE) and not function.returns_rows
        ]
        # Reversed, so that sum wins a tie with average.
        self.aggregation_functions = [
            function for function in functions[::-1] if function.category is Category.AGGREGATE
        ]
        if COUNT_DISTINCT_FUNCTION in problem.triggered_functions.intersection(problem.vocabulary.functions):
            self.aggregation_functions.append(COUNT_DISTINCT_FUNCTION)
        self.filter_calls = [
            (
                self.score_call(call),
                column_filter.matching_rows,
                call,
                entity.word_mask,
                function not in problem.triggered_functions,
            )
            for index, entity in enumerate(problem.entities)
            for function, filters in entity.filters.items()
            if function in functions
            for column, column_filter in filters.items()
            for call in [ChainCall(function, index, column)]
        ]
        self.row_function_calls = [
            (self.score_call(call), call, function not in problem.triggered_functions)
            for function in row_functions
            for column in (self.table_index.list_candidate_columns(function) if function.takes_column else [None])
            for call in [ChainCall(function, None, column)]
        ]
        # By column, the rows whose cell is an item of the answer. No other column can end a correct program.
        by_column = {
            index: self._find_answer_rows(self.table_index.columns[index])
            for index in self.table_index.list_candidate_columns(HOP_FUNCTION)
        }
        self.answer_rows_by_column = {index: rows for index, rows in by_column.items() if rows}
        single_item = target.items[0].value if len(target.items) == 1 else None
        self.numeric_answer = single_item if isinstance(single_item, float) else None

    def find_programs(self, max_count: int) -> list[Program]:
        """Return up to `max_count` programs, best first. The caller must verify each one's answer."""
        levels = [[PartialProgram(0.0, self.table_index.all_rows.rows, (), 0, False)]]
        for width in BEAM_WIDTHS:
            best = nlargest(width, (path for path in levels[-1] if path.rows), itemgetter(0))
            levels.append([*self._extend_path(path) for path in best])
        levels[3] += self._extend_by_comparison(levels[1])
        paths = sorted((*level for level in levels), key=itemgetter(0), reverse=True)
        scored_programs = [
            *self._find_lookup_programs(paths),
            *(self._find_numeric_programs(paths) if self.numeric_answer is not None else ()),
        ]
        shortlist = [
            convert_chain(chain)
            for _, chain in nlargest(max(max_count, MIN_RESCORED_PROGRAMS), scored_programs, itemgetter(0))
        ]
        return nlargest(max_count, shortlist, self.problem.score_program)

    def _find_answer_rows(self, column: TypedColumn) -> RowSet:
        cells = HOP_FUNCTION.run(self.table_index.table, self.table_index.all_rows, column)
        levels = np.zeros(len(column.texts) + len(column.numbers), bool)
        levels[column.codes[to_indices(cells.rows)]] = [
            any(map(parse_answer_item(str(item)).matches_item, self.target.items))
            for item in cells.to_answer(self.table_index.table)
        ]
        return column.select_rows(levels)

    def _extend_path(self, path: PartialProgram) -> Iterator[PartialProgram]:
        score, rows, program, words, has_untriggered = path
        # The longest programs are spurious too often to be allowed an untriggered function.
        is_longest = len(program) == MAX_PAPER_EXPRESSIONS - 2
        if has_untriggered and is_longest:
            return
        needs_trigger, has_multiple_rows = has_untriggered or is_longest, rows & (rows - 1)
        # Filters commute, so they are taken in the question's order.
        preceding_words = words if program and program[-1].entity_index is not None else 0
        for call_score, matching_rows, call, call_words, is_untriggered in (
            self.filter_calls if has_multiple_rows else ()
        ):
            if call_words <= preceding_words or call_words & words or (is_untriggered and needs_trigger):
                continue
            if (result_rows := rows & matching_rows) != rows:
                yield PartialProgram(
                    score + call_score,
                    result_rows,
                    (*program, call),
                    words | call_words,
                    has_untriggered or is_untriggered,
                )
        for call_score, call, is_untriggered in self.row_function_calls:
            if is_untriggered and (needs_trigger or (program and call.column_index is not None)):
                continue
            if (
                (result := self.execute_function(call.function, rows, call.column_index))
                and result.rows
                and result.rows != rows
            ):
                yield PartialProgram(
                    score + call_score, result.rows, (*program, call), words, has_untriggered or is_untriggered
                )

    def _extend_by_comparison(self, paths: list[PartialProgram]) -> Iterator[PartialProgram]:
        """Yield paths that compare all rows with the value of a single row."""
        triggered = self.problem.triggered_functions
        functions = [function for function in COMPARISON_FILTERS if function in triggered]
        single_row_paths = (
            path
            for path in paths
            if path.rows.bit_count() == 1 and path.entity_word_mask and not path.has_untriggered_function
        )
        for path in nlargest(MAX_COMPARISON_PATHS, single_row_paths, itemgetter(0)):
            for function in functions:
                for column in self.table_index.list_candidate_columns(function):
                    if column != path.program[0].column_index and (
                        value := self.execute_function(HOP_FUNCTION, path.rows, column)
                    ):
                        calls = ChainCall(HOP_FUNCTION, None, column), ChainCall(function, None, column)
                        rows = function.run(self.table_index.table, self.table_index.all_rows, value, value.column).rows
                        yield PartialProgram(
                            path.heuristic_score + self.score_call(calls[1]),
                            rows,
                            path.program + calls,
                            path.entity_word_mask,
                            False,
                        )

    def _complete_path(self, path: PartialProgram, call: ChainCall) -> tuple[float, Chain]:
        return path.heuristic_score + self.score_call(call), (*path.program, call)

    def _is_allowed(self, path: PartialProgram, function: Function) -> bool:
        return function in self.problem.triggered_functions or not (
            path.has_untriggered_function or len(path.program) > 1
        )

    def _is_correct(self, function: Function, rows: RowSet, column: int) -> bool:
        result = self.execute_function(function, rows, column)
        return result is not None and self.target.accepts_prediction(result.to_answer(self.table_index.table))

    def _find_lookup_programs(self, paths: list[PartialProgram]) -> Iterator[tuple[float, Chain]]:
        """Yield the scores and programs whose answer consists of cells."""
        is_correct = cache(self._is_correct)
        for column, answer_rows in self.answer_rows_by_column.items():
            other_rows = self.table_index.columns[column].non_null_rows & ~answer_rows
            functions = [
                function
                for function in self.selection_functions
                if column in self.table_index.list_candidate_columns(function)
            ]
            for path in paths:
                if not path.rows & answer_rows:
                    continue
                if not path.rows & other_rows:
                    if is_correct(HOP_FUNCTION, path.rows, column):
                        # As in questions whose answers keep repeats, hop is left for the rows that have some.
                        can_select = SELECT_FUNCTION in self.problem.vocabulary.function_slots
                        has_repeats = path.rows.bit_count() > len(self.target.items)
                        lookup = SELECT_FUNCTION if can_select and not has_repeats else HOP_FUNCTION
                        yield self._complete_path(path, ChainCall(lookup, None, column))
                elif len(path.program) < MAX_PAPER_EXPRESSIONS - 1:
                    for function in functions:
                        if self._is_allowed(path, function) and is_correct(function, path.rows, column):
                            yield self._complete_path(path, ChainCall(function, None, column))

    def _find_numeric_programs(self, paths: list[PartialProgram]) -> Iterator[tuple[float, Chain]]:
        """Yield the scores and programs that compute their answer."""
        for path in paths:
            # The count of a row that was selected by position is 1 for every question.
            is_positional = path.program and path.program[-1].column_index is None
            if (
                path.rows.bit_count() == self.numeric_answer
                and self._is_allowed(path, COUNT_FUNCTION)
                and not is_positional
            ):
                yield self._complete_path(path, ChainCall(COUNT_FUNCTION))
        multi_row_paths = [path for path in paths if path.rows.bit_count() > 1 and not path.has_untriggered_function]
        for path in [
            *multi_row_paths[:MAX_AGGREGATION_PATHS],
            *(path for path in multi_row_paths[MAX_AGGREGATION_PATHS:] if not path.program),
        ]:
            for function in self.aggregation_functions:
                for column in (
                    self.table_index.list_candidate_columns(function) if self._is_allowed(path, function) else ()
                ):
                    result = self.execute_function(function, path.rows, column)
                    if result and result.items and self._matches_numeric_answer(float(result.items[0])):
                        yield self._complete_path(path, ChainCall(function, None, column))
        if DIFF_FUNCTION in self.problem.triggered_functions:
            yield from self._find_difference_programs(
                [path for path in paths if path.rows.bit_count() == 1 and 0 < len(path.program) < 3]
            )

    def _matches_numeric_answer(self, number: float) -> bool:
        return self.numeric_answer is not None and abs(number - self.numeric_answer) < TOLERANCE

    def _find_difference_programs(self, single_row_paths: list[PartialProgram]) -> Iterator[tuple[float, Chain]]:
        single_row_paths = [path for path in single_row_paths if not path.has_untriggered_function]
        short_paths, long_paths = (
            [path for path in single_row_paths if len(path.program) == length][:MAX_DIFF_PATHS] for length in (1, 2)
        )
        for column in self.table_index.list_candidate_columns(DIFF_FUNCTION):
            cells = [
                (path, self.execute_function(HOP_FUNCTION, path.rows, column)) for path in short_paths + long_paths
            ]
            operands = [(path, float(cell.get_numbers()[0])) for path, cell in cells if cell]
            for position, (left, left_value) in enumerate(operands):
                for right, right_value in operands[position + 1 :] if len(left.program) == 1 else ():
                    if (
                        self._matches_numeric_answer(abs(left_value - right_value))
                        and left.rows != right.rows
                        and not left.entity_word_mask & right.entity_word_mask
                    ):
                        first, second = sorted((left, right), key=lambda path: path.entity_word_mask)
                        program = (*first.program, second.program[0]._replace(starts_branch=True), *second.program[1:])
                        yield self._complete_path(
                            left._replace(
                                heuristic_score=left.heuristic_score + right.heuristic_score, program=program
                            ),
                            ChainCall(DIFF_FUNCTION, None, column),
                        )
