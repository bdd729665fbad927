"""The images on which a library is judged: its cases, a tag right and wrong, and two calls."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from leaklab.kernels.compile.compiler import kept
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.layout import lay_out
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.library.linking import Assembled, Linked
from leaklab.kernels.rewrite.library.second_call import assemble_caller, called_twice


@dataclass(frozen=True)
class Trial:
    kernel: Kernel
    accepts: bool | None = None
    """What a decryption is made to find of its tag. No key that varies would accept one."""
    is_twice: bool = False
    is_repeat: bool = False
    """Another trial runs nearly the same, so this one can wait until that has passed."""
    soils: bool = False
    """The caller leaves shares everywhere. An entry in `support` has no guard against that."""

    @property
    def name(self) -> str:
        outcome = {None: "", True: ", accepted", False: ", rejected"}[self.accepts]
        return f"{self.kernel.name}{outcome}{', called twice' if self.is_twice else ''}"

    def link(self, library: Assembled, verdicts: Collection[int], folder: Path) -> Linked:
        """`verdicts` are the instructions as written that unmask whether a tag is right."""
        kernel, caller = self.kernel, []
        if self.accepts:
            kernel = replace(kernel, reference=None)
        if self.is_twice:
            kernel = called_twice(kernel, keeps_state=bool(library.link(kernel).image.writable))
            write = partial(assemble_caller, self.kernel.entry, folder=folder, soils=self.soils)
            caller.append(write(lay_out(kernel)))
            if kernel.in_variables:  # only a link tells where they are
                caller = [write(library.link(kernel, *caller).image.layout)]
        linked = library.link(replace(kernel, name=self.name), *caller)
        if self.accepts is None:
            return linked
        return replace(linked, image=_with_verdict(linked, verdicts, self.accepts, folder))


def trials_of(
    cases: Sequence[Kernel], exported: Collection[str], *, knows_verdict: bool
) -> Iterator[Trial]:
    entries = set()
    for case in cases:
        accepts = True if case.decrypts and knows_verdict else None
        if accepts:
            yield Trial(case, accepts=False, is_repeat=True)
        yield Trial(case, accepts)
        if case.entry not in entries:
            entries.add(case.entry)
            yield Trial(case, accepts, is_twice=True, is_repeat=True, soils=case.entry in exported)


def _with_verdict(linked: Linked, verdicts: Collection[int], accepts: bool, folder: Path) -> Image:
    """The same bytes, but that the XOR which unmasks the bit loads a constant instead."""
    image, content = linked.image, bytearray(linked.image.elf.read_bytes())
    start = content.index(image.read(image.text.start, len(image.text))) - image.text.start
    for pc, step in linked.steps.items():
        if step.origin in verdicts and step.instruction.mnemonic.endswith("xor"):
            size, rd = image.instruction(pc).size, step.instruction.rd
            encodings = {2: 0x4001 | accepts << 2, 4: 0x13 | accepts << 20}  # c.li and addi
            content[start + pc : start + pc + size] = (encodings[size] | rd << 7).to_bytes(
                size, "little"
            )
    (elf := folder / "verdict.elf").write_bytes(content)
    return Image(image.kernel, image.layout, image.core, kept(elf))
