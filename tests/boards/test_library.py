"""The way to a real board: what we use of the library exists, and its failures are told well."""

import inspect
import sys
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest

import leaklab
from leaklab.capture import boards, boot, library, rig
from leaklab.capture.firmware import build_firmware
from leaklab.capture.link import PROTOCOLS
from leaklab.capture.scope import MODELS, Scope
from leaklab.capture.virtual.uart import VirtualUart
from leaklab.core.configs import BASE, CORES
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.models import overwrite
from support import cli
from support.boards import CAPTURE, contents, exactly, plug_in, provenance, quiet_scope

cw = library.chipwhisperer()
modules = sys.modules
adc_module = modules["chipwhisperer.capture.scopes._OpenADCInterface"]
pins_module = modules["chipwhisperer.capture.scopes.cwhardware.ChipWhispererExtra"]
husky_module = modules["chipwhisperer.capture.scopes.cwhardware.ChipWhispererHuskyClock"]
usb_module = modules["chipwhisperer.hardware.naeusb.naeusb"]
programmers = modules["chipwhisperer.hardware.naeusb.programmer_targetfpga"]


def real_classes(is_husky):
    """By path from the scope, as `OpenADC.con` makes them."""
    return {
        "": cw.scopes.OpenADC,
        ".adc": adc_module.TriggerSettings,
        ".adc.oa": adc_module.OpenADCInterface,
        ".gain": adc_module.GainSettings,
        ".clock": husky_module.ChipWhispererHuskyClock if is_husky else adc_module.ClockSettings,
        ".io": pins_module.GPIOSettings,
    }


def require_member(cls, name):
    """Its class has it, or sets it on each instance."""
    if hasattr(cls, name):
        return inspect.getattr_static(cls, name)
    assert f"self.{name} = " in inspect.getsource(cls), f"{cls.__name__} has no {name}"
    return None


class Watched:
    """Passes everything on to the virtual scope, once the real class is found to allow it."""

    def __init__(self, inner, classes, seen, path=""):
        vars(self).update(_inner=inner, _classes=classes, _seen=seen, _path=path)

    def __getattr__(self, name):
        path, value = f"{self._path}.{name}", getattr(self._inner, name)
        if path not in self._seen:
            self._seen[path] = require_member(self._classes[self._path], name)
        if path in self._classes:
            return Watched(value, self._classes, self._seen, path)
        if not callable(value):
            assert not inspect.isfunction(self._seen[path])
            return value

        def call(*arguments, **keywords):
            inspect.signature(self._seen[path]).bind(self, *arguments, **keywords)
            return value(*arguments, **keywords)

        return call

    def __setattr__(self, name, value):
        member = self._seen[f"{self._path}.{name}"] = require_member(
            self._classes[self._path], name
        )
        assert isinstance(member, property) and member.fset, f"{name} cannot be set"
        setattr(self._inner, name, value)


def machine_with(bit_cycles, core=BASE):
    with mock.patch.object(boards, "SIMULATED", mock.Mock(bit_cycles=bit_cycles)):
        return rig.virtual_machine(core, overwrite.MODEL)


@pytest.fixture
def fast_uart(monkeypatch):
    monkeypatch.setattr(boards, "OURS", boards.SIMULATED)
    return boards.SIMULATED.bit_cycles


@pytest.mark.parametrize("model", ["husky", "pro", "lite"])
def test_all_that_a_capture_uses_is_in_the_real_classes(
    model, gadget, path, monkeypatch, fast_uart
):
    seen, scope = {}, quiet_scope(machine_with(fast_uart), model, {"silence": 19})
    plug_in(monkeypatch, Watched(scope, real_classes(model == "husky"), seen))
    result = exactly(gadget, path, 8, board="cw305")
    assert (result.scope, result.simulated, result.batch > 1) == (model, False, model == "husky")
    assert provenance(path)["origin"] == "measured"
    assert {".adc.oa.hwMaxSamples", ".adc.trig_count", ".io.tio3", ".capture", ".dis"} < seen.keys()
    husky_only = {".adc.segments", ".adc.errors", ".adc.bits_per_sample", ".clock.adc_mul"}
    assert husky_only & seen.keys() == (husky_only if model == "husky" else set())


