"""Under which conditions a report's results hold, and what they leave untested."""

from collections.abc import Iterable, Iterator, Sequence

from leaklab._results.analysis import SnrResult
from leaklab._results.attacks import AttackResult
from leaklab._results.caveats import CaveatKind
from leaklab._results.proofs import ProofVerdict
from leaklab.reports import wording
from leaklab.reports.contents import Contents, Test
from leaklab.reports.findings import NAMED, coverage, names

_WEAKEST_FIRST = ("values", "overwrite", "datapath", "gates", "glitch")
_OUTSIDE_THE_MODEL = {
    "overwrite": "Buses and logic. The overwrite model counts exactly what the extension and "
    "flushing remove, so it flatters them: --model datapath and --model gates show what remains.",
    "values": "All that the processor adds: the values model sees each value on its own.",
    "datapath": "Logic between the buses, which --model gates adds.",
    "gates": "Glitches, which --model glitch adds.",
}


def strength(model: str) -> int:
    """A board, or a model of the user's own, comes last."""
    return (*_WEAKEST_FIRST, model).index(model)


def origins(contents: Contents) -> list[str]:
    return list(dict.fromkeys(map(wording.origin, contents.analysed)))


def _statistics(tests: Iterable[Test]) -> Iterable[str]:
    return dict.fromkeys(
        wording.scope(test.result.order, test.result.window, test.result.statistics, test.unit)
        for test in tests
    )


def stamp(tests: Sequence[Test]) -> str:
    """What a figure or table must say once it has left the page."""
    return "; ".join([wording.stamp([test.result for test in tests]), *_statistics(tests)])


def area_source(tests: Iterable[Test]) -> str:
    methods = dict.fromkeys(t.platform.area_method for t in tests if t.platform and t.platform.luts)
    quoted = f"LUTs are quoted from an earlier run of leaklab area: {'; '.join(methods)}."
    return quoted if methods else ""


def conditions(contents: Contents) -> str:
    models = dict.fromkeys(
        f"The {model} model counts {test.platform.model_description}."
        for test in contents.tests
        if test.platform and (model := wording.model_of(test.result))
    )
    boards = dict.fromkeys(
        f"They come from the {check.board} board."
        if check.simulated
        else f"Measured on the {check.board} board, and true of that FPGA and set-up."
        for test in contents.tests
        if (check := test.check) is not None and check.board
    )
    traces = wording.stamp(contents.analysed)
    if len(origins(contents)) == 1:  # which stands beside this
        traces = traces.partition("(n = ")[2].replace(")", " traces", 1)
    return " ".join([f"{'; '.join([traces, *_statistics(contents.tests)])}.", *boards, *models])


def not_tested(contents: Contents) -> list[str]:
    items = []
    analyses: list[AttackResult | SnrResult]
    analyses = [*(attack for _, attack in contents.attacks), *contents.snrs]
    strongest = [*map(_strongest_model, contents.tests), *map(wording.model_of, analyses)]
    models = dict.fromkeys(filter(None, strongest))
    if "simulated" in origins(contents):
        lacks = "glitches, coupling or analogue effects"
        if "glitch" in models:
            others = ", and glitches only under the glitch model" if len(models) > 1 else ""
            lacks = f"coupling or analogue effects{others}"
        items.append(f"A real chip. A simulation has no {lacks}.")
    if origins(contents) != ["simulated"]:
        items.append("Any other device, clock, probe or set-up than the one that gave the traces.")
    if "overwrite" in models and any(t.check is not None and t.check.gates for t in contents.tests):
        items.append("Logic and glitches, which --model gates and --model glitch add.")
    else:
        items += [_OUTSIDE_THE_MODEL[model] for model in models if model in _OUTSIDE_THE_MODEL]
    if contents.tests:
        items += _untested_statistics(contents.tests)
    for analysis in analyses:
        if (whole := analysis.set_samples or 0) > analysis.samples:
            items.append(
                f"{whole - analysis.samples:,} of the {whole:,} samples of {analysis.source}."
            )
    if contents.attacks:
        items.append("Other attacks. That one fails does not show that all would.")
    if contents.snrs:
        items.append("Other values, and leakage that leaves a sample's mean alone.")
    return items


def _strongest_model(test: Test) -> str | None:
    """A comparison also judges each build under further models."""
    further = [
        *test.under_models,
        *([] if test.under_default is None else [test.under_default.model]),
    ]
    own = wording.model_of(test.result)
    return own and max([own, *further], key=strength)


def _untested_statistics(tests: Sequence[Test]) -> Iterator[str]:
    lowest = min(test.result.order for test in tests)
    window = min(test.result.window for test in tests)
    pairs = (
        f"pairs over {window} {tests[0].unit}s apart" if window else f"pairs of {tests[0].unit}s"
    )
    some = (
        ", in some of the tests"
        if len({(t.result.order, t.result.window) for t in tests}) > 1
        else ""
    )
    yield f"Orders above {lowest}, and {pairs}{some}."
    if any(test.proof is None or test.proof.verdict is ProofVerdict.UNKNOWN for test in tests):
        yield "Other fixed inputs, and leaks too weak for this number of traces."
    held = (name for test in tests if test.platform for name in test.platform.held)
    if inputs := list(dict.fromkeys(held)):
        yield f"Other values of what was held: {wording.listed(inputs)}."
    unreached = (line for test in tests if test.check is not None for line in test.check.unreached)
    if lines := list(dict.fromkeys(unreached)):
        yield f"Code that may handle a share and never ran: {wording.listed(lines)}."
    checks = (test.check for test in tests if test.check is not None)
    if public := list(dict.fromkeys(text for c in checks for text in wording.declassified(c))):
        yield f"What is declassified, and all that follows from it: {'; '.join(public)}."
    partial = [test for test in tests if coverage(test)[0] < coverage(test)[1]]
    for test in partial[:NAMED]:
        tested, whole = coverage(test)
        yield f"{whole - tested:,} of the {whole:,} {test.unit}s of {test.label}."
    if partial[NAMED:]:
        yield f"Part of each trace in {wording.counted(len(partial) - NAMED, 'more test')}."


def notes(contents: Contents) -> Iterable[str]:
    """Each once. One that does not hold for all names the tests that it holds for."""
    holders: dict[str, list[Test]] = {}
    for test in contents.tests:
        varying = test.code and test.check is not None and not test.check.constant_time
        extra = ["Timing varies, so cycles are mapped to lines by one example."] if varying else []
        if test.check is not None and test.check.samples < test.check.cycles:
            extra.append("Cycles are counted from the first one that was tested.")
        extra += [
            f"{finding.source}: {finding.message}"
            for finding in (test.check.lint if test.check is not None else ())
        ]
        if test.check is not None and test.check.left_behind:
            extra.append(
                f"After the return, shares remain in {wording.listed(test.check.left_behind)}."
            )
        # The headline and the matrix have a comparison's verdicts under the default model.
        said = None if test.under_default is None else CaveatKind.DEFAULT_MODEL
        for note in (*(c.text for c in test.result.caveats if c.kind is not said), *extra):
            holders.setdefault(note, []).append(test)
    found = [
        note if len(tests) == len(contents.tests) else f"{names(tests)}: {note}"
        for note, tests in holders.items()
    ]
    others: list[AttackResult | SnrResult] = [
        *(attack for _, attack in contents.attacks),
        *contents.snrs,
    ]
    return dict.fromkeys([*found, *(note for other in others for note in other.notes)])
