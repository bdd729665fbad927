"""Every cipher on every build, and shorter checks of decryptions and of three shares."""

from cells import Check, checked, judged
from keeping import kept
from tables import Rows, table, write_tables

import leaklab
from leaklab.kernels.manifest.catalogue import built_in_kernels, find_kernel

AEADS = {k.name: k for k in built_in_kernels() if k.aead and not k.decrypts}
# results_proofs.py has the isolated core.
BUILDS = ("plain", "flush", "ise-area", "ise-latency")
KERNELS = ("aes128", "aes128-table", "gimli", *AEADS)
MODELS = ("overwrite", "datapath")
NOT_FROM_NIST = ("friet", "subterranean")
AT_SECOND_ORDER = ("ascon128", "gift-cofb", "tinyjambu", "xoodyak")


def as_built(check: Check) -> str:
    if check.traces_to_detection:
        return f"leak, {check.traces_to_detection:,}"
    return "leak" if check.leaks else "quiet"


@table
def ciphers() -> Rows:
    yield "Kernel", "Build", *(f"`{m}`" for m in MODELS), "Cycles", "Code bytes", "Random bits"
    for name in KERNELS:
        bits = sum(8 * part.size for part in find_kernel(name).arguments if part.role == "random")
        for build in BUILDS:
            checks = [judged(name, build, model) for model in MODELS]
            cells = f"`{build}`", *map(as_built, checks), checks[0].cycles, checks[0].code_bytes
            yield (f"`{name}`", *cells, bits) if build == "plain" else (None, *cells, None)


@kept
def proved(kernel: str, order: int) -> str:
    result = leaklab.prove(kernel, "ise-area", model="overwrite", shares=order + 1, order=order)
    return result.verdict


def together(verdicts: dict[str, str]) -> str:
    if len(kinds := set(verdicts.values())) == 1:
        return kinds.pop()
    return "; ".join(f"`{name}`: {verdict}" for name, verdict in verdicts.items())


@table
def variants() -> Rows:
    yield "Kernels", "Command", "Verdict"
    masked = [name for name in AEADS if AEADS[name].shares > 1 and name not in NOT_FROM_NIST]
    yield (
        "the masked decryptions of Ascon and the finalists",
        "`check --build ise-area -n 20k`",
        together({n: checked(f"{n}-decrypt", "ise-area", traces=20_000).verdict for n in masked}),
    )
    yield (
        "their encryptions",
        "`check --build ise-latency --shares 3 -n 20k`",
        together({n: checked(n, "ise-latency", shares=3, traces=20_000).verdict for n in masked}),
    )
    for names, order, options in (
        ([f"{name}-decrypt" for name in NOT_FROM_NIST], 1, ""),
        (AT_SECOND_ORDER, 2, " --shares 3 --order 2"),
    ):
        yield (
            ", ".join(f"`{name}`" for name in names),
            f"`prove --build ise-area{options}`",
            together({name: proved(name, order) for name in names}),
        )


if __name__ == "__main__":
    write_tables()
