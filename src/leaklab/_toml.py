"""Reads a TOML file into a pydantic model, with errors that give the line and a suggestion."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

import pydantic

from leaklab._errors import InputError, suggestion
from leaklab._text import open_text

_MAX_CHARACTERS = 1 << 20
# What Windows, web pages and word processors leave in a file.
_HINTS = (
    ("\\", " In a path, write / and not \\."),
    ("\u00a0", " It has no-break spaces: replace them by ordinary ones."),
    ("\u201c\u201d\u2018\u2019", " It has curly quotes: replace them by straight ones."),
)


class Table(pydantic.BaseModel, extra="forbid", strict=True, defer_build=True):
    pass


_T = TypeVar("_T", bound=Table)


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Turns a ValueError into an error about this file."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    """Its content, and its text."""
    with about(path):
        text = _read_text(path)
        try:
            return tomllib.loads(text), text
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = next((said for marks, said in _HINTS if set(marks) & set(text)), "")
            raise ValueError(f"it is not valid TOML: {error}.{hint}") from None


def read_table(path: Path, model: type[_T]) -> _T:
    content, text = read_toml(path)
    try:
        return model.model_validate(content)
    except pydantic.ValidationError as error:
        line, message = _explain(error, model, text)
        raise InputError(f"{path}{f':{line}' if line else ''}: {message}") from None


def _read_text(path: Path) -> str:
    try:
        with open_text(path) as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except OSError as error:
        raise ValueError(f"cannot read it: {error.strerror}.") from None
    if len(text) > _MAX_CHARACTERS:
        raise ValueError("it is over 1 MiB. Is this the right file?")
    return text


def _explain(
    error: pydantic.ValidationError, model: type[Table], text: str
) -> tuple[int | None, str]:
    # A mistyped key also shows as a missing one, and the first is the useful news.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    place = problem["loc"]
    key, known, where, array = str(place[0]), model.model_fields, "", None
    kind = known[key].annotation if key in known else None
    item: tuple[Any, ...] = get_args(kind)[:1] or (kind,)
    if len(place) > 2 and isinstance(place[1], int) and hasattr(item[0], "model_fields"):
        array, where = (key, place[1]), f" in [[{key}]] number {place[1] + 1}"
        key, known = str(place[2]), item[0].model_fields
    elif len(place) > 1 and hasattr(item[0], "model_fields") and isinstance(place[1], str):
        where = f" in [{key}]"
        key, known = place[1], item[0].model_fields

    if problem["type"] == "extra_forbidden" and where and key in model.model_fields:
        table = f"the first [[{place[0]}]]" if array else f"[{place[0]}]"
        message = f"'{key}' must come before {table}."
    elif problem["type"] == "extra_forbidden":
        message = f"unknown key {key!r}{where}.{suggestion(key, known)} Keys: {', '.join(known)}."
    elif problem["type"] == "missing":
        message = f"the key '{key}' is missing{where}. Add it."
        if not where:  # an argument's key of the same name is not the place
            return None, message
    elif problem["type"] == "string_pattern_mismatch":
        message = f"'{key}'{where} must be a C identifier, not {problem['input']!r}."
    elif problem["type"] in ("too_short", "string_too_short"):
        message = f"'{key}'{where} is empty. Fill it in."
    else:
        message = f"'{key}'{where}: {problem['msg']}. It is {str(problem['input'])[:80]!r}."
    return _line_of(text, key, array), message


def _line_of(text: str, key: str, array: tuple[str, int] | None) -> int | None:
    """The key's line or, failing that, its table's. TOML's parser keeps no positions."""
    start, end = 0, len(text)
    if array:
        headers = list(re.finditer(rf"^[ \t]*\[\[\s*{array[0]}\s*]]", text, re.MULTILINE))
        if array[1] < len(headers):
            start = headers[array[1]].end()
            end = headers[array[1] + 1].start() if array[1] + 1 < len(headers) else end
    pattern = re.compile(rf"""(?:^|[{{,])[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[=\]]""", re.M)
    found = pattern.search(text, start, end)
    return text.count("\n", 0, found.end() if found else start) + 1 if found or start else None
