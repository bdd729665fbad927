"""Lowered code, of which what does not fit a fixed amount of memory waits in a temporary file."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from leaklab._errors import ToolError
from leaklab._native import LoweredCircuit

MEMORY_BYTES = 384 << 20


class _Filed(NamedTuple):
    offset: int
    size: int
    rest: tuple[int, ...]
    """Of the code's state."""


class Shelf:
    def __init__(self) -> None:
        self._codes: list[LoweredCircuit | _Filed] = []
        self._numbers: dict[Hashable, int] = {}
        self._held, self._lock = 0, threading.Lock()

    def number_of(self, key: Hashable, lower: Callable[[], LoweredCircuit]) -> int:
        with self._lock:
            if key not in self._numbers:
                self._put(lower())
                self._numbers[key] = len(self._codes) - 1
            return self._numbers[key]

    def __getitem__(self, number: int) -> LoweredCircuit:
        found = self._codes[number]
        if isinstance(found, LoweredCircuit):
            return found
        words = np.frombuffer(os.pread(self._file, found.size, found.offset), np.uint32)
        code = LoweredCircuit.__new__(LoweredCircuit)
        code.__setstate__((words[:, None], *found.rest))
        return code

    def __getstate__(self) -> list[LoweredCircuit]:
        return [self[number] for number in range(len(self._codes))]

    def __setstate__(self, codes: list[LoweredCircuit]) -> None:
        Shelf.__init__(self)
        for code in codes:
            self._put(code)

    def _put(self, code: LoweredCircuit) -> None:
        size = 4 * code.length
        if self._held + size <= MEMORY_BYTES:
            self._held += size
            self._codes.append(code)
            return
        state: tuple[Any, ...] = code.__getstate__()
        try:
            with open(self._file, "ab", closefd=False) as file:
                offset = file.tell()
                file.write(state[0].data)
        except OSError as error:
            raise ToolError(
                f"Cannot keep a long kernel's code in {tempfile.gettempdir()}: {error.strerror}. "
                "Set TMPDIR to a folder with more room."
            ) from None
        self._codes.append(_Filed(offset, size, state[1:]))

    @cached_property
    def _file(self) -> int:
        file, path = tempfile.mkstemp()
        os.unlink(path)  # noqa: PTH108
        weakref.finalize(self, os.close, file)
        return file
