"""Each compute extension's RTL against its table. It finds all in core/extensions by itself."""

import shutil

import pytest

from leaklab import InputError
from leaklab.core.compute.custom import built_in_extensions, find_compute
from leaklab.core.compute.table import Operation
from leaklab.core.configs import BASE, CORES
from leaklab.core.export import exported_files
from leaklab.kernels.rewrite.emulation.arithmetic import apply_row
from leaklab.sim.cores.compute_test import lingering_rows, mismatches, require_unit_as_described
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
        *((name, "base") for name in ("zbb", "zbkb", *built_in_extensions())),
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


def test_a_unit_that_returns_its_registers_to_zero_keeps_nothing():
    assert lingering_rows(BASE.computing(compute_of("demo"))) == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        pytest.param(
            "sum_q <= enable_i && op_i == DemoAdd2 && step_i == 1 ? a_i + b_i : '0;",
            "sum_q <= enable_i && op_i == DemoAdd2 ? sum_q + (step_i == 1 ? a_i + b_i : '0) : '0;",
            "right after `demo.add2 a2, a0, a1`, `demo.add2 a3",
            id="needs-an-idle-cycle",
        ),
        pytest.param(
            "sum_q + b_i;", "sum_q + b_i", r"not synthesise:(?s:.*)demo\.sv:\d+", id="typo"
        ),
    ],
)
@pytest.mark.long
def test_a_wrong_unit_is_refused(old, new, words, tmp_path):
    shutil.copy(DEMO, tmp_path)
    (tmp_path / "demo.sv").write_text(DEMO.with_suffix(".sv").read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        require_unit_as_described(BASE.computing(find_compute("custom", tmp_path / DEMO.name)))


@pytest.mark.parametrize("kept", [0, 0x1234])
def test_a_state_that_is_seldom_set_is_not_taken_for_cleared(kept):
    row = Operation(
        "mine.flag", lambda a, _b, _immediate, flag: (flag, a == kept), stateful=True, state_words=1
    )
    assert apply_row(row, 0, (kept, 0, 0)) == [0, 1]
    assert kept or not row.clears_state
