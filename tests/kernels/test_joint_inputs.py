"""A manifest's `example` and `bundles`."""

import pytest

import leaklab
from leaklab.kernels.manifest.cases import cases_of
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.designs import design_for
from support.kernels import write_kernel

DIFFERENCE = """
    lw t0, 0(a0)
    lw t1, 0(a1)
    xor t0, t0, t1
    sw t0, 0(a2)
    lw t2, 4(a0)
    sw t2, 4(a2)
"""
ARGS = (("x", "secret", 4), ("password", "public", 4), ("y", "output", 4))
PYTHON = """
import os

def reference(x, password):
    return bytes(a ^ b for a, b in zip(x, password))

def example(password):
    return {"x": b"open"[:password], "password": b"open"}

def unpack(both):
    if not any(both):
        raise ValueError("it is empty")
    return {"x": both[:4], "password": both[4:]}

def half(both):
    return {"x": both[:4]}

def constant():
    return {"x": b"open", "password": bytearray(b"open")}

def half_of_it():
    return {"x": b"open"}

def choosy(password):
    assert password == 4
    return constant()

def counted(rounds):
    return {"x": bytes([rounds] * 4)}

def drawn():
    return {"x": os.urandom(4), "password": os.urandom(4)}

def short():
    return {"x": b""}

def stranger(*_):
    return {"y": bytes(4)}

def broken(*_):
    return 1 // 0
"""
EXAMPLE = 'example = "reference.py:example"\n'


def bundle(unpack="unpack", name="both", parts='"x", "password"'):
    keys = f'name = "{name}", bytes = 8, parts = [{parts}], unpack = "reference.py:{unpack}"'
    return f"bundles = [{{ {keys} }}]\n"


def written(folder, extra, args=ARGS):
    return write_kernel(
        folder, DIFFERENCE, args=args, reference=PYTHON, extra=extra, model="values"
    )


def test_the_example_is_the_first_fixed_input_and_zeros_the_second(tmp_path):
    kernel = find_kernel(written(tmp_path, EXAMPLE))
    assert design_for(kernel, 0, 1).fixed_input(1) == {"x": b"open", "password": b"open"}
    assert design_for(kernel, 0, 4).fixed_input(2) == {"x": bytes(4), "password": b"open"}


def test_a_value_overrules_the_example_and_vary_frees_a_public_input(tmp_path):
    args = ((*ARGS[0], 'value = "01020304"'), (*ARGS[1], "vary = true"), ARGS[2])
    x, password = find_kernel(written(tmp_path, EXAMPLE, args=args)).inputs
    assert (x.held, x.example) == (b"\1\2\3\4", None)
    assert (password.held, password.is_free, password.example) == (None, True, b"open")


def test_the_example_gets_the_integers_that_it_names(tmp_path):
    manifest = written(tmp_path, 'example = "reference.py:counted"')
    with manifest.open("a") as file:
        file.write('\n[[args]]\nname = "rounds"\nrole = "integer"\nvalue = 7\n')
    assert find_kernel(manifest).examples == {"x": b"\7" * 4}


def of_variable_length(folder, example):
    args = (ARGS[0], (*ARGS[1], "max_bytes = 64"), ARGS[2])
    return written(folder, f'example = "reference.py:{example}"', args=args)


def test_an_input_may_have_another_length_than_its_example(tmp_path):
    manifest = of_variable_length(tmp_path, "constant")
    assert find_kernel(manifest, inputs={"password": b"sesame"}).examples == {"x": b"open"}
    assert find_kernel(manifest, inputs={"password": "length:4"}).examples["password"] == b"open"


@pytest.mark.parametrize("example", ["constant", "choosy"])
def test_an_example_keeps_no_length_from_being_repaired(tmp_path, example):
    def lengths(manifest):
        (case,) = cases_of(find_kernel(manifest))
        return [kernel.inputs[1].size for kernel in case.at_other_lengths()]

    expected = lengths(of_variable_length(tmp_path / "any", "half_of_it"))
    assert lengths(of_variable_length(tmp_path / "one", example)) == expected
    assert len(set(expected)) > 2


def test_a_bundle_or_its_parts_may_be_given(tmp_path):
    manifest = written(tmp_path, EXAMPLE + bundle())
    for inputs in ({"both": "0100000003000000"}, {"x": "01000000", "password": "03000000"}):
        result = leaklab.run(manifest, inputs=inputs)
        assert (result.outputs, result.matches_reference) == ({"y": b"\2\0\0\0"}, True)


def test_both_survive_hardening(tmp_path):
    manifest = written(tmp_path / "as-written", EXAMPLE + bundle())
    hardened = leaklab.harden(manifest, output=tmp_path / "hardened", traces=2_000, jobs=1).manifest
    assert find_kernel(hardened).examples == {"x": b"open", "password": b"open"}
    assert leaklab.run(hardened, inputs={"both": b"openopen"}).outputs == {"y": bytes(4)}


@pytest.mark.parametrize(
    ("extra", "inputs", "message"),
    [
        (EXAMPLE, {"x": bytes(4)}, r"Add: --input password=HEX \(4 bytes\)\."),
        (bundle(), {}, r"Add: --input x=HEX"),
        (EXAMPLE + bundle(), {}, r"Add: --input both=HEX \(8 bytes\)\."),
        (bundle(), {"both": bytes(8)}, "The input 'both' is not valid: it is empty"),
        (bundle(), {"both": bytes(7)}, "The input 'both' needs 8 bytes"),
        (bundle(), {"both": b"12345678", "x": bytes(4)}, "contains 'x'. Give only one"),
        (bundle(), {"boht": bytes(8)}, "'both'"),
        (bundle("half"), {"both": bytes(8)}, "must also return 'password'"),
        (bundle("stranger"), {"both": bytes(8)}, "a dict of bytes, for some of: x, password"),
        (bundle("broken"), {"both": bytes(8)}, "raised ZeroDivisionError"),
        (bundle(name="y"), {}, "needs a name of its own"),
        (bundle(parts='"y"'), {}, "'y' cannot be part of 'both'"),
        ('example = "reference.py:short"', {}, "its 'x' needs 4 bytes"),
        ('example = "reference.py:stranger"', {}, "must return a dict of bytes"),
        ('example = "reference.py:broken"', {}, "raised ZeroDivisionError"),
        ('example = "reference.py:drawn"', {}, "returns other values each time"),
        ('example = "nowhere.py:example"', {}, "must be FILE.py:NAME"),
    ],
)
def test_bad_input(tmp_path, extra, inputs, message):
    with pytest.raises(leaklab.InputError, match=message):
        leaklab.run(written(tmp_path, extra), inputs=inputs)
