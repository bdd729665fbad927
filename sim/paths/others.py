"""The other paths of code that branches on randomness, each as a target of its own."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import cycle, islice

from leaklab._errors import InputError
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab.kernels.compile.image import Image
from leaklab.sim.coverage import branch_lines
from leaklab.sim.paths.guide import Decision, Route, Site
from leaklab.sim.target import Target, target_along

Path = tuple[Decision, ...]

# Between them, each visit to a branch goes the other way once.
_ALTERNATING = ((True, False), (False, True))
_TWICE, _OFTEN = (True, True, False), (*[True] * 16, False)
_MOST_PATHS, _MOST_WITHOUT_SHARES = 64, 16
_BY_CHANCE, _SPARE_CYCLES = 4, 20_000
_REMEDY = "Test a smaller part, or fix that randomness for the test."


class OtherPaths:
    def __init__(self, target: Target, note: Callable[[Image], None] = lambda _: None) -> None:
        self._target, self._route, self._note = target, Route.usual_on(target.path), note
        self._moves_shares = False
        """Whether the paths differ in how often they handle shares."""
        self.tested: list[Path] = [target.path]
        self.may_give_up: Path | None = None
        """It has so many rejections that right code may end there with an error."""
        self.gap: str | None = None
        """Which way had to be tested, and could not be."""

    def __iter__(self) -> Iterator[Target]:
        if not self._target.path:
            return
        covers_each_visit = True
        for detours in (*_ALTERNATING, _TWICE, _OFTEN):
            repeats = detours is not _OFTEN or self._moves_shares
            route = replace(self._route, detours=detours, repeats=repeats)
            other = self._along(route)
            if detours in _ALTERNATING:
                covers_each_visit &= other is not None and _follows(other, route)
            if other and other.path not in self.tested:
                self.may_give_up = None if repeats else other.path
                yield self._noted(other)
        if not covers_each_visit:
            yield from self._from(_forks(self._target.path), is_needed=True)
        yield from self._from(self._new(lambda step: (step.site, step.way)), is_needed=True)
        yield from self._from(self._new(lambda step: step), is_needed=self._moves_shares)
        yield from self._combinations()

    def _combinations(self) -> Iterator[Target]:
        """One way may spoil a mask only together with another. Short code gets more of these."""
        loops = _loops(self.tested)
        forks = (  # `tested` grows meanwhile
            replace(self._route, start=start)
            for path in self.tested
            for start in _forks(path)
            if start[-1].site not in loops and not self._is_taken(start)
        )
        by_chance = (Route(seed=seed) for seed in range(_BY_CHANCE) if not self.are_all)
        for routes in (forks, by_chance):
            most = min(_MOST_WITHOUT_SHARES, 1 + _SPARE_CYCLES // len(self._target.timeline))
            for route in islice(routes, most):
                if (other := self._along(route)) and other.path not in self.tested:
                    yield self._noted(other)

    def _along(self, route: Route) -> Target | None:
        try:
            return target_along(self._target, route)
        except InputError:  # many rejections may well overrun a buffer of randomness
            return None

    def _from(self, starts: Iterable[Path], *, is_needed: bool) -> Iterator[Target]:
        for start in (start for start in starts if not self._is_taken(start)):
            where = branch_lines(self._target.image, start[-1:])
            why = f"there are more than {_MOST_PATHS} paths to test"
            if len(self.tested) < (_MOST_PATHS if is_needed else _MOST_WITHOUT_SHARES):
                try:
                    other = target_along(self._target, replace(self._route, start=start))
                except InputError as error:
                    if not is_needed:
                        return
                    message = f"When the branch at {where} goes the other way: {error}"
                    raise InputError(message) from None
                if other.path[: len(start)] == start:
                    yield self._noted(other)
                    continue
                why = "the randomness that leads there is too hard to find"
            if is_needed:
                self.gap = f"The branch at {where} was not tested both ways: {why}. {_REMEDY}"
            return

    def _noted(self, other: Target) -> Target:
        self.tested.append(other.path)
        self._note(other.image)
        if _steering_bits(other) - _steering_bits(self._target):
            self.gap = (
                "A declassified value steers the code on only some of the paths that the "
                "randomness chooses, and only one of its outcomes was tested. Fix that randomness "
                "for the test, or give it the role secret and declassify the condition."
            )
        self._moves_shares |= _work_on_shares(other) != _work_on_shares(self._target)
        return other

    def _new(self, kind: Callable[[Decision], Hashable]) -> Iterator[Path]:
        """Starts that end in a kind of decision which no path has made so far."""
        for path in self.tested:  # it grows meanwhile
            seen = {kind(step) for other in self.tested for step in other}
            for start in _forks(path):
                if kind(start[-1]) not in seen:
                    yield start
                    seen |= set(map(kind, self.tested[-1]))

    def _is_taken(self, start: Path) -> bool:
        return any(path[: len(start)] == start for path in self.tested)

    @property
    def are_all(self) -> bool:
        """Whether the code has no paths but those tested, unlike any loop that rejects."""
        return all(self._is_taken(start) for path in self.tested for start in _forks(path))

    def caveats(self) -> Iterator[Caveat]:
        if len(self.tested) > 1 and not self.gap:
            which = "all that there are"
            if not self.are_all:
                which = "on which each such branch goes both ways, but not in every combination"
            text = f"The other ways were examined too: {len(self.tested)} paths in all, {which}."
            yield Caveat(kind=CaveatKind.RANDOM_PATHS, text=text)


def _forks(path: Path) -> Iterator[Path]:
    """The starts of the paths that leave this one."""
    return ((*path[:number], step.other) for number, step in enumerate(path))


def _loops(paths: list[Path]) -> set[Site]:
    """The branches that some paths visit again and again, and others less often."""
    visits = [Counter(step.site for step in path) for path in paths]
    counts = {site: {seen[site] for seen in visits} for seen in visits for site in seen}
    return {site for site, found in counts.items() if len(found - {0}) > 1}


def _steering_bits(target: Target) -> Counter[tuple[int, int]]:
    found = target.image.substitution
    return Counter((pc, place) for pc, _, place in (found.outcome if found else ()))


def _work_on_shares(target: Target) -> Counter[int]:
    return Counter({pc: target.taint.executed[pc] for pc in target.taint.handling_shares})


def _follows(target: Target, route: Route) -> bool:
    """Whether it went to the end, and made every detour that it came to."""
    for site, usual in route.usual.items():
        ways = (step.way != usual for step in target.path if step.site == site)
        if any(way != wanted for way, wanted in zip(ways, cycle(route.detours))):
            return False
    return target.specialised is not None
