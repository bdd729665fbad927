"""The instructions' operations, on one word or on an array of them alike."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from leaklab.core.compute import table
from leaklab.kernels.rewrite.emulation.values import WORD, Sampled, Unknown, Value

Operation = Callable[[Any, Any], Any]

_SIGN = 1 << 31


def _wide(signed_a: bool, signed_b: bool, operation: Operation) -> Operation:
    def extended(value: Any, signed: bool) -> Any:
        wide = np.asarray(value, np.int64)
        return (wide ^ _SIGN) - _SIGN if signed else wide

    def apply(a: Any, b: Any) -> Any:
        with np.errstate(over="ignore"):
            result = operation(extended(a, signed_a), extended(b, signed_b)) & WORD
        return result if result.ndim else int(result)

    return apply


def _quotient(a: Any, b: Any) -> Any:
    return np.where(b == 0, -1, abs(a) // np.maximum(abs(b), 1) * np.sign(a) * np.sign(b))


def _remainder(a: Any, b: Any) -> Any:
    return a - _quotient(a, b) * b


def _high(a: Any, b: Any) -> Any:
    return a * b >> 32


OPERATIONS: dict[str, Operation] = {
    "add": lambda a, b: (a + b) & WORD,
    "sub": lambda a, b: (a - b) & WORD,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "sll": lambda a, b: a << (b & 31) & WORD,
    "srl": lambda a, b: a >> (b & 31),
    "sra": lambda a, b: ((a ^ _SIGN) >> (b & 31)) - (_SIGN >> (b & 31)) & WORD,
    "slt": lambda a, b: (a ^ _SIGN < b ^ _SIGN) * 1,
    "sltu": lambda a, b: (a < b) * 1,
    "mul": lambda a, b: a * b & WORD,
    "mulh": _wide(True, True, _high),
    "mulhsu": _wide(True, False, _high),
    "mulhu": _wide(False, False, _high),
    "div": _wide(True, True, _quotient),
    "divu": _wide(False, False, _quotient),
    "rem": _wide(True, True, _remainder),
    "remu": _wide(False, False, _remainder),
    "beq": lambda a, b: (a == b) * 1,
    "bne": lambda a, b: (a != b) * 1,
    "bge": lambda a, b: (a ^ _SIGN >= b ^ _SIGN) * 1,
    "bgeu": lambda a, b: (a >= b) * 1,
}
OPERATIONS |= {"blt": OPERATIONS["slt"], "bltu": OPERATIONS["sltu"]}

REGISTER_FORMS = {
    f"{name}i": name for name in ("add", "and", "or", "xor", "sll", "srl", "sra", "slt")
}
REGISTER_FORMS["sltiu"] = "sltu"


def apply(operation: Operation, a: Value, b: Value) -> Value:
    if isinstance(a, int) and isinstance(b, int):
        result: int = operation(a, b)
        return result
    if isinstance(a, Unknown) or isinstance(b, Unknown):
        return Unknown()
    first = a if isinstance(a, int) else a.words
    second = b if isinstance(b, int) else b.words
    is_share = any(not isinstance(value, int) and value.is_share for value in (a, b))
    return Sampled(operation(first, second).astype(np.uint32, copy=False), is_share=is_share)


def apply_row(row: table.Operation, immediate: int, operands: Sequence[Value]) -> list[Value]:
    """A compute extension's instruction: from both registers and any state, to result and state."""
    known = [value for value in operands if not isinstance(value, Unknown)]
    if len(known) < len(operands):
        return [Unknown(), *(0 if row.clears_state else Unknown() for _ in operands[2:])]
    made = row.apply(immediate, *(v if isinstance(v, int) else v.words for v in known))
    is_share = any(isinstance(value, Sampled) and value.is_share for value in known)
    values: list[Value] = [
        int(words[0]) if len(words) == 1 else Sampled(words, is_share=is_share) for words in made
    ]
    is_cleared = row.clears_state and not np.any(made[1:])
    return [values[0], *(0 if is_cleared else word for word in values[1:])]
