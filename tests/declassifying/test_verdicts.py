"""What is declassified is no leak, and hides none."""

import subprocess

import numpy as np
import pytest

import leaklab
from leaklab._tools import RISCV_GCC
from leaklab.kernels.builds import find_build
from leaklab.kernels.declassifying.substitution import RECORD
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports.terminal import render
from leaklab.sim.simulation import Simulation
from leaklab.sim.sliced import SlicedEngine
from leaklab.sim.verilator import VerilatorEngine
from support.declassifying import (
    ARGS,
    BRANCH_REFERENCE,
    CLEAR,
    LEAKY_COPY,
    SAFE_COPY,
    THREE_BYTES,
    UNMASK,
    UNMASK_BIT,
    branching,
    in_assembly,
    in_c,
)
from support.kernels import ROOT, source_of
from support.tiers import case

FEW = {"traces": 4000}
MARKED = f"{UNMASK_BIT}\nLEAKLAB_DECLASSIFY(t0)\nsw t0, 0(a3)\n"
WORD = "lw t0, 0(a0); lw t1, 4(a0); xor t0, t0, t1\n"
VERILATOR = {"engine": "verilator", "traces": 1500}


def kinds(result):
    return {leak.kind for leak in result.leaks}


def test_a_bit_leaks_until_it_is_declassified(tmp_path):
    assert (
        leaklab.check(in_assembly(tmp_path, f"{UNMASK_BIT}\nsw t0, 0(a3)"), **FEW).proof == "leak"
    )
    result = leaklab.check(in_assembly(tmp_path, MARKED), **FEW)
    assert (result.verdict, result.proof) == ("no-leak-detected", "proved")
    (found,) = result.to_json()["declassified"]
    assert (found["bits"], found["sources"]) == (1, [f"{tmp_path}/kernel.S:5"])
    assert "given 1 declassified bit" in render(result)


KEEP = "\nLEAKLAB_DECLASSIFY(t0)\nsw t0, 0(a3)"
LOAD_K = f"lw t2, 0(a1); {CLEAR}; lw t3, 4(a1)"
GATED = f"{LOAD_K}; and t2, t2, t0; and t3, t3, t0; xor t4, t2, t3"
HIDDEN_LEAKS = {
    "other bits of the unmasked word": f"{WORD} andi t0, t0, 1 {KEEP}",
    "what a verdict is computed from": f"{WORD} andi t0, t0, 3; seqz t0, t0 {KEEP}",
    "shares that meet beside it": f"{MARKED} {LEAKY_COPY}",
    "a secret that it masks": f"{MARKED} {LOAD_K}; xor t2, t2, t0; xor t4, t2, t3",
    "a secret that shows only if it is 1": f"{MARKED} neg t0, t0; {GATED}",
    "only if it is 0": f"{MARKED} addi t0, t0, -1; {GATED}",
    "the other bits of shares that follow each other": UNMASK_BIT.replace(CLEAR, "") + KEEP,
    "the same instruction on another secret": f"""mv t6, ra; jal 1f
        LEAKLAB_DECLASSIFY(t0)
        sw t0, 0(a3); mv a0, a1; jal 1f; jr t6
        1: li t0, 0; li t1, 0; {CLEAR}; {UNMASK_BIT}""",
    "a later turn of a loop that starts at the marker": f"""li t5, 2; {UNMASK_BIT}
        LEAKLAB_DECLASSIFY(t0)
        1: addi t5, t5, -1; beqz t5, 2f; sw t0, 0(a3)
        mv a0, a1; li t1, 0; {CLEAR}; {UNMASK_BIT}; j 1b; 2:""",
}


@pytest.mark.parametrize("name", HIDDEN_LEAKS)
@pytest.mark.parametrize("way", ["proof", "statistics", case("verilator", long=True)])
def test_it_hides_no_other_leak(tmp_path, name, way):
    kernel = in_assembly(tmp_path, HIDDEN_LEAKS[name])
    if way == "proof":
        assert leaklab.prove(kernel).verdict == "leak"
    else:
        options = VERILATOR if way == "verilator" else FEW
        assert leaklab.check(kernel, prove=False, **options).verdict == "leak"


def test_the_register_that_it_overwrites_is_still_probed(tmp_path):
    """Only the flips of t2 are tested, from the low bit of k to the public one."""
    body = f"""lw t2, 0(a1); {CLEAR}; lw t3, 4(a1); xor t2, t2, t3
    {UNMASK_BIT.replace("xor t0,", "LEAKLAB_START; xor t2,")}
    LEAKLAB_STOP
    LEAKLAB_DECLASSIFY(t2)
    sw t2, 0(a3)"""
    assert {leak.signal for leak in leaklab.prove(in_assembly(tmp_path, body)).leaks} == {"t2"}


