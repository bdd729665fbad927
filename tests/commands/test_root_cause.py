"""What a leak says about itself."""

import pytest
from vcd.reader import TokenKind, tokenize

import leaklab
from support.cli import leaklab as command
from support.kernels import CLEAN_COPY, write_kernel

TAIL = f"lw zero, 12(a1)\nsw zero, 12(a1)\n{CLEAN_COPY}"


def line(place):
    return int(place.source.rpartition(":")[2])


def leaks_of(tmp_path, body, traces=2000, **options):
    return leaklab.check(write_kernel(tmp_path, f"{body}\n{TAIL}"), traces=traces, **options).leaks


@pytest.mark.parametrize(
    ("body", "signal", "lines"),
    [
        ("lw t3, 0(a0)\nlw t4, 0(a1)\nnop\nlw t3, 4(a0)", "t3", (4, 1)),
        ("lw t3, 0(a0)\nsw zero, 8(a1)\nlw t4, 4(a0)", "read buffer", (3, 1)),
        (
            "lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0)\nsw t3, 8(a1)\nsw t5, 4(a1)\nsw t4, 8(a1)",
            "memory word r+8",
            (4, 2),
        ),
    ],
)
@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_an_overwrite_names_the_earlier_instruction(tmp_path, body, signal, lines, engine):
    (leak,) = leaks_of(tmp_path, body, engine=engine)
    assert (leak.kind, leak.signal, line(leak), line(leak.earlier)) == ("overwrite", signal, *lines)


def test_an_overwritten_input_has_no_earlier_instruction(tmp_path):
    body = f"{CLEAN_COPY}\nsw zero, 12(a1)\nsw t0, 4(a0)"
    (leak,) = leaklab.check(write_kernel(tmp_path, body), traces=2000).leaks
    assert (leak.signal, leak.earlier) == ("memory word x+4", None)


@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_an_unmasked_value_is_told_from_an_overwrite(tmp_path, engine):
    body = "lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0)\nxor t6, t3, t4\nmv s2, t6\nli t6, 0"
    leaks = leaks_of(tmp_path, body, engine=engine)
    assert [(line(leak), leak.kind) for leak in leaks] == [(n, "unmasked-value") for n in (2, 3, 4)]


def test_repeats_of_a_loop_are_one_leak(tmp_path):
    body = "li t5, 7\n1: lw t3, 0(a0)\nlw t4, 4(a0)\nlw zero, 0(a1)\naddi t5, t5, -1\nbnez t5, 1b"
    (leak,) = leaks_of(tmp_path, body)
    assert (line(leak), leak.repeats) == (3, 7)


def test_a_second_order_leak_is_not_called_an_overwrite(tmp_path):
    leaks = leaks_of(tmp_path, "nop", traces=20_000, order=2)
    assert {leak.kind for leak in leaks} == {"higher-order"}


SECRET = "lw t3, 0(a0); lw t4, 4(a0); xor t3, t3, t4; li t5, 99"


@pytest.mark.parametrize(
    "culprit",
    [
        "beqz t3, 1f; nop; nop; nop; 1:",
        "divu t6, t5, t3",
        "lw t6, 0(t4)",  # misaligned for some secrets, which takes a second access
    ],
)
def test_timing_that_depends_on_a_secret(tmp_path, culprit):
    body = f"{SECRET}; andi t4, t3, 3; add t4, t4, a1\n{culprit}\n{TAIL}"
    outcome = command("check", write_kernel(tmp_path, body), "-n", "600", "--json")
    first = outcome.json["leaks"][0]
    assert (outcome.code, outcome.json["constant_time"]) == (1, False)
    assert (first["kind"], first["source"]) == ("timing", f"{tmp_path}/kernel.S:2")


def test_a_branch_on_a_secret_that_no_trace_takes_still_fails(tmp_path):
    body = f"lw t3, 0(a0); li t5, 0x12345678\nbeq t3, t5, 1f\nnop\n1: {TAIL}"
    assert [(leak.kind, line(leak)) for leak in leaks_of(tmp_path, body, 600)] == [("timing", 2)]


@pytest.mark.parametrize(
    "harmless",
    [
        "lw t3, 0(a0); li t5, 7; divu t6, t3, t5",
        "lw t3, 0(a0); andi t3, t3, 12; add t3, t3, a1; lw t6, 0(t3)",
    ],
)
def test_timing_that_does_not(tmp_path, harmless):
    result = leaklab.check(write_kernel(tmp_path, f"{harmless}\n{TAIL}"), traces=1000)
    assert (result.verdict, result.constant_time) == ("no-leak-detected", True)


def test_it_prints_like_a_compiler(tmp_path):
    kernel = write_kernel(tmp_path, f"nop\nlw t3, 0(a0)\nlw t4, 4(a0)\n{TAIL}")
    lines = command("check", kernel, "-n", "2000").out.splitlines()
    source = tmp_path / "kernel.S"
    assert lines[0] == f"{source}:3: error: shares meet in the read buffer [overwrite]"
    assert lines[1] == "     3 | lw t4, 4(a0)"
    assert lines[3].startswith(f"{source}:2: note: ")


def waveform_of(tmp_path, body, **options):
    """The marked time, and each signal's changes."""
    leaks_of(tmp_path, body, vcd=tmp_path / "leak.vcd", **options)
    names, history, time = {}, {}, 0
    with (tmp_path / "leak.vcd").open("rb") as file:
        for token in tokenize(file):
            if token.kind is TokenKind.VAR:
                names[token.data.id_code] = token.data.reference
            elif token.kind is TokenKind.CHANGE_TIME:
                time = token.data
            elif token.kind.name.startswith("CHANGE"):
                history.setdefault(names[token.data.id_code], {})[time] = token.data.value

    (marked,) = (time for time, value in history["marker"].items() if value == "1")
    return marked, history


@pytest.mark.parametrize("engine", ["sliced", "verilator"])
def test_a_waveform_needs_no_probe_on_the_program_counter(tmp_path, engine):
    body = "lw t3, 0(a0)\nlw t4, 4(a0)\nxor t5, t3, t4"
    marked, history = waveform_of(tmp_path, body, model="values", engine=engine, traces=600)
    assert history["instruction"][marked] == "xor_t5,t3,t4"


def test_the_waveform_shows_the_shares_meeting(tmp_path):
    marked, history = waveform_of(tmp_path, "lw t3, 0(a0)\nlw t4, 4(a0)")
    assert history["instruction"][marked] == "lw_t4,4(a0)"
    # The secret is zero, so the shares are equal, and the buffer does not change at all.
    assert history["t3"][marked] == history["t4"][marked + 20] != 0
    assert history["read_buffer"][marked - 10] == history["t3"][marked]
    assert marked + 10 not in history["read_buffer"]


@pytest.mark.parametrize("branch", ["bltz", "bgez"])
def test_a_secret_branch_is_found_on_either_side_of_a_random_one(tmp_path, branch):
    body = f"lw t3, 0(a0); lw t5, 0(a1); {branch} t5, 1f\nbeq t3, sp, 1f\nnop\n1: {TAIL}"
    assert [(leak.kind, line(leak)) for leak in leaks_of(tmp_path, body, 600)] == [("timing", 2)]
