"""The fence's RTL and headers: against the model, the assertions and a stock toolchain."""

import random
from itertools import product

import pytest

import leaklab
from hardware.rig.bench import MismatchError, bench_of
from hardware.rig.generator import random_program
from hardware.rig.memory_map import FAULTY
from hardware.rig.mutations import Mutation
from hardware.rig.programs import assemble
from hardware.rig.proofs import Outcome, prove
from hardware.rig.random_programs import conditions
from hardware.rig.toolchain import STRICT, gcc, words_of
from leaklab.core.configs import AREA, BASE, FENCE
from leaklab.kernels.isa.extensions import FENCE as TABLE
from leaklab.kernels.isa.instructions import decode
from support.fence import RESOURCES

OPCODE, ILLEGAL = 0x702B, 2


def line(rd, mask):
    names = (name for bit, name in enumerate(RESOURCES) if mask >> bit & 1)
    return f"fence.leak {', '.join((rd, *names))}"


def with_fences(seed):
    """After any line, so also behind a taken branch, a fault, a division and a misaligned load."""
    rng, lines = random.Random(seed), []
    for text in random_program(seed, length=200):
        lines.append(text)
        if rng.random() < 0.3:
            rd = rng.choice((0, 0, rng.randrange(3, 32)))
            lines.append(line(f"x{rd}", rng.randrange(64)))
    return lines


def test_random_programs_match_the_model_under_waits_errors_and_interrupts(tmp_path):
    before = set()
    for seed in range(16):
        program = assemble(tmp_path, with_fences(seed))
        _, model = bench_of(FENCE).run_against_model(program, **conditions(seed))
        names = [step.instruction.name for step in model.executed]
        before |= {names[place - 1] for place, name in enumerate(names) if name == "fence.leak"}
    assert {"lw", "sw", "mul", "mulh", "div", "remu", "mret", "fence.leak"} <= before


