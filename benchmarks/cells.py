"""The measurements that several tables share, and their wording."""

import sys
import tempfile
import time
from typing import Any, NamedTuple

from keeping import folder, kept
from tables import ROOT

import leaklab
from leaklab._results.repair import Tested
from leaklab.core.fpga import Utilisation, core_utilisation
from leaklab.kernels.builds import find_build
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.reports.wording import t_value
from leaklab.sim.source import example_value

sys.path.insert(0, str(ROOT / "tests"))  # for the rigs in support/ and hardware/

EXTENDED = ("ise-area", "ise-latency")
_LONG_TEST, _BRIEF_TEST = 10**7, 2_000


def require(holds: object, complaint: str) -> None:
    """For what a page's text says of its table."""
    if not holds:
        sys.exit(f"Not as documented: {complaint}")


class Check(NamedTuple):
    leaks: bool
    is_proved: bool
    assumes_ideal_masks: bool
    cycles: int
    code_bytes: int
    max_t: float
    threshold: float
    by_statistic: dict[str, float]
    traces_to_detection: int | None
    detectable_effect: float | None
    leaking_cycles: int
    signals: list[str]

    @staticmethod
    def of(result: leaklab.CheckResult) -> "Check":
        require(result.verdict is not leaklab.Verdict.INVALID, f"{result.kernel}: {result.reason}")
        return Check(
            not result,
            result.is_proved,
            bool(result.proof_result and result.proof_result.assumes_ideal_masks),
            result.cycles,
            result.code_bytes,
            result.max_t,
            result.threshold,
            {name: found.max_t for name, found in result.statistics.items()},
            result.traces_to_detection,
            result.detectable_effect,
            result.leaking_samples,
            sorted({leak.signal for leak in result.leaks}),
        )

    @property
    def verdict(self) -> str:
        return "leak" if self.leaks else "no-leak-detected"

    @property
    def evidence(self) -> str:
        if self.leaks:
            return "leak"
        return "proved" + "*" * self.assumes_ideal_masks if self.is_proved else "tested"

    @property
    def peak(self) -> str:
        return f"**{t_value(self.max_t)}**" if self.leaks else t_value(self.max_t)


@kept
def _checked(kernel: str, build: str, model: str, **options: Any) -> Check:
    if options.get("traces", 0) >= _LONG_TEST:
        options["checkpoint"] = folder() / "checkpoints"
    return Check.of(leaklab.check(kernel, build, model=model, **options))


def checked(kernel: str, build: str, model: str = "overwrite", **options: Any) -> Check:
    """Options that only repeat the manifest are dropped, so that tables find each other's runs."""
    usual = {"ext": "none", "shares": find_kernel(kernel).shares}
    given = {name: value for name, value in options.items() if usual.get(name) != value}
    return _checked(kernel, build, model, **given)


def judged(kernel: str, build: str, model: str = "overwrite") -> Check:
    """The default check, unless a leak is to be expected and a brief t-test already finds it."""
    if build == "plain" or model != "overwrite" or find_kernel(kernel).shares == 1:
        brief = checked(kernel, build, model, traces=_BRIEF_TEST, prove=False)
        if brief.leaks:
            return brief
    return checked(kernel, build, model)


@kept
def cycles(kernel: str, shares: int, build: str = "plain", **options: Any) -> int:
    inputs = {argument.name: example_value(argument) for argument in find_kernel(kernel).inputs}
    result = leaklab.run(kernel, build, inputs=inputs, shares=shares, **options)
    require(result.matches_reference, f"{kernel} on {shares} shares is wrong on {build}.")
    return result.cycles


def size_of(build: str, ext: str = "none", kernel: str = "aes128") -> Utilisation:
    """Of the build's bare core. The lab caches these itself."""
    return core_utilisation(
        find_build(build).core.computing(find_kernel(kernel, ext=ext).isa.compute)
    )


class Hardened(NamedTuple):
    one_call: str
    two_calls: str
    cycles: int
    more_cycles: float
    more_to_decrypt: float | None
    code_bytes: int
    more_code: float
    rounds: int
    part_proved: float | None
    seconds: float
    assembly: str

    @property
    def costs(self) -> tuple[str, str]:
        return (
            f"{self.cycles:,} ({self.more_cycles:+.1%})",
            f"{self.code_bytes:,} ({self.more_code:+.0%})",
        )


def _evidence(trials: list[Tested]) -> str:
    if all(trial.proof == "proved" for trial in trials):
        return "proved"
    return f"tested: {sum(trial.probe_test.probes for trial in trials if trial.probe_test):,}"


@kept
def hardened(kernel: str, build: str = "flush", **options: Any) -> Hardened:
    start = time.process_time()
    with tempfile.TemporaryDirectory() as scratch:
        result = leaklab.harden(kernel, build, output=scratch, jobs=1, **options)
        require(result.assembly, f"harden {kernel} for {build}: {result.reason}")
        assembly = result.assembly.read_text()
    once = [trial for trial in result.tested if trial.cycles_before]
    proof = result.proof
    return Hardened(
        _evidence(once),
        _evidence([trial for trial in result.tested if not trial.cycles_before]),
        result.cycles,
        result.cycles / result.cycles_before - 1,
        once[-1].cycles / once[-1].cycles_before - 1 if once[1:] else None,
        result.code_bytes,
        result.code_bytes / result.code_bytes_before - 1,
        result.rounds,
        None if proof is None else proof.probes_proved / proof.probes,
        time.process_time() - start,
        assembly,
    )
