"""Maps addresses to source lines, through inlined functions."""

import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from leaklab import _tools
from leaklab._tools import RISCV_GCC
from leaklab.kernels.manifest.catalogue import is_built_in
from leaklab.kernels.manifest.kernel import Kernel

# What the compiler writes in place of folders, so that an ELF's hash is the same on any machine.
KERNEL_PREFIX = "/kernel"
LIBRARY_PREFIX = "/leaklab"

_ADDRESSES_PER_CALL = 2000
# Where compilers and their libraries were built or are installed, on whatever machine.
_TOOLCHAIN = re.compile(
    r"/(libgcc|newlib|picolibc|compiler[-_](rt|builtins)|rustc|rustlib|lib/(gcc|clang))[^/]*/"
    r"|/riscv\w*-[\w-]*elf/include/|/library/core/src/"
)


class Frame(NamedTuple):
    line: str
    function: str
    is_own: bool = True
    """The user wrote it, and not the lab or the makers of the toolchain."""


def inlined_frames(elf: Path, addresses: list[int]) -> dict[int, list[Frame]]:
    """For each address, its line and then those of the calls that it was inlined at."""
    frames: dict[int, list[Frame]] = {}
    for first in range(0, len(addresses), _ADDRESSES_PER_CALL):
        wanted = map(hex, addresses[first : first + _ADDRESSES_PER_CALL])
        listing = _tools.run(
            [binutil("addr2line"), "-a", "-f", "-i", "-e", elf, *wanted], "addr2line"
        )
        lines = iter(listing.splitlines())
        for line in lines:
            if line.startswith("0x"):
                current = frames[int(line, 16)] = []
                continue
            place = next(lines, "??")
            if not place.startswith("??") and not place.endswith(":?"):
                current.append(Frame(place.partition(" (discriminator")[0], line))
    return frames


def source_lines(kernel: Kernel, elf: Path, addresses: list[int]) -> dict[int, list[Frame]]:
    """Like `inlined_frames`, with the lines as a reader needs them."""
    folder = Path() if is_built_in(kernel) else kernel.folder

    def shown(frame: Frame) -> Frame:
        if frame.line.startswith(f"{KERNEL_PREFIX}/"):
            relative = frame.line.removeprefix(f"{KERNEL_PREFIX}/")
            return frame._replace(line=os.path.normpath(folder / relative))
        if frame.line.startswith(f"{LIBRARY_PREFIX}/") or _TOOLCHAIN.search(frame.line):
            return Frame(Path(frame.line).name, frame.function, is_own=False)
        return frame

    return {at: list(map(shown, chain)) for at, chain in inlined_frames(elf, addresses).items()}


@cache
def _beside(gcc: Path, name: str) -> Path:
    named = Path(_tools.run([gcc, f"-print-prog-name={name}"], "Running RISC-V GCC").strip())
    prefix = gcc.resolve().name.rpartition("gcc")[0]
    return named if named.is_absolute() else gcc.resolve().with_name(f"{prefix}{name}")


def binutil(name: str) -> Path:
    """From the same binutils as the compiler."""
    return _beside(RISCV_GCC.find(), name)
