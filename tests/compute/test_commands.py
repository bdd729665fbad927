"""`--ext` in the commands about cores, boards and several builds."""

import pytest

import leaklab
from leaklab._cache import VARIABLE
from leaklab._files import open_set
from leaklab.capture import boot
from leaklab.core import fpga
from leaklab.core.compute.bitmanip import ZBKB
from leaklab.core.configs import AREA
from leaklab.kernels.manifest.catalogue import find_kernel
from support.cli import leaklab as cli
from support.compute import DEMO, demo_kernel
from support.kernels import ALL_BUILDS, CLEAN_COPY, EXAMPLE


def test_area_sets_each_core_with_the_extension_beside_unmodified_ibex(monkeypatch, tmp_path):
    def stand_in(sources, *_):
        return fpga.Utilisation(len(sources.files), 1, 0, 1)

    monkeypatch.setattr(fpga, "utilisation", stand_in)
    monkeypatch.setenv(VARIABLE, str(tmp_path / "cache"))
    assert list(leaklab.area(ext="zbb").cores) == ["base", "base+zbb"]
    kernel = demo_kernel(tmp_path, CLEAN_COPY)
    cores = cli("area", "--core", "area", "--kernel", kernel, "--json").json["cores"]
    assert cores["area+demo"]["luts"] - cores["base"]["luts"] == 6  # the frame, and the unit
    with pytest.raises(leaklab.InputError, match="Name the kernel with --kernel"):
        leaklab.area(ext="custom")


def test_an_export_and_a_bitstream_have_the_unit(tmp_path):
    options = {"ext": "custom", "kernel": demo_kernel(tmp_path, CLEAN_COPY)}
    files = leaklab.export_rtl("latency", tmp_path / "rtl", **options).files
    assert {"compute/demo_unit.sv", "software/ext.h", "software/ext_instructions.h"} <= set(files)
    made = leaklab.bitstream("cw305", tmp_path / "bits", cores="base", sources_only=True, **options)
    script = (made.cores["base+demo"].folder / "build.tcl").read_text()
    assert "compute/demo_unit.sv" in script
    assert "LEAKLAB_CUSTOM_UNIT=demo_unit" in script


@pytest.mark.parametrize(
    ("variant", "core", "words"),
    [
        (0x81, AREA.computing(ZBKB), "holds the area core, .* --core area --ext zbkb`"),
        (0xC1, AREA, "holds the area core with a compute extension, .* --core area`"),
    ],
)
def test_an_fpga_with_or_without_an_extension_is_told_apart(variant, core, words):
    class Link:
        write = staticmethod(lambda _: None)
        read = staticmethod(lambda _: b"LB\x01" + bytes([variant]))

    with pytest.raises(leaklab.InputError, match=words):
        boot.load(Link(), None, core, 1e6)


@pytest.mark.long
def test_a_capture_records_its_extension_and_is_compared_with_the_same(tmp_path):
    path = tmp_path / "set.zarr"
    leaklab.acquire("gadget-and", board="virtual", ext="zbkb", traces=400, output=path)
    with open_set(path) as stored:
        assert stored.provenance["ext"] == "zbkb"
    assert leaklab.crosscheck(path, "gadget-and", traces=2000).kernel == "gadget-and"


@pytest.mark.long
def test_a_comparison_has_a_table_of_builds_by_extension(tmp_path):
    done = cli("compare", "gadget-and", "--exts", "none,zbkb", "-n", 2000, "-o", tmp_path)
    assert "Each build with each compute extension" in done.out
    assert "Each build with each compute extension" in (tmp_path / "index.html").read_text()
    by_ext = leaklab.load_result(tmp_path).by_ext
    assert tuple(by_ext) == ALL_BUILDS
    for build in ALL_BUILDS[1:]:
        assert by_ext[build]["zbkb"].is_proved
        assert by_ext[build]["zbkb"].cycles < by_ext[build]["none"].cycles


def test_a_campaign_takes_extensions_as_an_axis(tmp_path):
    demo_kernel(tmp_path / "copy", CLEAN_COPY)
    file = tmp_path / "campaign.toml"
    file.write_text('traces = 2000\n[[tests]]\nkernels = ["copy"]\nexts = ["none", "custom"]\n')
    result = leaklab.campaign(file, jobs=1)
    assert [case.check.ext for case in result.cases] == [None, "custom"]
    assert len({case.name for case in result.cases}) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("check", EXAMPLE, "--ext", "zbk"), "Unknown extension 'zbk'"),
        (("check", EXAMPLE, "--ext", "custom"), "has no custom extension"),
        (("check", "rtl-dom-and", "--ext", "zbb"), "Leave out --ext"),
        (("compare", EXAMPLE, "--exts", "zbb,zba"), "Unknown extension 'zba'"),
        (("firmware", EXAMPLE, "--ext", "zbb", "--stock", "-o", "a.elf"), "has no compute ext"),
    ],
)
def test_a_wrong_choice_is_refused(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = cli(*arguments)
    assert (done.code, words in " ".join(done.err.split())) == (2, True), done.err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("chi, registers=1", "chi, registers=1, linear=True", "demo.chi is not affine"),
        ("a ^ rotate_right(b, immediate)", "a ^ (b == 0)", "demo.xorror is not affine"),
        ("chi, registers=1", "chi, registers=3", "'registers' from 1 to 2"),
        ("immediates=5", "immediates=33", "'immediates' from 0 to 32"),
        ('"demo.chi"', '"mulchi"', "too like another"),
        ('"demo.chi"', '"demo_put"', "too like another"),
        ('"demo.chi"', '"demo chi"', "no mnemonic"),
        ("STATE_WORDS = 1", "", "go with STATE_WORDS"),
        ("return kept, np.zeros_like(kept)", "return (kept,)", "its result, then the state"),
        ("return a + b + b", "return c", "the model of demo.add2 raised NameError"),
        ("INSTRUCTIONS =", "OTHERS =", "INSTRUCTIONS must be"),
        ("import numpy", "import nothing_like_it", "does not load"),
        ("module demo_unit", "module mine", "must define the module demo_unit"),
        ("endmodule", '`include "more.svh"\nendmodule', "into that one file"),
    ],
)
def test_a_wrong_table_is_refused(old, new, words, tmp_path):
    for path in (DEMO, DEMO.with_suffix(".sv")):
        (tmp_path / path.name).write_text(path.read_text().replace(old, new))
    kernel = demo_kernel(tmp_path, CLEAN_COPY)
    kernel.write_text(kernel.read_text().replace(str(DEMO), DEMO.name))
    with pytest.raises(leaklab.InputError, match=words):
        leaklab.run(kernel, ext="custom")


def test_a_draft_follows_a_pointer_through_the_extensions_instructions(tmp_path):
    source = tmp_path / "f.S"
    source.write_text(".globl f\nf: li t0, 3; andn t1, a0, t0; lw t2, 12(t1); sw t2, 0(a1); ret\n")
    assert cli("new", tmp_path / "draft", "--from", source, "--ext", "zbb").code == 0
    kernel = find_kernel(tmp_path / "draft")
    assert (kernel.ext, kernel.arguments[0].stored_bytes) == ("zbb", 16)
