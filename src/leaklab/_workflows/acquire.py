"""`leaklab capture`. The function has another name, because `leaklab.capture` is a package."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from leaklab._board_options import BoardOptions
from leaklab._errors import InputError
from leaklab._files import GrowingSet
from leaklab._options import Span, cycle_range, trace_count
from leaklab._results.boards import CaptureResult
from leaklab.capture import rig
from leaklab.capture.boards import SIMPLESERIAL, VIRTUAL
from leaklab.capture.recording import Recording
from leaklab.capture.setup import checked_setup
from leaklab.kernels.builds import PLAIN, find_build
from leaklab.kernels.manifest.selection import Inputs, KernelName, held_kernel
from leaklab.sim.designs import design_for, design_named
from leaklab.sim.models import find_model


def acquire(
    kernel: KernelName,
    build: str = "plain",
    *,
    board: str,
    output: str | PathLike[str],
    ext: str | None = None,
    traces: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    setup: BoardOptions | None = None,
    cycles: Span | None = None,
    design: str = "fixed-vs-random",
    shares: int | None = None,
    inputs: Inputs | None = None,
    fixed_inputs: int = 4,
    masks_off: bool = False,
    model: str = "overwrite",
    weights: Mapping[str, int] | None = None,
    noise: float | None = None,
    seed: int = 0,
) -> CaptureResult:
    """Captures traces with a ChipWhisperer, and stores those whose results are right.

    Args:
        kernel: A built-in name or a manifest's path. For the board `simpleserial`, the path of a
            device's description, or `simpleserial-aes`.
        board: `cw305`, `cw305-a35`, `cw312-a35`, `virtual` or `simpleserial`.
        output: Ends in `.zarr`. It keeps its traces however the capture ends.
        traces: How many the set shall hold: 10,000, or with `resume` as many as were planned.
        resume: Go on with the set, if there is one and nothing else has changed.
        setup: How to set up the board and the scope.
        cycles: Capture only these, as "START:STOP" or (start, stop).
        masks_off: Make every mask and random byte zero.
        model: What the virtual board's scope measures, with `weights`.
        noise: In each of its samples, in bit flips. The default is 2.

    The other arguments are as for `check`.

    Raises:
        InputError: An argument is wrong, the kernel does not fit, or the set-up has changed.
        ToolError: The chipwhisperer package or the scope is missing.
        LeaklabError: A trace failed too often, or no leak showed with the masks off.
    """
    if noise is None:
        noise = rig.VIRTUAL_NOISE if board == VIRTUAL else 0.0
    chosen, leakage_model = find_build(build), find_model(model, weights, noise)
    setup = checked_setup(board, setup, leakage_model)
    if board != VIRTUAL and (weights or model != "overwrite"):
        raise InputError("--model and --weight are for the virtual board. Leave them out.")
    count = trace_count(traces)

    with GrowingSet(Path(output), resume=resume, overwrite=overwrite) as stored:
        if board != SIMPLESERIAL:
            loaded = held_kernel(kernel, shares, inputs, ext)
            prepared = rig.kernel_rig(
                loaded, chosen, board, setup, leakage_model, cycle_range(cycles)
            )
        elif chosen is not PLAIN or ext or shares is not None or masks_off:
            raise InputError(
                "A device runs its own firmware. Leave out --build, --ext, --shares and "
                "--masks-off."
            )
        else:
            prepared = rig.device_rig(kernel, inputs, setup, cycle_range(cycles))
        stimulus = design_for(prepared.kernel, seed, fixed_inputs, fewest=0)
        stimulus = design_named(design, stimulus)
        return Recording(stored, prepared, stimulus, design, not masks_off).fill(count)
