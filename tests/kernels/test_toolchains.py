"""Ordinary C with its library, link-time optimisation, Clang and Rust."""

import shutil
import subprocess

import pytest

import leaklab
from leaklab.kernels.compile import compiler, errors, toolchain
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.rewrite.library import rust
from support import firmware
from support.kernels import BUILDS, write_kernel

needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="Clang is not installed.")
LONG = pytest.mark.long
X = {"x": (1234).to_bytes(4, "little")}
HEADERS = "".join(
    f"#include <{name}.h>\n" for name in ("assert", "errno", "stdint", "stdio", "stdlib", "string")
)


def in_c(folder, body, before="", **options):
    source = f"{HEADERS}{before}\nvoid kernel(uint32_t* x, uint32_t* r, uint32_t* y) {{\n{body}\n}}"
    return write_kernel(folder, c=source, **options)


def result_of(kernel, build="plain"):
    return int.from_bytes(leaklab.run(kernel, build, inputs=X).outputs["y"], "little")


def with_sources(kernel, *sources):
    kernel.write_text(kernel.read_text().replace('["kernel.c"]', repr(list(sources))))
    return kernel


@pytest.mark.parametrize("build", BUILDS[::3])
def test_the_c_library_with_errno_a_heap_and_printf(tmp_path, build):
    body = """
        char* text = malloc(32);
        snprintf(text, 32, "%d9999999999", 42);
        printf("%s\\n", text);
        assert(strtol(text, NULL, 10) == INT32_MAX);
        memcpy(y, x, 8);
        y[0] ^= strlen(text) << 24 | (errno == ERANGE) << 20 | mine++ << 16;"""
    kernel = in_c(tmp_path, body, "__thread int mine = 3;")
    assert result_of(kernel, build) == 12 << 24 | 1 << 20 | 3 << 16 | 1234


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("assert(!x);", r"after .*kernel.c:9 .*: an assert failed"),
        ("y[0] = (uint32_t)malloc(20000);", "raise 'heap_bytes'"),
        ("y[0] = rand();", "same masks in every trace.*random_functions"),
        ("__atomic_fetch_add(y, 1, 0);", "need the extension A"),
        ('__asm__("clz a0, a0");', "needs --ext zbb"),
        ('__asm__("sh1add a0, a0, a0");', "lack that extension"),
    ],
)
def test_c_that_cannot_be_tested(tmp_path, body, error):
    with pytest.raises(leaklab.InputError, match=error):
        result_of(in_c(tmp_path, body))


def test_the_heaps_size_and_a_seeded_generator(tmp_path):
    body = "srand(r[0]); y[0] = rand(); y[1] = y[0] ^ !!malloc(100);"
    assert result_of(in_c(tmp_path, body, extra="heap_bytes = 128")) == 1
    with pytest.raises(leaklab.InputError, match="heap is full"):
        result_of(in_c(tmp_path, body, extra="heap_bytes = 96"))


def test_without_a_c_library(tmp_path, monkeypatch):
    bare = toolchain.Libraries(toolchain.libraries().archives[-1:], ())
    for module in (toolchain, compiler, errors):
        monkeypatch.setattr(module, "libraries", lambda *_: bare)
    assert result_of(write_kernel(tmp_path, c="void kernel(int*x, int*r, int*y) { *y = 5; }")) == 5
    with pytest.raises(leaklab.InputError, match="apt-get install picolibc"):
        result_of(in_c(tmp_path, ""))
    (problem,) = [tool for tool in leaklab.doctor().tools if not tool.ok]
    assert "apt-get install picolibc" in problem.remedy


def test_doctor_names_the_c_library():
    (library,) = [tool for tool in leaklab.doctor().tools if tool.name == "C library"]
    assert library.version.startswith(("picolibc ", "newlib ")) and library.path.is_file()


