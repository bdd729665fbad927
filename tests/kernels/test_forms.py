"""Each form in which code holds its shares, through every part of the lab."""

import numpy as np
import pytest

import leaklab
from leaklab._errors import InputError
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.source import example_value
from support.boards import SMALL_STACK, contents, exactly
from support.engines import assert_engines_agree
from support.forms import APART, FORMS, MOD_Q, REFERENCE, SEPARATE, write_form
from support.kernels import BUILDS, source_of, target_of, write_kernel
from support.tiers import case, in_turns

QUIET = "no-leak-detected"


def forms(*quick):
    return [case(name, long=name not in quick) for name in FORMS]


@pytest.mark.parametrize("name", FORMS)
def test_a_leak_shows_and_a_clean_copy_is_proved(tmp_path, name):
    quiet = leaklab.check(write_form(tmp_path / "quiet", name), traces=2000, jobs=1)
    leaky = leaklab.check(write_form(tmp_path / "leaky", name, leaks=True), traces=2000, jobs=1)
    assert (quiet.verdict, quiet.reference_checked, leaky.verdict) == (QUIET, True, "leak")
    assert [control.verdict for control in quiet.controls.values()] == ["leak", QUIET]
    proofs = ("unknown", "unknown") if name == "nonlinear" else ("proved", "leak")
    assert (quiet.proof, leaky.proof) == proofs


@pytest.mark.parametrize(("name", "build"), in_turns(FORMS, BUILDS))
def test_the_engines_agree_on_every_build(tmp_path, name, build):
    manifest = write_form(tmp_path, name, leaks=True)
    batch = assert_engines_agree(manifest, build, range(500, 520))
    np.testing.assert_array_equal(batch.outputs["y"], batch.inputs["x"])


@pytest.mark.parametrize("name", forms("range-modulus", "values"))
def test_run(tmp_path, name):
    manifest = write_form(tmp_path, name)
    (value,) = (example_value(arg) for arg in find_kernel(manifest).inputs if arg.name == "x")
    assert leaklab.run(manifest, inputs={"x": value}).outputs == {"y": value}


@pytest.mark.parametrize("name", forms("struct", "values"))
def test_harden_writes_a_manifest_that_passes(tmp_path, name):
    manifest = write_form(tmp_path / "source", name, leaks=True, model="datapath")
    result = leaklab.harden(manifest, output=tmp_path / "out", traces=2000, jobs=1)
    assert result
    proof = "unknown" if name == "nonlinear" else "proved"
    assert [trial.proof for trial in result.tested] == [proof, proof]
    again = leaklab.check(result.manifest, traces=2000, jobs=1)
    assert (again.verdict, again.proof, again.reference_checked) == (QUIET, proof, True)


@pytest.mark.parametrize("name", forms("many"))
def test_rewrite(tmp_path, name):
    manifest = write_form(tmp_path / "source", name, leaks=True)
    result = leaklab.rewrite(manifest, "ise-area", output=tmp_path / "out")
    again = leaklab.check(result.manifest, "ise-area", traces=2000, jobs=1)
    assert (again.verdict, again.reference_checked) == (QUIET, True)


@pytest.mark.parametrize("name", forms("interleaved", "global", "struct", "values"))
def test_capture(tmp_path, name):
    exactly(write_form(tmp_path, name), tmp_path / "set.zarr", 6)
    batch = contents(tmp_path / "set.zarr")
    assert batch.inputs["x"].any()
    np.testing.assert_array_equal(batch.outputs["y"], batch.inputs["x"])


def test_signed_shares_are_centred_and_may_leave_unreduced(tmp_path):
    c = """void kernel(const short* x, short* y, int* is_centred) {
      y[0] = x[0] - 8 * 3329; y[1] = x[1] + 3329;
      *is_centred = (x[0] + 1664u < 3329) & (x[1] + 1664u < 3329); }"""
    signed = f"{MOD_Q}\nsigned = true"
    args = ("x", "secret", 2, signed), ("y", "output", 2, signed), ("ok", "output", 4, "shares = 1")
    batch = source_of(target_of(write_kernel(tmp_path, c=c, args=args))).batch(range(20_000))
    np.testing.assert_array_equal(batch.outputs["y"], batch.inputs["x"])
    assert batch.outputs["ok"][:, 0].all()


