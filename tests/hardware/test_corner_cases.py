"""The outcomes that docs/extension.md defines, against the model and against values given here."""

from itertools import product

import pytest

from hardware.rig.bench import bench_of
from hardware.rig.generator import SECURE
from hardware.rig.latency import example
from hardware.rig.memory_map import FAULTY
from hardware.rig.programs import STACK_TOP, assemble
from leaklab.core.configs import AREA, BASE, CORES, ISOLATED, LATENCY
from leaklab.kernels.isa.extensions import SEC

A0, A1, A2, A3 = range(10, 14)
DATA = 0x0030_0000
FETCH_FAULT, ILLEGAL, LOAD_FAULT, STORE_FAULT = 1, 2, 5, 7


def on(*cores):
    return pytest.mark.parametrize("core", cores, ids=lambda core: core.name)


extended, scrubbing = on(AREA, LATENCY, ISOLATED), on(AREA, ISOLATED)


def run(core, folder, lines, **settings):
    return bench_of(core).run_against_model(assemble(folder, lines), **settings)[0]


@on(*CORES.values())
def test_exactly_the_reserved_encodings_trap(core, tmp_path):
    fields = list(product((0x0B, 0x2B, 0x5B, 0x7B), range(8), range(128)))
    # rd is a2, and a0 and a1 are the sources.
    words = [top << 25 | 0xB5_0600 | funct3 << 12 | opcode for opcode, funct3, top in fields]
    lines = [f"li a0, {DATA}", "first:", *(f".word {word}" for word in words)]
    program = assemble(tmp_path, lines)
    events = bench_of(core).run_against_model(program)[0].events
    trapped = {
        fields[(events[place - 1][1] - program.symbols["first"]) // 4]
        for place, event in enumerate(events)
        if event == ("trap", ILLEGAL)
    }
    defined = {
        field
        for field, word in zip(fields, words, strict=True)
        if any(encoding.matches(word) for encoding in SEC.encodings)
    }
    assert len(defined) == 7 + 7 * 128
    assert trapped == set(fields) - (defined if core.extended else set())


@on(BASE, ISOLATED)
def test_bitwise_instructions_and_shifts_are_told_from_their_neighbours(core, tmp_path):
    """`isolated` decodes them itself. Most of these are illegal."""
    fields = product((0x13, 0x33), range(8), (0, 1, 2, 4, 8, 16, 32, 33, 48, 64, 127))
    words = [top << 25 | 0xB5_0500 | funct3 << 12 | opcode for opcode, funct3, top in fields]
    halves = [0x8101 | top << 10 | low << 2 for top, low in product(range(8), range(3, 32, 4))]
    halves += [0x0502 | top << 12 | low << 2 for top, low in product((0, 1), (0, 1, 31))]
    lines = ["li a1, 0x9e3779b9; li a2, 0xc3a5f00d"]
    for encoding in (*words, *(1 << 16 | half for half in halves)):  # a c.nop follows each half
        lines += ["mv a0, a2", f".word {encoding}"]
    traps = run(core, tmp_path, lines).of_kind("trap")
    assert traps == [(ILLEGAL,)] * (19 + 70 + 27)  # with an immediate, without, and compressed


@extended
@pytest.mark.parametrize("interrupts_are_on", [False, True])
def test_wfi_sleeps_between_two_secure_instructions(core, interrupts_are_on, tmp_path):
    lines = [f"li a0, {DATA}; li a1, 5", "" if interrupts_are_on else "csrci mstatus, 8"]
    lines += ["sec.sw a1, a0, 0, 0; sec.xori a2, a1, 3", "wfi", "woken: sec.lw a3, a0, 0, 0"]
    program = assemble(tmp_path, lines)
    trace, _ = bench_of(core).run_against_model(program, irq_at=200)
    assert trace.end_cycles()[program.symbols["woken"]] > 200
    assert trace.registers()[A2 : A3 + 1] == [6, 5]
    assert len(trace.of_kind("trap")) == interrupts_are_on


@pytest.mark.parametrize(("core", "traps"), [(BASE, 6), (AREA, 6), (LATENCY, 2), (ISOLATED, 6)])
def test_only_the_latency_core_has_seeds_and_only_four(core, traps, tmp_path):
    trace = run(core, tmp_path, [f"csrr a0, {number}" for number in range(0x7FF, 0x805)])
    assert trace.of_kind("trap") == [(ILLEGAL,)] * traps


@extended
@pytest.mark.parametrize("data_waits", [0, 2])
def test_an_interrupt_in_any_cycle_waits_for_the_instruction(core, data_waits, tmp_path):
    cases = [(name, DATA) for name in ("xor", "slli", "lw", "sw", "lbu", "sb")]
    cases += [(name, address) for name in ("lw", "sw") for address in (DATA + 1, FAULTY.start)]
    lines = ["li a1, 0x12345678"]
    for number, (name, address) in enumerate(cases):
        lines += [f"li a0, {address}", "nop", f"case{number}: {example(name)}", "mv a2, a0"]
    program, bench = assemble(tmp_path, lines), bench_of(core)
    quiet, _ = bench.run_against_model(program, data_waits=data_waits)
    ends = quiet.end_cycles()

    for number, (_, address) in enumerate(cases):
        pc = program.symbols[f"case{number}"]
        for cycle in range(ends[pc - 4] + 1, ends[pc] + 1):
            trace, _ = bench.run_against_model(program, data_waits=data_waits, irq_at=cycle)
            assert trace.registers() == quiet.registers()
            assert trace.end_cycles()[pc] == ends[pc]
            (place,) = (i for i, e in enumerate(trace.events) if e[0] == "trap" and e[1] >> 31)
            # A fault goes first, and the interrupt follows its handler.
            if address not in FAULTY:
                assert trace.events[place - 1][:2] == ("done", pc)


@extended
@pytest.mark.parametrize("lane", range(4))
def test_bytes_and_misaligned_words_read_back(core, lane, tmp_path):
    trace = run(
        core,
        tmp_path,
        [
            "li a0, 0x5eed5eed; csrw 0x802, a0" if core.has_seeds else "",
            f"li a0, {DATA}; li a1, 0x44332211",
            f"sec.sw a1, a0, {lane}, 2",
            f"sec.lbu a2, a0, {lane + 1}, 2",
            f"sec.sb a2, a0, {lane + 3}, 2",
            f"sec.lw a3, a0, {lane}, 2",
        ],
    )
    assert trace.registers()[A2 : A3 + 1] == [0x22, 0x2233_2211]


@extended
@pytest.mark.parametrize("data_waits", [0, 3])
def test_a_pointer_can_be_used_as_soon_as_it_is_loaded(core, data_waits, tmp_path):
    loads = ("sec.lw a0, a1, 0, 1", "lw a0, 4(a1)")
    uses = ("sec.lw a0, a0, 0, 1", "lw a0, 4(a0)", "sec.sw a0, a0, 0, 1", "sw a0, 4(a0)")
    lines = [f"li a1, {DATA}", "sec.sw a1, a1, 0, 1", "sw a1, 4(a1)"]
    for load, use in product(loads, uses):
        lines += ["li a0, 1", load, use, "add a2, a2, a0"]
    assert run(core, tmp_path, lines, data_waits=data_waits).registers()[A2] == 8 * DATA


@pytest.mark.parametrize(("core", "step"), [*product((AREA, ISOLATED), (1, 2, 3)), (LATENCY, 1)])
def test_a_load_that_fails_at_any_step_leaves_its_destination(core, step, tmp_path):
    trace = run(core, tmp_path, [f"li a0, {DATA}", "sec.lw a0, a0, 0, 0"], fail_every=step)
    assert trace.of_kind("trap") == [(LOAD_FAULT,)]
    assert trace.registers()[A0] == DATA


@scrubbing
def test_a_store_is_not_made_if_its_scrub_fails(core, tmp_path):
    trace = run(core, tmp_path, [f"li a0, {DATA}", "sec.sw a0, a0, 0, 0"], fail_every=1)
    assert trace.of_kind("trap") == [(STORE_FAULT,)]
    assert trace.of_kind("write") == [(DATA, 15, 0, 1)]


@scrubbing
def test_a_scrubbed_load_needs_a_stack(core, tmp_path):
    lines = [f"li sp, {FAULTY.start + 16}; li a0, {DATA}", "sec.lw a1, a0, 8, 0", "csrr a2, mtval"]
    trace = run(core, tmp_path, lines)
    assert trace.of_kind("trap") == [(LOAD_FAULT,)]
    assert trace.registers()[A1 : A2 + 1] == [0, DATA + 8]


@scrubbing
def test_a_scrubbed_load_clears_the_word_below_sp(core, tmp_path):
    lines = [f"li a0, {STACK_TOP - 4}", "sw a0, 0(a0)", "sec.lw a0, a0, 0, 0"]
    assert run(core, tmp_path, lines).registers()[A0] == 0


def test_masked_data_needs_its_own_seed(tmp_path):
    lines = [
        f"li a0, {DATA}; csrwi 0x801, 1; sec.sw a0, a0, 0, 1",
        "sec.lw a1, a0, 0, 1; sec.lw a2, a0, 0, 0; lw a3, 0(a0)",
    ]
    registers = run(LATENCY, tmp_path, lines).registers()
    assert [registers[number] == DATA for number in (A1, A2, A3)] == [True, False, False]


@extended
def test_an_instruction_whose_fetch_failed_has_no_effect(core, tmp_path):
    ordinary = [example(name, secure=False) for name in ("xori", "slli", "add", "lw", "sw")]
    for line in (*map(example, SECURE), *ordinary):
        program = assemble(tmp_path, [f"li a0, {DATA}", f"victim: {line}"])
        trace, _ = bench_of(core).run_against_model(program, unfetchable=program.symbols["victim"])
        assert trace.of_kind("trap") == [(FETCH_FAULT,)]
        assert trace.registers()[A0] == DATA
        assert not trace.of_kind("read") + trace.of_kind("write")
