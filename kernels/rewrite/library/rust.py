"""A Rust static library holds all of Rust's own crates, of which it uses little."""

from collections.abc import Sequence
from pathlib import Path

from leaklab import _tools
from leaklab.kernels.compile.compiler import link_program
from leaklab.kernels.compile.source_lines import binutil
from leaklab.kernels.rewrite.library.objects import GLOBAL, ObjectFile, Owner

# They stand for libgcc and libc, which every firmware has.
_BUILTINS = "compiler_builtins-"
_INTERNAL = ("_R", "_ZN", "__rust", "rust_", "anon.", ".L")

Member = tuple[str, bytes]


def pruned(members: Sequence[Member], stem: Path) -> Sequence[Member]:
    """If they are Rust's, one object with what C can name and all that this needs."""
    own = [member for member in members if not member[0].startswith(_BUILTINS)]
    if len(own) == len(members):
        return members
    paths, exported = [], list[str]()
    for number, (name, content) in enumerate(own):
        paths.append(stem.with_suffix(f".rust{number}.o"))
        paths[-1].write_bytes(content)
        defined = ObjectFile(name, content, Owner.SOURCE).defines(GLOBAL)
        exported += sorted(symbol for symbol in defined if not symbol.startswith(_INTERNAL))
    roots = (f"-u{symbol}" for symbol in exported)
    merged = link_program(paths, stem.with_suffix(".rust.o"), "-r", "-Wl,--gc-sections", *roots)
    _tools.run([binutil("objcopy"), *(f"-G{symbol}" for symbol in exported), merged], "objcopy")
    return [("rust", merged.read_bytes())]
