"""`leaklab cpa`."""

from functools import partial

from leaklab._cluster import connected
from leaklab._errors import InputError
from leaklab._files import open_set
from leaklab._options import Span, job_count, whole_number
from leaklab._read_options import FilePath, ReadOptions, Traces
from leaklab._results.attacks import CpaResult
from leaklab._workflows.reporting import Reporting, recorded
from leaklab.analysis import stored
from leaklab.analysis.correlators import correlator_for
from leaklab.analysis.cpa import Attack
from leaklab.analysis.cpa_recovery import in_either_direction, recover_by_cpa
from leaklab.analysis.key_recovery import MAX_REPEATS, KeyRecovery
from leaklab.analysis.scared_backend import ScaredCorrelator
from leaklab.analysis.sources import cropped
from leaklab.analysis.stored_keys import example_of, fit_to_set
from leaklab.analysis.targets import choose_target
from leaklab.analysis.targets.custom import TargetFunction

_DEFAULT_WINDOW = 32
_MAX_WINDOW = 5000


@recorded
def cpa(
    path: Traces,
    target: str | TargetFunction = "aes-sbox",
    *,
    model: str | None = None,
    order: int = 1,
    window: int | None = None,
    key: bytes | str | None = None,
    key_bits: int | None = None,
    repeats: int = 1,
    traces: int | None = None,
    samples: Span | None = None,
    align: Span | None = None,
    backend: str = "leaklab",
    plot: FilePath | None = None,
    output: FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    read: ReadOptions | None = None,
) -> CpaResult:
    """Recovers a key from stored traces by correlation power analysis.

    Args:
        path: A set with one key, and plaintexts, ciphertexts or nonces that vary.
        target: `aes-sbox`, `aes-last-round`, `aes-decrypt-sbox`, `aes-decrypt-last-round`,
            `ascon-init`, `ascon-v12-init`, `mlkem-basemul`, or a function, also as
            `FILE.py:FUNCTION`. It gets the inputs and outputs by name, each (traces, bytes), and a
            guess from 0 to 255. It returns the attacked bytes, as (traces, parts). Its attributes
            `guesses` and `modulus`, if it has them, widen the guesses and the values.
        model: `hw`, `hd`, `bit0` to `bit7`, `bits` for all eight, or for a function `value`. For
            `mlkem-basemul`, `products` or `reduced`.
        order: 1, or 2 to attack the centred products of pairs of samples.
        window: At order 2, how far apart a pair may lie. The default is 32.
        key: The right key, to rank it. The default is the set's own, if it has one.
        key_bits: 128, 192 or 256. The default is the known key's, or what fits the set's
            plaintexts and ciphertexts, or else 128.
        repeats: Also cut the traces into so many attacks, for their guessing entropy.

    The other arguments and the errors are those of `ttest`.
    """
    reporting = Reporting(output, plot)
    order = whole_number("The --order of an attack", order, 1, 2)
    if order == 1 and window is not None:
        raise InputError("--window pairs samples for a second-order attack. Add --order 2.")
    if order == 2:
        window = _DEFAULT_WINDOW if window is None else window
        window = whole_number("--window", window, 0, _MAX_WINDOW)
    repeats = whole_number("--repeats", repeats, 1, MAX_REPEATS)
    stored.require_backend(backend)
    stored.require_no_cluster_for(scheduler, align, backend)
    threads = job_count(jobs)

    with connected(scheduler) as cluster, open_set(path, read=read) as opened:
        count = stored.traces_to_use(traces, len(opened), opened.path)
        span = stored.sample_range("--samples", samples, opened)
        example = example_of(opened, count)
        chosen = choose_target(target, model, example)
        known, notes = fit_to_set(chosen, opened, count, stored.key_bytes(key), key_bits)
        alignment = stored.Alignment.of(opened, align)
        reporting.describe(opened)
        correlator = ScaredCorrelator if backend == "scared" else correlator_for
        recover = partial(
            recover_by_cpa,
            Attack(chosen, span, window, threads, correlator, cluster),
            KeyRecovery(chosen, count, known, repeats),
            partial(cropped, stored.aligned(opened, alignment)),
            example,
            stored.described(opened),
            lambda: (*stored.notes_of(alignment, opened), *notes),
            backend=backend,
            will_be_drawn=bool(reporting.picture or reporting.destination),
        )
        result = in_either_direction(recover, chosen, example)
    return reporting.finish(result)
