"""A verdict holds for the values of a public input, unless the user holds it at one."""

import pytest

import leaklab
from leaklab.kernels.manifest.catalogue import find_kernel
from support.kernels import CLEAN_COPY, DEFAULT_ARGS, write_kernel

SHARES = "lw t3, 0(a0); lbu t5, 0(a3); lw t4, 4(a0); lw zero, 0(a1)\n"
UNMASKS_AT = "xori t5, t5, {}; seqz t5, t5; neg t5, t5; and t4, t4, t5\nxor s2, t3, t4\n"
BRANCHES_AT = "xori t5, t5, {}; bnez t5, 1f\nxor s2, t3, t4\n1:"


def kernel(tmp_path, body, *settings, more=()):
    args = (*DEFAULT_ARGS, ("p", "public", 4, *settings), *more)
    return write_kernel(tmp_path, SHARES + body + CLEAN_COPY, args=args)


def check(manifest, **options):
    return leaklab.check(manifest, traces=2000, **options)


@pytest.mark.parametrize("setting", ["", "vary = true"])
def test_the_prover_covers_every_value(tmp_path, setting):
    manifest = kernel(tmp_path, UNMASKS_AT.format(0x5A), setting)
    for result in (check(manifest), leaklab.prove(manifest)):
        first, second = result.leaks[0].witness.secrets
        assert (result.verdict, first["p"][0], first["p"]) == ("leak", 0x5A, second["p"])


@pytest.mark.parametrize("options", [{"prove": False}, {"engine": "verilator"}])
@pytest.mark.parametrize("byte", [0x00, 0xFF])
def test_the_tests_try_zeros_and_ones(tmp_path, byte, options):
    result = check(kernel(tmp_path, UNMASKS_AT.format(byte)), **options)
    assert (result.verdict, result.leaks[0].public_inputs) == ("leak", "p=" + f"{byte:02x}" * 4)


@pytest.mark.parametrize(
    ("setting", "inputs"), [('value = "01020304"', {}), ("vary = false", {}), ("", {"p": b"abcd"})]
)
def test_one_that_is_held_stays_held(tmp_path, setting, inputs):
    result = check(kernel(tmp_path, UNMASKS_AT.format(0), setting), inputs=inputs)
    assert (result.verdict, result.proof) == ("no-leak-detected", "proved")


@pytest.mark.parametrize("options", [{}, {"prove": False}, {"design": "fixed-vs-fixed"}])
def test_one_that_varies_is_no_leak(tmp_path, options):
    manifest = kernel(tmp_path, "and s2, t3, t5; sw t5, -4(sp); sw zero, -4(sp)", "vary = true")
    assert check(manifest, **options).verdict == "no-leak-detected"


def test_with_every_secret_held_nothing_passes(tmp_path):
    manifest, held = kernel(tmp_path, "xor s2, t3, t4", "vary = true"), {"x": bytes(4)}
    with pytest.raises(leaklab.InputError, match="No secret input"):
        check(manifest, inputs=held)
    assert check(manifest, inputs=held, specific="p:3:0").verdict == "invalid"


@pytest.mark.parametrize("byte", [0x00, 0xFF])
def test_one_that_steers_is_tried_at_several_values(tmp_path, byte):
    manifest = kernel(tmp_path, BRANCHES_AT.format(byte))
    for result in (check(manifest), check(manifest, prove=False), leaklab.prove(manifest)):
        assert (result.verdict, result.leaks[0].source) == ("leak", f"{tmp_path}/kernel.S:3")
        assert result.leaks[0].public_inputs == "p=" + f"{byte:02x}" * 4


def test_the_values_tried_and_the_code_they_missed_are_named(tmp_path):
    result = check(kernel(tmp_path, BRANCHES_AT.format(0x5A)))
    assert (result.engine, result.unreached) == ("sliced", (f"{tmp_path}/kernel.S:3",))
    (caveat,) = (found for found in result.caveats if found.kind == "steering-input")
    assert "p=00000000; p=ffffffff" in caveat.text


def test_one_that_steers_leaves_the_others_to_the_prover(tmp_path):
    body = f"lbu t6, 0(a4); beqz t6, 1f; nop; 1: {UNMASKS_AT.format(0x5A)}"
    assert check(kernel(tmp_path, body, more=[("mode", "public", 1)])).proof == "leak"


def test_one_that_steers_is_never_called_proved(tmp_path):
    manifest = kernel(tmp_path, BRANCHES_AT.format(0x5A))
    proof = leaklab.prove(manifest)
    assert (proof.verdict, check(manifest).proof) == ("unknown", "unknown")
    assert "only at 4 of the values of the public p" in proof.reason
    assert leaklab.prove(manifest, inputs={"p": bytes(4)})


def test_a_byte_that_steers_leaves_the_other_bytes_to_the_prover(tmp_path):
    body = f"lbu t6, 3(a3); andi t6, t6, 1; beqz t6, 1f; nop; 1: {UNMASKS_AT.format(0x5A)}"
    manifest = kernel(tmp_path, body)
    found = leaklab.prove(manifest).leaks[0].witness.secrets[0]["p"]
    assert (found[0], found[3]) == (0x5A, find_kernel(manifest).inputs[1].held[3])


def test_a_value_at_which_the_kernel_traps_is_left_out(tmp_path):
    result = check(kernel(tmp_path, "bnez t5, 1f; ebreak; 1:"))
    assert result.verdict == "no-leak-detected"
    assert any("At p=00000000 it was not tested" in note for note in result.notes)
