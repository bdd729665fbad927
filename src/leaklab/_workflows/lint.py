"""`leaklab lint`."""

from leaklab._results.diagnostics import LintResult
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.sim.linting import lint_kernel
from leaklab.sim.target import require_engine


def lint(
    kernel: KernelName,
    *,
    ext: str | None = None,
    shares: int | None = None,
    inputs: Inputs | None = None,
    engine: str = "sliced",
) -> LintResult:
    """Finds misuse of the latency core's mask seeds in hand-written sec.* code, by running it once.

    Code with `fence.leak` runs on the fence core, and its fences are linted.

    The arguments and the errors are those of `check`.
    """
    require_engine(engine)
    return lint_kernel(held_kernel(kernel, shares, inputs, ext), engine)
