"""Measures how many cycles each instruction takes on the RTL."""

from hardware.rig.bench import bench_of
from hardware.rig.generator import SECURE, SECURE_LOAD, SECURE_REGISTER, SECURE_STORE
from hardware.rig.programs import assemble

_REPEATS = 4


def example(name, secure=True):
    """Its destination, a0, is also its source or its base. A store puts a1 at a0."""
    if name in (*SECURE_LOAD, *SECURE_STORE):
        data = "a0" if name in SECURE_LOAD else "a1"
        return f"sec.{name} {data}, a0, 0, 1" if secure else f"{name} {data}, 0(a0)"
    return f"{'sec.' if secure else ''}{name} a0, a0, {'a1' if name in SECURE_REGISTER else 5}"


def measure_cycles(core, secure, folder):
    """For each instruction, every count seen in a run of it back to back."""
    lines = ["li a2, 0x300000"]
    for name in SECURE:
        # From a2, so that each repeat goes to the same aligned word.
        line = example(name, secure).replace(", a0, 0,", ", a2, 0,").replace("(a0)", "(a2)")
        lines += [f"before_{name}: nop", *[line] * _REPEATS]
    program = assemble(folder, lines)
    ends = bench_of(core).run_against_model(program)[0].end_cycles()

    def counts(start):
        return {ends[start + 4 * i + 4] - ends[start + 4 * i] for i in range(_REPEATS)}

    return {name: counts(program.symbols[f"before_{name}"]) for name in SECURE}
