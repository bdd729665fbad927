"""Captures from the virtual board, and reads the sets back."""

import shutil
from unittest import mock

import numpy as np

import leaklab
from leaklab import _files
from leaklab.capture import boards, library, rig
from leaklab.capture.virtual.fault_injector import FaultInjector
from leaklab.capture.virtual.scope import Analogue, VirtualScope
from leaklab.core.configs import BASE
from leaklab.sim.models import overwrite
from support.kernels import MASKED_AND

# The firmware clears the stack before each trace, and every cycle of that is simulated.
SMALL_STACK = "stack_bytes = 64"
CAPTURE = ("capture", "--board", "virtual")


def small_and(folder):
    shutil.copytree(MASKED_AND.parent, folder)
    (folder / "kernel.toml").write_text(f"{SMALL_STACK}\n{MASKED_AND.read_text()}")
    return folder / "kernel.toml"


def exactly(kernel, path, traces=40, *, build="plain", board="virtual", setup=(), **options):
    """With no noise, jitter or control, so that the same capture gives the same samples."""
    chosen = {"gain": 25.0, "control_traces": 0, **dict(setup)}
    if board == "virtual":
        chosen, options = {"jitter": 0.0, **chosen}, {"noise": 0.0, **options}
    setup = leaklab.BoardOptions(**chosen)
    return leaklab.acquire(
        kernel, build, board=board, output=path, traces=traces, setup=setup, **options
    )


def contents(path):
    with _files.open_set(path) as stored:
        return stored.batch(range(len(stored)))


def provenance(path):
    with _files.open_set(path) as stored:
        return stored.provenance


def assert_same_records(path, expected, count=None):
    found = contents(path)
    rows = slice(count)
    assert np.array_equal(found.classes, expected.classes[rows])
    assert np.array_equal(found.samples, expected.samples[rows])
    for ours, theirs in ((found.inputs, expected.inputs), (found.outputs, expected.outputs)):
        assert ours.keys() == theirs.keys()
        assert all(np.array_equal(ours[name], theirs[name][rows]) for name in ours)


def machine_with(bit_cycles=boards.SIMULATED.bit_cycles, core=BASE):
    with mock.patch.object(boards, "SIMULATED", mock.Mock(bit_cycles=bit_cycles)):
        return rig.virtual_machine(core, overwrite.MODEL)


def quiet_scope(machine, model="husky", faults=(), divider=1, noise=0.0):
    return VirtualScope(
        machine, model, Analogue(noise, 0.0, (0,)), FaultInjector(dict(faults)), divider
    )


def plug_in(monkeypatch, scope):
    """Puts a scope where the library would find a real one."""
    monkeypatch.setattr(library.chipwhisperer(), "scope", lambda sn: scope)
    return scope
