"""Branches on randomness, on the sliced engine."""

import pickle
from collections import Counter

import numpy as np
import pytest

import leaklab
from leaklab._random import BLOCK
from leaklab.sim.paths.others import OtherPaths
from leaklab.sim.verilator import VerilatorEngine
from support.engines import assert_same
from support.kernels import source_of, target_of, write_kernel
from support.randomness import ARGS, CLEAN, COPY, FUNCTIONS, HEADER, calling, refresh
from support.tiers import case

BELOW = """
static uint32_t below(uint32_t bound) {
  uint32_t r;
  do r = rand16() & 0xfff; while (r >= bound);
  return r;
}
"""
MASKED_BY_A0 = "lw s2, 0(s0); xor s2, s2, a0; lw s3, 4(s0); xor s2, s2, s3"
UNMASK = "lw s2, 0(s0); lw s3, 4(s0); xor s2, s2, s3; li s2, 0; li s3, 0"


def check(kernel, **options):
    return leaklab.check(kernel, **{"traces": 4000, "jobs": 1, **options})


def samples_of(folder, draw, count=1, before=""):
    """A kernel whose output is so many draws."""
    loop = f"for (int i = 0; i < {count}; i++) y[i] = {draw};"
    c = f"{HEADER}{BELOW}{before} void kernel(int* x, uint32_t* y) {{ {loop} }}"
    args = (("x", "secret", 4), ("y", "output", 4 * count, "shares = 1"))
    return target_of(write_kernel(folder, c=c, args=args, extra=FUNCTIONS), model="datapath")


def drawn(target, traces):
    return np.ascontiguousarray(source_of(target).batch(traces).outputs["y"]).view("<u4")


def test_every_path_matches_verilator_sample_for_sample(tmp_path):
    first = samples_of(tmp_path, "below(3329)", 3)
    targets = [first, *OtherPaths(first)]
    assert len({len(target.timeline) for target in targets}) >= 3
    for target in targets:
        assert target.engine.name == "sliced"
        reference = VerilatorEngine(target.image, target.model, target.timeline)
        ours, theirs = (source_of(target, engine=e).batch(range(24)) for e in (None, reference))
        assert_same(ours, theirs)
        assert not reference.divergences


def test_hundreds_of_draws_are_uniform_whatever_the_batches(tmp_path):
    target = samples_of(tmp_path, "below(2500)", 200)
    values = drawn(target, range(4 * BLOCK))
    counts = np.bincount(values.ravel())
    assert len(counts) == 2500
    assert abs(((counts - counts.mean()) ** 2 / counts.mean()).sum() - 2499) < 5 * 71
    assert np.abs(np.corrcoef(values.T) - np.eye(200)).max() < 0.13
    np.testing.assert_array_equal(drawn(target, range(700, 1100)), values[700:1100])
    on_a_worker = pickle.loads(pickle.dumps(source_of(target)))
    assert_same(on_a_worker.batch(range(9)), source_of(target).batch(range(9)))


def test_a_rare_way_is_drawn_uniformly(tmp_path):
    before = (
        "static int rare(void) { uint32_t r = rand32(); return r - 0x12345678 < 5 ? r : rand8(); }"
    )
    (other,) = OtherPaths(samples_of(tmp_path, "rare()", before=before))
    counts = Counter((drawn(other, range(10 * BLOCK)).ravel() - 0x12345678).tolist())
    assert sorted(counts) == [0, 1, 2, 3, 4]
    assert all(abs(count - 1024) < 150 for count in counts.values())


def test_a_sound_kernel_passes_and_says_how_its_paths_were_covered(tmp_path):
    result = check(refresh(tmp_path, "below(3329)", before=BELOW))
    assert (result.verdict, result.engine, result.constant_time) == (
        "no-leak-detected",
        "sliced",
        False,
    )
    assert (result.proof, result.unreached, result.random_bits) == ("unknown", (), 16)
    assert result.paths >= 3
    assert f"proved on {result.paths} paths" in result.proof_result.reason
    assert "goes both ways" in " ".join(result.notes)


def test_a_kernel_with_no_other_paths_is_proved(tmp_path):
    kernel = calling(tmp_path, f"call rand8; andi a0, a0, 1; beqz a0, 1f; nop; 1: nop\n{CLEAN}")
    result = leaklab.prove(kernel, jobs=1)
    assert (result.verdict, result.paths) == ("proved", 2)


# s2 counts the draws that are left, and t4 the rejections of this one.
REJECTING = """
li s2, 5
1: li t4, 0
2: call rand32; {accept} 3f
addi t4, t4, 1
{only}
mv t3, s2; {flaw}; mv s2, t3; j 2b
3: addi s2, s2, -1; bnez s2, 1b
"""
OFTEN, RARELY = "andi a0, a0, 3; bnez a0,", "bnez a0,"


