"""Gathers the commands. Each hands its options to a function of the Python API."""

import contextvars
import copy
import sys
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

import leaklab
from leaklab._cli import (
    analysis,
    attacks,
    boards,
    files,
    hardware,
    installation,
    kernels,
    loading,
    reports,
    testing,
)
from leaklab._cli.help import MAIN_COMMANDS, OUTPUT, Command, Commands
from leaklab._cli.option_groups import OptionGroup, shared_options
from leaklab._cli.options import option
from leaklab._cli.session import Outcome, fail, finish
from leaklab._command_line import ARGUMENTS
from leaklab._errors import InputError

_SECTIONS: dict[str, tuple[Callable[..., Outcome], ...]] = {
    MAIN_COMMANDS: (kernels.new, kernels.run, testing.check, kernels.harden, testing.compare),
    "Prove and protect": (testing.prove, testing.campaign, kernels.rewrite, kernels.lint),
    "Store traces": (testing.simulate, files.info, files.convert, analysis.align),
    "Analyse traces": (analysis.tvla, attacks.cpa, attacks.template, analysis.snr, reports.report),
    "Use a board": (
        boards.capture,
        boards.bitstream,
        boards.firmware,
        boards.crosscheck,
        boards.fit,
    ),
    "Synthesise cores": (hardware.area, boards.route, hardware.export_rtl),
    "See what is here": (installation.list_, installation.doctor),
}

# Click's, which later versions of Typer hold a private copy of.
_UsageError: Any = typer.BadParameter.__base__


def _json(
    as_json: Annotated[
        bool, option("--json", None, "Print one JSON document on stdout.", OUTPUT)
    ] = False,
) -> bool:
    return as_json


_JSON = OptionGroup(_json)


class _Command(Command):
    def __init__(self, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        self.params += [*shared_options(named["callback"]), *_JSON.options]

    def invoke(self, ctx: Any) -> None:
        finish(partial(self._invoke, ctx), _JSON.given(ctx))

    def _invoke(self, ctx: Any) -> Any:
        if ctx.obj:  # there is none inside another program
            ctx.obj(self.name)
        return super().invoke(ctx)


class _Commands(Commands):
    def invoke(self, ctx: Any) -> Any:
        return contextvars.copy_context().run(self._invoke, ctx)

    def _invoke(self, ctx: Any) -> Any:
        """A mistyped option ends like any other bad input."""
        try:
            return super().invoke(ctx)
        except _UsageError as error:
            cause = error.format_message().removesuffix(".")
            stop = "" if cause.endswith("?") else "."
            message = f"{cause}{stop} See '{(error.ctx or ctx).command_path} --help'."
            sys.exit(fail(message, InputError.exit_code, "--json" in (ARGUMENTS.get() or ())))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        ARGUMENTS.set(tuple(args))
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands,
    help="Finds and repairs power leakage of masked code, on a simulated RISC-V core.",
    epilog="'leaklab COMMAND --help' describes a command.\n\n"
    "Exit codes: 0 success or no leak detected, 1 leak, 2 bad input, 3 no answer.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

for _title, _commands in _SECTIONS.items():
    for _command in _commands:
        _name = _command.__name__.rstrip("_").replace("_", "-")
        app.command(_name, cls=_Command, rich_help_panel=_title)(_command)


def main() -> None:
    """Only the command that was typed is built, since all of them take a while."""
    typed = [command for command in app.registered_commands if [command.name] == sys.argv[1:2]]
    trimmed = copy.copy(app)
    trimmed.registered_commands = typed or app.registered_commands
    with loading.own_process():
        trimmed(prog_name="leaklab", obj=loading.load)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"leaklab {leaklab.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