REFERENCE = "reference = lambda x: bytes([x[0] ^ 1]) + x[1:]"
MAIN = """void kernel(uint32_t*, uint32_t*, uint32_t*);
uint32_t x[] = {0x1234 ^ 77, 77}, r[] = {0x9900, 5, 6, 7}, results[2];
int main(void) { kernel(x, r, results); results[0] ^= results[1]; }"""


def assert_hardens(kernel, folder):
    """And computes x ^ 1 in a firmware, on another emulator."""
    hardened = leaklab.harden(kernel, output=folder / "out")
    assert (hardened.check.verdict, hardened.check.proof) == ("no-leak-detected", "proved")
    results = firmware.link(folder / "firmware", MAIN, hardened.assembly).on_unicorn()
    assert int.from_bytes(results[:4], "little") == 0x1235


@pytest.mark.parametrize("name", ["gcc", pytest.param("clang", marks=[needs_clang, LONG])])
def test_link_time_optimisation(tmp_path, name):
    body = """volatile uint64_t wide = 0x500000000;
        y[0] = flip(x[0], wide / (wide >> 32) >> 32);
        memcpy(y + 1, x + 1, 4);"""
    options = {"reference": REFERENCE, "extra": f'compiler = "{name}"\ncflags = ["-flto"]'}
    kernel = in_c(tmp_path, body, "uint32_t flip(uint32_t, uint32_t);", **options)
    (tmp_path / "flip.c").write_text(
        f"{HEADERS}uint32_t flip(uint32_t a, uint32_t b) {{\nreturn a ^ b; }}"
    )
    with_sources(kernel, "kernel.c", "flip.c")
    image = compiler.compile_kernel(find_kernel(kernel))
    symbols = compiler.read_elf(image.elf).symbols
    assert "__udivdi3" in symbols and "flip" not in symbols
    assert any(
        image.instruction(pc).size == 2 for pc in range(symbols["kernel"], symbols["kernel"] + 8, 2)
    )
    assert result_of(kernel, "flush") == 1235
    assert_hardens(kernel, tmp_path)


@pytest.mark.parametrize("name", ["gcc", pytest.param("clang", marks=needs_clang)])
def test_the_labs_generator_wins_over_link_time_optimisation_and_libc(tmp_path, name):
    extra = f'compiler = "{name}"\ncflags = ["-flto"]\n'
    extra += 'random_functions = { own = "uint32", rand = "uint31" }'
    before = "uint32_t own(void) { return 4; }"
    kernel = in_c(tmp_path, "y[0] = own(), y[1] = rand();", before, extra=extra)
    assert leaklab.run(kernel, inputs=X).random_bits == 64


LEAKY = """volatile uint32_t* shares = x;
    uint32_t first = shares[0];
    uint32_t second = shares[1];
    y[0] = first ^ 1, y[1] = second;"""


def assert_leaks_and_hardens(kernel, folder, line):
    result = leaklab.check(kernel, traces=2000)
    assert (result.verdict, result.proof) == ("leak", "leak")
    assert any(line in (leak.source_text or "") for leak in result.leaks)
    assert leaklab.prove(kernel, model="values").verdict == "proved"
    assert_hardens(kernel, folder)


@needs_clang
@pytest.mark.parametrize(
    "prebuilt", [False, pytest.param(True, marks=LONG)], ids=["source", "object"]
)
def test_clang(tmp_path, prebuilt):
    extra = "" if prebuilt else 'compiler = "clang"'
    kernel = in_c(
        tmp_path, LEAKY, "#ifndef __clang__\n#error\n#endif", reference=REFERENCE, extra=extra
    )
    if prebuilt:
        flags = ["--target=riscv32-unknown-elf", "-march=rv32imc", "-O2", "-g", "-c", "kernel.c"]
        subprocess.run(
            ["clang", *flags, *toolchain.libraries().include_flags], cwd=tmp_path, check=True
        )
        with_sources(kernel, "kernel.o")
    assert_leaks_and_hardens(kernel, tmp_path, "second = shares[1]")


