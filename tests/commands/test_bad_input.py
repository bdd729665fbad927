"""Each mistake gets one message, with its cause, and the right exit code."""

import pytest

from support.cli import leaklab
from support.kernels import CLEAN_COPY, MASKED_AND, write_kernel


def assert_refused(outcome, code, *phrases):
    assert outcome.code == code
    assert outcome.err.lower().count("\nerror: ") + outcome.err.lower().startswith("error: ") == 1
    for phrase in phrases:
        assert phrase in outcome.err


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        (["check", "aes12"], ["Unknown kernel 'aes12'", "Did you mean 'aes128'?"]),
        (["check", "aes128", "--build", "ise-aera"], ["Did you mean 'ise-area'?"]),
        (["check", "aes128", "--model", "power"], ["Unknown model", "overwrite"]),
        (["check", "aes128", "--engine", "spice"], ["Unknown engine", "sliced, verilator"]),
        (["check", "aes128", "--shares", "9"], ["Choose from: 1, 2, 3"]),
        (["check", "aes128", "--order", "9"], ["order"]),
        (["check", "aes128", "-n", "0"], ["from 1 to"]),
        (["check", "aes128", "-n", "1e30"], ["from 1 to"]),
        (["check", "aes128", "-n", "100.000"], ["100k"]),
        (["check", "aes128", "--noise", "-1"], ["--noise"]),
        (["check", "aes128", "--noise", "nan"], ["--noise"]),
        (["check", "aes128", "--weight", "buffer=2"], ["Did you mean 'buffers'?"]),
        (["check", "aes128", "--weight", "logic=2"], ["of the datapath model"]),
        (["check", "aes128", "--weight", "memory=0.5"], ["raise the other groups"]),
        (["check", "aes128", "--weight", "memory=17"], ["from 0 to 16"]),
        (["check", "aes128", "--junit", MASKED_AND], ["is no JUnit report"]),
        (["check", "aes128", "--jobs", "0"], ["--jobs"]),
        (["check", "aes128", "--seed", "-1"], ["--seed"]),
        (["check", MASKED_AND, "--input", "x=00000000", "--input", "y=00000000"], ["No input"]),
        (["run", "aes128"], ["--input key=HEX"]),
        (["run", "aes128", "--input", "key"], ["NAME=HEX"]),
        (["run", "aes128", "--input", "kye=00"], ["Did you mean 'key'?"]),
        (["run", "aes128", "--input", "key=00"], ["32 hex digits"]),
        (["run", "aes128", "--input", f"key={'g' * 32}"], ["32 hex digits"]),
        (["check", MASKED_AND.with_name("and.S")], ["is code", f"Give {MASKED_AND}"]),
        (["check", MASKED_AND.parent.parent], ["has no kernel.toml", "leaklab new"]),
        (["check", "aes128", "--bild", "flush"], ["--build", "check --help"]),
        (["convert", "set.zarr"], ["as OUT or with -o"]),
        (["compare", "aes128", "--board", "virtual", "--cycles", "0:9"], ["--cycles"]),
        (["simulate", "aes128", "-o", "traces.txt"], [".zarr"]),
        (["compare", "aes128", "-o", MASKED_AND], ["Choose another folder"]),
    ],
)
def test_options(arguments, phrases):
    assert_refused(leaklab(*arguments), 2, *phrases)


@pytest.mark.parametrize("arguments", [["nothing"], ["aes128", "--nothing"], ["-n", "nothing"]])
def test_errors_are_json_too(arguments):
    outcome = leaklab("check", *arguments, "--json")
    assert outcome.json["exit_code"] == outcome.code == 2
    assert "nothing" in outcome.json["error"]


@pytest.mark.parametrize(
    ("source", "phrases"),
    [
        ({"c": "void kernel(void) { LEAKLAB_START(); }"}, ["LEAKLAB_START"]),
        ({"c": "void f(void); void kernel(void) { f(); }"}, ["no source defines 'f'", "sources"]),
        ({"c": "void kernel(void) {\n  oops;\n}"}, ["does not compile", "kernel.c:2", "oops"]),
        ({"body": "nop\nfrob t0"}, ["does not compile", "kernel.S:2", "frob"]),
        ({"c": "void other(void) {}"}, ["no source defines the entry 'kernel'"]),
        ({"body": "call absent"}, ["does not link", "absent"]),
    ],
)
def test_sources_that_do_not_build(tmp_path, source, phrases):
    assert_refused(leaklab("check", write_kernel(tmp_path, **source)), 2, *phrases)


