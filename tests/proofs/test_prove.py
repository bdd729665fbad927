"""`leaklab prove`, from a manifest to a verdict."""

from functools import partial

import numpy as np
import pytest

import leaklab
from leaklab.kernels.manifest.catalogue import built_in_manifests
from leaklab.reports.terminal import render
from leaklab.sim.prover.decisions import PROVED, Decisions
from leaklab.sim.prover.limits import LimitError, Limits
from leaklab.sim.prover.observations import Activity
from leaklab.sim.prover.search import Outcome, Search
from leaklab.sim.prover.words import word_by_word
from support.cli import leaklab as command
from support.kernels import BUILDS, CLEAN_COPY, MASKED_AND, write_kernel

MICRO = [name for name in built_in_manifests() if name.startswith("micro-")]
BOTH_SHARES = "lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0); lw t5, 0(a1)\n"
START, STOP = "\nfirst:\n", "\nlast:\n"
MARKERS = 'start = "first"\nstop = "last"'

prove = partial(leaklab.prove, model="overwrite")


def causes(result):
    return {(leak.pc, leak.signal, leak.kind, leak.earlier) for leak in result.leaks}


@pytest.mark.parametrize("kernel", ["micro-xor", "micro-sw", "micro-lw"])
def test_the_verdicts_of_the_thesis(kernel):
    """Section 9.6.3: Coco finds each leak on the base core, and none on either extended one."""
    plain = prove(kernel)
    assert plain.verdict == "leak"
    assert all("meet" in leak.source_text for leak in plain.leaks)
    assert prove(kernel, "ise-area").verdict == "proved"
    latency = prove(kernel, "ise-latency")
    assert latency.verdict == "proved"
    # Only there does one share replace the other under two masks.
    assert latency.assumes_ideal_masks == (kernel == "micro-sw")
    assert (
        any("32-bit seeds" in assumption for assumption in latency.assumptions)
        == latency.assumes_ideal_masks
    )


@pytest.mark.parametrize(
    ("kernel", "build", "model"),
    [
        *((name, "plain", "overwrite") for name in MICRO[::3]),
        *((MASKED_AND, build, "overwrite") for build in BUILDS),
        *((MASKED_AND, build, "datapath") for build in ("plain", "flush", "ise-latency")),
        (MASKED_AND, "flush", "gates"),
    ],
)
def test_it_agrees_with_the_t_test(kernel, build, model):
    check = leaklab.check(kernel, build, model=model, traces=30_000, prove=False, jobs=1)
    proof = leaklab.prove(kernel, build, model=model, jobs=1)
    assert proof.verdict == {"leak": "leak", "no-leak-detected": "proved"}[check.verdict]
    assert causes(check) <= causes(proof)
    if model == "overwrite":
        assert causes(check) == causes(proof)


def test_a_leak_has_a_witness(tmp_path):
    body = f"{BOTH_SHARES}xor t3, t3, t5; and t3, t3, t5; and t4, t4, t5; not t4, t4; mv t3, t4"
    outcome = command("prove", write_kernel(tmp_path, f"{body}\n{CLEAN_COPY}"), "--json")
    assert (outcome.code, outcome.json["verdict"]) == (1, "leak")
    (leak,) = outcome.json["leaks"]
    assert (leak["signal"], leak["kind"], leak["source"]) == (
        "t3",
        "overwrite",
        f"{tmp_path}/kernel.S:2",
    )
    # The flip is r (x0 ^ 1) ^ r x1 ^ 1, which is r (x ^ 1) ^ 1.
    assert leak["witness"] == {
        "observed": "flip",
        "secrets": [{"x": "00000000"}, {"x": "ffffffff"}],
        "probabilities": [0.5, 1.0],
    }


