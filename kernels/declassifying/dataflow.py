"""What each value of one execution was computed from, for all inputs that take its path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leaklab.core.compute.table import Operation
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import Taint, Transfer, lanes_of
from leaklab.kernels.isa.instructions import ZERO, Instruction, Kind
from leaklab.kernels.rewrite.emulation.arithmetic import OPERATIONS, REGISTER_FORMS
from leaklab.kernels.rewrite.emulation.values import WORD

BYTES, READ = "bytes", "read"
SHARE, MASK, PUBLIC = int(Taint.SHARE), int(Taint.MASK), int(Taint.VARYING_PUBLIC)

_TAINTS = {"secret": SHARE, "random": MASK, "public": PUBLIC}


@dataclass(eq=False, slots=True)
class Node:
    """A word that differs between calls."""

    operation: str
    """A mnemonic; `BYTES`, which a load puts together; or `READ`, from an input or a table."""
    operands: Sequence["Value"]
    taint: int
    step: int
    """The instruction that made it, by its place in the execution."""
    lanes: Sequence[int] = ()
    """Of `BYTES`: which byte of each operand it takes. One more entry extends the sign."""
    instruction: Instruction | None = None
    """If it is a compute extension's. The unit's state may be a third operand."""


Value = int | Node
Byte = tuple[Value, int]


def taint_of(value: Value) -> int:
    return 0 if isinstance(value, int) else value.taint


class Dataflow:
    def __init__(self, image: Image) -> None:
        self.registers: list[Value] = [0] * 32
        self.nodes: list[Node] = []
        self.steering: list[Node] = []
        """The operands that decide a branch, a jump or how long a division takes."""
        self.scattered: list[tuple[int, Node]] = []
        """The step and the pointer of each store whose address differs between calls."""
        self.last_read: dict[Node, int] = {}
        """When each value was last taken from memory."""
        self._unit_state: tuple[Value, ...] = ()
        self._image, self._step = image, -1
        self._memory: dict[int, Byte] = {}
        for buffer in (buffer for buffer in image.layout.inputs if len(buffer.addresses)):
            argument = buffer.argument
            if argument.is_in_clear and argument.held and not argument.is_free:
                values: Iterator[Value] = iter(argument.held)
            else:
                is_masked = argument.role == "public" and not argument.is_in_clear
                taint = _TAINTS[argument.role] | (MASK if is_masked else 0)
                values = (self._node(READ, (), taint) for _ in buffer.addresses)
            self._memory |= {address: (next(values), 0) for address in buffer.addresses}

    def byte(self, address: int) -> Byte:
        if address in self._memory:
            if isinstance(value := self._memory[address][0], Node):
                self.last_read[value] = self._step
            return self._memory[address]
        if address & ~3 in self._image.fresh_words:
            return self._node(READ, (), MASK), 0
        return int.from_bytes(self._image.read(address, 1), "little"), 0

    def step(self, pc: int, instruction: Instruction, transfers: list[Transfer]) -> None:
        self._step += 1
        kind, immediate = instruction.kind, instruction.immediate
        a, b = self.registers[instruction.rs1], self.registers[instruction.rs2]
        name = instruction.mnemonic.removeprefix("sec.")
        addresses = [address for transfer in transfers for address in lanes_of(*transfer)]
        written: Value = pc + instruction.size
        if kind is Kind.IMMEDIATE:
            written = self._compute(REGISTER_FORMS.get(name, name), a, immediate & WORD)
        elif instruction.operation:
            written = self._in_unit(instruction, instruction.operation, a, b)
        elif kind is Kind.REGISTER:
            written = self._compute(name, a, b)
        elif kind is Kind.UPPER:
            written = (immediate << 12) + pc * (name == "auipc") & WORD
        elif kind is Kind.LOAD:
            written = self._load(a, addresses, is_signed=name in ("lb", "lh"))
        elif kind is Kind.STORE:
            stored = b if isinstance(a, int) else self._node(READ, (a, b))
            if isinstance(a, Node):
                self.scattered.append((self._step, a))
            self._memory |= {address: (stored, lane) for lane, address in enumerate(addresses)}
        elif kind is Kind.FENCE:
            written = 0
        elif kind in (Kind.CSR, Kind.CSR_IMMEDIATE):
            written = self._node(READ, (), SHARE | MASK)
        if kind in (Kind.BRANCH, Kind.JUMP_REGISTER) or name.startswith(("div", "rem")):
            self.steering += [value for value in (a, b) if isinstance(value, Node)]
        if instruction.rd != ZERO:
            self.registers[instruction.rd] = written

    def _compute(self, name: str, a: Value, b: Value) -> Value:
        if isinstance(a, int) and isinstance(b, int) and name in OPERATIONS:
            return int(OPERATIONS[name](a, b))
        if name in ("add", "or", "xor") and 0 in (a, b):
            return b if a == 0 else a
        return self._node(name, (a, b))

    def _in_unit(self, instruction: Instruction, row: Operation, a: Value, b: Value) -> Value:
        if isinstance(a, int) and isinstance(b, int) and not row.stateful:
            return int(row.apply(instruction.immediate, a, b)[0][0])
        node = self._node(row.mnemonic, (a, b, *(self._unit_state if row.stateful else ())))
        node.instruction = instruction
        if row.stateful:
            self._unit_state = () if row.clears_state else (self._node(READ, node.operands),)
        return node

    def _load(self, pointer: Value, addresses: list[int], *, is_signed: bool) -> Value:
        parts = [self.byte(address) for address in addresses]
        values, lanes = [value for value, _ in parts], [lane for _, lane in parts]
        if isinstance(pointer, Node) or not parts:
            return self._node(READ, (pointer, *values))
        if lanes == [0, 1, 2, 3] and values.count(values[0]) == 4:
            return values[0]
        known = [value >> 8 * lane & 0xFF for value, lane in parts if isinstance(value, int)]
        if len(known) == len(parts):
            return int.from_bytes(bytes(known), "little", signed=is_signed) & WORD
        node = self._node(BYTES, values)
        node.lanes = [*lanes, 0] if is_signed else lanes
        return node

    def _node(self, operation: str, operands: Sequence[Value], taint: int = 0) -> Node:
        for operand in operands:
            taint |= taint_of(operand)
        self.nodes.append(Node(operation, operands, taint, self._step))
        return self.nodes[-1]