@pytest.mark.parametrize("core", [FENCE, BASE, AREA], ids=lambda core: core.name)
def test_exactly_the_table_is_legal_and_on_one_core(core, tmp_path):
    words = [OPCODE | 10 << 7 | top << 25 for top in range(128)]
    words += [OPCODE | 1 << bit for bit in range(15, 25)] + [OPCODE ^ 1 << 12, OPCODE ^ 1 << 13]
    program = assemble(tmp_path, ["first:", *(f".word {word}" for word in words)])
    events = bench_of(core).run_against_model(program)[0].events
    trapped = {
        words[(events[place - 1][1] - program.symbols["first"]) // 4]
        for place, event in enumerate(events)
        if event == ("trap", ILLEGAL)
    }
    defined = set(filter(TABLE.encodings[0].matches, words))
    assert len(defined) == 64
    assert set(words) - trapped == (defined if core is FENCE else set())


def test_it_takes_one_cycle_whatever_it_flushes(tmp_path):
    program = assemble(tmp_path, ["first: nop", *(line("a0", mask) for mask in range(64))])
    ends, first = bench_of(FENCE).run(program).end_cycles(), program.symbols["first"]
    assert ends[first + 4 * 64] - ends[first] == 64


FILLS_EVERYTHING = [
    "li a0, 0x300001; li a1, 0x9e3779b9; li a2, 7; sw a1, 0(a0); lw a3, 0(a0); divu a4, a1, a2",
    "beqz zero, 1f",
    line("a1", 63),
    "1:",
    *(line("a2", 1 << bit) for bit in range(6)),
    f"li a0, {FAULTY.start + 4}; lw a3, 0(a0)",
    line("a4", 63),  # must not clear the address before mtval has taken it
    f".word {OPCODE | 1 << 15}",
]


def test_an_interrupt_may_come_in_any_cycle(tmp_path):
    program, bench = assemble(tmp_path, FILLS_EVERYTHING), bench_of(FENCE)
    quiet, _ = bench.run_against_model(program)
    assert FAULTY.start + 4 in [done[-1] for done in quiet.of_kind("done")]
    interrupted = set()
    for cycle in range(quiet.end_cycles()[program.symbols["body"]], quiet.cycles[-1]):
        trace, _ = bench.run_against_model(program, irq_at=cycle)
        assert trace.registers()[10:15] == quiet.registers()[10:15]
        interrupted.add(tuple(trace.events))
    assert len(interrupted) > 10


def unheard(bit, assertion):
    wrong = f"flush[5:2] & ~4'd{1 << bit}"
    return Mutation(assertion, "leaklab_core", "(<<flush[5:2]>>)", wrong, assertion)


MUTATIONS = (
    Mutation(
        "a skipped fence flushes",
        "ise_fence",
        "is_fence && <<executes_i>>",
        "1'b1",
        "OnlyNamedResourcesAreFlushed",
    ),
    Mutation(
        "the resources reach the adder",
        "ise_fence",
        "is_fence ? <<6'b0>>",
        "instr_i[30:25]",
        "AddressIsFlushed",
    ),
    Mutation("a source field is free", "ise_fence", "<<instr_i[24:15]>>} ==", "10'b0"),
    unheard(1, "MisalignedLoadIsFlushed"),
    unheard(2, "MultiplierIsFlushed"),
    unheard(3, "DividerIsFlushed"),
)


@pytest.mark.long
def test_each_mutation_is_caught(tmp_path):
    program, bench = assemble(tmp_path, FILLS_EVERYTHING), bench_of(FENCE, mutations=MUTATIONS)
    bench.run_against_model(program)
    for number, mutation in enumerate(MUTATIONS, start=1):
        if mutation.assertion:
            assert mutation.assertion in bench.run(program, mutation=number).failed_assertions
        else:
            with pytest.raises(MismatchError):
                bench.run_against_model(program, mutation=number, assertions=0)


@pytest.mark.long
def test_the_proofs_assumption_leaves_room_for_a_bug(tmp_path):
    assert prove(FENCE, "leaklab_core", tmp_path, MUTATIONS[-1])[0] is not Outcome.PROVED


@pytest.fixture(scope="module")
def software(tmp_path_factory):
    folder = leaklab.export_rtl("fence", tmp_path_factory.mktemp("export")).folder
    assert "Connect `data_flush_o`" in (folder / "README.md").read_text()
    return folder / "software"


def test_the_macro_gives_the_specified_encodings_and_the_decoder_its_text(software, tmp_path):
    cases = list(product((("zero", 0), ("t6", 31)), range(64)))
    lines = [line(name, mask) for (name, _), mask in cases]
    text = "\n".join(['.include "fence.inc"'] * 2 + [*lines, ""])
    assert gcc(software, tmp_path / "all.s", text).stderr == ""
    assert words_of(tmp_path) == [OPCODE | rd << 7 | mask << 25 for (_, rd), mask in cases]
    assert [str(decode(word, 0)) for word in words_of(tmp_path)] == lines


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_the_header_gives_them_too(suffix, software, tmp_path):
    calls = "".join(f"fence_leak(FENCE_{name.upper()});" for name in (*RESOURCES, "everything"))
    text = f'#include "fence.h"\nvoid f(void) {{ {calls} }}\n'
    assert gcc(software, tmp_path / f"all.{suffix}", text, "-O1", *STRICT).stderr == ""
    assert words_of(tmp_path)[:-1] == [OPCODE | mask << 25 for mask in (1, 2, 4, 8, 16, 32, 63)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("bad.s", '.include "fence.inc"\nfence.leak a0, address, adder\n', "adder is not read_"),
        ("bad.s", '.include "fence.inc"\nfence.leak read_buffer\n', "illegal operands"),
        ("bad.c", '#include "fence.h"\nvoid f(void) { fence_leak(64); }\n', "FENCE_* constants"),
    ],
)
def test_both_reject(name, text, message, software, tmp_path):
    done = gcc(software, tmp_path / name, text)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
