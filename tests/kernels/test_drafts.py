"""`leaklab new --from`."""

import random
import re
import shlex
import shutil
import tomllib

import pytest

import leaklab
from support import cli, firmware
from support.kernels import EXAMPLE, ROOT

PORTING = (ROOT / "docs/porting.md").read_text("utf-8")


def drafted(folder, source, **options):
    """The manifest, and its arguments by name, without the marks."""
    (folder / "code.c").write_text(f"#include <stdint.h>\n#include <stddef.h>\n{source}")
    result = leaklab.new(folder / "draft", sources=folder / "code.c", **options)
    return *read(result), result


def read(result):
    manifest = tomllib.loads(result.files[0].read_text())
    arguments = {table.pop("name"): table for table in manifest.pop("args")}
    assert all(table["role"] == "struct" or table.pop("guessed") for table in arguments.values())
    return manifest, arguments


def settle(manifest):
    manifest.write_text(re.sub(r"(?m)^guessed = .*\n", "", manifest.read_text()))


def runs(result, **sizes):
    return leaklab.run(result.folder, inputs={name: bytes(size) for name, size in sizes.items()})


def test_roles_sizes_and_generators(tmp_path):
    source = """uint8_t noise(void); void randombytes(void*, size_t); int unused_rand(void);
        uint64_t rand64(void) { static uint64_t state; return state++; }
        int mix(uint32_t state[6], const uint8_t* nonce, const uint16_t* rnd, uint8_t* z,
                const uint8_t* m, uint64_t mlen) {
          for (int i = 0; i < 6; i++) state[i] ^= nonce[i + 6] ^ rnd[2] ^ noise() ^ rand64();
          randombytes(z, 2 * mlen);
          for (int i = 0; i < 2 * mlen; i++) z[i] ^= m[i];
          return 0;
        }"""
    manifest, arguments, result = drafted(tmp_path, source)
    assert (manifest["entry"], manifest["sources"]) == ("mix", ["../code.c"])
    kinds = {"noise": "uint8", "rand64": "uint64", "randombytes": "buffer"}
    assert manifest["random_functions"] == kinds
    assert arguments == {
        "state": {"role": "secret", "bytes": 12, "in_place": True},
        "nonce": {"role": "public", "bytes": 12},
        "rnd": {"role": "random", "bytes": 6},
        "z": {"role": "output", "bytes": 16},
        "m": {"role": "secret", "bytes": 16},
        "mlen": {"role": "integer", "value": 16, "bytes": 8},
        "result": {"role": "output", "at": "return", "bytes": 4, "shares": 1},
    }
    assert runs(result, state=12, nonce=12, m=16).outputs["z"]


def test_the_ways_to_hold_shares(tmp_path):
    source = """struct context { uint8_t rounds; uint32_t key[6]; const uint32_t* rnd; };
        typedef struct { uint32_t a, b, c; } triple;
        uint32_t kept[3];
        triple f(uint32_t x0, uint32_t x1, uint32_t x2, uint16_t** y, struct context* c) {
          for (int i = 0; i < 3; i++) y[i][1] = c->key[i] ^ kept[i] ^ c->rounds ^ c->rnd[1];
          return (triple){x0, x1, x2};
        }"""
    manifest, arguments, result = drafted(tmp_path, source)
    assert manifest["shares"] == 3
    assert arguments == {
        "x": {"role": "secret", "bytes": 4, "by_value": True, "layout": "separate"},
        "y": {"role": "output", "bytes": 4, "layout": "pointers"},
        "c": {"role": "struct", "bytes": 32},
        "rounds": {"role": "integer", "value": 1, "bytes": 1, "at": "c+0"},
        "key": {"role": "secret", "bytes": 8, "at": "c+4"},
        "rnd": {"role": "random", "bytes": 8, "pointer_at": "c+28"},
        "kept": {"role": "secret", "bytes": 4, "at": "kept"},
        "result": {"role": "output", "at": "return", "bytes": 4},
    }
    outputs = leaklab.run(result.folder, inputs={"x": b"abcd", "key": bytes(8), "kept": bytes(4)})
    assert outputs.outputs["result"] == b"abcd"


def test_assembly_has_only_its_registers(tmp_path):
    result = leaklab.new(tmp_path, sources=[EXAMPLE.parent / "and.S"])
    roles = [(table["role"], table["bytes"]) for table in read(result)[1].values()]
    assert roles == [("secret", 4), ("secret", 4), ("secret", 2), ("output", 4)]
    assert "No debug information" in result.notes[0]


def test_an_elf(tmp_path):
    example = ROOT / "examples/porting"
    sources = [example / "chi.c", example / "selftest.c"]
    options = [*firmware.TARGET, "-O2", "-g", "-ffreestanding", "-nostdlib", "-Wl,-e,main"]
    firmware.gcc(*options, "-Wl,-Ttext=0x8000000,-Tdata=0x20000000", *sources, "-o", tmp_path / "a")
    manifest, arguments = read(leaklab.new(tmp_path, sources=tmp_path / "a"))
    assert (manifest["elf"], manifest["entry"]) == ("a", "masked_chi")
    assert manifest["random_functions"] == {"trng_read": "uint32"}
    assert arguments["row"] == {
        "role": "secret",
        "bytes": 20,
        "layout": "interleaved",
        "word_bytes": 4,
    }


