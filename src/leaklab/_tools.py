"""Finds and runs the external tools."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leaklab._errors import ToolError

_LINES_OF_OUTPUT = 30


@dataclass(frozen=True)
class Tool:
    name: str
    needed_for: str
    variable: str
    commands: tuple[str, ...]
    debian_package: str
    oldest: int

    @property
    def remedy(self) -> str:
        return (
            f"Install version {self.oldest} or later (Debian, Ubuntu: apt-get install "
            f"{self.debian_package}), or set {self.variable} to its path."
        )

    def find(self) -> Path:
        override = os.environ.get(self.variable)
        for command in [override] if override else self.commands:
            if found := shutil.which(command):
                return Path(found).absolute()
        where = f"at {self.variable}={override}" if override else f"on PATH ({self.commands[0]})"
        raise ToolError(f"{self.name} was not found {where}. {self.remedy}")

    def version(self) -> str:
        """Runs the tool, and refuses one that is too old."""
        first_line = run([self.find(), "--version"], f"Running {self.name}").partition("\n")[0]
        # Distributions put their own numbers in brackets.
        found = re.search(r"(\d+)\.\d+(\.\d+)?", re.sub(r"\(.*?\)", "", first_line))
        if found is None or int(found[1]) < self.oldest:
            raise ToolError(f"{self.name} reports '{first_line}'. {self.remedy}")
        return found[0]

    def identity(self) -> str:
        """Changes when the tool does, and costs no process."""
        path = self.find().resolve()
        status = path.stat()
        return f"{path} {status.st_size} {status.st_mtime_ns}"


RISCV_GCC = Tool(
    name="RISC-V GCC",
    needed_for="compiling kernels",
    variable="LEAKLAB_RISCV_GCC",
    commands=(
        "riscv64-unknown-elf-gcc",
        "riscv32-unknown-elf-gcc",
        "riscv-none-elf-gcc",
        "riscv64-elf-gcc",
        "riscv32-elf-gcc",
        "riscv64-unknown-linux-gnu-gcc",
        "riscv32-unknown-linux-gnu-gcc",
        "riscv64-linux-gnu-gcc",
    ),
    debian_package="gcc-riscv64-unknown-elf",
    oldest=11,
)
VERILATOR = Tool(
    name="Verilator",
    needed_for="the verilator engine",
    variable="LEAKLAB_VERILATOR",
    commands=("verilator",),
    debian_package="verilator",
    oldest=5,
)
CXX = Tool(
    name="C++ compiler",
    needed_for="the verilator engine",
    variable="LEAKLAB_CXX",
    commands=("g++", "clang++", "c++"),
    debian_package="g++",
    oldest=9,
)
CLANG = Tool(
    name="Clang",
    needed_for='kernels with compiler = "clang"',
    variable="LEAKLAB_CLANG",
    commands=("clang",),
    debian_package="clang",
    oldest=14,
)
LLD = Tool(
    name="lld",
    needed_for="Clang's -flto",
    variable="LEAKLAB_LLD",
    commands=("ld.lld",),
    debian_package="lld",
    oldest=14,
)
TOOLS = (RISCV_GCC, VERILATOR, CXX)


def attempt(
    command: Sequence[str | Path], cwd: Path | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end, whatever its exit status."""
    try:
        return subprocess.run(
            command,
            cwd=cwd,
            # GCC names its folder as PWD does, which may be through a link.
            env=None if cwd is None else os.environ | {"PWD": str(cwd.resolve())},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise ToolError(
            f"Cannot run {command[0]}: {error.strerror}. Run 'leaklab doctor' to check the tools."
        ) from None


def run(command: Sequence[str | Path], purpose: str, cwd: Path | None = None) -> str:
    """Runs a command that should not fail, and returns its standard output."""
    done = attempt(command, cwd)
    if done.returncode != 0:
        raise ToolError(
            f"{purpose} failed. Run 'leaklab doctor' to check the tools.\n{complaint(done)}"
        )
    return done.stdout


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    """The start of what a failed command printed, where the first error is."""
    lines = (done.stderr.strip() or done.stdout.strip()).splitlines()
    if len(lines) > _LINES_OF_OUTPUT:
        lines[_LINES_OF_OUTPUT:] = ["..."]
    return "\n".join(lines)
