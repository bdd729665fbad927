"""Writes a library's assembly and manifest, and withdraws those of an earlier run."""

import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from leaklab._errors import InputError, ToolError
from leaklab._outputs import require_folder
from leaklab._results.diagnostics import Place
from leaklab._results.repair import Change, HardenResult
from leaklab.kernels.compile.compiler import compile_kernel, files_read
from leaklab.kernels.compile.image import Image
from leaklab.kernels.manifest import provenance
from leaklab.kernels.manifest.cases import Case
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.loader import load_manifest
from leaklab.kernels.manifest.tables import MAX_CYCLES, MadeFromTable, read_written
from leaklab.kernels.rewrite.library.assembly import assembly_of, text_of
from leaklab.kernels.rewrite.library.flow import Flow
from leaklab.kernels.rewrite.library.guards import Guarded
from leaklab.kernels.rewrite.library.program import Library, Reason, Step

_SIGNATURE = "# Written by leaklab harden, which replaces it on its next run."
_MANIFEST, _ASSEMBLY = "kernel.toml", "kernel.s"
_WITHDRAWN = '  .error "out of date: a later leaklab harden did not succeed. Run it again."'
_PATH_FLAGS = re.compile(r"(-I|-isystem|-iquote|-include)([^/].*)")

Describe = Callable[[HardenResult], list[str]]
"""What was proved and what only tested, in the reports' words."""


