"""The latency core's masks on the RTL: their values, and whether they keep two shares apart."""

import subprocess
from dataclasses import replace
from pathlib import Path
from unittest import mock

import leaklab
from hardware.rig.simulators import build_simulator
from leaklab._cache import package_path
from leaklab.kernels.builds import BUILDS
from support.kernels import write_kernel

ROUNDS = (1, 2, 3, 4, 16)

_TOP = Path(__file__).with_name("mask_top.sv")


def rtl_masks(cases, enable=True):
    """For each seed and address, the masks by number of rounds."""
    files = [package_path("core", "ibex_ise", "ise_mask_generator.sv"), _TOP]
    key = [path.read_text() for path in files]
    simulator = build_simulator(key, lambda _: files, "mask_top", _TOP.with_name("mask.cpp"))
    lines = "".join(f"{int(enable)} {seed} {address}\n" for seed, address in cases)
    done = subprocess.run([simulator], input=lines, capture_output=True, text=True, check=True)
    rows = [map(int, line.split()) for line in done.stdout.splitlines()]
    return [dict(zip(ROUNDS, row, strict=True)) for row in rows]


def neighbours_kernel(folder, distances):
    """For each distance in bytes, two shares go so far apart under one seed, and come back.

    Each distance has a line of its own, counted from 2, and words of its own.
    """
    lines, used = ["lw t0, 0(a0); lw zero, 0(a1); lw t1, 4(a0); mv t2, t0; mv t3, t1"], set()
    for distance in distances:
        depth = next(
            address for address in range(4, 1 << 18, 4) if not {address, address + distance} & used
        )
        used |= {depth, depth + distance}
        lines.append(
            f"li a4, {depth}; sub a4, sp, a4; li a5, {depth + distance}; sub a5, sp, a5; "
            "sec.sw t0, a4, 0, 0; sec.sw t1, a5, 0, 0; sec.lw t4, a4, 0, 0; sec.lw t5, a5, 0, 0; "
            "and t2, t2, t4; and t3, t3, t5"
        )
    lines.append("sw zero, 0(a2); sw t2, 0(a2); sw zero, 4(a2); sw t3, 4(a2)")
    return write_kernel(
        folder,
        "\n".join(lines),
        reference="def reference(x):\n    return x\n",
        extra=f"stack_bytes = {max(used) + 16}",
    )


def check_with_rounds(kernel, rounds, **options):
    """`leaklab.check` on a latency core that is built with so many rounds."""
    build = BUILDS["ise-latency"]
    changed = replace(build, core=replace(build.core, mask_rounds=rounds))
    with mock.patch.dict(BUILDS, {build.name: changed}):
        return leaklab.check(kernel, build.name, **options)