@pytest.mark.parametrize("options", [{}, case({"prove": False}, long=True)], ids=["proof", "tests"])
@pytest.mark.parametrize(
    ("accept", "only"),
    [
        (RARELY, ""),
        (OFTEN, "li t3, 2; bne s2, t3, 2b"),
        (OFTEN, "li t3, 2; bne t4, t3, 2b"),
        (OFTEN, "call rand32; bnez a0, 2b"),
    ],
    ids=["once in 2^32", "in one draw", "at the second rejection", "behind another branch"],
)
def test_a_leak_on_a_rejecting_path_alone_is_found(tmp_path, accept, only, options):
    def kernel(name, flaw):
        body = REJECTING.format(accept=accept, only=only, flaw=flaw) + CLEAN
        return calling(tmp_path / name, body, model="values")

    result = check(kernel("flawed", UNMASK), **options)
    assert (result.verdict, result.t_test, result.engine) == ("leak", "no-leak-detected", "sliced")
    assert result.leaks[0].instruction.startswith("xor")
    if not options:
        assert check(kernel("sound", "nop")).verdict == "no-leak-detected"


COIN = "call rand8; andi a0, a0, 1"
GIVING_UP = f"li t4, 5; 1: {COIN}; bnez a0, 2f; addi t4, t4, -1; bnez t4, 1b; 2: snez t4, t4"


@pytest.mark.parametrize(
    "keeps_mask",
    [
        GIVING_UP,
        *(
            f"li t4, 0; {COIN}; beqz a0, 1f; li t4, 1; 1: {COIN}; {second} a0, 2f; li t4, 1; 2: nop"
            for second in ("beqz", "bnez")
        ),
    ],
    ids=["five rejections", "two like ways", "two unlike ways"],
)
def test_a_mask_that_only_several_ways_together_spoil_is_found(tmp_path, keeps_mask):
    body = f"{keeps_mask}\ncall rand32; neg t4, t4; and a0, a0, t4\n{MASKED_BY_A0}\n{CLEAN}"
    assert check(calling(tmp_path, body, model="values")).verdict == "leak"


def test_code_may_give_up_after_many_rejections(tmp_path):
    body = f"{GIVING_UP.replace('li t4, 5', 'li t4, 12')}; beqz t4, 3f\n{CLEAN}\n3: nop"
    assert check(calling(tmp_path, body, model="values")).verdict == "no-leak-detected"


def on_rejection(folder, flaw):
    return calling(
        folder, REJECTING.format(accept=RARELY, only="", flaw=flaw) + CLEAN, model="values"
    )


def test_a_branch_on_a_share_on_a_rejecting_path_is_found(tmp_path):
    result = check(
        on_rejection(tmp_path, "lw s3, 0(s0); bltz s3, 4f; nop; 4: li s3, 0"), traces=600
    )
    assert (result.verdict, result.leaks[0].kind) == ("leak", "timing")


def test_a_wrong_result_on_a_rejecting_path_is_no_pass(tmp_path):
    result = check(on_rejection(tmp_path, "sw zero, 0(s0)"))
    assert result.verdict == "invalid"
    assert "On another path" in result.reason


def test_a_trap_on_a_rejecting_path_names_the_branch(tmp_path):
    with pytest.raises(
        leaklab.InputError, match=r"branch at .*kernel.S:\d+ goes the other way.*trapped"
    ):
        check(on_rejection(tmp_path, "lw zero, 0(zero)"))


@pytest.mark.parametrize(
    ("branch", "proof"),
    [
        ("andi t0, a0, 1; beqz t0, 1f; nop; 1: nop", "leak"),
        ("srli t0, a0, 1; xor t0, t0, a0; andi t0, t0, 1; beqz t0, 1f; nop; 1: nop", "proved"),
        ("li t0, 0xfff00000; bltu a0, t0, 1f; call rand32; 1: nop", "leak"),
    ],
    ids=["on a bit", "on a parity, which leaves each bit uniform", "a bias of 1 in 8,000"],
)
def test_a_mask_that_steers_a_branch_is_not_taken_for_uniform(tmp_path, branch, proof):
    kernel = calling(tmp_path, f"call rand32; {branch}\n{MASKED_BY_A0}\n{CLEAN}", model="values")
    result = check(kernel)
    assert result.proof == proof
    assert (result.verdict == "leak") == (proof == "leak")


