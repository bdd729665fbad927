"""One masked round with its cipher's own instructions, under the models that see wires."""

import pytest

import leaklab
from support.kernels import ROOT, write_kernel

_SOURCE = """#include "{folder}/{file}"
void kernel(const uint32_t* x, const uint32_t* randomness, uint32_t* y) {{
  masked_randomness fresh = {{randomness}};
  masked_word s[{words}];
  MASKED_UNROLL for (int w = 0; w < {words}; w++) s[w] = masked_load(x, {words}, w);
  {round};
  MASKED_UNROLL for (int w = 0; w < {words}; w++) masked_store(y, {words}, w, s[w]);
  (void)fresh;
}}
"""
# For each extension: the file, the words of the state and of randomness, and the round.
ROUNDS = {
    "ascon": ("ascon128/ascon.h", 10, 10, "ascon_round((ascon_state*)s, 0x4b, &fresh)"),
    "sparkle": ("schwaemm/sparkle.h", 12, 1, "sparkle_linear_layer(s)"),
    "tinyjambu": (
        "tinyjambu/tinyjambu.c",
        4,
        1,
        "s[0] = add_complement(s[0], masked_and_quick(tap(s, 70), tap(s, 85), &fresh));"
        "s[0] = masked_xor(masked_xor(s[0], tap(s, 47)), tap(s, 91))",
    ),
    "xoodyak": (
        "xoodyak/xoodyak.c",
        12,
        12,
        "mix_share(s, 0); mix_share(s, 1); substitute(s, &fresh)",
    ),
}

pytestmark = [pytest.mark.long, pytest.mark.parametrize("extension", ROUNDS)]


@pytest.fixture
def kernel(extension, tmp_path):
    file, words, random_words, text = ROUNDS[extension]
    source = _SOURCE.format(folder=ROOT / "kernels/masked", file=file, words=words, round=text)
    args = [
        ("x", "secret", 4 * words),
        ("r", "random", 4 * random_words),
        ("y", "output", 4 * words),
    ]
    extra = f'extension = "{extension}"\next = "custom"\ncflags = ["-fno-strict-aliasing"]'
    return write_kernel(tmp_path, c=source, args=args, extra=extra, model=None)


def test_the_isolated_core_keeps_its_proof_under_glitches(kernel):
    assert leaklab.prove(kernel, "ise-isolated", model="glitch", jobs=1).verdict == "proved"


def test_harden_mends_what_leaks_under_datapath(kernel, tmp_path):
    assert leaklab.prove(kernel, "ise-latency", model="datapath", jobs=1).verdict == "leak"
    options = {"model": "datapath", "jobs": 1}
    hardened = leaklab.harden(
        kernel, "ise-latency", output=tmp_path / "out", traces=4000, **options
    )
    assert leaklab.prove(hardened.manifest, "ise-latency", **options).verdict == "proved"
