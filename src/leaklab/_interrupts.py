"""Keeps Ctrl-C out of steps that must be finished once begun."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Ctrl-C waits for the block's end. In h5py's weakref callbacks, Python would discard it."""
    on_main = threading.current_thread() is threading.main_thread()
    if not (on_main and callable(signal.getsignal(signal.SIGINT))):
        yield
        return
    arrived: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _frame: arrived.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if arrived:
            signal.raise_signal(signal.SIGINT)
