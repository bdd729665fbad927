"""The compilers' options for our cores, and the libraries that come with them."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import NamedTuple

from leaklab import _tools
from leaklab._errors import ToolError
from leaklab._tools import CLANG, RISCV_GCC, Tool
from leaklab.core.isa import RV32IMC, Isa

COMPILERS = {"gcc": RISCV_GCC, "clang": CLANG}
LIBC_REMEDY = "Install picolibc (Debian, Ubuntu: apt-get install picolibc-riscv64-unknown-elf)."

_FIRST_CLANG_WITH_ZICSR = 17


class Libraries(NamedTuple):
    archives: tuple[Path, ...]
    """libc, libm and libgcc, or libgcc alone."""
    headers: tuple[Path, ...]

    @property
    def has_libc(self) -> bool:
        return len(self.archives) > 1

    @property
    def include_flags(self) -> list[str]:
        return [f"-isystem{folder}" for folder in self.headers]


def target_flags(compiler: Tool = RISCV_GCC, isa: Isa = RV32IMC) -> list[str]:
    # Without relaxation, nothing is addressed through gp, which the rewriter uses.
    flags = ["-mabi=ilp32", "-mno-relax", "-fno-pic", "-ftls-model=local-exec"]
    if compiler is CLANG:
        flags += ["--target=riscv32-unknown-elf", "-nostdlibinc", "-Qunused-arguments"]
        if _major_version(CLANG, CLANG.identity()) < _FIRST_CLANG_WITH_ZICSR:
            return [f"-march={isa.base}{isa.suffix}", *flags]
    return [f"-march={isa.base}_zicsr_zifencei{isa.suffix}", *flags]


@cache
def _major_version(tool: Tool, _identity: str) -> int:
    return int(tool.version().partition(".")[0])


def libraries(isa: Isa = RV32IMC) -> Libraries:
    """picolibc, or else the C library that GCC was built with."""
    # Toolchains ship their libraries for rv32im and rv32i, and seldom with c.
    return _libraries(RISCV_GCC.identity(), isa._replace(compresses=False).base)


@cache
def _libraries(_identity: str, isa: str) -> Libraries:
    gcc = (RISCV_GCC.find(), f"-march={isa}", "-mabi=ilp32")
    libgcc = Path(_tools.run([*gcc, "-print-libgcc-file-name"], "Running RISC-V GCC").strip())
    for specs in (["--specs=picolibc.specs"], []):
        plan = _tools.attempt([*gcc, *specs, "-###", "-xc", "-"]).stderr.splitlines()
        words = [word for line in plan if line.startswith(" ") for word in shlex.split(line)]
        for folder in (Path(word[2:]) for word in words if word.startswith("-L")):
            # A Linux toolchain's library needs Linux.
            if (folder / "libc.a").is_file() and not (folder / "libpthread.a").exists():
                named = [Path(words[at + 1]) for at, word in enumerate(words) if word == "-isystem"]
                beside = [above / "include" for above in folder.resolve().parents]
                headers = [place for place in (*named, *beside) if (place / "stdio.h").is_file()]
                archives = (folder / "libc.a", folder / "libm.a", libgcc)
                return Libraries(tuple(filter(Path.is_file, archives)), tuple(headers[:1]))
    return Libraries((libgcc,), ())


def libc_path() -> Path:
    if not libraries().has_libc:
        raise ToolError(f"RISC-V GCC finds no C library for rv32im. {LIBC_REMEDY}")
    return libraries().archives[0]


def libc_version() -> str:
    libc_path()
    for folder in libraries().headers:
        for header, name in (("picolibc.h", "picolibc"), ("_newlib_version.h", "newlib")):
            text = (folder / header).read_text("latin-1") if (folder / header).is_file() else ""
            if found := re.search(rf'{name.upper()}_VERSION\w* "(.*)"', text):
                return f"{name} {found[1]}"
    return "unknown"