@pytest.mark.parametrize(("share", "verdict"), [("t1", QUIET), ("t2", "leak")])
def test_a_share_of_a_public_input_is_a_mask_and_their_sum_is_none(tmp_path, share, verdict):
    args = ("x", "secret", 4), ("n", "public", 4, "shares = 2"), ("y", "output", 4)
    body = f"""lw t1, 0(a1); lw t2, 4(a1); xor t2, t2, t1; lw t3, 0(a0); xor t3, t3, {share}
    lw t4, 4(a0); xor t3, t3, t4; sw t3, 0(a2); sw {share}, 4(a2)"""
    manifest = write_kernel(tmp_path, body, args=args, reference=REFERENCE, model="values")
    result = leaklab.check(manifest, traces=2000, jobs=1)
    assert (result.verdict, result.proof) == (verdict, "proved" if verdict == QUIET else "leak")


C_CALLS = """
#include <stdint.h>
typedef struct { uint32_t share[2]; } Word;
struct Inner { uint8_t shift; Word* word; };
struct Outer { uint16_t tag; struct Inner* inner; };
static Word last;
Word* watched(void) { return &last; }
Word kernel(int a, int b, int c, int d, int e, int f, int16_t small, uint64_t split,
            struct Outer* outer, Word x, int8_t s0, int8_t s1, int32_t* sum) {
  *sum = (small >> 4) + (split >> 32) + (uint32_t)split + outer->tag + (s0 >> 7 ^ s1 >> 7) + f;
  Word* other = outer->inner->word;
  last = (Word){{other->share[0] << outer->inner->shift, other->share[1] << outer->inner->shift}};
  return x;
}
"""
C_ARGUMENTS = (
    *((name, "integer", None, "value = 1") for name in "abcdef"),
    ("small", "public", 2, 'by_value = "signed"'),
    ("split", "integer", 8, "value = 0x2000000300"),
    ("outer", "struct", 8),
    ("x", "secret", 4, "by_value = true"),
    ("s", "secret", 1, f'by_value = "signed"\n{SEPARATE}'),
    ("sum", "output", 4, "shares = 1"),
    ("tag", "integer", 2, 'value = 0x4000\nat = "outer"'),
    ("inner", "struct", 8, 'pointer_at = "outer+4"'),
    ("shift", "integer", 1, 'value = 8\nat = "inner"'),
    ("word", "secret", 4, 'pointer_at = "inner + 0x4"'),
    ("kept", "output", 4, 'at = "last"'),
    ("y", "output", 4, 'at = "return"'),
)


@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_the_calling_convention_is_the_compilers(tmp_path, engine):
    manifest = write_kernel(tmp_path, c=C_CALLS, args=C_ARGUMENTS)
    inputs = {"small": "e0ff", "x": "01020304", "s": "80", "word": "aabbccdd"}
    assert leaklab.run(manifest, inputs=inputs, engine=engine).outputs == {
        "sum": (-2 + 0x20 + 0x300 + 0x4000 - 1 + 1).to_bytes(4, "little"),
        "kept": bytes.fromhex("00aabbcc"),
        "y": bytes.fromhex("01020304"),
    }


def test_a_public_return_value_is_checked_and_may_not_be_a_secret(tmp_path):
    args = (("x", "secret", 4), ("y", "output", 4, 'shares = 1\nat = "return"'))
    body = f"lw t1, 0(a0); {APART}; lw t2, 4(a0); xor a0, t1, t2"
    result = leaklab.check(
        write_kernel(tmp_path, body, args=args, reference=REFERENCE), traces=2000
    )
    assert (result.verdict, result.reference_checked) == ("leak", True)


