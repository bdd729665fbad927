"""Reads a core's description, and finds the files that it names."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from leaklab._cache import digest, package_path
from leaklab._errors import InputError, ToolError, suggestion
from leaklab._toml import Table, about, read_table
from leaklab.core.sources import Sources

FILE = "core.toml"
SHIPPED = {
    path.parent.name: path for path in sorted(package_path("core", "shipped").glob(f"*/{FILE}"))
}

_IDENTIFIER = r"[A-Za-z_][\w$]*"
_SIGNAL = re.compile(rf"{_IDENTIFIER}(\[\d+(:\d+)?])*(\.{_IDENTIFIER}(\[\d+(:\d+)?])*)*", re.ASCII)
_ISA = re.compile(r"rv32im?c?(_zicsr)?")
_HEADERS = (".vh", ".svh", ".h", ".inc")
_INCLUDE = re.compile(r'^\s*`include\s*"([^"\n]+)"', re.MULTILINE)
_MOST_BYTES = 64 << 20

_Text = Annotated[str, Field(min_length=1, max_length=200)]


class Retire(Table):
    pc: str
    done: str


class WritePort(Table):
    enable: str
    rd: str
    value: str


class Declassify(Table):
    result: str
    operand: str | None = None
    sum: str | None = None


class _Description(Table):
    name: _Text
    description: _Text | None = None
    isa: str
    package: str | None = None
    sources: list[_Text]
    include_dirs: list[_Text] = Field(default_factory=list)
    defines: dict[str, str | int] = Field(default_factory=dict)
    ext: dict[Literal["zbb", "zbkb"], dict[str, str | int]] = Field(default_factory=dict)
    wrapper: _Text
    retire: Retire
    writes: Annotated[list[WritePort], Field(min_length=1, max_length=4)]
    wires: dict[_Text, str] = Field(default_factory=dict)
    declassify: Declassify | None = None


@dataclass(frozen=True, eq=False)
class Description:
    path: Path
    table: _Description
    sources: Sources
    module: str
    """The wrapper's."""

    @cached_property
    def key(self) -> str:
        """Of all that decides the hardware and its probes."""
        said = self.table.model_dump_json(exclude={"name", "description"})
        return digest([self.sources.key, said])

    def __repr__(self) -> str:
        return self.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Description) and self.key == other.key

    def error(self, message: str) -> InputError:
        """With the user's paths in place of the staged ones."""
        origins = {**self.sources.files, **self.sources.headers}
        message = re.sub(r"folder\d+/[^\s:]+", lambda at: str(origins.get(at[0], at[0])), message)
        return InputError(f"{self.path}: {message}")


def shipped_cores() -> dict[str, str]:
    """What each is, whether or not its package is installed."""
    return {
        name: read_table(path, _Description).description or "" for name, path in SHIPPED.items()
    }


def read_description(name: str | Path, ext: str | None = None) -> Description:
    """Of a shipped core, or from a file or the folder that it is in. With the macros for `ext`."""
    path = SHIPPED.get(name) if isinstance(name, str) else None
    path = path or (Path(name, FILE) if Path(name).is_dir() else Path(name))
    if not path.exists():
        raise InputError(
            f"Unknown core '{name}'.{suggestion(str(name), SHIPPED)} Choose from: base, "
            f"{', '.join(SHIPPED)}; or give the path of a description."
        )
    table = read_table(path, _Description)
    if ext is not None:
        macros = {str(key): value for key, value in table.ext.items()}
        if ext not in macros:
            raise InputError(_without(table, ext))
        table = table.model_copy(update={"defines": table.defines | macros[ext]})
    with about(path):
        _require_well_formed(table)
        wrapper = _existing(path.parent / table.wrapper, "wrapper")
        sources = _sources(table, _root(table.package) or path.parent, wrapper)
        code = re.sub(r"//.*|/\*[\s\S]*?\*/", "", wrapper.read_text("latin-1"))
        if not (module := re.search(rf"\bmodule\s+({_IDENTIFIER})", code)):
            raise ValueError(f"the wrapper {wrapper} has no module.")
    return Description(path, table, sources, module[1])


def _without(table: _Description, ext: str) -> str:
    remedy = "".join(f"choose --ext {name}, or " for name in table.ext)
    if ext == "custom":
        cause = "A custom unit plugs into the lab's own Ibex, and not into"
    else:
        cause = f"There is no {ext} in the table [ext] that describes"
    return f"{cause} {table.name}. To go on, {remedy}leave out --ext or --core."


