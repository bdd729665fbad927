"""Runs one command: progress, output and the exit code."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from itertools import pairwise
from typing import Any, NamedTuple, NoReturn, Protocol

from leaklab._command_line import ARGUMENTS
from leaklab._errors import LeaklabError
from leaklab._progress import show_progress

SUCCESS, LEAK, NO_ANSWER, INTERRUPTED = 0, 1, 3, 130


class _Result(Protocol):
    def to_json(self) -> dict[str, Any]: ...


class Outcome(NamedTuple):
    """What a command returns."""

    result: _Result
    exit_code: int = SUCCESS


def by_verdict(result: Any) -> Outcome:
    codes = {"no-leak-detected": SUCCESS, "proved": SUCCESS, "leak": LEAK}
    return Outcome(result, codes.get(result.verdict, NO_ANSWER))


def finish(work: Callable[[], Outcome], as_json: bool) -> NoReturn:
    """Exit code 1 means a leak, so nothing else may end in it, not even a bug."""
    try:
        # A user's reference function may print, and stdout is for the result alone.
        with show_progress(), redirect_stdout(sys.stderr):
            result, code = work()
        _print_result(result, as_json)
    except LeaklabError as error:
        code = fail(str(error), error.exit_code, as_json)
    except KeyboardInterrupt as interrupt:
        code = fail(f"Interrupted. {interrupt}".strip(), INTERRUPTED, as_json)
    except MemoryError:
        code = fail("Out of memory. Try fewer --jobs.", NO_ANSWER, as_json)
    except OSError as error:
        code = fail(f"{error}.", NO_ANSWER, as_json)
    except Exception as error:
        traceback.print_exc()
        code = fail(f"This is a bug in leaklab: {error!r}. Please report it.", NO_ANSWER, as_json)
    sys.exit(code)


def _print_result(result: _Result, as_json: bool) -> None:
    if as_json:
        _write(json.dumps(result.to_json(), indent=2, allow_nan=False))
    else:
        from leaklab.reports.terminal import render

        _write(render(result))


def _remove_old_reports() -> None:
    """Also after a mistyped option, which the command itself never sees."""
    words = [part for word in ARGUMENTS.get() or () for part in _split_option(word)]
    named = dict(pairwise(words))
    if "--junit" in named or "--sarif" in named:
        from leaklab.reports.ci.files import CiFiles

        with suppress(LeaklabError, OSError):
            CiFiles(named.get("--junit"), named.get("--sarif"))


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def fail(message: str, code: int, as_json: bool) -> int:
    _remove_old_reports()
    print(f"error: {message}", file=sys.stderr)
    if as_json:
        _write(json.dumps({"error": message, "exit_code": code}))
    return code


def _write(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "replace").decode(encoding), flush=True)
    except BrokenPipeError:  # as after `| head`; the exit code still tells the verdict
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
