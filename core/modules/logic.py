"""Turns a hierarchy's drivers into gates, one for one. Only constants fold."""

from collections.abc import Iterable
from typing import NamedTuple

from leaklab._errors import InputError
from leaklab.core.modules import hierarchy
from leaklab.core.modules.hierarchy import BUFFER, FALSE, NOT, PORT, TRUE, UNDEFINED, Hierarchy
from leaklab.core.modules.undefined import Conditions, Gate
from leaklab.core.netlist import AND, MUX, SOURCE, XOR

# Each is an AND, and these say whether its inputs and its output are inverted.
_ANDS = {"$_AND_": (0, 0, 0), "$_OR_": (1, 1, 1), "$_ANDNOT_": (0, 1, 0), "$_ORNOT_": (1, 0, 1)}
_GATES = {BUFFER, NOT, *_ANDS, hierarchy.XOR, "$_XNOR_", "$_MUX_"}
_REFUSED = {
    "LATCH": "a latch. Use a flip-flop, or assign it in every branch",
    "$_SR_": "a latch. Use a flip-flop",
    "$_TBUF_": "driven by a tri-state buffer. Use a multiplexer",
}


class Value(NamedTuple):
    literal: int
    undefined: int = 0
    """When it is x, as a literal of the `Conditions`."""

    def inverted(self, really: int = True) -> "Value":
        return Value(self.literal ^ really, self.undefined)


_X = Value(0, 1)


def is_flip_flop(kind: str) -> bool:
    return kind.startswith(("$_DFF_", "$_DFFSR_", "$_ALDFF_"))


class Logic:
    """Each gate comes after its operands."""

    def __init__(self, flat: Hierarchy) -> None:
        self._flat = flat
        self.gates: list[Gate] = [(SOURCE, 0, 0, 0)]
        self.bits = [FALSE]
        """For each gate, the bit that it drives."""
        self.conditions = Conditions(self.gates)
        self.values = {FALSE: Value(0), TRUE: Value(1), UNDEFINED: _X}
        self.distances = dict.fromkeys(self.values, 0)
        """For each bit, how many buffers and inverters lie between it and its gate."""
        self.mixed_with_x: set[int] = set()
        """The bits that are always x, although signals go into them."""
        roots = list(flat.names)
        for bit, driver in flat.drivers.items():
            if driver.kind == PORT or is_flip_flop(driver.kind):
                self.values[bit], self.distances[bit] = Value(self._add(bit, SOURCE)), 0
                roots += driver.pins.values()
            elif driver.kind not in _GATES:
                name, line = flat.describe(bit)
                reasons = (text for sign, text in _REFUSED.items() if sign in driver.kind)
                what = next(reasons, f"driven by {driver.kind}, which the lab cannot simulate")
                raise InputError(f"{line}: {name} is {what}.")
            elif driver.is_written:
                roots.append(bit)
        self._build(roots)

    def _build(self, roots: Iterable[int]) -> None:
        drivers, values = self._flat.drivers, self.values
        for root in roots:
            path = {} if root in values else {root: None}
            while path:
                bit = next(reversed(path))
                if bit not in drivers:
                    values[bit], self.distances[bit] = _X, 0
                    del path[bit]
                elif missing := [read for read in drivers[bit].pins.values() if read not in values]:
                    if missing[0] in path:
                        raise self._loop(list(path)[list(path).index(missing[0]) :])
                    path[missing[0]] = None
                else:
                    values[bit] = self._value(bit)
                    del path[bit]

    def _loop(self, bits: list[int]) -> InputError:
        flat = self._flat
        names = dict.fromkeys(flat.names[bit][0].text for bit in bits if flat.names.get(bit))
        name, line = flat.describe(next((b for b in bits if flat.drivers[b].line), bits[0]))
        others = [other for other in names if other != name][:4]
        through = f", through {', '.join(others)}" if others else ""
        return InputError(
            f"{line}: {name} feeds itself with no flip-flop between{through}. That is a "
            "combinational loop, or a latch. Break it, or assign the signal in every branch."
        )

    def _value(self, bit: int) -> Value:
        kind, pins = self._flat.drivers[bit][:2]
        at = {pin: self.values[source] for pin, source in pins.items()}
        gates = len(self.gates)
        if kind in (BUFFER, NOT):
            value = at["A"].inverted(kind == NOT)
        elif kind in _ANDS:
            a, b, output = _ANDS[kind]
            value = self._and(bit, at["A"].inverted(a), at["B"].inverted(b)).inverted(output)
        elif kind == "$_MUX_":
            value = self._mux(bit, at["S"], at["A"], at["B"])
        else:
            value = self._xor(bit, at["A"], at["B"].inverted(kind != hierarchy.XOR))
        if value.undefined == 1:
            is_chosen = kind == "$_MUX_" and at["S"] in (Value(0), Value(1))
            read = ["AB"[at["S"].literal]] if is_chosen else list(pins)
            if any(at[pin].literal > 1 or pins[pin] in self.mixed_with_x for pin in read):
                self.mixed_with_x.add(bit)
        copied = (self.distances[pins[p]] for p in pins if at[p].literal // 2 == value.literal // 2)
        self.distances[bit] = 0 if len(self.gates) > gates else 1 + min(copied, default=0)
        return value

    def _and(self, bit: int, a: Value, b: Value) -> Value:
        undefined = 0
        if a.undefined or b.undefined:
            both, either = self.conditions.both, self.conditions.either
            undefined = either(
                both(a.undefined, either(b.undefined, b.literal)), both(b.undefined, a.literal)
            )
        low, high = sorted((a.literal, b.literal))
        return Value(
            high * low if low < 2 else self._add(bit, AND, a.literal, b.literal), undefined
        )

    def _xor(self, bit: int, a: Value, b: Value) -> Value:
        undefined = self.conditions.either(a.undefined, b.undefined)
        if min(a.literal, b.literal) < 2:
            return Value(a.literal ^ b.literal, undefined)
        return Value(self._add(bit, XOR, a.literal, b.literal), undefined)

    def _mux(self, bit: int, select: Value, a: Value, b: Value) -> Value:
        chosen = self.conditions.chosen(select.literal, a.undefined, b.undefined)
        undefined = self.conditions.either(select.undefined, chosen)
        if select.literal < 2:
            literal = (a, b)[select.literal].literal
        elif 1 in (a.undefined, b.undefined):  # as in synthesis, the other input stands in for x
            literal = b.literal if a.undefined == 1 else a.literal
        elif max(a.literal, b.literal) < 2:
            literal = a.literal if a.literal == b.literal else select.literal ^ a.literal
        else:
            literal = self._add(bit, MUX, a.literal, b.literal, select.literal)
        return Value(literal, undefined)

    def _add(self, bit: int, kind: int, a: int = 0, b: int = 0, select: int = 0) -> int:
        self.gates.append((kind, a, b, select))
        self.bits.append(bit)
        return 2 * (len(self.gates) - 1)