RUST = """#![no_std]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }

#[no_mangle]
pub extern "C" fn kernel(x: &[u32; 2], _r: &[u32; 4], y: &mut [u32; 2]) {
    let wide = core::hint::black_box(0x5_0000_0000u64);
    let first = x[0];
    let second = x[core::hint::black_box(1)];
    *y = [first ^ (wide / (wide >> 32) >> 32) as u32, second];
}"""


@pytest.mark.parametrize("lto", ["fat", pytest.param("off", marks=LONG)])
def test_a_rust_static_library(tmp_path, lto):
    kernel = with_sources(write_kernel(tmp_path, c="-", reference=REFERENCE), "libmasked.a")
    (tmp_path / "masked.rs").write_text(RUST)
    command = [
        "rustc",
        "--target=riscv32imc-unknown-none-elf",
        "--crate-type=staticlib",
        "-O",
        "-g",
    ]
    if not shutil.which("rustc"):
        pytest.skip("Rust is not installed.")
    done = subprocess.run(
        [*command, f"-Clto={lto}", "--edition=2021", "masked.rs"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    if "can't find crate for `core`" in done.stderr:
        pytest.skip("Rust lacks the target riscv32imc-unknown-none-elf.")
    assert done.returncode == 0, done.stderr
    assert_leaks_and_hardens(kernel, tmp_path, "*y = [first")


def test_a_rust_archive_keeps_its_own_c_and_loses_its_builtins():
    """Rust 1.95 ships its C builtins with relocations that binutils 2.40 cannot copy."""
    own = [("crate.rcgu.o", b""), ("77aa-mix.o", b"__mix"), ("77aa-int_util.o", b"__mine")]
    builtins = [
        ("compiler_builtins-1.rcgu.o", b"memcpy"),
        ("45c9-popcountsi2.o", b"__popcountsi2"),
        ("45c9-int_util.o", b"__compilerrt_abort_impl"),
    ]
    assert rust.without_builtins([*builtins, *own]) == own


@pytest.mark.parametrize(
    ("complaint", "is_too_old"),
    [
        ("collect2: fatal error: ld terminated with signal 11 [Segmentation fault]", True),
        ("ld: kernel.o: unsupported relocation type 0x3c", True),
        ("ld: region `ram' overflowed by 12 bytes", False),
    ],
)
def test_a_linker_that_is_older_than_the_objects_is_named(tmp_path, complaint, is_too_old):
    failed = subprocess.CompletedProcess([], 1, "", complaint)
    with pytest.raises(leaklab.InputError, match="does not link") as raised:
        errors.require_linked(find_kernel(in_c(tmp_path, "")), failed, None)
    assert ("binutils 2.41" in str(raised.value)) == is_too_old


def test_hardened_code_keeps_its_calls_into_the_c_library(tmp_path):
    body = f"assert(x); if (!r) errno = ++mine; {LEAKY} ++mine;"
    kernel = in_c(tmp_path, body, "__thread int mine = 3;", reference=REFERENCE)
    hardened = leaklab.harden(kernel, output=tmp_path / "out")
    assert hardened.check.proof == "proved"
    text = hardened.assembly.read_text()
    assert "%pcrel_hi(__assert_func)" in text and "%tprel_hi(errno)" in text
    assert ".globl mine" in text


@needs_clang
def test_what_clangs_assembler_includes_counts_as_a_source(tmp_path):
    kernel = write_kernel(tmp_path, '.include "outer.inc"', extra='compiler = "clang"')
    (tmp_path / "outer.inc").write_text('.include "inner.inc"')
    (tmp_path / "inner.inc").write_text("sec.xor t0, t0, t0")
    read = {path.name for path in compiler.files_read(find_kernel(kernel))}
    assert read == {"kernel.S", "sec.inc", "outer.inc", "inner.inc"}
