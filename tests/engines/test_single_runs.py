"""Which engine makes the one run that a build needs."""

import pytest

from leaklab import ToolError
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim import building, circuit, verilator
from leaklab.sim.source import example_inputs
from support.kernels import MASKED_AND


@pytest.fixture
def runs(monkeypatch):
    """The engine of each run, in order."""
    seen = []

    def note(name, engine):
        execute = engine.execute
        monkeypatch.setattr(engine, "execute", lambda *given: seen.append(name) or execute(*given))

    note("sliced", circuit)
    note("verilator", verilator)
    monkeypatch.setattr(building, "_long_programs", set())
    done = circuit._Job.done  # a run from the cache is never too long
    monkeypatch.setattr(circuit._Job, "done", lambda job, watch, keep: done(job, watch, keep=False))
    return seen


def outputs():
    image = compile_kernel(find_kernel(MASKED_AND))
    return building.execute(image, "sliced", example_inputs(image)).outputs


def test_a_long_program_goes_to_verilator_and_is_tried_only_once(runs, monkeypatch):
    short = outputs()
    assert runs == ["sliced"]
    monkeypatch.setattr(building, "_CYCLES_WORTH_VERILATOR", 5)
    assert outputs() == outputs() == short
    assert runs[1:] == ["sliced", "verilator", "verilator"]


def test_without_verilator_it_runs_all_the_same(runs, monkeypatch):
    def missing(*_):
        raise ToolError("Verilator is not installed.")

    short = outputs()
    monkeypatch.setattr(building, "_CYCLES_WORTH_VERILATOR", 5)
    monkeypatch.setattr(verilator, "execute", missing)
    assert outputs() == short
    assert runs == ["sliced"] * 3
