"""The random functions and the register that the lab plays."""

import numpy as np
import pytest

import leaklab
from leaklab import _tools
from leaklab._tools import RISCV_GCC
from support import cli
from support.engines import assert_engines_agree
from support.kernels import BUILDS, source_of, target_of, write_kernel
from support.randomness import (
    ARGS,
    CLEAN,
    COPY,
    FUNCTIONS,
    HEADER,
    REFRESH,
    REGISTER,
    calling,
    refresh,
)
from support.tiers import every

CALLS = {
    "uint8": "call rand8",
    "uint16": "call rand16",
    "uint32": "call rand32",
    "uint64": "call rand64",
    "words": "addi a0, sp, 4; li a1, 8; call randombytes",
    "bytes": "addi a0, sp, 5; li a1, 6; call randombytes",
}
EVERY_KIND = """
void kernel(const uint32_t* x, uint8_t* y) {
  volatile uint32_t* words = (volatile uint32_t*)y;
  words[0] = rand8(); words[1] = rand16(); words[2] = rand32();
  uint64_t wide = rand64();
  words[3] = wide; words[4] = wide >> 32;
  words[5] = randombytes(y + 24, 8) | randombytes(y + 33, 6) | randombytes(y + 39, 0);
}
"""
EVERY_KIND_ARGS = (("x", "secret", 4), ("y", "output", 40, "shares = 1"))
IS_FRESH = np.array([c == "r" for c in "r...rr..rrrrrrrrrrrr....rrrrrrrr.rrrrrr."])


def every_kind(folder):
    extra = f"{FUNCTIONS}\nstack_bytes = 64"
    return write_kernel(folder, c=HEADER + EVERY_KIND, args=EVERY_KIND_ARGS, extra=extra)


def check(kernel, *build, **options):
    return leaklab.check(kernel, *build, **{"traces": 4000, "jobs": 1, **options})


def test_each_kind_gives_just_its_own_fresh_bits(tmp_path):
    kernel = every_kind(tmp_path)
    outputs = assert_engines_agree(kernel, "plain", range(16), model="datapath").outputs["y"]
    assert not outputs[:, ~IS_FRESH].any()
    many = source_of(target_of(kernel)).batch(range(4096)).outputs["y"][:, IS_FRESH]
    signs = 2.0 * np.unpackbits(many, axis=1) - 1
    assert np.abs(signs.mean(axis=0)).max() < 0.08
    assert np.abs(signs.T @ signs / len(signs) - np.eye(signs.shape[1])).max() < 0.09


def test_a_run_reports_its_bits_and_follows_its_seed(tmp_path):
    kernel, inputs = every_kind(tmp_path), {"x": bytes(4)}
    runs = [leaklab.run(kernel, inputs=inputs, seed=seed) for seed in (0, 1)]
    assert runs[0].random_bits == 8 * IS_FRESH.sum()
    assert runs[0].outputs != runs[1].outputs
    assert leaklab.run(kernel, inputs=inputs, engine="verilator").outputs == runs[0].outputs


def test_a_check_reports_its_bits(tmp_path):
    kernel = refresh(tmp_path)
    assert (
        "32 random bits from the lab's generator"
        in cli.leaklab("check", kernel, "--traces", 4000).out
    )
    found = cli.leaklab("check", kernel, "--traces", 4000, "--json").json
    assert (found["random_bits"], found["proof"]) == (32, "proved")
    assert found["controls"]["masks-off"]["verdict"] == "leak"


@pytest.mark.long
def test_the_supply_is_larger_than_the_ram(tmp_path):
    c = "void kernel(int* x, uint32_t* y) { for (int i = 140000; i; i--) *y ^= rand64(); }"
    extra = f"{FUNCTIONS}\nmax_cycles = 9000000"
    kernel = write_kernel(tmp_path, c=HEADER + c, args=ARGS, extra=extra)
    result = leaklab.run(kernel, inputs={"x": bytes(4)}, engine="verilator")
    assert result.random_bits == 64 * 140_000 > 8 << 20


