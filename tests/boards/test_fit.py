"""`leaklab fit`: the virtual board's weights come back, and no fit makes `check` miss a leak."""

import numpy as np
import pytest
from scipy.signal import lfilter

import leaklab
from leaklab._files import open_set
from leaklab.capture.captured_sets import Capture
from leaklab.capture.fitting import whole_weights
from leaklab.capture.regression import FOLDS, Regression
from leaklab.capture.replay import Replay
from leaklab.sim.checking import check_result
from leaklab.sim.models import overwrite
from support import cli, usb
from support.boards import SMALL_STACK, contents, exactly, machine_with
from support.kernels import write_kernel
from support.randomness import FUNCTIONS, HEADER, REGISTER
from support.tiers import case

WEIGHTS = {"memory": 5, "registers": 2, "pipeline": 1, "buffers": 3, "datapath": 1}
EVERY_GROUP = """
    lw t0, 0(a0); lw t1, 0(a1); xor t2, t0, t1; sw t2, 0(a2)
    lw t3, 4(a1); mulh t4, t3, t1; sw t4, -4(sp); sw t3, -4(sp)
    lw t5, 4(a0); xor t2, t5, t1; sw t2, 4(a2)
"""


def capture(kernel, path, traces, weights, model="datapath", setup=(), **options):
    setup = {"gain": 10.0, **dict(setup)}
    options = {"noise": 2.0, "fixed_inputs": 0, **options}
    return exactly(kernel, path, traces, model=model, weights=weights, setup=setup, **options)


@pytest.mark.parametrize(
    ("build", "setup"),
    [
        case("plain", {}, long=False),
        case("plain", {"samples_per_cycle": 1, "scope": "lite"}, long=True),
        case("plain", {"delay": 9, "jitter": 0.005}, long=True),
        case("ise-area", {}, long=True),
    ],
)
def test_known_weights_come_back(build, setup, tmp_path, path):
    kernel = write_kernel(tmp_path / "k", EVERY_GROUP, extra=SMALL_STACK)
    capture(kernel, path, 200, WEIGHTS, build=build, setup=setup)
    result = leaklab.fit(path, kernel)
    is_coarse = "scope" in setup  # one weak sample a cycle
    assert is_coarse or result.weights == WEIGHTS
    scale = result.weights["memory"] / WEIGHTS["memory"]
    for name, group in result.groups.items():
        assert abs(group.fitted / scale - WEIGHTS[name]) < 4 * group.error / scale + 0.02 < 1
    # All that is left is the scope's noise: 2 bit flips, of 200 in half its range at 25 dB.
    noise = 2 / 200 * 10 ** (-15 / 20) * (512 if is_coarse else 2048)
    attainable = 1 - noise**2 / contents(path).samples.var(axis=0).mean()
    assert result.explained == pytest.approx(attainable, abs=0.08 if is_coarse else 0.04)
    assert result.explained > result.explained_unweighted + 0.03
    assert (result.origin, result.traces + result.held_out_traces) == ("simulated", 200)
    assert result.noise / scale == pytest.approx(2 * np.e if is_coarse else 2.06, rel=0.15)


def test_a_group_that_the_board_does_not_show_is_still_checked(gadget, tmp_path, path):
    capture(gadget, path, 128, {"buffers": 0}, "overwrite")
    outcome = cli.leaklab("fit", path, gadget, "-o", tmp_path / "fit.toml", "--json")
    groups = outcome.json["groups"]
    assert groups["buffers"]["fitted"] < 0.5
    assert (groups["pipeline"]["fitted"], groups["pipeline"]["weight"]) == (None, 16)
    assert (groups["buffers"]["weight"], groups["registers"]["weight"] > 12) == (1, True)
    assert "simulated traces" in cli.leaklab("fit", path, gadget).out

    # Only the RAM's buffers see both shares.
    kernel = write_kernel(tmp_path / "k", "lw t0, 0(a0); lw t1, 4(a0); sw t0, 0(a2); sw t1, 4(a2)")
    check = "check", kernel, "--model", "overwrite", "-n", 2000, "--json"
    assert cli.leaklab(*check, "--weight", "buffers=0").json["verdict"] == "no-leak-detected"
    fitted = cli.leaklab(*check, "--fit", tmp_path / "fit.toml").json
    assert (fitted["verdict"], fitted["weights"]["registers"] > 12) == ("leak", True)
    (tmp_path / "fit.toml").write_text("weights = { buffers = 0, registers = 16 }")
    assert cli.leaklab(*check, "--fit", tmp_path / "fit.toml").json["verdict"] == "leak"


