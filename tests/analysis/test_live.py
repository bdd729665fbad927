"""Higher orders, other designs and attacks on simulated kernels."""

import numpy as np
import pytest

import leaklab as api
from leaklab.reports.terminal import render
from support.cli import leaklab
from support.kernels import CLEAN_COPY, MASKED_AND, write_kernel
from support.synthetic import KEY

KEYED = (("key", "secret", 4), ("r", "random", 16), ("y", "output", 4), ("x", "secret", 4))
# Share 1 of a value overwrites share 0.
UNMASKS = "lw t3, 0({0})\n lw t3, 4({0})\n lw t1, 8(a1)\n"


def test_two_shares_pass_at_first_order_and_leak_in_pairs():
    assert api.check(MASKED_AND, "ise-area", traces=10_000).verdict == "no-leak-detected"
    outcome = leaklab(
        "check", MASKED_AND, "--build", "ise-area", "-n", "10k", "--order", 2, "--json"
    )
    found = outcome.json
    assert (outcome.code, found["order"], found["window"]) == (1, 2, 32)
    assert found["statistics"]["order-1"]["crossing_samples"] == 0
    assert any(0 < leak["cycle"] - (leak["paired_cycle"] or 1e9) <= 32 for leak in found["leaks"])


def test_three_shares_pass_at_second_order(tmp_path):
    body = "".join(f"lw t{k}, {4 * k}(a0)\n sw t{k}, {4 * k}(a2)\n" for k in range(3))
    kernel = write_kernel(tmp_path, body, shares=3)
    quiet = api.check(kernel, "ise-area", traces=20_000, order=2)
    assert quiet.verdict == "no-leak-detected"
    assert api.check(kernel, "plain", traces=20_000, order=2).verdict == "leak"


def test_live_and_stored_tests_agree(tmp_path):
    tests = {"order": 4, "window": 5, "chi_squared": True}
    live = api.check(MASKED_AND, "ise-area", traces=6000, **tests)
    api.simulate(MASKED_AND, "ise-area", traces=6000, output=tmp_path / "x.zarr")
    stored = api.ttest(tmp_path / "x.zarr", **tests)
    np.testing.assert_allclose(stored.t, live.t, atol=1e-6)
    assert stored.threshold == pytest.approx(live.threshold)
    assert stored.classic_verdict == live.classic_verdict == "leak"
    assert live.statistics["chi-squared"].crossing_samples > 0


@pytest.mark.parametrize(
    ("options", "sees"),
    [
        ({"design": "fixed-vs-fixed"}, {"a0", "a3"}),
        ({"design": "fixed-vs-random-key"}, {"a0"}),
        ({"specific": "x:1:4"}, {"a3"}),
        ({"specific": "y:0=00"}, {"a0"}),
    ],
)
def test_each_design_sees_what_it_varies(tmp_path, options, sees):
    for pointer in ("a0", "a3", None):
        body = (UNMASKS.format(pointer) if pointer else "") + CLEAN_COPY
        kernel = write_kernel(tmp_path / str(pointer), body, args=KEYED)
        result = api.check(kernel, traces=30_000, **options)
        assert result.verdict == ("leak" if pointer else "no-leak-detected")
        assert result.t_test == ("leak" if pointer in sees else "no-leak-detected"), pointer


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("check", "--design", "fixed-vs-random-key"), "input named 'key'"),
        (("check", "--design", "fixed"), "Unknown design"),
        (("check", "--specific", "aes-sbox:0:0"), "has no plaintexts"),
        (("compare", "--cpa"), "--cpa-target"),
        (("compare", "--cpa-target", "aes-sbox"), "has no keys"),
    ],
)
def test_refusals(arguments, message):
    outcome = leaklab(*arguments, MASKED_AND)
    assert outcome.code == 2
    assert message in outcome.err


@pytest.mark.long
def test_two_share_aes_on_the_extension_falls_to_second_order_only(tmp_path):
    path = tmp_path / "aes.zarr"
    api.simulate(
        "aes128", "ise-latency", output=path, traces=12_000, fixed_inputs=0, inputs={"key": KEY}
    )
    # The S-box of the first of ten rounds ends in this part of the trace.
    cycles = api.run("aes128", "ise-latency", inputs={"key": KEY, "plaintext": KEY}).cycles
    first = api.cpa(path, model="bits", samples=(0, cycles // 8))
    assert first.ranks[-1].parts_found <= 2
    assert first.ranks[-1].guessing_entropy > 64
    second = api.cpa(path, model="bits", samples=(cycles // 13, cycles // 9), order=2, window=8)
    assert second.key == KEY


def test_compare_attacks_each_build(tmp_path):
    """Ascon's first output word, in which one share overwrites the other. The nonce is held."""
    source = """
        typedef unsigned long long word;
        static word rotated(word x, int by) { return x >> by | x << (64 - by); }
        void kernel(const word* key, const word* nonce, volatile word* y) {
          for (int share = 0; share < 2; share++) {
            const word x = (key[2 * share] & nonce[1]) ^ (nonce[0] & (share - 1ll));
            y[1] = x ^ rotated(x, 19) ^ rotated(x, 28);
            y[share] = y[1];
          }
        }"""
    args = (("key", "secret", 16), ("nonce", "public", 16), ("y", "output", 8))
    kernel = write_kernel(tmp_path, c=source, args=args)
    result = api.compare(
        kernel, tmp_path / "r.html", traces=3000, cpa_target="ascon-init", prove=False
    )
    plain, protected = result.attacks["plain"], result.attacks["ise-latency"]
    assert list(result.attacks) == list(result.builds)
    assert plain.key[:8] == plain.known_key[:8]
    assert protected.key[:8] != protected.known_key[:8]
    for text in (result.report.read_text(), render(result)):
        assert f" of {len(plain.parts)} key parts recovered" in text
        assert "CPA on 3,000 simulated traces" in text
        assert "That one attack fails does not show that all would." in text
