"""Captured traces beside simulated ones: `crosscheck` and `compare --board`."""

import csv
from unittest import mock

import numpy as np
import pytest

import leaklab
from leaklab.capture import boards, library, rig
from leaklab.capture.virtual.scope import VirtualScope
from leaklab.core.configs import CORES
from leaklab.kernels.builds import BUILDS
from leaklab.sim.models import overwrite
from support import cli
from support.boards import exactly, quiet_scope, small_and

BUFFER_LINES, REGISTER_LINES = {7, 9, 22}, {16, 18, 20}


def lines(findings):
    return {int(finding.source.rpartition(":")[2]) for finding in findings}


def captured(gadget, path, **options):
    exactly(gadget, path, 500, noise=1.0, fixed_inputs=1, **options)
    return path


@pytest.fixture(scope="module")
def without_buffers(gadget, tmp_path_factory):
    """From a board whose RAM does not leak."""
    return captured(
        gadget, tmp_path_factory.mktemp("crosscheck") / "set.zarr", weights={"buffers": 0}
    )


def test_leaks_are_sorted_by_who_finds_them(gadget, without_buffers):
    def groups(**weights):
        result = leaklab.crosscheck(without_buffers, gadget, traces=2000, weights=weights)
        return lines(result.both), lines(result.board_only), lines(result.model_only)

    assert lines(leaklab.check(gadget, traces=2000).leaks) == BUFFER_LINES | REGISTER_LINES
    assert groups(buffers=0) == (REGISTER_LINES, set(), set())
    assert groups() == (REGISTER_LINES, set(), BUFFER_LINES)
    assert groups(registers=0) == (set(), REGISTER_LINES, BUFFER_LINES)


