"""Reordering never changes what a program computes."""

import random

import pytest

from leaklab.core.configs import BASE
from leaklab.kernels.catalogue import find_kernel
from leaklab.kernels.compiler import compile_kernel
from leaklab.kernels.image import Image
from leaklab.kernels.rewrite.lifter import LiftedKernel
from leaklab.kernels.rewrite.protections import Protections
from leaklab.kernels.rewrite.rewriter import Rewriter
from leaklab.kernels.rewrite.scheduler import Schedule
from leaklab.sim.building import execute
from leaklab.sim.source import example_inputs
from support.kernels import write_kernel
from support.programs import PROGRAM_ARGS, random_program


@pytest.mark.parametrize("seed", range(8))
def test_random_programs(tmp_path, seed):
    kernel = find_kernel(write_kernel(tmp_path, random_program(seed, length=90), args=PROGRAM_ARGS))
    plain = compile_kernel(kernel)
    lifted, rng, bad = LiftedKernel(plain, ()), random.Random(seed), set()
    schedule = Schedule(lifted)
    for _ in range(10):
        bad |= {pair for pair in sorted(schedule.neighbours()) if rng.random() < 0.4}
        schedule.avoid(bad, ())
    assert len(schedule.order()) > 40

    elf = Rewriter(lifted, Protections(order=schedule.order()), BASE).link(tmp_path)
    images = (plain, Image(kernel, plain.layout, BASE, elf, plain))
    before, after = (execute(image, "verilator", example_inputs(plain)) for image in images)
    assert before.outputs == after.outputs