@pytest.mark.parametrize("kind", CALLS)
def test_a_call_adds_no_leak(tmp_path, kind):
    """Shares lie everywhere. Later, the word masks the secret wherever the function had it."""
    names = [*(f"t{n}" for n in range(7)), *(f"a{n}" for n in range(8))]
    soil = "\n".join(
        f"lw zero, 0(sp); li {name}, 0; lw {name}, {4 * (n % 2)}(s0)"
        for n, name in enumerate(names)
    )
    if "randombytes" in CALLS[kind]:
        soil += "\nsw t0, 8(sp); li a0, 0; li a1, 0"
        fetch = "lw zero, 0(sp); lbu a0, 8(sp); lw zero, 0(sp)"
    else:
        fetch = "nop"
    body = f"""
    {soil}
    {CALLS[kind]}; {fetch}
    andi s2, a0, 224; andi s3, t0, 224; xor s2, s2, s3; li s3, 0; andi s3, t1, 224; xor s2, s2, s3
    {"sw s2, 12(sp)" if "randombytes" in CALLS[kind] else "sw zero, 12(sp); sw s2, 12(sp)"}
    lw t2, 12(sp); li t2, 0
    {CLEAN}
    """
    result = leaklab.prove(calling(tmp_path, body, model="datapath"), jobs=1)
    assert (result.verdict, result.leaks) == ("proved", ())


ACROSS_A_CALL = {
    "register": ("lw t3, 0(s0); lw zero, 0(sp)", "lw t3, 4(s0)"),
    "argument register": ("lw a2, 0(s0); lw zero, 0(sp)", "lw a2, 4(s0)"),
    "read buffer": ("lw s2, 0(s0)", "lw s3, 4(s0)"),
    "write buffer": ("lw s2, 0(s0); lw zero, 0(sp); lw s3, 4(s0); sw s2, 12(sp)", "sw s3, 36(sp)"),
}


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        (kind, place)
        for kind in ("uint32", "uint64", "words")
        for place in ACROSS_A_CALL
        if (kind, place) != ("words", "write buffer")  # any such function stores
    ],
)
def test_a_call_hides_no_leak(tmp_path, kind, place):
    before, after = ACROSS_A_CALL[place]
    kernel = calling(tmp_path, f"{before}\n{CALLS[kind]}\n{after}\n{CLEAN}")
    (leak,) = leaklab.prove(kernel, jobs=1).leaks
    assert leak.instruction.split()[:2] == after.split()[:2]


def test_both_engines_restore_the_read_buffer(tmp_path):
    kernel = calling(tmp_path, f"lw s2, 0(s0); call rand32; lw s3, 4(s0)\n{CLEAN}")
    assert_engines_agree(kernel, "plain", range(16))


@pytest.mark.parametrize("build", every(3, BUILDS[:0:-1]))
def test_protected_builds_call_the_generator(tmp_path, build):
    before = "static uint32_t draw(void) { uint32_t r; randombytes(&r, 4); return r ^ rand32(); }"
    result = check(refresh(tmp_path, "draw()", before=before, model="overwrite"), build)
    assert (result.verdict, result.random_bits) == ("no-leak-detected", 64)


def test_the_lab_replaces_a_function_that_a_source_defines(tmp_path):
    result = check(refresh(tmp_path, before="uint32_t rand32(void) { return 4; }"))
    assert (result.verdict, result.random_bits) == ("no-leak-detected", 32)


def test_a_function_that_cannot_be_replaced_is_refused(tmp_path):
    c = "#include <stdint.h>\nstatic uint32_t rand32(void) { return 4; }" + REFRESH % "rand32()"
    with pytest.raises(leaklab.InputError, match="static or inlined 'rand32'"):
        check(write_kernel(tmp_path, c=c, args=ARGS, extra=FUNCTIONS))


