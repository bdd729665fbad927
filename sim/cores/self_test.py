"""Holds a described core to the emulator, and says which part of its description is wrong."""

from collections.abc import Iterator
from itertools import product, zip_longest

import numpy as np

from leaklab.core.described.core import DescribedCore
from leaklab.core.isa import Isa
from leaklab.core.netlist import SOURCE
from leaklab.core.signals import Datapath
from leaklab.kernels.isa.instructions import SP, Kind
from leaklab.sim.cores.bench import DATA, START, Bench, Step, emulated, memory_of, program_of
from leaklab.sim.hardware import load_netlist

_ON_REGISTERS = ("add", "sub", "xor", "or", "and", "sll", "srl", "sra", "slt", "sltu")
_ON_IMMEDIATES = ("addi", "xori", "ori", "andi", "slti", "sltiu", "slli", "srli", "srai")
_PRODUCTS = ("mul", "mulh", "mulhsu", "mulhu", "div", "divu", "rem", "remu")
_BRANCHES = ("beq", "bne", "blt", "bge", "bltu", "bgeu")
_SHORT = (
    "c.add a2, a0",
    "c.lwsp a2, 8(sp)",
    "c.srli a2, 3",
    "c.xor a2, a1",
    "c.j 1f; c.li a2, 1; 1:",
)
_SIZES = {"b": 1, "h": 2, "w": 4}
_MOST_CYCLES_A_STEP = 150
_WRITES_WITHIN = 3
"""Instructions. The harness keeps the trigger high for that long after a kernel."""


def _program(isa: Isa, data: int) -> Iterator[str]:
    """Each result is stored at once, so the bus alone shows whether the core computes rightly."""
    keep = "sw a2, 128(sp)"
    yield f"li sp, {data}"
    others = [number for number in range(1, 32) if number != SP]
    yield from (f"lw x{number}, {4 * number}(sp)" for number in others)
    yield from (f"sw x{number}, 128(sp)" for number in others)
    for name in ("lb", "lbu", "lh", "lhu", "sb", "sh"):
        for offset in range(0, 4, _SIZES[name[1]]):
            yield from (f"{name} a2, {offset}(sp)", keep if name[0] == "l" else "addi a2, a2, 77")
    tests = ["lw a2, 0(sp); add a2, a2, a0; sub a2, a1, a2", "lui a2, 0xabcde", "auipc a2, 1"]
    tests += [f"nop; nop; {name} a2, a0, a1" for name in _ON_REGISTERS]
    tests += [f"{name} a2, a0, 21" for name in _ON_IMMEDIATES]
    for name, operands in product(_BRANCHES, ("a0, a1", "a1, a0", "a0, a0")):
        tests.append(f"{name} {operands}, 1f; addi a2, a2, 5; 1:")
    tests += ["jal a2, 1f; li a2, 1; 1:", "auipc a3, 0; jalr a2, 12(a3); li a2, 1"]
    tests += [f"{name} a2, a0, a1" for name in _PRODUCTS if isa.multiplies]
    tests += [f".option rvc; {text}; .option norvc" for text in _SHORT if isa.compresses]
    for csr in ("mscratch", "mepc") if isa.has_csrs else ():
        tests.append(f"csrw {csr}, sp; csrr a2, {csr}")
    for test in tests:
        yield from (test, keep)