@pytest.mark.parametrize(
    ("body", "phrases"),
    [
        ("nop\n.4byte 0xffffffff", ["illegal instruction", "0xffffffff", "kernel.S"]),
        ("nop\nsec.xor t0, t0, t1", ["'sec.xor t0, t0, t1'", "kernel.S:2", "ise-area"]),
        ("nop\nlw t0, 8(zero)", ["a load from 0x8", "'lw t0, 8(zero)'", "kernel.S:2"]),
        ("nop\nsw t0, 8(zero)", ["a store to 0x8", "'sw t0, 8(zero)'"]),
        ("ebreak", ["breakpoint", "kernel.S:1"]),
        ("li t0, 64\njr t0", ["control went to 0x40", "kernel.S:2"]),
        ("nop\n1: j 1b", ["did not return within 3,000 cycles", "kernel.S:2", "max_cycles"]),
        ("li t0, 0x80000000\nsw zero, 0(t0)", ["lowers the trigger", "kernel.S:2"]),
        ("wfi", ["did not return"]),
        ("nop\nsw zero, 8(a2)", ["past the end of 'y'", "kernel.S:2"]),
        ("li t0, 4200\nsub t0, sp, t0\nsw zero, 0(t0)", ["stack overflow", "stack_bytes"]),
        ("li t0, 99999\nsub sp, sp, t0\nsb zero, 0(sp)", ["stack overflow", "kernel.S:3"]),
    ],
)
@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_kernels_that_go_wrong(tmp_path, body, phrases, engine):
    kernel = write_kernel(tmp_path, body, extra="max_cycles = 3000")
    assert_refused(leaklab("check", kernel, "--engine", engine), 2, *phrases)


def test_a_trap_in_few_traces_is_found(tmp_path):
    kernel = write_kernel(tmp_path, f"lbu t3, 0(a1)\nbnez t3, 1f\necall\n1: {CLEAN_COPY}")
    assert_refused(leaklab("check", kernel), 2, "'ecall'", "kernel.S:3")


@pytest.mark.parametrize(
    ("reference", "phrase"),
    [
        ("def reference(:", "does not load"),
        ("other = 1", "names no function"),
        ("reference = lambda key: key", "called with bytes for: x"),
        ("reference = lambda x: 5", "must return a dict of bytes with 'y' (4 bytes)"),
        ("reference = lambda x: {'z': x}", "must return a dict of bytes with 'y' (4 bytes)"),
    ],
)
def test_broken_references(tmp_path, reference, phrase):
    assert_refused(
        leaklab("check", write_kernel(tmp_path, CLEAN_COPY, reference=reference)), 2, phrase
    )


@pytest.mark.parametrize(
    ("variable", "package"),
    [
        ("LEAKLAB_RISCV_GCC", "gcc-riscv64-unknown-elf"),
        ("LEAKLAB_VERILATOR", "verilator"),
        ("LEAKLAB_CXX", "g++"),
    ],
)
def test_a_missing_tool(monkeypatch, variable, package):
    monkeypatch.setenv(variable, "/nowhere/tool")
    outcome = leaklab("check", MASKED_AND, "--engine", "verilator")
    assert_refused(outcome, 3, variable, f"apt-get install {package}")


def test_the_sliced_engine_needs_no_verilator(monkeypatch):
    monkeypatch.setenv("LEAKLAB_VERILATOR", "/nowhere/tool")
    assert leaklab("check", MASKED_AND, "--build", "flush", "-n", "5000").code == 0


def test_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LEAKLAB_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert_refused(leaklab("check", MASKED_AND), 3, "LEAKLAB_CACHE_DIR")


def test_a_folder_named_like_a_built_in_kernel_is_ambiguous(tmp_path, monkeypatch):
    write_kernel(tmp_path / "aes128", CLEAN_COPY)
    monkeypatch.chdir(tmp_path)
    assert_refused(leaklab("check", "aes128"), 2, "./aes128")
    assert leaklab("check", "./aes128", "-n", "2000", "--json").json["kernel"] == "test"


def test_so_is_one_beside_a_campaign(tmp_path):
    write_kernel(tmp_path / "gimli", CLEAN_COPY)
    file = tmp_path / "campaign.toml"
    file.write_text('traces = 2000\n[[tests]]\nkernels = ["gimli"]\nbuilds = ["plain"]\n')
    assert_refused(leaklab("campaign", file), 2, "./gimli")
    file.write_text(file.read_text().replace("gimli", "./gimli"))
    assert leaklab("campaign", file, "--json").json["as_expected"]
