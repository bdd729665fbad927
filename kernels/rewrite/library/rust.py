"""A Rust static library holds all of Rust's own crates, of which it uses little."""

from collections.abc import Sequence
from pathlib import Path

from leaklab import _tools
from leaklab.kernels.compile.compiler import link_program
from leaklab.kernels.compile.source_lines import binutil
from leaklab.kernels.rewrite.library.objects import GLOBAL, WEAK, ObjectFile, Owner

_BUILTINS_CRATE, _CRATE_UNIT = "compiler_builtins-", ".rcgu.o"
_INTERNAL = ("_R", "_ZN", "__rust", "rust_", "anon.", ".L")

Member = tuple[str, bytes]


def pruned(members: Sequence[Member], stem: Path) -> Sequence[Member]:
    """If they are Rust's, one object with what C can name and all that this needs.

    Rust's builtins are left out. They stand for libgcc and libc, which every firmware has.
    """
    others = [member for member in members if not member[0].startswith(_BUILTINS_CRATE)]
    if len(others) == len(members):
        return members
    files = (ObjectFile(name, content, Owner.SOURCE) for name, content in others)
    paths, exported = [], list[str]()
    for number, file in enumerate(file for file in files if not _is_compiler_rt(file)):
        paths.append(stem.with_suffix(f".rust{number}.o"))
        paths[-1].write_bytes(file.content)
        exported += sorted(name for name in file.defines(GLOBAL) if not name.startswith(_INTERNAL))
    roots = (f"-u{symbol}" for symbol in exported)
    merged = link_program(paths, stem.with_suffix(".rust.o"), "-r", "-Wl,--gc-sections", *roots)
    _tools.run([binutil("objcopy"), *(f"-G{symbol}" for symbol in exported), merged], "objcopy")
    return [("rust", merged.read_bytes())]


def _is_compiler_rt(file: ObjectFile) -> bool:
    """The builtins that are written in C. Their files are named like those of a crate's own C."""
    defined = file.defines(GLOBAL, WEAK)
    hidden = {symbol.name for symbol in file.symbols if symbol.visibility}
    is_reserved = all(name.startswith("__") for name in defined)
    return not file.name.endswith(_CRATE_UNIT) and is_reserved and defined <= hidden
