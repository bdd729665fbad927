"""`leaklab fit`."""

from dataclasses import replace

from leaklab._files import open_set
from leaklab._options import FileName, trace_count
from leaklab._outputs import report_file
from leaklab._read_options import FilePath
from leaklab._results.boards import FitResult
from leaklab.capture.captured_sets import Capture
from leaklab.capture.fitting import fit_weights
from leaklab.kernels.manifest.selection import KernelName
from leaklab.sim.models import find_model
from leaklab.sim.models.fitted import write_fit
from leaklab.sim.target import require_engine


def fit(
    path: FilePath,
    kernel: KernelName,
    *,
    traces: int | None = None,
    model: str = "datapath",
    engine: str = "sliced",
    output: FileName = None,
) -> FitResult:
    """Fits the weights of a model's probe groups to a captured set.

    It simulates each trace with the shares and masks that the board had. A quarter of the traces
    are held out, and show how much the weights explain.

    Args:
        path: A set from `acquire`.
        kernel: The kernel that was captured.
        traces: How many of the set's to use. The default is as many as hold ten million cycles.
        model: Whose probe groups to fit.
        output: A TOML file for the weights, which `check` takes as `fit`.

    Raises:
        InputError: The set is no capture of this kernel, or too small.
        LeaklabError: The board's timing is not the simulation's, or the model explains nothing.
    """
    leakage_model, file, count = (
        find_model(model),
        report_file(output, ".toml"),
        trace_count(traces),
    )
    require_engine(engine)
    with open_set(path) as stored:
        result = fit_weights(Capture.of(stored, kernel), leakage_model, engine, count)
    if file:
        source = f"{result.origin} traces of {result.kernel} from the {result.board} board"
        write_fit(file, source, result.weights)
    return replace(result, path=file)
