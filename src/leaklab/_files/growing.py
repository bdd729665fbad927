"""A Zarr set that one process at a time adds to, over as many runs as it takes."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from leaklab._errors import InputError, LeaklabError
from leaklab._files.claims import claimed
from leaklab._files.contents import Writer
from leaklab._files.layout import Layout
from leaklab._files.reading import open_set
from leaklab._files.writers import closing_writer
from leaklab._files.zarr_writer import ZarrWriter, attributes_of
from leaklab._outputs import require_folder


class GrowingSet:
    """A context manager, which keeps other writers out.

    Attributes:
        traces: How many are there to go on from.
        provenance: Theirs.
    """

    def __init__(self, path: Path, *, resume: bool, overwrite: bool) -> None:
        if path.suffix.lower() != ".zarr":
            raise InputError(
                f"Only a .zarr set survives an interruption. End {path} in .zarr, and use "
                "`leaklab convert` afterwards."
            )
        if resume and overwrite:
            raise InputError("--resume keeps a set and --overwrite replaces it. Give one of them.")
        require_folder(path.parent)
        # A run that was killed at its very start leaves a folder with no more than a scrap in it.
        is_blank = path.is_dir() and all(entry.suffix == ".partial" for entry in path.iterdir())
        if os.path.lexists(path) and not is_blank:
            if attributes_of(path) is None:
                raise InputError(f"{path} is no trace set, so it stays. Choose another name.")
            if not (resume or overwrite):
                raise InputError(
                    f"{path} exists. Continue it with --resume, choose another name, or pass "
                    "--overwrite."
                )
        self.path, self.resumes = path, resume
        self.traces = 0
        self.provenance: Mapping[str, Any] = {}
        self._layout: Layout | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # Another writer may reach the set by this name, or by the one that it links to.
            for name in {self.path.parent.resolve() / self.path.name, self.path.resolve()}:
                stack.enter_context(claimed(name))
            self.path.mkdir(exist_ok=True)
            stack.callback(self._remove_if_empty)
            if self.resumes and (attributes_of(self.path) or {}).get("traces"):
                with open_set(self.path) as stored:
                    self.traces, self.provenance = len(stored), stored.provenance
                    self._layout = Layout.of(stored.batch(range(1)))
            self._held = stack.pop_all()
        return self

    def __exit__(self, *_error: object) -> None:
        self._held.close()

    def _remove_if_empty(self) -> None:
        with suppress(OSError):
            self.path.rmdir()

    @contextmanager
    def writing(self, provenance: Mapping[str, Any]) -> Iterator[Writer]:
        """Each commit stores `provenance` as it then is. Only now is an old set replaced."""
        try:
            for scrap in self.path.rglob("*.partial"):
                scrap.unlink()
            writer = ZarrWriter(self.path, provenance, self.traces)
            with closing_writer(writer, self._layout) as checked:
                yield checked
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise LeaklabError(f"Cannot write {self.path}: {cause}.") from None
