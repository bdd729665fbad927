"""Short names for results that stand side by side. Each says what sets its result apart."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple, TypeVar

from leaklab._results.analysis import TvlaResult
from leaklab._results.attacks import AttackResult, CpaResult
from leaklab._results.judged import OfTraces
from leaklab._results.proofs import ProofVerdict
from leaklab._results.simulation import CheckResult
from leaklab.reports import wording

_T = TypeVar("_T")
_Traits = Sequence[Callable[[_T], str]]

BETWEEN_SETS = " against "

_OF_THE_KERNEL: _Traits[CheckResult] = (
    lambda check: check.kernel,
    lambda check: wording.counted(check.shares, "share"),
)
_OF_THE_CORE: _Traits[CheckResult] = (
    lambda check: f"on {check.core}" if wording.is_on_another_core(check) else "",
    lambda check: check.ext or "no compute extension",
)
_OF_THE_COLUMN: _Traits[CheckResult] = (
    lambda check: f"{check.board} board" if check.board else check.model,
    lambda check: f"order {check.order}",
)
_OF_THE_STATISTICS: _Traits[OfTraces] = (
    lambda test: f"order {test.order}",
    lambda test: f"pairs within {test.window}" if test.window else "",
    lambda test: "chi-squared" if "chi-squared" in test.statistics else "",
    lambda test: test.design,
    lambda test: wording.counted(test.traces, "trace"),
)
_OF_A_CHECK: _Traits[CheckResult] = (
    lambda check: f"noise {check.noise:g}",
    lambda check: f"{check.delays or 'no'} delays",
    lambda check: ", ".join(f"{group} x{weight}" for group, weight in check.weights.items()),
    lambda check: "cycles " + ", ".join(f"{start}:{stop}" for start, stop in check.tested_cycles),
    *_OF_THE_STATISTICS,
    lambda check: wording.counted(check.fixed_inputs, "fixed input"),
    lambda check: f"{check.engine} engine",
    lambda check: "no proof" if check.proof is ProofVerdict.NOT_RUN else "",
    lambda check: f"seed {check.seed}",
)
_OF_A_SET: _Traits[TvlaResult] = (
    *_OF_THE_STATISTICS,
    lambda test: f"samples {test.first_sample}:{test.first_sample + test.samples}",
    lambda test: test.backend,
)
_OF_AN_ATTACK: _Traits[AttackResult] = (
    lambda attack: attack.target,
    lambda attack: f"{attack.model} model" if isinstance(attack, CpaResult) else "templates",
    lambda attack: f"order {attack.order if isinstance(attack, CpaResult) else 1}",
    lambda attack: f"samples {attack.first_sample}:{attack.first_sample + attack.samples}",
    lambda attack: wording.counted(attack.traces, "trace"),
)


class Name(NamedTuple):
    label: str
    row: str
    """Without the model and the order, which head the columns of the matrix."""


def short_paths(paths: Iterable[str]) -> dict[str, str]:
    """The end of each path, with as many folders as tell it from the others.

    >>> list(short_paths(["/lab/day1/fixed.npy", "/lab/day2/fixed.npy", "/lab/a.h5"]).values())
    ['day1/fixed.npy', 'day2/fixed.npy', 'a.h5']
    """
    parts = {path: PurePath(path).parts for path in paths}

    def shortened(path: str, own: tuple[str, ...]) -> str:
        others = set(parts.values()) - {own}
        ends = (own[-length:] for length in range(1, len(own)))
        unique = (end for end in ends if all(other[-len(end) :] != end for other in others))
        return next((str(PurePath(*end)) for end in unique), path)

    return {path: shortened(path, own) for path, own in parts.items()}


def short_sources(sources: Iterable[str]) -> dict[str, str]:
    """Likewise for what an analysis read, which may be two sets."""
    sets = {source: source.split(BETWEEN_SETS) for source in sources}
    short = short_paths(path for paths in sets.values() for path in paths)
    return {source: BETWEEN_SETS.join(map(short.__getitem__, sets[source])) for source in sets}


def versions(texts: Sequence[Mapping[str, str]]) -> list[int]:
    """Numbers sets of lines from 0. Two share a number only if no line of theirs differs."""
    known: list[dict[str, str]] = []
    numbers = []
    for lines in texts:
        fitting = (
            number
            for number, version in enumerate(known)
            if all(version.get(place, text) == text for place, text in lines.items())
        )
        numbers.append(number := next(fitting, len(known)))
        if number == len(known):
            known.append({})
        known[number].update(lines)
    return numbers


def of_checks(checks: Sequence[CheckResult]) -> list[Name]:
    """By the build, and by whatever else tells them apart."""
    built = _joined(
        _telling(_OF_THE_KERNEL, checks),
        [check.build for check in checks],
        _telling(_OF_THE_CORE, checks),
    )
    rows = _joined(built, _among_namesakes(built, checks, _of_the_code))
    labels = _joined(rows, _telling(_OF_THE_COLUMN, checks))
    further = _among_namesakes(labels, checks, lambda group: _telling(_OF_A_CHECK, group))
    return list(map(Name, _joined(labels, further), _joined(rows, further)))


def of_sets(tests: Sequence[TvlaResult]) -> list[str]:
    names = [test.source for test in tests]
    return _joined(names, _among_namesakes(names, tests, lambda group: _telling(_OF_A_SET, group)))


def of_attacks(names: Sequence[str], attacks: Sequence[AttackResult]) -> list[str]:
    further = _among_namesakes(names, attacks, lambda group: _telling(_OF_AN_ATTACK, group))
    return numbered(_joined(names, further))


def numbered(names: Sequence[str]) -> list[str]:
    """For results that nothing tells apart but their place."""
    totals, seen, found = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        found.append(f"{name} ({seen[name]})" if totals[name] > 1 else name)
    return found


def _of_the_code(checks: Sequence[CheckResult]) -> list[str]:
    """For one build of one kernel, such as before and after an edit, or on other inputs."""
    manifests = (check.platform.manifest if check.platform else None for check in checks)
    folders = [(manifest or "").removesuffix("/kernel.toml") for manifest in manifests]
    short = short_paths(folders)
    names = _telling([short.__getitem__], folders)

    def edits(group: Sequence[CheckResult]) -> list[str]:
        codes = (check.code for check in group)
        found = versions([{**code.lines, **code.digests} if code else {} for code in codes])
        return _telling([lambda number: f"source version {number + 1}"], found)

    def calls(group: Sequence[CheckResult]) -> list[str]:
        each = [check.platform.call if check.platform else () for check in group]
        common = set.intersection(*map(set, filter(None, each))) if any(each) else set()
        return [", ".join(text for text in call if text not in common) for call in each]

    def binaries(group: Sequence[CheckResult]) -> list[str]:
        if len({check.cycles for check in group}) >= len({check.elf_sha256 for check in group}) > 1:
            return [wording.counted(check.cycles, "cycle") for check in group]
        return _telling([lambda check: f"code {check.elf_sha256[:8]}"], group)

    for describe in (edits, calls, binaries):
        names = _joined(names, _among_namesakes(names, checks, describe))
    return names


def _telling(traits: _Traits[_T], among: Sequence[_T]) -> list[str]:
    """For each, the traits in which they are not all alike."""
    described = ([trait(member) for member in among] for trait in traits)
    return _joined([""] * len(among), *(words for words in described if len(set(words)) > 1))


def _among_namesakes(
    names: Sequence[Hashable], members: Sequence[_T], describe: Callable[[Sequence[_T]], list[str]]
) -> list[str]:
    places: dict[Hashable, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    words: dict[int, str] = {}
    for group in places.values():
        words.update(zip(group, describe([members[place] for place in group]), strict=True))
    return [words[place] for place in range(len(members))]


def _joined(*columns: Sequence[str]) -> list[str]:
    return [", ".join(filter(None, words)) for words in zip(*columns, strict=True)]
