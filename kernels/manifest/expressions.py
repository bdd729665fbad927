"""Works out the integer expressions of a manifest."""

import ast
import operator
from collections.abc import Callable
from functools import lru_cache

_MAX_LENGTH = 500

_OPERATORS: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_FUNCTIONS: dict[str, Callable[[int, int], int]] = {
    "min": min,
    "max": max,
    "blocks": lambda length, block: -(-length // block),
}


@lru_cache
def _parse(expression: str) -> ast.expr:
    return ast.parse(" ".join(expression.split()), mode="eval").body


def evaluate(expression: int | str, value_of: Callable[[str], int | None]) -> int:
    """`value_of` gives None for a name that it does not know."""

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name) if (named := value_of(name)) is not None:
                return named
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
                return _OPERATORS[type(operation)](value(left), value(right))
            case ast.Call(ast.Name(id=name), [left, right], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](value(left), value(right))
        raise SyntaxError

    if isinstance(expression, int):
        return expression
    try:
        if len(expression) > _MAX_LENGTH:
            raise SyntaxError
        return value(_parse(expression))
    except (SyntaxError, ZeroDivisionError, RecursionError):
        raise ValueError(
            f"cannot work out {expression[:80]!r}. Use integers, 'shares', 'pairs', the names of "
            "buffers, + - * // %, brackets, min(a, b), max(a, b) and blocks(length, size)."
        ) from None
