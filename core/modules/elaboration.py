"""Has Yosys elaborate a design into gates, with none of its optimisations."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from leaklab import _progress
from leaklab._cache import cached, code_digest, digest
from leaklab._errors import InputError
from leaklab._text import open_text, printable
from leaklab.core.modules import source_text
from leaklab.core.modules.primitives import primitives_in
from leaklab.core.yosys import try_yosys, yosys_version

LIBERTY_SUFFIXES = (".lib", ".liberty")
VERILOG_SUFFIXES = (".sv", ".v", ".svh", ".vh", ".vg")

# There is no `opt`, nor any pass that calls it: it would merge equal registers and gates, and
# drop what drives no output. A buffer stays, so that each net keeps the name nearest to its gate.
# The second `techmap` takes the adders that the first makes of a multiplier.
_SCRIPT = """
{libraries}
read_slang -j 1 --single-unit --best-effort-hierarchy --no-implicit-memories \
--ignore-assertions --udp-handling blackboxes --unroll-limit 100000 -Wnone {flags} \
--top {top} defines.svh {files}
hierarchy -top {top} -purge_lib
memory_collect
memory_map
dffunmap
techmap t:$buf %n
techmap t:$buf %n
write_json design.json
"""
_READ_LIBERTY = "read_liberty -ignore_miss_func -ignore_miss_data_latch -ignore_buses "
_OLD_KEYWORDS = "--std 1364-2005"
_NO_TIMING = "--ignore-timing"

_NAMED_FILE = re.compile(r'(`include\s*"|\$readmem[bh]\s*\(\s*")([^"\n]+)(?=")')
_STAGED = re.compile(r"\bf(\d+)\.\w+")
_SKIPPED = re.compile(r"\b(f\d+\.\w+:\d+): ERROR: (?:unsynthesizable timing|wait statement)")
_MOST_ERRORS = 5
_REMEDIES = {
    "unknown module": "It is a black box. Add its source, or the Liberty file of its cell.",
    "no such file": "Give its path as plain text, from that file's folder or an 'include_dirs'.",
    "unimplemented": "Write that line another way, or give a netlist from your own synthesis.",
}


@dataclass(frozen=True)
class ModuleSources:
    top: str
    files: tuple[Path, ...]
    cells: tuple[Path, ...]
    """Liberty files, and Verilog models of cells."""
    include_dirs: tuple[Path, ...]
    defines: Mapping[str, str | int]
    parameters: Mapping[str, str | int]


@dataclass(frozen=True)
class StagedFile:
    path: Path
    text: str
    name: str
    """Yosys runs in a sandbox and splits its script at spaces, so each file gets a plain one."""
    cell_lines: tuple[range, ...]
    """A module that is declared there is a cell of a library."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


class Staging:
    """A design's files, with all that they include."""

    def __init__(self, sources: ModuleSources) -> None:
        self.sources, self.files = sources, list[StagedFile]()
        self._numbers: dict[Path, int] = {}
        listed = [self._add(path) for path in (*sources.cells, *sources.files)]
        self.listed = list(dict.fromkeys(listed))

    def _add(self, path: Path) -> str:
        def renamed(found: re.Match[str]) -> str:
            places = (folder / found[2] for folder in (path.parent, *self.sources.include_dirs))
            return found[1] + next((self._add(at) for at in places if at.is_file()), found[2])

        if (real := path.resolve()) not in self._numbers:
            number = self._numbers[real] = len(self.files)
            try:
                with open_text(path) as file:
                    text = file.read()
            except OSError as error:
                raise InputError(f"Cannot read {path}: {error.strerror}.") from None
            suffix = path.suffix.lower() if re.fullmatch(r"\.\w+", path.suffix) else ".svh"
            is_library = path in self.sources.cells
            cells = (range(len(text) + 2),) if is_library else source_text.cell_lines(text)
            self.files.append(staged := StagedFile(path, "", f"f{number}{suffix}", cells))
            text = _NAMED_FILE.sub(renamed, source_text.without_cell_marks(text))
            self.files[number] = replace(staged, text=text)
        return self.files[self._numbers[real]].name

    @property
    def defines(self) -> str:
        return "".join(f"`define {name} {text}\n" for name, text in self.sources.defines.items())

    @property
    def sha256(self) -> str:
        settings = repr((self.sources.top, self.sources.parameters, self.listed, self.defines))
        return digest([settings, *(file.text for file in self.files)])

    @property
    def verilog(self) -> list[str]:
        return [name for name in self.listed if not name.endswith(LIBERTY_SUFFIXES)]

    def write(self, folder: Path) -> None:
        (folder / "defines.svh").write_text(self.defines, "utf-8")
        texts = {file.name: file.text for file in self.files}
        if libraries := {name: texts.pop(name) for name in self.listed if name not in self.verilog}:
            words = set(re.findall(r"[\w$]+|``", "\n".join([self.defines, *texts.values()])))
            is_plain = "``" not in words  # or a macro may put a cell's name together
            for name, text in libraries.items():
                texts[name] = source_text.with_cells(text, words) if is_plain else text
        for name, text in texts.items():
            (folder / name).write_text(text, "utf-8")

    def with_real_names(self, message: str) -> str:
        def real(found: re.Match[str]) -> str:
            known = [file for file in self.files if file.name == found[0]]
            return str(known[0].path) if known else found[0]

        return _STAGED.sub(real, message)


