"""Gives what a compiler or linker complains of a cause and a remedy."""

import re
from pathlib import Path
from subprocess import CompletedProcess

from leaklab._errors import InputError
from leaklab._tools import complaint
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.compile.toolchain import LIBC_REMEDY, libraries
from leaklab.kernels.manifest.kernel import Kernel

# The C library's generators, and what seeds each.
LIBC_GENERATORS = {"rand": "srand", "random": "srandom"}
LIBC_GENERATORS |= dict.fromkeys(("lrand48", "mrand48", "drand48"), "srand48")
TRACED_SYMBOLS = tuple(LIBC_GENERATORS)

_UNDEFINED = re.compile(r"undefined reference to `([^'\n]+)'")
_FROM_LIBC = re.compile(r"libc\.a\(.*\): definition of (\w+)")
_NO_HEADER = re.compile(r"\b(std\w+|string|assert|errno|inttypes|math)\.h'?:? (No such|file not)")
_NO_EXTENSION = re.compile(r"extension `.*' required|instruction requires the following")


def compile_error(source: Path, done: CompletedProcess[str]) -> InputError:
    remedy = ""
    if _NO_HEADER.search(done.stderr) and not libraries().has_libc:
        remedy = f"\n{LIBC_REMEDY}"
    elif _NO_EXTENSION.search(done.stderr):
        remedy = "\nThe cores are RV32IMC, and lack that extension. Choose portable code."
    return InputError(f"{source} does not compile:\n{complaint(done)}{remedy}")


def require_linked(kernel: Kernel, done: CompletedProcess[str], tested: Path | None) -> None:
    """`tested` is the program, if it holds only what the entry needs."""
    if done.returncode != 0:
        raise _link_error(kernel, done)
    if tested and (generators := _FROM_LIBC.findall(done.stdout + done.stderr)):
        symbols = read_elf(tested).symbols
        for name in generators:
            is_called = name in symbols and not (name == "random" and "srand" in symbols)
            if is_called and LIBC_GENERATORS[name] not in symbols:
                raise InputError(
                    f"{kernel.name} calls the C library's {name}(), which would give the same "
                    f'masks in every trace. Add random_functions = {{ {name} = "uint32" }} to the '
                    "manifest, or seed it from a 'random' argument."
                )


def _link_error(kernel: Kernel, done: CompletedProcess[str]) -> InputError:
    done.stderr = re.sub(r".*: removing unused section .*\n", "", done.stderr)
    missing = list(dict.fromkeys(_UNDEFINED.findall(done.stderr)))
    if kernel.entry in missing:
        return InputError(
            f"{kernel.manifest}: no source defines the entry '{kernel.entry}'. Check its name; "
            f"it must not be static in C, and needs '.globl {kernel.entry}' in assembly."
        )
    if not missing:
        done.stderr = re.sub(r".*: (reference to|definition of) \w+\n", "", done.stderr)
        remedy = ""
        if re.search("can't link|ABI is incompatible|wrong format", done.stderr):
            remedy = "\nBuild every object with -march=rv32imc -mabi=ilp32."
        return InputError(f"{kernel.name} does not link:\n{complaint(done)}{remedy}")
    remedy = "Add its file to 'sources', or to 'support' if only the test needs it."
    if missing[0].startswith("LEAKLAB_"):
        remedy = 'The markers need #include "leaklab.h".'
    elif missing[0].startswith(("__atomic_", "__sync_")):
        remedy = "Atomic operations need the extension A, which the cores lack."
    elif any(re.search("rand|rng|entropy", name, re.IGNORECASE) for name in missing):
        remedy += " If it is a random generator, name it in 'random_functions'."
    elif not libraries().has_libc:
        remedy += f" There is no C library. {LIBC_REMEDY}"
    names = ", ".join(f"'{name}'" for name in missing[:10])
    return InputError(f"{kernel.name} does not link: no source defines {names}. {remedy}")
