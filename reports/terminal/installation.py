"""The text of the commands that describe the installation."""

from collections.abc import Sequence

from leaklab._results.installation import Catalogue, Diagnosis
from leaklab.reports.terminal.text import render, table


@render.register
def _catalogue(result: Catalogue) -> str:
    kernels = [
        (
            one.name,
            ", ".join(map(str, one.supported_shares)),
            ", ".join(one.inputs),
            one.description,
        )
        for one in result.kernels
    ]
    tables: list[list[Sequence[str]]] = [
        [("Kernel", "Shares", "Inputs", ""), *kernels],
        [("Build", ""), *result.builds.items()],
        [("Model", ""), *result.models.items()],
        [("Engine", ""), *result.engines.items()],
    ]
    return "\n\n".join(table(rows) for rows in tables)


@render.register
def _doctor(result: Diagnosis) -> str:
    rows = [
        (
            one.name,
            "ok" if one.ok else "PROBLEM",
            one.version or "",
            one.needed_for,
            str(one.path or ""),
        )
        for one in result.tools
    ]
    listing = table([("Tool", "State", "Version", "Needed for", "Path"), *rows])
    remedies = [one.remedy for one in result.tools if one.remedy]
    return "\n".join([listing, "", f"Vector instructions in use: {result.vector_path}", *remedies])
