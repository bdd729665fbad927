"""Masked AES in each build and under each model, and the README's plot."""

import shutil

from cells import checked
from keeping import folder, kept
from tables import ROOT, Rows, table, write_tables

import leaklab
from leaklab._outputs import replacing
from leaklab.kernels.builds import compared_builds
from leaklab.reports import matrix, wording

GADGET = str(ROOT / "examples/masked-and")
# All the gates of AES are too many to be worth the wait.
SEEN = {
    "masked-and": (GADGET, 100_000, ("overwrite", "datapath", "gates")),
    "aes128": ("aes128", 10_000, ("overwrite", "datapath")),
}


@kept
def demo() -> dict[str, list[list[str]]]:
    result = leaklab.compare("aes128", folder() / "demo", traces=1_000_000, models="all")
    plain = result.builds["plain"]
    tests = [[f"`{name}`", *wording.row(check, plain)] for name, check in result.builds.items()]
    tests += [[name, *wording.row(check)[:4], "", ""] for name, check in result.controls.items()]
    return {"builds": tests, "matrix": matrix.rows(result)}


@table
def builds() -> Rows:
    yield "Build", *wording.COLUMNS
    yield from demo()["builds"]
    with replacing(ROOT / "docs/images/aes128.png") as partial:
        shutil.copy(folder() / "demo/t-builds.png", partial)


@table
def verdicts() -> Rows:
    (corner, *models), *rows = demo()["matrix"]
    yield corner, *(f"`{model}`" for model in models)
    for build, *cells in rows:
        yield f"`{build}`", *cells


@table
def leaking_cycles() -> Rows:
    yield "Build", *(f"{name}, `{model}`" for name in SEEN for model in SEEN[name][2])
    for build in compared_builds():
        found = (
            checked(kernel, build, model, traces=traces, prove=False)
            for kernel, traces, models in SEEN.values()
            for model in models
        )
        yield f"`{build}`", *(f"{c.leaking_cycles:,} ({wording.t_value(c.max_t)})" for c in found)


if __name__ == "__main__":
    write_tables()
