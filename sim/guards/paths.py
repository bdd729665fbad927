"""The other paths of code that branches on randomness, each as a target of its own."""

from collections.abc import Collection, Iterator
from itertools import cycle

from leaklab._errors import InputError
from leaklab._results.caveats import Caveat, CaveatKind
from leaklab.sim.coverage import branch_lines
from leaklab.sim.guards.guide import Decision, Route
from leaklab.sim.target import Target, target_along

Path = tuple[Decision, ...]

# With the first two, each visit to a branch goes the other way once. The last rejects twice.
_DETOURS = ((True, False), (False, True), (True, True, False))
_MOST_PATHS = 64


class OtherPaths:
    def __init__(self, target: Target) -> None:
        self._target = target
        self.tested: list[Path] = [target.path]
        self.gap: str | None = None
        """Which way could not be tested."""

    def __iter__(self) -> Iterator[Target]:
        first, covers_each_visit = self._target.path, True
        if not first:
            return
        usual = tuple({decision.site: decision for decision in first}.values())
        for detours in _DETOURS:
            route = Route((), usual, detours)
            try:
                other = target_along(self._target, route)
            except InputError:  # so many rejections may well overrun a buffer of randomness
                other = None
            if len(detours) == 2:
                covers_each_visit &= other is not None and _follows(other, route)
            if other and other.path not in self.tested:
                self.tested.append(other.path)
                yield other
        singles = [] if covers_each_visit else list(_forks(first))
        while start := singles.pop(0) if singles else self._to_a_new_way():
            if self._is_taken(start):
                continue
            if len(self.tested) == _MOST_PATHS:
                self._give_up(start, f"there are more than {_MOST_PATHS} paths to test")
                return
            other = self._along(Route(start, usual))
            if other.path[: len(start)] != start:
                self._give_up(start, "the randomness that leads there is too hard to find")
                return
            self.tested.append(other.path)
            yield other

    def _along(self, route: Route) -> Target:
        try:
            return target_along(self._target, route)
        except InputError as error:
            place = self._places(route.start[-1:])
            raise InputError(f"When the branch at {place} goes the other way: {error}") from None

    def _to_a_new_way(self) -> Path | None:
        seen = {decision for path in self.tested for decision in path}
        new = (start for path in self.tested for start in _forks(path, seen))
        return next(new, None)

    def _is_taken(self, start: Path) -> bool:
        return any(path[: len(start)] == start for path in self.tested)

    def _give_up(self, start: Path, why: str) -> None:
        self.gap = (
            f"The branch on randomness at {self._places(start[-1:])} was not tested both ways: "
            f"{why}. Test a smaller part, or take the randomness straight from the lab's generator."
        )

    @property
    def are_all(self) -> bool:
        """Whether the code has no paths but those tested, unlike any loop that rejects."""
        return all(self._is_taken(start) for path in self.tested for start in _forks(path))

    def _places(self, decisions: Path) -> str:
        return branch_lines(self._target.image, decisions)

    def caveats(self) -> Iterator[Caveat]:
        if len(self.tested) > 1:
            which = "all that there are"
            if not self.are_all:
                which = "on which each such branch goes both ways, but not in every combination"
            text = f"The other ways were examined too: {len(self.tested)} paths in all, {which}."
            yield Caveat(kind=CaveatKind.RANDOM_PATHS, text=text)


def _forks(path: Path, seen: Collection[Decision] = ()) -> Iterator[Path]:
    """The starts of the paths that leave this one, by a way that was not `seen`."""
    return ((*path[:n], step.other) for n, step in enumerate(path) if step.other not in seen)


def _follows(target: Target, route: Route) -> bool:
    """Whether it went to the end, and made every detour."""
    for usual in route.usual:
        ways = (decision != usual for decision in target.path if decision.site == usual.site)
        if any(way != wanted for way, wanted in zip(ways, cycle(route.detours))):
            return False
    return target.circuit is not None