@pytest.mark.parametrize("options", [FEW, {**FEW, "prove": False}, VERILATOR])
def test_it_may_steer_a_branch(tmp_path, options):
    result = leaklab.check(branching(tmp_path, SAFE_COPY, reference=BRANCH_REFERENCE), **options)
    assert (result.verdict, result.unreached) == ("no-leak-detected", ())
    assert result.proof == ("proved" if options is FEW else "not-run")


@pytest.mark.parametrize("sides", [(LEAKY_COPY, SAFE_COPY), (SAFE_COPY, LEAKY_COPY)])
def test_both_outcomes_are_covered(tmp_path, sides):
    kernel = branching(tmp_path, *sides)
    for result in (leaklab.prove(kernel), leaklab.check(kernel, prove=False, **FEW)):
        assert {leak.signal for leak in result.leaks} == {"t2"}


def test_a_branch_on_anything_else_is_a_timing_leak(tmp_path):
    body = f"{MARKED} lw t2, 0(a1); andi t2, t2, 1; or t2, t2, t0; beqz t2, 1f; nop; 1:"
    assert "timing" in kinds(leaklab.check(in_assembly(tmp_path, body), traces=500))


def test_the_real_outputs_are_held_to_the_reference(tmp_path):
    result = leaklab.check(branching(tmp_path, "", reference=BRANCH_REFERENCE), **FEW)
    assert result.verdict == "invalid"
    assert "Wrong output" in result.reason


@pytest.mark.parametrize("sides", [("ebreak", ""), ("", "ebreak")])
def test_an_outcome_that_cannot_be_run_is_no_pass(tmp_path, sides):
    try:
        assert leaklab.check(branching(tmp_path, *sides), **FEW).verdict == "invalid"
    except leaklab.InputError as error:
        assert "breakpoint" in str(error)


REFUSED = {
    "lw t0, 0(a0)\nLEAKLAB_DECLASSIFY(t0)": "a share or a secret as it lies in memory",
    "lw t0, 0(a0); addi t0, t0, 1\nLEAKLAB_DECLASSIFY(t0)": "changes with the masks",
    f"{MARKED} lw t2, 0(a1); neg t0, t0; and t2, t2, t0\nLEAKLAB_DECLASSIFY(t2)": "with the masks",
    f"{WORD} slli t1, t0, 1; xor t0, t0, t1\nLEAKLAB_DECLASSIFY(t0)": "all of the secret 'x'",
    "lw t0, 0(a0)\nLEAKLAB_DECLASSIFY_BUFFER(t0, 4)": "depends on data",
    "LEAKLAB_DECLASSIFY_BUFFER(zero, 4)": "is no buffer",
    "LEAKLAB_DECLASSIFY(valid)": "names no register",
}


@pytest.mark.parametrize("body", REFUSED)
def test_what_would_void_the_verdict_is_refused(tmp_path, body):
    with pytest.raises(leaklab.InputError, match=REFUSED[body]):
        leaklab.prove(in_assembly(tmp_path, body))


FIRST = "__attribute__((noinline)) uint8_t first(bytes x) { return unmasked(0); }"
FORMS = {
    "value": ("uint8_t v = unmasked(0); LEAKLAB_DECLASSIFY(v); *out = v;", "", "", 8),
    "wide value": ("uint64_t v = unmasked(0) | (uint64_t)unmasked(1) << 40; LEAKLAB_DECLASSIFY(v);"
                   "*out = v + (v >> 40);", "", "", 16),
    "buffer": (f"{THREE_BYTES} LEAKLAB_DECLASSIFY_BUFFER(out, 3);", "", "", 24),
    "output": (THREE_BYTES, "", 'output = "out"', 24),
    "variable": ("g = unmasked(0); *out = g + 1;", "volatile uint8_t g;", 'variable = "g"', 8),
    "returns": ("*out = first(x) * 3;", FIRST, 'returns = "first"', 8),
    "writes": ("unmask(x, out);", UNMASK, 'writes = "unmask"', 24),
    "argument": ("unmask(x, out);", UNMASK, 'writes = "unmask", argument = 1, bytes = 3', 24),
}  # fmt: skip


def with_form(folder, name, **options):
    body, before, key, _ = FORMS[name]
    extra = f"declassify = [{{ {key} }}]\n" if key else ""
    return in_c(
        folder, body, before, extra=extra + options.pop("extra", ""), model="values", **options
    )


