"""A kernel's code as written: its objects, and one image that holds all of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from leaklab.core.configs import Core
from leaklab.kernels.compile import lto
from leaklab.kernels.compile.compiler import code_flags, compile_source, link, runtime
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.layout import lay_out
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.rewrite.library import rust
from leaklab.kernels.rewrite.library.objects import (
    GLOBAL,
    InputSection,
    ObjectFile,
    Owner,
    members_of,
)
from leaklab.kernels.rewrite.library.ordinary_link import OrdinaryLink
from leaklab.kernels.rewrite.library.signatures import STRING_FUNCTIONS

_PLACED = re.compile(r"^ (\S+)\s+0x([0-9a-f]+) +0x[0-9a-f]+ (\S.*)$", re.MULTILINE)
_MEMBER = re.compile(r"(.*)\((.*)\)")


class Original:
    def __init__(self, kernel: Kernel, core: Core, folder: Path) -> None:
        """Its files live in `folder`."""
        core = core.computing(kernel.isa.compute)
        kernel = replace(kernel, isa=core.isa)
        self.kernel, self.core = kernel, core
        self._ordinary: OrdinaryLink | None = None
        link_map = self._link(folder)
        if self.has_archives:
            self._ordinary = OrdinaryLink(self.image.elf, link_map)
            link_map = self._link(folder)
        self._place(link_map)

    def _link(self, folder: Path) -> str:
        """Archives are unpacked once the ordinary link is known. Returns the linker's map."""
        kernel = self.kernel
        self._files: dict[str, ObjectFile] = {}
        sources = list(self._compile(kernel.sources, Owner.SOURCE, folder))
        self.outside = [*self._compile(kernel.support, Owner.SUPPORT, folder), runtime(kernel)]
        """What a test links beside the sources."""
        self._add(self.outside[-1], "the lab's runtime", Owner.SUPPORT)
        self.image = self.link_whole(sources, folder)
        return self.image.elf.with_suffix(".map").read_text("utf-8", "replace")

    @property
    def has_archives(self) -> bool:
        return any(source.endswith(".a") for source in self.kernel.sources)

    @property
    def files(self) -> list[ObjectFile]:
        """In the order of the link."""
        return list(self._files.values())

    def link_whole(self, sources: Sequence[Path], folder: Path) -> Image:
        kernel, layout = self.kernel, lay_out(self.kernel)
        elf = link(kernel, layout, self.core, [*sources, *self.outside], folder, whole=True)
        return Image(kernel, layout, self.core, elf)

    def section_at(self, address: int) -> InputSection | None:
        """Of code."""
        for file in self.files:
            for section in file.sections.values():
                start = section.address if section.is_code else None
                if start is not None and 0 <= address - start < len(section.content):
                    return section
        return None

    def _compile(self, sources: Sequence[str], owner: Owner, folder: Path) -> Iterator[Path]:
        intermediate = []
        for name, path in self._objects(sources, owner, folder):
            if name.endswith(".a"):
                yield path
            elif lto.is_intermediate(path.read_bytes()):
                intermediate.append(path)
            else:
                yield self._add(path, name, owner)
        if intermediate:
            merged = lto.merge(intermediate, code_flags(self.kernel), folder / f"{owner.name}.o")
            yield self._add(merged, "the code from -flto", owner)

    def _objects(
        self, sources: Sequence[str], owner: Owner, folder: Path
    ) -> Iterator[tuple[str, Path]]:
        for number, source in enumerate(sources):
            path = compile_source(self.kernel, source, folder / f"{owner.name}{number}.o")
            if self._ordinary and source.endswith(".a") and owner is Owner.SOURCE:
                yield from self._unpack(path, source, folder / f"archive{number}", self._ordinary)
            else:
                yield source, path

    def _unpack(
        self, archive: Path, source: str, stem: Path, ordinary: OrdinaryLink
    ) -> Iterator[tuple[str, Path]]:
        """All members, since the library stands for the archive, but those that no link takes."""
        members = list(members_of(source, archive.read_bytes()))
        own = [
            one for one in rust.without_builtins(members) if ordinary.has_room_for(archive, *one)
        ]
        if rust.is_rusts(members):
            own = [rust.pruned(own, stem)]
        for number, (name, content) in enumerate(own):
            if not lto.is_intermediate(content):
                defined = ObjectFile(f"{source}({name})", content, Owner.SOURCE).defines(GLOBAL)
                if any(defined & file.defines(GLOBAL) for file in self.files):
                    continue
            path = stem.with_suffix(f".{number}.o")
            path.write_bytes(content)
            yield f"{source}({name})", path

    def _add(self, path: Path, name: str, owner: Owner) -> Path:
        self._files[str(path)] = ObjectFile(name, path.read_bytes(), owner)
        return path

    def _place(self, link_map: str) -> None:
        placed = link_map.partition("Linker script and memory map")[2]
        for name, address, path in _PLACED.findall(placed):
            if path not in self._files and (found := _MEMBER.fullmatch(path)):
                self._add_member(path, Path(found[1]), found[2])
            sections = self._files[path].sections.values() if path in self._files else ()
            for section in sections:
                if section.name == name and section.address is None:
                    section.address = int(address, 16)
                    break

    def _add_member(self, key: str, archive: Path, name: str) -> None:
        content = dict(members_of(archive.name, archive.read_bytes()))[name]
        file = self._files[key] = ObjectFile(f"{archive.name}({name})", content, Owner.SUPPORT)
        is_pure = archive.name == "libgcc.a" or file.defines(GLOBAL) & STRING_FUNCTIONS.keys()
        if is_pure and archive not in self.outside:
            file.owner = Owner.TOOLCHAIN