class Output:
    """Only the files of an earlier run are ever replaced."""

    def __init__(self, kernel: Kernel, folder: Path, describe: Describe) -> None:
        self.describe = describe
        self._kernel, self._folder = kernel, folder
        self._manifest, self._assembly = folder / _MANIFEST, folder / _ASSEMBLY
        require_folder(folder)
        for path in (self._manifest, self._assembly):
            if path.exists() and not _is_ours(path):
                raise InputError(
                    f"{path} exists and is not from harden. Choose another folder with -o."
                )
        if self._assembly.resolve() in {
            (kernel.folder / name).resolve() for name in kernel.sources
        }:
            raise InputError(
                f"{self._assembly} is what would be repaired. Choose another folder with -o."
            )

    def made_from(self) -> MadeFromTable:
        files, compute = files_read(self._kernel), self._kernel.isa.compute
        if compute and compute.custom:  # the verdict holds for this very unit
            files += [compute.custom.table, compute.custom.unit]
        return provenance.record(self._kernel.manifest, files, self._folder)

    def withdraw(self) -> None:
        """Until this run has succeeded, what an earlier one wrote neither assembles nor checks."""
        if self._assembly.exists() and _WITHDRAWN not in (
            text := self._assembly.read_text("utf-8")
        ):
            times = self._assembly.stat()
            _replace(self._assembly, text.replace("\n", f"\n{_WITHDRAWN}\n", 1))
            # To make, it must not look newer than its sources.
            os.utime(self._assembly, ns=(times.st_atime_ns, times.st_mtime_ns))
        if self._manifest.exists():
            try:
                content = read_written(self._manifest)
            except InputError:  # nothing takes it for current
                return
            original = provenance.relative_to(self._folder, self._kernel.manifest)
            content.setdefault("made_from", {"manifest": original, "sha256": {}})["withdrawn"] = (
                True
            )
            times = self._manifest.stat()
            _replace(self._manifest, _toml(content))
            os.utime(self._manifest, ns=(times.st_atime_ns, times.st_mtime_ns))

    def write(
        self, result: HardenResult, text: str, case: Case, made_from: MadeFromTable, tested: Image
    ) -> HardenResult:
        if changed := provenance.changed_file(made_from, self._folder):
            raise InputError(f"{Path(changed).name} has changed meanwhile. Harden it again.")
        content = self._content(case, result, tested.kernel)
        content["made_from"] = made_from.model_dump(exclude_unset=True)
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            _replace(self._assembly, text)
            _replace(self._manifest, _toml(content))
            # The verdict holds for these files only if they give the very code that was tested.
            lengths = {
                argument.name: argument.size
                for argument in tested.kernel.inputs
                if argument.lengths
            }
            written = load_manifest(self._manifest, None, lengths, decrypts=self._kernel.decrypts)
            rebuilt = compile_kernel(written, tested.core)
            if rebuilt.memory != tested.memory:
                raise ToolError("The repaired assembly builds to other code than was tested.")
        except BaseException:
            self.withdraw()
            raise
        proof = None if result.proof is None else replace(result.proof, elf_sha256=rebuilt.sha256)
        check = replace(result.check, elf_sha256=rebuilt.sha256, proof_result=proof)
        return replace(
            result, check=check, proof=proof, manifest=self._manifest, assembly=self._assembly
        )

    def _content(self, case: Case, result: HardenResult, tested: Kernel) -> dict[str, Any]:
        content = read_written(self._kernel.manifest)
        content.pop("supported_shares", None)
        content |= {"sources": [_ASSEMBLY], "shares": tested.shares, "rewrite": False}
        content |= {"model": result.check.model, "stack_bytes": tested.stack_bytes}
        content.pop("ext", None)
        if tested.isa.compute:
            content["ext"] = tested.ext
        if result.needs_seeds:
            content["caller_sets_seeds"] = True
        longest = max(trial.cycles for trial in result.tested if trial.cycles_before)
        if "max_cycles" in content or 2 * longest > self._kernel.max_cycles:
            slowdown = max(
                -(-2 * t.cycles // t.cycles_before) for t in result.tested if t.cycles_before
            )
            limit = content.get("max_cycles", self._kernel.max_cycles)
            content["max_cycles"] = f"min({MAX_CYCLES}, {slowdown} * ({limit}))"
        self._point_back(content)
        _hold_inputs(content, case)
        return content

    def _point_back(self, content: dict[str, Any]) -> None:
        def back(name: str) -> str:
            return provenance.relative_to(self._folder, self._kernel.folder / name)

        for table in (content, *content.get("cases", ())):
            for key in table.keys() & {"reference", "example"}:
                table[key] = f"{back('.')}/{table[key]}"
            for bundle in table.get("bundles", ()):
                bundle["unpack"] = f"{back('.')}/{bundle['unpack']}"
            for argument in table.get("args", ()):
                if "encoding" in argument:
                    argument["encoding"] = f"{back('.')}/{argument['encoding']}"
        if content.get("extension", "").endswith(".py"):
            content["extension"] = back(content["extension"])
        answers = content.get("aead", {}).get("known_answers")
        if answers and (self._kernel.folder / answers).exists():
            content["aead"]["known_answers"] = back(answers)
        if not content.get("support"):
            for key in ("include_dirs", "defines", "cflags", "compiler"):
                content.pop(key, None)
            return
        content["support"] = [back(name) for name in content["support"]]
        content["include_dirs"] = [back(name) for name in (".", *content.get("include_dirs", ()))]
        flags = content.get("cflags", [])
        for place, flag in enumerate(flags):
            if found := _PATH_FLAGS.fullmatch(flag):
                flags[place] = found[1] + back(found[2])
            elif place and flags[place - 1] in ("-I", "-isystem", "-iquote", "-include"):
                flags[place] = back(flag) if (self._kernel.folder / flag).exists() else flag


def _hold_inputs(content: dict[str, Any], case: Case) -> None:
    """As the command line did. A public input that nobody holds stays free."""
    arguments = {argument.name: argument for argument in case.kernel.arguments}
    if "aead" in content:
        content["aead"] |= {
            "ad_bytes": arguments["ad"].size,
            "message_bytes": arguments["message"].size,
        }
        held = {name: arguments[name].held for name in case.kernel.parse_inputs(case.inputs)}
        if held:
            inputs = {name: (value or b"").hex() for name, value in held.items()}
            content.setdefault("cases", []).append({"entry": case.kernel.entry, "inputs": inputs})
        return
    for table in content["args"]:
        argument = arguments[table["name"]]
        if argument.lengths:
            table["bytes"] = argument.size
        if argument.held is not None and argument.has_value:
            table.pop("vary", None)
            table["value"] = argument.held.hex()


def _is_ours(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_SIGNATURE.encode())


def _replace(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, "utf-8")
    partial.replace(path)


def _toml(content: dict[str, Any]) -> str:
    content = dict(content)
    arguments = "".join(f"\n[[args]]\n{tomli_w.dumps(table)}" for table in content.pop("args", ()))
    return f"{_SIGNATURE}\n{tomli_w.dumps(content)}{arguments}"


def _told(reason: Reason, places: Mapping[int, Place]) -> str:
    earlier = places.get(-1 if reason.earlier is None else reason.earlier)
    return f"{reason.text} with the value from {earlier.source}" if earlier else reason.text


def changes_in(library: Library, places: Mapping[int, Place]) -> tuple[Change, ...]:
    steps: dict[int, list[Step]] = defaultdict(list)
    for block in library.blocks():
        for step in block.steps:
            steps[step.origin].append(step)
    return tuple(
        Change(
            **vars(places[origin]),
            replacement=tuple(text_of(step.instruction).removeprefix("wide ") for step in found),
            reasons=tuple(
                dict.fromkeys(_told(why, places) for step in found for why in step.reasons)
            ),
        )
        for origin, found in sorted(steps.items())
        if any(step.reasons for step in found)
    )


def _comment(text: str) -> str:
    """A user's text must not end the comment."""
    return "  # " + " ".join(text.split())


def assembly(
    result: HardenResult,
    guarded: Guarded,
    flow: Flow,
    places: Mapping[int, Place],
    describe: Describe,
) -> str:
    of_guards = {step for block in guarded.guards for step in block.steps}
    last_source = ""

    def introduce(step: Step) -> list[str]:
        nonlocal last_source
        place = places[step.origin]
        if step in of_guards:
            return [_comment(f"guard: {reason.text}") for reason in step.reasons]
        lines = [] if place.source == last_source else [f"at {place.source}: {place.source_text}"]
        last_source = place.source
        lines += [f"leaklab: {_told(reason, places)}" for reason in step.reasons]
        return [_comment(line) for line in lines]

    check = result.check
    ext = f" with --ext {check.ext}," if check.ext else ""
    paragraphs = [
        f"{check.kernel}, repaired for the {check.core} core{ext} under the {check.model} model. "
        "Link it in place of all of the manifest's sources.",
        *describe(result),
        *result.notes,
    ]
    header = [
        f"# {line}" for text in paragraphs for line in textwrap.wrap(" ".join(text.split()), 96)
    ]
    return "\n".join([_SIGNATURE, *header, "", assembly_of(guarded.library, flow, introduce)])