@pytest.mark.parametrize("name", FORMS)
def test_each_form(tmp_path, name):
    result = leaklab.prove(with_form(tmp_path, name))
    assert result.verdict == "proved"
    assert sum(found.bits for found in result.declassified) == FORMS[name][3]


@pytest.mark.parametrize("kind", ["uint32_t", "uint8_t", "_Bool"])
def test_the_compiler_branches_on_the_value_and_not_on_its_shares(tmp_path, kind):
    body = f"""unsigned a = x[0] & 1, b = x[4] & 1;
    __asm__("" : "+r"(a), "+r"(b));
    {kind} valid = {"(a ^ b) & 1" if kind == "_Bool" else "a ^ b"};
    LEAKLAB_DECLASSIFY(valid);
    if (!valid) *out = 7;"""
    assert leaklab.prove(in_c(tmp_path, body, model="values")).verdict == "proved"


def test_it_goes_with_rejection_sampling(tmp_path):
    body = """unsigned mask, v = unmasked(0);
    do mask = draw() & 255; while (mask > 200);
    LEAKLAB_DECLASSIFY(v);
    *out = v;
    if (v & 1) y[0] = k[0] ^ mask, y[4] = k[4] ^ mask;
    if (LEAKS && v & 1) __asm__ volatile("" :: "r"(k[0] ^ k[4]));"""
    for leaks, verdict in enumerate(("no-leak-detected", "leak")):
        before, extra = (
            f"unsigned draw(void);\n#define LEAKS {leaks}",
            'random_functions.draw = "uint32"',
        )
        kernel = in_c(tmp_path, body, before, model="values", extra=extra)
        result = leaklab.check(kernel, **FEW)
        assert (result.verdict, result.engine) == (verdict, "sliced")


def test_a_secret_of_one_bit_may_not_be_given_away_either(tmp_path):
    args = (("x", "secret", 4, "range = [0, 1]\nword_bytes = 4"), *ARGS[1:])
    with pytest.raises(leaklab.InputError, match="all of the secret 'x'"):
        leaklab.prove(in_assembly(tmp_path, MARKED, args=args))


@pytest.mark.long
def test_a_prebuilt_program_needs_no_marker(tmp_path):
    manifest = with_form(tmp_path, "returns")
    flags = ["-march=rv32imc", "-mabi=ilp32", "-O2", "-ffreestanding", "-nostdlib", "-Wl,-ekernel"]
    command = [RISCV_GCC.find(), *flags, f"-I{ROOT}/kernels/include", "-Wl,-Ttext=0x80000000"]
    subprocess.run([*command, "kernel.c"], cwd=tmp_path, check=True)
    manifest.write_text(manifest.read_text().replace('sources = ["kernel.c"]', 'elf = "a.out"'))
    assert leaklab.prove(manifest).verdict == "proved"


@pytest.mark.parametrize(("early", "verdict"), [(0, "no-leak-detected"), (1, "invalid")])
def test_the_verdict_on_part_of_a_tag_does_not_pass_unseen(tmp_path, early, verdict):
    body = f"""masked_randomness fresh = {{(const uint32_t*)k}};
    masked_word same[2];
    for (int i = 0; i < 2; i++) {{
      const masked_word word = masked_xor_public(masked_load((const uint32_t*)x, 2, i), 0x1234567);
      same[i] = masked_and_public(masked_is_zero(word, &fresh), 1);
    }}
    uint32_t valid = {early} ? masked_unmask(same[0], &fresh) & masked_unmask(same[1], &fresh)
                       : masked_unmask(masked_and(same[0], same[1], &fresh), &fresh);
    LEAKLAB_DECLASSIFY(valid);
    *out = valid;"""
    args = (("x", "secret", 8), ("k", "random", 64), *ARGS[2:])
    kernel = in_c(tmp_path, body, '#include "masked.h"', args, model="values")
    assert leaklab.check(kernel, prove=False, **FEW).verdict == verdict


def test_a_value_is_followed_through_the_stack(tmp_path):
    assert leaklab.prove(with_form(tmp_path, "returns", extra='cflags = ["-O0"]'))


def test_part_of_a_buffer_leaves_the_rest_secret(tmp_path):
    kernel = in_c(tmp_path, f"{THREE_BYTES} LEAKLAB_DECLASSIFY_BUFFER(out, 2);", model="values")
    assert leaklab.prove(kernel).verdict == "leak"


