"""The commands that describe this installation."""

import leaklab
from leaklab._cli.session import NO_ANSWER, SUCCESS, Outcome


def list_() -> Outcome:
    """List the built-in kernels, builds, models and engines."""
    return Outcome(leaklab.catalogue())


def doctor() -> Outcome:
    """List each tool with its version, or how to get it.

    Exits with 3 if one is missing.
    """
    result = leaklab.doctor()
    return Outcome(result, SUCCESS if result.ok else NO_ANSWER)
