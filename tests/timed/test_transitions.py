"""The counts of transitions on any netlist, against Icarus Verilog and by hand."""

import numpy as np
import pytest

from leaklab import _native
from leaklab._errors import InputError
from leaklab._random import BLOCK, from_planes, random_planes
from leaklab.core.netlist import AND, SOURCE, XOR, Netlist
from leaklab.sim.engine import Count
from leaklab.sim.timed.delays import KINDS, NO_DELAYS, Delays
from leaklab.sim.timed.transitions import TimedNets, Transitions, net_taps
from support.icarus import Icarus
from support.netlists import random_netlist, specialised, words

STATES, INPUT_BYTES = 14, 3
CYCLES = np.arange(STATES - 1)
PLANES = random_planes(bytes(32), range(2), INPUT_BYTES)


def example(seed, delays, gates=60):
    """Half of the inputs are public, so that constants fold."""
    rng = np.random.default_rng(seed)
    netlist = random_netlist(rng, gates=gates)
    varying = rng.integers(2, 2 + 8 * INPUT_BYTES, (STATES, 4))
    drives = np.where(rng.random(varying.shape) < 0.5, varying, varying % 2)
    drives[: seed % 5] %= 2
    return netlist, TimedNets.of(netlist, delays), drives


def counts(netlist, nets, drives, taps):
    samples = np.zeros((len(taps), len(PLANES) * BLOCK), np.uint16)
    Transitions(nets, *specialised(netlist, drives), taps).add_to(samples, PLANES)
    return samples.T.astype(int)


@pytest.mark.parametrize("kind", KINDS)
def test_random_circuits_match_icarus_sample_for_sample(kind, tmp_path):
    bits = np.unpackbits(from_planes(PLANES), axis=1, bitorder="little")[::37]
    values, glitches = np.hstack([np.tile([0, 1], (len(bits), 1)), bits]), 0
    for seed in range(10):
        netlist, nets, drives = example(seed, Delays(kind, seed), gates=20 + 30 * seed)
        ours = counts(netlist, nets, drives, net_taps(CYCLES))[::37]
        theirs = Icarus(netlist, nets, tmp_path).counts(values[:, drives])
        np.testing.assert_array_equal(ours, theirs, f"seed {seed}")
        settled = counts(netlist, TimedNets.of(netlist, NO_DELAYS), drives, net_taps(CYCLES))[::37]
        glitches += (ours - settled).sum()
    assert glitches > 1_000


@pytest.mark.parametrize(
    ("lag", "delay", "transitions"), [(2, 1, 2), (2, 2, 2), (2, 3, 0), (0, 1, 0)]
)
def test_a_pulse_passes_a_gate_only_if_it_lasts_for_its_delay(lag, delay, transitions):
    gates = words([(SOURCE, 0, 0, 0), (SOURCE, 0, 0, 0), (AND, 2, 1, 0), (XOR, 2, 4, 0)])
    netlist = Netlist(gates, words([]).reshape(0, 4), {"in_i": words([2])})
    nets = TimedNets(gates, words([0, 0, lag, delay]), words([3]), words([]))
    found = counts(netlist, nets, np.array([[0], [1], [2]]), net_taps(np.arange(2)))
    falls = 1 - (from_planes(PLANES)[:, 0] & 1)
    assert (found[:, 0] == transitions).all()
    assert (found[:, 1] == transitions * falls).all()


def test_taps_of_some_cycles_and_single_nets_add_up_to_the_whole():
    netlist, nets, drives = example(1, Delays("random"), gates=200)
    whole, some = counts(netlist, nets, drives, net_taps(CYCLES)), np.array([9, 3, 4, 9])
    tripled = counts(netlist, nets, drives, net_taps(some, weight=3))
    np.testing.assert_array_equal(tripled, 3 * whole[:, some])
    seventh = np.full(len(nets.observed), 7)
    flips, before, after = (
        counts(netlist, nets, drives, net_taps(seventh, nets.observed, count)) for count in Count
    )
    np.testing.assert_array_equal(flips.sum(axis=1), whole[:, 7])
    np.testing.assert_array_equal(flips % 2, before ^ after)


def test_counting_bit_by_bit_gives_each_nets_transitions_in_each_group():
    netlist, nets, drives = example(2, Delays("fanout"), gates=200)
    transitions = Transitions(nets, *specialised(netlist, drives), net_taps(np.array([3, 8])))
    totals = np.zeros((2, len(nets.gates), 2), int)
    for owners, ones in transitions.bit_by_bit(PLANES, 2):
        np.add.at(totals, tuple(owners.T), ones.T)
    taps = net_taps(np.full(len(nets.observed), 8), nets.observed)
    expected = counts(netlist, nets, drives, taps).reshape(2, BLOCK, -1).sum(axis=1)
    # Transitions that every trace has are left out.
    left_out = expected - totals[1, nets.observed].T
    assert totals[1].any()
    assert (left_out[0] == left_out[1]).all()
    assert not (left_out % BLOCK).any()


def test_every_vector_path_gives_the_same_counts():
    case, widest = example(3, Delays("random"), gates=2000), _native.vector_path()
    expected = counts(*case, net_taps(CYCLES))
    assert expected.max() > 255
    try:
        for path in _native.vector_paths():
            _native.use_vector_path(path)
            np.testing.assert_array_equal(counts(*case, net_taps(CYCLES)), expected)
    finally:
        _native.use_vector_path(widest)


@pytest.mark.parametrize(("nets", "weight"), [(65_536, 1), (4_096, 16)])
@pytest.mark.parametrize("drive", [1, 2])
def test_a_count_that_passes_16_bits_is_refused(nets, weight, drive):
    def buffers(number):
        gates = words([(SOURCE, 0, 0, 0)] * 2 + [(AND, 2, 1, 0)] * number)
        ports = {"in_i": words([2]), "out_o": 2 * np.arange(len(gates), dtype=np.uint32)}
        netlist = Netlist(gates, words([]).reshape(0, 4), ports)
        taps = net_taps(np.arange(1), weight=weight)
        return counts(netlist, TimedNets.of(netlist, Delays()), np.array([[0], [drive]]), taps)

    assert buffers(nets - 1).max() == weight * (nets - 1)
    with pytest.raises(InputError, match="can pass 65,535"):
        buffers(nets)


def test_delays_are_named_as_they_are_parsed_and_differ_by_seed():
    names = ["unit", "fanout", "random:0", "random:7"]
    assert [str(Delays.parse(name)) for name in (*names, "random")] == [*names, "random:0"]
    netlist = random_netlist(np.random.default_rng(0))
    assert len({TimedNets.of(netlist, Delays.parse(name)).delays.tobytes() for name in names}) == 4
    for name in ("zero", "unit:3", "random:", "random:-1"):
        with pytest.raises(InputError, match="delays"):
            Delays.parse(name)
