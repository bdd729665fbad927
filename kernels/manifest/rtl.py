"""The manifest of stand-alone RTL: a module's sources, and what each of its ports is for."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from leaklab._errors import InputError
from leaklab._toml import Table, about, read_table, read_toml
from leaklab.core.modules.design import Clocks
from leaklab.core.modules.elaboration import LIBERTY_SUFFIXES, VERILOG_SUFFIXES, ModuleSources

MAX_CYCLES = 100_000

_Symbol = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
_Cycle = Annotated[int, Field(ge=0, le=MAX_CYCLES)]
_Count = Annotated[int, Field(ge=1, le=MAX_CYCLES)]
_Number = Annotated[int, Field(ge=0)]

_SCHEDULE_KEYS = {"words", "start", "hold", "after", "valid", "ready"}
_KEYS_OF_ROLE = {
    "secret": _SCHEDULE_KEYS | {"value", "shares"},
    "public": _SCHEDULE_KEYS | {"value"},
    "random": {"fresh"},
    "control": {"value", "values"},
    "output": _SCHEDULE_KEYS,
}


class PortsTable(Table):
    name: _Symbol
    role: Literal["secret", "public", "random", "control", "output"]
    ports: Annotated[list[str], Field(min_length=1, max_length=4096)]
    shares: Annotated[int, Field(ge=1, le=32)] | None = None
    value: _Number | str | None = None
    values: Annotated[list[_Number], Field(min_length=1)] | None = None
    fresh: bool = True
    words: _Count = 1
    start: _Cycle | None = None
    hold: _Count | None = None
    after: str | None = None
    valid: str | None = None
    ready: str | None = None

    @property
    def is_read_at_the_end(self) -> bool:
        return self.role == "output" and self.valid is None and self.start is None


class RtlTable(Table):
    top: _Symbol
    clock: str | None = None
    reset: str | list[str] = Field(default_factory=list)
    reset_active: Literal["high", "low"] | None = None
    reset_cycles: _Count = 2
    cycles: _Cycle | None = None
    cells: list[str] = Field(default_factory=list)
    parameters: dict[_Symbol, int | str] = Field(default_factory=dict)


class ModuleTable(Table):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    sources: Annotated[list[str], Field(min_length=1)]
    include_dirs: list[str] = Field(default_factory=list)
    defines: dict[_Symbol, str | int] = Field(default_factory=dict)
    shares: Annotated[int, Field(ge=1, le=32)]
    reference: str | None = None
    model: str | None = None
    rtl: RtlTable
    args: Annotated[list[PortsTable], Field(min_length=1, max_length=128)]


@dataclass(frozen=True)
class Module:
    manifest: Path
    table: ModuleTable

    @property
    def sources(self) -> ModuleSources:
        table, folder = self.table, self.manifest.parent
        libraries = [name for name in table.sources if name.lower().endswith(LIBERTY_SUFFIXES)]
        return ModuleSources(
            table.rtl.top,
            files=tuple(folder / name for name in table.sources),
            cells=tuple(folder / name for name in (*table.rtl.cells, *libraries)),
            include_dirs=tuple(folder / name for name in (*table.include_dirs, ".")),
            defines=table.defines,
            parameters=table.rtl.parameters,
        )

    @property
    def clocks(self) -> Clocks:
        rtl = self.table.rtl
        names = [rtl.reset] if isinstance(rtl.reset, str) else rtl.reset
        levels = (
            rtl.reset_active or ("low" if n.endswith(("_n", "_ni")) else "high") for n in names
        )
        return Clocks(
            rtl.clock, {n: level == "high" for n, level in zip(names, levels, strict=True)}
        )


def is_module(path: Path) -> bool:
    """A file that is no TOML counts as a program's manifest, whose loader says what is wrong."""
    try:
        content = read_toml(path)[0]
    except InputError:
        return False
    sources = content.get("sources")
    names = map(str, sources if isinstance(sources, list) else ())
    return "rtl" in content or any(name.endswith(VERILOG_SUFFIXES) for name in names)


def load_module(path: Path, shares: int | None = None) -> Module:
    table = read_table(path, ModuleTable)
    if shares not in (None, table.shares):
        raise InputError(f"{table.name} has ports for {table.shares} shares. Leave out --shares.")
    with about(path):
        _require_files(table, path.parent)
        for number, argument in enumerate(table.args):
            _require_consistent(argument, table.args[:number], table.shares)
        for role in ("secret", "output"):
            if all(argument.role != role for argument in table.args):
                raise ValueError(f"no argument has the role '{role}'. Add one.")
    return Module(path, table)


def _require_files(table: ModuleTable, folder: Path) -> None:
    suffixes = VERILOG_SUFFIXES + LIBERTY_SUFFIXES
    for file in (*table.sources, *table.rtl.cells):
        if Path(file).suffix.lower() not in suffixes:
            raise ValueError(f"the source {file!r} must end in {', '.join(suffixes)}.")
        if not (folder / file).is_file():
            raise ValueError(f"{file!r} was not found. Paths start from the manifest's folder.")
    for included in table.include_dirs:
        if not (included and (folder / included).is_dir()):
            raise ValueError(f"{included!r} is no folder. Paths start from the manifest's folder.")
    for name, value in table.rtl.parameters.items():
        if not re.fullmatch(r"-?[\w':]+", str(value), re.ASCII):
            raise ValueError(f"the parameter '{name}' must be a number, such as 8 or \"4'hf\".")
    for name, value in table.defines.items():
        if not str(value).isprintable():
            raise ValueError(f"the define '{name}' must be one line of text.")


def _require_consistent(argument: PortsTable, earlier: list[PortsTable], shares: int) -> None:
    name, role, given = argument.name, argument.role, argument.model_fields_set
    if any(other.name == name for other in earlier):
        raise ValueError(f"two arguments are named '{name}'. Rename one.")
    if extra := sorted(given - _KEYS_OF_ROLE[role] - {"name", "role", "ports"}):
        raise ValueError(f"'{name}' is {role}, so it takes no '{extra[0]}'.")
    if role == "secret" and len(argument.ports) != (argument.shares or shares):
        raise ValueError(
            f"'{name}' has {argument.shares or shares} shares, and 'ports' lists "
            f'{len(argument.ports)}. List one port for each, or a part of one such as "x[7:0]".'
        )
    if role in ("public", "control") and len(argument.ports) != 1:
        raise ValueError(f"'{name}' is {role}, so it has one port. Give each its own argument.")
    if role in ("secret", "output") and len(argument.ports) > 32:
        raise ValueError(f"'{name}' has over 32 ports, and each is a share. List fewer.")
    if role == "control" and isinstance(argument.value, int) == bool(argument.values):
        raise ValueError(
            f"'{name}' is a control. Give it a number as its 'value', or one for each cycle as its "
            "'values'."
        )
    timed = [other.name for other in earlier if "after" in _KEYS_OF_ROLE[other.role]]
    if argument.after is not None and argument.after not in timed:
        raise ValueError(f"'{name}' comes after '{argument.after}', so list that before it.")
    if argument.is_read_at_the_end and (keys := sorted(given & {"words", "hold", "after"})):
        raise ValueError(f"'{name}' has '{keys[0]}', so it needs 'valid' or 'start' as well.")
