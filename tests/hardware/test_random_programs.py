"""Random programs match the model, instruction by instruction and access by access."""

from dataclasses import replace

import pytest

from hardware.rig.bench import bench_of
from hardware.rig.random_programs import required_cases, run_programs
from leaklab.core.configs import AREA, BASE, ISOLATED, LATENCY, Bus, Registers
from support.tiers import case


@pytest.mark.parametrize(
    "core", [case(AREA, long=True), LATENCY, ISOLATED], ids=lambda core: core.name
)
def test_the_rtl_matches_the_model_in_every_required_case(core, tmp_path):
    reached, _ = run_programs(bench_of(core), range(80), tmp_path)
    assert required_cases(core) - reached.keys() == set()


def test_a_few_programs_match_and_are_not_enough_for_the_coverage_check(tmp_path):
    reached, _ = run_programs(bench_of(AREA), range(16), tmp_path)
    assert required_cases(AREA) - reached.keys()


def test_the_model_matches_unmodified_ibex(tmp_path):
    reached, compared = run_programs(bench_of(BASE), range(11, 16), tmp_path)
    assert compared > 10_000
    assert not any(case[0] == "aliasing" for case in reached), "every sec.* traps"


@pytest.mark.long
@pytest.mark.parametrize("core", [AREA, LATENCY, ISOLATED], ids=lambda core: core.name)
def test_the_cores_with_class_1_alone_match_the_model(core, tmp_path):
    reached, _ = run_programs(bench_of(core, memory_ops=False), range(11, 16), tmp_path)
    ran = {case[1] for case in reached if case[0] == "aliasing"}
    assert ran == {"and", "or", "xor", "add", "sub", "sll", "srl"}


@pytest.mark.parametrize(
    ("registers", "bus", "isolated"),
    [
        case(Registers.RENAMED, Bus.SCRUBBED, True, long=False),
        case(Registers.CLEARED, Bus.MASKED, True, long=True),
        case(Registers.PLAIN, Bus.SCRUBBED, False, long=True),
        case(Registers.PLAIN, Bus.MASKED, False, long=True),
    ],
)
def test_the_parts_of_a_core_are_independent(registers, bus, isolated, tmp_path):
    core = replace(AREA, name="mixed", registers=registers, bus=bus, isolates_operands=isolated)
    reached, _ = run_programs(bench_of(core), range(11, 16), tmp_path)
    assert {"xor", "lw", "sw"} <= {case[1] for case in reached if case[0] == "aliasing"}
