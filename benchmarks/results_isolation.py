"""What each measure of the isolated core buys, for docs/isolated.md. Prints Markdown.

It fails unless each program is proved on the whole core and leaks without its measure.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from measuring import print_table

import leaklab
from hardware.rig.countermeasures import CASES, NOTHING, prove_without
from leaklab._results.proofs import MetValue
from leaklab.core.configs import ISOLATED
from leaklab.core.fpga import core_utilisation


def bit(value: MetValue) -> str:
    return f"{'old ' if value.is_old else ''}{value.signal}[{value.bit}]"


def rows(folder: Path) -> Iterator[tuple[str, ...]]:
    luts = core_utilisation(ISOLATED).luts
    for measure, case in CASES.items():
        if not prove_without(NOTHING, case, folder):
            sys.exit(f"The program for {measure.name} is not proved on the whole core.")
        leak = case.leak_in(prove_without(measure, case, folder))
        if leak is None:
            sys.exit(f"The leak does not return without {measure.name}.")
        yield (
            f"`{measure.name}`",
            f"`{case.code}`",
            f"`{leak.net.signal}` in `{leak.net.unit.rpartition('.')[2] or 'u_soc'}`",
            ", ".join(map(bit, leak.values)),
            f"{luts - core_utilisation(replace(ISOLATED, without=measure)).luts:,}",
        )


def main() -> None:
    headings = ("Without", "Program", "Leaks at or just before", "Where these meet", "LUTs saved")
    with leaklab.show_progress(), tempfile.TemporaryDirectory() as scratch:
        print_table(headings, rows(Path(scratch)), left=4)


if __name__ == "__main__":
    main()
