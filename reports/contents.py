"""Results of any kind, sorted into what a report shows."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._results.analysis import SnrResult, TvlaResult
from leaklab._results.attacks import AttackResult
from leaklab._results.base import Verdict
from leaklab._results.boards import CrosscheckResult
from leaklab._results.details import CodeMap, Platform
from leaklab._results.diagnostics import TIMING, Leak
from leaklab._results.proofs import ProofResult
from leaklab._results.repair import CampaignResult
from leaklab._results.reportable import Reportable
from leaklab._results.simulation import CheckResult, CompareResult
from leaklab._results.statistics import EXPECTED_OF_CONTROL
from leaklab.reports import wording

MOST_DETAILED = 12

_Traits = Sequence[Callable[[CheckResult], str]]

_OF_THE_KERNEL: _Traits = (
    lambda check: check.kernel,
    lambda check: wording.counted(check.shares, "share"),
)
_OF_THE_TEST: _Traits = (
    lambda check: check.ext or "no compute extension",
    lambda check: f"{check.board} board" if check.board else check.model,
    lambda check: f"order {check.order}",
)
_TIE_BREAKERS: _Traits = (
    lambda check: f"noise {check.noise:g}",
    lambda check: f"{check.delays or 'no'} delays",
    lambda check: check.design,
    lambda check: wording.counted(check.traces, "trace"),
    lambda check: f"seed {check.seed}",
)


@dataclass(eq=False)
class Test:
    """One leakage test, of a build or of stored traces."""

    result: CheckResult | TvlaResult
    label: str = ""
    expected: Verdict | None = None
    code: CodeMap | None = None
    baseline: CheckResult | None = None
    """The plain build, which costs are measured against."""
    crosscheck: CrosscheckResult | None = None
    under_default: CheckResult | None = None
    """In a comparison: the same build under the model that `check` would use."""

    @property
    def check(self) -> CheckResult | None:
        return self.result if isinstance(self.result, CheckResult) else None

    @property
    def kernel(self) -> str:
        return self.check.kernel if self.check is not None else ""

    @property
    def platform(self) -> Platform | None:
        return self.check.platform if self.check is not None else None

    @property
    def proof(self) -> ProofResult | None:
        return None if self.check is None else self.check.proof_result

    @property
    def leaks(self) -> tuple[Leak, ...]:
        return () if self.check is None else self.check.leaks

    @property
    def has_timing_leak(self) -> bool:
        return any(leak.kind == TIMING for leak in self.leaks)

    @property
    def found_only_by(self) -> str | None:
        """Who found a leak that the traces do not show."""
        return None if self.check is None else wording.found_only_by(self.check)

    @property
    def t(self) -> NDArray[np.float64]:
        """Without the cycles after the end of a short capture, whose 0 would look quiet."""
        t = self.result.t
        return (
            np.trim_zeros(t, "b") if self.check is not None and self.check.board and t.any() else t
        )

    @property
    def unit(self) -> str:
        return "cycle" if self.check is not None else "sample"

    @property
    def origin(self) -> str:
        return wording.origin(self.result)

    @property
    def first(self) -> int:
        return self.result.first_sample if isinstance(self.result, TvlaResult) else 0

    @property
    def is_surprise(self) -> bool:
        return self.expected not in (None, self.result.verdict)


@dataclass
class Contents:
    results: Sequence[Reportable]
    tests: list[Test] = field(default_factory=list)
    controls: list[Test] = field(default_factory=list)
    """Those of a comparison, at full length."""
    attacks: list[tuple[str, AttackResult]] = field(default_factory=list)
    snrs: list[SnrResult] = field(default_factory=list)

    @cached_property
    def detailed(self) -> list[Test]:
        """The tests that get plots: in a large campaign, the surprises and leaks first."""

        def dullness(test: Test) -> tuple[bool, bool]:
            return not test.is_surprise, test.result.verdict is Verdict.NO_LEAK_DETECTED

        chosen = sorted(self.tests, key=dullness)[:MOST_DETAILED]
        return [test for test in self.tests if test in chosen]

    @property
    def matrices(self) -> list[CompareResult]:
        return [
            shown for shown in self.results if isinstance(shown, CompareResult) and shown.matrix
        ]

    @property
    def analysed(self) -> list[wording.Analysed]:
        tests = (test.result for test in self.tests)
        return [*tests, *(attack for _, attack in self.attacks), *self.snrs]

    @property
    def title(self) -> str:
        built = {(test.check.build, "") for test in self.tests if test.check is not None}
        subjects = [
            subject
            for subject in dict.fromkeys(map(_subject, self.analysed))
            if subject not in built
        ]
        more = f" and {len(subjects) - 3:,} more" if len(subjects) > 3 else ""
        if len(sharings := {sharing for _, sharing in subjects}) == 1:
            return ", ".join(name for name, _ in subjects[:3]) + more + sharings.pop()
        return "; ".join(map("".join, subjects[:3])) + more


def _subject(result: wording.Analysed) -> tuple[str, str]:
    if isinstance(result, CheckResult):
        ext = f" and {result.ext}" if result.ext else ""
        return result.kernel, f" with {wording.counted(result.shares, 'share')}{ext}"
    return result.source, ""


def gather(results: Sequence[Reportable]) -> Contents:
    contents = Contents(results)
    for number, result in enumerate(results, start=1):
        suffix = f" ({number})" if sum(type(shown) is type(result) for shown in results) > 1 else ""
        match result:
            case CompareResult():
                _add_comparison(contents, result, suffix)
            case CampaignResult():
                contents.tests += [
                    Test(c.check, "", c.expected, c.check.code) for c in result.cases
                ]
            case CheckResult():
                contents.tests.append(Test(result, code=result.code))
            case TvlaResult():
                contents.tests.append(Test(result, result.source))
            case AttackResult():
                sources = [shown.source for shown in results if isinstance(shown, AttackResult)]
                is_ambiguous = sources.count(result.source) > 1
                contents.attacks.append((result.source + (suffix if is_ambiguous else ""), result))
            case SnrResult():
                contents.snrs.append(result)
    _name(contents.tests)
    _name_origins(contents)
    _find_baselines(contents.tests)
    return contents


def _add_comparison(contents: Contents, result: CompareResult, suffix: str) -> None:
    plain = next(iter(result.builds.values()))
    for name, build in result.builds.items():
        crosscheck, beside = result.crosschecks.get(name), result.under_default.get(name)
        contents.tests.append(Test(build, "", None, build.code, plain, crosscheck, beside))
    for name, control in result.controls.items():
        expected = EXPECTED_OF_CONTROL.get(name)
        contents.controls.append(Test(control, name + suffix, expected, plain.code))
    for name, attack in result.attacks.items():
        contents.attacks.append((name + suffix, replace(attack, leakage_model=plain.model)))


def _name(tests: list[Test]) -> None:
    """By the build, and by whatever else tells the tests apart."""

    def telling(traits: _Traits, among: Iterable[CheckResult]) -> _Traits:
        checks = list(among)
        return [trait for trait in traits if len(set(map(trait, checks))) > 1]

    checks = {test: test.check for test in tests if test.check is not None}
    before, after = (telling(traits, checks.values()) for traits in (_OF_THE_KERNEL, _OF_THE_TEST))
    namesakes: dict[tuple[str, ...], dict[Test, CheckResult]] = {}
    for test, check in checks.items():
        words = (
            *(describe(check) for describe in before),
            check.build,
            *(describe(check) for describe in after),
        )
        namesakes.setdefault(words, {})[test] = check
    for words, group in namesakes.items():
        further = telling(_TIE_BREAKERS, group.values())
        for test, check in group.items():
            test.label = ", ".join([*words, *(describe(check) for describe in further)])
    totals, seen = Counter(test.label for test in tests), Counter[str]()
    for test in tests:
        if totals[test.label] > 1:
            seen[test.label] += 1
            test.label += f" ({seen[test.label]})"


def _name_origins(contents: Contents) -> None:
    """Where simulated and measured results stand together, each says which it is."""

    def named(label: str, result: wording.Analysed) -> str:
        return f"{label} ({wording.origin(result).replace('unknown', 'origin unknown')})"

    if len(set(map(wording.origin, contents.analysed))) > 1:
        for test in (*contents.tests, *contents.controls):
            test.label = named(test.label, test.result)
        contents.attacks = [(named(label, attack), attack) for label, attack in contents.attacks]


def _find_baselines(tests: list[Test]) -> None:
    checks = [(test, test.check) for test in tests if test.check is not None]
    plain = {
        (check.kernel, check.shares, check.ext): check
        for _, check in checks[::-1]
        if check.build == "plain"
    }
    for test, check in checks:
        if test.baseline is None:
            test.baseline = plain.get((check.kernel, check.shares, check.ext))
