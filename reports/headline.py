"""What a report says first."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from leaklab._results.analysis import SnrResult
from leaklab._results.attacks import AttackResult
from leaklab._results.base import Verdict
from leaklab.reports import attack_wording, findings, matrix, wording
from leaklab.reports.contents import Contents, Test
from leaklab.reports.findings import INVALID, LEAK, LIMITED, NAMED, NEUTRAL, QUIET, names


class Statement(NamedTuple):
    status: str
    text: str
    detail: str = ""


def headline(contents: Contents) -> list[Statement]:
    cases = [test for test in contents.tests if test.expected]
    found = [*([_of_campaign(cases)] if cases else ()), *_of_tests(contents.tests)]
    found += _of_all_models(contents.tests)
    builds = {test.check.build for test in contents.tests if test.check is not None}
    for label, attack in contents.attacks:
        statement = _of_attack(label, attack)
        # Beside its build's verdict, an attack that got nothing is no news.
        found += [statement] if statement.status == LEAK or attack.source not in builds else []
    return found + list(map(_of_snr, contents.snrs))


def _of_attack(label: str, attack: AttackResult) -> Statement:
    parts = len(attack.parts)
    clear = sum(part.above_noise for part in attack.parts)
    if attack.key_correct:
        status, outcome = LEAK, "recovered the key"
    elif attack_wording.parts_recovered(attack):
        status, outcome = LEAK, "recovered part of the key"
    elif attack.known_key is None and 4 * clear > parts:  # noise lifts one part in a hundred
        status, outcome = LEAK, "found guesses above noise"
    else:
        status = NEUTRAL
        outcome = "guessed a key" if attack.key_correct is None else "did not recover the key"
    detail = (
        f"Its best guess at the {attack_wording.key_name(attack)} is "
        f"{attack_wording.key_text(attack)}. {attack_wording.conclusion(attack)} "
        f"{attack_wording.above_noise(attack)} noise."
    )
    return Statement(status, f"{attack_wording.method(attack)} on {label} {outcome}.", detail)


def _of_snr(result: SnrResult) -> Statement:
    above = sum(peak.snr > peak.threshold for peak in result.peaks)
    text = f"{above} of {len(result.peaks)} bytes of the {result.target} show above noise."
    traces = wording.traces_of(result.traces, wording.origin(result))
    detail = f"The largest SNR in {result.source} is {result.max_snr:.3g}, from {traces}."
    return Statement(LEAK if above else NEUTRAL, text, detail)


def _listed(texts: Sequence[str]) -> str:
    return "; ".join(texts[:NAMED]) + (" and more" if texts[NAMED:] else "")


def _of_campaign(tests: Sequence[Test]) -> Statement:
    if surprises := [test.label for test in tests if test.is_surprise]:
        text = f"{len(surprises):,} of {len(tests):,} verdicts are not the expected one."
        return Statement(LEAK, text, f"Unexpected: {_listed(surprises)}.")
    return Statement(
        NEUTRAL, f"Every verdict is the expected one, in {wording.counted(len(tests), 'test')}."
    )


def _of_tests(tests: Sequence[Test]) -> Iterator[Statement]:
    def having(status: str) -> list[Test]:
        return [test for test in tests if findings.status(test) == status]

    if leaking := [test for test in having(LEAK) if not test.found_only_by]:
        text = f"{names(leaking)} leak{'s' if len(leaking) == 1 else ''}."
        if not findings.fit_a_sentence(leaking):  # a count must include those of the next sentence
            text = f"{names(leaking := having(LEAK))} leak."
        yield Statement(LEAK, text, _where(leaking))
    for finder in dict.fromkeys(filter(None, (test.found_only_by for test in tests))):
        missed = [test for test in tests if test.found_only_by == finder]
        starts = (f" Start at {leak.source}." for leak in missed[0].leaks[: len(missed) == 1])
        detail = f"The t-test did not.{''.join(starts)}"
        yield Statement(LEAK, f"{finder.capitalize()} found a leak in {names(missed)}.", detail)
    if invalid := having(INVALID):
        reasons = list(dict.fromkeys(test.result.reason or "" for test in invalid))
        text = f"No answer for {names(invalid)}: the test is invalid."
        yield Statement(INVALID, text, " ".join(reasons[:2]))
    if limited := having(LIMITED):
        reasons = list(dict.fromkeys(text for test in limited for text in findings.limits(test)))
        fits = findings.fit_a_sentence(limited)
        text = (
            f"Only a limited test of {names(limited)}."
            if fits
            else f"{names(limited)} are limited."
        )
        yield Statement(LIMITED, text, f"No leak was detected, but: {_listed(reasons)}.")
    if quiet := having(QUIET):
        models = {wording.model_of(test.result) for test in quiet}
        under = f" under the {model} model" if len(models) == 1 and (model := models.pop()) else ""
        sentences = _cheapest(quiet)
        if undecided := list(filter(findings.is_undecided, quiet)):
            sentences.append(f"The prover could not decide {names(undecided)}.")
        if copies := [test for test in quiet if test.check is not None and test.check.rewritten]:
            sentences.append(f"For {names(copies)}, the lab has rewritten the code.")
        yield Statement(
            QUIET, f"No leak was detected in {names(quiet)}{under}.", " ".join(sentences)
        )
    yield from _under_default([*quiet, *limited])


def _under_default(passed: Sequence[Test]) -> Iterator[Statement]:
    checks = {test: test.under_default for test in passed if test.under_default is not None}
    leaks = {test: check.model for test, check in checks.items() if check.verdict is Verdict.LEAK}
    for model in dict.fromkeys(leaks.values()):
        leaking = [test for test in leaks if leaks[test] == model]
        verb = "leaks" if len(leaking) == 1 else "leak"
        yield Statement(
            LEAK,
            f"{names(leaking)} still {verb} under {model}, which check uses by default.",
            "Such a build is not safe to ship until harden has repaired it.",
        )


class _Claim(NamedTuple):
    models: tuple[str, ...]
    only_tested: tuple[str, ...]
    conditions: tuple[str, ...]
    status: str


def _of_all_models(tests: Sequence[Test]) -> Iterator[Statement]:
    """For the builds that pass under each of a comparison's `--models`."""
    alike: dict[_Claim, list[Test]] = {}
    for test in (t for t in tests if t.under_models and matrix.passes_all(t.under_models)):
        row, limits = test.under_models, findings.narrowing(test)
        tested = tuple(model for model, found in row.items() if not found.is_proved)
        conditions = [*limits, *findings.provisos(test)]
        if any(found.assumes_ideal_masks for found in row.values()):
            conditions.append("if the memory masks are ideal")
        claim = _Claim(tuple(row), tested, tuple(conditions), LIMITED if limits else QUIET)
        alike.setdefault(claim, []).append(test)
    for claim, group in alike.items():
        verbs = ("passes", "pass") if claim.only_tested else ("is proved", "are proved")
        under = f"{verbs[len(group) > 1]} under {findings.joined(claim.models)} at order 1"
        but = f" ({'; '.join(claim.conditions)})" if claim.conditions else ""
        unproved = claim.only_tested and f"Only tested under {findings.joined(claim.only_tested)}."
        yield Statement(claim.status, f"{names(group)} {under}{but}.", unproved or "")


