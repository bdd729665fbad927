"""Results of the commands that write a kernel, or run many checks."""

from dataclasses import dataclass
from pathlib import Path

from leaklab._results.base import Result, Verdict
from leaklab._results.caveats import Qualified
from leaklab._results.diagnostics import Leak, Place
from leaklab._results.proofs import ProofResult, ProofVerdict
from leaklab._results.reportable import Reportable
from leaklab._results.simulation import CheckResult, ProbeTest


@dataclass(frozen=True, kw_only=True)
class NewResult(Result):
    folder: Path
    files: tuple[Path, ...]
    entry: str | None = None
    """The function that a draft describes."""
    notes: tuple[str, ...] = ()
    is_core: bool = False
    """The files describe a processor, and no kernel."""


@dataclass(frozen=True, kw_only=True)
class Change(Place):
    replacement: tuple[str, ...]
    reasons: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Tested(Result):
    """One of the calls on which a library was judged."""

    name: str
    proof: ProofVerdict
    probes_proved: int
    probe_test: ProbeTest | None
    """Of what no proof covered."""
    traces: int
    cycles_before: int | None
    """None for two calls."""
    cycles: int

    @staticmethod
    def of(check: CheckResult, cycles_before: int | None) -> "Tested":
        return Tested(
            name=check.kernel,
            proof=check.proof,
            probes_proved=check.probes_proved,
            probe_test=check.probe_test,
            traces=check.traces,
            cycles_before=cycles_before,
            cycles=check.cycles,
        )


@dataclass(frozen=True, kw_only=True)
class HardenResult(Qualified):
    """Of `harden` or `rewrite`. It is true only if the files were written."""

    verdict: Verdict
    """Files are written only if it is `no-leak-detected`."""
    reason: str | None = None
    """Why none were."""
    leaks: tuple[Leak, ...] = ()
    """What could not be repaired."""
    check: CheckResult
    """The kernel's own last test, on a seed that no repair has seen, or the test that failed."""
    proof: ProofResult | None
    """That test's, if the prover was the judge."""
    tested: tuple[Tested, ...] = ()
    """Each case, and each entry called twice from a state full of shares."""
    unreached: tuple[str, ...] = ()
    """The lines that may handle a share and that no case ran: fully protected, but not tested."""
    exported: tuple[str, ...] = ()
    """The library's functions."""
    calls_compared: int = 0
    """With other lengths, values, alignments and functions. All gave the results as written."""
    manifest: Path | None = None
    assembly: Path | None = None
    changes: tuple[Change, ...] = ()
    rounds: int
    needs_seeds: bool = False
    core_option: str | None = None
    """What `--core` takes to check the files on the same core."""
    """The firmware must define `leaklab_set_seeds`."""
    other_paths_untested: bool = False
    """Branches or addresses depend on values that were the same in every trace."""
    cycles_before: int
    cycles: int
    """With the guard's entry and exit."""
    code_bytes_before: int
    code_bytes: int

    def __bool__(self) -> bool:
        return self.verdict is Verdict.NO_LEAK_DETECTED


@dataclass(frozen=True, kw_only=True)
class Case(Result):
    name: str
    expected: Verdict
    as_expected: bool
    check: CheckResult


@dataclass(frozen=True, kw_only=True)
class CampaignResult(Reportable):
    as_expected: bool
    cases: tuple[Case, ...]

    def __bool__(self) -> bool:
        return self.as_expected
