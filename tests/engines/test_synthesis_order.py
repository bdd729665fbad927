"""A comparison synthesises the cores that the cache lacks side by side."""

import threading

import pytest

import leaklab
from leaklab.core.configs import AREA, BASE
from leaklab.sim import hardware
from support.kernels import MASKED_AND


class SynthesisedError(Exception):
    pass


def test_only_missing_cores_count_and_each_once(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAKLAB_CACHE_DIR", str(tmp_path))
    assert hardware.unsynthesised([BASE, AREA, BASE]) == [BASE, AREA]
    hardware.cached("netlist", [hardware.netlist_key(BASE)], lambda _entry: None)
    assert hardware.unsynthesised([BASE, AREA, BASE]) == [AREA]


def test_all_run_at_once_after_yosys_has_compiled_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAKLAB_CACHE_DIR", str(tmp_path))
    compiled, both = threading.Event(), threading.Barrier(4, timeout=30)

    def synthesise(*_arguments):
        assert compiled.is_set()
        both.wait()
        raise SynthesisedError

    monkeypatch.setattr(hardware, "compile_yosys", compiled.set)
    monkeypatch.setattr(hardware, "synthesise", synthesise)
    with pytest.raises(SynthesisedError):
        leaklab.compare(MASKED_AND, jobs=4)
