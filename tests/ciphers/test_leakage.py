"""What the suite claims, for a few ciphers and few traces. `make results` has the rest."""

import pytest

import leaklab
from leaklab.kernels.manifest.catalogue import find_kernel
from support.tiers import case

KEY = {"key": bytes(16)}


@pytest.mark.parametrize(
    ("kernel", "build", "verdict"),
    [
        ("tinyjambu", "plain", "leak"),
        ("tinyjambu", "ise-latency", "no-leak-detected"),
        case("tinyjambu-decrypt", "ise-area", "no-leak-detected", long=True),
    ],
)
def test_verdicts(kernel, build, verdict):
    result = leaklab.check(kernel, build, model="overwrite", traces=4000)
    assert (result.verdict, result.constant_time, result.reference_checked) == (verdict, True, True)


def test_two_shares_of_ascon_take_under_300_cycles_a_byte():
    result = leaklab.run("ascon128", inputs=KEY | {"message": bytes(1024)}, engine="verilator")
    assert result.matches_reference
    assert result.cycles < 300 * 1024


def test_a_leak_in_a_header_is_given_that_headers_line():
    folder = find_kernel("ascon128").folder
    result = leaklab.check(
        "ascon128", inputs={"ad": "", "message": ""}, model="overwrite", prove=False, traces=2000
    )
    places = {tuple(leak.source.split(":")) for leak in result.leaks}
    assert "ascon.h" in {file for file, _ in places}
    assert all(int(line) <= (folder / file).read_text().count("\n") for file, line in places)
