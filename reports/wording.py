"""Figures and phrases that read the same in the terminal and on the page."""

import math
from collections.abc import Container, Sequence

from leaklab._results.analysis import SnrResult, TvlaResult
from leaklab._results.attacks import AttackResult
from leaklab._results.base import Verdict
from leaklab._results.boards import CrosscheckResult, Finding
from leaklab._results.caveats import CaveatKind
from leaklab._results.diagnostics import TIMING
from leaklab._results.judged import OfCode
from leaklab._results.proofs import ProofResult, ProofVerdict, ProvedLeak
from leaklab._results.repair import HardenResult
from leaklab._results.simulation import CheckResult

COLUMNS = ("Verdict", "Max |t|", "Threshold", "Traces to detection", "Cycles", "Code bytes")
CROSSCHECK_COLUMNS = ("Found by both", "By the board only", "By the model only")
FINDING_COLUMNS = ("Source", "Instruction", "Signal", "Cycle", "Sample", "Board |t|", "Model |t|")

Analysed = CheckResult | TvlaResult | AttackResult | SnrResult

PROVER, _PROBES = "the prover", "the test of single probes"

_RANGES_SHOWN = 6
_ITEMS_SHOWN = 8


def t_value(t: float | None) -> str:
    if t is None:
        return "-"
    if math.isinf(t):
        return "infinite"
    return f"{abs(t):,.0f}" if abs(t) >= 100 else f"{abs(t):.2f}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Sequence[str]) -> str:
    more = len(items) - _ITEMS_SHOWN
    return ", ".join(items) if more < 2 else f"{', '.join(items[:_ITEMS_SHOWN])} and {more:,} more"


def size_of(result: OfCode) -> str:
    if result.gates is None:
        return f"{result.code_bytes:,} bytes of code"
    return f"{counted(result.gates, 'gate')}, {counted(result.flip_flops or 0, 'flip-flop')}"


def found_only_by(result: CheckResult) -> str | None:
    """Who found a leak that the t-test did not."""
    if result.verdict is not Verdict.LEAK or result.t_test is Verdict.LEAK:
        return None
    if result.proof is ProofVerdict.LEAK:
        return PROVER
    by_probes = result.probe_test is not None and result.probe_test.verdict is Verdict.LEAK
    return _PROBES if by_probes else None


def row(result: CheckResult, baseline: CheckResult | None = None) -> tuple[str, ...]:
    """The cells under `COLUMNS`. Costs also show as a multiple of the baseline's."""

    def cost(value: int, base: int | None) -> str:
        return f"{value:,} ({value / base:.2f}x)" if base else f"{value:,}"

    if baseline is not None and baseline.kernel != result.kernel:  # one of them is a case
        baseline = None
    return (
        result.verdict,
        t_value(result.max_t),
        t_value(result.threshold),
        f"{result.traces_to_detection:,}" if result.traces_to_detection else "-",
        cost(result.cycles, None if baseline is None else baseline.cycles),
        cost(result.code_bytes, None if baseline is None else baseline.code_bytes),
    )


def scope(order: int, window: int, statistics: Container[str], unit: str) -> str:
    """Which statistics a test ran."""
    parts = ["order 1" if order == 1 else f"orders 1 to {order}"]
    if window:
        parts.append(f"pairs within {counted(window, unit)}")
    if "chi-squared" in statistics:
        parts.append("chi-squared")
    return ", ".join(parts)


def _classes(result: CheckResult) -> str:
    if result.design.startswith("specific"):
        return result.design
    inputs = counted(result.fixed_inputs, "fixed input")
    return inputs if result.design == "fixed-vs-random" else f"{result.design} with {inputs}"


def _model(result: CheckResult) -> str:
    changes = [f"{group} x{weight}" for group, weight in result.weights.items()]
    if result.delays:
        changes.append(f"{result.delays} delays")
    if result.noise:
        changes.append(f"noise {result.noise:g}")
    return f"{result.model} model" + (f" ({', '.join(changes)})" if changes else "")


def trials_described(result: HardenResult) -> list[str]:
    lines = []
    for trial in result.tested:
        parts = [f"{trial.probes_proved:,} probes proved"] if trial.probes_proved else []
        if test := trial.probe_test:
            which = "undecided probes" if trial.probes_proved else "probes"
            parts.append(
                f"{test.probes:,} {which} only tested, in {test.traces:,} simulated traces"
            )
        is_proved = trial.proof == "proved" and not trial.probe_test
        lines.append(f"{trial.name}: {'proved' if is_proved else ', and '.join(parts) or 'quiet'}")
    if result.unreached:
        lines.append(f"protected in full, but not tested: {listed(result.unreached)}")
    return lines


def origin(result: Analysed) -> str:
    if not isinstance(result, CheckResult):
        return result.origin if result.origin in ("simulated", "measured") else "unknown"
    return "simulated" if result.simulated else "measured"


def model_of(result: Analysed) -> str | None:
    """The leakage model of simulated traces, if it is known."""
    if isinstance(result, CheckResult):
        return result.model if result.simulated else None
    return result.leakage_model


def stamp(results: Sequence[Analysed]) -> str:
    """Where the traces came from. The first word is their origin, or `Mixed`."""

    def source(result: Analysed) -> str:
        if not isinstance(result, CheckResult):
            return f"{result.leakage_model} model" if result.leakage_model else ""
        board = [f"{result.board} board"] if result.board else []
        return ", ".join(board + ([_model(result)] if result.simulated else []))

    parts = []
    for kind in dict.fromkeys(map(origin, results)):
        group = [part for part in results if origin(part) == kind]
        counts = sorted({part.traces for part in group})
        count = " to ".join(f"{end:,}" for end in dict.fromkeys((counts[0], counts[-1])))
        sources = list(filter(None, dict.fromkeys(map(source, group))))
        name = "unknown origin" if kind == "unknown" else f"{kind} traces"
        parts.append(
            ", ".join(
                [f"{name} (n = {count})", *([*sources[:3], "..."] if sources[3:] else sources)]
            )
        )
    text = ("mixed origins: " if len(parts) > 1 else "") + "; ".join(parts)
    return text[:1].upper() + text[1:]


