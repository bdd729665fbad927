"""What a format gives and takes. A module in `formats` needs nothing else."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._errors import InputError
from leaklab._files.errors import some_of
from leaklab._read_options import ReadOptions

if TYPE_CHECKING:
    from leaklab._files.arrays import Array

ORIGINS = ("simulated", "measured")
Shapes = Mapping[str, tuple[int, ...]]


class Rows(Protocol):
    """A two-dimensional array that stays on disk. Any thread may read it."""

    @property
    def name(self) -> str:
        """Where it is, for messages."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def read(self, rows: range) -> NDArray[Any]: ...


@dataclass(kw_only=True)
class Contents:
    """A set as its file declares it. `TraceSet` checks that the parts fit.

    Attributes:
        guesses: Notes on what the file left open, and how it was read.
        unread: The names of further data in the file, which a batch has no place for.
        chunk: How many traces are stored together, so that reading fewer saves nothing.
        settle: Set if the traces may run either way. Given the shapes of the data in side files,
            it returns the true contents, or asks.
    """

    samples: Rows
    classes: Rows | None = None
    inputs: dict[str, Rows] = field(default_factory=dict)
    outputs: dict[str, Rows] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    chunk: int = 1
    settle: "Callable[[Shapes], Contents] | None" = None

    def add(self, name: str, rows: Rows) -> None:
        """Files per-trace data under one of the lab's names."""
        if name == "classes":
            self.classes = rows
        elif name == "ciphertext" or name in self.outputs:
            self.outputs[name] = rows
        else:
            self.inputs[name] = rows

    def explain(self, error: BaseException | None) -> None:
        """Adds what may have led to an error: the guesses, and what was not read."""
        if isinstance(error, InputError):
            unread = [f"Not read from the set: {some_of(self.unread, 8)}."] if self.unread else []
            new = [text for text in (*self.guesses, *unread) if text not in str(error)]
            error.args = (" ".join([str(error), *new]),)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.explain(error)
            raise


class Writer(Protocol):
    notes: list[str]
    """What the format could not keep. It is whole once the set is closed."""

    def append(self, batch: TraceBatch) -> None: ...


class FormatWriter(Writer, Protocol):
    def close(self, *, complete: bool) -> None:
        """`complete` is false if the work failed or was interrupted."""


@dataclass(frozen=True, kw_only=True)
class Format:
    """Each module in `formats` has one, named FORMAT.

    Attributes:
        read: Opens a set, and leaves on the stack what must be closed afterwards.
        arrays: For a container of named arrays, which can then be a side file too.
        signature: A pattern for the first bytes, which tells a file with another extension.
        holds_nothing: An open set takes no file descriptor, and no memory for its samples.
        options: The fields of `ReadOptions` that only this format takes.
        create: Takes a path that does not exist, and the provenance.
        grows_in_place: A set is valid at every moment of being written.
        narrows_types: Whole numbers come as integers, whatever type they were saved from.
        bare: It holds samples and nothing else.
    """

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Path, ReadOptions, ExitStack], Contents]
    arrays: "Callable[[Path, ExitStack], dict[str, Array]] | None" = None
    signature: bytes | None = None
    holds_nothing: bool = False
    options: tuple[str, ...] = ()
    create: Callable[[Path, Mapping[str, Any]], FormatWriter] | None = None
    grows_in_place: bool = False
    narrows_types: bool = False
    bare: bool = False
