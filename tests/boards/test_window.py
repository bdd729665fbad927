"""What a trace holds of the kernel, and what is said if that is not all of it."""

import numpy as np
import pytest

import leaklab
from leaklab.capture import library
from leaklab.capture.board_inputs import Shuffled
from leaklab.capture.virtual import scope as virtual
from leaklab.capture.virtual.machine import Machine
from support import cli
from support.boards import CAPTURE, SMALL_STACK, contents, exactly, provenance
from support.kernels import MASKED_AND, write_kernel

LEAK = "lw t0, 0(a0); lw t0, 4(a0)"
COPY = """
    lw t2, 0(a1); lw t2, 0(a0); sw t2, 0(a2)
    lw t3, 0(a1); sw t3, 4(a2); lw t3, 4(a0); sw t3, 4(a2)
"""


def kernel(folder, body):
    return write_kernel(
        folder, f"{COPY}; sw zero, -4(sp); lw zero, -4(sp); {body}", extra=SMALL_STACK
    )


def loop(cycles):
    return f"li t1, {cycles // 4}; 1: addi t1, t1, -1; bnez t1, 1b"


@pytest.fixture
def small_scope(monkeypatch):
    monkeypatch.setitem(virtual.SCOPES, "lite", ("ChipWhisperer Lite", 300, 0))
    return {"scope": "lite"}


def test_the_length_is_measured_and_the_trace_runs_a_little_past_it(gadget, path):
    result = exactly(gadget, path, 4)
    assert result.cycles == leaklab.run(gadget, inputs={"x": bytes(4), "y": bytes(4)}).cycles
    assert (result.samples_per_cycle, result.samples) == (4, 4 * result.cycles + 16)


def test_a_long_kernel_is_sampled_slower_or_refused_or_windowed(tmp_path, path, small_scope):
    assert exactly(kernel(tmp_path, loop(200)), path, 2, setup=small_scope).samples_per_cycle == 1
    manifest = kernel(tmp_path, f"{loop(400)}; {LEAK}")
    with pytest.raises(leaklab.InputError, match=r"scope holds 300.*--cycles 0:282"):
        exactly(manifest, path, overwrite=True, setup=small_scope)

    for cycles, code in (("0:282", 0), ("282:", 1)):
        exactly(
            manifest,
            path,
            200,
            overwrite=True,
            cycles=cycles,
            setup=small_scope,
            noise=1.0,
            fixed_inputs=1,
        )
        outcome = cli.leaklab("tvla", path)
        assert (outcome.code, "says nothing about the others" in outcome.out) == (code, True)
    with pytest.raises(leaklab.InputError, match="after the kernel's end"):
        exactly(manifest, path, overwrite=True, cycles="900:", setup=small_scope)


def test_a_window_is_that_part_of_the_whole_trace(gadget, tmp_path, path):
    exactly(gadget, tmp_path / "whole.zarr", 4)
    exactly(gadget, path, 4, cycles=(7, 9), setup={"delay": 3})
    assert np.array_equal(
        contents(path).samples, contents(tmp_path / "whole.zarr").samples[:, 31:39]
    )


@pytest.mark.parametrize(("delay", "warns"), [(16, False), (200, True)])
def test_a_delay_that_skips_the_kernel_is_told(delay, warns, gadget, path):
    exactly(gadget, path, 2, setup={"delay": delay, "batch": 1})
    assert any("may miss" in caution for caution in provenance(path)["cautions"]) == warns


def test_only_the_cycles_between_markers_are_kept(tmp_path, path):
    marked = "leaklab_start_{0}: lw t4, 0(a1); nop; nop; leaklab_stop_{0}: nop"
    manifest = kernel(tmp_path, f"{marked.format(1)}; {LEAK}; li t0, 0; {marked.format(2)}")
    result = exactly(manifest, path, 4)
    assert (
        result.samples
        == 4 * leaklab.simulate(manifest, output=tmp_path / "s.npy", traces=1).samples
    )
    assert len(provenance(path)["capture"]["window"]["ranges"]) == 2
    assert any("between the markers" in note for note in result.notes)


def test_where_the_length_varies_no_trace_shows_the_firmware(tmp_path, path):
    rarely_long = (
        "lw t0, 0(a1); andi t1, t0, 3; bnez t1, 2f; "
        + loop(200)
        + "; 2: srli t0, t0, 26; bnez t0, 3f; "
        + loop(600)
        + "; 3:"
    )
    result = exactly(kernel(tmp_path, rarely_long), path, 200)
    lengths = (contents(path).samples > 0).sum(axis=1)
    assert (result.batch, result.clipped_traces, lengths.max()) == (1, 0, result.samples)
    assert lengths.min() < 4 * 50
    cut = (lengths == result.samples).sum()
    assert f"ran past the end of {cut} trace" in " ".join(result.notes)


