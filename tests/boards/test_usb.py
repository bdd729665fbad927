"""From the library's `scope()` to a stored set, with nothing of it replaced but libusb."""

import sys
from dataclasses import replace

import numpy as np
import pytest

import leaklab
from leaklab.capture import boards, boot, library
from leaklab.capture.firmware import build_firmware
from leaklab.core.configs import BASE
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from support import usb
from support.aes_device import CYCLES, AesTarget
from support.boards import contents, exactly, machine_with, provenance, quiet_scope
from support.tiers import case, in_turns

SCOPES = ["husky", "lite", "pro"]


def programmed(attach, board, model, folder, machine=None, **options):
    """The scope, with an empty FPGA behind it, and the options that program that."""
    fpga = usb.Fpga(is_done=False, takes_bitstreams=options.pop("takes_bitstreams", True))
    scope = usb.Scope(model, machine or machine_with(), fpga, **options)
    attach(scope, *([usb.Cw305(fpga)] if boards.FPGAS[board].has_usb else []))
    usb.some_bitstream(board, folder / f"{board}-base.bit")
    return scope, {"board": board, "setup": {"bitstream": folder}}


@pytest.mark.parametrize(("model", "board"), in_turns(SCOPES, ["cw305", "cw312-a35", "cw305-a35"]))
def test_a_scope_programs_its_target_and_captures(model, board, attach, gadget, tmp_path, path):
    scope, options = programmed(attach, board, model, tmp_path)
    result = exactly(gadget, path, 12, **options)
    assert (result.scope, result.failures, result.batch > 1) == (model, {}, model == "husky")
    assert provenance(path)["origin"] == "measured"
    assert (tmp_path / f"{board}-base.bit").read_bytes()[124:] in scope.fpga.received
    assert scope.clocks == [0, pytest.approx(7.3728e6, rel=0.002)]

    # The stand-in's noise is 2 bit flips, which at this gain are a hundredth of the half range.
    exactly(gadget, tmp_path / "virtual.zarr", 12, setup={"scope": model})
    found, expected = contents(path), contents(tmp_path / "virtual.zarr")
    error = (found.samples - expected.samples.astype(float)) / (2048 if model == "husky" else 512)
    assert error.std() < 0.012 < 0.1 * np.ptp(expected.samples) / 512
    assert np.array_equal(found.outputs["z"], expected.outputs["z"])


def test_a_husky_needs_no_setuptools(attach, gadget, path, monkeypatch):
    """Without `pkg_resources` the library has no trace module, and its own set-up fails."""
    module = sys.modules[library.chipwhisperer().scopes.OpenADC.__module__]
    monkeypatch.setattr(module, "TraceWhisperer", None)
    attach(usb.Scope("husky", machine_with()))
    with pytest.raises(AttributeError, match="NoneType"):
        library.open_scope(None).default_setup(verbose=False)
    assert exactly(gadget, path, 4, board="cw305").traces == 4


@pytest.mark.long
def test_the_real_baud_rate(attach, gadget, path, monkeypatch):
    monkeypatch.setattr(boards, "OURS", replace(boards.OURS, bit_cycles=32))
    scope = attach(usb.Scope("lite", machine_with(32)))
    assert exactly(gadget, path, 4, board="cw305").failures == {}
    assert scope.uart._baud == pytest.approx(230_400, rel=0.002)


@pytest.mark.parametrize("model", [case("pro", long=False), case("husky", long=True)])
def test_the_clock_is_off_while_the_a35_is_programmed(model, attach, tmp_path):
    scope, _ = programmed(attach, "cw312-a35", model, tmp_path)
    device = library.open_scope(None)
    device.clock.clkgen_freq, device.io.hs2 = 10e6, "clkgen"
    assert library.program(boards.FPGAS["cw312-a35"], device, *tmp_path.glob("*.bit")) is None
    assert (scope.clocks, scope.clocks_while_programming) == ([0, 10e6, 0], {0})


def test_a_low_done_pin_counts_only_if_the_a35_is_silent(attach, gadget, tmp_path, path):
    _, options = programmed(attach, "cw312-a35", "husky", tmp_path, takes_bitstreams=False)
    with pytest.raises(leaklab.LeaklabError, match="DONE pin stayed low"):
        exactly(gadget, path, 4, **options)
    _, options = programmed(attach, "cw312-a35", "husky", tmp_path, broken={"done"})
    assert exactly(gadget, path, 4, **options).traces == 4


