"""The lattice gadgets of the catalogue, and ML-KEM's known answers."""

import json
from functools import cache
from typing import NamedTuple

import numpy as np

from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import built_in_manifests
from leaklab.kernels.manifest.reference import load_reference
from leaklab.kernels.masked.mlkem768.reference import generate
from leaklab.sim.building import execute, outputs_of
from leaklab.sim.source import example_inputs, example_value
from support.kernels import ROOT

GADGETS = [name for name, path in built_in_manifests().items() if path.parts[-3] == "lattice"]
MLKEM = {"mlkem512": 2, "mlkem768": 3, "mlkem1024": 4}
WYCHEPROOF = ROOT.parent / "shared" / "data" / "kat" / "wycheproof"


class Vector(NamedTuple):
    dk: bytes
    ciphertext: bytes
    shared_secret: bytes | None
    """None if the inputs must be refused."""

    @property
    def inputs(self):
        return {"dk": self.dk, "ciphertext": self.ciphertext}


@cache
def known_answers(name):
    """Most keys come as seeds. One of the wrong length is passed on, as a key of the wrong one."""
    vectors = []
    for path in sorted(WYCHEPROOF.glob(f"mlkem_{name.removeprefix('mlkem')}_*.json")):
        groups = json.loads(path.read_text())["testGroups"]
        for test in (test for group in groups for test in group["tests"]):
            dk = bytes.fromhex(test.get("dk", test.get("seed")))
            if "seed" in test and len(dk) == 64:
                dk = generate(dk, MLKEM[name])
            secret = bytes.fromhex(test["K"]) if test["result"] == "valid" else None
            vectors.append(Vector(dk, bytes.fromhex(test["c"]), secret))
    return vectors


def require_right_with_fresh_masks(kernel):
    """Runs it once on the RTL. It must read each of its masks exactly once."""
    image = compile_kernel(kernel)
    execution = execute(image, "verilator", example_inputs(image))
    values = {argument.name: example_value(argument) for argument in kernel.inputs}
    assert outputs_of(image, execution) == load_reference(kernel)(values)

    timeline = execution.timeline.triggered()
    loads = timeline[timeline.reads]
    masks = [argument for argument in kernel.arguments if argument.role == "random"]
    for buffer in (buffer for buffer in image.layout.inputs if buffer.argument in masks):
        places = loads.word_address[:, None] + np.arange(4)
        read = places[loads.byte_enables[:, None] >> np.arange(4) & 1 == 1] - buffer.address
        size = buffer.argument.size
        assert np.array_equal(np.sort(read[(read >= 0) & (read < size)]), np.arange(size))
