"""`leaklab cpa`."""

from functools import partial

from leaklab._errors import InputError
from leaklab._files import open_set
from leaklab._options import Span, job_count, whole_number
from leaklab._read_options import FilePath, ReadOptions, Traces
from leaklab._results.analysis import CpaResult
from leaklab._workflows.reporting import Reporting, recorded
from leaklab.analysis import stored
from leaklab.analysis.cpa import Attack, correlator_for
from leaklab.analysis.key_recovery import KeyRecovery
from leaklab.analysis.scared_backend import ScaredCorrelator
from leaklab.analysis.sources import cropped
from leaklab.analysis.stored_keys import check_data, known_key
from leaklab.analysis.targets import choose_target
from leaklab.analysis.targets.custom import TargetFunction

_DEFAULT_WINDOW = 32
_MAX_WINDOW = 5000
_MAX_REPEATS = 1000
_EXAMPLES = 8


@recorded
def cpa(
    path: Traces,
    target: str | TargetFunction = "aes-sbox",
    *,
    model: str | None = None,
    order: int = 1,
    window: int | None = None,
    key: bytes | str | None = None,
    repeats: int = 1,
    traces: int | None = None,
    samples: Span | None = None,
    align: Span | None = None,
    backend: str = "leaklab",
    plot: FilePath | None = None,
    output: FilePath | None = None,
    jobs: int | None = None,
    read: ReadOptions | None = None,
) -> CpaResult:
    """Recovers a key from stored traces by correlation power analysis.

    Args:
        path: A set with one key, and plaintexts, ciphertexts or nonces that vary.
        target: `aes-sbox`, `aes-last-round`, `ascon-init`, `ascon-v12-init`, or a function, also
            as `FILE.py:FUNCTION`. It gets the inputs and outputs by name, each (traces, bytes),
            and a guess from 0 to 255. It returns the attacked bytes, as (traces, parts).
        model: `hw`, `hd`, `bit0` to `bit7`, `bits` for all eight, or for a function `value`.
        order: 1, or 2 to attack the centred products of pairs of samples.
        window: At order 2, how far apart a pair may lie. The default is 32.
        key: The right key, to rank it. The default is the set's own, if it has one.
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
    repeats = whole_number("--repeats", repeats, 1, _MAX_REPEATS)
    stored.require_backend(backend)
    threads = job_count(jobs)

    with open_set(path, read=read) as opened:
        count = stored.traces_to_use(traces, len(opened), opened.path)
        span = stored.sample_range("--samples", samples, opened)
        first = range(min(count, _EXAMPLES))
        example = {name: opened.data(name, first) for name in stored.sizes_of(opened)}
        chosen = choose_target(target, model, example)
        notes = []
        if chosen.data == "nonce" and "nonce" not in example and "plaintext" in example:
            chosen.data = "plaintext"  # other tools' formats have no other input
            notes.append("The set has no nonces, so its plaintexts were taken for them.")
        notes += check_data(opened, chosen, count)
        known = known_key(opened, chosen, count, stored.key_bytes(key))
        if repeats > 1 and known is None:
            raise InputError("--repeats ranks the right key, so it needs --key HEX.")

        alignment = stored.Alignment.of(opened, align)
        reporting.describe(opened)
        correlator = ScaredCorrelator if backend == "scared" else correlator_for
        attack = Attack(chosen, span, window, threads, correlator)
        drawn = bool(reporting.picture or reporting.destination)
        result = KeyRecovery(attack, count, known, repeats, backend, drawn).run(
            partial(cropped, stored.aligned(opened, alignment)),
            example,
            stored.described(opened),
            lambda: (*stored.notes_of(alignment, opened), *notes),
        )
    return reporting.finish(result)