def test_a_scope_that_cannot_program_erases_nothing(attach, gadget, tmp_path, path):
    scope, options = programmed(attach, "cw312-a35", "lite", tmp_path)
    scope.version, scope.fpga.is_done = (0, 51, 0), True
    with pytest.raises(leaklab.ToolError, match="firmware is too old"):
        exactly(gadget, path, **options)
    assert scope.fpga.is_done


def test_a_bitstream_must_be_for_the_boards_fpga(gadget, tmp_path, path):
    wrong = {"bitstream": usb.some_bitstream("cw305", tmp_path / "100t.bit")}
    with pytest.raises(leaklab.InputError, match="no bitstream for the CW305 with the Artix-7 35T"):
        exactly(gadget, path, board="cw305-a35", setup=wrong)
    with pytest.raises(leaklab.InputError, match="NewAE has no Ibex bitstream"):
        exactly(gadget, path, board="cw305-a35", setup={"bitstream": "stock"})


@pytest.mark.parametrize("model", [case("lite", long=False), case("husky", long=True)])
def test_the_stock_bitstream_gets_no_other_clock(
    model, attach, gadget, tmp_path, path, monkeypatch
):
    system = boards.DEMO_SYSTEM
    assert round(system.clock_hz / system.bit_cycles, -2) == 115_200
    monkeypatch.setattr(boards, "DEMO_SYSTEM", system := replace(system, bit_cycles=4))
    scope = attach(usb.Scope(model, machine_with(), divider=2, broken={"io3"}))
    stock = {"board": "cw305", "setup": {"bitstream": "stock", "retries": 1}}
    with pytest.raises(leaklab.LeaklabError, match="nothing resets the stock design's PLL"):
        exactly(gadget, path, 8, **stock)
    assert scope.clocks == [0, 100e6]

    # The boot loader plays the JTAG probe.
    scope.machine.hold_in_reset(True)
    scope.machine.hold_in_reset(False)
    probe = quiet_scope(scope.machine)
    link = library.open_link(probe, "1.1", round(probe.clock.clkgen_freq / 4))
    link.resynchronise()
    boot.load(link, build_firmware(compile_kernel(find_kernel(gadget)), system, "1.1"), BASE, 1e6)
    link.resynchronise()

    result = exactly(gadget, path, 8, **stock)
    assert (result.samples_per_cycle, result.clock, scope.clocks[-1]) == (2, 50, 100e6)
    if model == "lite":  # the library sets a Husky's PLL anew whenever it connects
        assert scope.clocks == [0, 100e6]
    stored = contents(path)
    assert np.array_equal(stored.outputs["z"], stored.inputs["x"] & stored.inputs["y"])
    with pytest.raises(leaklab.InputError, match=r"other firmware: it runs the ELF"):
        exactly(gadget, tmp_path / "flush.zarr", build="flush", **stock)
    with pytest.raises(leaklab.InputError, match="cannot run ise-area"):
        exactly(gadget, tmp_path / "area.zarr", build="ise-area", **stock)


class Xmega(AesTarget):
    """It hangs, and only PDIC resets it."""

    is_done, is_hung = True, True

    def send(self, data):
        super().send(b"" if self.is_hung else data)

    def erase(self):
        self.is_hung = False


def test_pdic_is_pulsed_only_when_nrst_does_not_help(attach, path, tmp_path, sleeps):
    xmega = Xmega("2.1")
    attach(usb.Scope("lite", xmega, xmega))
    assert exactly("simpleserial-aes", path, 4, board="simpleserial").failures == {"timeout": 2}
    assert sleeps.count(0.25) == 4  # in each reset, and after it

    # It would erase a CW312T's FPGA.
    scope = attach(usb.Scope("lite", AesTarget("2.1")))
    exactly("simpleserial-aes", tmp_path / "other.zarr", 4, board="simpleserial")
    assert scope.fpga.is_done


def test_a_husky_captures_to_the_end_of_a_second_pulse(attach, path):
    target = AesTarget("2.1")
    target.last_rise = 57
    attach(usb.Scope("husky", target))
    result = exactly("simpleserial-aes", path, 4, board="simpleserial")
    assert (result.failures, result.cycles) == ({}, pytest.approx(57 + CYCLES, abs=1))
    assert not any("past the end" in note for note in result.notes)


def test_a_second_pulse_from_our_firmware_is_a_fault(attach, gadget, path):
    machine = machine_with()
    machine.last_rise = 10_000
    attach(usb.Scope("husky", machine))
    with pytest.raises(leaklab.LeaklabError, match="rose once too often"):
        exactly(gadget, path, board="cw305", setup={"retries": 0})
