"""The specialiser alone, on a netlist with plain ports and no RAM."""

import numpy as np

from leaklab import _native
from leaklab.core.netlist import AND, SOURCE, XOR
from leaklab.sim.probes import Measure

PORT, STATE, SUM = 2, 4, 6


def words(*values):
    return np.array(values, np.uint32)


def test_an_accumulator_flips_by_each_input_in_turn():
    gates = words(*[(SOURCE, 0, 0, 0)] * 3, (XOR, PORT, STATE, 0))
    flip_flops = words((STATE // 2, SUM, 1, 0))
    design = _native.Specialiser(gates, flip_flops, words(STATE), words(1, 1), Measure.TRANSITIONS)
    design.set_recording(True)
    inputs = [design.input(number) for number in range(2)]
    sums = []
    for literal in (*inputs, 1, 0):
        design.read(words(SUM))  # what it reads now must not outlast the next input
        design.drive(words(PORT), words(literal))
        sums.append(design.read(words(SUM)).item())
        design.clock_edge()
        design.observe()

    first, both = sums[:2]
    assert sums == [inputs[0], both, both ^ 1, both ^ 1]
    assert sorted(design.nodes()[both // 2, 1:]) == inputs
    assert design.flips().tolist() == [[0, first, 1], [first, both, 1]]
    # A one flips the state whatever it is, and a zero leaves it.
    assert design.samples().tolist() == [[1, 0], [2, 0], [2, 1], [2, 0]]


def test_an_or_that_is_built_from_an_and_and_an_xor_is_one_node():
    """The isolated core's is, and the prover's polynomials would outgrow their bounds."""
    for x, y in ((2, 4), (3, 4), (2, 5), (3, 5)):
        ors = (AND, x, y, 0), (XOR, x, y, 0), (AND, 7, 9, 0), (AND, x ^ 1, y ^ 1, 0), (AND, 7, 8, 0)
        gates = words(*[(SOURCE, 0, 0, 0)] * 3, *ors)
        design = _native.Specialiser(gates, gates[:0], words(), words(1, 1), Measure.TRANSITIONS)
        design.drive(words(2, 4), words(design.input(0), design.input(1)))
        built, plain, other = design.read(words(10, 12, 14)).ravel()
        assert built == plain != other
