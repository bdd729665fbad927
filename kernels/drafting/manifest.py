"""Writes the draft, with each guess marked."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pydantic
import tomli_w

from leaklab._errors import InputError
from leaklab.kernels.drafting.arguments import Arguments, guess_shares
from leaklab.kernels.drafting.code import Code
from leaklab.kernels.drafting.trial import Trial
from leaklab.kernels.manifest.loader import SOURCE_SUFFIXES, kernel_from
from leaklab.kernels.manifest.provenance import relative_to
from leaklab.kernels.manifest.tables import MAX_CYCLES, ManifestTable

_HEADER = """\
# A draft by `leaklab new --from`. Correct what was guessed, and then delete each `guessed` line.
# Until then `run` and `check` work, but nothing passes. `bytes` is the size of one share.
"""
_CYCLES_PER_STEP = 4


def draft(
    folder: Path, paths: Sequence[Path], entry: str | None, given: dict[str, Any]
) -> tuple[str, str, list[str]]:
    """The entry, the text and what else the user must see to. `given` has keys of the manifest."""
    content = {"name": given["name"]} | _code_keys(paths) | given
    with tempfile.TemporaryDirectory() as scratch:
        code = _code_of(content, Path(scratch))
    chosen = code.entry(entry)
    shares = given.get("shares") or guess_shares(code.declarations.prototype(chosen))
    arguments = Arguments(code, chosen, shares)
    trial, reached = arguments.trial, code.reached(chosen) | arguments.trial.called
    played = sorted(filter(code.is_played, reached - {chosen}))
    generators = {name: code.generator_kind(name) for name in played}

    # What `harden` writes replaces all sources, and must not bring a second main.
    needed = {code.defined_in.get(name) for name in reached - generators.keys()}
    if (program := code.defined_in.get("main")) in set(content.get("sources", ())) - needed:
        content["sources"].remove(program)
    if any(flag.startswith("-include") for flag in content.get("cflags", ())):
        content["include_dirs"] = [*content.get("include_dirs", ()), "."]  # where it was found
    for key in content.keys() & {"sources", "include_dirs"}:
        content[key] = [_seen_from(folder, Path(name)) for name in content[key]]
    if "elf" in content:
        content["elf"] = _seen_from(folder, Path(content["elf"]))
    content |= {"entry": chosen, "shares": shares} | _limits(trial)
    guessed = [
        key for key, value in (("entry", entry), ("shares", given.get("shares"))) if not value
    ]
    if generators:
        content["random_functions"] = generators
        guessed.append("random_functions")
    if guessed:
        content["guessed"] = ", ".join(guessed)
    notes = list(_notes(code, chosen, trial, reached - generators.keys()))
    if not arguments.tables:
        notes.append(f"'{chosen}' seems to take nothing. Add an [[args]] table for each input.")
    text = "".join(f"\n[[args]]\n{_toml(table)}" for table in arguments.tables)
    return chosen, f"{_HEADER}{_toml(content)}{text}", notes


def _seen_from(folder: Path, path: Path) -> str:
    """A link stays one, since headers are found beside it."""
    return (Path(relative_to(folder, path.parent)) / path.name).as_posix()


def _code_keys(paths: Sequence[Path]) -> dict[str, Any]:
    sources = []
    for path in paths:
        if path.is_dir():
            found = sorted(file for file in path.iterdir() if file.suffix in (".c", ".S", ".s"))
            if not found:
                raise InputError(f"{path} holds no C or assembly. Name the files, or their folder.")
            sources += found
        elif not path.is_file():
            raise InputError(f"{path} was not found. Give sources, their folder or an ELF.")
        elif path.suffix in SOURCE_SUFFIXES:
            sources.append(path)
        elif len(paths) == 1:
            return {"elf": str(path)}
        else:
            raise InputError(f"Give one ELF, or files that end in {', '.join(SOURCE_SUFFIXES)}.")
    return {"sources": list(dict.fromkeys(map(str, sources)))}


def _code_of(content: dict[str, Any], scratch: Path) -> Code:
    keys = {"shares": 2} | content | {"entry": "leaklab_reset"}
    if "sources" in content:  # so that a generator stays a call
        keys["cflags"] = [*content.get("cflags", ()), "-fno-inline", "-fno-lto"]
    try:
        kernel = kernel_from(ManifestTable.model_validate(keys), Path("kernel.toml"), None, {})
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"'{problem['loc'][0]}': {problem['msg']}. Correct that option.") from None
    except ValueError as error:
        raise InputError(f"Cannot draft a manifest: {error}") from None
    return Code(kernel, scratch)


def _limits(trial: Trial) -> dict[str, int]:
    cycles = (
        _CYCLES_PER_STEP * trial.steps if trial.returned else MAX_CYCLES * (trial.steps > 10**5)
    )
    wanted = {"max_cycles": cycles, "stack_bytes": min(1 << 19, 2 * trial.stack_bytes + 15 & ~15)}
    return {
        key: size for key, size in wanted.items() if size > ManifestTable.model_fields[key].default
    }


def _notes(code: Code, entry: str, trial: Trial, called: set[str]) -> Iterator[str]:
    if code.declarations.prototype(entry) is None:
        yield (
            f"No debug information describes '{entry}', so its arguments are the registers that a "
            "trial run read."
        )
    if not trial.returned:
        yield f"A trial run stopped after {trial.steps:,} instructions, so sizes may be short."
    if missing := sorted(called & code.undefined):
        yield f"Nothing defines {', '.join(missing)}. Add their files to 'sources' or 'support'."
    for name in sorted(called - {entry}):
        if code.generator_kind(name):
            yield f"'{name}' looks like a generator, and is static, so the lab cannot replace it."
    if trial.devices:
        yield (
            f"It uses {', '.join(map(hex, sorted(trial.devices)[:4]))}, where it has no memory. If "
            "that is a generator, describe it in 'random_register'."
        )


def _toml(table: dict[str, Any]) -> str:
    """Each key on one line."""

    def text(value: Any) -> str:
        if isinstance(value, dict):
            return f"{{ {', '.join(_toml(value).splitlines())} }}"
        if isinstance(value, list):
            return f"[{', '.join(map(text, value))}]"
        return tomli_w.dumps({"key": value}).partition(" = ")[2].rstrip()

    return "".join(f"{key} = {text(value)}\n" for key, value in table.items())
