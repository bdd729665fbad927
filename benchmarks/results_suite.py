"""Every cipher on every build, under two models. Prints Markdown."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measuring import print_table

import leaklab
from leaklab.kernels.builds import compared_builds
from leaklab.kernels.manifest.catalogue import built_in_kernels, find_kernel

MODELS = ("overwrite", "datapath")

Document = dict[str, Any]


class Cells:
    """Each is one command's JSON, in a file of its own."""

    def __init__(self, folder: Path, run: list[str], jobs: int | None) -> None:
        self._folder, self._run, self._jobs = folder, run, jobs

    def get(self, kernel: str, build: str, model: str) -> Document:
        """Empty where it has not been run."""
        file = self._folder / f"{kernel}.{build}.check-{model}.json"
        if not file.exists() and model in self._run:
            result = leaklab.check(kernel, build, model=model, jobs=self._jobs)
            file.write_text(json.dumps(result.to_json()))
        return json.loads(file.read_text()) if file.exists() else {}


def as_built(check: Document) -> str:
    if check.get("traces_to_detection"):
        return f"leak, {check['traces_to_detection']:,}"
    return check.get("verdict", "not run").replace("no-leak-detected", "quiet")


def rows(cells: Cells, kernels: list[str]) -> Iterator[list[str]]:
    for kernel in kernels:
        bits = 8 * sum(
            argument.size for argument in find_kernel(kernel).arguments if argument.role == "random"
        )
        for build in compared_builds():
            verdicts = [as_built(cells.get(kernel, build, model)) for model in MODELS]
            check = cells.get(kernel, build, MODELS[0])
            costs = [f"{check[key]:,}" if check else "" for key in ("cycles", "code_bytes")]
            first = build == "plain"
            yield [
                f"`{kernel}`" if first else "",
                f"`{build}`",
                *verdicts,
                *costs,
                f"{bits:,}" if first else "",
            ]


def main() -> None:
    aeads = [kernel.name for kernel in built_in_kernels() if kernel.aead and not kernel.decrypts]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=["aes128", "aes128-table", "gimli", *aeads])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the cells for another run")
    parser.add_argument("--run", nargs="*", choices=MODELS, default=MODELS, help="only these")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        verdicts = (f"`{model}`" for model in MODELS)
        headings = ("Kernel", "Build", *verdicts, "Cycles", "Code bytes", "Random bits")
        print_table(headings, rows(Cells(folder, options.run, options.jobs), options.kernels), 4)


if __name__ == "__main__":
    main()