def test_a_proof_states_its_model_and_assumptions():
    outcome = command("prove", MASKED_AND, "--build", "ise-area")
    assert outcome.code == 0
    for phrase in ("proved", "overwrite model", "uniform", "no glitches", "no coupling", "(100%)"):
        assert phrase in outcome.out
    assert "seeds" not in outcome.out


def test_flips_that_cancel_in_the_sum_still_leak(tmp_path):
    """One bit flips with x and its neighbour against it, so a count of flips is constant."""
    spread = "andi {0}, {0}, 1; slli t6, {0}, 1; or {0}, {0}, t6; li t6, 0\n"
    body = f"{BOTH_SHARES}{spread.format('t3')}{spread.format('t4')}xori t4, t4, 2; mv t3, t4"
    kernel = write_kernel(tmp_path, f"{body}\n{CLEAN_COPY}")
    assert leaklab.check(kernel, traces=20_000).t_test == "no-leak-detected"
    assert leaklab.prove(kernel).verdict == "leak"


@pytest.mark.parametrize(
    ("meeting", "signal"),
    [
        ("andi s2, t3, 1; andi s3, t4, 1; slli s4, s3, 1; or s2, s2, s4", "s2"),
        ("sb t3, -8(sp); sw zero, -4(sp); sb t4, -7(sp); sw zero, -4(sp)", "memory word stack-8"),
    ],
)
def test_shares_side_by_side_leak_only_as_a_word(tmp_path, meeting, signal):
    """The word's two halves arrive in different cycles, and only one of them flips."""
    kernel = write_kernel(tmp_path, f"{BOTH_SHARES}{meeting}\n{CLEAN_COPY}")
    assert leaklab.prove(kernel).verdict == "proved"
    (leak,) = leaklab.prove(kernel, probe="word").leaks
    assert (leak.signal, leak.kind, leak.witness.observed) == (signal, "unmasked-value", "value")


@pytest.mark.parametrize("build", ["ise-area", "ise-latency"])
def test_words_and_pairs_of_a_gadget(build):
    assert prove("gadget-and", build, probe="word").verdict == "proved"
    two = prove("gadget-and", build, order=2)
    assert (two.verdict, two.probes_leaking) == ("leak", 0)
    assert all(
        leak.kind == "higher-order" and leak.paired_cycle <= leak.cycle for leak in two.leaks
    )
    assert prove("gadget-and", build, order=2, shares=3).verdict == "proved"


def test_three_shares_survive_an_overwrite_at_first_order_only():
    assert prove("gadget-refresh", shares=3).verdict == "proved"
    assert prove("gadget-refresh", shares=3, order=2).verdict == "leak"


@pytest.mark.parametrize("kernel", ["gadget-a2b", "gadget-b2a"])
def test_arithmetic_gadgets(kernel):
    assert prove(kernel, "ise-area").verdict == "proved"


@pytest.mark.parametrize("probe", ["bit", "word"])
@pytest.mark.parametrize(("before", "verdict"), [("", "leak"), ("li s2, 0", "proved")])
def test_an_unmasked_value_at_rest_in_the_window(tmp_path, probe, before, verdict):
    body = f"{BOTH_SHARES}xor s2, t3, t4; {before}{START}{CLEAN_COPY}{STOP}li s2, 0"
    result = leaklab.prove(write_kernel(tmp_path, body, extra=MARKERS), probe=probe)
    assert result.verdict == verdict
    assert [leak.signal for leak in result.leaks] == (["s2"] if verdict == "leak" else [])
    assert any("markers" in note for note in result.notes)


@pytest.mark.parametrize(("probe", "verdict"), [("bit", "proved"), ("word", "leak")])
def test_only_a_word_sees_what_rests_beside_a_stored_byte(tmp_path, probe, verdict):
    unmasked = "xor s2, t3, t4; sb s2, -8(sp); li s2, 0; sw zero, -4(sp)"
    body = f"{BOTH_SHARES}{unmasked}{START}sb t5, -5(sp){CLEAN_COPY}{STOP}nop"
    assert (
        leaklab.prove(write_kernel(tmp_path, body, extra=MARKERS), probe=probe).verdict == verdict
    )


