"""What each measure of the isolated core buys.

It fails unless each program is proved on the whole core and leaks without its measure.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from cells import require
from keeping import kept
from tables import Rows, table, write_tables

from hardware.rig.countermeasures import CASES, NOTHING, prove_without
from leaklab._results.proofs import MetValue
from leaklab.core.configs import ISOLATED
from leaklab.core.fpga import core_utilisation


def bit(value: MetValue) -> str:
    return f"{'old ' if value.is_old else ''}{value.signal}[{value.bit}]"


@kept
def leak_without(name: str) -> list[str]:
    measure, case = next(pair for pair in CASES.items() if pair[0].name == name)
    with tempfile.TemporaryDirectory() as scratch:
        require(prove_without(NOTHING, case, Path(scratch)), f"{name}: no proof on the whole core.")
        leak = case.leak_in(prove_without(measure, case, Path(scratch)))
    require(leak, f"the leak does not return without {name}.")
    unit = leak.net.unit.rpartition(".")[2] or "u_soc"
    return [f"`{leak.net.signal}` in `{unit}`", ", ".join(map(bit, leak.values))]


@table
def measures() -> Rows:
    yield "Without", "Program", "Leaks at or just before", "Where these meet", "LUTs saved"
    luts = core_utilisation(ISOLATED).luts
    for measure, case in CASES.items():
        saved = luts - core_utilisation(replace(ISOLATED, without=measure)).luts
        yield f"`{measure.name}`", f"`{case.code}`", *leak_without(measure.name), saved


if __name__ == "__main__":
    write_tables()
