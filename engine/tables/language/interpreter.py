"""Interprets a program token by token: checks types, runs each expression and lists the valid next tokens."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from engine.tables.cells.normalization import make_column_names
from engine.tables.language.binding import PLACEHOLDER, accepts_variable, bind_arguments, describe_parameter
from engine.tables.language.derived_columns import DerivedColumn, collect_table_columns
from engine.tables.language.functions import FUNCTIONS
from engine.tables.language.signatures import NUMBER_CONSTANT, Category, Function, Parameter
from engine.tables.language.syntax import (
    TYPESET_FUNCTION_NAMES,
    Constant,
    IncompleteProgramError,
    ProgramError,
    Token,
    tokenize_program,
)
from engine.tables.language.values import Argument, Item, Value, get_operand_column
from engine.tables.model.columns import SUFFIX_TYPES, TypedColumn, ValueType
from engine.tables.model.row_sets import RowSet
from engine.tables.model.table import Table

ALL_ROWS = "all_rows"
# Function names from other tools, which are too dissimilar for `get_close_matches`.
FUNCTION_NAME_SUGGESTIONS = {
    "avg": "average",
    "mean": "average",
    "total": "sum",
    "std": "stdev",
    "stddev": "stdev",
    "distinct": "hop",
    "unique": "hop",
    "nunique": "count_distinct",
    "sort": "sort_asc",
    "limit": "head",
    "union": "or",
    "intersect": "and",
    "ratio": "divide",
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "get": "hop",
    "prev": "previous",
}
FUNCTION_NAME_SUGGESTIONS |= {"filter_eq": "filter_=", "filter_not_eq": "filter_!=", "filter_greater": "filter_>"}
FUNCTION_NAME_SUGGESTIONS |= {
    "filter_ge": "filter_>=",
    "filter_less": "filter_<",
    "filter_le": "filter_<=",
    "filter": "filter_=",
}
_COLUMN = re.compile(rf"r\.(.*)-({'|'.join(SUFFIX_TYPES)})")


@dataclass(frozen=True)
class Step:
    """An executed expression."""

    variable: str
    function: Function
    # Each argument as source text, and as its parsed value.
    argument_tokens: tuple[str, ...]
    arguments: tuple[Argument, ...]
    result: Value
    # From its opening bracket to just after its closing one, in the program's text.
    start: int
    end: int
    # For each argument that is a variable, the step that made it.
    inputs: tuple[Step | None, ...] = field(default=(), compare=False, repr=False)

    @property
    def text(self) -> str:
        return f"({' '.join([self.function.name, *self.argument_tokens])})"

    @property
    def column(self) -> TypedColumn | None:
        """The last argument, if it is a column of the table."""
        last = self.arguments[-1]
        return last if isinstance(last, TypedColumn) and not isinstance(last, DerivedColumn) else None

    @property
    def table_columns(self) -> tuple[TypedColumn, ...]:
        """The table's columns that the step read, directly or through a computed column."""
        operands = self.arguments[ValueType.ROWS in self.function.parameters[0].types :]
        is_set_operation = self.function.category in (Category.SET, Category.PREDICATE)
        return () if is_set_operation else collect_table_columns(filter(None, map(get_operand_column, operands)))

    @property
    def input_rows(self) -> RowSet:
        """The table's rows in the arguments that are rows or groups. A computed column reads every row."""
        rows = self.result.rows if self.result.type is ValueType.COLUMN else 0
        for argument in self.arguments:
            if isinstance(argument, Value) and argument.type in (ValueType.ROWS, ValueType.GROUPS, ValueType.SELECTION):
                rows |= argument.table_rows
        return rows

    @property
    def used_cell_rows(self) -> RowSet:
        """The rows whose cell in `column` the step read."""
        matched_rows = self.result.rows if self.function.category is Category.SAME_VALUE else 0
        return (self.input_rows | matched_rows) & self.column.non_null_rows if self.column else 0


