"""Gives what a compiler or linker complains of a cause and a remedy."""

import re
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess

from leaklab._errors import InputError
from leaklab._tools import complaint
from leaklab.core.compute.bitmanip import ZBB, ZBKB
from leaklab.core.compute.custom import CUSTOM
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.compile.toolchain import LIBC_REMEDY, libraries
from leaklab.kernels.isa.foreign import options_for
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.loader import load_manifest

# The C library's generators, and what seeds each.
LIBC_GENERATORS = {"rand": "srand", "random": "srandom"}
LIBC_GENERATORS |= dict.fromkeys(("lrand48", "mrand48", "drand48"), "srand48")
TRACED_SYMBOLS = tuple(LIBC_GENERATORS)

_UNDEFINED = re.compile(r"undefined reference to `([^'\n]+)'")
_FROM_LIBC = re.compile(r"libc\.a\(.*\): definition of (\w+)")
_NO_HEADER = re.compile(r"\b(std\w+|string|assert|errno|inttypes|math)\.h'?:? (No such|file not)")
_NO_EXTENSION = re.compile(r"extension `.*' required|instruction requires the following.*")
_LINKER_TOO_OLD = re.compile("ld terminated with signal 11|unsupported relocation type")
_UNKNOWN_NAME = re.compile(
    r"(?:unrecognized opcode|declaration of function|undeclared function) \W([\w.]+)"
)


def compile_error(kernel: Kernel, source: str, done: CompletedProcess[str]) -> InputError:
    remedy = ""
    if _NO_HEADER.search(done.stderr) and not libraries().has_libc:
        remedy = f"\n{LIBC_REMEDY}"
    elif (lacking := _NO_EXTENSION.search(done.stderr)) and (options := options_for(lacking[0])):
        remedy = f"\nThat instruction needs {options}."
    elif lacking:
        remedy = "\nThe cores are RV32IMC, and lack that extension. Choose portable code."
    elif options := _options_with(kernel, _UNKNOWN_NAME.findall(done.stderr)):
        remedy = f"\nThat instruction needs {options}."
    return InputError(f"{kernel.folder / source} does not compile:\n{complaint(done)}{remedy}")


def _options_with(kernel: Kernel, names: list[str]) -> str:
    """Those that give an instruction of such a name, in C or in assembly."""
    wanted = {re.sub("^(rv|sec)_", "", name.replace(".", "_")) for name in names}
    if not wanted:
        return ""
    tables = {ext.name: ext.operations for ext in (ZBB, ZBKB)}
    with suppress(InputError):  # if it has no extension of its own
        compute = load_manifest(kernel.manifest, ext=CUSTOM).isa.compute
        tables[CUSTOM] = compute.custom.operations if compute and compute.custom else ()
    return " or ".join(
        f"--ext {ext}"
        for ext, rows in tables.items()
        if wanted & {row.mnemonic.replace(".", "_") for row in rows}
    )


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
        elif _LINKER_TOO_OLD.search(done.stderr):
            remedy = (
                "\nThe linker may be older than what made the objects. The debug information of "
                "Clang 18 without -gdwarf-4, and of Rust's C builtins, needs binutils 2.41. "
                "Install that."
            )
        return InputError(f"{kernel.name} does not link:\n{complaint(done)}{remedy}")
    remedy = "Add its file to 'sources', or to 'support' if only the test needs it."
    if missing[0].startswith("LEAKLAB_"):
        remedy = 'The markers need #include "leaklab.h".'
    elif options := _options_with(kernel, missing):
        remedy = f'That is an instruction, which needs {options} and #include "ext.h".'
    elif missing[0].startswith(("__atomic_", "__sync_")):
        remedy = "Atomic operations need the extension A, which the cores lack."
    elif any(re.search("rand|rng|entropy", name, re.IGNORECASE) for name in missing):
        remedy += " If it is a random generator, name it in 'random_functions'."
    elif not libraries().has_libc:
        remedy += f" There is no C library. {LIBC_REMEDY}"
    names = ", ".join(f"'{name}'" for name in missing[:10])
    return InputError(f"{kernel.name} does not link: no source defines {names}. {remedy}")
