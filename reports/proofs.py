"""A proof in words, for the terminal and the page."""

from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab.reports import wording


def scope(result: ProofResult) -> str:
    without = f" without {', '.join(result.left_out)}" if result.left_out else ""
    probes = "whole words" if result.probe == "word" else "single bits"
    pairs = ", singly and in pairs" if result.order > 1 else ""
    if result.probe == "net":
        mapped = " of the LUT-mapped netlist" if result.netlist == "luts" else ""
        return f"{result.model} model, all that can reach each net{mapped}{pairs}"
    return f"{result.model} model{without}, values and flips of {probes}{pairs}"


def tally(result: ProofResult) -> str:
    if not result.probes:
        is_proved = result.verdict is ProofVerdict.PROVED
        return "no probe depends on data" if is_proved else "no probe was examined"
    # Rounded down, so that 100% means all.
    share = 10_000 * result.probes_proved // result.probes / 100
    which = "single" if result.order > 1 else "distinct"
    parts = [f"{result.probes_proved:,} of {result.probes:,} {which} probes proved ({share:g}%)"]
    parts += [f"{result.probes_leaking:,} leak"] if result.probes_leaking else []
    parts += [f"{result.probes_undecided:,} undecided"] if result.probes_undecided else []
    return ", ".join(parts)


def conclusion(result: ProofResult) -> str:
    if result.verdict is ProofVerdict.UNKNOWN:
        return result.reason or ""
    if result.verdict is ProofVerdict.LEAK:
        what = "A probe" if result.probes_leaking else "A pair of probes"
        return f"{what} has different distributions for two values of the secrets."
    what = "No probe, nor any pair," if result.order > 1 else "No probe"
    ideal = ", if the memory masks are ideal" if result.assumes_ideal_masks else ""
    return f"{what} depends on a secret{wording.in_tested_cycles(result)}{ideal}."