def test_one_that_never_runs_is_named_and_declassifies_nothing(tmp_path):
    extra = 'declassify = [{ returns = "inlined" }]'
    result = leaklab.check(in_c(tmp_path, THREE_BYTES, extra=extra, model="values"), **FEW)
    assert result.verdict == "leak"
    assert any("Nothing is declassified as what inlined returns" in note for note in result.notes)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ('output = "y"', "is shared"),
        ('output = "ot"', "Did you mean 'out'"),
        ('output = "out", returns = "f"', "one of the keys"),
        ('writes = "f", argument = 1', "'argument' and 'bytes'"),
        ('returns = "f", bytes = 9', "cannot have 9 bytes"),
    ],
)
def test_a_wrong_entry_is_an_error(tmp_path, key, message):
    with pytest.raises(leaklab.InputError, match=message):
        find_kernel(in_c(tmp_path, "", extra=f"declassify = [{{ {key} }}]"))


COMPARISON = f"""{THREE_BYTES}
  LEAKLAB_DECLASSIFY_BUFFER(out, 3);
  unsigned differs = (out[0] ^ 0x12) | (out[1] ^ 0x34) | (out[2] ^ 0x56);
  __asm__("seqz %0, %0" : "+r"(differs));
  if (differs) y[0] = k[0] ^ k[SECOND], y[4] = k[4];"""


@pytest.mark.parametrize(("second", "verdict"), [(1, "proved"), (4, "leak")])
def test_a_comparison_of_many_bits_has_two_outcomes(tmp_path, second, verdict):
    kernel = in_c(tmp_path, COMPARISON, f"#define SECOND {second}", model="values")
    assert leaklab.prove(kernel).verdict == verdict


def test_too_many_outcomes_are_no_pass_while_code_is_unreached(tmp_path):
    body = (
        "uint8_t v = unmasked(0); LEAKLAB_DECLASSIFY(v); *out = v; if (v == 0x5a) *y = k[0] ^ k[4];"
    )
    result = leaklab.check(in_c(tmp_path, body, model="values"), traces=1000)
    assert (result.verdict, result.proof) == ("invalid", "unknown")
    assert "outcomes" in result.reason


@pytest.mark.parametrize("options", [FEW, {**FEW, "prove": False}, VERILATOR])
def test_its_own_shares_may_follow_each_other(tmp_path, options):
    body = "lw t0, 0(a0); lw t1, 8(a0); xor t0, t0, t1\nLEAKLAB_DECLASSIFY(t0)\nsw t0, 0(a3)"
    kernel = in_assembly(tmp_path, body, args=(("x", "secret", 8), *ARGS[1:]), model="datapath")
    assert leaklab.check(kernel, **options)


@pytest.mark.parametrize(
    ("build", "model"),
    [
        ("plain", "datapath"),
        ("plain", "values"),
        case("ise-area", "datapath", long=True),
        case("ise-latency", "datapath", long=True),
        case("plain", "gates", long=True),
    ],
)
def test_both_engines_give_the_same_samples(tmp_path, build, model):
    body = f"""{UNMASK_BIT}; {LOAD_K}; andi t2, t2, 12; nop; andi t3, t3, 12
    xor t4, t2, t3
    LEAKLAB_DECLASSIFY(t0)
    LEAKLAB_DECLASSIFY(t4)
    beqz t0, 1f; sw t4, 0(a3); 1:"""
    kernel = find_kernel(in_assembly(tmp_path, body))
    ours, theirs = (
        Simulation.of(kernel, model, engine=engine).target(find_build(build))
        for engine in ("sliced", "verilator")
    )
    sliced, verilator = (source_of(target).batch(range(64)) for target in (ours, theirs))
    if model == "gates":
        # Four nets flip by bit 2 of t4 as its shares follow each other. Only sampling shows that,
        # since no XORs make them. So the engines agree on all flips, and leave out different ones.
        difference = sliced.samples.astype(int) - verilator.samples
        bits = np.unpackbits(sliced.outputs[RECORD], axis=1)
        assert np.linalg.matrix_rank(np.hstack([bits, difference])) == np.linalg.matrix_rank(bits)
        engines = (
            SlicedEngine(ours.image, ours.model, ours.circuit),
            VerilatorEngine(theirs.image, theirs.model, theirs.timeline),
        )
        sliced, verilator = (source_of(ours, engine=engine).batch(range(64)) for engine in engines)
    assert np.array_equal(sliced.samples, verilator.samples)
    assert all(
        np.array_equal(value, verilator.outputs[name]) for name, value in sliced.outputs.items()
    )
