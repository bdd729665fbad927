"""Each described core is RISC-V in the lab's SoC, as the engines run it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from hardware.rig import compliance
from hardware.rig.model import Model
from hardware.rig.programs import build
from leaklab.core.configs import BASE
from leaklab.core.described.description import SHIPPED
from leaklab.core.ram import Ram, banks_of
from leaklab.core.timeline import Timeline
from leaklab.sim.cores.bench import Bench
from leaklab.sim.cores.finding import find_core

pytestmark = pytest.mark.long

MACROS = compliance.RISCV_TESTS["rv32ui-add"].parents[1] / "macros/scalar"
UNPRIVILEGED = [name for name in compliance.RISCV_TESTS if not name.startswith("rv32mi")]
MACHINE_MODE = [name for name in compliance.RISCV_TESTS if name.startswith("rv32mi")]
# PicoRV32 has no fence.i, no CSRs and no exceptions.
NOT_IN = {"picorv32": {"rv32ui-fence_i", "C-cebreak-01", *MACHINE_MODE}}
# Ibex has neither tselect nor cycle, as in hardware/test_compliance.py.
FAILS = {"ibex-3stage": {"rv32mi-breakpoint", "rv32mi-zicntr"}}


@pytest.fixture(scope="module")
def benches():
    return {name: Bench(find_core(name)) for name in SHIPPED}


def applying(benches, test):
    return {name: bench for name, bench in benches.items() if test not in NOT_IN.get(name, ())}


def words_of(program):
    return np.frombuffer(program.image + bytes(-len(program.image) % 4), "<u4").copy()


def finished(bench, program):
    """The SoC once the trigger is high, or None if it halts or never gets there."""
    _, soc = bench.start(words_of(program))
    for _ in range(1000):
        soc.advance(500)
        last = Timeline(soc.timeline()[-1:])
        if last.halted or last.trigger[0]:
            return None if last.halted else soc
    return None


def bare(source, folder):
    return build(
        folder, source, f"-I{Path(__file__).with_name('bare')}", f"-I{MACROS}", extensions="im"
    )


@pytest.mark.parametrize("name", UNPRIVILEGED)
def test_riscv_test(benches, name, tmp_path):
    program = bare(compliance.RISCV_TESTS[name], tmp_path)
    assert [
        core for core, bench in applying(benches, name).items() if not finished(bench, program)
    ] == []


def test_a_wrong_expectation_fails(benches, tmp_path):
    source = tmp_path / "wrong.S"
    source.write_text(
        '#include "riscv_test.h"\n#include "test_macros.h"\nRVTEST_CODE_BEGIN\n'
        "TEST_RR_OP(2, add, 3, 1, 1)\nTEST_PASSFAIL\n"
    )
    program = bare(source, tmp_path)
    assert not any(finished(bench, program) for bench in benches.values())


@pytest.mark.parametrize("name", MACHINE_MODE)
def test_machine_mode(benches, name, tmp_path):
    """A failure writes other odd numbers than 1 to the trigger's register."""
    words = words_of(compliance.build_riscv_test(compliance.RISCV_TESTS[name], tmp_path))
    for core, bench in applying(benches, name).items():
        seen = bench.observe(words, 2500)
        written = seen.stored[np.flatnonzero(seen.timeline.trigger)[:1] - 1].tolist()
        assert (written == [1]) != (name in FAILS.get(core, ())), (core, written)


@pytest.mark.parametrize("name", compliance.ARCHITECTURAL_TESTS)
def test_architectural_test(benches, name, tmp_path):
    program = compliance.build_architectural_test(name, tmp_path)
    addresses = range(program.symbols["begin_signature"], program.symbols["end_signature"])
    model = Model(program.image, BASE)
    assert model.run().status == 1
    signature = [model.word(address) for address in addresses[::4]]
    # The test of jal spans more than the mebibyte that a kernel gets.
    banks = tuple(sorted(banks_of(range(BASE.boot_address, addresses.stop))))
    if len(banks) > 1:
        benches = {core: Bench(replace(find_core(core), other_banks=banks)) for core in benches}
    for core, bench in applying(benches, name).items():
        soc = finished(bench, program)
        assert soc, core
        bits = soc.read_bytes(Ram(banks).offsets(addresses)).astype(np.uint8)
        assert np.packbits(bits, bitorder="little").view("<u4").tolist() == signature, core