def test_the_watch_notices_what_the_library_lacks():
    scope = Watched(mock.Mock(), real_classes(False), {})
    with pytest.raises(AssertionError, match="no adc_multiplier"):
        scope.clock.adc_multiplier = 4
    with pytest.raises(AssertionError, match="cannot be set"):
        scope.adc.trig_count = 4
    with pytest.raises(TypeError):
        scope.capture(poll=True)


def test_the_names_and_values_that_we_use_are_the_librarys():
    source = inspect.getsource(cw.scopes.OpenADC.get_name)
    assert all(f'"{name}"' in source for name in MODELS)
    errors = inspect.getsource(adc_module.TriggerSettings._get_errors)
    assert all(f"{name}, " in errors for name in ("ADC clipped", "gain too low error"))
    assert all(f'"clkgen_x{n}"' in inspect.getsource(adc_module.ClockSettings) for n in (1, 4))
    pins = mock.Mock()
    settings = pins_module.GPIOSettings(pins)
    settings.enable_newattr()  # or it would read each pin first
    settings.tio3, settings.tio3, settings.nrst, settings.nrst = False, True, False, None
    assert len({call.args for call in pins.set_tio_pin_mode.mock_calls}) == 2
    assert len({call.args for call in pins.set_xio_gpio_mode.mock_calls}) == 2
    inspect.signature(cw.scope).bind(sn=None)
    assert not hasattr(cw.scopes.CWNano, "get_name")


def test_the_virtual_uart_takes_what_the_real_one_does():
    real = modules["chipwhisperer.hardware.naeusb.serial"].USART
    for name in ("init", "write", "read", "inWaiting"):
        ours, theirs = (inspect.signature(getattr(uart, name)) for uart in (VirtualUart, real))
        assert list(ours.parameters) == list(theirs.parameters)


@pytest.mark.parametrize("protocol", ["2.1", "1.1"])
def test_the_baud_rate_is_never_set_while_bytes_are_leaving(protocol):
    """A real scope would drop them, such as the end of the boot loader's jump."""
    target = mock.Mock(**{"read.return_value": ""})
    type(target).baud = property(fset=lambda self, baud: self.set_baud())
    link = PROTOCOLS[protocol](target, 230_400)
    link.write(b"J")
    link.resynchronise()
    assert [call[0] for call in target.mock_calls][:3] == ["write", "read", "set_baud"]


def test_a_lite_is_asked_for_no_more_samples_than_the_library_allows():
    device = mock.Mock(**{"get_name.return_value": "ChipWhisperer Lite"})
    device.adc.oa.hwMaxSamples = 24_528
    assert f"cwlite: {Scope(device).capacity}\n" in adc_module.TriggerSettings.samples.__doc__


def bitstreams(folder, board):
    """The real ones that the library ships stand in for ours."""
    kind = "cw305" if board == "cw305" else "xc7a35"
    stock = modules["chipwhisperer.hardware.firmware.open_fw"].getsome_generator(kind)
    for core in CORES:
        content = stock("lowrisc_ibex_demo_system.bit", False)[:4096] + core.encode()
        (folder / f"{board}-{core}.bit").write_bytes(content)
    return folder


@pytest.mark.parametrize("done", [True, False])
def test_programming_the_cw305(done, tmp_path, monkeypatch):
    """Through the real target class, down to its USB objects."""
    module, file = (
        modules[cw.targets.CW305.__module__],
        bitstreams(tmp_path, "cw305") / "cw305-base.bit",
    )
    for name in ("NAEUSB", "FPGA", "PLLCDCE906"):
        monkeypatch.setattr(module, name, mock.create_autospec(getattr(module, name)))
    fpga, written = module.FPGA.return_value, []
    fpga.isFPGAProgrammed.return_value = done
    fpga.FPGAProgram.side_effect = lambda opened, **_: written.append(
        (opened.read(), opened.close())
    )
    if done:
        library.program(boards.FPGAS["cw305"], None, file)
    else:
        with pytest.raises(leaklab.ToolError, match="DONE pin stayed low"):
            library.program(boards.FPGAS["cw305"], None, file)
    assert written == [(file.read_bytes(), None)]
    module.NAEUSB.return_value.close.assert_called_once()


