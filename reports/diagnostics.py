"""Findings in the form of a compiler's diagnostics, which editors and CI logs link to."""

import re
from collections.abc import Sequence

from leaklab._results.diagnostics import (
    BUS_TRANSITION,
    GLITCH,
    HIGHER_ORDER,
    MEASURED,
    OVERWRITE,
    TIMING,
    UNDECIDED,
    UNMASKED_VALUE,
    Leak,
    LintFinding,
    Place,
)
from leaklab._results.proofs import ProvedLeak
from leaklab.reports import wording

KINDS = {
    OVERWRITE: "shares meet in {signal}",
    BUS_TRANSITION: "shares follow each other on {signal}",
    GLITCH: "a glitch can join shares on {signal}",
    UNMASKED_VALUE: "a value in {signal} is not masked",
    TIMING: "timing depends on a secret",
    HIGHER_ORDER: "{signal} leaks at a higher order",
    MEASURED: "{signal} depends on a secret",
}

_SHOWN = 10
_SHOWN_BYTES = 32
_SHOWN_VALUES = 6


def what_leaks(leak: Leak) -> str:
    needs_article = " " in leak.signal and not re.match(r"memory word|.* [AB]$", leak.signal)
    text = "a probe on {signal} is undecided" if leak.kind == UNDECIDED else KINDS[leak.kind]
    return text.format(signal=("the " if needs_article else "") + leak.signal)


def _snippet(place: Place, details: str = "") -> list[str]:
    line = place.source.rpartition(":")[2]
    lines = [f"{line:>6} | {place.source_text}"] if place.source_text else []
    if _is_a_net(place):
        return [*lines, f"{'':>6} = {details.removeprefix(', ')}"]
    return [*lines, f"{'':>6} = {place.instruction}  (pc {place.pc:#x}{details})"]


def _is_a_net(place: Place) -> bool:
    return not (place.pc or place.instruction)


def subject(leak: Leak) -> str:
    """The instruction or, in stand-alone RTL, the shares that meet."""
    return leak.instruction or wording.listed(leak.shares)


def stack_lines(place: Place) -> list[str]:
    lines, inner = [], None
    for frame in place.stack:
        link = "in" if inner is None else "inlined in" if inner.pc == frame.pc else "called from"
        link = "instantiated in" if inner and _is_a_net(place) else link
        where = "" if frame.source.endswith(":0") else f" at {frame.source}"
        lines.append(f"{link} {frame.function}{where}")
        inner = frame
    return lines


def leak_lines(leak: Leak, also: Sequence[str] = ()) -> list[str]:
    details = f", cycle {leak.cycle}"
    if leak.paired_cycle is not None:
        other = leak.paired_signal if isinstance(leak, ProvedLeak) and _is_a_net(leak) else None
        details += f" with {f'{other} in ' if other else ''}cycle {leak.paired_cycle}"
    if leak.t is not None:
        details += f", |t| {wording.t_value(leak.t)}"
    if leak.kind == HIGHER_ORDER:
        details += f", {leak.statistic}"
    details += f", {leak.repeats} times" if leak.repeats > 1 else ""
    severity = "warning" if leak.kind == UNDECIDED else "error"
    lines = [
        f"{leak.source}: {severity}: {what_leaks(leak)} [{leak.kind}]",
        *_snippet(leak, details),
    ]
    lines += [f"{'':>6} = also {wording.listed(also)}"] if also else []
    lines += [f"{'':>6} = the shares {subject(leak)} meet"] if leak.shares else []
    if leak.public_inputs:
        lines.append(f"{'':>6} = with the public {leak.public_inputs}")
    lines += _witness_lines(leak)
    lines += [f"{'':>6} = {text}" for text in stack_lines(leak)]
    if isinstance(leak, ProvedLeak) and leak.values and leak.kind != OVERWRITE:
        lines += _meeting_lines(leak)
    elif leak.earlier and leak.kind not in (HIGHER_ORDER, GLITCH):
        lines += [
            f"{leak.earlier.source}: note: it replaces the value from here",
            *_snippet(leak.earlier),
        ]
    return lines


def _meeting_lines(leak: ProvedLeak) -> list[str]:
    lines = [f"the net is made at {leak.net.source}"] if leak.net and leak.net.source else []
    for value in leak.values[:_SHOWN_VALUES]:
        text = f"it sees bit {value.bit} of {value.signal}{', as it was' * value.is_old}"
        if value.writer:
            text += f", from `{value.writer.instruction}` at {value.writer.source}"
        lines.append(text)
    if len(leak.values) > _SHOWN_VALUES:
        lines.append(f"and {len(leak.values) - _SHOWN_VALUES} more bits")
    return [f"{'':>6} = {line}" for line in lines]


def _witness_lines(leak: Leak) -> list[str]:
    if not isinstance(leak, ProvedLeak):
        return []

    def shown(value: bytes) -> str:
        return value[:_SHOWN_BYTES].hex() + ("..." if len(value) > _SHOWN_BYTES else "")

    witness = leak.witness
    first, second = (
        " ".join(f"{name}={shown(value)}" for name, value in secrets.items())
        for secrets in witness.secrets
    )
    if witness.probabilities is None:
        return [f"{'':>6} = {witness.observed}: one distribution for {first}, another for {second}"]
    one, other = witness.probabilities
    event = "flips" if witness.observed == "flip" else "is 1"
    return [f"{'':>6} = a bit {event} with probability {one:g} for {first}, {other:g} for {second}"]


def leak_listing(leaks: Sequence[Leak]) -> list[str]:
    """The same two values often meet in several signals, which makes one diagnostic."""
    groups: dict[tuple[int, str, Place | None, str], list[Leak]] = {}
    for leak in leaks:
        groups.setdefault((leak.pc, leak.source, leak.earlier, leak.kind), []).append(leak)
    lines = []
    for first, *others in list(groups.values())[:_SHOWN]:
        lines += leak_lines(first, [other.signal for other in others])
    if len(groups) > _SHOWN:
        lines.append(f"... and {len(groups) - _SHOWN:,} more, which --json lists")
    return lines


def lint_lines(finding: LintFinding) -> list[str]:
    lines = [f"{finding.source}: warning: {finding.message} [{finding.rule}]", *_snippet(finding)]
    if finding.earlier:
        lines += [f"{finding.earlier.source}: note: stored here", *_snippet(finding.earlier)]
    return lines
