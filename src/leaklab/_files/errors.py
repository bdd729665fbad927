"""Messages that several formats share."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from leaklab._errors import InputError, LeaklabError
from leaklab._text import printable


def some_of(names: Sequence[str], most: int = 20) -> str:
    """For a message. The names come from a file, which must not steer the terminal."""
    more = f" and {len(names) - most:,} more" if names[most:] else ""
    return printable(", ".join(names[:most])) + more or "none"


def damaged(where: object, cause: str) -> InputError:
    return InputError(f"{where} is damaged: {cause}. Copy or export it again.")


def truncated(where: object, declared: int, present: int) -> InputError:
    return InputError(
        f"{where} is truncated: its header declares {declared:,} bytes, and it has {present:,}. "
        "Copy or export it again."
    )


def foreign(where: object, expected: str) -> InputError:
    return InputError(f"{where} is not {expected}. Check the file and its extension.")


@contextmanager
def library_errors(where: object) -> Iterator[None]:
    """For a call into a library's parser, which may raise anything on a damaged file."""
    try:
        yield
    except (LeaklabError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise damaged(where, str(error).rstrip(".") or type(error).__name__) from None


@contextmanager
def system_errors(where: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename or where}: {error.strerror or error}."
        ) from None


def not_finite(value: float) -> tuple[str, str]:
    """What to call the sample, and the remedy."""
    if math.isnan(value):
        return "NaN", "Remove or repair that trace."
    return "an infinity", (
        "A scope writes that for a signal out of its range. Record with a wider range, or put the "
        "range's limits in place of all infinities, as numpy.clip does."
    )
