"""The first-order tests that run beside a capture."""

from leaklab import _progress
from leaklab._batch import split
from leaklab._errors import LeaklabError
from leaklab._results.boards import CaptureControl
from leaklab._results.statistics import MASKS_OFF
from leaklab.analysis.sums import ClassSums
from leaklab.capture.bench import Bench
from leaklab.capture.board_inputs import BoardInputs
from leaklab.capture.window import CaptureWindow
from leaklab.tvla.welch import welch

_FIRST_LOOK = 32


def max_t_so_far(sums: ClassSums, looks: int = 1) -> tuple[float, float] | None:
    """Max |t| and its threshold, once every class has two traces."""
    test = welch(sums) if len(sums.counts) > 1 else None
    return (test.max_t, test.threshold(looks * test.t.size)) if test else None


def masks_off_control(
    bench: Bench, window: CaptureWindow, like: BoardInputs, batch: int, limit: int
) -> CaptureControl:
    """A probe that is not plugged in, or a window beside the kernel, would give a quiet set."""
    # Any one fixed input may happen to draw as much as the average one.
    inputs, sums = like.other_run(MASKS_OFF, masked=False, fixed_inputs=2), ClassSums(3)
    next_look = _FIRST_LOOK
    with _progress.task("Checking that a leak shows with the masks off", limit) as advance:
        for part in split(range(limit), min(batch, _FIRST_LOOK)):
            captured = bench.capture(inputs.job(part), window)
            sums.add(inputs.batch(part, captured.samples, captured.outputs))
            advance(len(part))
            if part.stop >= min(next_look, limit):
                if (test := max_t_so_far(sums, limit.bit_length())) and test[0] > test[1]:
                    return CaptureControl(traces=part.stop, max_t=test[0], threshold=test[1])
                next_look *= 2
    raise LeaklabError(
        f"Even with the masks off, {limit:,} traces show no leak, so a quiet result would mean "
        "nothing. Check the measurement cable, --gain and --cycles, or raise --control-traces."
    )
