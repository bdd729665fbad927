"""Finds what the markers and the manifest declare public in one execution."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from leaklab._errors import InputError
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.declassifying.dataflow import Byte, Dataflow
from leaklab.kernels.declassifying.markers import Marker, marker_of
from leaklab.kernels.execution.taint import Transfer, lanes_of, steps_of
from leaklab.kernels.execution.unreached import code_of
from leaklab.kernels.isa.instructions import RA, REGISTER_NAMES, SP, ZERO, Instruction, Kind
from leaklab.kernels.manifest.kernel import Declassify

_A0 = REGISTER_NAMES.index("a0")
_MOST_BYTES = 1 << 19
_JUMPS = (Kind.JUMP, Kind.JUMP_REGISTER)


@dataclass(eq=False)
class Declaration:
    name: str
    """For a reader."""
    source: str | None = None
    """The line of the code that follows a marker."""
    values: list[Byte] = field(default_factory=list)
    has_run: bool = False
    passed_by: bool = False
    """A jump led to the marker's address, and may or may not have led to the marker."""


@dataclass
class _Call:
    key: Declassify
    returns_to: int
    sp: int
    pointer: Iterable[int]
    written: dict[int, None] = field(default_factory=dict)


class Declarations:
    def __init__(self, image: Image, timeline: Timeline) -> None:
        self._image, self.flow = image, Dataflow(image)
        self.steps: list[tuple[int, int]] = []
        """Each instruction that ran, and how often it had before."""
        self._keys = {key: Declaration(str(key)) for key in image.kernel.declassify}
        self._markers: dict[int, list[tuple[Marker, Declaration]]] = {}
        self._entries: dict[int, list[Declassify]] = {}
        self._calls: list[_Call] = []
        self._find_labels()
        counts, previous = Counter[int](), 0
        for pc, instruction, transfers in steps_of(image, timeline):
            if pc in self._markers:
                self._mark(pc, previous)
            if self._entries:
                self._follow_calls(pc, instruction, transfers)
            self.flow.step(pc, instruction, transfers)
            self.steps.append((pc, counts[pc]))
            counts[pc] += 1
            previous = pc
        self._finish()

    @property
    def all(self) -> list[Declaration]:
        marked = (found for markers in self._markers.values() for _, found in markers)
        return [*marked, *self._keys.values()]

    def _find_labels(self) -> None:
        labels = [(name, at) for name, at in self._image.labels if at in self._image.text]
        marked = [(marker, at) for name, at in labels if (marker := marker_of(name))]
        places = self._image.locate(at for _, at in marked)
        for marker, at in marked:
            found = Declaration(f"the marker in {places[at].function}", places[at].source)
            self._markers.setdefault(at, []).append((marker, found))
        for key in self._keys:
            # Compilers name their copies NAME.part.0, and `harden` puts a guard before NAME.body.
            own = [(name, at) for name, at in labels if name.partition(".")[0] == key.function]
            bodies = [name for name, _ in own if name.startswith(f"{key.function}.body")]
            names = [max(bodies)] if bodies else [name for name, _ in own if ".part" not in name]
            if key.argument is not None and not bodies:
                names = [key.name]
            for at in {at for name, at in own if name in names}:  # each file may have its own
                self._entries.setdefault(at, []).append(key)

    def _mark(self, pc: int, previous: int) -> None:
        for marker, found in self._markers[pc]:
            if not (marker.is_always_passed or self._passes_labels(pc, previous)):
                found.passed_by = True
            elif marker.is_buffer:
                size = marker.size
                if marker.size_register is not None:
                    size = self._number(marker.size_register, found)
                self._add(found, map(self.flow.byte, self._buffer(marker.register, size, found)))
            else:
                value = self.flow.registers[marker.register]
                self._add(found, ((value, lane) for lane in range(marker.size)))

    def _passes_labels(self, pc: int, previous: int) -> bool:
        """A marker has no size, so a jump to its address may be meant for the code after it."""
        last = self._image.instruction(previous)
        if last.kind is Kind.BRANCH and last.immediate == pc == previous + last.size:
            return False
        is_return = last.kind is Kind.JUMP_REGISTER and last.rs1 == RA
        is_computed = last.kind is Kind.JUMP_REGISTER  # as in a switch: one more way in
        is_only_way = self._ways_in[pc] + is_computed <= 1
        return pc == previous + last.size or last.is_call or is_return or is_only_way

    @cached_property
    def _ways_in(self) -> Counter[int]:
        ways = Counter[int]()
        for pc in code_of(self._image):
            instruction = self._image.instruction(pc)
            if instruction.kind in (Kind.BRANCH, Kind.JUMP):
                ways[instruction.immediate] += 1
            if instruction.kind not in _JUMPS or instruction.rd != ZERO:
                ways[pc + instruction.size] += 1
        return ways

    def _follow_calls(self, pc: int, instruction: Instruction, transfers: list[Transfer]) -> None:
        registers = self.flow.registers
        while self._calls and (pc, registers[SP]) == (
            self._calls[-1].returns_to,
            self._calls[-1].sp,
        ):
            self._returned(self._calls.pop())
        for key in self._entries.get(pc, ()):
            found = self._keys[key]
            frame = self._number(RA, found), self._number(SP, found)
            if not any(
                (call.key, call.returns_to, call.sp) == (key, *frame) for call in self._calls
            ):
                buffer = range(0)
                if key.argument is not None:
                    buffer = self._buffer(_A0 + key.argument, key.size or 0, found)
                self._calls.append(_Call(key, *frame, buffer))
        for call in self._calls if instruction.kind is Kind.STORE else ():
            call.written |= {at: None for transfer in transfers for at in lanes_of(*transfer)}

    def _returned(self, call: _Call) -> None:
        key, registers = call.key, self.flow.registers
        if key.kind == "returns":
            places = (divmod(place, 4) for place in range(key.size or 4))
            self._add(self._keys[key], ((registers[_A0 + word], lane) for word, lane in places))
            return
        own_frame = range(self._image.layout.stack.start, call.sp)
        written = (address for address in call.written if address not in own_frame)
        addresses = written if key.argument is None else call.pointer
        self._add(self._keys[key], map(self.flow.byte, addresses))

    def _finish(self) -> None:
        buffers = {buffer.argument.name: buffer.addresses for buffer in self._image.layout.outputs}
        for key, found in self._keys.items():
            known = buffers if key.kind == "output" else self._image.variables
            if not key.function and key.name in known:
                if key.kind == "variable" and key.size is None:
                    self._require_size(key.name)
                self._add(found, map(self.flow.byte, known[key.name][: key.size]))

    def _require_size(self, variable: str) -> None:
        if not self._image.has_size(self._image.variables[variable].start):
            raise InputError(
                f"{self._image.kernel.name}: the label '{variable}' has no size, so what follows "
                "it would be public too. Give its entry of 'declassify' the key 'bytes'."
            )

    @staticmethod
    def _add(found: Declaration, values: Iterable[Byte]) -> None:
        found.has_run = True
        found.values += values

    def _buffer(self, register: int, size: int, found: Declaration) -> range:
        start = self._number(register, found)
        if size and (
            size > _MOST_BYTES
            or not all(at in self._image.core.ram for at in (start, start + size - 1))
        ):
            raise InputError(
                f"{self._image.kernel.name}: {found.name} declassifies {size:,} bytes at "
                f"{start:#x}, which is no buffer. Give it a pointer and then a size."
            )
        return range(start, start + size)

    def _number(self, register: int, found: Declaration) -> int:
        value = self.flow.registers[register]
        if not isinstance(value, int):
            raise InputError(
                f"{self._image.kernel.name}: the address or size for {found.name} depends on data, "
                f"in {REGISTER_NAMES[register]}. Declassify the same bytes in every call."
            )
        return value
