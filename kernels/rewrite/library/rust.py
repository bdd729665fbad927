"""A Rust static library holds all of Rust's own crates, of which it uses little."""

from collections.abc import Sequence
from pathlib import Path

from leaklab import _tools
from leaklab.kernels.compile.compiler import link_program
from leaklab.kernels.compile.source_lines import binutil
from leaklab.kernels.rewrite.library.objects import GLOBAL, ObjectFile, Owner

_BUILTINS = "compiler_builtins-"
_ONLY_IN_COMPILER_RT = b"__compilerrt_abort_impl"
_INTERNAL = ("_R", "_ZN", "__rust", "rust_", "anon.", ".L")

Member = tuple[str, bytes]


def is_rusts(members: Sequence[Member]) -> bool:
    return any(name.startswith(_BUILTINS) for name, _ in members)


def without_builtins(members: Sequence[Member]) -> list[Member]:
    """They stand for libgcc and libc, which every firmware has.

    Those in C are named HASH-FILE.o, like a crate's own C, with one hash for each folder.
    """
    prefixes = [_BUILTINS]
    for name, content in members:
        if name.endswith("-int_util.o") and _ONLY_IN_COMPILER_RT in content:
            prefixes.append(name.removesuffix("int_util.o"))
    return [member for member in members if not member[0].startswith(tuple(prefixes))]


def pruned(members: Sequence[Member], stem: Path) -> Member:
    """One object with what C can name, and all that this needs."""
    paths, exported = [], list[str]()
    for number, (name, content) in enumerate(members):
        paths.append(stem.with_suffix(f".rust{number}.o"))
        paths[-1].write_bytes(content)
        defined = ObjectFile(name, content, Owner.SOURCE).defines(GLOBAL)
        exported += sorted(symbol for symbol in defined if not symbol.startswith(_INTERNAL))
    roots = (f"-u{symbol}" for symbol in exported)
    merged = link_program(paths, stem.with_suffix(".rust.o"), "-r", "-Wl,--gc-sections", *roots)
    _tools.run([binutil("objcopy"), *(f"-G{symbol}" for symbol in exported), merged], "objcopy")
    return "rust", merged.read_bytes()
