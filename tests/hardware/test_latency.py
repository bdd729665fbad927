"""Table 9.4 of the thesis, for each instruction."""

import pytest

from hardware.rig.generator import SECURE, SECURE_LOAD, SECURE_STORE
from hardware.rig.latency import measure_cycles
from leaklab.core.configs import CORES


@pytest.mark.parametrize(
    ("core", "secure", "alu", "load", "store"),
    [
        ("base", False, 1, 2, 2),
        ("latency", False, 1, 2, 2),
        ("area", False, 1, 2, 2),
        ("isolated", False, 1, 2, 2),
        ("latency", True, 1, 2, 2),
        ("area", True, 2, 6, 4),
        ("isolated", True, 3, 7, 4),
    ],
)
def test_cycles(core, secure, alu, load, store, tmp_path):
    expected = {
        name: {load if name in SECURE_LOAD else store if name in SECURE_STORE else alu}
        for name in SECURE
    }
    assert measure_cycles(CORES[core], secure, tmp_path) == expected
