"""Each compute extension's RTL against its table. It finds all in core/extensions by itself."""

import shutil

import pytest

from leaklab import InputError
from leaklab.core.compute.custom import built_in_extensions, find_compute
from leaklab.core.configs import BASE, CORES
from leaklab.core.export import exported_files
from leaklab.sim.cores.compute_test import mismatches, require_unit_as_described
from support.compute import DEMO
from support.rtl import lint
from support.tiers import case

TABLES = {**built_in_extensions(), "demo": DEMO}


def compute_of(name):
    return find_compute("custom", TABLES[name]) if name in TABLES else find_compute(name)


@pytest.mark.parametrize(
    ("name", "core"),
    [
        *(case(name, "base", long=True) for name in built_in_extensions()),
        *(
            case(name, core, long=(name, core) not in {("zbb", "base"), ("demo", "isolated")})
            for name in ("zbb", "demo")
            for core in CORES
        ),
        case("zbkb", "base", long=True),
    ],
)
def test_the_core_computes_what_the_models_do(name, core):
    compute = compute_of(name)
    rows = compute.custom.operations if name in built_in_extensions() else compute.operations
    assert list(mismatches(CORES[core].computing(compute), rows))[:3] == []


@pytest.mark.parametrize(
    ("name", "core"),
    [
        *((name, "base") for name in ("zbb", "zbkb")),
        *(case(name, "base", long=True) for name in built_in_extensions()),
        *(case("demo", core, long=core != "isolated") for core in CORES),
    ],
)
def test_the_rtl_has_no_lint_warning(name, core, tmp_path):
    for path, content in exported_files(CORES[core].computing(compute_of(name))).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    # The ports of a unit are fixed, and few units need them all.
    (tmp_path / "unit.vlt").write_text(
        '`verilator_config\nlint_off -rule UNUSEDSIGNAL -file "compute/*_unit.sv" -match "*i\'*"\n'
    )
    done = lint(tmp_path, "leaklab_soc", "unit.vlt")
    assert (done.returncode, done.stderr) == (0, ""), done.stderr


def test_a_unit_that_differs_from_its_table_is_refused(tmp_path):
    shutil.copy(DEMO.with_suffix(".sv"), tmp_path)
    (tmp_path / DEMO.name).write_text(DEMO.read_text().replace("a + b + b", "a + b + b | 1"))
    with pytest.raises(InputError, match=r"demo.sv: `demo.add2 a2, .* gives 0x.* and its model 0x"):
        require_unit_as_described(BASE.computing(find_compute("custom", tmp_path / DEMO.name)))
