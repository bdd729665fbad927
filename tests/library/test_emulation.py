"""The emulator computes what the RTL does, and has the same values on the wires."""

import numpy as np
import pytest

from leaklab.core.configs import BASE
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.isa.instructions import Kind, decode
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.rewrite.emulation import values
from leaklab.kernels.rewrite.emulation.arithmetic import OPERATIONS, apply
from leaklab.kernels.rewrite.emulation.calls import Program
from leaklab.kernels.rewrite.emulation.memory import Memory, Word
from leaklab.kernels.rewrite.emulation.values import CALLS, CLASSES, Sampled, by_class
from leaklab.kernels.rewrite.repairs.hazards import StoreBus, cycles_of
from leaklab.sim import circuit
from leaklab.sim.models import find_model
from leaklab.sim.source import example_inputs
from support.firmware import TARGET, gcc
from support.kernels import write_kernel
from support.programs import PROGRAM_ARGS, random_program

EDGES = [0, 1, 2, 31, 32, 0x7FFF_FFFF, 0x8000_0000, 0x8000_0001, 0xFFFF_FFFE, 0xFFFF_FFFF]


def everywhere(word):
    return Sampled(np.full(CALLS, word, np.uint32), is_share=True)


@pytest.mark.parametrize("seed", range(3))
def test_against_the_rtl(tmp_path, seed):
    image = compile_kernel(
        find_kernel(write_kernel(tmp_path, random_program(seed, length=90), args=PROGRAM_ARGS))
    )
    inputs, model = example_inputs(image), find_model("datapath")
    timeline = circuit.execute(image, inputs).timeline
    names = [probe.name for probe in model.signals(BASE)]
    probed = circuit.probe_values(image, model, inputs, range(len(timeline) - 1))
    retired = np.flatnonzero(timeline.retires & (timeline.pc >= image.text.start))

    ram = np.frombuffer(image.memory, np.uint8).copy()
    ram[image.input_offsets] = list(inputs)
    program = Program(image)
    machine = program.machine([], lambda _: Word(0))
    machine.memory = Memory(
        lambda at: Word(everywhere(ram.view(np.uint32)[BASE.ram.offset(at) // 4]))
    )
    machine.registers[2:] = [int(probed[retired[0] - 1, names.index("sp") + n]) for n in range(30)]
    pc, compared = read_elf(image.elf).symbols["kernel"], 0
    for cycle in retired[:-1]:
        assert pc == timeline.pc[cycle]
        pc = machine.execute(decoded := program.at(pc))
        rtl = dict(zip(names, probed[cycle].tolist(), strict=True))
        wires = cycles_of(machine.last, BASE)[-1]
        ours = {"read port A": wires.port_a, "read port B": wires.port_b}
        is_split = not isinstance(machine.address, int) or machine.address % 4
        if decoded.kind in (Kind.REGISTER, Kind.IMMEDIATE) or (
            decoded.kind is Kind.LOAD and not is_split
        ):
            ours |= {"ALU result": wires.result, "write-back bus": wires.write_back}
            ours["store data bus"] = wires.store_bus
        for name, value in ours.items():
            if isinstance(value, Sampled | StoreBus):
                assert (
                    sum(int(bit & 1) << n for n, bit in enumerate(value.planes[:, 0])) == rtl[name]
                ), name
                compared += 1
    assert compared > 200


@pytest.mark.parametrize("name", OPERATIONS)
def test_arrays_give_what_single_words_do(name):
    a, b = np.array([(a, b) for a in EDGES for b in EDGES], np.uint32).T
    expected = [apply(OPERATIONS[name], x, y) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    together = apply(OPERATIONS[name], Sampled(a, is_share=True), Sampled(b, is_share=True))
    mixed = [apply(OPERATIONS[name], x, Sampled(b[: len(EDGES)], is_share=True)) for x in EDGES]
    assert together.words.tolist() == np.concatenate([m.words for m in mixed]).tolist() == expected


def test_its_test_sees_a_biased_bit_and_nothing_in_masked_words():
    rng = np.random.default_rng(0)

    def word():
        return rng.integers(1 << 32, size=CALLS, dtype=np.uint32)

    secret = by_class(word()[:CLASSES])
    masked = [Sampled(secret & word() ^ word(), is_share=True) for _ in range(200)]
    assert not any(values.depends_on_secrets(value.planes) for value in masked)
    assert values.depends_on_secrets(Sampled(secret & word() & word() & 1, is_share=True).planes)


@pytest.mark.parametrize(
    "fence", ["fence", "fence rw, rw", "fence i, ow", "fence.tso", ".word 0x0100000f"]
)
def test_every_fence_reassembles(tmp_path, fence):
    def word_of(text):
        (tmp_path / "fence.s").write_text(text + "\n")
        gcc(*TARGET, "-nostdlib", "-Wl,-e0", "fence.s", cwd=tmp_path)
        return int.from_bytes(read_elf(tmp_path / "a.out").sections[".text"].content, "little")

    text = str(decode(word := word_of(fence), 0))
    assert (word_of(text), "byte" in text) == (word, False)


def test_a_number_may_be_stored_over_numbers_at_an_address_that_varies():
    memory, indices = Memory(lambda _: Word(7)), np.arange(CALLS, dtype=np.uint32) % 2
    memory.scatter(Sampled(4 * indices, is_share=True), 0, values.WORD)
    assert (memory[0].value.words == 7 * indices).all()
    assert (memory[4].value.words == 7 * (1 - indices)).all()
