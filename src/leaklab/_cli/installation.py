"""The commands that describe this installation."""

import leaklab
from leaklab._cli import options
from leaklab._cli.session import NO_ANSWER, SUCCESS, finish


def list_(as_json: options.Json = False) -> None:
    """List the built-in kernels, builds, models and engines."""
    finish(lambda: leaklab.catalogue(), as_json)


def doctor(as_json: options.Json = False) -> None:
    """List each tool with its version, or how to get it.

    Exits with 3 if one is missing.
    """
    finish(lambda: leaklab.doctor(), as_json, lambda result: SUCCESS if result.ok else NO_ANSWER)
