"""The mask is standard Keccak, with the fewest rounds that hide neighbouring shares."""

import hashlib
import random
import re

import pytest

from hardware.rig.keccak import keccak_p, mask
from hardware.rig.masks import ROUNDS, check_with_rounds, neighbours_kernel, rtl_masks
from leaklab._cache import package_path
from leaklab.core.configs import LATENCY

DISTANCES = (4, 8, 12, 16, 32, 64)


@pytest.mark.parametrize("message", [b"", b"abc", bytes(range(135))])
def test_the_software_keccak_gives_sha3_at_full_width(message):
    padded = int.from_bytes(message + b"\x06", "little") | 1 << 8 * 136 - 1
    digest = keccak_p(padded, 1600, 24).to_bytes(200, "little")[:32]
    assert digest == hashlib.sha3_256(message).digest()


def test_the_rtl_is_keccak_p():
    draw = random.Random(0).getrandbits
    cases = [(0, 0), (2**32 - 1, 2**32 - 1), *((draw(32), draw(32)) for _ in range(200))]
    cases += [pair for bit in range(32) for pair in ((1 << bit, 0), (0, 1 << bit))]
    assert rtl_masks(cases) == [
        {rounds: mask(*case, rounds) for rounds in ROUNDS} for case in cases
    ]


def test_ordinary_accesses_get_no_mask():
    assert rtl_masks([(0x1234_5678, 0x0010_0000)], enable=False) == [dict.fromkeys(ROUNDS, 0)]


def test_the_rtl_defaults_to_the_rounds_that_the_lab_simulates():
    sources = "".join(path.read_text() for path in package_path("core").glob("*/*.sv"))
    defaults = re.findall(r"parameter int unsigned +\w*Rounds += (\d+)", sources)
    assert defaults == [str(LATENCY.mask_rounds)] * 6


@pytest.mark.long
def test_a_round_fewer_leaks_through_both_buffers(tmp_path):
    kernel = neighbours_kernel(tmp_path, DISTANCES)
    result = check_with_rounds(kernel, LATENCY.mask_rounds - 1, traces=100_000)
    assert result.verdict == "leak"
    assert {leak.signal for leak in result.leaks} == {"read buffer", "write buffer"}


def test_the_default_rounds_hide_neighbours(tmp_path):
    kernel = neighbours_kernel(tmp_path, DISTANCES)
    result = check_with_rounds(kernel, LATENCY.mask_rounds, traces=2_000_000)
    assert result.verdict == "no-leak-detected"