def test_a_pass_with_a_fit_must_also_hold_with_equal_weights(gadget, tmp_path, monkeypatch):
    """A heavy group can drown a light one in a test of the sum."""
    (fit := tmp_path / "fit.toml").write_text("weights = { buffers = 1, registers = 16 }")
    passed = leaklab.check(gadget, "flush", traces=2000, fit=fit)
    assert (bool(passed), passed.weights["registers"], passed.weights["memory"]) == (True, 16, 16)
    judge = check_result.of

    def blind_if_weighted(target, *evidence):
        return passed if target.model.weights else judge(target, *evidence)

    monkeypatch.setattr(check_result, "of", blind_if_weighted)
    assert leaklab.check(gadget, traces=2000, fit=fit).verdict == "leak"


@pytest.mark.parametrize(
    ("content", "words"),
    [("weights = { buffer = 1 }", "'buffers'"), ("weights = { buffers = 0.5 }", "integer")],
)
def test_a_wrong_file_of_weights(content, words, gadget, tmp_path):
    (tmp_path / "fit.toml").write_text(content)
    outcome = cli.leaklab("check", gadget, "--fit", tmp_path / "fit.toml")
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err


def test_noise_and_small_sets_give_no_weights(attach, gadget, path):
    attach(usb.Scope("husky", machine_with(), broken={"probe"}))
    exactly(gadget, path, 64, board="cw305")
    with pytest.raises(leaklab.LeaklabError, match=r"explains no more of .* than chance"):
        leaklab.fit(path, gadget)
    with pytest.raises(leaklab.InputError, match="at least 64"):
        leaklab.fit(path, gadget, traces=63)


@pytest.mark.parametrize("masks_off", [case(False, long=False), case(True, long=True)])
def test_the_replay_has_the_boards_randomness(masks_off, tmp_path, path):
    c = f"""{HEADER} void kernel(int* x, uint32_t* r, uint32_t* y) {{
        y[0] = r[17]; y[1] = rand32(); y[2] = *(volatile uint32_t*)0x50060808;
        randombytes(y + 3, 3); y[4] = x[1] + rand32();
    }}"""
    args = ("x", "secret", 4), ("r", "random", 72), ("y", "output", 20, "shares = 1")
    extra = f"{FUNCTIONS}\n{REGISTER}\n{SMALL_STACK}"
    kernel = write_kernel(tmp_path / "k", c=c, args=args, extra=extra)
    exactly(kernel, path, 6, fixed_inputs=0, masks_off=masks_off)
    with open_set(path) as stored:
        captured = Capture.of(stored, kernel)
        target = captured.target(overwrite.MODEL, "sliced")
        planes = Replay(captured, target).planes(stored.batch(range(2, 6)))
    simulated = target.engine.simulate(planes, slice(4))
    assert np.array_equal(simulated.outputs, contents(path).outputs["y"][2:])


def test_a_supply_that_rings_and_inverts_and_groups_that_correlate():
    random, weights, lags = np.random.default_rng(1), np.array([1, 0.25, 0, 0.5]), 8
    regression = Regression(4, lags, 1)
    for fold in range(FOLDS):
        flips = random.normal(size=(4, 3000)) + random.normal(size=3000)
        clean = lfilter([0, 0, -3], [1, 0.4], weights @ flips)
        samples = clean + random.normal(0, clean.std(), len(clean))
        lagged = np.stack([np.roll(flips, lag, 1) for lag in range(lags)], axis=1)
        regression.add(fold, lagged.reshape(4 * lags, -1).T, samples[:, None])
    solution = regression.solve()
    errors = regression.errors(solution)
    assert (np.abs(solution.weights - weights) <= 4 * errors + 0.01).all()
    assert 0.002 < errors[1] < 0.03
    assert regression.explained(solution) == pytest.approx(0.5, abs=0.02)
    assert solution.response[:4, 0] == pytest.approx([0, 0, -3, 1.2], abs=0.1)


@pytest.mark.parametrize(
    ("fitted", "whole"),
    [([1, 0.5, 0.251], [4, 2, 1]), ([1, 0, 1], [16, 1, 16]), ([0.5, None, 1], [1, 2, 2])],
)
def test_whole_weights(fitted, whole):
    varies = np.array([weight is not None for weight in fitted])
    weights = np.array([weight or 0.0 for weight in fitted])
    assert whole_weights(weights, np.zeros(3), varies)[1].tolist() == whole
