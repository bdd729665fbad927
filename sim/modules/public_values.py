"""Narrow public inputs, such as a mode, may steer. Then each of their values is judged alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import TypeVar

from leaklab._results.caveats import Caveat, CaveatKind
from leaklab._results.proofs import ProofResult
from leaklab._results.simulation import CheckResult
from leaklab.sim.checking.cases import with_weakest_proof
from leaklab.sim.modules.target import ModuleSimulation
from leaklab.sim.modules.testbench import SteeredError
from leaklab.sim.public_values import Values, spelt

_Judged = TypeVar("_Judged", CheckResult, ProofResult)

_MOST_BITS = 6


def at_each_value(
    simulation: ModuleSimulation, judge: Callable[[ModuleSimulation], _Judged]
) -> _Judged:
    """All values at once, if that works. A symbol closes no gate, and answers no handshake."""
    cases = list(_cases(simulation))
    try:
        result = judge(simulation)
        if result or not (cases[0] and simulation.model.glitches):
            return result
    except SteeredError:
        if not cases[0]:
            raise
    results: list[_Judged] = []
    for values in cases:
        found = judge(simulation.holding(values))
        if found.verdict == "leak":
            leaks = tuple(replace(leak, public_inputs=spelt(values)) for leak in found.leaks)
            return replace(found, leaks=leaks)
        results.append(found)
    shown: int = next((number for number, passes in enumerate(results) if not passes), 0)
    text = (
        f"Each of the {len(cases)} values of the public {' and '.join(cases[0])} was judged on its "
        f"own. The figures are for {spelt(cases[shown])}."
    )
    caveats = (*results[shown].caveats, Caveat(kind=CaveatKind.CASES, text=text))
    result = replace(results[shown], caveats=caveats)
    return with_weakest_proof(result, results) if result else result


def _cases(simulation: ModuleSimulation) -> Iterator[Values]:
    wiring, widths = simulation.wiring, dict[str, int]()
    free = [wiring[argument.name] for argument in wiring.kernel.inputs if argument.is_free]
    for public in sorted(free, key=lambda public: public.value_bits):
        if sum(widths.values()) + public.value_bits <= _MOST_BITS:
            widths[public.name] = public.value_bits
    for numbers in product(*(range(1 << width) for width in widths.values())):
        yield {name: bytes([number]) for name, number in zip(widths, numbers, strict=True)}