def test_the_second_call_gets_fresh_randomness_and_its_pointer_back(tmp_path):
    """With the first call's mask again, the second would store the bare secret."""
    args = (
        ("context", "struct", 12),
        ("state", "secret", 4, 'in_place = true\npointer_at = "context"'),
        ("r", "random", 4, 'at = "context+4"'),
    )
    body = "lw a1, 0(a0); addi t0, a1, 64; sw t0, 0(a0); lw t2, 4(a0); lw t0, 0(a1);"
    body += "lw t1, 4(a1); xor t0, t0, t2; xor t0, t0, t1; sw t0, 0(a1); sw t2, 4(a1)"
    manifest = write_kernel(tmp_path / "source", body, args=args, extra=SMALL_STACK)
    result = leaklab.harden(manifest, output=tmp_path / "out", traces=2000, jobs=1)
    assert [trial.proof for trial in result.tested] == ["proved", "proved"]


def test_the_second_call_gets_an_input_that_the_first_has_wiped(tmp_path):
    form = FORMS["modulus"]
    body = f"{form.first}; {form.second}; sw zero, 0(a0); sw zero, 4(a0)"
    manifest = write_kernel(tmp_path / "source", body, args=form.args, reference=REFERENCE)
    result = leaklab.harden(manifest, output=tmp_path / "out", traces=2000, jobs=1)
    assert [trial.proof for trial in result.tested] == ["proved", "proved"]


def test_a_read_past_one_share_is_an_error(tmp_path):
    args = (("x", "secret", 16, 'layout = "pointers"'),)
    manifest = write_kernel(tmp_path, "lw t0, 0(a0); lw t1, 32(t0)", args=args)
    with pytest.raises(InputError, match="past the end of 'x', which has 16 bytes"):
        leaklab.check(manifest, traces=2000)


STRUCT = ("context", "struct", 16)


@pytest.mark.parametrize(
    ("keys", "others", "message"),
    [
        ('at = "context+12"', [STRUCT], "ends at byte 20 of 'context', which has 16"),
        ('at = "context"', [STRUCT, ("r", "random", 4, 'at = "context+4"')], "overlap at byte 4"),
        ('at = "context-4"', [STRUCT], "must name a struct argument or a global"),
        ('at = ["context"]\nlayout = "separate"', [STRUCT], "each of its 2 shares"),
        ("at = []", [], "is empty"),
        ('sharing = "arithmetic"\nmodulus = 3329', [], "needs 'word_bytes'"),
        ("signed = true", [], "for shares with a 'modulus'"),
        ('pointer_at = "context+2"', [STRUCT], "multiple of 4"),
        ("", [("loop", "struct", 4, 'pointer_at = "loop"')], "no parameter or global"),
        ('at = "return"', [], "must be an output"),
        ("", [(name, "output", 4, 'at = "return"') for name in "yz"], "two arguments are the"),
        ("by_value = true\nshares = 3", [], "C passes more than 8 by a pointer"),
        ("by_value = true\nin_place = true", [], "no place in memory"),
        ('layout = "interleaved"\nword_bytes = 8', [], "no whole number of 8-byte words"),
        ("", [("n", "integer", None, "value = 0x100000000")], "Add bytes = 8"),
        ("", [("n", "integer", 3, "value = 1")], "1, 2, 4 or 8"),
        ('at = "smal"', [], "Did you mean 'small'"),
        ('at = "small"', [], "ends at byte 8 of 'small', which has 4"),
        ('at = "constant"', [], "nor one writable variable"),
    ],
)
def test_mistakes(tmp_path, keys, others, message):
    source = "int small, other[9]; const int constant[2] = {1, 2};"
    source += "const int* kernel(int n) { return n ? &small : constant; }"
    manifest = write_kernel(tmp_path, c=source, args=[("x", "secret", 4, keys), *others])
    with pytest.raises(InputError, match=message):
        leaklab.run(manifest, inputs={"x": "00000000"})