class SelfTest:
    def __init__(self, core: DescribedCore) -> None:
        self._core, signals = core, core.signals
        program = program_of(list(_program(core.isa, core.boot_address + DATA)), core)
        memory = memory_of(program, np.random.default_rng(1).integers(2**32, size=64, dtype="u4"))
        self._steps = list(emulated(memory, core))[:-1]
        bench = Bench(core, (*signals.results, *signals.wires))
        self._seen = bench.observe(memory, _MOST_CYCLES_A_STEP * len(self._steps))
        self._timeline = timeline = self._seen.timeline
        self._accesses = np.flatnonzero(timeline.reads | timeline.writes)
        self._retired = np.flatnonzero(timeline.retires)[: len(self._steps)]

    def problems(self) -> Iterator[str]:
        """Only the first is reliable: each check takes those before it for granted."""
        yield from self._start()
        yield from self._bus()
        yield from self._retirement()
        yield from self._write_ports()
        yield from self._wires()
        yield from self._declassifying()

    def _start(self) -> Iterator[str]:
        fetched, start = self._seen.fetched[self._seen.fetched > 0], self._core.boot_address + START
        if not len(fetched) or fetched[0] != START // 4:
            yield (
                f"the core does not start by fetching from ResetAddr, {start:#x}. Check that it "
                "gets that address, its clock and its reset, which is active low, and check "
                "fetch_req_o and fetch_addr_o."
            )

    def _bus(self) -> Iterator[str]:
        timeline, steps = self._timeline, self._steps
        wanted = [
            n for n, step in enumerate(steps) if step.instruction.kind in (Kind.LOAD, Kind.STORE)
        ]
        addresses, enables, writes = timeline.word_address, timeline.byte_enables, timeline.writes
        for number, cycle in zip_longest(wanted, self._accesses[: len(wanted)].tolist()):
            step, suspect = steps[number], _suspect(steps, number)
            if cycle is None:
                how = (
                    "stops on an exception or an access outside the RAM"
                    if timeline.halted
                    else "hangs"
                )
                yield f"the core {how} before {step}. {_remedy(suspect)}"
            is_store, place = step.instruction.kind is Kind.STORE, step.result & 3
            size = _SIZES[step.instruction.mnemonic[1]]
            lanes, bits = (1 << size) - 1 << place, (1 << 8 * size) - 1
            if (addresses[cycle], writes[cycle]) != (step.result - place, is_store):
                found = f"{'write to' if writes[cycle] else 'read of'} {addresses[cycle]:#x}"
                yield (
                    f"{step} should access {step.result:#x}, and the bus shows a {found}. Each "
                    "access must be one request of one cycle, on data_req_o, data_we_o and "
                    "data_addr_o."
                )
            if enables[cycle] != lanes and (is_store or enables[cycle] != 0b1111):
                yield f"{step} gives data_be_o = {enables[cycle]:04b}, and not {lanes:04b}."
            if (
                is_store
                and (value := int(self._seen.stored[cycle]) >> 8 * place & bits)
                != step.second & bits
            ):
                wrong = f"{step} stores {value:#x}, and not {step.second & bits:#x}."
                yield f"{wrong} {_remedy(suspect)}"
        if not timeline.returned or len(self._accesses) > len(wanted):
            yield "the core does not make its last store, which halts the lab. Check data_addr_o."

    def _retirement(self) -> Iterator[str]:
        pcs, cycles = self._timeline.pc, self._retired.tolist()
        accesses = iter(self._accesses.tolist())
        for number, (step, cycle) in enumerate(zip_longest(self._steps, cycles)):
            if cycle is None or pcs[cycle] != step.pc:
                found = "nothing" if cycle is None else f"{pcs[cycle]:#x}"
                yield (
                    f"instruction {number + 1} is {step}, and [retire] gives {found}. 'done' must "
                    "be high for one cycle of each instruction, with its address in 'pc'."
                )
            if step.instruction.kind in (Kind.LOAD, Kind.STORE):
                access = next(accesses)
                if not (cycles[number - 1] < access <= cycle and pcs[access] == step.pc):
                    yield (
                        f"{step} makes its request in cycle {access} and retires in cycle {cycle}, "
                        f"and 'pc' shows {pcs[access]:#x} at the request. [retire] must describe "
                        "the stage in which loads and stores make their requests."
                    )

    def _around(self, number: int) -> slice:
        last = min(number + _WRITES_WITHIN, len(self._retired) - 1)
        first = self._retired[number - _WRITES_WITHIN] if number >= _WRITES_WITHIN else 0
        return slice(first, self._retired[last] + _WRITES_WITHIN * (last == number) + 1)

    def _write_ports(self) -> Iterator[str]:
        written = self._seen.probes[:, : len(self._core.signals.results)]
        for number, step in enumerate(self._steps):
            if (
                step.instruction.rd
                and step.written
                and step.written not in written[self._around(number)]
            ):
                yield (
                    f"{step} writes {step.written:#x}, which no port in [[writes]] shows within "
                    f"{_WRITES_WITHIN} instructions. Check them, and give one for each write port "
                    "of the register file."
                )

    def _wires(self) -> Iterator[str]:
        """With the buses missing on which shares most often meet, `datapath` would pass them."""
        signals, named = self._core.signals, self._core.described.table.wires
        is_named = [wire.name.partition(" from bit ")[0] in named for wire in signals.wires]
        wires = self._seen.probes[:, len(signals.results) :][:, is_named if named else slice(None)]
        number = next(n for n, step in enumerate(self._steps) if step.instruction.mnemonic == "xor")
        step = self._steps[number]
        wanted = {
            "first operand": step.first,
            "second operand": step.second,
            "result": step.written,
        }
        for name, value in wanted.items():
            if value not in wires[self._retired[number - 3] : self._retired[number + 1] + 1]:
                where = "in [wires]" if named else "of 32 bits"
                yield (
                    f"no signal {where} carries the {name} of {step}. Name the register file's "
                    "read ports and the ALU's result in [wires], each as one signal."
                )

    def _declassifying(self) -> Iterator[str]:
        named = [net for net, signal in self._core.described.table.declassify or () if signal]
        for step, cycle in zip(self._steps, self._retired, strict=True):
            name = step.instruction.mnemonic
            wanted = {"result": step.written} if name in (*_ON_REGISTERS, *_ON_IMMEDIATES) else {}
            wanted |= {"operand": step.second} if name in _ON_REGISTERS else {}
            wanted |= {"sum": step.written} if name in ("add", "sub") else {}
            for net, value in zip(Datapath._fields, self._seen.computed[cycle], strict=True):
                if net in named and wanted.get(net, value) != value:
                    yield f"'declassify.{net}' does not carry that of {step} as it retires."
        netlist = load_netlist(self._core, ())
        gates = netlist.ports["computed_o"] // 2
        if len(set(gates[netlist.gates[gates, 0] != SOURCE])) < 32 * len(named):
            yield "each bit in [declassify] must be a wire of its own, and no flip-flop."


def _suspect(steps: list[Step], number: int) -> Step:
    """The instruction that made what this one stores, or else the one before it."""
    source = steps[number].instruction.rs2
    makers = (step for step in reversed(steps[:number]) if source and step.instruction.rd == source)
    before = steps[number - 1]
    return next(makers, before) if before.instruction.kind is Kind.STORE else before


def _remedy(suspect: Step) -> str:
    instruction = suspect.instruction
    if instruction.mnemonic in _PRODUCTS or instruction.size == 2 or instruction.kind is Kind.CSR:
        letter = "c" if instruction.size == 2 else "_zicsr" if instruction.kind is Kind.CSR else "m"
        return (
            f"That follows from {suspect}. Turn that extension on, or take {letter} out of 'isa'."
        )
    return (
        f"That follows from {suspect}. Check the wrapper: each answer comes one cycle after its "
        "request, on fetch_data_i or data_rdata_i."
    )
