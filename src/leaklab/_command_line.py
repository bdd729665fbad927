"""What was typed, so that a result can record it."""

from contextvars import ContextVar

ARGUMENTS: ContextVar[tuple[str, ...]] = ContextVar("arguments", default=())
"""Those after `leaklab`. There are none in a call from Python."""

FUNCTIONS = {"capture": "acquire", "tvla": "ttest", "list": "catalogue"}
"""Of the commands whose function in the API has another name."""
