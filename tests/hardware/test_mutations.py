"""The assertions and the model catch deliberate bugs, and stay quiet without them."""

import pytest

from hardware.rig.bench import MismatchError, bench_of
from hardware.rig.generator import random_program
from hardware.rig.mutations import MUTATIONS
from hardware.rig.programs import assemble
from hardware.rig.random_programs import conditions
from leaklab.core.configs import CORES
from support.tiers import case

# Slow buses, bus errors and interrupts.
SEED = 15
MOST_CYCLES = 15_000
# Its mutants take a build of their own.
MARKS = {"isolated": pytest.mark.long}
CASES = [
    pytest.param(core, number, mutation, id=mutation.name, marks=MARKS.get(core, ()))
    for core, mutations in MUTATIONS.items()
    for number, mutation in enumerate(mutations, start=1)
]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    reserved = ".insn r 0x5b, 2, 0, t0, t1, t2"
    lines = [*random_program(SEED), reserved, "li t0, -8; srai t0, t0, 1"]
    return assemble(tmp_path_factory.mktemp("mutations"), lines)


def mutants(core):
    return bench_of(CORES[core], mutations=MUTATIONS[core])


def test_every_mutation_still_fits_the_rtl(tmp_path):
    for core, mutations in MUTATIONS.items():
        CORES[core].sources.stage(tmp_path)
        for mutation in mutations:
            mutation.apply(tmp_path, when="mutated")
            assert "mutated ?" in (tmp_path / f"leaklab/{mutation.module}.sv").read_text()


@pytest.mark.parametrize("core", [case(core, long=core in MARKS) for core in MUTATIONS])
def test_nothing_fires_while_no_mutation_is_chosen(core, program):
    trace, _ = mutants(core).run_against_model(program, **conditions(SEED), max_cycles=MOST_CYCLES)
    assert trace.of_kind("halt") == [(1,)]


@pytest.mark.parametrize(("core", "number", "mutation"), CASES)
def test_the_mutation_is_caught(core, number, mutation, program):
    settings = {**conditions(SEED), "mutation": number, "max_cycles": MOST_CYCLES}
    if mutation.assertion:
        assert mutation.assertion in mutants(core).run(program, **settings).failed_assertions
    else:
        with pytest.raises(MismatchError):
            mutants(core).run_against_model(program, **settings, assertions=0)