def test_a_group_of_weight_0_is_left_out_and_named():
    outcome = command("prove", "micro-read-buffer", "--model", "overwrite", "--weight", "buffers=0")
    assert outcome.code == 0
    assert "without buffers" in outcome.out


@pytest.mark.parametrize(
    ("body", "options", "says"),
    [
        (f"{CLEAN_COPY}; lw t5, 0(a0); bltz t5, 1f; nop; 1:", {}, "depends on data at"),
        (f"{CLEAN_COPY}{START}nop; nop{STOP}nop", {"extra": MARKERS}, "masks-off"),
        (CLEAN_COPY, {"reference": "reference = lambda x: x[::-1]"}, "Wrong output"),
        ("lw t0, 0(a0)", {}, "may compute nothing"),
    ],
    ids=["branch", "idle window", "wrong output", "no output"],
)
def test_what_is_never_proved(tmp_path, body, options, says):
    outcome = command("prove", write_kernel(tmp_path, body, **options), "--json")
    assert (outcome.code, outcome.json["verdict"]) == (3, "unknown")
    assert says in outcome.json["reason"]


def test_what_is_too_hard_is_listed(tmp_path, monkeypatch):
    monkeypatch.setattr("leaklab.sim.prover.diagrams._CAPACITY", 20_000)
    # The high word of a product of all its operands' bits, with both shares in each.
    body = f"{BOTH_SHARES}lw t6, 4(a1); mul s2, t3, t5; li s3, 0; mul s3, s3, s3\nxor s3, t4, t6"
    kernel = write_kernel(tmp_path, f"{body}; mulhu s4, s2, s3; and s4, s4, t6\n{CLEAN_COPY}")
    result = leaklab.prove(kernel)
    assert result.probes_undecided > 0
    assert result.verdict != "proved"
    assert {place.source for place in result.undecided} >= {f"{tmp_path}/kernel.S:3"}


@pytest.mark.parametrize("limit", ["--time-limit", "--memory-limit"])
def test_a_limit_ends_in_unknown(limit):
    outcome = command("prove", MASKED_AND, "--build", "ise-area", limit, "1e-6")
    assert outcome.code == 3
    assert "unknown" in outcome.out
    assert f"a higher {limit}" in outcome.out


def test_a_cached_circuit_past_the_memory_limit_gets_no_engine(monkeypatch):
    leaklab.prove(MASKED_AND)
    monkeypatch.delattr("leaklab.sim.target.SlicedEngine")
    assert "--memory-limit" in leaklab.prove(MASKED_AND, memory_limit=1e-6).reason


def test_the_time_limit_stops_the_replay_of_words():
    activity = Activity(np.array([[0, 2, 1]], np.uint32), np.zeros(1, np.int32), np.ones(1, bool))
    assert len(word_by_word(activity, None, [], Limits(600, 4)).observations) == 2
    with pytest.raises(LimitError):
        word_by_word(activity, None, [], Limits(-1, 4))


@pytest.fixture
def anything_is_proved(monkeypatch):
    def prove_anything(search, observations, order, **_):
        decisions = Decisions(None, observations)
        decisions.verdicts[:] = PROVED
        return Outcome(decisions, all_pairs_seen=True)

    monkeypatch.setattr(Search, "run", prove_anything)


@pytest.mark.usefixtures("anything_is_proved")
def test_a_proof_of_pairs_that_a_second_order_test_contradicts_is_withheld():
    result = leaklab.compare(MASKED_AND, order=2, window=8, traces=2_000, jobs=1)
    assert result.builds["ise-area"].verdict == "leak"
    assert result.proofs["ise-area"].verdict == "unknown"


