"""Every authenticated cipher gives its answers with each compute extension, at each share count."""

from random import Random

import pytest

import leaklab
from leaklab.kernels.manifest.tables import read_manifest
from support.ciphers import CIPHERS, kernel_name, known_answers, run_in_emulator, run_on_host
from support.tiers import case

WITH_THEIR_OWN = [
    name for name, kernel in CIPHERS.items() if read_manifest(kernel.manifest).extension
]
VARIANTS = [
    (name, ext, shares)
    for name, kernel in CIPHERS.items()
    for ext in ("zbb", "zbkb", *(["custom"] if name in WITH_THEIR_OWN else []))
    for shares in kernel.supported_shares
]
# Each of these has code of its own, and together they use every custom instruction.
SAMPLE = [
    *((name, "custom", 1) for name in WITH_THEIR_OWN),
    ("ascon128", "zbkb", 2),
    ("elephant", "zbkb", 1),
    ("friet", "zbkb", 1),
    ("gift-cofb", "zbkb", 2),
    ("gift-cofb", "custom", 3),
    ("photon-beetle", "zbkb", 1),
    ("romulus-n", "custom", 2),
]


def known_answer(name, message, ad):
    return known_answers(name)[33 * message + ad]


@pytest.mark.parametrize(("name", "ext", "shares"), SAMPLE)
def test_a_known_answer_by_the_instructions_models(name, ext, shares):
    """This needs no core to be synthesised."""
    vector = known_answer(name, message=3, ad=0)
    outputs = run_in_emulator(name, shares, ext, vector.inputs(False), Random(shares))
    assert outputs == vector.outputs(False)


@pytest.mark.parametrize("step", [29, case(1, long=True)])
@pytest.mark.parametrize(("name", "shares"), [("ascon128", 2), ("ascon-aead128", 1), ("isap", 1)])
def test_ascons_interleaved_state_at_many_lengths(name, shares, step):
    flags, generator = ("-DMASKED_HAS_BITMANIP=1",), Random(0)
    for vector in known_answers(name)[::step]:
        for decrypts in (False, True):
            inputs = vector.inputs(decrypts)
            outputs = run_on_host(kernel_name(name, decrypts), shares, inputs, generator, flags)
            assert outputs == vector.outputs(decrypts)


@pytest.mark.long
@pytest.mark.parametrize(("name", "ext", "shares"), VARIANTS)
def test_known_answers_on_the_rtl(name, ext, shares):
    for decrypts, lengths in ((False, (21, 17)), (True, (5, 0))):
        vector = known_answer(name, *lengths)
        inputs = vector.inputs(decrypts)
        result = leaklab.run(kernel_name(name, decrypts), ext=ext, shares=shares, inputs=inputs)
        assert result.outputs == vector.outputs(decrypts)
