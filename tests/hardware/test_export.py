"""`leaklab export-rtl`, and Verilator's lint of what it writes."""

import re
from pathlib import Path

import pytest
import pythondata_cpu_ibex

from leaklab.core.configs import CORES
from leaklab.core.yosys import run_yosys
from support.cli import leaklab
from support.rtl import lint

IBEX = Path(pythondata_cpu_ibex.data_location)
EXTENDED = [name for name, core in CORES.items() if core.extended]


def export(core, folder):
    outcome = leaklab("export-rtl", "--core", core, "-o", folder, "--json")
    assert outcome.code == 0, outcome.err
    return outcome.json


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.mark.parametrize(
    ("core", "top", "options"),
    [
        *((core, "leaklab_soc", []) for core in CORES),
        *((core, "leaklab_core", ["-DLEAKLAB_ASSERTIONS"]) for core in EXTENDED),
        *((core, "leaklab_core", ["-GMemoryOps=1'b0"]) for core in EXTENDED),
        ("fence", "leaklab_core", ["-DLEAKLAB_ASSERTIONS"]),
        ("isolated", "leaklab_core", ["-GWithout=8'hff", "-DLEAKLAB_ASSERTIONS"]),
    ],
)
def test_our_rtl_has_no_lint_warning(core, top, options, tmp_path):
    export(core, tmp_path)
    done = lint(tmp_path, top, *options)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_lint_sees_our_files(tmp_path):
    export("area", tmp_path)
    path = tmp_path / "leaklab/ise_decoder.sv"
    path.write_text(path.read_text().replace("logic [2:0] funct3;", "logic [2:0] funct3, spare;"))
    assert "spare" in lint(tmp_path, "leaklab_core").stderr


def test_an_extended_core_refuses_to_build_without_its_hooks(tmp_path):
    export("area", tmp_path)
    file_list = tmp_path / "files.f"
    file_list.write_text(file_list.read_text().replace("+define+LEAKLAB_ISE_HOOKS\n", ""))
    done = lint(tmp_path, "leaklab_core")
    assert done.returncode != 0
    assert "Define LEAKLAB_ISE_HOOKS" in done.stderr


@pytest.mark.parametrize(
    ("core", "units"),
    [
        ("base", set()),
        ("area", {"u_decoder", "u_write", "u_bus"}),
        ("latency", {"u_decoder", "u_mask", "u_bus"}),
        ("isolated", {"u_decoder", "u_bitwise", "u_bus"}),
    ],
)
def test_yosys_reads_the_export_as_the_core_asked_for(core, units, tmp_path):
    export(core, tmp_path)
    script = "read_slang -j 1 -f files.f --top leaklab_core; tee -q -o names select -list w:*"
    run_yosys(script, tmp_path)
    found = re.findall(
        r"\.(u_decoder|u_write|u_mask|u_bitwise|u_bus)(?=\.)", (tmp_path / "names").read_text()
    )
    assert set(found) == units


@pytest.mark.parametrize(("core", "patched"), [("base", 0), ("latency", 6)])
def test_the_licence_is_honoured(core, patched, tmp_path):
    listed = export(core, tmp_path)["files"]
    files = contents(tmp_path)
    assert listed == sorted(files)
    assert b"Apache License" in files["LICENSE"]
    assert (IBEX / "NOTICE").read_bytes() in files["NOTICE"]
    changed = [
        content
        for name, content in files.items()
        if name.startswith("ibex/rtl/") and content != (IBEX / name[5:]).read_bytes()
    ]
    assert [text.startswith(b"// Changed by leaklab") for text in changed] == [True] * patched
    assert ("software/sec.h" in files) == ("software/sec.inc" in files) == bool(patched)


def test_a_second_export_completes_the_first_and_keeps_other_files(tmp_path):
    folder = tmp_path / "new folder" / "rtl"
    export("area", folder)
    (folder / "mine.sv").write_text("mine")
    before = contents(folder)
    (folder / "files.f").unlink()
    assert "files.f" in leaklab("export-rtl", "--core", "area", "-o", folder).out
    assert contents(folder) == before


def test_nothing_is_written_if_a_file_would_be_lost(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    outcome = leaklab("export-rtl", "--core", "area", "-o", tmp_path)
    assert outcome.code == 2
    assert "README.md exists and differs" in outcome.err
    assert contents(tmp_path) == {"README.md": b"mine"}


def test_bad_arguments_are_named(tmp_path):
    (tmp_path / "file").write_text("mine")
    unknown = leaklab("export-rtl", "--core", "ise-area", "-o", tmp_path)
    assert (unknown.code, "Did you mean 'area'?" in unknown.err) == (2, True)
    blocked = leaklab("export-rtl", "--core", "area", "-o", tmp_path / "file")
    assert (blocked.code, "Choose another folder" in blocked.err) == (2, True)