@pytest.mark.parametrize(
    ("between", "verdict"), [("nop", "leak"), case("call rand32", "no-leak-detected", long=True)]
)
def test_verilator_too_tells_the_ways_that_a_mask_has_decided(tmp_path, between, verdict):
    branch = f"call rand32; andi t0, a0, 1; beqz t0, 1f; nop; 1: {between}"
    kernel = calling(tmp_path, f"{branch}\n{MASKED_BY_A0}\n{CLEAN}", model="values")
    assert check(kernel, engine="verilator", traces=300, fixed_inputs=1).verdict == verdict


COUNTING = "call rand32; andi t0, a0, 1; addi t0, t0, 1; 1: addi t0, t0, -1; bnez t0, 1b"
CHOOSING = "call rand8; andi t0, a0, 1; li s3, 0; beqz t0, 1f; li s3, 1; 1: call rand32"


@pytest.mark.parametrize(
    ("steering", "verdict"),
    [
        (COUNTING, "leak"),
        case(f"{COUNTING}; call rand32", "no-leak-detected", long=True),
        (f"{CHOOSING}; slli a0, a0, 1; or a0, a0, s3", "leak"),
        case(CHOOSING, "no-leak-detected", long=True),
        ("call rand32; mv t0, a0; call rand32; bnez t0, 1f; li a0, 0; 1: nop", "invalid"),
    ],
    ids=["a count", "of another word", "a chosen constant", "unused", "a way that none takes"],
)
def test_verilator_passes_no_mask_that_the_path_gives_away(tmp_path, steering, verdict):
    kernel = calling(tmp_path, f"{steering}\n{MASKED_BY_A0}\n{CLEAN}", model="values")
    assert check(kernel, engine="verilator", traces=300, fixed_inputs=1).verdict == verdict


@pytest.mark.parametrize(
    ("mask", "flaw", "verdict"),
    [
        (7, UNMASK, "leak"),
        case(7, "nop", "no-leak-detected", long=True),
        case(127, "nop", "invalid", long=True),
    ],
)
def test_each_length_of_a_loop_on_shares_is_tested(tmp_path, mask, flaw, verdict):
    loop = f"""call rand8; andi a0, a0, {mask}; li t1, 0
    1: lw s2, 0(s0); beq a0, t1, 2f; addi t1, t1, 1; j 1b
    2: li t0, 5; bne t1, t0, 3f; {flaw}; 3: nop"""
    assert check(calling(tmp_path, loop + CLEAN, model="values")).verdict == verdict


def test_a_way_that_cannot_be_reached_is_no_pass(tmp_path):
    branch = "call rand64; mul a0, a0, a1; li t0, 0x12345679; bne a0, t0, 1f; nop; 1: nop"
    result = check(calling(tmp_path, f"{branch}\n{CLEAN}", model="values"))
    assert result.verdict == "invalid"
    assert "not tested both ways" in result.reason


@pytest.mark.parametrize(("bound", "engine"), [(3329, "sliced"), (3328, "verilator")])
def test_a_branch_on_a_share_that_always_goes_one_way_is_no_branch(tmp_path, bound, engine):
    branch = f"lhu s2, 0(s0); li t0, 3329; remu s2, s2, t0; li t0, {bound}; bltu s2, t0, 1f; nop"
    result = check(calling(tmp_path, f"{branch}\n1: nop\n{CLEAN}", model="values"), traces=600)
    assert (result.engine, result.verdict == "leak") == (engine, engine == "verilator")


def test_a_buffer_of_randomness_with_little_to_spare_is_covered(tmp_path):
    loop = "li t1, 3; 1: lbu t0, 0(a2); addi a2, a2, 1; beqz t0, 1b; addi t1, t1, -1; bnez t1, 1b"
    result = check(calling(tmp_path, loop + CLEAN, args=(*ARGS, ("r", "random", 4)), extra=""))
    assert (result.verdict, result.engine, result.paths) == ("no-leak-detected", "sliced", 4)


@pytest.mark.long
def test_harden_repairs_the_rejecting_path_too(tmp_path):
    c = """void kernel(const volatile uint32_t* x, volatile uint32_t* y) {
      uint32_t r;
      while (!(r = rand32())) { y[0] = x[0]; y[0] = x[1]; }
      y[0] = x[0] ^ r; y[1] = x[1] ^ r; }"""
    kernel = write_kernel(
        tmp_path, c=HEADER + c, args=ARGS, extra=FUNCTIONS, reference=COPY, model=None
    )
    result = leaklab.harden(kernel, output=tmp_path / "out", traces=4000, jobs=1)
    assert (result.verdict, result.check.engine) == ("no-leak-detected", "sliced")
    assert result.check.paths >= 3
    assert "randomness at kernel" in " ".join(result.notes)
