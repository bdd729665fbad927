"""Maps addresses to source lines, through inlined functions."""

import os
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


class Frame(NamedTuple):
    line: str
    function: str


def inlined_frames(elf: Path, addresses: list[int]) -> dict[int, list[Frame]]:
    """For each address, its line and then those of the calls that it was inlined at."""
    frames: dict[int, list[Frame]] = {}
    for first in range(0, len(addresses), _ADDRESSES_PER_CALL):
        wanted = map(hex, addresses[first : first + _ADDRESSES_PER_CALL])
        listing = _tools.run(
            [_addr2line(RISCV_GCC.find()), "-a", "-f", "-i", "-e", elf, *wanted], "addr2line"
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


def source_lines(kernel: Kernel, elf: Path, addresses: list[int]) -> dict[int, Frame]:
    """For each address, the innermost line that is not in one of the lab's own headers.

    Its function is the outermost of the kernel's own below the entry, which may inline them all.
    """
    folder = Path() if is_built_in(kernel) else kernel.folder

    def shown(line: str) -> str:
        if line.startswith(f"{KERNEL_PREFIX}/"):
            relative = line.removeprefix(f"{KERNEL_PREFIX}/")
            return os.path.normpath(folder / relative)
        return Path(line).name if line.startswith(f"{LIBRARY_PREFIX}/") else line

    found = {}
    for address, chain in inlined_frames(elf, addresses).items():
        if chain:
            own = [frame for frame in chain if not frame.line.startswith(LIBRARY_PREFIX)]
            called = [frame for frame in own if frame.function != kernel.entry] or chain
            found[address] = Frame(shown((own or chain)[0].line), called[-1].function)
    return found


@cache
def _addr2line(gcc: Path) -> Path:
    """From the same binutils as the compiler."""
    named = Path(_tools.run([gcc, "-print-prog-name=addr2line"], "Running RISC-V GCC").strip())
    prefix = gcc.resolve().name.rpartition("gcc")[0]
    return named if named.is_absolute() else gcc.resolve().with_name(f"{prefix}addr2line")
