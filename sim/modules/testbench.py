"""Resets a design and drives its ports with symbols."""

from collections.abc import Callable, Iterator

import numpy as np

from leaklab import _native, _progress
from leaklab._errors import InputError
from leaklab.core.modules.design import Words
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.modules.cones import Cones
from leaklab.sim.modules.recording import POWER_UP, Recording, input_at
from leaklab.sim.modules.schedule import Transfer, transfers_of
from leaklab.sim.modules.wiring import Connection, Wiring
from leaklab.sim.probes import Measure

_CYCLES_AFTER_THE_OUTPUTS = 2
_MOST_CYCLES_IN_VAIN = 10_000
_FIRST_MARK = 1 << 30  # among the inputs' numbers, for what stands for an x
_MAX_NODES_AND_FLIPS = 200_000_000
_NONE = np.zeros(0, np.uint32)


class SteeredError(InputError):
    """A handshake depends on a public input that is not held."""


class Testbench:
    def __init__(
        self,
        wiring: Wiring,
        watched: Words = _NONE,
        power_up: Words | None = None,
        *,
        marks_x: bool = False,
    ) -> None:
        """The other flip-flops than `power_up` start at zero: by default, those that get reset."""
        self._wiring, self._watched, design = wiring, watched, wiring.design
        self._design, netlist = design, design.netlist
        self._power_up = self._never_reset() if power_up is None else power_up
        guards, self._undefined, self._undefined_bits = design.undefined
        self._state = 2 * netlist.flip_flops[:, 0]
        self._core = _native.Specialiser(
            np.concatenate([netlist.gates, guards]),
            netlist.flip_flops,
            _NONE,
            np.ones(2, np.uint32),
            Measure.TRANSITIONS,
        )
        self._core.keep_history()

        self._arguments = tuple(wiring.kernel.inputs)
        if size := -(-len(self._power_up) // 8):
            self._arguments += (Argument(POWER_UP, "public", size, is_free=True),)
        ends = np.cumsum([8 * argument.stored_bytes for argument in self._arguments]).tolist()
        self._firsts = {a.name: n for a, n in zip(self._arguments, [0, *ends], strict=False)}
        self._first_random = self._next_input = ends[-1]
        self._masks: dict[str, Words] = {}
        self._transfers = transfers_of(wiring.having("secret", "public", "output"))
        self._words: dict[str, list[Words]] = {each.name: [] for each in wiring.having("output")}
        self.flips: list[Words] = []
        self._size, self.cycle = 0, 0
        self._reset(marks_x=marks_x)
        if design.stores_undefined and power_up is None:
            Testbench(wiring, power_up=self._power_up, marks_x=True)._require_no_marks()

    def _require_no_marks(self) -> None:
        """An x that was stored early in the reset must be gone when that ends."""
        for number in Cones(self._core.nodes()).inputs(self._read(self._state)):
            if number >= _FIRST_MARK:
                raise InputError(self._design.undefined_text(number - _FIRST_MARK, "in the reset"))

    def _never_reset(self) -> Words:
        """Those whose first value is still somewhere when the reset ends."""
        candidates = self._design.uninitialised
        if not len(candidates):
            return candidates
        trial = Testbench(self._wiring, power_up=candidates)
        numbers = np.array(Cones(trial._core.nodes()).inputs(trial._read(trial._state)), np.int64)
        numbers -= trial._firsts[POWER_UP]
        return candidates[numbers[(numbers >= 0) & (numbers < len(candidates))]]

    def _reset(self, *, marks_x: bool) -> None:
        """A design without a reset has one idle cycle instead, which changes no flip-flop."""
        first = self._firsts.get(POWER_UP, 0)
        self._core.drive(2 * self._power_up, self._symbols(first, len(self._power_up)))
        start = self._read(self._state)
        self._lead = self._wiring.module.table.rtl.reset_cycles if self._design.resets else 1
        for cycle in range(-self._lead, 0):
            self._drive(cycle)
            self._values = self._start = self._read(self._watched)
            if cycle == -1 and self._design.resets:
                self._require_defined("as the reset ends")
            marked = list(self._storing_x()) if marks_x else []
            self._core.clock_edge()
            for row, bit in marked:
                self._core.drive(self._state[row : row + 1], self._symbols(_FIRST_MARK + bit, 1))
        if not self._design.resets:
            self._core.drive(self._state, start)

    def _storing_x(self) -> Iterator[tuple[int, int]]:
        for row, condition, bit in self._design.stores_undefined:
            enable = self._design.netlist.flip_flops[row, 2]
            if self._read(np.array([condition, enable], np.uint32)).all():
                yield row, bit

    def record(self, watch: Callable[[int], None] = lambda _size: None, past: int = 0) -> Recording:
        """`watch` is told the count of nodes and flips as it grows, and may raise.

        Unless the manifest gives its 'cycles', the run goes `past` that one too.
        """
        design, limit = self._design, self._wiring.module.table.rtl.cycles
        timed = [t for t in self._transfers if not t.connection.table.is_read_at_the_end]
        if limit is None and len(timed) < len(self._transfers):
            if len(self._state):
                raise InputError(
                    f"{self._wiring.module.manifest}: nothing says when the outputs are ready. "
                    "Give 'cycles' in 'rtl', or each output its 'valid' port."
                )
            limit = 0
        with _progress.task(f"Running {design.top}", limit) as advance:
            while True:
                self._settle()
                watch(size := self._core.size() + self._size)
                if size > _MAX_NODES_AND_FLIPS:
                    raise InputError(
                        f"{design.top} runs too long: its circuit passed {_MAX_NODES_AND_FLIPS:,} "
                        "gates. Test a part of it, or fewer cycles."
                    )
                if self.cycle >= (self._last_cycle(timed, past) if limit is None else limit):
                    break
                self._step()
                advance(1)
        for transfer in timed:
            if not transfer.is_done:
                raise self._unfinished(transfer)
        history = self._core.history()
        randomness = Argument(
            "randomness", "random", -((self._first_random - self._next_input) // 8)
        )
        return Recording(
            arguments=(*self._arguments, randomness),
            power_up=self._power_up,
            outputs=self.outputs(),
            nodes=self._core.nodes(),
            read_in={t.connection.name: t.taken[:] or [self.cycle] for t in self._transfers},
            start=self._start,
            flips=self.flips[:],
            history=history,
            lead=self._lead,
            stored=np.unique(history[:, 1]),
        )

    def _last_cycle(self, timed: list[Transfer], past: int) -> int:
        """As far as the handshakes so far tell."""
        last = max((cycle for transfer in timed for cycle in transfer.taken[-1:]), default=0)
        if all(transfer.is_done for transfer in timed):
            return max(last, past) + _CYCLES_AFTER_THE_OUTPUTS
        return max(last, *(t.connection.table.start or 0 for t in timed)) + _MOST_CYCLES_IN_VAIN

    def run_on(self, cycles: int) -> tuple[Words, list[Words]]:
        """After `record`: the nodes, and the outputs if it had ended in each further cycle."""
        outputs = []
        for _ in range(cycles):
            self._step()
            self._drive(self.cycle)
            self._note_flips()
            outputs.append(self.outputs())
        return self._core.nodes(), outputs

    def outputs(self) -> Words:
        parts = []
        for output in self._wiring.having("output"):
            words = self._words[output.name] or [self._read(output.bits)]
            padding = (0, 0), (0, -output.value_bits % 8)
            parts.append(np.pad(np.concatenate(words, axis=1), padding).ravel())
        return np.concatenate(parts)

    def _step(self) -> None:
        self._core.clock_edge()
        self.cycle += 1

    def _settle(self) -> None:
        """One cycle, up to its clock edge."""
        cycle = self.cycle
        self._drive(cycle)
        self._require_defined(f"in cycle {cycle}")
        self._note_flips()
        for transfer in [transfer for transfer in self._transfers if transfer.is_waiting(cycle)]:
            connection = transfer.connection
            if not connection.table.is_read_at_the_end and self._agrees(connection):
                transfer.taken.append(cycle)
                if connection.table.role == "output":
                    self._words[connection.name].append(self._read(connection.bits))

    def _note_flips(self) -> None:
        before, self._values = self._values, self._read(self._watched)
        changed = np.flatnonzero(before != self._values).astype(np.uint32)
        self.flips.append(np.column_stack([before[changed], self._values[changed], changed]))
        self._size += len(changed)

    def _drive(self, cycle: int) -> None:
        """Cycles of the reset are negative. A port that carries nothing is zero."""
        design, core = self._design, self._core
        core.drive(design.input_bits, np.zeros_like(design.input_bits))
        resets = np.array(design.resets, np.uint32)
        core.drive(resets, (resets & 1 ^ (cycle < 0)).astype(np.uint32))
        for control in self._wiring.having("control"):
            values, number = control.table.values, control.table.value or 0
            if values and cycle >= 0:
                number = values[min(cycle, len(values) - 1)]
            core.drive(control.bits[0], _bits_of(int(number), range(control.value_bits)))
        if cycle < 0:
            self._drive_randomness(cycle)
            return
        owners: dict[int, str] = {}
        for transfer in self._transfers:
            connection, is_output = transfer.connection, transfer.connection.table.role == "output"
            if connection.signal is not None and transfer.is_waiting(cycle):
                core.drive(np.array([connection.signal], np.uint32), np.ones(1, np.uint32))
            if not is_output and (word := transfer.word(cycle)) is not None:
                bits = connection.bits.ravel()
                if taken := owners.keys() & set(bits.tolist()):
                    raise InputError(
                        f"{self._wiring.module.manifest}: '{owners[min(taken)]}' and "
                        f"'{connection.name}' are both on {design.net(min(taken) // 2).name} in "
                        f"cycle {cycle}. Part them with 'hold', and 'start' or 'after'."
                    )
                owners |= dict.fromkeys(bits.tolist(), connection.name)
                core.drive(bits, self._word_of(connection, word))
        self._drive_randomness(cycle)

    def _drive_randomness(self, cycle: int) -> None:
        for random in self._wiring.having("random"):
            if random.table.fresh or random.name not in self._masks:
                self._masks[random.name] = self._symbols(self._next_input, random.value_bits)
                self._next_input += random.value_bits
            self._core.drive(random.bits[0], self._masks[random.name])

    def _word_of(self, connection: Connection, word: int) -> Words:
        argument = next(each for each in self._arguments if each.name == connection.name)
        width = connection.bits.shape[1]
        places = range(word * width, (word + 1) * width)
        if argument.role == "public" and argument.held is not None:
            return _bits_of(int.from_bytes(argument.held, "little"), places)
        first = self._firsts[argument.name] + places.start
        firsts = (first + 8 * argument.size * share for share in range(argument.shares))
        return np.concatenate([self._symbols(number, width) for number in firsts])

    def _symbols(self, first: int, count: int) -> Words:
        return np.array([self._core.input(n) for n in range(first, first + count)], np.uint32)

    def _read(self, literals: Words) -> Words:
        return self._core.read(literals.ravel()).reshape(literals.shape)

    def _require_defined(self, when: str) -> None:
        for place in np.flatnonzero(self._read(self._undefined))[:1].tolist():
            raise InputError(self._design.undefined_text(self._undefined_bits[place], when))

    def _agrees(self, connection: Connection) -> bool:
        if connection.answer is None:
            return True
        (answer,) = self._read(np.array([connection.answer], np.uint32))
        if answer < 2:
            return bool(answer)
        table, design = connection.table, self._design
        port = str(table.valid if table.role == "output" else table.ready)
        numbers = Cones(self._core.nodes()).inputs([answer])
        causes = [input_at(self._arguments, number) for number in numbers]
        argument, _, bit = min(causes, key=lambda c: (c[0].name != POWER_UP, c[0].role != "public"))
        error = InputError
        if argument.name == POWER_UP:
            net = design.net(int(self._power_up[bit]))
            cause = f"what {net.name} at {net.line} holds at power-up. Reset that"
        elif argument.role == "public":
            error = SteeredError
            cause = f"the public '{argument.name}'. Give that a 'value', or hold it with --input"
        else:
            what = f"the secret '{argument.name}'" if argument.is_input else "randomness"
            cause = f"{what}, and so does the timing. To probe it, give 'cycles' and no handshake"
        raise error(f"{design.line_of(port)}: in cycle {self.cycle}, {port} depends on {cause}.")

    def _unfinished(self, transfer: Transfer) -> InputError:
        table = transfer.connection.table
        port = table.valid if table.role == "output" else table.ready
        waits = f"it still waits for {port}" if port else "it is not due yet"
        return InputError(
            f"{self._wiring.module.manifest}: the run ends in cycle {self.cycle:,} with "
            f"{len(transfer.taken)} of the {table.words} words of '{table.name}' passed: {waits}. "
            "Give more 'cycles', or correct the reset and the schedule."
        )


def _bits_of(number: int, places: range) -> Words:
    return np.array([number >> place & 1 for place in places], np.uint32)
