"""Progress of long work. It is silent unless the caller is inside `show_progress()`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rich.progress import Progress

Advance = Callable[[int], None]
Status = Callable[[], str]

_SECONDS_BETWEEN_LINES = 10.0
_SECONDS_BETWEEN_STATUSES = 1.0


class _Display(Protocol):
    def __call__(
        self, description: str, total: int | None, status: Status | None, /
    ) -> Iterator[Advance]: ...


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def task(
    description: str, total: int | None = None, status: Status | None = None
) -> Iterator[Advance]:
    """Shows a step while it runs, and yields a function that counts its units as done.

    `status` is asked now and then for more to show.
    """
    display = _display.get()
    if display is None:
        yield lambda _units: None
    else:
        with contextmanager(display)(description, total, status) as advance:
            yield advance


def announce(text: str) -> None:
    """What the user should know before the work ends."""
    if _display.get() is not None:
        print(f"note: {text}", file=sys.stderr, flush=True)


@contextmanager
def show_progress() -> Iterator[None]:
    """Shows progress on stderr inside the block: bars on a terminal, plain lines in a log."""
    token = _display.set(_Bars() if sys.stderr.isatty() else _lines)
    try:
        yield
    finally:
        _display.reset(token)


def _lines(description: str, total: int | None, status: Status | None) -> Iterator[Advance]:
    done, last = 0, time.monotonic()

    def advance(units: int) -> None:
        nonlocal done, last
        done += units
        if total and time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            more = f", {status()}" if status else ""
            print(f"{description}: {done / total:.0%}{more}", file=sys.stderr, flush=True)

    print(f"{description} ...", file=sys.stderr, flush=True)
    yield advance


class _Bars:
    """Live only while a step runs, so that results and errors print on a clean screen."""

    def __init__(self) -> None:
        self._live: Progress | None = None

    def __call__(
        self, description: str, total: int | None, status: Status | None
    ) -> Iterator[Advance]:
        bars = self._live = self._live or self._start()
        bar = bars.add_task(description, total=total)
        last = time.monotonic()

        def advance(units: int) -> None:
            nonlocal last
            bars.advance(bar, units)
            if status and time.monotonic() - last > _SECONDS_BETWEEN_STATUSES:
                bars.update(bar, description=f"{description}: {status()}")
                last = time.monotonic()

        try:
            yield advance
        finally:
            bars.remove_task(bar)
            if not bars.tasks:
                bars.stop()
                self._live = None

    @staticmethod
    def _start() -> "Progress":
        from rich import progress
        from rich.console import Console

        bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
        )
        bars.start()
        return bars
