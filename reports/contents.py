"""Results of any kind, sorted into what a report shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklab._results.analysis import OfSet, SnrResult, TvlaResult
from leaklab._results.attacks import AttackResult
from leaklab._results.base import Verdict
from leaklab._results.boards import CrosscheckResult
from leaklab._results.details import CodeMap, Platform
from leaklab._results.diagnostics import TIMING, Leak
from leaklab._results.proofs import ProofResult
from leaklab._results.repair import CampaignResult
from leaklab._results.reportable import Reportable
from leaklab._results.simulation import CheckResult, CompareResult, ModelVerdict
from leaklab._results.statistics import EXPECTED_OF_CONTROL
from leaklab.reports import naming, wording

MOST_DETAILED = 12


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
    under_models: Mapping[str, ModelVerdict] = field(default_factory=dict)
    """In a comparison: its verdict under each of `--models`."""
    row: str = ""
    """Its label without the model and the order."""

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
    titles: Sequence[str] = ()
    """For each result, the name that the user gave it."""

    @cached_property
    def detailed(self) -> list[Test]:
        """The tests that get plots: in a large campaign, the surprises and leaks first."""

        def dullness(test: Test) -> tuple[bool, bool]:
            return not test.is_surprise, test.result.verdict is Verdict.NO_LEAK_DETECTED

        chosen = sorted(self.tests, key=dullness)[:MOST_DETAILED]
        return [test for test in self.tests if test in chosen]

    @property
    def further_verdicts(self) -> dict[str, Mapping[str, ModelVerdict]]:
        """By label and model: those of a comparison that get no plots."""
        found: dict[str, Mapping[str, ModelVerdict]] = {}
        for test in self.tests:
            check = test.under_default
            default = {} if check is None else {check.model: check.in_brief()}
            found[test.label] = {**test.under_models, **default}
        return found

    @property
    def analysed(self) -> list[wording.Analysed]:
        tests = (test.result for test in self.tests)
        return [*tests, *(attack for _, attack in self.attacks), *self.snrs]

    @property
    def title(self) -> str:
        if self.titles:
            return "; ".join(self.titles)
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


def gather(results: Sequence[Reportable], titles: Sequence[str] = ()) -> Contents:
    """`titles` has a name for each result, or is empty."""
    contents = Contents(results, titles=titles)
    short = naming.short_sources(result.source for result in results if isinstance(result, OfSet))
    tests_of = []
    for result, title in zip(results, titles or [""] * len(results), strict=True):
        if isinstance(result, OfSet):
            result = replace(result, source=title or short[result.source])
        tests_of.append((result, _tests_of(result)))
        contents.tests += tests_of[-1][1]
    if not titles:
        _name(contents.tests)
    for (result, tests), title in zip(tests_of, titles, strict=False):
        _name(tests)
        for test in tests:
            if test.result is result:
                test.label = test.row = title
            elif len(results) > 1:
                test.label, test.row = f"{title}, {test.label}", f"{title}, {test.row}"
    labels = naming.numbered([test.label for test in contents.tests])
    for test, label in zip(contents.tests, labels, strict=True):
        test.label, test.row = label, test.row or label
    for result, tests in tests_of:
        _add_analyses(contents, result, tests)
    attacks = [attack for _, attack in contents.attacks]
    labels = naming.of_attacks([label for label, _ in contents.attacks], attacks)
    contents.attacks = list(zip(labels, attacks, strict=True))
    _name_origins(contents)
    _find_baselines(contents.tests)
    return contents


def _tests_of(result: Reportable) -> list[Test]:
    match result:
        case CompareResult():
            return [
                Test(
                    build,
                    code=build.code,
                    baseline=next(iter(result.builds.values())),
                    crosscheck=result.crosschecks.get(name),
                    under_default=result.under_default.get(name),
                    under_models=result.matrix.get(name, {}),
                )
                for name, build in result.builds.items()
            ]
        case CampaignResult():
            return [Test(case.check, "", case.expected, case.check.code) for case in result.cases]
        case CheckResult():
            return [Test(result, code=result.code)]
        case TvlaResult():
            return [Test(result)]
    return []


def _add_analyses(contents: Contents, result: Reportable, tests: Sequence[Test]) -> None:
    """A comparison's controls and attacks are named after its tests."""
    match result:
        case AttackResult():
            contents.attacks.append((result.source, result))
        case SnrResult():
            contents.snrs.append(result)
        case CompareResult():
            plain = next(iter(result.builds.values()))
            labels = dict(zip(result.builds, (test.label for test in tests), strict=True))
            is_alone = sum(isinstance(other, CompareResult) for other in contents.results) == 1
            for name, control in result.controls.items():
                label = name if is_alone else f"{name} of {tests[0].label}"
                contents.controls.append(
                    Test(control, label, EXPECTED_OF_CONTROL.get(name), plain.code)
                )
            for name, attack in result.attacks.items():
                modelled = replace(attack, leakage_model=plain.model)
                contents.attacks.append((labels.get(name, name), modelled))


def _name(tests: Sequence[Test]) -> None:
    checks = {test: test.result for test in tests if isinstance(test.result, CheckResult)}
    for test, name in zip(checks, naming.of_checks(list(checks.values())), strict=True):
        test.label, test.row = name
    sets = {test: test.result for test in tests if isinstance(test.result, TvlaResult)}
    for test, label in zip(sets, naming.of_sets(list(sets.values())), strict=True):
        test.label = label


def _name_origins(contents: Contents) -> None:
    """Where simulated and measured results stand together, each says which it is."""

    def named(label: str, result: wording.Analysed) -> str:
        return f"{label} ({wording.origin(result).replace('unknown', 'origin unknown')})"

    if len(set(map(wording.origin, contents.analysed))) > 1:
        for test in (*contents.tests, *contents.controls):
            test.label = named(test.label, test.result)
        contents.attacks = [(named(label, attack), attack) for label, attack in contents.attacks]


def _find_baselines(tests: list[Test]) -> None:
    """Ibex with a leakage extension is measured against Ibex, and another core against itself."""

    def kind(check: CheckResult) -> tuple[object, ...]:
        return (
            check.kernel,
            check.shares,
            check.ext,
            wording.is_on_another_core(check) and check.core,
        )

    checks = [(test, test.check) for test in tests if test.check is not None]
    plain = {kind(check): check for _, check in checks[::-1] if check.build == "plain"}
    for test, check in checks:
        if test.baseline is None:
            test.baseline = plain.get(kind(check))