def prebuilt(folder, functions='{ rand32 = "uint32" }'):
    manifest = refresh(folder, extra=f"random_functions = {functions}\nstack_bytes = 64")
    (folder / "own.c").write_text("unsigned s; unsigned rand32(void) { return s += 77; }")
    flags = ["-march=rv32imc", "-mabi=ilp32", "-O2", "-ffreestanding", "-nostdlib", "-ekernel"]
    command = [RISCV_GCC.find(), *flags, "-Wl,-Ttext=0x100100", "kernel.c", "own.c", "-o", "k.elf"]
    _tools.run(command, "Linking", cwd=folder)
    manifest.write_text(manifest.read_text().replace('sources = ["kernel.c"]', 'elf = "k.elf"'))
    return manifest


@pytest.mark.long  # the harness moves, so the core is built again
def test_the_lab_replaces_a_function_of_a_prebuilt_program(tmp_path):
    result = check(prebuilt(tmp_path))
    assert (result.verdict, result.random_bits) == ("no-leak-detected", 32)


def test_a_prebuilt_program_must_have_the_function(tmp_path):
    with pytest.raises(leaklab.InputError, match=r"no function 'rand31'.*rand32"):
        check(prebuilt(tmp_path, '{ rand31 = "uint32" }'))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("", "name it in 'random_functions'"),
        ('random_functions = { rand32 = "int" }', "uint32"),
        ('random_functions = { kernel = "uint32" }', "is the entry"),
        ("random_register = { data = 0x50000001 }", "multiple of 4"),
        (f"{FUNCTIONS}\nrandom_register = {{ data = 0x101000 }}", "lies in the lab's stack"),
        ("random_register = { data = 16, status = 16 }", "one address"),
    ],
)
def test_a_wrong_manifest_is_explained(tmp_path, extra, message):
    with pytest.raises(leaklab.InputError, match=message):
        check(refresh(tmp_path, extra=extra))


def test_a_buffer_that_is_too_short_is_found(tmp_path):
    with pytest.raises(leaklab.InputError, match="past the end of 'y'"):
        check(refresh(tmp_path, "randombytes(y, 12)"))


OWN = """
#include <stdint.h>
void refresh(const uint32_t*, uint32_t*);
static uint32_t state;
uint32_t rand32(void) { %s }
void kernel(const uint32_t* x, uint32_t* y, const uint32_t* seed) { state = *seed; refresh(x, y); }
"""
# Its mask is all that hides the secret.
REMASK = """
void refresh(const uint32_t* x, uint32_t* y) {
  uint32_t r = rand32(), sum = x[0] ^ r;
  __asm__ volatile("" : "+r"(sum));
  y[0] = sum ^ x[1];
  y[1] = r;
}
"""


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (
            "state ^= state << 13; state ^= state >> 17; return state ^= state << 5;",
            "no-leak-detected",
        ),
        ("return state *= 69070;", "leak"),  # an even factor clears the lowest bit
    ],
)
def test_a_generator_of_ones_own_is_tested_in_its_place(tmp_path, body, verdict):
    (tmp_path / "own.c").write_text(OWN % body)
    args, extra = (*ARGS, ("seed", "random", 4)), 'support = ["own.c"]'
    kernel = write_kernel(
        tmp_path, c=HEADER + REMASK, args=args, extra=extra, reference=COPY, model="values"
    )
    result = check(kernel)
    assert (result.verdict, result.random_bits) == (verdict, None)


@pytest.mark.parametrize(
    ("command", "before"),
    [
        ("harden", ""),
        pytest.param("rewrite", "uint32_t rand32(void) { return 4; }", marks=pytest.mark.long),
    ],
)
def test_a_library_goes_on_calling_the_generator(tmp_path, command, before):
    before += "static uint32_t draw(void) { uint32_t r; randombytes(&r, 4); return r ^ rand32(); }"
    kernel = refresh(tmp_path, "draw()", before=before, model="datapath")
    result = getattr(leaklab, command)(kernel, output=tmp_path / "out", traces=10_000, jobs=1)
    assert result.verdict == "no-leak-detected"
    assert "randombytes" in result.assembly.read_text()
    assert "randombytes:" not in result.assembly.read_text()
    again = check(result.manifest)
    assert (again.proof, again.random_bits) == ("proved", 64)


