"""The text of the commands that describe the installation."""

from collections.abc import Sequence

from leaklab._results.installation import Catalogue, Diagnosis
from leaklab.reports.terminal.text import render, table


@render.register
def _catalogue(result: Catalogue) -> str:
    kernels = [
        (
            kernel.name,
            ", ".join(map(str, kernel.supported_shares)),
            ", ".join(kernel.inputs),
            kernel.description,
        )
        for kernel in result.kernels
    ]
    tables: list[list[Sequence[str]]] = [
        [("Kernel", "Shares", "Inputs", ""), *kernels],
        [("Stand-alone RTL", ""), *result.modules.items()],
        [("Build", ""), *result.builds.items()],
        [("Core", ""), *result.cores.items()],
        [("Model", ""), *result.models.items()],
        [("Engine", ""), *result.engines.items()],
    ]
    return "\n\n".join(table(rows) for rows in tables)


@render.register
def _doctor(result: Diagnosis) -> str:
    rows = [
        (
            tool.name,
            "ok" if tool.ok else "PROBLEM",
            tool.version or "",
            tool.needed_for,
            str(tool.path or ""),
        )
        for tool in result.tools
    ]
    listing = table([("Tool", "State", "Version", "Needed for", "Path"), *rows])
    remedies = [tool.remedy for tool in result.tools if tool.remedy]
    lines = [listing, "", f"Vector instructions in use: {result.vector_path}", *remedies]
    if result.board:
        last = result.steps[-1]
        steps = [(s.name, *(("ok", s.finding) if s.ok else ("PROBLEM", ""))) for s in result.steps]
        ending = "It is ready to capture." if last.ok else last.finding
        lines += ["", table([(f"Board {result.board}", "State", ""), *steps]), "", ending]
    return "\n".join(lines)
