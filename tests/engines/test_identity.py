"""Checkpoints of release 0.1.0 keep their names, for as long as the samples stay its own."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest

from leaklab.core.configs import BASE, LATENCY
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim import probes
from leaklab.sim.identity import identity_of
from leaklab.sim.models import find_model
from leaklab.sim.probes import Measure
from support.kernels import MASKED_AND, source_of, target_of, write_kernel
from support.programs import PROGRAM_ARGS, random_program

# What that release gave, with the Yosys of requirements.lock: its netlist's key, and its samples.
RELEASED = [
    ("plain", "overwrite", "416c84a66bd3", "4a0c53cb799c"),
    ("plain", "datapath", "fff88c6d010a", "a6092a0c8fe0"),
    ("plain", "gates", "fff88c6d010a", "9986156a48c1"),
    ("ise-area", "overwrite", "becbb3658ee4", "5e2926176a65"),
    ("ise-area", "datapath", "0f4c049552e1", "3ec4c4cd30d0"),
    ("ise-area", "gates", "0f4c049552e1", "c92f6759626c"),
    ("ise-latency", "overwrite", "ddb8277f7c9c", "f27e9ddfb6bf"),
    ("ise-latency", "datapath", "4ca6dff59dba", "0095bcee27b6"),
    ("ise-latency", "gates", "4ca6dff59dba", "f3050e81edcf"),
]


@pytest.mark.parametrize(("build", "model", "key", "samples"), RELEASED)
def test_a_released_name_stands_for_the_released_samples(tmp_path, build, model, key, samples):
    """If the samples must change, take that core or model out of sim/identity.py."""
    kernel = write_kernel(tmp_path, random_program(0, secure=build != "plain"), args=PROGRAM_ARGS)
    target = target_of(kernel, build, model=model)
    found = np.ascontiguousarray(source_of(target).batch(range(64)).samples, np.uint16)
    assert (target.identity[1][:12], hashlib.sha256(found).hexdigest()[:12]) == (key, samples)


def hardware_of(core, model):
    image = compile_kernel(find_kernel(MASKED_AND), core)
    return identity_of(image, model, "sliced", b"")[1]


def test_a_prebuilt_program_at_another_address_keeps_its_name_too(monkeypatch):
    monkeypatch.setattr(probes, "signals_of", lambda core: core.signals)  # spares a synthesis
    moved = replace(LATENCY, boot_address=0x18_0000)
    assert hardware_of(moved, find_model("gates"))[:12] == "fa59259df937"


def test_other_cores_and_models_get_names_of_their_own():
    overwrite = find_model("overwrite")
    mine = replace(overwrite, name="mine")
    names = {
        hardware_of(BASE, overwrite),
        hardware_of(replace(BASE, name="mine"), overwrite),
        hardware_of(BASE, mine),
        hardware_of(BASE, replace(mine, measure=Measure.VALUES)),
        hardware_of(BASE, replace(mine, observes=lambda signals: signals.wires)),
    }
    assert len(names) == 5
