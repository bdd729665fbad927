"""Lays out `--help` in sections, as plain text that loads no further library."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

TEST = "The test"
MODEL = "The leakage model"
INPUTS = "Inputs"
WORK = "Running"
OUTPUT = "Output"
READ = "Reading the set"
BOARD = "The board"
MAIN_COMMANDS = "Main commands"

_ARGUMENTS, _OPTIONS = "Arguments", "Options"
_ORDER = (_ARGUMENTS, _OPTIONS, TEST, INPUTS, MODEL, BOARD, READ, WORK, OUTPUT)
_MOST_IN_ONE_SECTION = 10


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (param for param in self.params if param.param_type_name == "argument")
        return ["[OPTIONS]", *(argument.metavar or "" for argument in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in _ORDER}
        for parameter in self.get_params(ctx):
            if (record := parameter.get_help_record(ctx)) is None:
                continue
            if parameter.param_type_name == "argument":
                sections[_ARGUMENTS].append((parameter.metavar or "", record[1]))
            elif len(self.params) <= _MOST_IN_ONE_SECTION:
                sections[_OPTIONS].append(record)
            else:
                last_resort = OUTPUT if parameter.name == "help" else _OPTIONS
                sections[_section_of(parameter) or last_resort].append(record)
        _write(formatter, sections)


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Only the main commands are described, so that the list fits a screen."""
        names = defaultdict(list)
        for name, command in self.commands.items():
            names[_section_of(command) or "Other"].append(name)
        main = [
            (name, (self.commands[name].help or "").partition("\n")[0])
            for name in names.pop(MAIN_COMMANDS)
        ]
        more = [(purpose, ", ".join(group)) for purpose, group in names.items()]
        _write(formatter, {MAIN_COMMANDS: main, "More commands": more})


def _section_of(entry: object) -> str | None:
    return getattr(entry, "rich_help_panel", None)


def _write(formatter: Any, sections: dict[str, list[tuple[str, str]]]) -> None:
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)