def test_a_damaged_elf_is_drafted_or_explained(tmp_path):
    options = [*firmware.TARGET, "-g", "-ffreestanding", "-nostdlib", "-Wl,-e,0,-n"]
    (tmp_path / "a.c").write_text("typedef struct { int s[2]; } t; void f(t* x) { x->s[1]++; }")
    firmware.gcc(*options, "a.c", cwd=tmp_path)
    content, rng, refused = (tmp_path / "a.out").read_bytes(), random.Random(0), 0
    for number in range(60):
        damaged = bytearray(content)
        for _ in range(4):
            damaged[rng.randrange(len(content))] = rng.randrange(256)
        (tmp_path / "b").write_bytes(damaged)
        try:
            leaklab.new(tmp_path / str(number), sources=tmp_path / "b")
        except leaklab.InputError:
            refused += 1
    assert 0 < refused < 60


def test_a_wrong_guess_cannot_pass_until_it_is_settled(tmp_path):
    """The nonce is the secret here, and lies bare."""
    source = """void f(const uint32_t* x, const uint32_t* nonce, uint32_t* y, uint32_t* z) {
        y[0] = x[0], y[1] = x[1], z[0] = nonce[0] ^ nonce[1], z[1] = 0; }"""
    *_, result = drafted(tmp_path, source)
    found = leaklab.check(result.folder, model="values", traces=2000)
    assert (found.verdict, found.proof) == ("invalid", "unknown")
    assert "guesses at the top, 'x', 'nonce', 'y', 'z'" in found.reason
    for command in (["prove"], ["compare"], ["harden", "-o", tmp_path / "out"]):
        outcome = cli.leaklab(command[0], result.folder, *command[1:])
        assert outcome.code == 2 and "draft" in outcome.err
    manifest = result.files[0]
    manifest.write_text(manifest.read_text().replace('"public"\nbytes = 8', '"secret"\nbytes = 4'))
    settle(manifest)
    assert leaklab.check(manifest, model="values", traces=2000).verdict == "leak"


def test_what_it_cannot_describe_is_noted(tmp_path):
    source = """void absent(int);
        static uint32_t my_rand(void) { return *(volatile int*)0x50060808; }
        void f(uint32_t* x) { absent(1); x[0] ^= my_rand(); }"""
    manifest, _, result = drafted(tmp_path, source)
    assert "random_functions" not in manifest
    for note, says in zip(result.notes, ("defines absent", "is static", "0x50060808"), strict=True):
        assert says in note


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("--from two.c", "Choose one with --entry: first, second, helper"),
        ("--from two.c --entry frist", "Did you mean 'first'"),
        ("--from two.c --shares 0", "'shares'"),
        ("--from two.c --compiler tcc", "'compiler'"),
        ("--from two.c -D BROKEN", "does not compile"),
        ("--from two.c notes.txt", "Give one ELF"),
        ("--from notes.txt", "no ELF file"),
        ("--from absent.c", "not found"),
        ("two.c", "add --from"),
        ("--entry first", "with --from"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, words, says):
    monkeypatch.chdir(tmp_path)
    source = "int helper(int* x) { return *x; }\n#ifdef BROKEN\n#error\n#endif\n"
    source += "int first(int* x) { return helper(x); } void second(int* x) {}"
    (tmp_path / "two.c").write_text(source)
    (tmp_path / "notes.txt").write_text("text")
    outcome = cli.leaklab("new", "draft", *words.split())
    assert (outcome.code, says in outcome.err, (tmp_path / "draft").exists()) == (2, True, False)


def test_the_manual_shows_the_draft_and_what_settling_makes_of_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    (manifest,) = leaklab.new("chi", sources="examples/porting").files
    assert re.findall(r"```toml\n(.*?)```", PORTING, re.S)[0] in manifest.read_text()
    with pytest.raises(leaklab.InputError, match="exists"):
        leaklab.new("chi", sources="examples/porting")
    settle(manifest)
    settled = tomllib.loads(manifest.read_text())
    settled |= {"sources": ["chi.c"], "reference": "reference.py:chi"}
    assert settled == tomllib.loads((ROOT / "examples/porting/kernel.toml").read_text())


@pytest.mark.long
def test_the_manuals_library_passes_its_own_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    hardened = leaklab.harden("examples/porting", output="hardened", traces=5000)
    firmware.gcc(*shlex.split(re.findall(r"(?m)^riscv64-unknown-elf-gcc (.*)", PORTING)[0]))
    main = f"""#define main selftest\n#include "{tmp_path}/examples/porting/selftest.c"\n#undef main
        uint32_t results[1]; int main(void) {{ results[0] = 7 + selftest(); }}"""
    assert firmware.link(tmp_path / "fw", main, hardened.assembly).on_unicorn()[0] == 7
