"""The tables of docs/boards.md. No board takes part."""

import tempfile
from pathlib import Path

from tables import Rows, UnavailableError, table, write_tables

import leaklab

WEIGHTS = {"memory": 5, "buffers": 3, "registers": 2, "pipeline": 1, "datapath": 1}
# It multiplies, so that every group of probes has flips that depend on data.
FITTED_KERNEL = "gadget-modq-multiply"


@table
def fitted_weights() -> Rows:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "set.zarr"
        leaklab.acquire(
            FITTED_KERNEL,
            board="virtual",
            output=path,
            traces=500,
            model="datapath",
            weights=WEIGHTS,
        )
        fit = leaklab.fit(path, FITTED_KERNEL)
    fitted = {name: group.fitted or 0 for name, group in fit.groups.items()}
    scale = max(WEIGHTS.values()) / max(fitted.values())
    errors = {name: (group.error or 0) * scale for name, group in fit.groups.items()}
    yield "Weights", *(f"`{name}`" for name in WEIGHTS), "Variance explained"
    yield "the board's", *WEIGHTS.values(), None
    cells = (f"{fitted[name] * scale:.2f} ± {errors[name]:.2f}" for name in WEIGHTS)
    yield "fitted", *cells, f"{fit.explained:.0%}"
    yield "equal", *(1 for _ in WEIGHTS), f"{fit.explained_unweighted:.0%}"


@table
def clock_rates() -> Rows:
    try:
        cores = leaklab.route(["area", "latency", "isolated"]).cores
    except leaklab.ToolError as error:
        raise UnavailableError(str(error)) from None
    yield "Core", "Fastest clock, MHz", "Of `base`", "LUT4s", "Flip-flops"
    for name, core in cores.items():
        yield f"`{name}`", f"{core.megahertz:.1f}", f"{core.ratio:.2f}", core.luts, core.flip_flops


if __name__ == "__main__":
    write_tables()
