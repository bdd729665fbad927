"""`leaklab tvla`. The function has another name, because `leaklab.tvla` is a package."""

from contextlib import ExitStack

from leaklab._cluster import connected
from leaklab._errors import InputError
from leaklab._files import open_set
from leaklab._options import Span, job_count, whole_number
from leaklab._read_options import FilePath, ReadOptions, Traces
from leaklab._results.analysis import TvlaResult
from leaklab._workflows.reporting import Reporting, recorded
from leaklab.analysis import stored
from leaklab.analysis.moments import Moments
from leaklab.analysis.scared_backend import ScaredSums
from leaklab.analysis.sources import cropped
from leaklab.tvla.battery import Battery
from leaklab.tvla.measurement import measure
from leaklab.tvla.options import battery_of
from leaklab.tvla.stored import one_set, result_of, two_sets


@recorded
def ttest(
    path: Traces,
    other: Traces | None = None,
    *,
    order: int = 1,
    window: int = 0,
    chi_squared: bool = False,
    split_by: str | None = None,
    specific: str | None = None,
    key: bytes | str | None = None,
    kernel_start: int | None = None,
    traces: int | None = None,
    samples: Span | None = None,
    align: Span | None = None,
    backend: str = "leaklab",
    plot: FilePath | None = None,
    output: FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    read: ReadOptions | None = None,
) -> TvlaResult:
    """Tests stored traces for leakage: the classes of one set, or one set against another.

    Args:
        path: A set, an array with a trace in each row, or a dict of arrays named as in an `.npz`.
            Its classes are its own, or else follow from a fixed plaintext or key.
        other: A second set. Each set is then one class, and t is positive where `path` is higher.
        order: Every statistical order up to this one is tested, at most 4.
        window: Also test pairs of samples at most so far apart. It needs order 2.
        chi_squared: Also compare each sample's whole distribution.
        split_by: An input. The traces with its commonest value are the fixed class.
        specific: Split the random traces by a bit or a byte: `aes-sbox:0:7` or `aes-sbox:0=ff`.
        key: For `specific`, if the set has no keys.
        kernel_start: The kernel's first sample. A difference before it gets a warning.
        traces: Use only so many.
        samples: Use only these, as "START:STOP" or (start, stop).
        align: First align each trace on these samples of trace 0.
        backend: `leaklab`, or `scared` for a second opinion at first order.
        plot: Where to draw t, as PNG, SVG or PDF.
        output: A folder for the report, or a name that ends in `.html` for its page alone.
        jobs: Threads. The default is one for each available processor.
        scheduler: The address of a Dask scheduler. Its workers must find the sets at the same path.
        read: How to read the sets, where their files do not say.

    Raises:
        InputError: An argument or a file is wrong.
        ToolError: The backend is not installed.
    """
    reporting = Reporting(output, plot)
    battery, threads = battery_of(order, window, chi_squared), job_count(jobs)
    stored.require_backend(backend)
    if backend == "scared" and battery != Battery():
        raise InputError(
            "--backend scared runs the first-order t-test only. Leave one of them out."
        )
    if sum(option is not None for option in (other, split_by, specific)) > 1:
        raise InputError(
            "A second set, --split-by and --specific each choose the classes. Give one."
        )
    stored.require_no_cluster_for(scheduler, align, backend)

    with ExitStack() as stack:
        cluster = stack.enter_context(connected(scheduler))
        paths = [path] if other is None else [path, other]
        sets = [stack.enter_context(open_set(entry, read=read)) for entry in paths]
        name = stored.described(*sets)["source"]
        span = stored.sample_range("--samples", samples, sets[0])
        if kernel_start is not None:
            kernel_start = whole_number("--kernel-start", kernel_start, 0, sets[0].samples)
        count = stored.traces_to_use(traces, sum(map(len, sets)), name)
        alignment = stored.Alignment.of(sets[0], align)
        if other is None:
            source, design = one_set(sets[0], split_by, specific, stored.key_bytes(key))
        else:
            source, design = two_sets(*sets)
        source = cropped(stored.aligned(source, alignment), span)
        origin = sets[0].batch(range(1)).samples[0, span.start : span.stop]
        reporting.describe(*sets)
        measured = measure(
            source,
            count,
            2,
            jobs=1 if backend == "scared" else threads,
            description="Testing",
            battery=battery,
            cluster=cluster,
            make_sums=lambda tests: (
                ScaredSums(origin) if backend == "scared" else Moments(2, tests.order, tests.window)
            ),
        )

    result = result_of(measured, battery, span, sets, design, backend, alignment, kernel_start)
    return reporting.finish(result)
