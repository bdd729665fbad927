"""`leaklab doctor --board`: each fault is named at its step, and a sound board passes."""

import itertools
import sys
from unittest import mock

import pytest

import leaklab
from leaklab.capture.bench import Bench
from leaklab.core.configs import CORES
from support import cli, usb
from support.aes_device import AesTarget
from support.boards import machine_with, small_and
from support.tiers import case

STEPS = [
    "software",
    "connection",
    "programming",
    "clock",
    "power",
    "UART",
    "result",
    "reset",
    "trigger",
    "signal",
]


@pytest.fixture
def doctor(gadget):
    def run(board="cw305", kernel=gadget, **setup):
        options = leaklab.BoardOptions(**{"retries": 1, **setup})
        return leaklab.doctor(board, kernel=kernel, setup=options)

    return run


def assert_stops_at(result, step, words):
    *before, last = result.steps
    assert (result.ok, last.name, last.ok) == (False, step, False), last.finding
    assert words in last.finding
    assert all(earlier.ok for earlier in before)


def test_a_sound_board_passes_every_step(attach, gadget, tmp_path):
    attach(usb.Scope("husky", machine_with(), usb.Fpga(is_done=False)))
    bitstream = usb.some_bitstream("cw312-a35", tmp_path / "a35.bit")
    options = "--board", "cw312-a35", "--bitstream", bitstream, "--kernel", gadget
    outcome = cli.leaklab("doctor", *options)
    rows = outcome.out.partition("Board cw312-a35")[2].splitlines()[1:-2]
    assert [row.split()[:2] for row in rows] == [[step, "ok"] for step in STEPS], outcome.out
    assert (outcome.code, "a leak shows" in rows[-1]) == (0, True)


@pytest.mark.parametrize("core", [case(core, long=core != "area") for core in CORES])
def test_it_takes_whichever_core_the_fpga_holds(core, attach, doctor):
    attach(usb.Scope("lite", machine_with(core=CORES[core])))
    result = doctor()
    assert result.ok, result.steps[-1]
    assert any(f"from the {core} core" in step.finding for step in result.steps)


@pytest.mark.parametrize(
    ("broken", "step", "words"),
    [
        ("pll", "clock", "cannot lock"),
        ("hs2", "clock", "does not reach it"),
        ("power", "power", "IO1 is low"),
        ("io1", "power", "IO1 is low"),
        ("io2", "UART", "Check IO1 and IO2"),
        ("io3", "reset", "IO3"),
        ("io4", "trigger", "reaches IO4"),
        ("probe", "signal", "mere noise"),
    ],
)
def test_a_broken_wire(broken, step, words, attach, doctor):
    attach(usb.Scope("lite", machine_with(), broken={broken}))
    assert_stops_at(doctor(), step, words)


def test_no_library(doctor, monkeypatch):
    monkeypatch.setitem(sys.modules, "chipwhisperer", None)
    assert_stops_at(doctor(), "software", "pip install")


def test_no_scope_or_two(attach, doctor):
    attach()
    assert_stops_at(doctor(), "connection", "Plug one in")
    outcome = cli.leaklab("doctor", "--board", "simpleserial", "--json")
    assert (outcome.code, outcome.json["steps"][-1]["name"]) == (3, "connection")
    attach(*(usb.Scope("lite", machine_with(), serial_number=number) for number in "12"))
    assert_stops_at(doctor(), "connection", "serial number")


@pytest.mark.parametrize(
    ("board", "is_plugged_in", "words"),
    [("cw305", False, "Cannot program"), ("cw305", True, "DONE"), ("cw312-a35", False, "DONE")],
)
def test_an_fpga_that_takes_no_bitstream(board, is_plugged_in, words, attach, doctor, tmp_path):
    fpga = usb.Fpga(takes_bitstreams=False)
    scope = usb.Scope("lite" if board == "cw305" else "husky", machine_with(), fpga)
    attach(scope, *([usb.Cw305(fpga)] if is_plugged_in else []))
    bitstream = usb.some_bitstream(board, tmp_path / "some.bit")
    assert_stops_at(doctor(board, bitstream=bitstream), "programming", words)


def test_another_baud_rate(attach, doctor):
    attach(usb.Scope("lite", machine_with(7)))
    assert_stops_at(doctor(), "UART", "baud")


def test_a_wrong_result(doctor, tmp_path):
    kernel = small_and(tmp_path / "and")
    reference = kernel.with_name("reference.py")
    reference.write_text(reference.read_text().replace("&", "|"))
    assert_stops_at(doctor("virtual", kernel), "result", "the reference gives")


def test_clipping_and_a_signal_without_a_leak(doctor):
    assert_stops_at(doctor("virtual", gain=65.0), "signal", "Lower --gain")
    assert_stops_at(doctor("virtual", control_traces=4), "signal", "show no leak")


def test_a_gain_that_clips_only_some_traces(doctor, monkeypatch):
    capture, numbers = Bench.capture, itertools.count()

    def clipping_now_and_then(*arguments):
        captured = capture(*arguments)
        captured.clipped[:] = next(numbers) % 2
        return captured

    monkeypatch.setattr(Bench, "capture", clipping_now_and_then)
    assert_stops_at(doctor("virtual", gain=20.0), "signal", "8 of 16 traces are clipped")


def test_a_loose_wire_is_not_hidden_by_retries(doctor):
    loose = doctor("virtual", faults={"missed-trigger": 2})
    assert_stops_at(loose, "trigger", "only now and then")


def test_a_delay_that_passes_the_kernel_by(doctor):
    assert_stops_at(doctor("virtual", delay=400), "trigger", "--delay 400")


def test_a_device(attach, doctor):
    attach(usb.Scope("pro", AesTarget("2.1"), mock.Mock()))
    assert doctor("simpleserial", None).ok
    assert_stops_at(doctor("simpleserial", None, protocol="1.1"), "UART", "--protocol")


@pytest.mark.parametrize(
    "options", ["--board cw350", "--gain 3", "--board simpleserial --build flush"]
)
def test_wrong_options(options):
    assert cli.leaklab("doctor", *options.split()).code == 2