def test_a_trigger_that_is_not_the_kernels_is_refused(gadget, path, monkeypatch):
    real = Machine.activity
    monkeypatch.setattr(Machine, "activity", lambda self: real(self)._replace(trigger_cycles=20))
    with pytest.raises(
        leaklab.LeaklabError, match="high for 20 cycles, and in a simulation for 30"
    ):
        exactly(gadget, path)


@pytest.mark.parametrize("options", [("--cycles", "0:2"), ("--noise", "10000", "--gain", "-15")])
def test_a_set_up_that_cannot_see_a_leak_captures_nothing(options, gadget, path):
    outcome = cli.leaklab(*CAPTURE, gadget, "-o", path, "--control-traces", 200, *options)
    assert (outcome.code, path.exists()) == (3, False)
    assert "Even with the masks off, 200 traces show no leak" in outcome.err


def test_the_gain_is_found_and_clipping_is_told_with_every_verdict(gadget, tmp_path, path):
    found = exactly(
        gadget, path, 100, setup={"gain": None, "scope": "lite"}, weights={"registers": 16}
    )
    swing = np.abs(contents(path).samples - 512.0).max() / 512
    assert (found.gain < 25, found.clipped_traces, 0.45 < swing < 1) == (True, 0, True)

    clipped = exactly(gadget, path, 30, overwrite=True, setup={"gain": 40})
    samples = contents(path).samples
    assert clipped.clipped_traces == ((samples == 0) | (samples == 4095)).any(axis=1).sum() > 0
    leaklab.convert(path, tmp_path / "copy.ets")
    assert "Clipping can hide a leak" in " ".join(leaklab.ttest(tmp_path / "copy.ets").notes)


def test_a_held_secret_is_told_with_every_verdict(path):
    exactly(MASKED_AND, path, 4, inputs={"y": "00000000"})
    assert "same value of the secret y" in " ".join(leaklab.ttest(path).notes)


def test_noise_and_jitter_are_as_asked_for(gadget, tmp_path):
    def samples(name, **options):
        exactly(gadget, tmp_path / name, 60, **options)
        return contents(tmp_path / name).samples.astype(float)

    clean = samples("clean.zarr")
    steps_per_flip = 2048 / 200
    assert (samples("noisy.zarr", noise=3.0) - clean).std() == pytest.approx(
        3 * steps_per_flip, 0.05
    )
    ratios = (2355.2 - samples("jittery.zarr", setup={"jitter": 0.03})) / (2355.2 - clean)
    assert np.log(np.median(ratios, axis=1)).std() == pytest.approx(0.03 / 0.5, 0.3)


def test_the_classes_are_drawn_trace_by_trace():
    classes = Shuffled({"x": 4}).draw(range(8, 40))[0].reshape(32, 512)
    shares = np.array([np.bincount(block, minlength=5) for block in classes]) / 512
    assert np.abs(shares - [0.5, 0.125, 0.125, 0.125, 0.125]).max() < 0.1
    assert abs(np.corrcoef(classes.ravel()[1:], classes.ravel()[:-1])[0, 1]) < 0.04
    assert not Shuffled({"x": 4}, fixed_inputs=0).draw(range(1))[0].any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--board cw350", "Did you mean 'cw305'"),
        ("-o set.npy", "Only a .zarr set"),
        ("--resume --overwrite", "Give one of them"),
        ("--cycles 9:3", "is empty"),
        ("--clock 80", "from 5 to 20 MHz"),
        ("--clock nan", "from 5 to 20 MHz"),
        ("--gain 99", "from -15 to 65 dB"),
        ("--batch 0", "--batch must be"),
        ("--batch 2 --scope lite", "at most 1"),
        ("--samples-per-cycle 2", "4 or 1"),
        ("--protocol 3", "Unknown protocol"),
        ("--fault crc=3", "Unknown fault"),
        ("--fault silence", "like bad-crc=7"),
        ("--model gates", "has no gates"),
        ("--bitstream stock", "does not apply"),
        ("--board cw305 --noise 1", "does not apply"),
        ("--board cw305 --bitstream none.bit", "Cannot read the bitstream"),
    ],
)
def test_bad_options_leave_nothing_behind(options, words, gadget, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(library, "open_scope", None)
    outcome = cli.leaklab(*CAPTURE, gadget, "-o", "set.zarr", *options.split())
    assert (outcome.code, words in outcome.err, list(tmp_path.iterdir())) == (2, True, [])
