"""Keeps a measurement's state in a file, from which a later run goes on."""

import os
import time
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from leaklab._cache import digest
from leaklab._errors import InputError
from leaklab._interrupts import interrupts_held
from leaklab._outputs import replacing

FORMAT_VERSION = 1

_SECONDS_BETWEEN_SAVES = 30.0


class Resumable(Protocol):
    def state(self) -> dict[str, NDArray[Any]]: ...
    def restore(self, state: Mapping[str, NDArray[Any]]) -> None: ...


@dataclass(frozen=True)
class Checkpoints:
    """A folder of them. A file is named by all that decides its traces, so no two runs mix."""

    folder: Path
    identity: tuple[str | bytes, ...] = ()
    holders: tuple[Resumable, ...] = ()
    """What else learns from the traces."""

    def of(self, *identity: str | bytes, holders: Sequence[Resumable] = ()) -> "Checkpoints":
        return replace(
            self, identity=(*self.identity, *identity), holders=(*self.holders, *holders)
        )


class CheckpointFile:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._path = checkpoints.folder / f"{digest(checkpoints.identity)}.npz"
        self._holders = checkpoints.holders
        self._saved_at = time.monotonic()

    def restore(self) -> None:
        if not self._path.exists():
            return
        try:
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                state = dict(stored)
            if state["version"] > FORMAT_VERSION:
                raise InputError(f"{self._path} is from a newer leaklab. Upgrade, or delete it.")
            for holder in self._holders:
                holder.restore(state)
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"The checkpoint {self._path} is damaged ({error}). Delete it to start that test "
                "again."
            ) from None

    def save_when_due(self) -> None:
        if time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        state: dict[str, Any] = {"version": FORMAT_VERSION}
        for holder in self._holders:
            state |= holder.state()
        try:
            with replacing(self._path) as partial, partial.open("wb") as file:
                np.savez(file, **state)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise InputError(
                f"Cannot write the checkpoint {self._path}: {error.strerror}. Mend that and run "
                "the same command, which goes on from the last one."
            ) from None
        self._saved_at = time.monotonic()


class Saver:
    """Saves now and then, and however its block ends, but never a state that is half updated."""

    def __init__(self, file: CheckpointFile | None) -> None:
        self._file, self._is_settled, self._update = file, True, ExitStack()

    def unsettle(self) -> None:
        """Ctrl-C waits until it settles: a test of pairs spends most of its time in between."""
        if self._file:
            self._update.enter_context(interrupts_held())
        self._is_settled = False

    def settle(self) -> None:
        self._is_settled = True
        self._update.close()
        if self._file:
            self._file.save_when_due()

    def __enter__(self) -> "Saver":
        return self

    def __exit__(self, *_: object) -> None:
        self._update.close()
        if self._file and self._is_settled:
            self._file.save()
