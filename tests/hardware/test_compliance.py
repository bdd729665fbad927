"""The extended cores are still RISC-V."""

import pytest

from hardware.rig import compliance
from hardware.rig.bench import bench_of
from hardware.rig.model import Model
from leaklab.core.configs import BASE, CORES
from support.tiers import every

PASSED = [(1,)]

# Each traps at its first case, number 2, on a CSR that this Ibex lacks: tselect, and cycle.
FAILS_ON_IBEX = {"rv32mi-breakpoint": 2, "rv32mi-zicntr": 2}


def test_the_suites_are_complete():
    assert (len(compliance.RISCV_TESTS), len(compliance.ARCHITECTURAL_TESTS)) == (62, 74)


@pytest.mark.parametrize("name", compliance.RISCV_TESTS)
def test_riscv_test(name, tmp_path):
    program = compliance.build_riscv_test(compliance.RISCV_TESTS[name], tmp_path)
    for core in CORES.values():
        trace = bench_of(core).run(program, max_cycles=20_000)
        assert not trace.failed_assertions
        if name in FAILS_ON_IBEX:
            assert trace.of_kind("halt") not in ([], PASSED), core.name
            assert trace.registers()[3] == FAILS_ON_IBEX[name], core.name
        else:
            assert trace.of_kind("halt") == PASSED, (core.name, trace.registers()[3])
    # The model judges everything else, so it sits these tests too.
    if not name.startswith("rv32mi"):
        assert Model(program.image, BASE).run().status == 1


def test_a_wrong_expectation_fails_a_riscv_test(tmp_path):
    source = tmp_path / "wrong.S"
    source.write_text(
        '#include "riscv_test.h"\n#include "test_macros.h"\nRVTEST_RV32U\nRVTEST_CODE_BEGIN\n'
        "TEST_RR_OP(2, add, 3, 1, 1)\nTEST_PASSFAIL\nRVTEST_CODE_END\n"
        ".data\nRVTEST_DATA_BEGIN\nRVTEST_DATA_END\n"
    )
    trace = bench_of(BASE).run(compliance.build_riscv_test(source, tmp_path))
    assert trace.of_kind("halt") not in ([], PASSED)


@pytest.mark.parametrize("name", every(15, compliance.ARCHITECTURAL_TESTS))
def test_architectural_test(name, tmp_path):
    """The package has no reference signatures, so the model gives them.

    The riscv-tests above already run every instruction on every core.
    """
    program = compliance.build_architectural_test(name, tmp_path)
    start, stop = program.symbols["begin_signature"], program.symbols["end_signature"]
    model = Model(program.image, BASE)
    blank = [(model.word(address),) for address in range(start, stop, 4)]
    assert model.run().status == 1
    signature = [(model.word(address),) for address in range(start, stop, 4)]
    assert signature != blank
    for core in CORES.values():
        trace = bench_of(core).run(program, verbose=0, dump_from=start, dump_to=stop)
        assert not trace.failed_assertions
        assert trace.of_kind("halt") == PASSED, core.name
        assert trace.of_kind("memory") == signature, core.name
