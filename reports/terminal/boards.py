"""The text of the commands about boards."""

import shlex
from collections.abc import Sequence

from leaklab._results.boards import (
    BitstreamResult,
    CaptureResult,
    CrosscheckResult,
    Finding,
    FirmwareResult,
    FitResult,
    RouteResult,
)
from leaklab.reports import wording
from leaklab.reports.terminal.text import note_lines, render, table

_SHOWN = 15
_RESOURCES = {
    "luts": "LUTs",
    "flip_flops": "Flip-flops",
    "block_rams": "Block RAMs",
    "dsps": "DSPs",
}


@render.register
def _capture(result: CaptureResult) -> str:
    traces = wording.traces_of(result.traces, "simulated" if result.simulated else "measured")
    what = ", ".join(filter(None, (result.kernel, result.build, f"seed {result.seed}")))
    lines = [
        f"{result.path} holds {traces} of {result.samples:,} samples ({what})",
        f"  {result.board} board, {result.scope} scope at {result.gain:g} dB; {result.cycles:,} "
        f"cycles at {result.clock:.2f} MHz, "
        f"{wording.counted(result.samples_per_cycle, 'sample')} each",
    ]
    if result.traces_per_second:
        lines.append(
            f"  {result.traces - result.resumed_from:,} captured now, "
            f"{result.traces_per_second:,.1f} a second in batches of {result.batch}"
        )
    failures = ", ".join(f"{count:,} {cause}" for cause, count in result.failures.items())
    lines.append(
        f"  attempts repeated: {failures or 'none'}; traces clipped: {result.clipped_traces:,}"
    )
    if result.control:
        lines.append(
            f"  control: with the masks off, a leak showed in {result.control.traces:,} traces"
        )
    if result.max_t is not None:
        lines.append(
            f"  max |t| {wording.t_value(result.max_t)} against a threshold of "
            f"{wording.t_value(result.threshold)}. For a verdict: leaklab tvla "
            f"{shlex.quote(str(result.path))}"
        )
    return "\n".join(lines + note_lines(result.notes))


@render.register
def _firmware(result: FirmwareResult) -> str:
    return (
        f"Wrote {result.path}: {result.kernel}, {result.build}, for the {result.core} core, with "
        f"SimpleSerial {result.protocol}.\nIt takes {result.ram_bytes:,} bytes of RAM, and runs up "
        f"to {result.batch} traces for one command."
    )


@render.register
def _bitstream(result: BitstreamResult) -> str:
    lines = [f"Wrote {core.bitstream or core.folder}" for core in result.cores.values()]
    rows = [
        (name, "yes" if core.fits else "no", *(f"{core.used[key]:,g}" for key in _RESOURCES))
        for name, core in result.cores.items()
        if core.used
    ]
    if rows:
        room = (result.board, "", *(f"{result.available[key]:,}" for key in _RESOURCES))
        lines += ["", table([("Core", "Fits", *_RESOURCES.values()), *rows, room], numeric_from=2)]
        lines += ["", "By Yosys, without place and route."]
    if not any(core.bitstream for core in result.cores.values()):
        lines.append("To build one, run in its folder: vivado -mode batch -source build.tcl")
    return "\n".join(lines)


@render.register
def _route(result: RouteResult) -> str:
    head = ("Core", f"Meets {result.wanted_megahertz:g} MHz", "MHz", "Of base", "Placements")
    rows = [
        (
            name,
            "yes" if core.meets_timing else "no",
            f"{core.megahertz:.1f}",
            f"{core.ratio:.2f}",
            ", ".join(f"{megahertz:.1f}" for megahertz in core.placements),
            *(f"{count:,}" for count in (core.luts, core.flip_flops, core.block_rams)),
        )
        for name, core in result.cores.items()
    ]
    listing = table([(*head, "LUT4s", "Flip-flops", "Block RAMs"), *rows], numeric_from=2)
    return f"{listing}\n\nOn an {result.device}, by nextpnr {result.nextpnr_version}."


@render.register
def _fit(result: FitResult) -> str:
    rows = [
        (
            name,
            "never varies" if group.fitted is None else f"{group.fitted:.2f}",
            "" if group.error is None else f"{group.error:.2f}",
            str(group.weight),
        )
        for name, group in result.groups.items()
    ]
    lines = [
        f"{result.kernel}, {result.build}: the {result.model} model, fitted to "
        f"{wording.traces_of(result.traces, result.origin)} from the {result.board} board",
        "",
        table([("Probe group", "Fitted", "Error", "Weight"), *rows], numeric_from=1),
        "",
        f"On {result.held_out_traces:,} other traces it explains {result.explained:.1%} of the "
        f"variance, and with equal weights {result.explained_unweighted:.1%}.",
        f"The rest is like --noise {result.noise:.3g}.",
    ]
    if result.path:
        lines.append(f"To use it: leaklab check KERNEL --fit {shlex.quote(str(result.path))}")
    return "\n".join(lines + note_lines(result.notes))


@render.register
def _crosscheck(result: CrosscheckResult) -> str:
    lines = [
        f"{result.kernel}, {result.build}: {wording.traces_of(result.traces, result.origin)} from "
        f"the {result.board} board, against {result.simulated_traces:,} of the "
        f"{result.model} model",
        f"  {wording.counted(result.samples_per_cycle, 'sample')} a cycle, a delay of "
        f"{result.delay}; the model explains {result.fit:.0%} of the mean trace",
        f"  thresholds: {wording.t_value(result.threshold)} on the board, "
        f"{wording.t_value(result.simulated_threshold)} in the model",
    ]
    for heading, findings in wording.crosscheck_groups(result).items():
        lines += ["", f"{heading}: {wording.counted(len(findings), 'instruction')}"]
        lines += _finding_lines(findings)
    return "\n".join(lines + note_lines(result.notes))


def _finding_lines(findings: Sequence[Finding]) -> list[str]:
    if not findings:
        return []
    rows = [wording.FINDING_COLUMNS, *map(wording.finding_row, findings[:_SHOWN])]
    lines = table(rows, numeric_from=3).splitlines()
    if len(findings) > _SHOWN:
        lines.append(f"... and {len(findings) - _SHOWN:,} more, which --json lists")
    return [f"  {line}" for line in lines]
