import codecs
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaklab
from leaklab.kernels.manifest.catalogue import built_in_kernels, built_in_manifests
from leaklab.kernels.manifest.loader import load_manifest
from support.kernels import CLEAN_COPY, EXAMPLE, write_kernel

TEXT = EXAMPLE.read_text()


@pytest.fixture
def manifest(tmp_path):
    return shutil.copytree(EXAMPLE.parent, tmp_path / "my kernel") / "kernel.toml"


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("bytes = 4", 'bytes = "(shares + 6) // 2"').encode(),
    ],
    ids=["bom", "crlf", "utf-16", "expression"],
)
def test_other_spellings_read_the_same(manifest, content):
    clean = load_manifest(manifest)
    manifest.write_bytes(content)
    assert load_manifest(manifest) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shares = 2", "share = 2", "toml:5: unknown key 'share'.*Did you mean 'shares'"),
        ('role = "random"', 'rol = "random"', "toml:20: unknown key 'rol'.*Did you mean 'role'"),
        ('entry = "masked_and"\n', "", "'entry' is missing"),
        ('"random"', '"mask"', "'secret', 'public', 'random', 'output', 'integer' or 'struct'"),
        ("shares = 2", "shares = 0", "'shares'"),
        ("shares = 2", "shares = 2 2", "not valid TOML.*line 5"),
        ('"and.S"', '"or.S"', "'or.S' was not found"),
        ('"and.S"', '"and.rs"', r"must end in \.c"),
        ('"masked_and"', '"x; rm"', "must be a C identifier"),
        ('name = "y"', 'name = "x"', "two arguments are named 'x'"),
        ("bytes = 4", "bytes = 0", "has 0 bytes"),
        ("bytes = 4", "bytes = 99999999999", "has 99999999999 bytes"),
        ("bytes = 4", 'bytes = "9**9**9"', "cannot work out"),
        ("bytes = 4", "bytes = \"__import__('os')\"", "cannot work out"),
        ("bytes = 4", 'bytes = 4\nvalue = "00"', "needs 4 bytes"),
        ("bytes = 4", "bytes = 4\nmax_cycles = 999", "before the first"),
        ("bytes = 4", "", "'bytes' is missing for 'x'"),
        ("bytes = 4", 'bytes = 6\nsharing = "arithmetic"', "no whole number of 4-byte words"),
        ("bytes = 4", "bytes = 4\nword_bytes = 2", "add sharing"),
        ("bytes = 4", "bytes = 4\nvalue = 5", "hex digits"),
        ('"random"\nbytes = 4', '"integer"\nvalue = 4294967296', "32-bit register"),
        ("shares = 2", 'shares = 2\nelf = "and.S"', "either 'sources' or"),
        ("shares = 2", 'shares = 2\ninclude_dirs = ["inc"]', "'inc' is no folder"),
        ('role = "output"', 'role = "output"\nvary = true', "takes no 'vary'"),
    ],
)
def test_mistakes(manifest, old, new, message):
    manifest.write_text(TEXT.replace(old, new, 1))
    with pytest.raises(leaklab.InputError, match=message) as raised:
        load_manifest(manifest)
    assert str(raised.value).startswith(str(manifest))


@given(position=st.integers(0, len(TEXT)), cut=st.integers(0, 12), noise=st.binary(max_size=6))
def test_any_damage_is_read_or_explained(manifest, position, cut, noise):
    manifest.write_bytes(TEXT.encode()[:position] + noise + TEXT.encode()[position + cut :])
    try:
        assert load_manifest(manifest).arguments
    except leaklab.InputError as error:
        assert "\n" not in str(error)


def test_which_inputs_vary(tmp_path):
    args = [
        ("a", "secret", 2),
        ("b", "secret", 2, "vary = false"),
        ("c", "public", 2),
        ("d", "public", 2, "vary = true"),
        ("e", "secret", 2, 'value = "0102"'),
    ]
    held = [
        argument.held
        for argument in load_manifest(write_kernel(tmp_path, "nop", args=args)).arguments
    ]
    assert [value is None for value in held] == [True, False, False, True, False]
    assert held[4] == b"\1\2"


def test_a_folder_with_spaces_and_its_name_leave_no_mark_on_the_elf(manifest):
    moved, original = (leaklab.check(path, traces=2000) for path in (manifest.parent, EXAMPLE))
    assert moved.elf_sha256 == original.elf_sha256
    assert moved.leaks[0].source.startswith(f"{manifest.parent}/and.S:")


def test_an_edited_header_is_compiled_again(tmp_path):
    source = '#include "value.h"\nvoid kernel(int* x, int* r, int* y) { *y = VALUE; }'
    kernel = write_kernel(tmp_path, c=source, shares=1)
    for value in (1, 2):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}")
        assert leaklab.run(kernel, "flush", inputs={"x": bytes(4)}).outputs["y"][0] == value


def test_arguments_too_large_for_the_ram(tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY, args=[("x", "secret", 500_000)], shares=3)
    with pytest.raises(leaklab.InputError, match="simulated RAM"):
        leaklab.check(kernel)


def test_built_in_kernels_are_named_like_their_folders():
    assert [kernel.name for kernel in built_in_kernels()] == list(built_in_manifests())


@pytest.mark.parametrize(
    ("line", "hint"), [('name =\u00a0"x"', "no-break spaces"), ("name = \u201cx\u201d", "curly")]
)
def test_what_was_pasted_from_a_page_is_named(tmp_path, line, hint):
    (tmp_path / "kernel.toml").write_text(line, "utf-8")
    with pytest.raises(leaklab.InputError, match=hint):
        load_manifest(tmp_path / "kernel.toml")
