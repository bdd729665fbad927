"""Every authenticated cipher in the catalogue: its reference, its C on the host, and the RTL."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leaklab
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.reference import reference_function
from support.ciphers import (
    CIPHERS,
    Vector,
    answers_file,
    kernel_name,
    known_answers,
    references_answer,
    run_on_host,
)
from support.kernels import BUILDS
from support.tiers import case, in_turns

each_cipher = pytest.mark.parametrize("name", CIPHERS)
# Every seventh vector has each length of the message and of ad, four times or more.
each_step = pytest.mark.parametrize("step", [7, case(1, long=True)])
ON_THE_HOST = [
    # The ciphers take turns with one share and with three.
    case(name, shares, long=shares not in (2, 3 if number % 2 else 1))
    for number, (name, kernel) in enumerate(CIPHERS.items())
    for shares in kernel.supported_shares
]


def references(name):
    return [
        reference_function(find_kernel(kernel_name(name, decrypts))) for decrypts in (False, True)
    ]


@each_step
@each_cipher
def test_the_reference(name, step):
    if answers_file(name) is None:
        pytest.skip("its known answers are neither in its folder nor in ../shared/data/kat")
    (encrypt, decrypt), vectors = references(name), known_answers(name)
    assert len(vectors) == 1089
    for vector in vectors[::step]:
        assert encrypt(**vector.inputs(False)) == vector.ciphertext
    for bit, vector in enumerate(vectors[::34]):  # each length of the message and of ad
        assert decrypt(**vector.inputs(True)) == vector.outputs(True)
        assert decrypt(**vector.forged(5 * bit).inputs(True)) == vector.rejection


@each_step
@pytest.mark.parametrize(("name", "shares"), ON_THE_HOST)
def test_the_c_on_the_host(name, shares, step):
    generator, vectors = Random(shares), known_answers(name)

    def run(vector, decrypts):
        return run_on_host(kernel_name(name, decrypts), shares, vector.inputs(decrypts), generator)

    for vector in vectors[::step]:
        assert run(vector, False) == vector.outputs(False)
        assert run(vector, True) == vector.outputs(True)
    # Every bit of the tag, and some bits of all else.
    for bit in range(8 * len(vectors[0].ciphertext)):
        vector = vectors[8 * bit % len(vectors)]
        assert run(vector.forged(bit), True) == vector.rejection
    for part in ("key", "nonce", "ad", "ciphertext"):
        for bit in (0, 77, -1):
            assert run(vectors[-1].forged(bit, part), True) == vectors[-1].rejection


@pytest.mark.parametrize(("name", "shares"), ON_THE_HOST)
def test_any_key_and_longer_inputs(name, shares):
    """The known answers all have one key and one nonce, and at most 32 bytes."""
    encrypt, _ = references(name)
    sizes = {argument.name: argument.size for argument in CIPHERS[name].inputs}

    @settings(max_examples=4)
    @given(st.integers(0, 300), st.integers(0, 300), st.integers(0, 2**32))
    def agree(ad, message, seed):
        generator = Random(seed)
        lengths = sizes | {"ad": ad, "message": message}
        inputs = {key: generator.randbytes(length) for key, length in lengths.items()}
        vector = Vector(**inputs, ciphertext=encrypt(**inputs))
        for decrypts in (False, True):
            outputs = run_on_host(
                kernel_name(name, decrypts), shares, vector.inputs(decrypts), generator
            )
            assert outputs == vector.outputs(decrypts)

    agree()


def on_the_rtl(name, build, vector, decrypts):
    inputs = vector.inputs(decrypts)
    return leaklab.run(kernel_name(name, decrypts), build, inputs=inputs, engine="verilator")


@pytest.mark.parametrize(("name", "build"), in_turns(CIPHERS, BUILDS, first=2))
def test_encryption_on_the_rtl(name, build):
    vector = references_answer(name, message=5, ad=2)
    assert on_the_rtl(name, build, vector, False).outputs == vector.outputs(False)


# The check of the tag is common to all, so every other cipher waits for the long run.
@pytest.mark.parametrize(
    ("name", "build"),
    [
        *in_turns(list(CIPHERS)[::2], BUILDS),
        *(case(name, build, long=True) for name in list(CIPHERS)[1::2] for build in BUILDS),
    ],
)
def test_decryption_takes_as_long_for_a_forged_tag(name, build):
    vector = references_answer(name, message=6, ad=0)
    good, forged = (on_the_rtl(name, build, case, True) for case in (vector, vector.forged(0)))
    assert (good.outputs, forged.outputs) == (vector.outputs(True), vector.rejection)
    assert good.cycles == forged.cycles