def _where(leaking: Sequence[Test]) -> str:
    if len(leaking) == 1:
        starts = [f"Start at {leak.source}." for leak in leaking[0].leaks[:1]]
        return " ".join([wording.conclusion(leaking[0].result), *starts])
    sentences = []
    if not findings.fit_a_sentence(leaking):
        sentences.append(f"They are {_listed([test.label for test in leaking])}.")
    if timed := [test for test in leaking if test.has_timing_leak]:
        sentences.append(f"Timing depends on a share in {names(timed)}.")
    return " ".join(sentences)


def _cheapest(quiet: Sequence[Test]) -> list[str]:
    """Only among builds of one kernel that had the same test."""
    checks = [
        (test.check, test) for test in quiet if test.check is not None and findings.ratios(test)[0]
    ]
    kinds = {(id(test.baseline), check.model, check.order, check.board) for check, test in checks}
    if len(kinds) != 1 or len(checks) < len(quiet) or any(c.build == "plain" for c, _ in checks):
        return []
    fastest = min(checks, key=lambda pair: pair[0].cycles)[1]
    return [f"{'Fastest' if len(checks) > 1 else 'Its cost'}: {_cost(fastest)}."] + [
        f"On unmodified Ibex: {_cost(test)}."
        for check, test in checks
        if check.core == "base" and not check.ext and test is not fastest
    ]


def _cost(test: Test) -> str:
    cycles, _, area = findings.ratios(test)
    on = f" and {area:.2f} times the area" if area and area != 1 else ""
    return f"{test.label}, at {cycles or 1:.2f} times the cycles of plain{on}"
