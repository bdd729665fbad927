"""Cores with a compute extension against an independent model, with their assertions on."""

import random

import pytest

from hardware.rig import compliance
from hardware.rig.bench import bench_of
from hardware.rig.model import Model
from hardware.rig.programs import assemble
from hardware.rig.proofs import Outcome, prove
from leaklab.core.compute.custom import find_compute
from leaklab.core.configs import BASE, CORES
from leaklab.kernels.isa.instructions import decode
from support.compute import DEMO
from support.tiers import case, every

OPCODES = (0x33, 0x13, 0x5B, 0x0B, 0x7B)


def core_with(ext, name):
    return CORES[name].computing(find_compute(ext, DEMO))


def neighbours(core, rng):
    """Each funct3 and funct7; and each instruction, also with any one of its bits changed."""
    for opcode in OPCODES:
        for fields in range(1024):
            yield fields >> 3 << 25 | rng.randrange(32) << 20 | (fields & 7) << 12 | opcode
    for row in core.isa.compute.operations:
        for word in filter(None, (row.word, row.secure_word)):
            yield from (word ^ 1 << bit for bit in (12, 13, 14, *range(20, 32)))
            for _ in range(12):
                immediate = rng.randrange(row.immediates or 1) << row.immediate_at
                yield word | immediate | (row.registers - 1) * rng.randrange(10, 14) << 20


@pytest.mark.parametrize(
    ("ext", "name"),
    [
        case("custom", "isolated", long=False),
        *(case("custom", name, long=True) for name in CORES if name != "isolated"),
        *(case("zbb", name, long=True) for name in ("base", "isolated")),
    ],
)
def test_every_encoding_runs_or_traps_under_interrupts_and_wait_states(ext, name, tmp_path):
    core, rng = core_with(ext, name), random.Random(0)
    words = [
        w | rng.randrange(10, 14) << 15 | rng.randrange(10, 14) << 7 for w in neighbours(core, rng)
    ]
    rng.shuffle(words)
    lines = []
    for word in words:
        value = rng.getrandbits(32) & rng.choice([-1, 0x77777777, 0x03030703, rng.getrandbits(32)])
        lines += [f"li a{rng.randrange(4)}, {value}"] if rng.random() < 0.5 else []
        lines.append(f".4byte {word:#x}")
    conditions = {"fetch_waits": 1, "irq_every": 150, "max_cycles": 2_000_000}
    _, model = bench_of(core).run_against_model(assemble(tmp_path, lines), **conditions)

    # The lab's own decoder knows just those that ran.
    ran = sum(callable(step.instruction.name) for step in model.executed)
    known = [decode(word, 0, core.extensions, core.isa.compute) for word in words]
    assert ran == sum(bool(i.operation) and i.secure <= core.extended for i in known) > 200


@pytest.mark.long
@pytest.mark.parametrize("name", compliance.BITMANIP_TESTS)
def test_architectural_test(name, tmp_path):
    """As for the base instructions, the model gives the signature."""
    core = BASE.computing(find_compute("zbb" if name.startswith("B") else "custom", DEMO))
    program = compliance.build_architectural_test(name, tmp_path, core.isa.suffix)
    start, stop = program.symbols["begin_signature"], program.symbols["end_signature"]
    model = Model(program.image, core).run()
    trace = bench_of(core).run(program, verbose=0, dump_from=start, dump_to=stop)
    assert any(callable(step.instruction.name) for step in model.executed)
    assert (model.status, trace.of_kind("halt")) == (1, [(1,)])
    assert trace.of_kind("memory") == [(model.word(at),) for at in range(start, stop, 4)]


@pytest.mark.parametrize("name", every(8, [n for n in compliance.RISCV_TESTS if "rv32u" in n]))
def test_the_base_instructions_are_unchanged(name, tmp_path):
    program = compliance.build_riscv_test(compliance.RISCV_TESTS[name], tmp_path)
    trace = bench_of(core_with("custom", "isolated")).run(program, max_cycles=20_000)
    assert (trace.failed_assertions, trace.of_kind("halt")) == (set(), [(1,)])


@pytest.mark.long
@pytest.mark.parametrize("name", ["area", "isolated"])
def test_the_guarantees_of_the_leakage_extension_are_still_proved(name, tmp_path):
    outcome, assertions = prove(core_with("custom", name), "leaklab_core", tmp_path)
    assert (outcome, bool(assertions)) == (Outcome.PROVED, True)
