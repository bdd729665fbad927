"""Decides what belongs in the library, and what its functions take and return."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from leaklab._errors import InputError, suggestion
from leaklab.kernels.compile.layout import lay_out
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.library.lifter import lift
from leaklab.kernels.rewrite.library.objects import InputSection, Owner
from leaklab.kernels.rewrite.library.original import Original
from leaklab.kernels.rewrite.library.program import Library
from leaklab.kernels.rewrite.library.signatures import Signature, read_signatures
from leaklab.kernels.rewrite.repairs.survey import Survey

_OF_GENERATORS = {"uint64": Signature((), 2), "buffer": Signature((True, False), 1)}


def library_of(original: Original, tested: Container[int], seen: Survey) -> Library:
    """Code from outside the sources is copied in only if they call it and it handles shares.

    A random generator handles masks by its nature, and stays outside all the same.
    """
    copied: dict[InputSection, None] = {}
    for pc in sorted(seen.sensitive & seen.callers.keys()):
        section = original.section_at(pc)
        owner = section.file.owner if section else Owner.SOURCE
        if section and (
            owner is Owner.TOOLCHAIN or (owner is Owner.SUPPORT and pc in seen.on_shares)
        ):
            copied[section] = None
    # What leads from the sources to such code must lead to the copy.
    for pc, callers in sorted(seen.callers.items()):
        if original.section_at(pc) in copied:
            sections = filter(None, map(original.section_at, sorted(callers)))
            copied |= {s: None for s in sections if s.file.owner is not Owner.SOURCE}
    return lift(original, tested, copied)


def signatures_of(
    original: Original, library: Library, cases: Sequence[Kernel]
) -> dict[str, Signature]:
    """By the label of a function in the library, and by the name of one outside it."""
    read, kernel = read_signatures(original.image.elf), original.kernel
    found = dict(read.external)
    for name, kind in kernel.generator.functions.items():
        found.setdefault(name, _OF_GENERATORS.get(kind, Signature((), 1)))
    starts = {label: block.steps[0].origin for block in library.blocks() for label in block.labels}
    described = {case.entry: _described(case) for case in cases}
    functions = [symbol for symbol in library.definitions if symbol.label in starts]
    _require_known(kernel, (symbol.name for symbol in functions if symbol.binding))
    for symbol in functions:
        signature = read.defined.get((symbol.name, starts[symbol.label]))
        if symbol.binding:
            signature = signature or described.get(symbol.name)
        if symbol.binding and symbol.name in kernel.return_bytes:
            words = -(-kernel.return_bytes[symbol.name] // 4)
            signature = replace(signature or Signature(None, None), result_words=words)
        if signature:
            found[symbol.label] = signature
    library.markers = {name for case in cases for name in case.markers if name not in described}
    return found


def _described(case: Kernel) -> Signature:
    pointers = tuple(kind == "pointer" for kind, _ in lay_out(case).call.parameters)
    for argument in case.arguments:
        if argument.passing.is_returned:
            return Signature(pointers, 2 if 4 < argument.stored_bytes <= 8 else 1)
    return Signature(pointers, None)


def _require_known(kernel: Kernel, exported: Iterable[str]) -> None:
    names = set(exported)
    for name in kernel.return_bytes.keys() - names:
        raise InputError(
            f"{kernel.manifest}: 'return_bytes' names '{name}', and the sources export no such "
            f"function.{suggestion(name, names)} Correct the name."
        )
