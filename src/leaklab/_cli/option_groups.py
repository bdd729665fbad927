"""Options that several commands share, and that each gets as one typed record."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import typer

_Record = TypeVar("_Record")
_Function = TypeVar("_Function", bound=Callable[..., object])


class OptionGroup(Generic[_Record]):
    """The options are the parameters of `make`, declared as a command's would be."""

    def __init__(self, make: Callable[..., _Record]) -> None:
        holder = typer.Typer(add_completion=False, rich_markup_mode=None)
        holder.command()(make)
        self._command: Any = typer.main.get_command(holder)
        self.options: list[Any] = self._command.params
        for option in self.options:
            option.expose_value, option.callback = False, self._keep

    def offered(self, command: _Function) -> _Function:
        """Lets a command take these options."""
        vars(command).setdefault("option_groups", []).append(self)
        return command

    def given(self, context: typer.Context) -> _Record:
        record: _Record = self._command.callback(**context.meta[self._command.name])
        return record

    def _keep(self, context: Any, option: Any, value: object) -> None:
        context.meta.setdefault(self._command.name, {})[option.name] = value


def shared_options(command: Callable[..., Any]) -> list[Any]:
    groups = vars(command).get("option_groups", ())
    return [option for group in groups for option in group.options]
