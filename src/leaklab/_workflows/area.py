"""`leaklab area`."""

from collections.abc import Iterable
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

from leaklab import _progress
from leaklab._errors import unknown_name
from leaklab._options import job_count
from leaklab._results.hardware import AreaResult, CoreArea
from leaklab.core.configs import AREA, BASE, FENCE, ISOLATED, LATENCY, Core
from leaklab.core.fpga import Utilisation, core_utilisation
from leaklab.core.sizes import Size
from leaklab.core.yosys import yosys_version
from leaklab.kernels.manifest.selection import KernelName, chosen_compute


class _Row(NamedTuple):
    core: Core
    memory_ops: bool
    published: Size | None


# Table 9.3 of the thesis, from Vivado 2019.1.
_PUBLISHED_BASE = Size(3602, 2363)
# Section 9.6.5 has only proportions for FENL, on another core.
_PUBLISHED_FENL = Size(round(1.01 * 3602), round(1.007 * 2363))
_ROWS = {
    "base": _Row(BASE, True, _PUBLISHED_BASE),
    "area-class1": _Row(AREA, False, Size(3565, 2365)),
    "area": _Row(AREA, True, Size(3847, 2365)),
    "latency-class1": _Row(LATENCY, False, Size(4829, 2585)),
    "latency": _Row(LATENCY, True, Size(5000, 2713)),
    "isolated": _Row(ISOLATED, True, None),
    "fence": _Row(FENCE, True, _PUBLISHED_FENL),
}


def area(
    cores: str | Iterable[str] | None = None,
    *,
    ext: str | None = None,
    kernel: KernelName | None = None,
    jobs: int | None = None,
) -> AreaResult:
    """Synthesises the bare cores for an Artix-7 with Yosys. Each result is cached.

    Args:
        cores: Any of `area`, `latency`, `isolated`, `fence`, `area-class1` and `latency-class1`.
            The default is all. `base` is always there, since the ratios need it.
        ext: A compute extension, as for `check`. Each of `cores` then has it, and by default only
            `base` does. Their names end in `+` and the extension's.
        kernel: Whose extension `custom` is.
        jobs: How many to synthesise at once. The default is one for each available processor.

    Raises:
        InputError: A core's name is unknown.
        ToolError: Yosys is missing or failed.
    """
    compute = chosen_compute(ext, kernel)
    usual = [BASE.name] if compute else list(_ROWS)
    wanted = [cores] if isinstance(cores, str) else list(cores or usual)
    for name in wanted:
        if name not in _ROWS:
            raise unknown_name("core", name, _ROWS)
    chosen = {BASE.name: _ROWS[BASE.name]}
    for name, row in _ROWS.items():
        if name in wanted and compute:
            extended = row._replace(core=row.core.computing(compute), published=None)
            chosen[f"{name}+{compute.label}"] = extended
        elif name in wanted:
            chosen[name] = row
    names = list(chosen)
    threads, version = min(job_count(jobs), len(names)), yosys_version()

    def synthesise(name: str) -> tuple[str, Utilisation]:
        return name, core_utilisation(chosen[name].core, chosen[name].memory_ops)

    measured = {}
    step = "Synthesising for Artix-7 (once; up to a minute for each core)"
    # Unlike an executor, this pool does not wait for its threads after Ctrl-C.
    with _progress.task(step, len(names)) as advance, ThreadPool(threads) as pool:
        for name, utilisation in pool.imap_unordered(synthesise, names):
            measured[name] = utilisation
            advance(1)
    rows = {name: _relate(chosen[name], measured[name], measured[BASE.name]) for name in names}
    return AreaResult(cores=rows, yosys_version=version)


def _relate(row: _Row, ours: Utilisation, base: Utilisation) -> CoreArea:
    theirs, their_base = row.published, _PUBLISHED_BASE
    return CoreArea(
        luts=ours.luts,
        flip_flops=ours.flip_flops,
        dsps=ours.dsps,
        logic_depth=ours.logic_depth,
        lut_ratio=ours.luts / base.luts,
        flip_flop_ratio=ours.flip_flops / base.flip_flops,
        published_lut_ratio=theirs.luts / their_base.luts if theirs else None,
        published_flip_flop_ratio=theirs.flip_flops / their_base.flip_flops if theirs else None,
    )
