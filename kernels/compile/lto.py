"""Link-time optimisation, for objects that hold a compiler's intermediate code."""

from collections.abc import Sequence
from pathlib import Path

from leaklab import _tools
from leaklab._errors import InputError
from leaklab._tools import LLD, RISCV_GCC

_LLVM_BITCODE, _GCC_SECTION = b"BC\xc0\xde", b".gnu.lto_.symtab"


def is_bitcode(content: bytes) -> bool:
    return content.startswith(_LLVM_BITCODE)


def is_intermediate(content: bytes) -> bool:
    return is_bitcode(content) or _GCC_SECTION in content


def merge(objects: Sequence[Path], flags: Sequence[str], target: Path) -> Path:
    """Optimises them together into one ordinary object, which keeps every global symbol."""
    command: list[str | Path]
    if is_bitcode(objects[0].read_bytes()):
        level = [flag for flag in flags if flag.startswith("-O")][-1][2:]
        command = [LLD.find(), "-melf32lriscv", f"--lto-O{level if level in ('0', '3') else 2}"]
        command += ["--plugin-opt=-mattr=+m,+c", "--plugin-opt=-relocation-model=static"]
    else:
        command = [RISCV_GCC.find(), *flags, "-nostdlib", "-flto", "-flinker-output=nolto-rel"]
    done = _tools.attempt([*command, "-r", *objects, "-o", target])
    if done.returncode != 0:
        raise InputError(
            "Link-time optimisation failed. Build all objects with the lab's compiler, or without "
            f"-flto.\n{_tools.complaint(done)}"
        )
    return target
