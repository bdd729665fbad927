"""What a test of some targets leaves out, and where a build's name promises more than is run."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from leaklab._results.caveats import Caveat, CaveatKind
from leaklab.kernels.builds import PLAIN, Build
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.taint import CUSTOM_UNIT, TaintRecord
from leaklab.kernels.execution.unreached import unreached
from leaklab.kernels.manifest.kernel import Argument, Kernel
from leaklab.sim.cores.compute_test import lingering_rows
from leaklab.sim.paths.guide import Decision
from leaklab.sim.target import Target

NO_REFERENCE = Caveat(
    kind=CaveatKind.NO_REFERENCE,
    text="The manifest gives no reference, so the lab checked only that equal inputs give equal "
    "outputs.",
)

_SPELT_BYTES = 4


def of_build(image: Image, build: Build) -> Iterator[Caveat]:
    if build.name != PLAIN.name and image.plain is None:
        yield Caveat(
            kind=CaveatKind.AS_WRITTEN,
            text="The kernel runs as written: it has sec.* code or a fence, is prebuilt or says "
            "'rewrite = false'.",
        )


def of_held_secrets(kernel: Kernel) -> Iterator[Caveat]:
    if held := [
        argument.name for argument in kernel.inputs if argument.role == "secret" and argument.held
    ]:
        yield Caveat(
            kind=CaveatKind.HELD_INPUT,
            text=f"Every trace had the same value of the secret {' and '.join(held)}. Leakage of "
            "that alone cannot show, and other values may leak where this one does not.",
        )


def of_replaced_example(kernel: Kernel) -> Iterator[Caveat]:
    """Only the example's inputs belong together, as a key and a ciphertext that it accepts."""
    exemplary = [argument for argument in kernel.inputs if argument.example]
    replaced = [found.name for found in exemplary if found.held not in (None, found.example)]
    varying = [found.name for found in exemplary if found.held is None]
    if replaced and varying:
        yield Caveat(
            kind=CaveatKind.REPLACED_EXAMPLE,
            text=f"No class has the {' and '.join(varying)} that would go with this "
            f"{' and '.join(replaced)}. So what only matching inputs do, such as accepting a "
            "ciphertext, was in no trace. The manifest's own example has that.",
        )


def held_inputs(kernel: Kernel) -> tuple[str, ...]:
    return tuple(found.name for found in kernel.inputs if found.held and not found.is_free)


def call_of(kernel: Kernel) -> tuple[str, ...]:
    def described(argument: Argument) -> Iterator[str]:
        name, held = argument.name, argument.held
        if argument.integer is not None:
            yield f"{name}={argument.integer}"
            return
        yield from (f"{argument.role} {name}", f"{name} of {argument.size:,} bytes")
        if held and not argument.is_free:
            short = f"{name} with hash {hashlib.sha256(held).hexdigest()[:8]}"
            yield short if held[_SPELT_BYTES:] else f"{name}={held.hex()}"

    return f"entry {kernel.entry}", *(
        text for found in kernel.arguments for text in described(found)
    )


def of_target(target: Target) -> Iterator[Caveat]:
    image = target.image
    yield from of_build(image, target.build)
    if target.fallback:
        yield Caveat(kind=CaveatKind.FALLBACK, text=target.fallback)
    if target.path:
        yield Caveat(
            kind=CaveatKind.RANDOM_PATHS,
            text=f"The code branches on randomness at {branch_lines(image, target.path)}. All "
            "traces take one path, and their randomness is uniform among all that leads along it.",
        )
    if len(target.tested) < len(target.triggered):
        ends = target.triggered.pc[target.tested[[0, -1]]].tolist()
        places = image.locate(ends)
        start, stop = ("the harness" if pc in image.harness else places[pc].source for pc in ends)
        chosen = "between the markers" if image.cycles is None else "that --cycles chose"
        yield Caveat(
            kind=CaveatKind.NARROWED,
            text=f"Only {len(target.tested):,} of {len(target.triggered):,} cycles were tested, "
            f"for power and timing: those {chosen}, from {start} to {stop}.",
        )
    if image.moved and (lines := lines_of(image, _run_outside_the_markers(target))):
        yield Caveat(
            kind=CaveatKind.MOVED_CODE,
            text=f"The compiler moved work on shares from {', '.join(lines[:5])} out of the "
            "markers. It was tested with them.",
        )


def _run_outside_the_markers(target: Target) -> frozenset[int]:
    as_marked, outside = target.image.with_moved(()), set()
    for timeline, _ in target.executions():
        triggered = timeline.triggered()
        outside |= set(triggered.executed) - set(
            triggered.pc[as_marked.marked_cycles(triggered)].tolist()
        )
    return target.image.moved & outside


def unreached_lines(image: Image, taints: Sequence[TaintRecord]) -> tuple[str, ...]:
    return lines_of(image, set(unreached(image, taints)))


def branch_lines(image: Image, decisions: Iterable[Decision]) -> str:
    """What `harden` tests has no lines, so there they are functions."""
    places = image.locate(sorted({decision.pc for decision in decisions})).values()
    names = (
        image.label_before(place.pc) if place.source.endswith(":0") else place.source
        for place in places
    )
    return ", ".join(list(dict.fromkeys(names))[:5])


def left_behind(image: Image, taints: Sequence[TaintRecord]) -> tuple[str, ...]:
    """By the path that leaves the most."""
    places = max((taint.left_behind for taint in taints), key=len, default=())
    rows = lingering_rows(image.core)
    lingers = any(taint.last_on_shares.get(row) for taint in taints for row in rows)
    return (*places, CUSTOM_UNIT) if lingers and CUSTOM_UNIT not in places else places


def lines_of(image: Image, pcs: Iterable[int]) -> tuple[str, ...]:
    """A library's lines are not the user's to look at, so its functions stand for them."""
    places = image.locate(pcs).values()
    lines = {place.source.rpartition(":") for place in places if place.is_own}
    own = map("".join, sorted(lines, key=lambda line: (line[0], int(line[2]))))
    return *own, *sorted({place.function for place in places if not place.is_own})