def is_on_another_core(result: CheckResult | ProofResult) -> bool:
    """Than the one that its build comes with."""
    return result.build in ("plain", "flush") and result.core not in (None, "base")


def build_of(result: CheckResult | ProofResult) -> str:
    place = f" on {result.core}" if is_on_another_core(result) else ""
    return f"{result.build}{place}{with_ext(result.ext)}"


def with_ext(ext: str | None) -> str:
    return f" with {ext}" if ext else ""


def test_described(result: CheckResult, traces: int | None = None) -> str:
    model = f"{_model(result)}, " if result.simulated else ""
    source = f"{result.board} board" if result.board else f"{result.engine} engine"
    return (
        f"{traces or result.traces:,} {origin(result)} traces, {model}"
        f"{scope(result.order, result.window, result.statistics, 'cycle')}, {_classes(result)}, "
        f"{source}, seed {result.seed}"
    )


def conclusion(result: CheckResult | TvlaResult) -> str:
    """A verdict never stands without what it rests on."""
    if result.verdict is Verdict.INVALID:
        return result.reason or ""
    if isinstance(result, TvlaResult):
        return _tvla_conclusion(result)
    if result.verdict is Verdict.LEAK:
        if finder := found_only_by(result):
            return f"{finder.capitalize()} found a leak that the t-test does not show."
        if not result.leaking_samples:
            return "Its timing depends on a share."
        timing = (
            " Its timing depends on a share."
            if any(leak.kind == TIMING for leak in result.leaks)
            else ""
        )
        return _leaking_cycles(result) + timing
    if result.is_proved and result.order == 1 and result.probe_test is None:
        what = "nothing that can reach a net" if result.delays else "no probe"
        return f"It is proved{in_tested_cycles(result)}: {what} depends on a secret."
    which = "one tested" if result.samples < result.cycles else "one"
    unit = f"ADC steps in any {which} sample" if result.board else f"bit flips in any {which} cycle"
    effect = f"{result.detectable_effect or 0:.{3 if result.board else 2}g}"
    return f"A mean difference of {effect} {unit} would probably have shown."


def in_tested_cycles(result: OfCode) -> str:
    return " in the tested cycles" if result.has_caveat(CaveatKind.NARROWED) else ""


def _leaking_cycles(result: CheckResult) -> str:
    """The t-test sums over probes, so a proof or a test of single probes may find more."""
    text = f"The t-test shows a leak in {result.leaking_samples:,} of {result.samples:,} cycles"
    unseen = [
        leak
        for leak in result.leaks
        if leak.kind != TIMING and not any(abs(result.t[leak.cycle :][:1]) > result.threshold)
    ]
    if not unseen:
        return f"{text}."
    finders = dict.fromkeys(PROVER if isinstance(leak, ProvedLeak) else _PROBES for leak in unseen)
    more = len({leak.cycle for leak in unseen})
    return f"{text}, and {' or '.join(finders)} in at least {more:,} more."


def stretch(start: int, stop: int) -> str:
    return str(start) if stop == start + 1 else f"{start}:{stop}"


def _tvla_conclusion(result: TvlaResult) -> str:
    if result.verdict is Verdict.NO_LEAK_DETECTED:
        which = "one tested" if result.samples < (result.set_samples or 0) else "one"
        return (
            f"A mean difference of {result.detectable_effect or 0:.2g} in any {which} sample would "
            "probably have shown."
        )
    places = [stretch(start, stop) for start, stop in result.leaking_ranges]
    shown = ", ".join(places[:_RANGES_SHOWN]) + (" and more" if len(places) > _RANGES_SHOWN else "")
    return f"{result.leaking_samples:,} of {result.samples:,} samples leak, at {shown}."


def traces_of(count: int, origin: str) -> str:
    return counted(count, "trace" if origin == "unknown" else f"{origin} trace")


def snr_part(result: SnrResult) -> str:
    return "byte" if result.word_bytes == 1 else "word"


def snr_rows(result: SnrResult) -> Sequence[Sequence[str]]:
    rows = [
        (
            str(byte),
            f"{peak.snr:.3g}",
            str(peak.sample),
            f"{peak.noise_floor:.3g}",
            f"{peak.threshold:.3g}",
            "yes" if peak.snr > peak.threshold else "no",
        )
        for byte, peak in enumerate(result.peaks)
    ]
    return [
        (snr_part(result).title(), "Peak SNR", "Sample", "Noise floor", "Threshold", "Signal"),
        *rows,
    ]


def crosscheck_groups(result: CrosscheckResult) -> dict[str, tuple[Finding, ...]]:
    groups = (result.both, result.board_only, result.model_only)
    return dict(zip(CROSSCHECK_COLUMNS, groups, strict=True))


def finding_row(finding: Finding) -> tuple[str, ...]:
    """The cells under `FINDING_COLUMNS`."""
    return (
        finding.source,
        finding.instruction,
        ", ".join(finding.signals) or "-",
        f"{finding.cycle:,}",
        f"{finding.sample:,}",
        t_value(finding.measured_t),
        t_value(finding.simulated_t),
    )


def declassified(result: OfCode) -> list[str]:
    return [
        f"{counted(found.bits, 'bit')} as {found.name}"
        + (f", unmasked at {listed(found.sources)}" if found.bits else "")
        for found in result.declassified
        if found.has_run
    ]