@pytest.mark.usefixtures("anything_is_proved")
def test_a_proof_that_the_t_test_contradicts_is_withheld():
    result = leaklab.prove(MASKED_AND)
    assert result.verdict == "unknown"
    assert "bug in leaklab" in result.reason


SPILL = "sec.sw t3, sp, 0, 0; sec.sw t4, sp, {place}, {seed}; sw zero, 8(sp)"


@pytest.mark.parametrize(
    ("first", "place", "seed", "verdict"),
    [
        ("", 0, 1, "proved"),
        ("", 4, 0, "proved"),
        ("", 0, 0, "leak"),
        ("li s2, -2; csrc 0x800, s2; csrc 0x801, s2", 0, 1, "leak"),
        ("csrr s2, 0x800; csrw 0x801, s2", 0, 1, "leak"),
    ],
    ids=["two seeds", "two addresses", "one mask", "seeds of one bit", "equal seeds"],
)
def test_only_distinct_masks_of_whole_seeds_are_assumed_ideal(
    tmp_path, first, place, seed, verdict
):
    spill = SPILL.format(place=place, seed=seed)
    body = f"addi sp, sp, -16; {first}\n{BOTH_SHARES}{spill}; addi sp, sp, 16\n{CLEAN_COPY}"
    result = leaklab.prove(write_kernel(tmp_path, body), "ise-latency")
    assert (result.verdict, result.assumes_ideal_masks) == (verdict, verdict == "proved")
    if place:
        by_word = leaklab.prove(tmp_path, "ise-latency", probe="word", time_limit=2)
        assert (by_word.verdict, by_word.assumes_ideal_masks) == ("unknown", False)


@pytest.mark.parametrize(
    ("option", "value", "says"),
    [
        ("--probe", "byte", "bit, word"),
        ("--order", "3", "from 1 to 2"),
        ("--time-limit", "0", "above 0"),
        ("--memory-limit", "nan", "above 0"),
        ("--input", "x=00000000", "No input of micro-xor varies"),
    ],
)
def test_bad_options(option, value, says):
    outcome = command("prove", "micro-xor", option, value)
    assert outcome.code == 2
    assert says in outcome.err


def test_compare_puts_the_proof_beside_the_test():
    text = render(leaklab.compare(MASKED_AND, traces=5_000))
    rows = [[*words[:2], words[-1]] for words in map(str.split, text.splitlines()) if words]
    assert ["plain", "leak", "leak"] in rows
    assert all([build, "no-leak-detected", "proved"] in rows for build in BUILDS[1:])
    assert "no glitches" in text
    assert leaklab.compare(MASKED_AND, traces=2_000, prove=False).proofs == {}


def test_a_window_of_cycles():
    first = min(leak.cycle for leak in leaklab.prove(MASKED_AND).leaks)
    assert leaklab.prove(MASKED_AND, cycles=(0, first + 1)).verdict == "leak"
    assert [leak.cycle for leak in leaklab.prove(MASKED_AND, cycles=(first, first + 1)).leaks] == [
        0
    ]
    assert not leaklab.prove(MASKED_AND, cycles=(0, first)).leaks


@pytest.mark.parametrize("probe", ["bit", "word"])
@pytest.mark.parametrize(("twice", "verdict"), [(False, "proved"), (True, "leak")])
def test_a_table_at_each_share(tmp_path, probe, twice, verdict):
    """The second look-up's address replaces the first's."""
    look_up = "andi {0}, {1}, 12; add {0}, {0}, a1; lw {2}, 0({0})\n"
    second = look_up.format("s3", "t4", "s5") * twice
    body = f"{BOTH_SHARES}{look_up.format('s2', 't3', 's4')}{second}lw zero, 0(a1)\n{CLEAN_COPY}"
    result = leaklab.prove(write_kernel(tmp_path, body), probe=probe)
    assert result.verdict == verdict
    assert ("data address register" in {leak.signal for leak in result.leaks}) == (
        verdict == "leak"
    )
