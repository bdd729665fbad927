"""The Boolean and lattice gadgets, and the table-based AES."""

from cells import EXTENDED, checked, cycles, hardened
from results_suite import BUILDS
from tables import Rows, table, write_tables

from leaklab.kernels.manifest.catalogue import built_in_manifests

FIRST_ORDER = {"traces": 1_000_000}
SECOND_ORDER = {"traces": 20_000, "order": 2, "window": 2_000}  # every pair of cycles
# The other lattice gadgets are hardened on tests alone, and the long ones on fewer traces.
BY_PROVER = ("compress", "decompress", "modq-a2b", "modq-linear", "modq-refresh")
LONG_CYCLES = 10_000


def gadgets_in(folder: str) -> list[str]:
    paths = built_in_manifests().items()
    return [name for name, path in paths if path.parts[-3] == folder and "gadget-" in name]


@table
def boolean() -> Rows:
    first_order = "`plain`, 2 shares", "ISE, 2 shares"
    second_order = "Order 2, 2 shares", "Order 2, 3 shares"
    yield "Kernel", "Cycles, 2 shares", "3 shares", *first_order, *second_order
    for name in gadgets_in("gadgets"):
        found = [checked(name, "plain", **FIRST_ORDER)]
        for shares, test in ((2, FIRST_ORDER), (2, SECOND_ORDER), (3, SECOND_ORDER)):
            both = (checked(name, build, shares=shares, **test) for build in EXTENDED)
            found.append(max(both, key=lambda check: (check.leaks, check.max_t)))
        yield f"`{name}`", cycles(name, 2), cycles(name, 3), *(check.peak for check in found)


@table
def table_aes() -> Rows:
    yield "Build", "Cycles, 1 share", "2 shares", "Max |t|, 2 shares"
    for build in BUILDS:
        masked = checked("aes128-table", build)
        yield f"`{build}`", cycles("aes128-table", 1, build), masked.cycles, masked.peak


@table
def lattice_cycles() -> Rows:
    yield "Kernel", "Cycles, 1 share", "2", "3"
    for name in gadgets_in("lattice"):
        yield f"`{name}`", *(cycles(name, shares, engine="verilator") for shares in (1, 2, 3))


@table
def lattice_hardened() -> Rows:
    yield "Kernel", "Cycles, hardened", "Evidence under `datapath`"
    for name in gadgets_in("lattice"):
        judge = "prover" if name.removeprefix("gadget-") in BY_PROVER else "t-test"
        traces = 20_000 if cycles(name, 2, engine="verilator") > LONG_CYCLES else 100_000
        found = hardened(name, judge=judge, traces=traces)
        # Rounded down, so that only a whole proof reads as one.
        proved = f"{int(100 * found.part_proved)}% proved; " if found.part_proved else ""
        evidence = "proved" if found.one_call == "proved" else f"{proved}{traces:,} traces"
        yield f"`{name}`", found.cycles, evidence


if __name__ == "__main__":
    write_tables()