def test_the_text_and_the_map_of_samples(gadget, without_buffers, tmp_path):
    outcome = cli.leaklab(
        "crosscheck", without_buffers, gadget, "-n", 2000, "--map", tmp_path / "map.csv"
    )
    assert outcome.code == 0
    assert "500 simulated traces from the virtual board" in outcome.out
    assert "By the model only: 3 instructions" in outcome.out
    rows = list(csv.DictReader((tmp_path / "map.csv").read_text().splitlines()))
    assert [int(row["cycle"]) for row in rows] == [min(29, n // 4) for n in range(136)]
    peak = max(rows, key=lambda row: abs(float(row["t"])))
    assert (peak["instruction"][:7], int(peak["source"][-2:]) in REGISTER_LINES) == (
        "and t5,",
        True,
    )


def test_a_scope_that_lags_still_gives_the_right_lines(gadget, path, monkeypatch):
    real = VirtualScope._sample
    monkeypatch.setattr(VirtualScope, "_sample", lambda *both: np.roll(real(*both), 7, axis=1))
    found = leaklab.crosscheck(captured(gadget, path), gadget, traces=2000)
    assert (found.delay, found.board_only, found.fit > 0.9) == (7, (), True)
    assert lines(found.both) == BUFFER_LINES | REGISTER_LINES
    assert leaklab.crosscheck(path, gadget, traces=2000, delay=0).board_only
    assert not leaklab.crosscheck(path, gadget, traces=2000, delay=0, tolerance=2).board_only


def test_what_a_window_left_out_is_not_held_against_the_model(gadget, path):
    found = leaklab.crosscheck(captured(gadget, path, cycles="12:"), gadget, traces=2000)
    assert (lines(found.both), found.model_only) == ({22} | REGISTER_LINES, ())
    assert "The model also leaks in 2 cycles that were not captured." in found.notes


def test_the_set_must_be_a_capture_of_this_code(gadget, without_buffers, tmp_path, path):
    changed = small_and(tmp_path / "changed")
    (changed.parent / "and.S").write_text(".globl masked_and; masked_and: ret")
    leaklab.simulate(gadget, output=path, traces=10)
    for arguments, words in (
        ((without_buffers, changed), "another ELF"),
        ((without_buffers, "micro-and"), "is of masked-and"),
        ((path, gadget), "does not say which cycles"),
    ):
        outcome = cli.leaklab("crosscheck", *arguments)
        assert (outcome.code, words in outcome.err) == (2, True)


@pytest.mark.long
def test_compare_on_the_virtual_board(gadget, tmp_path):
    arguments = (
        "compare",
        gadget,
        "--board",
        "virtual",
        "-n",
        400,
        "--fixed-inputs",
        1,
        "-o",
        tmp_path,
    )
    outcome = cli.leaklab(*arguments, "--json", "--sarif", tmp_path / "leaks.sarif")
    builds, controls = outcome.json["builds"], outcome.json["controls"]
    assert outcome.code == 0
    assert [build["verdict"] for build in builds.values()] == ["leak", *["no-leak-detected"] * 4]
    assert [control["verdict"] for control in controls.values()] == ["leak", "no-leak-detected"]
    assert all(build["simulated"] and build["board"] == "virtual" for build in builds.values())
    assert {
        int(build["source"].rpartition(":")[2]) for build in builds["plain"]["leaks"]
    } == BUFFER_LINES | REGISTER_LINES
    assert builds["flush"]["max_t"] == pytest.approx(leaklab.ttest(tmp_path / "flush.zarr").max_t)
    page = (tmp_path / "index.html").read_text()
    assert "They come from the virtual board" in page
    assert "plain: found by both" in page
    assert "the supply current depends on a secret" in (tmp_path / "leaks.sarif").read_text()


def test_compare_on_a_board_programs_each_core_and_resumes(gadget, tmp_path, monkeypatch):
    scope, programmed = quiet_scope(mock.Mock(), noise=2.0), []

    def program(fpga, device, file):
        programmed.append(file.stem)
        machine = rig.virtual_machine(CORES[file.stem.removeprefix("cw305-")], overwrite.MODEL)
        scope._machine = scope._uart._machine = scope.io._machine = machine

    for core in CORES:
        (tmp_path / f"cw305-{core}.bit").write_text("7a100tftg256")
    scope._machine.run.return_value = b""
    monkeypatch.delitem(BUILDS, "ise-isolated")  # its board takes long to build, and runs above
    monkeypatch.setattr(boards, "OURS", boards.SIMULATED)
    monkeypatch.setattr(library, "open_scope", lambda serial_number: scope)
    monkeypatch.setattr(library, "program", program)
    monkeypatch.setattr("leaklab.reports.paper.figures.layout.save", lambda *_, **__: None)
    arguments = (
        "compare",
        gadget,
        "--board",
        "cw305",
        "-n",
        100,
        "--fixed-inputs",
        1,
        "-o",
        tmp_path,
    )
    assert "need several cores" in cli.leaklab(*arguments).err

    outcome = cli.leaklab(*arguments, "--bitstream", tmp_path, "--gain", 30)
    assert (outcome.code, "100 measured traces, order 1" in outcome.out) == (0, True), outcome.err
    cores = "area", "base", "latency", "base", "base"
    assert programmed == [f"cw305-{core}" for core in cores]
    page = (tmp_path / "index.html").read_text()
    assert ("Measured on the cw305 board" in page, "not measured" in page) == (True, False)
    # The sets are whole, so another report needs no board.
    monkeypatch.setattr(library, "open_scope", None)
    assert cli.leaklab(*arguments, "--bitstream", tmp_path, "--gain", 30).out == outcome.out


@pytest.mark.parametrize("options", ["--gain 30", "--board virtual --cpa", "--board simpleserial"])
def test_compare_refuses_what_does_not_go_together(options, gadget, tmp_path):
    assert cli.leaklab("compare", gadget, "-o", tmp_path, *options.split()).code == 2


def test_measured_traces_are_not_captured_to_be_thrown_away(gadget, tmp_path):
    with pytest.raises(leaklab.InputError, match="thrown away"):
        leaklab.compare(gadget, board="cw305", setup=leaklab.BoardOptions(bitstream=tmp_path))
