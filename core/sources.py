"""A core's SystemVerilog, and how it is gathered in one folder for the tools."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from leaklab._cache import code_digest, digest
from leaklab._errors import ToolError


@dataclass(frozen=True)
class StagedSources:
    """Paths are relative to the staging folder: Yosys runs in a sandbox that needs that."""

    files: tuple[str, ...]
    """In compile order."""
    flags: tuple[str, ...]
    """Defines and include paths, in the form that Verilator and slang both take."""


@dataclass(frozen=True)
class Sources:
    """Each table says where a file comes from, by its path in the staging folder."""

    files: Mapping[str, Path]
    """In compile order."""
    headers: Mapping[str, Path] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    patches: Mapping[str, Path] = field(default_factory=dict)
    """Each applies to the folder that its own path is in."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """Generated files, which are compiled first."""

    @cached_property
    def key(self) -> str:
        origins = {**self.files, **self.headers, **self.patches}
        contents = (path.read_bytes() for path in origins.values())
        ours = code_digest("core", "sources.py")
        return digest([ours, *self.flags, *origins, *contents, *self.texts.values()])

    def stage(self, folder: Path) -> StagedSources:
        for name, origin in {**self.files, **self.headers}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(origin, folder / name)
        for name, text in self.texts.items():
            (folder / name).write_text(text, "utf-8")
        for name, origin in self.patches.items():
            _apply(origin, (folder / name).parent)
        return StagedSources((*self.texts, *self.files), self.flags)


def _apply(path: Path, root: Path) -> None:
    import patch_ng

    patch = patch_ng.fromstring(path.read_bytes())
    # Given a root, patch_ng changes the working directory, under every other thread too.
    for item in patch.items if patch else ():
        name = item.target.decode().removeprefix("b/")
        item.source = item.target = bytes(root.absolute() / name)
    if not patch or not patch.apply():
        raise ToolError(
            f"{path.name} does not apply to the sources in {root.name}/. Reinstall leaklab to get "
            "the version of them that it pins."
        )
