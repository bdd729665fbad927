"""Each build's verdict under each model, and with each compute extension, in words."""

from collections.abc import Iterator, Mapping

from leaklab._results.base import Verdict
from leaklab._results.simulation import CompareResult, ModelVerdict
from leaklab.reports import diagnostics, findings
from leaklab.reports.contents import Test
from leaklab.reports.findings import INVALID, LEAK, LIMITED, QUIET

TITLE = "Each build under each model"
EXT_TITLE = "Each build with each compute extension"

_BRACKETS = (
    "A model in brackets is the one that was run: a proof holds under all that see less, and a "
    "leak under all that see more."
)
_TESTED = "What is tested showed no leak, and has no whole proof."
_IDEAL = "A star says that the proof takes the memory masks to be ideal."


def status(found: ModelVerdict) -> str:
    if found.verdict is Verdict.NO_LEAK_DETECTED:
        return QUIET if found.is_proved else LIMITED
    return LEAK if found.verdict is Verdict.LEAK else INVALID


def word(found: ModelVerdict) -> str:
    return {QUIET: "proved", LIMITED: "tested", LEAK: "leak", INVALID: "invalid"}[status(found)]


def cell(found: ModelVerdict) -> str:
    text = word(found) + ("*" if found.assumes_ideal_masks else "")
    return f"{text} ({found.follows_from})" if found.follows_from else text


def rows(result: CompareResult) -> list[list[str]]:
    """The first is the heading."""
    models = next(iter(result.matrix.values()))
    body = ([build, *map(cell, row.values())] for build, row in result.matrix.items())
    return [["Build", *models], *body]


def legend(result: CompareResult) -> list[str]:
    cells = [found for row in result.matrix.values() for found in row.values()]
    return ["All at first order.", *_notes(cells), *_extent(result)]


def _extent(result: CompareResult) -> list[str]:
    tests = [Test(check) for check in result.builds.values()]
    texts = (text for test in tests for text in findings.narrowing(test) + findings.provisos(test))
    limits = "; ".join(dict.fromkeys(texts))
    return [f"A pass has limits: {limits}."] if limits else []


def _notes(cells: list[ModelVerdict]) -> list[str]:
    return [*([_TESTED] if LIMITED in map(status, cells) else ()), *signs(cells)]


def signs(cells: list[ModelVerdict]) -> list[str]:
    sentences = {
        _BRACKETS: any(found.follows_from for found in cells),
        _IDEAL: any(found.assumes_ideal_masks for found in cells),
    }
    return [text for text, applies in sentences.items() if applies]


def ext_rows(result: CompareResult) -> list[list[str]]:
    body = (
        [build, *(f"{found.cycles or 0:,}, {cell(found)}" for found in row.values())]
        for build, row in result.by_ext.items()
    )
    return [["Build", *next(iter(result.by_ext.values()))], *body]


def ext_legend(result: CompareResult) -> str:
    model = next(iter(result.builds.values())).model
    notes = _notes([found for row in result.by_ext.values() for found in row.values()])
    return " ".join(
        [f"Cycles, and the verdict under {model} at first order.", *notes, *_extent(result)]
    )


def reasons(rows: Mapping[str, Mapping[str, ModelVerdict]]) -> Iterator[str]:
    """For each verdict that is no pass, and follows from no other."""
    for build, row in rows.items():
        for model, found in row.items():
            if (leak := found.first_leak) and not found.follows_from:
                yield f"{build} under {model}: {diagnostics.what_leaks(leak)}, at {leak.source}."
            elif found.verdict is Verdict.INVALID:
                yield f"{build} under {model}: {found.reason}"


def passes_all(row: Mapping[str, ModelVerdict]) -> bool:
    return all(found.verdict is Verdict.NO_LEAK_DETECTED for found in row.values())
