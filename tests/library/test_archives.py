"""A library that is made from an archive runs the code that an ordinary link takes."""

import subprocess

import pytest

import leaklab
from support import firmware
from support.kernels import write_kernel

WEAK = "__attribute__((weak, noipa))"
MEMBERS = {
    "mix": "unsigned mix(unsigned a) { return 3 * a + 1; }",
    "spare": "unsigned spare(unsigned a) { return a + 2; }",
}
X = {"x": bytes(4)}


def with_archive(folder, before, value, members=MEMBERS, extra=""):
    """The kernel gives x ^ `value`."""
    function = "(unsigned* x, unsigned* r, unsigned* y) { y[0] = x[0] ^ (%s); y[1] = x[1]; }"
    source = f"{before}\nvoid kernel{function % value}"
    manifest = write_kernel(folder, c=source, extra=extra)
    manifest.write_text(manifest.read_text().replace('"kernel.c"', '"kernel.c", "lib.a"'))
    for name, text in members.items():
        (folder / f"{name}.c").write_text(text)
        firmware.gcc(*firmware.TARGET, "-O2", "-c", f"{name}.c", cwd=folder)
    objects = (f"{name}.o" for name in members)
    archive = [firmware.gcc("-print-prog-name=ar"), "rcs", "lib.a", *objects]
    subprocess.run(archive, cwd=folder, check=True)
    return manifest


def result_of(kernel):
    return int.from_bytes(leaklab.run(kernel, inputs=X).outputs["y"], "little")


@pytest.mark.parametrize(
    ("before", "value", "expected"),
    [
        (f"{WEAK} unsigned mix(unsigned a) {{ return a; }}", "mix(5)", 5),
        (f"{WEAK} unsigned mix(unsigned a);", "mix ? mix(5) : 5", 5),
        ("unsigned mix(unsigned a);", "mix(5)", 16),
    ],
    ids=["weak default", "weak reference", "needed"],
)
def test_a_member_gives_no_symbol_another_meaning(tmp_path, before, value, expected):
    kernel = with_archive(tmp_path, before, value)
    hardened = leaklab.harden(kernel, output=tmp_path / "out", traces=2000)
    assert (result_of(kernel), result_of(tmp_path / "out")) == (expected, expected)
    assert "spare" in hardened.exported


def test_cases_that_take_different_definitions_are_refused(tmp_path):
    other = (
        "void other(unsigned* x, unsigned* r, unsigned* y) { y[0] = x[0] ^ mix(5); y[1] = x[1]; }"
    )
    members = {
        "first": f"{WEAK} unsigned mix(unsigned a) {{ return a; }}",
        "second": f"{WEAK} unsigned mix(unsigned a) {{ return 2 * a; }}\n{other}",
    }
    case = 'cases = [{ name = "other", entry = "other" }]'
    kernel = with_archive(tmp_path, "", "1", members, case)
    with pytest.raises(leaklab.InputError, match="another result once its archives are unpacked"):
        leaklab.harden(kernel, output=tmp_path / "out", traces=2000)


def test_the_member_with_the_generator_stays(tmp_path):
    """The lab stands in for it, so the ordinary link takes no member for it."""
    members = {"trng": "unsigned state; unsigned trng_read(void) { return state += 77; }"}
    generator = 'random_functions = { trng_read = "uint32" }'
    kernel = with_archive(
        tmp_path, "unsigned trng_read(void);", "trng_read() & 0", members, generator
    )
    hardened = leaklab.harden(kernel, output=tmp_path / "out", traces=2000)
    assert "trng_read:" in hardened.assembly.read_text()