POLLED = """
static uint32_t polled(void) {
  while (!(*(volatile uint32_t*)0x50060804 & 1)) {}
  return *(volatile uint32_t*)0x50060808;
}
"""


def test_a_register_is_ready_and_fresh_at_each_read(tmp_path):
    draw = "polled() - polled() + *(volatile uint8_t*)0x50060809"
    kernel = refresh(tmp_path, draw, before=POLLED, extra=REGISTER)
    assert_engines_agree(kernel, "plain", range(16), model="datapath")
    c = (
        HEADER
        + POLLED
        + REMASK.replace("refresh", "kernel").replace("rand32()", "polled() ^ polled()")
    )
    result = check(write_kernel(tmp_path, c=c, args=ARGS, extra=REGISTER, model="values"))
    assert (result.proof, result.random_bits) == ("proved", 64)


@pytest.mark.long
def test_a_library_reads_the_register_as_often_as_its_sources(tmp_path):
    kernel = refresh(
        tmp_path, "polled() ^ polled()", before=POLLED, extra=REGISTER, model="datapath"
    )
    result = leaklab.harden(kernel, output=tmp_path / "out", traces=10_000, jobs=1)
    assert (result.check.proof, result.check.random_bits) == ("proved", 64)


@pytest.mark.parametrize(
    ("address", "options", "message"),
    [(0x50060808, {"stock": True}, "has none"), (0x80001004, {}, "peripherals")],
)
def test_a_register_that_a_board_cannot_play_is_refused(tmp_path, address, options, message):
    extra = f"random_register = {{ data = {address} }}"
    kernel = refresh(tmp_path, f"*(volatile uint32_t*){address}", extra=extra)
    with pytest.raises(leaklab.InputError, match=message):
        leaklab.firmware(kernel, output=tmp_path / "firmware", **options)


@pytest.mark.parametrize(
    ("declared", "draw", "kind", "message"),
    [
        ("uint8_t own(void)", "own()", "uint32", "of 8 bits"),
        ("_Bool own(void)", "own()", "uint8", "one bit"),
        ("uint64_t own(void)", "own() >> 32", "uint32", "of 64 bits"),
        ("int16_t own(void)", "own()", "uint16", "signed"),
        ("int own(void*, void*, int)", "own(y, y, 4)", "buffer", "a pointer and a length"),
    ],
)
def test_a_kind_must_fit_the_functions_type(tmp_path, declared, draw, kind, message):
    extra = f'random_functions = {{ own = "{kind}" }}'
    with pytest.raises(leaklab.InputError, match=message):
        check(refresh(tmp_path, draw, before=f"{declared};", extra=extra))


@pytest.mark.parametrize(("kept", "verdict"), [("~0u", "leak"), ("~0u >> 1", "no-leak-detected")])
def test_the_c_librarys_rand_leaves_the_top_bit_unmasked(tmp_path, kept, verdict):
    c = f"""int rand(void); void kernel(const uint32_t* x, uint32_t* y) {{
      volatile uint32_t t = (x[0] & {kept}) ^ (y[1] = rand()); y[0] = t ^ (x[1] & {kept}); }}"""

    def kernel(kind):
        extra = f'random_functions = {{ rand = "{kind}" }}'
        return write_kernel(tmp_path, c=HEADER + c, args=ARGS, extra=extra, model="values")

    with pytest.raises(leaklab.InputError, match="never sets the top bit"):
        check(kernel("uint32"))
    assert check(kernel("uint31")).verdict == verdict


@pytest.mark.parametrize("access", ["sw zero, 0(t0)", "lw t1, 12(t0)"])
def test_the_rest_of_a_generators_peripheral_is_explained(tmp_path, access):
    with pytest.raises(leaklab.InputError, match="can only be read, at 'data' and 'status'"):
        check(calling(tmp_path, f"li t0, 0x50060800; {access}", extra=REGISTER))
