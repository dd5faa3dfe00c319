"""Nested expressions, and their conversion to the table language's flat programs."""

import re
from functools import cache

# A token, or a function's name followed by its arguments.
type Expression = str | tuple[Expression, ...]

ALL_ROWS = "all_rows"


@cache
def parse_expression(text: str) -> Expression:
    stack: list[list[Expression]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        else:
            item = tuple(stack.pop()) if token == ")" else token
            stack[-1].append(item)
    return stack[0][0]


def format_text_constant(*texts: str) -> str:
    return "[" + " ".join('"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"' for text in texts) + "]"


def flatten_expression(expression: Expression) -> str:
    """Return the program for `expression`, in which equal subexpressions share a variable."""
    variables: dict[Expression, str] = {}
    statements: list[str] = []

    def emit_statement(node: Expression) -> str:
        if isinstance(node, str):
            return node
        if node not in variables:
            if node[0] == "share":
                # The filter precedes the grouping.
                emit_statement(node[2])
            statements.append(f"({' '.join([emit_statement(item) for item in node])})")
            variables[node] = f"v{len(statements) - 1}"
        return variables[node]

    emit_statement(expression)
    return " ".join(statements)
