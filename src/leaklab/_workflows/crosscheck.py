"""`leaklab crosscheck`."""

from collections.abc import Mapping
from dataclasses import replace

from leaklab._errors import InputError, LeaklabError
from leaklab._files import open_set
from leaklab._options import whole_number
from leaklab._outputs import report_file
from leaklab._read_options import FilePath
from leaklab._results.base import Verdict
from leaklab._results.boards import CrosscheckResult
from leaklab._results.statistics import MASKS_OFF
from leaklab.capture.captured_sets import Capture, measure_set, write_map
from leaklab.capture.sample_map import SampleMap, side_by_side
from leaklab.kernels.manifest.selection import KernelName
from leaklab.sim.checking.assessment import Assessment
from leaklab.sim.models import find_model
from leaklab.sim.target import require_engine
from leaklab.tvla.options import TTestOptions


def crosscheck(
    path: FilePath,
    kernel: KernelName,
    *,
    traces: int | None = None,
    model: str = "overwrite",
    weights: Mapping[str, int] | None = None,
    order: int = 1,
    delay: int | None = None,
    tolerance: int = 0,
    sample_map: FilePath | None = None,
    engine: str = "sliced",
    jobs: int | None = None,
) -> CrosscheckResult:
    """Lists the leaks that a captured set and a simulation both show, and those that only one does.

    Args:
        path: A set from `acquire`. It gives the build, the shares and the fixed inputs.
        kernel: The kernel that was captured.
        traces: How many to simulate. The default is that of `check`.
        delay: By how many samples the set lags. By default it follows from the mean traces.
        tolerance: Leaks at most so many cycles apart count as the same.
        sample_map: A CSV file for each sample's cycle, instruction, source line and t.

    The other arguments are as for `check`.

    Raises:
        InputError: The set is no capture of this kernel.
        LeaklabError: The board's timing is not the simulation's, or a test is invalid.
    """
    leakage_model, table = find_model(model, weights), report_file(sample_map, ".csv")
    require_engine(engine)
    tolerance = whole_number("--tolerance", tolerance, 0, 1000)
    delay = None if delay is None else whole_number("--delay", delay, -1000, 1000)
    with open_set(path) as stored:
        capture, about = Capture.of(stored, kernel), stored.provenance
        if not about["fixed_inputs"]:
            raise InputError(f"{stored.path} has no fixed class. Capture with --fixed-inputs 4.")
        options = TTestOptions(
            traces=traces,
            order=order,
            window=0,
            design=about["design"],
            fixed_inputs=about["fixed_inputs"],
            seed=about["seed"],
            jobs=jobs,
        )
        assessment = Assessment.of(capture.kernel, options, on_board=True)
        if not about["masked"]:
            assessment = replace(assessment, control=MASKS_OFF)
        target, window = capture.target(leakage_model, engine), capture.window
        mapping = SampleMap.of(stored, window, target, assessment, delay)
        measured = measure_set(stored, len(stored), assessment, window)
        check = assessment.run(target)
        if measured.problem or check.verdict is Verdict.INVALID:
            raise LeaklabError(measured.problem or check.reason)
        result = side_by_side(stored, mapping, measured, check, tolerance)
    if table:
        write_map(table, result, target.image)
    return result
