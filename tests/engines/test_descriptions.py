"""A core, an extension, a protection, a sharing and a model are each added from outside."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import leaklab
from leaklab.core.configs import AREA, BASE, CORES, Bus, Ibex
from leaklab.core.signals import Group, Probe, Writer
from leaklab.kernels.builds import BUILDS, Build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.isa.extensions import EXTENSIONS, Encoding, Extension, Form
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.rewrite.protections.flush import Flush
from leaklab.kernels.rewrite.protections.twins import Twins
from leaklab.kernels.sharing import SHARINGS, Sharing
from leaklab.sim.building import build_image
from leaklab.sim.hardware import netlist_key
from leaklab.sim.models import MODELS
from leaklab.sim.probes import LeakageModel, Measure
from support.engines import assert_engines_agree, assert_same
from support.kernels import CLEAN_COPY, MASKED_AND, source_of, target_of, write_kernel
from support.programs import PROGRAM_ARGS, random_program
from support.tiers import case

AS_WRITTEN = "rewrite = false"
MEET_IN_T3 = f"lw t3, 0(a0); lw t4, 0(a1); lw t3, 4(a0); lw t4, 4(a1); {CLEAN_COPY}"


@pytest.fixture(autouse=True)
def registries():
    with (
        mock.patch.dict(CORES),
        mock.patch.dict(BUILDS),
        mock.patch.dict(EXTENSIONS),
        mock.patch.dict(SHARINGS),
        mock.patch.dict(MODELS),
    ):
        yield


def add_core(core):
    BUILDS[core.name] = Build(core.name, CORES.add(core), core.description, Twins)
    return core.name


def test_a_core_runs_and_is_exported(tmp_path):
    toy = add_core(Ibex("toy", "base by another name"))
    assert netlist_key(CORES[toy]) == netlist_key(BASE)
    result = leaklab.check(write_kernel(tmp_path, MEET_IN_T3, extra=AS_WRITTEN), toy)
    assert [leak.signal for leak in result.leaks] == ["t3"]
    readme = leaklab.export_rtl(toy, tmp_path / "rtl").folder / "README.md"
    assert "The toy core: base by another name" in readme.read_text()


@pytest.mark.parametrize("bus", [Bus.PLAIN, Bus.SCRUBBED])
def test_the_rewriter_uses_secure_accesses_only_where_the_bus_has_them(bus):
    toy = BUILDS[add_core(replace(AREA, name="toy", bus=bus))]
    image = build_image(compile_kernel(find_kernel(MASKED_AND)), toy, "sliced")
    code = range(image.layout.free, image.layout.origin + len(image.memory) - 3, 2)
    used = {image.instruction(pc).mnemonic for pc in code}
    assert "sec.and" in used
    assert ("sec.sw" in used) == (bus is Bus.SCRUBBED)


class RegistersOnly(Flush):
    def access(self, pc, access):
        return self.with_destination_cleared(access)


def test_a_protection_decides_what_each_instruction_becomes(tmp_path):
    BUILDS["toy"] = Build("toy", BASE, "clears registers, and no buffer", RegistersOnly)
    kernel = write_kernel(tmp_path, f"lw t3, 0(a0); lw t3, 4(a0); {CLEAN_COPY}")
    leaking = {
        build: {leak.signal for leak in leaklab.check(kernel, build, traces=2000).leaks}
        for build in ("plain", "toy", "flush")
    }
    assert (leaking["plain"] - leaking["toy"], leaking["flush"]) == ({"t3"}, set())
    assert leaking["toy"]


class Nameless(Ibex):
    """A whole register, small ones, and half of a wide one have lost their names.

    The multiplier's operands have got some.
    """

    FORGOTTEN = ("t3", "controller", "data address register", "quotient", "minstret")
    MULTIPLIER = "u_soc.u_core.u_ibex.ex_block_i.gen_multdiv_fast.multdiv_i"

    @property
    def signals(self):
        full = super().signals
        kept = (probe for probe in full.flip_flops if probe.name not in self.FORGOTTEN)
        operands = (
            Probe(port, Group.DATAPATH, f"{self.MULTIPLIER}.{port}", Writer.EVERY_CYCLE)
            for port in ("op_a_i", "op_b_i")
        )
        return replace(full, flip_flops=tuple(kept), wires=(*full.wires, *operands))


# Isolation changes no flip-flop, so one build serves both tests.
NAMELESS = Nameless("nameless", "", isolates_operands=True)


def test_isolated_units_see_their_own_operands_only(tmp_path):
    def leaking(build, first, second):
        body = f"lw t3, 0(a0); lw t5, 0(a1); lw t4, 4(a0); nop; {first}; {second}; {CLEAN_COPY}"
        kernel = write_kernel(tmp_path, body, extra=AS_WRITTEN, model="datapath")
        return {leak.signal for leak in leaklab.prove(kernel, build).leaks}

    toy, units = add_core(NAMELESS), {"op_a_i", "op_b_i", "store data bus"}
    idle = ("or s2, t3, t3", "or s3, t4, t4")
    assert leaking("plain", *idle) >= {"read port A", "read port B", "store data bus"}
    assert leaking(toy, *idle) & {"read port B", *units} == {"read port B"}
    assert leaking(toy, "mul s2, t3, t3", "mul s3, t4, t4") & units == {"op_a_i", "op_b_i"}


@pytest.mark.parametrize("engine", ["sliced", case("verilator", long=True)])
def test_flip_flops_without_a_name_are_probed_all_the_same(tmp_path, engine):
    toy = add_core(NAMELESS)
    kernel = write_kernel(tmp_path, random_program(0), args=PROGRAM_ARGS, extra=AS_WRITTEN)
    batch = source_of(target_of(kernel, toy, engine)).batch(range(64))
    assert_same(batch, source_of(target_of(kernel)).batch(range(64)))

    kernel = write_kernel(tmp_path, MEET_IN_T3, extra=AS_WRITTEN)
    (leak,) = leaklab.check(kernel, toy).leaks
    assert leak.signal == "u_core.g_direct.u_registers.g_rf_flops[28].rf_reg_q"


def test_an_extension_is_decoded_on_the_cores_that_have_it(tmp_path):
    """The RTL of base lacks it, so the trap shows how the lab read the word."""
    EXTENSIONS.add(Extension("toy", (Encoding("toy.mix", Form.REGISTER, 0x7B, 2, 5),)))
    toy = add_core(Ibex("toy", "", extensions=("toy",)))
    word = 5 << 25 | 12 << 20 | 11 << 15 | 2 << 12 | 10 << 7 | 0x7B
    kernel = write_kernel(tmp_path, f".word {word}", extra=AS_WRITTEN)
    for build, text in {toy: "toy.mix a0, a1, a2", "plain": f".4byte {word:#010x}"}.items():
        with pytest.raises(leaklab.InputError, match=text):
            leaklab.run(kernel, build, inputs={"x": bytes(4)})


class Inverted(Sharing):
    """Two shares, whose XNOR is the value. With `MASK`, only some bits of a byte are masked."""

    name, MASK = "inverted", 0xFF

    def draw(self, uniform):
        return uniform & self.MASK

    def split(self, value, masks):
        return ~value ^ masks[0]

    def join(self, shares):
        return ~(shares[0] ^ shares[1])

    def circuit(self, gates, value, uniform):
        mask = [literal if self.MASK >> bit & 1 else 0 for bit, literal in enumerate(*uniform)]
        return [[gates.xor(a, b) ^ 1 for a, b in zip(value, mask, strict=True)], mask]


class Flawed(Inverted):
    name, MASK = "flawed", 0x7F


@pytest.mark.parametrize(("sharing", "proof"), [(Inverted(), "proved"), (Flawed(), "leak")])
def test_a_sharing_serves_the_engines_and_the_prover(tmp_path, sharing, proof):
    keys = f'sharing = "{SHARINGS.add(sharing).name}"\nword_bytes = 1'
    args = [("x", "secret", 4, keys), ("r", "random", 16), ("y", "output", 4, keys)]
    kernel = write_kernel(tmp_path, CLEAN_COPY, args=args)
    batch = assert_engines_agree(kernel, "plain", range(64))
    np.testing.assert_array_equal(batch.outputs["y"], batch.inputs["x"])
    result = leaklab.check(kernel, traces=20_000)
    assert (result.t_test == "leak", result.proof) == (proof == "leak", proof)
    assert leaklab.prove(kernel).verdict == proof
    assert f"x {sharing.name}" in target_of(kernel).identity

    # Read as Boolean shares, the same bytes are the inverse.
    args[2] = ("y", "output", 4)
    kernel = write_kernel(tmp_path, CLEAN_COPY, args=args)
    assert leaklab.run(kernel, inputs={"x": bytes(4)}).outputs["y"] == b"\xff" * 4


def read_ports(signals):
    return [wire for wire in reversed(signals.wires) if wire.name.startswith("read port")]


def test_a_model_needs_no_new_build(tmp_path):
    MODELS.add(LeakageModel("ports", "the register file's read ports", read_ports))
    MODELS.add(LeakageModel("operands", "what they carry", read_ports, Measure.VALUES))
    load = "lw t3, 0(a0); nop; lw t4, 4(a0); nop"
    kernel = write_kernel(tmp_path, f"{load}; or s2, t3, zero; or s3, t4, zero; {CLEAN_COPY}")
    for model in ("ports", "operands"):
        assert_engines_agree(kernel, "plain", range(64), model=model)
    assert {leak.signal for leak in leaklab.check(kernel, model="ports").leaks} == {"read port A"}
    assert leaklab.check(kernel, model="operands").verdict == "no-leak-detected"


def test_a_model_cannot_observe_what_the_core_does_not_describe():
    stray = Probe("carry", Group.DATAPATH, "u_soc.carry")
    MODELS.add(LeakageModel("stray", "", lambda _: [stray]))
    with pytest.raises(leaklab.InputError, match="base core has no signal 'carry'"):
        leaklab.check(MASKED_AND, model="stray")


def test_a_name_is_given_once():
    with pytest.raises(leaklab.InputError, match="Another core is called 'base'"):
        CORES.add(replace(BASE, mask_rounds=2))
