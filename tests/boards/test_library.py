"""What we assume of the chipwhisperer package is so, and its absence is told well."""

import inspect
import sys
from unittest import mock

import pytest

from leaklab.capture import library
from leaklab.capture.link import PROTOCOLS
from leaklab.capture.scope import MODELS, Scope
from leaklab.capture.virtual.uart import VirtualUart
from support import cli
from support.boards import CAPTURE

cw = library.chipwhisperer()
modules = sys.modules
adc_module = modules["chipwhisperer.capture.scopes._OpenADCInterface"]
usb_module = modules["chipwhisperer.hardware.naeusb.naeusb"]


def test_the_names_and_values_that_we_use_are_the_librarys():
    source = inspect.getsource(cw.scopes.OpenADC.get_name)
    assert all(f'"{name}"' in source for name in MODELS)
    errors = inspect.getsource(adc_module.TriggerSettings._get_errors)
    names = "ADC clipped", "gain too low error", "trigger too soon error"
    assert all(f"{name}, " in errors for name in names)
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
    assert (outcome.code, "pip install" in outcome.err) == (3, True)
    assert "leaklab[" not in outcome.err
