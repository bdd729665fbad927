"""What `harden` costs on each masked cipher, and whether its output works in a firmware.

The firmware is compiled apart, addresses its data through gp, and runs on the RTL under interrupts.
"""

import tempfile
from pathlib import Path

from cells import hardened, require
from keeping import kept
from results_suite import AEADS, NOT_FROM_NIST
from tables import Rows, table, write_tables

from support.firmware.ciphers import wrong_answers

OPTIONS = {"aes128-table": {"traces": 100_000}, "schwaemm": {"traces": 100_000, "memory_limit": 17}}
HEADINGS = ("One call", "Two", "Cycles", "Code bytes", "Rounds", "CPU s", "Calls, interrupts")


@kept
def in_firmware(kernel: str, build: str, assembly: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        (library := Path(scratch, "kernel.s")).write_text(assembly)
        wrong, calls, interrupts = wrong_answers(kernel, build, library, Path(scratch, "firmware"))
    require(not wrong, f"hardened {kernel} gives {wrong} wrong answers on {build}.")
    return f"{calls}, {interrupts:,}"


def row(kernel: str, build: str) -> list[object]:
    """It ends with the cost of decrypting."""
    found = hardened(kernel, build, **OPTIONS.get(kernel, {}))
    return [
        *(f"`{build}`", found.one_call, found.two_calls, *found.costs, found.rounds),
        *(round(found.seconds), in_firmware(kernel, build, found.assembly)),
        None if found.more_to_decrypt is None else f"{found.more_to_decrypt:+.1%}",
    ]


@table
def aes() -> Rows:
    yield "Build", *HEADINGS
    for build in ("flush", "ise-latency", "ise-isolated"):
        yield row("aes128", build)[:-1]


@table
def ciphers() -> Rows:
    yield "Kernel", "Build", *HEADINGS, "Decrypting"
    masked = (name for name in AEADS if AEADS[name].shares > 1 and name not in NOT_FROM_NIST)
    jobs = [("aes128-table", "flush"), ("gimli", "flush"), ("gimli", "fence")]
    for kernel, build in (*jobs, *((name, "flush") for name in masked)):
        yield f"`{kernel}`", *row(kernel, build)


if __name__ == "__main__":
    write_tables()
