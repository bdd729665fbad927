"""The long tests of the masked ciphers on both extended cores."""

from cells import Check, checked, cycles
from results_suite import AEADS
from tables import Rows, table, write_tables

BUILDS = ("ise-latency", "ise-area")
# The part of a call that holds the loading of the inputs and the whole first round.
FIRST_ROUND = {"aes128": 1 / 7, "ascon128": 1 / 12}
PAIRS = {"traces": 100_000, "order": 2, "window": 64}


def summary(check: Check) -> str:
    return f"{check.verdict}, {check.max_t:,.2f} of {check.threshold:.2f}"


@table
def second_order() -> Rows:
    yield "Kernel", "Build", "Verdict", "Cycles", "First order", "Bivariate", "Threshold"
    for name, part in FIRST_ROUND.items():
        for shares in (2, 3):
            for build in BUILDS:
                tested = int(part * cycles(name, shares, build))
                check = checked(name, build, shares=shares, cycles=(0, tested), **PAIRS)
                peaks = check.by_statistic["order-1"], check.by_statistic["bivariate"]
                cells = (f"{t:,.2f}" for t in (*peaks, check.threshold))
                yield f"`{name}`, {shares} shares", f"`{build}`", check.verdict, tested, *cells


@table
def ten_million() -> Rows:
    yield "Kernel", *(f"`{build}`" for build in BUILDS)
    for name in ("aes128", "gimli", *(name for name in AEADS if AEADS[name].shares > 1)):
        yield f"`{name}`", *(summary(checked(name, build, traces=10**7)) for build in BUILDS)


if __name__ == "__main__":
    write_tables()