class Interpreter:
    """The state is the executed steps and the open expression, if any."""

    def __init__(self, table: Table, earlier: Iterable[Step] = ()) -> None:
        """An expression that one of the `earlier` steps ran on the same table and arguments is not run again."""
        self.table = table
        self.steps: list[Step] = []
        self.variables = {ALL_ROWS: Value(ValueType.ROWS, table.all_rows)}
        self.function: Function | None = None
        self._cached_results = {(step.function, step.arguments): step.result for step in earlier}
        self._open_token: Token | None = None
        self._argument_tokens: list[str] = []
        self._arguments: list[Argument | Constant] = []

    @cached_property
    def _typed_columns(self) -> list[TypedColumn]:
        return self.table.get_typed_columns()

    @property
    def is_open(self) -> bool:
        return self._open_token is not None

    @property
    def next_parameter(self) -> Parameter | None:
        """The next parameter of the open expression, if any."""
        return self.function.get_parameter(len(self._arguments)) if self.function else None

    @property
    def can_close(self) -> bool:
        """Whether the open expression has all its required arguments."""
        return self.function is not None and len(self._arguments) >= len(self.function.parameters)

    def run(self, text: str) -> None:
        """After a ProgramError, `steps` contains the steps before the error."""
        for token in tokenize_program(text):
            self.feed_token(token)
        if self._open_token:
            parameter = None if self.can_close else self.next_parameter
            problem = f"needs {describe_parameter(parameter)}" if parameter else "is not closed"
            raise IncompleteProgramError(f"The last expression {problem}.", self._open_token.start, len(text.rstrip()))
        if not self.steps:
            raise IncompleteProgramError("The program is empty. Try (count all_rows).", 0, len(text))

    def get_answer(self) -> list[Item]:
        return self.steps[-1].result.to_answer(self.table)

    def feed_token(self, token: Token) -> None:
        if token.kind == "comment":
            return
        if token.kind == "unclosed":
            raise _create_error(token, "This list lacks its closing quote or ].")
        if self._open_token is None:
            if token.kind != "open":
                raise _create_error(token, f"An expression starts with (, not with {token.text}.")
            self._open_token = token
        elif token.kind == "open":
            raise _create_error(
                token, "Expressions do not nest. Close this one first; the next can use its result as v0, v1..."
            )
        elif self.function is None:
            self.function = self._parse_function(token)
        elif token.kind == "close" and self.can_close:
            self._close_expression(self.function, self._open_token.start, token.end)
        elif parameter := self.next_parameter:
            if token.kind == "close":
                raise _create_error(token, f"{self.function.name} still needs {describe_parameter(parameter)}.")
            self._arguments.append(self._parse_argument(token, self.function, parameter))
            self._argument_tokens.append(token.text)
        else:
            raise _create_error(token, f"{self.function.name} has all that it takes, so ) must come here.")

    def iterate_valid_tokens(self) -> Iterator[tuple[str, bool]]:
        """Yield each valid next token that can be completed, and whether code assist would keep it.

        "[" stands for any constant.
        """
        if self._open_token is None:
            yield "(", True
        elif self.function is None:
            for name, function in FUNCTIONS.items():
                if (is_useful := self._check_completions(function, [])) is not None:
                    yield name, is_useful
        else:
            if self.can_close:
                yield ")", True
            if parameter := self.next_parameter:
                arguments = self._get_checked_arguments(self.function)
                for token_text, argument in self._iterate_candidates(parameter):
                    if (is_useful := self._check_completions(self.function, [*arguments, argument])) is not None:
                        yield token_text, is_useful and not (self.can_close and token_text in self._argument_tokens)

    def _get_checked_arguments(self, function: Function) -> list[Argument | Constant]:
        """Return the arguments that the next one is checked with. Repeated arguments are independent."""
        return self._arguments[: len(function.parameters) - 1]

    def _iterate_candidates(self, parameter: Parameter) -> Iterator[tuple[str, Argument | Constant]]:
        if parameter.accepts_constant:
            yield "[", PLACEHOLDER
        for name, value in reversed(self.variables.items()):
            if accepts_variable(parameter, value):
                yield name, value.column if parameter.is_column and value.column else value
        if parameter.is_column or parameter.accepts_column:
            yield from ((column.token, column) for column in self._typed_columns if column.type in parameter.types)

    def _check_completions(self, function: Function, arguments: list[Argument | Constant]) -> bool | None:
        """Return None if the expression cannot be completed, or else whether code assist keeps some completion."""
        if len(arguments) == len(function.parameters):
            bound_arguments = bind_arguments(function, arguments)
            if isinstance(bound_arguments, str):
                return None
            # A constant that is yet to be written may match anything.
            return PLACEHOLDER in arguments or bool(function.is_useful(self.table, *bound_arguments))
        # In a wide table, trying each column after an invalid one would take quadratic time.
        is_column_bound = function.is_filter and len(arguments) == 2 and isinstance(arguments[1], TypedColumn)
        if is_column_bound and function.find_type_error(*arguments):
            return None
        result = None
        for _, candidate in self._iterate_candidates(function.parameters[len(arguments)]):
            if is_useful := self._check_completions(function, [*arguments, candidate]):
                return True
            result = result if is_useful is None else False
        return result

    def _close_expression(self, function: Function, start: int, end: int) -> None:
        bound_arguments = bind_arguments(function, self._arguments)
        if isinstance(bound_arguments, str):
            raise ProgramError(bound_arguments, start, end)
        arguments = tuple(bound_arguments)
        result = self._cached_results.get((function, arguments)) or function.run(self.table, *arguments)
        # Groups compare by identity, so a repeated expression must give the same result with and without `earlier`.
        self._cached_results[function, arguments] = result
        variable, tokens = f"v{len(self.steps)}", tuple(self._argument_tokens)
        inputs = tuple(
            self.steps[int(token[1:])] if token in self.variables and token != ALL_ROWS else None for token in tokens
        )
        self.steps.append(Step(variable, function, tokens, arguments, result, start, end, inputs))
        self.variables[variable] = result
        self._open_token, self.function, self._argument_tokens, self._arguments = None, None, [], []

    def _parse_function(self, token: Token) -> Function:
        if token.kind == "close":
            raise _create_error(token, "The brackets are empty; a function such as count comes first.")
        name = TYPESET_FUNCTION_NAMES.get(token.text, token.text)
        if name not in FUNCTIONS:
            suggestion = FUNCTION_NAME_SUGGESTIONS.get(name.lower()) or _find_closest_match(name.lower(), FUNCTIONS)
            raise _create_error(token, f"There is no function {name}.", suggestion)
        return FUNCTIONS[name]

    def _find_type_error(self, function: Function, argument: Argument | Constant) -> str | None:
        """Return the error in the open expression if `argument` completes it."""
        arguments = [*self._get_checked_arguments(function), argument]
        result = bind_arguments(function, arguments) if len(arguments) == len(function.parameters) else None
        return result if isinstance(result, str) else None

    def _find_count_error(self, function: Function, argument: Argument | Constant) -> str | None:
        """A number that takes no variable, such as the N of `top`, is checked before the column that follows it."""
        if function.get_parameter(len(self._arguments)) != NUMBER_CONSTANT:
            return None
        result = bind_arguments(function, [*self._arguments, argument])
        return result if isinstance(result, str) else None

    def _parse_argument(self, token: Token, function: Function, parameter: Parameter) -> Argument | Constant:
        is_variable = bool(re.fullmatch(r"v\d+", token.text))
        if (parameter.is_column and not is_variable) or (parameter.accepts_column and token.text.startswith("r.")):
            return self._parse_column(token, function, parameter)
        argument = self._parse_value(token, parameter)
        if message := self._find_type_error(function, argument) or self._find_count_error(function, argument):
            raise _create_error(token, message)
        return argument

    def _parse_value(self, token: Token, parameter: Parameter) -> Argument | Constant:
        requirement = f"{self.function} needs {describe_parameter(parameter)} here"
        if token.kind == "constant" and parameter.accepts_constant:
            constant = Constant.from_token(token)
            types = [kind for kind in parameter.types if kind is not ValueType.AGGREGATE] or [ValueType.NUMBER]
            if not any(map(constant.is_readable, types)):
                raise _create_error(token, f"{requirement}. Write a number like [1200.5] or a date like [1985-02-24].")
            return constant
        value = self.variables.get(token.text)
        if value and accepts_variable(parameter, value):
            return value.column if parameter.is_column and value.column else value
        compatible_tokens = [name for name, value in self.variables.items() if accepts_variable(parameter, value)]
        suggestion = compatible_tokens[-1] if compatible_tokens else None
        if value:
            content = value.type.value
            if value.type in (ValueType.GROUPS, ValueType.COLUMN) and (parameter.is_column or parameter.accepts_column):
                content += f" with {value.column.type.value if value.column else 'no aggregate yet'}"
            raise _create_error(token, f"{requirement}, but {token.text} holds {content}.", suggestion)
        if re.fullmatch(r"v\d+", token.text):
            raise _create_error(token, f"No earlier step has made {token.text}.", suggestion)
        if not parameter.accepts_constant or token.text.startswith("r."):
            raise _create_error(
                token, f"{requirement}, not {token.text}.", _find_closest_match(token.text, compatible_tokens)
            )
        raise _create_error(token, f'{requirement}; a value is written in square brackets, such as ["Peru"] or [10].')

    def _parse_column(self, token: Token, function: Function, parameter: Parameter) -> TypedColumn:
        table, match = self.table, _COLUMN.fullmatch(token.text)
        if match and match[1] in table.column_names:
            index = table.column_names.index(match[1])
            column = table.get_column_format(index).typed_columns.get(match[2])
            if not column:
                kind = {"num": "numbers", "num2": "second numbers", "date": "dates"}[match[2]]
                problem = f"The column {match[1]} has no {kind}."
            elif column.type not in parameter.types:
                expected = describe_parameter(parameter)
                problem = f"{self.function} needs {expected}, but {token.text} holds {column.type.value}."
            elif message := self._find_type_error(function, column):
                problem = message
            else:
                return column
        else:
            name = make_column_names([re.sub(r"^r\.|-[a-z]+2?$", "", token.text)])[0]
            index = table.column_names.index(_find_closest_match(name, table.column_names) or table.column_names[0])
            problem = f"There is no column {token.text}."
        typed_columns = table.get_column_format(index).typed_columns.values()
        compatible_tokens = [
            column.token
            for column in typed_columns
            if column.type in parameter.types and not self._find_type_error(function, column)
        ]
        raise _create_error(token, problem, _find_closest_match(token.text, compatible_tokens))


def _find_closest_match(token_text: str, candidates: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(token_text[:100], list(candidates), 1, 0)), None)


def _create_error(token: Token, message: str, suggestion: str | None = None) -> ProgramError:
    return ProgramError(message, token.start, token.end, suggestion)


def run_program(table: Table, text: str) -> Interpreter:
    interpreter = Interpreter(table)
    interpreter.run(text)
    return interpreter
