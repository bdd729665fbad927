"""A finding in a library or a helper names the user's line, and the calls that led there."""

import base64
import gzip
import json
import re
import shutil
import subprocess

import pytest

import leaklab
from leaklab._tools import RISCV_GCC
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports.terminal import render
from support.kernels import ROOT, write_kernel
from support.tiers import case

ARGS = (("x", "secret", 4), ("p", "public", 8), ("y", "output", 4))
START = """#include <stdint.h>
#include <string.h>
#include "helper.h"
void kernel(const uint32_t* x, const uint32_t* p, uint32_t* y);
"""
HELPER = """static inline uint32_t join(const volatile uint32_t* x) {
  return x[0] ^ x[1];
}
"""
# Each copy has one share follow the other through memcpy.
COPIES = """__attribute__((noinline)) void copy(void* to, const void* from, size_t size) {
  memcpy(to, from, size);
}
volatile size_t five = 5;
void kernel(const uint32_t* x, const uint32_t* p, uint32_t* y) {
  uint8_t kept[8];
  copy(kept, x, five);
  memcpy(y, x, five + 3);
  __asm__ volatile("" :: "r"(kept) : "memory");
}
"""
DIVISION = """void kernel(const uint32_t* x, const uint32_t* p, uint32_t* y) {
  volatile uint32_t a = ((uint64_t)p[0] << 32) / (p[1] | 1ull << 32);
  volatile uint32_t b = ((uint64_t)x[0] << 32) / (p[1] | 1ull << 32);
  y[0] = x[0], y[1] = x[1];
}
"""
INLINED = """void kernel(const uint32_t* x, const uint32_t* p, uint32_t* y) {
  y[0] = join(x);
}
"""
needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")


def kernel_of(folder, body, **options):
    manifest = write_kernel(folder, c=START + body, args=ARGS, **options)
    (folder / "helper.h").write_text(HELPER)
    return manifest


def short(source):
    return source.rpartition("/")[2]


def own_frames(leak):
    frames = ((frame.function, short(frame.source)) for frame in leak.stack)
    return [frame for frame in frames if frame[1].startswith(("kernel.c", "helper.h"))]


@pytest.mark.parametrize(
    ("build", "extra"),
    [
        ("plain", ""),
        case("plain", 'cflags = ["-flto"]', long=True),
        pytest.param("plain", 'compiler = "clang"', marks=[needs_clang, pytest.mark.long]),
    ],
)
def test_a_leak_in_libc_is_reported_at_each_of_the_users_calls(tmp_path, build, extra):
    leaks = leaklab.prove(kernel_of(tmp_path, COPIES, extra=extra), build, model="datapath").leaks
    # `copy` ends in a jump to memcpy, which leaves no return address.
    through_copy = [("copy", "kernel.c:6"), ("kernel", "kernel.c:11")]
    found = {short(leak.source): own_frames(leak) for leak in leaks if leak.stack}
    assert found == {"kernel.c:12": [("kernel", "kernel.c:12")]} | ({"kernel.c:6": through_copy})
    assert all("memcpy" in leak.source_text for leak in leaks if leak.stack)
    assert {leak.stack[0].function for leak in leaks if leak.stack} == {"memcpy"}


def test_a_timing_fault_in_libgcc_names_the_call_that_has_the_secret(tmp_path):
    kernel = kernel_of(tmp_path, DIVISION)
    files = {"junit": tmp_path / "junit.xml", "sarif": tmp_path / "leaks.sarif"}
    result = leaklab.check(kernel, traces=200, output=tmp_path / "report", **files)
    faults = [leak for leak in result.leaks if leak.kind == "timing"]
    assert {short(leak.source) for leak in faults} == {"kernel.c:7"}
    first = result.to_json()["leaks"][0]
    assert (first["stack"][0]["function"], first["stack"][-1]["function"]) == (
        "__udivmoddi4",
        "kernel",
    )

    found = json.loads(files["sarif"].read_text())["runs"][0]["results"][0]
    assert found["locations"][0]["physicalLocation"]["region"]["startLine"] == 7
    assert "__udivmoddi4" in found["stacks"][0]["frames"][0]["location"]["message"]["text"]
    packed = re.search(r'id="data">([^<]*)<', result.report.read_text())[1]
    page = gzip.decompress(base64.b64decode(packed)).decode()
    for text in (render(result), files["junit"].read_text(), page):
        assert f"called from kernel at {tmp_path}/kernel.c:7" in text
    assert {short(source) for source in result.code.sources} >= {"kernel.c:6", "kernel.c:7"}
    assert not any("libgcc" in short(source) for source in result.code.sources)


def prebuilt(folder, compiler):
    manifest = kernel_of(folder, INLINED)
    (folder / "string.h").write_text("")
    flags = ["-march=rv32imc", "-mabi=ilp32", "-O2", "-gdwarf-5", "-ffreestanding", "-I."]
    subprocess.run([*compiler, *flags, "-c", "kernel.c"], cwd=folder, check=True)
    manifest.write_text(manifest.read_text().replace("kernel.c", "kernel.o"))
    return manifest


@pytest.mark.parametrize("how", ["source", "gcc", pytest.param("clang", marks=needs_clang)])
def test_an_inlined_helper_comes_with_its_caller(tmp_path, how):
    compilers = {"gcc": [RISCV_GCC.find()], "clang": ["clang", "--target=riscv32"]}
    kernel = kernel_of(tmp_path, INLINED) if how == "source" else prebuilt(tmp_path, compilers[how])
    result = leaklab.prove(kernel, model="values")
    assert own_frames(result.leaks[0]) == [("join", "helper.h:2"), ("kernel", "kernel.c:6")]
    assert result.leaks[0].source_text == "return x[0] ^ x[1];"
    assert "inlined in kernel at" in render(result)


def test_a_leak_in_the_entrys_own_lines_has_no_stack():
    assert not any(leak.stack for leak in leaklab.prove(ROOT / "examples/masked-and").leaks)


@pytest.mark.parametrize("debug", [["-g"], []])
def test_a_compilers_assembly_keeps_its_text_when_the_c_is_gone(tmp_path, debug):
    manifest = kernel_of(tmp_path, INLINED)
    (tmp_path / "string.h").write_text("")
    flags = ["-march=rv32imc", "-mabi=ilp32", "-O2", "-ffreestanding", "-I.", *debug]
    subprocess.run([RISCV_GCC.find(), *flags, "-S", "kernel.c"], cwd=tmp_path, check=True)
    manifest.write_text(manifest.read_text().replace("kernel.c", "kernel.s"))
    if debug:
        assert short(leaklab.prove(manifest, model="values").leaks[0].source) == "helper.h:2"
    image = compile_kernel(find_kernel(manifest))
    for name in ("kernel.c", "helper.h"):
        (tmp_path / name).unlink()
    leak = leaklab.prove(manifest, model="values").leaks[0]
    file, _, line = leak.source.rpartition(":")
    assert file == str(tmp_path / "kernel.s")
    assert (tmp_path / "kernel.s").read_text().split("\n")[int(line) - 1].split()[0] == "xor"
    assert leak.source_text.startswith("xor")
    assert compile_kernel(find_kernel(manifest)).memory == image.memory


@pytest.mark.long
def test_harden_names_the_users_line_too(tmp_path):
    result = leaklab.harden(kernel_of(tmp_path, DIVISION), output=tmp_path / "out", traces=200)
    assert {short(leak.source) for leak in result.leaks} == {"kernel.c:7"}
    assert own_frames(result.leaks[0]) == [("kernel", "kernel.c:7")]