def test_a_capture_programs_the_a35_and_talks_at_its_real_baud_rate(
    gadget, tmp_path, path, monkeypatch
):
    scope = plug_in(monkeypatch, quiet_scope(machine_with(boards.OURS.bit_cycles)))
    programmer = mock.create_autospec(programmers.CW312T_XC7A35T)
    monkeypatch.setattr(programmers, "CW312T_XC7A35T", programmer)
    folder = bitstreams(tmp_path, "cw312-a35")
    result = exactly(gadget, path, 4, board="cw312-a35", setup={"bitstream": folder})
    assert (result.failures, scope._get_usart()._baud) == ({}, 230_400)
    assert programmer.return_value.program.call_args.args[0].read().endswith(b"base")

    wrong = {"bitstream": folder / "cw312-a35-base.bit"}
    with pytest.raises(leaklab.InputError, match="no bitstream for the CW305"):
        exactly(gadget, tmp_path / "other.zarr", board="cw305", setup=wrong)


def test_the_stock_bitstream_runs_what_was_loaded_before(gadget, tmp_path, path, monkeypatch):
    system = boards.DEMO_SYSTEM
    assert round(system.clock_hz / system.bit_cycles, -2) == 115_200
    monkeypatch.setattr(boards, "DEMO_SYSTEM", system := replace(system, bit_cycles=4))
    scope = plug_in(monkeypatch, quiet_scope(machine_with(4), "lite", divider=2))
    # The boot loader plays the JTAG probe.
    link = library.open_link(scope, "1.1", round(scope.clock.clkgen_freq / 8))
    link.resynchronise()
    boot.load(link, build_firmware(compile_kernel(find_kernel(gadget)), system, "1.1"), BASE, 1e6)
    link.resynchronise()
    monkeypatch.setattr(Scope, "pulse_low", None)

    stock = {"board": "cw305", "setup": {"bitstream": "stock"}}
    result = exactly(gadget, path, 8, **stock)
    assert (result.samples_per_cycle, result.clock, scope.clock.clkgen_freq) == (2, 50, 100e6)
    stored = contents(path)
    assert np.array_equal(stored.outputs["z"], stored.inputs["x"] & stored.inputs["y"])
    with pytest.raises(leaklab.InputError, match=r"other firmware: it runs the ELF"):
        exactly(gadget, tmp_path / "flush.zarr", build="flush", **stock)
    with pytest.raises(leaklab.InputError, match="cannot run ise-area"):
        exactly(gadget, tmp_path / "area.zarr", build="ise-area", **stock)


def test_with_no_scope_attached_it_says_what_to_do(gadget, path, monkeypatch):
    # The library's own search, on a bus with nothing on it.
    bus = mock.Mock(**{"getDeviceIterator.return_value": []})
    monkeypatch.setattr(usb_module.usb1, "USBContext", lambda: bus)
    outcome = cli.leaklab("capture", gadget, "--board", "cw305", "-o", path)
    assert (outcome.code, path.exists()) == (3, False)
    assert "Is it connected?). Plug one in" in outcome.err

    bus.open.side_effect = OSError
    outcome = cli.leaklab("capture", gadget, "--board", "cw305", "-o", path)
    assert (outcome.code, "apt-get install libusb-1.0-0" in outcome.err) == (3, True)


@pytest.mark.parametrize("installed", [None, mock.Mock(__version__="5.6.1")])
def test_without_the_extra_it_says_what_to_install(installed, gadget, path, monkeypatch):
    monkeypatch.setitem(sys.modules, "chipwhisperer", installed)
    outcome = cli.leaklab(*CAPTURE, gadget, "-o", path)
    assert (outcome.code, "pip install 'leaklab[board]'" in outcome.err) == (3, True)


def test_a_clock_that_the_scope_did_not_make_is_an_error(monkeypatch):
    class Stuck(mock.Mock):
        clkgen_freq = property(lambda self: 7.37e6, lambda self, hertz: None)

    monkeypatch.setattr("time.sleep", lambda seconds: None)
    device = quiet_scope(machine_with(4))
    scope, device.clock = Scope(device), Stuck()
    assert scope.set_clock(7.3728e6, 4) == 7.37e6
    with pytest.raises(leaklab.ToolError, match="cannot lock to 10 MHz"):
        scope.set_clock(10e6, 4)
