"""Maps addresses to source lines, through inlined functions."""

import os
from pathlib import Path

from leaklab import _tools
from leaklab._tools import RISCV_GCC
from leaklab.kernels.catalogue import is_built_in
from leaklab.kernels.kernel import Kernel

# What the compiler writes in place of folders, so that an ELF's hash is the same on any machine.
KERNEL_PREFIX = "/kernel"
LIBRARY_PREFIX = "/leaklab"

_ADDRESSES_PER_CALL = 2000


def source_lines(kernel: Kernel, elf: Path, addresses: list[int]) -> dict[int, str]:
    """For each address, the innermost line that is not in one of the lab's own headers."""
    frames: dict[int, list[str]] = {}
    for first in range(0, len(addresses), _ADDRESSES_PER_CALL):
        wanted = map(hex, addresses[first : first + _ADDRESSES_PER_CALL])
        listing = _tools.run([_addr2line(), "-a", "-i", "-e", elf, *wanted], "addr2line")
        for line in listing.splitlines():
            if line.startswith("0x"):
                current = frames[int(line, 16)] = []
            elif not line.startswith("??") and not line.endswith(":?"):
                current.append(line.partition(" (discriminator")[0])

    def shown(line: str) -> str:
        if line.startswith(f"{KERNEL_PREFIX}/"):
            relative = line.removeprefix(f"{KERNEL_PREFIX}/")
            folder = Path() if is_built_in(kernel) else kernel.folder
            return os.path.normpath(folder / relative)
        return Path(line).name if line.startswith(f"{LIBRARY_PREFIX}/") else line

    found = {}
    for address, lines in frames.items():
        if lines:
            own = next((line for line in lines if not line.startswith(LIBRARY_PREFIX)), lines[0])
            found[address] = shown(own)
    return found


def _addr2line() -> Path:
    """From the same binutils as the compiler."""
    gcc = RISCV_GCC.find()
    named = Path(_tools.run([gcc, "-print-prog-name=addr2line"], "Running RISC-V GCC").strip())
    prefix = gcc.resolve().name.rpartition("gcc")[0]
    return named if named.is_absolute() else gcc.resolve().with_name(f"{prefix}addr2line")
