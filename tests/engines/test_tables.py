"""Addresses that depend on data stay on the sliced engine, with Verilator's samples."""

import numpy as np
import pytest

import leaklab
from leaklab.sim.engine import Count, Tap
from support.engines import assert_engines_agree, assert_same
from support.kernels import source_of, target_of, write_kernel
from support.tiers import in_turns

ARGS = (("x", "secret", 4), ("table", "random", 1024), ("y", "output", 4))


def table_program(seed):
    """Loads and stores of every width, at indices that come from inputs and from each other."""
    rng = np.random.default_rng(seed)
    lines = ["lw t0, 0(a0)", "lw t1, 4(a0)"]
    for _ in range(12):
        index, data = rng.permutation(["t0", "t1"])
        load, store, shift = [("lbu", "sb", 0), ("lh", "sh", 1), ("lw", "sw", 2)][rng.integers(3)]
        base = int(rng.integers(256)) << shift & 0x1FF
        offset = int(rng.integers(-100, 100)) << shift
        lines += [
            f"andi t2, {index}, {rng.choice([1, 7, 0x15, 0x7F])}",
            f"slli t2, t2, {shift}",
            f"addi t3, a1, {base - offset}",
            "add t2, t2, t3",
            rng.choice([f"{load} t3, {offset}(t2)", f"{store} {data}, {offset}(t2)"]),
            f"xor {data}, {data}, t3",
        ]
    return "\n".join([*lines, "sw t0, 0(a2)", "sw t1, 4(a2)"])


@pytest.mark.parametrize(
    ("seed", "build"), in_turns(range(4), ["plain", "ise-area", "ise-latency"])
)
def test_random_table_programs(tmp_path, build, seed):
    kernel = write_kernel(tmp_path, table_program(seed), args=ARGS)
    assert_engines_agree(kernel, build, range(300))


def test_under_the_datapath_model(tmp_path):
    kernel = write_kernel(tmp_path, table_program(9), args=ARGS)
    assert_engines_agree(kernel, "ise-latency", range(300), model="datapath")


@pytest.mark.long
def test_table_based_aes():
    assert_engines_agree("aes128-table", "plain", range(500, 530))


def test_a_borrow_that_never_happens_does_not_leave_the_table(tmp_path):
    """The table starts a page, and only trying every x shows that x + 99 - 99 is not below it."""
    body = "lbu t0, 0(a0)\nli t1, 0x101000 + 99\nadd t1, t1, t0\nlbu t2, -99(t1)"
    kernel = write_kernel(tmp_path, body + "\nsw t2, 0(a2)", args=ARGS)
    assert_engines_agree(kernel, "plain", range(300))


def test_a_pointer_that_straddles_a_page(tmp_path):
    body = "lbu t0, 0(a0)\nli t1, 0x100f80\nadd t1, t1, t0\nsb t0, -256(t1)\nlbu t2, -256(t1)"
    kernel = write_kernel(tmp_path, body + "\nsw t2, 0(a2)", args=ARGS)
    assert_engines_agree(kernel, "plain", range(300))


def test_the_memory_word_is_counted_like_verilator(tmp_path):
    body = "lbu t0, 0(a0)\nlw t1, 4(a0)\nadd t0, t0, a1\nsb t1, 0(t0)"
    kernel = write_kernel(tmp_path, body, args=ARGS)
    batches = []
    for engine in ("sliced", "verilator"):
        target = target_of(kernel, engine=engine)
        store = int(np.flatnonzero(target.triggered.writes)[0])
        tapped = target.engine.tapped([Tap(store, 0, counted) for counted in Count])
        batches.append(source_of(target, engine=tapped).batch(range(200)))
    assert_same(*batches)
    assert batches[0].samples.std(axis=0).all()


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("lhu t0, 0(a0)\nadd t0, t0, a1\nlbu t1, 0(t0)", id="too large"),
        pytest.param("lbu t0, 0(a0)\nadd t0, t0, a1\nlw t1, 0(t0)", id="misaligned"),
    ],
)
def test_what_is_no_table_goes_to_verilator(tmp_path, body):
    target = target_of(write_kernel(tmp_path, body, args=(ARGS[0], ("table", "random", 65_536))))
    assert target.engine.name == "verilator"
    assert "An address depends on data" in target.fallback


def test_a_store_that_leaves_its_buffer_for_some_inputs_is_named(tmp_path):
    body = "lbu t0, 0(a0)\naddi t1, a1, 776\nadd t0, t0, t1\nsb zero, 0(t0)"
    with pytest.raises(leaklab.InputError, match="past the end of 'table'"):
        leaklab.check(write_kernel(tmp_path, body, args=ARGS), traces=2000)


@pytest.mark.parametrize(
    ("index", "verdict"), [("xor t0, t0, t1", "leak"), ("", "no-leak-detected")]
)
def test_an_index_leaks_unless_it_is_masked(tmp_path, index, verdict):
    second_share = "lw t2, 0(a1)\nlbu t1, 4(a0)" if index else ""
    body = f"lbu t0, 0(a0)\n{second_share}\n{index}\nadd t0, t0, a1\nlbu t3, 0(t0)"
    kernel = write_kernel(tmp_path, body, args=ARGS[:2])
    result = leaklab.check(kernel, traces=20_000)
    assert (result.verdict, result.engine, result.constant_time) == (verdict, "sliced", True)
    assert ("data address register" in {leak.signal for leak in result.leaks}) == bool(index)
