"""A program as a mutable list of expressions, whose variables are renumbered when it is formatted."""

from collections.abc import Container
from dataclasses import dataclass
from itertools import count

from engine.tables.language.interpreter import Step


@dataclass(eq=False)
class Expression:
    variable: str
    function: str
    arguments: list[str]


class ProgramDraft:
    def __init__(self, steps: list[Step]) -> None:
        self.expressions = [Expression(step.variable, step.function.name, list(step.argument_tokens)) for step in steps]
        self._variable_indices = count(len(steps))

    def find_expressions(self, functions: Container[str]) -> list[Expression]:
        return [expression for expression in self.expressions if expression.function in functions]

    def insert_expression(self, successor: Expression | None, function: str, *arguments: str) -> str:
        """Insert an expression before `successor`, or at the end for None, and return its variable."""
        expression = Expression(f"v{next(self._variable_indices)}", function, list(arguments))
        self.expressions.insert(self.expressions.index(successor) if successor else len(self.expressions), expression)
        return expression.variable

    def prepend_expression(self, function: str, *arguments: str) -> str:
        """Return the variable of this expression at the start of the program, inserting it unless it is there."""
        first = self.expressions[0]
        is_present = (first.function, *first.arguments) == (function, *arguments)
        return first.variable if is_present else self.insert_expression(first, function, *arguments)

    def remove_expression(self, expression: Expression) -> None:
        """Remove `expression`. Those that read its result read its first argument instead."""
        self.expressions.remove(expression)
        self.replace_token(expression.variable, expression.arguments[0])

    def replace_token(self, old_token: str, new_token: str, expressions: list[Expression] | None = None) -> None:
        """Replace the argument `old_token` in `expressions`, by default in all of them."""
        for expression in self.expressions if expressions is None else expressions:
            expression.arguments = [new_token if token == old_token else token for token in expression.arguments]

    def remove_unused_expressions(self) -> None:
        used_tokens = {self.expressions[-1].variable}
        for expression in reversed(self.expressions):
            if expression.variable in used_tokens:
                used_tokens.update(expression.arguments)
        self.expressions = [expression for expression in self.expressions if expression.variable in used_tokens]

    def format_program(self) -> str:
        names = {expression.variable: f"v{index}" for index, expression in enumerate(self.expressions)}
        return " ".join(
            f"({' '.join([expression.function, *(names.get(token, token) for token in expression.arguments)])})"
            for expression in self.expressions
        )