def signals_named(table: _Description) -> Iterator[tuple[str, str]]:
    """Each with where the file names it."""
    yield from ((f"retire.{key}", signal) for key, signal in table.retire)
    for number, port in enumerate(table.writes):
        yield from ((f"writes[{number}].{key}", signal) for key, signal in port)
    yield from ((f"wires.{name}", signal) for name, signal in table.wires.items())
    yield from ((f"declassify.{key}", net) for key, net in table.declassify or () if net)


def _require_well_formed(table: _Description) -> None:
    if not re.fullmatch(r"[\w.+-]+", table.name):
        raise ValueError("'name' may have only letters, digits and . + - _.")
    if not _ISA.fullmatch(table.isa):
        raise ValueError(
            f"'isa' is {table.isa!r}. Give rv32i, rv32ic, rv32im or rv32imc, with _zicsr after it "
            "if the core has mscratch and mepc. Zbb and Zbkb go in the table [ext]."
        )
    for key, signal in signals_named(table):
        if not _SIGNAL.fullmatch(signal):
            raise ValueError(
                f"'{key}' must be one signal as the wrapper sees it, such as u_core.pc_q, and not "
                f"{signal!r}. Compute anything else in the wrapper."
            )
    for name, value in table.defines.items():
        if not re.fullmatch(rf"{_IDENTIFIER}=[\w.'+-]*", f"{name}={value}", re.ASCII):
            raise ValueError(f"the macro {name!r} is no plain word or number. Define it in a file.")


def _root(package: str | None) -> Path | None:
    """It is only looked for, and not imported."""
    if package is None:
        return None
    if not re.fullmatch(r"pythondata[\w-]+", package):
        raise ValueError("'package' must be a pythondata package, such as pythondata-cpu-ibex.")
    spec = find_spec(package.replace("-", "_"))
    if spec is None or spec.origin is None:
        raise ToolError(
            f"This core's RTL is in a package that is missing. Install it: pip install {package}"
        )
    return Path(spec.origin).parent


def _existing(path: Path, key: str) -> Path:
    if not path.is_file():
        raise ValueError(f"'{key}' names {path}, which is no file. Correct the path.")
    return path


def _sources(table: _Description, root: Path, wrapper: Path) -> Sources:
    """Each folder gets a plain name, since a script for Yosys cannot quote."""
    folders: dict[Path, str] = {}

    def staged(folder: Path) -> str:
        return folders.setdefault(folder.resolve(), f"folder{len(folders)}")

    files = {}
    for path in (*(_existing(root / name, "sources") for name in table.sources), wrapper):
        plain = re.sub(r"[^\w.-]", lambda odd: f"_{ord(odd[0]):x}", path.name, flags=re.ASCII)
        files[f"{staged(path.parent)}/{plain}"] = path
    found = [path for folder in folders for path in folder.iterdir() if path.suffix in _HEADERS]
    for folder in (root / name for name in table.include_dirs):
        if not folder.is_dir():
            raise ValueError(f"'include_dirs' names {folder}, which is no folder.")
        found += [path for path in folder.iterdir() if path.suffix in (*_HEADERS, ".v", ".sv")]
    headers = {
        f"{staged(path.parent)}/{path.name}": path for path in sorted(found) if path.is_file()
    }
    if sum(path.stat().st_size for path in (files | headers).values()) > _MOST_BYTES:
        raise ValueError(f"its sources are over {_MOST_BYTES >> 20} MiB. Are they the right ones?")
    headers |= _included(files, files | headers, folders)
    defines = (f"-D{name}={value}" for name, value in ({"SYNTHESIS": 1} | table.defines).items())
    return Sources(files, headers, (*defines, *(f"-I{name}" for name in folders.values())))


def _included(
    files: dict[str, Path], staged: dict[str, Path], folders: dict[Path, str]
) -> dict[str, Path]:
    """What they include beyond that, such as from other folders."""
    more: dict[str, Path] = {}
    seen = set(files)
    for name, path in (waiting := list(files.items())):
        places = [(path.parent, posixpath.dirname(name)), *folders.items()]
        for text in _INCLUDE.findall(path.read_text("latin-1")):
            found = (
                (real / text, f"{at}/{text}") for real, at in places if (real / text).is_file()
            )
            for real, place in islice(found, 1):
                place = posixpath.normpath(place)
                other = staged.get(place) or more.setdefault(place, real)
                if Path(text).is_absolute() or place.startswith("../") or not other.samefile(real):
                    raise ValueError(
                        f"{path} includes {text!r}, which the lab cannot place. Include it by its "
                        "name alone, and list its folder in 'include_dirs'."
                    )
                if place not in seen:
                    seen.add(place)
                    waiting.append((place, real))
    return more
