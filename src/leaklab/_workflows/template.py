"""`leaklab template`."""

from collections.abc import Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from leaklab._files import open_set
from leaklab._options import Span, job_count, whole_number
from leaklab._read_options import FilePath, ReadOptions, Traces
from leaklab._results.attacks import TemplateResult
from leaklab._workflows.reporting import Reporting, recorded
from leaklab.analysis import stored
from leaklab.analysis.key_recovery import MAX_REPEATS
from leaklab.analysis.masks import MaskFunction
from leaklab.analysis.targets.custom import TargetFunction
from leaklab.analysis.template_recovery import TemplateOptions, recover_by_templates

_MAX_POINTS = 2000


@recorded
def template(
    profile: Traces,
    path: Traces,
    target: str | TargetFunction | None = None,
    *,
    masks: str | MaskFunction | Sequence[str | MaskFunction] | None = None,
    points: int = 200,
    dimensions: int | None = None,
    key: bytes | str | None = None,
    key_bits: int | None = None,
    repeats: int = 1,
    traces: int | None = None,
    profile_traces: int | None = None,
    samples: Span | None = None,
    align: Span | None = None,
    plot: FilePath | None = None,
    output: FilePath | None = None,
    jobs: int | None = None,
    read: ReadOptions | None = None,
    read_profile: ReadOptions | None = None,
) -> TemplateResult:
    """Learns templates from one set, and recovers the key of another with them.

    Args:
        profile: A set whose keys are known, and whose masks are if the code is masked.
        path: A set with one key. Of its data, the attack sees neither key nor masks.
        target: One of `cpa`'s for AES, `aes-sbox-input`, `aes-last-round-distance`,
            `aes-decrypt-last-round-distance`, or a function. The default is `aes-sbox`, or
            `aes-sbox-input` where `simulate` stored the shares of key and plaintext.
        masks: One for each share after the first: a name in the profiling set's data, `NAME:N`,
            `NAME:START:STOP`, several of those with `^`, or a function of that data. The default
            is the stored shares, where they mask the target.
        points: At most so many samples for a template: those of the highest SNR above noise.
        dimensions: Of the LDA. The default is as many as stand above the noise of profiling.
        profile_traces: Learn from only so many.
        read_profile: How to read `profile`. The default is `read`, without its side files.

    The other arguments and the errors are those of `cpa`.
    """
    reporting = Reporting(output, plot)
    if dimensions is not None:
        dimensions = whole_number("--dimensions", dimensions, 1, _MAX_POINTS)
    options = TemplateOptions(
        target=target,
        masks=[masks] if isinstance(masks, str) or callable(masks) else masks,
        points=whole_number("--points", points, 1, _MAX_POINTS),
        dimensions=dimensions,
        key=stored.key_bytes(key),
        key_bits=key_bits,
        repeats=whole_number("--repeats", repeats, 1, MAX_REPEATS),
        traces=traces,
        profile_traces=profile_traces,
        samples=samples,
        align=align,
        jobs=job_count(jobs),
    )
    if read_profile is None and isinstance(read, ReadOptions):
        read_profile = replace(read, plaintexts=None, ciphertexts=None, keys=None, classes=None)
    with (
        open_set(profile, read=read_profile) as learnt,
        open_set(path, read=read) as attacked,
        threadpool_limits(1, "blas"),  # the products are small, and `jobs` shares them out
    ):
        reporting.describe(learnt, attacked)
        result = recover_by_templates(learnt, attacked, options)
    return reporting.finish(result)
