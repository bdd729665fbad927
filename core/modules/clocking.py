"""A design's flip-flops, on its one clock and its reset."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab.core.modules.hierarchy import Driver, Hierarchy
from leaklab.core.modules.logic import Logic, Value, is_flip_flop
from leaklab.core.netlist import AND, SOURCE


class Clocking:
    """`clock` is a port's literal, and `resets` name the literals that are true in reset."""

    def __init__(
        self, flat: Hierarchy, logic: Logic, clock: int | None, resets: Mapping[int, str]
    ) -> None:
        self._flat, self._logic, self._clock, self._resets = flat, logic, clock, resets
        self._edges: dict[int, int] = {}
        self.uninitialised: list[int] = []
        """The gates of those with neither an initial value nor an asynchronous reset."""
        self.stored: dict[int, Value] = {}
        """What each takes in, by its bit."""
        rows = [self._row(bit, d) for bit, d in flat.drivers.items() if is_flip_flop(d.kind)]
        self.flip_flops: NDArray[np.uint32] = np.array(rows, np.uint32).reshape(-1, 4)
        self.takes_falling_edge = any(edge & 1 for edge in self._edges)
        self._require_clock_apart()

    def _row(self, bit: int, driver: Driver) -> tuple[int, int, int, int]:
        values = self._logic.values
        polarities = driver.kind.split("_")[2]
        clock = values[driver.pins["C"]]
        self._require_clock(bit, clock.literal ^ (polarities[0] == "N"))
        if clock.undefined:
            raise self._refusal(bit, "has an undriven signal or an x in its clock. Drive it")
        initial, enable = self._flat.initial.get(bit), 1
        for active, value in self._asynchronous(driver, polarities):
            if active == Value(0):
                continue
            if (reset := self._through_gates(active.literal)) ^ 1 in self._resets:
                raise self._refusal(
                    bit,
                    f"is held in reset once {self._resets[reset ^ 1]} is released. Give the other "
                    "level as 'reset_active'",
                )
            if active.undefined or reset not in self._resets or value not in (Value(0), Value(1)):
                raise self._refusal(
                    bit,
                    "is set or cleared without the clock, and not just by the manifest's 'reset' "
                    "to a constant. Name that port there, or make it synchronous",
                )
            initial, enable = value.literal, reset ^ 1
        gate, self.stored[bit] = values[bit].literal // 2, values[driver.pins["D"]]
        if initial is None:
            self.uninitialised.append(gate)
        return gate, self.stored[bit].literal, enable, initial or 0

    def _asynchronous(self, driver: Driver, polarities: str) -> Iterator[tuple[Value, Value]]:
        """When it is forced, and to what."""
        at = {pin: self._logic.values[bit] for pin, bit in driver.pins.items()}
        if "AD" in at:
            forces = [(at["L"], at["AD"])]
        elif "S" in at:
            forces = [(at["S"], Value(1)), (at["R"], Value(0))]
        else:
            forces = [(at["R"], Value(int(polarities[2])))] if "R" in at else []
        for (pin, value), polarity in zip(forces, polarities[1:], strict=False):
            yield pin.inverted(polarity == "N"), value

    def _through_gates(self, literal: int) -> int:
        """A cell may combine the reset with itself."""
        kind, a, b, _ = self._logic.gates[literal // 2]
        return self._through_gates(a) ^ (literal & 1) if kind == AND and a == b else literal

    def _require_clock(self, bit: int, edge: int) -> None:
        logic = self._logic
        if self._clock is None:
            raise self._refusal(bit, "is a flip-flop, so the manifest must name the 'clock'")
        if edge // 2 != self._clock // 2:
            source = logic.bits[edge // 2]
            if edge < 2:
                what = "has a clock that never ticks"
            elif logic.gates[edge // 2][0] == SOURCE:
                what = f"has a second clock, {self._flat.describe(source)[0]}"
            else:
                what = f"has a gated or derived clock, {self._flat.describe(source)[0]}"
            raise self._refusal(bit, f"{what}. Put it on the manifest's clock, with an enable")
        self._edges.setdefault(edge, bit)
        if edge ^ 1 in self._edges:
            other = self._flat.describe(self._edges[edge ^ 1])[0]
            raise self._refusal(
                bit, f"takes the other edge of the clock than {other}. Use one edge for all"
            )

    def _require_clock_apart(self) -> None:
        if self._clock is None:
            return
        gates = np.array(self._logic.gates, np.uint32)
        readers = np.flatnonzero((gates[:, 1:] // 2 == self._clock // 2).any(axis=1)).tolist()
        readers += self.flip_flops[self.flip_flops[:, 1] // 2 == self._clock // 2, 0].tolist()
        if readers:
            raise self._refusal(
                self._logic.bits[readers[0]],
                "takes the clock as data, and so changes within a cycle. Keep the clock to the "
                "flip-flops",
            )

    def _refusal(self, bit: int, text: str) -> InputError:
        name, line = self._flat.describe(bit)
        return InputError(f"{line}: {name} {text}.")
