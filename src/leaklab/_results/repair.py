"""Results of the commands that write a kernel, or run many checks."""

from dataclasses import dataclass
from pathlib import Path

from leaklab._results.base import Result, Verdict
from leaklab._results.diagnostics import Leak, Place
from leaklab._results.proofs import ProofResult
from leaklab._results.reportable import Reportable
from leaklab._results.simulation import CheckResult


@dataclass(frozen=True, kw_only=True)
class NewResult(Result):
    folder: Path
    files: tuple[Path, ...]


@dataclass(frozen=True, kw_only=True)
class Change(Place):
    replacement: tuple[str, ...]
    reasons: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class HardenResult(Result):
    verdict: Verdict
    """Files are written only if it is `no-leak-detected`."""
    reason: str | None
    """Why none were."""
    leaks: tuple[Leak, ...]
    """What could not be repaired."""
    check: CheckResult
    """The last test. A quiet one is at full length, on a seed that no repair has seen."""
    manifest: Path | None
    assembly: Path | None
    changes: tuple[Change, ...]
    rounds: int
    borrowed_registers: tuple[str, ...]
    """Registers that the repairs overwrite, although the calling convention does not allow it."""
    needs_seeds: bool
    """The caller must put fresh randomness in the seed CSRs."""
    other_paths_untested: bool
    """Branches or addresses depend on values that were the same in every trace."""
    cycles_before: int
    cycles: int
    code_bytes_before: int
    code_bytes: int
    proof: ProofResult | None = None
    """The last one, if the prover was the judge. Files are then written only if it is `proved`."""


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
