"""A stored set as the trace header set that scared works on. Importing this needs estraces."""

import threading
from collections.abc import Callable, Iterable, KeysView
from functools import partial
from typing import Any

import numpy as np
from estraces import AbstractReader, build_trace_header_set
from numpy.typing import NDArray

from leaklab._files.trace_set import TraceSet

_Numbers = range | NDArray[np.intp]
_Source = Callable[[range], NDArray[Any]]


def trace_header_set(traces: TraceSet, when_unused: Callable[[], None] | None = None) -> Any:
    """Its metadata are the inputs, the outputs and `classes`, and its headers the provenance.

    It is valid while `traces` is open. `when_unused` is called once it and all its slices are gone.
    """
    reader = _Reader(_Blocks(traces, when_unused), range(len(traces)))
    return build_trace_header_set(reader=reader, name=traces.path.name)


class _Blocks:
    """Reads whole batches and keeps the last of each array, as estraces asks trace by trace."""

    def __init__(self, traces: TraceSet, when_unused: Callable[[], None] | None) -> None:
        self.traces, self._when_unused = traces, when_unused
        self.metadata: dict[str, _Source] = {
            name: partial(traces.data, name) for name in (*traces.inputs, *traces.outputs)
        }
        if traces.has_classes:
            self.metadata["classes"] = traces.classes
        self._last: dict[str | None, tuple[int, NDArray[Any]]] = {}
        self._lock = threading.Lock()

    def __del__(self) -> None:
        if self._when_unused:
            self._when_unused()

    def take(self, name: str | None, numbers: _Numbers, frame: Any = ...) -> NDArray[Any]:
        """Rows of one metadata array, or of the samples if `name` is None."""
        wanted = np.asarray(numbers, np.intp)
        blocks, rows = np.divmod(wanted, self.traces.batch_size)
        order = np.argsort(blocks, kind="stable")
        result: NDArray[Any] | None = None
        for places in np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1):
            block = self._block(name, int(blocks[places[0]]) if len(places) else 0)
            values = block[rows[places]][:, frame]
            if result is None:
                result = np.empty((len(wanted), *values.shape[1:]), values.dtype)
            result[places] = values
        assert result is not None
        return result

    def _block(self, name: str | None, index: int) -> NDArray[Any]:
        with self._lock:
            if name not in self._last or self._last[name][0] != index:
                size = self.traces.batch_size
                part = range(len(self.traces))[index * size : (index + 1) * size]
                source = self.traces.samples_of if name is None else self.metadata[name]
                self._last[name] = (index, source(part))
            return self._last[name][1]


class _Reader(AbstractReader):  # type: ignore[misc]
    def __init__(self, blocks: _Blocks, numbers: _Numbers) -> None:
        self._blocks, self._numbers = blocks, numbers
        self._size = len(numbers)
        self._filename = str(blocks.traces.path)

    def __getitem__(self, key: slice | Iterable[int]) -> "_Reader":
        super().__getitem__(key)
        return _Reader(self._blocks, self._select(key))

    def __repr__(self) -> str:
        return f"leaklab reader of {self._size} traces in {self._filename}"

    def fetch_samples(self, traces: Iterable[int], frame: Any = None) -> NDArray[Any]:
        if isinstance(frame, int):
            frame = [frame]
        return self._blocks.take(None, self._select(traces), ... if frame is None else frame)

    def fetch_metadatas(self, key: str, trace_id: int | None = None) -> Any:
        if trace_id is None:
            return self._blocks.take(key, self._numbers)
        return self._blocks.take(key, self._select([trace_id]))[0]

    def fetch_header(self, key: str) -> Any:
        return self._blocks.traces.provenance[key]

    def get_trace_size(self, trace_id: int) -> int:
        return self._blocks.traces.samples

    @property
    def metadatas_keys(self) -> KeysView[str]:
        return self._blocks.metadata.keys()

    @property
    def headers_keys(self) -> KeysView[str]:
        return self._blocks.traces.provenance.keys()

    def _select(self, key: slice | Iterable[int]) -> _Numbers:
        if isinstance(key, slice):
            return self._numbers[key]
        return np.array([self._numbers[index] for index in key], np.intp)
