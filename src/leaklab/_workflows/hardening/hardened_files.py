"""Writes a repaired kernel: its assembly and its manifest."""

import os
import shutil
import tempfile
import textwrap
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from leaklab._cache import package_path
from leaklab._errors import InputError, ToolError
from leaklab._outputs import require_folder
from leaklab._results.diagnostics import Place
from leaklab._results.repair import HardenResult
from leaklab.kernels.compiler import compile_kernel
from leaklab.kernels.kernel import Argument, Kernel
from leaklab.kernels.manifest import load_manifest
from leaklab.kernels.rewrite.rewriter import Rewriter
from leaklab.kernels.tables import MAX_CYCLES, read_manifest
from leaklab.reports import proofs, wording
from leaklab.sim.target import Target

_SIGNATURE = "# Written by leaklab harden, which replaces it on its next run."
_MANIFEST, _ASSEMBLY, _MACROS = "kernel.toml", "kernel.s", "sec.inc"


def require_room(folder: Path) -> None:
    """Only the files of an earlier `harden` are ever replaced."""
    require_folder(folder)
    manifest = folder / _MANIFEST
    is_ours = manifest.is_file() and manifest.read_bytes().startswith(_SIGNATURE.encode())
    for name in (_MANIFEST, _ASSEMBLY, _MACROS):
        if (folder / name).exists() and not is_ours:
            raise InputError(
                f"{folder / name} exists and is not from harden. Choose another folder with -o."
            )


def write(
    result: HardenResult,
    rewriter: Rewriter,
    places: Mapping[int, Place],
    tested: Target,
    folder: Path,
) -> HardenResult:
    kernel = tested.image.kernel
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch)
        assembly = _assembly(result, rewriter, places)
        (staged / _ASSEMBLY).write_text(assembly, "utf-8")
        if _MACROS in assembly:
            shutil.copyfile(package_path("kernels", "include", _MACROS), staged / _MACROS)
        (staged / _MANIFEST).write_text(_manifest(kernel, result, folder), "utf-8")

        # The verdict holds for these files only if they give the very code that was tested.
        rebuilt = compile_kernel(load_manifest(staged / _MANIFEST), tested.image.core)
        if rebuilt.memory != tested.image.memory:
            raise ToolError("The repaired assembly builds to other code than was tested.")
        folder.mkdir(parents=True, exist_ok=True)
        for path in staged.iterdir():
            shutil.copyfile(path, folder / path.name)
    check = replace(result.check, elf_sha256=rebuilt.sha256)
    proof = result.proof and replace(result.proof, elf_sha256=rebuilt.sha256)
    result = replace(result, check=check, proof=proof)
    return replace(result, manifest=folder / _MANIFEST, assembly=folder / _ASSEMBLY)


def _comment(text: str) -> str:
    """A user's text must not end the comment."""
    return "# " + " ".join(text.split())


def _assembly(result: HardenResult, rewriter: Rewriter, places: Mapping[int, Place]) -> str:
    reasons = {change.pc: change.reasons for change in result.changes}
    last_source = ""

    def introduce(pc: int) -> list[str]:
        nonlocal last_source
        place, lines = places[pc], []
        if place.source != last_source:
            last_source = place.source
            lines.append(_comment(f"at {place.source}: {place.source_text}"))
        return lines + [_comment(f"leaklab: {reason}") for reason in reasons.get(pc, ())]

    check = result.check
    summary = (
        f"{check.kernel}, repaired for the {check.core} core. No leak was detected in "
        f"{wording.test_described(check)}. {' '.join(wording.duties_of_the_caller(result))}"
    )
    if result.proof is not None:
        summary += f" Proof ({proofs.scope(result.proof)}): {proofs.conclusion(result.proof)}"
    code = rewriter.assembly(introduce)
    has_macros = any(line.startswith("  sec.") for line in code.splitlines())
    header = [_SIGNATURE, *(f"# {line}" for line in textwrap.wrap(" ".join(summary.split()), 96))]
    # A linker that relaxes would delete instructions, and address data through the borrowed gp.
    header += ["", "  .option rvc", "  .option norelax"]
    return "\n".join([*header, *[f'  .include "{_MACROS}"'] * has_macros, code])


def _is_held_anyway(argument: Argument) -> bool:
    """Spelling out such a value would stop `run` from taking the input as empty."""
    return bool(argument.lengths) and not argument.has_value


def _manifest(kernel: Kernel, result: HardenResult, folder: Path) -> str:
    table = read_manifest(kernel.manifest, decrypts=kernel.decrypts)
    compiled = {"supported_shares", "include_dirs", "defines", "cflags"}
    content: dict[str, Any] = table.model_dump(exclude_unset=True, exclude={*compiled, "aead"})
    content |= {"sources": [_ASSEMBLY], "shares": kernel.shares, "rewrite": False}
    if kernel.reference:
        back = Path(os.path.relpath(kernel.folder.resolve(), folder.resolve()))
        content["reference"] = (back / kernel.reference).as_posix()
    if result.needs_seeds:
        content["caller_sets_seeds"] = True
    if 2 * result.cycles > kernel.max_cycles:
        content["max_cycles"] = min(2 * result.cycles, MAX_CYCLES)
    for written, argument in zip(content["args"], kernel.arguments, strict=True):
        if argument.lengths:  # the repairs hold for this length
            written["bytes"] = argument.size
        if argument.held is not None and not _is_held_anyway(argument):  # and for this value
            written.pop("vary", None)
            written["value"] = argument.held.hex()
    arguments = (f"\n[[args]]\n{tomli_w.dumps(argument)}" for argument in content.pop("args"))
    return f"{_SIGNATURE}\n{tomli_w.dumps(content)}{''.join(arguments)}"