def _scripts(staging: Staging) -> Iterator[str]:
    """Ways to read it, of which the first that works is taken."""
    sources = staging.sources
    parameters = [f"-G {name}={value}" for name, value in sources.parameters.items()]

    def script(flags: Sequence[str] = (), apart: Sequence[str] = ()) -> str:
        libraries = [_READ_LIBERTY + name for name in staging.listed if name not in staging.verilog]
        libraries += [f"read_verilog -sv defines.svh {' '.join(apart)}; proc -noopt"] * bool(apart)
        return _SCRIPT.format(
            libraries="\n".join(libraries),
            flags=" ".join([_NO_TIMING, *flags, *parameters]),
            top=sources.top,
            files=" ".join(name for name in staging.verilog if name not in apart),
        )

    yield script()
    if not any(name.endswith(".sv") for name in staging.verilog):
        yield script([_OLD_KEYWORDS])  # Verilog may use SystemVerilog's keywords as names
    if cells := [f.name for f in staging.files if f.cell_lines and f.name in staging.verilog]:
        yield script(apart=cells)  # only Yosys's own reader knows a flip-flop with set and clear


def elaborate(staging: Staging) -> dict[str, Any]:
    """Yosys's JSON for each module."""
    top = staging.sources.top

    def build(entry: Path) -> None:
        staging.write(entry)
        complaints = []
        with _progress.task(f"Reading {top}"):
            for script in _scripts(staging):
                if (complaint := try_yosys(script, entry)) is None:
                    break
                complaints.append(complaint)
            else:
                raise InputError(_explained(staging.with_real_names(complaints[0]), top))
            _require_no_waiting(staging, script, entry)
        for file in staging.files:
            (entry / file.name).unlink()

    code = code_digest("core", "modules/elaboration.py", "modules/source_text.py")
    key = [staging.sha256, yosys_version(), code]
    text = (cached("design", key, build) / "design.json").read_text("utf-8", "replace")
    modules: dict[str, Any] = json.loads(text)["modules"]
    kinds = {cell["type"] for module in modules.values() for cell in module["cells"].values()}
    unknown = {kind for kind in kinds - modules.keys() if not kind.startswith("$")}
    return modules | primitives_in((file.text for file in staging.files), unknown)


def _require_no_waiting(staging: Staging, script: str, folder: Path) -> None:
    """Synthesis ignores a delay too. But Yosys would also skip a wait for an edge."""
    verilog = (file for file in staging.files if not file.name.endswith(LIBERTY_SUFFIXES))
    places = [f"{f.name}:{line}" for f in verilog for line in source_text.waiting_lines(f.text)]
    if not places:
        return
    # Many are in assertions, or in code that is not used.
    strict = script.partition("\nhierarchy ")[0].replace(_NO_TIMING, "--error-limit 0")
    strict = 'logger -werror "wait statement"\n' + strict.replace("-Wnone", "")
    skipped = set(_SKIPPED.findall(try_yosys(strict, folder) or ""))
    for place in (place for place in places if place in skipped):
        raise InputError(
            f"{staging.with_real_names(place)}: this waits for an event within a block, and the "
            "lab steps one clock edge at a time. Write it as a state machine."
        )


def _explained(complaint: str, top: str) -> str:
    lines = [printable(line).strip()[:300] for line in complaint.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"\berror\b|^Source line", line, re.I)] or lines[
        -1:
    ]
    errors = [
        line
        for line in errors
        if not re.search(r"(build|compilation|elaboration) failed", line, re.I)
    ] or errors
    text = "\n".join(list(dict.fromkeys(errors))[:_MOST_ERRORS])
    remedies = (remedy for sign, remedy in _REMEDIES.items() if sign in text.lower())
    return f"Yosys cannot read {top}:\n{text}\n{next(remedies, 'Correct the sources.')}"
