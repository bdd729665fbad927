"""The ring multiplication of sntrup653: its reference, its C on the host, and the RTL."""

import numpy as np
import pytest

import leaklab
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.reference import reference_function
from support.gadgets import host_library
from support.tiers import case

P, Q = 653, 4621
KERNEL = find_kernel("sntrup653-multiply")
SOURCE = KERNEL.folder / "multiply.c"
multiply = reference_function(KERNEL)


def packed(coefficients):
    return (np.asarray(coefficients) % Q).astype("<u2").tobytes()


def operands(seed):
    generator = np.random.default_rng(seed)
    return generator.integers(-1, 2, P), generator.integers(0, Q, P)


def test_the_reference_against_horners_rule():
    small, factor = operands(0)
    product = np.zeros(P, np.int64)
    for coefficient in small[::-1]:
        product = np.roll(product, 1)
        product[1] += product[0]
        product = (product + coefficient * factor) % Q
    assert multiply(packed(small), packed(factor)) == packed(product)


@pytest.mark.parametrize("shares", [case(1, long=True), case(2, long=True), 3])
def test_each_share_is_multiplied_by_itself(shares):
    function = host_library(SOURCE, shares, "-Og").sntrup_multiply
    generator, size = np.random.default_rng(shares), (shares + 1, P)
    extremes = [np.full(size, value) for value in (0, Q - 1, 0xFFFF)]
    for drawn in (*extremes, *(generator.integers(0, Q, size) for _ in range(10))):
        given, product = drawn.astype("<u2"), np.empty((shares, P), "<u2")
        function(given[1:].ctypes, given[0].ctypes, product.ctypes)
        assert product.tobytes() == b"".join(
            multiply(share.tobytes(), given[0].tobytes()) for share in given[1:]
        )


@pytest.mark.long
@pytest.mark.parametrize("shares", [1, 2, 3])
def test_on_the_rtl(shares):
    inputs = dict(zip(("small", "factor"), map(packed, operands(1)), strict=True))
    result = leaklab.run(KERNEL.name, shares=shares, inputs=inputs)
    assert result.outputs == {"product": multiply(**inputs)}


@pytest.mark.parametrize(
    ("build", "model"), [("plain", "values"), case("ise-area", "overwrite", long=True)]
)
def test_the_same_code_is_proved_at_degree_7(tmp_path, build, model):
    """A circuit exists only if no branch and no timing depends on a share."""
    manifest = KERNEL.manifest.read_text().replace("bytes = 1306", "bytes = 14")
    manifest = "defines = { DEGREE = 7, LEVELS = 1 }\n" + manifest
    for file in ("multiply.c", "reference.py"):
        manifest = manifest.replace(file, str(KERNEL.folder / file))
    (tmp_path / "kernel.toml").write_text(manifest)
    result = leaklab.prove(tmp_path, build, model=model)
    assert result.verdict == "proved", result
