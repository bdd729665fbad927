"""ML-KEM's decapsulation: its reference, its C on the host, and the RTL."""

import numpy as np
import pytest

import leaklab
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.reference import load_reference
from leaklab.sim.designs import design_for
from support import cli
from support.gadgets import host_library
from support.lattice import MLKEM, WYCHEPROOF, known_answers, require_right_with_fresh_masks
from support.tiers import case, in_turns

Q = 3329
needs_answers = pytest.mark.skipif(
    not WYCHEPROOF.is_dir(), reason="Wycheproof's files are not in ../shared/data/kat"
)


def on_host(kernel, inputs, random):
    source = kernel.folder / kernel.sources[0]
    function = host_library(source, kernel.shares, *kernel.flags, "-Og").mlkem_decapsulate
    values, buffers = kernel.parse_inputs(inputs), []
    for argument in kernel.arguments:
        kind, bound = (np.uint16, Q) if argument.within else (np.uint8, 256)
        words = argument.size // np.dtype(kind).itemsize
        shares = random.integers(bound, size=(argument.shares, words), dtype=kind)
        if argument.is_input:
            value = np.frombuffer(values[argument.name], kind).copy()
            shares[0] = argument.sharing.split(value, shares[1:])
        buffers.append(shares)
    function(*(buffer.ctypes for buffer in buffers))
    return np.bitwise_xor.reduce(buffers[-1]).tobytes()


@needs_answers
@pytest.mark.parametrize("name", MLKEM)
def test_the_reference_gives_every_known_answer_and_bad_inputs_are_refused(name):
    kernel = find_kernel(name)
    reference, vectors = load_reference(kernel), known_answers(name)
    assert len(vectors) >= 193
    for vector in vectors:
        if vector.shared_secret:
            assert reference(vector.inputs) == {"shared_secret": vector.shared_secret}
        else:
            with pytest.raises(leaklab.InputError, match=r"The input '(dk|ciphertext)'"):
                kernel.parse_inputs(vector.inputs)


@needs_answers
@pytest.mark.parametrize(("name", "shares"), in_turns(MLKEM, (3, 2, 1)))
def test_the_c_gives_every_known_answer(name, shares):
    kernel, random = find_kernel(name, shares), np.random.default_rng(shares)
    for vector in known_answers(name):
        if vector.shared_secret:
            assert on_host(kernel, vector.inputs, random) == vector.shared_secret


@pytest.mark.parametrize(("name", "shares"), in_turns(MLKEM, (3, 2, 1)))
def test_the_least_change_of_any_part_is_rejected(name, shares):
    kernel, random = find_kernel(name, shares), np.random.default_rng(shares)
    reference, right = load_reference(kernel), kernel.examples["ciphertext"]
    accepted = on_host(kernel, kernel.examples, random)
    assert {"shared_secret": accepted} == reference(kernel.examples)
    for place in (*range(0, len(right), 20), len(right) - 1):
        forged = right[:place] + bytes([right[place] ^ 1]) + right[place + 1 :]
        inputs = kernel.examples | {"ciphertext": forged}
        assert accepted != on_host(kernel, inputs, random) == reference(inputs)["shared_secret"]


@pytest.mark.parametrize("name", MLKEM)
def test_a_leakage_test_holds_the_public_key_and_has_one_class_that_accepts(name):
    kernel = find_kernel(name)
    design, reference = design_for(kernel, 0, 4), load_reference(kernel)
    assert (set(design.varied), set(design.held)) == ({"s", "z"}, {"ek", "ek_hash", "ciphertext"})

    def accepts(inputs):
        return reference(inputs) == reference(inputs | {"z": b"\1" * 32})

    assert [accepts(design.fixed_input(number)) for number in range(1, 5)] == [1, 0, 0, 0]


@pytest.mark.long
@pytest.mark.parametrize("shares", [1, 2, 3])
@pytest.mark.parametrize("name", MLKEM)
def test_the_manifest_gives_the_randomness_that_a_call_takes(name, shares):
    require_right_with_fresh_masks(find_kernel(name, shares))


@needs_answers
@pytest.mark.parametrize(
    "build", ["plain", *(case(build, long=True) for build in ("flush", "ise-area", "ise-latency"))]
)
def test_a_known_answer_on_the_rtl(build):
    vector = known_answers("mlkem768")[0]
    inputs = [f"--input={name}={value.hex()}" for name, value in vector.inputs.items()]
    result = cli.leaklab("run", "mlkem768", "--build", build, *inputs, "--json").json
    assert result["outputs"] == {"shared_secret": vector.shared_secret.hex()}
    assert result["cycles"] < (2_500_000 if build == "plain" else 5_500_000)


def test_users_see_the_standards_inputs():
    listed = {kernel.name: kernel.inputs for kernel in leaklab.catalogue().kernels}
    assert listed["mlkem768"] == {"dk": 2400, "ciphertext": 1088}
    with pytest.raises(leaklab.InputError, match=r"dk=HEX \(2400 bytes\) --input ciphertext=HEX"):
        leaklab.run("mlkem768")
