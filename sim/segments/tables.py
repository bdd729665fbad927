"""The tables of a circuit's segments, on disk. Where work repeats, equal tables are kept once."""

import hashlib
import os
import weakref
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leaklab import _native
from leaklab.core.signals import Writer
from leaklab.kernels.compile.image import Image
from leaklab.sim.declassifying.public_flips import pairs_giving, record_of, without
from leaklab.sim.graph import INPUT, Words
from leaklab.sim.hardware import nets_of
from leaklab.sim.paths.taken import PathTaken

USUAL_CYCLES = 2048
"""Shorter segments are more often equal, but pass more planes through the store."""

_TABLES, _INDEX = "tables.bin", "segments.npz"
_MOST_ROUTINES_KEPT = 32


class Routine(NamedTuple):
    """A segment's own circuit, as the numbers of its tables. Repeated work has one."""

    nodes: int
    flips: int
    sample_ends: int
    outputs: int


class Segment(NamedTuple):
    """One use of a routine. As in native/segments.h."""

    routine: Routine
    constants: int
    bounds: int
    probes: int
    sources: int
    targets: int
    cycles: range
    """Of those with the trigger high."""


class SegmentedCircuit(PathTaken):
    def __init__(self, folder: Path) -> None:
        """The folder may be removed afterwards."""
        self._file = os.open(folder / _TABLES, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        with np.load(folder / _INDEX) as index:
            self.timeline, self.decisions = index["timeline"], index["decisions"]
            self.path_conditions = index["path_conditions"]
            self.outputs: Words = index["outputs"]
            """For each bit: twice its source after the last segment, plus its inversion."""
            self.planes, self.size, self.node_count = index["sizes"].tolist()
            """Of the store; the nodes and flips of one whole circuit, and its nodes alone."""
            self.cuts: tuple[int, ...] = tuple(index["cuts"].tolist())
            """The cycles, from reset, after which one segment gives way to the next."""
            self._bounds, rows = index["bounds"], index["rows"]
        ends = np.cumsum(rows[:, -1]).tolist()
        self.segments = [
            Segment(Routine(*row[:4]), row[4], row[5], row[6], row[7], row[8], range(start, end))
            for row, start, end in zip(rows.tolist(), [0, *ends], ends, strict=False)
        ]
        self._ends, self._kept = np.array(ends), dict[int, Words]()
        self._probes_of: dict[Routine, NDArray[Any]] = {}

    def numbers_at(self, cycles: NDArray[np.intp]) -> NDArray[np.intp]:
        """Of the segments that these cycles lie in."""
        return np.searchsorted(self._ends, cycles, "right")

    def read(self, table: int, columns: int = 1) -> Words:
        start, end = self._bounds[table : table + 2].tolist()
        data = _zstd().decode(os.pread(self._file, end - start, start))
        steps = np.frombuffer(data, np.uint32)[1:].reshape(-1, columns)
        return steps.cumsum(axis=0, dtype=np.uint32).ravel()

    def kept(self, table: int) -> Words:
        """For the small tables that every pass needs."""
        if table not in self._kept:
            self._kept[table] = self.read(table)
        return self._kept[table]

    def nodes(self, routine: Routine) -> Words:
        return self.read(routine.nodes, 3).reshape(-1, 3)

    def flips(self, routine: Routine) -> Words:
        return self.read(routine.flips, 3).reshape(-1, 3)

    def probes_in(self, routine: Routine, cycle: int) -> NDArray[Any]:
        """Of each flip, by the routine's own numbers. Every leak asks, and flips are large."""
        if routine not in self._probes_of:
            if len(self._probes_of) == _MOST_ROUTINES_KEPT:
                self._probes_of.clear()
            probes = self.flips(routine)[:, 2]
            self._probes_of[routine] = probes.astype(np.min_scalar_type(probes.max(initial=0)))
        ends = self.read(routine.sample_ends)
        return self._probes_of[routine][ends[cycle - 1] if cycle else 0 : ends[cycle]]


class SegmentWriter:
    def __init__(self, folder: Path, soc: _native.SymbolicSoc, image: Image) -> None:
        self._folder, self._soc, self._image = folder, soc, image
        self._seeds = nets_of(image.core, lambda probe: probe.writer is Writer.SEED)
        self._file = (folder / _TABLES).open("wb")
        self._numbers: dict[tuple[int, bytes], int] = {}
        self._bounds, self._rows, self._ends = [0], list[list[int]](), list[int]()
        self.size = self._node_count = 0

    def cut(self) -> None:
        tables = self._soc.cut(self._seeds, USUAL_CYCLES)
        if self._image.substitution:
            tables = self._without_public_flips(*tables)
        self._rows.append(self._add(tables))
        self._ends.append(self._soc.cycles())

    def finish(self, timeline: Words, path_conditions: Words, decisions: Words) -> None:
        self.cut()
        outputs = self._soc.sources_of(self._image.output_offsets).ravel()
        self._rows.insert(0, self._add(self._soc.prologue()))
        np.savez(
            self._folder / _INDEX,
            timeline=timeline,
            path_conditions=path_conditions,
            decisions=decisions,
            outputs=outputs,
            sizes=[self._soc.planes(), self.size, self._node_count],
            cuts=self._ends[:-1],
            bounds=self._bounds,
            rows=self._rows,
        )

    def close(self) -> None:
        self._file.close()

    def _without_public_flips(
        self, nodes: Words, flips: Words, sample_ends: Words, outputs: Words, *rest: Words
    ) -> tuple[Words, ...]:
        *_, sources, targets = rest
        records = record_of(self._soc.sources_of(self._image.output_offsets).ravel(), self._image)
        is_recorded = np.isin(targets.ravel() + _native.FIRST_CARRIED, records // 2)
        if recorded := set((outputs.ravel()[is_recorded] // 2).tolist()):
            with_sources = nodes.copy()
            with_sources[nodes[:, 0] == INPUT, 1] = sources.ravel()
            public = pairs_giving(recorded, with_sources, self._image)
            flips, sample_ends = without(public, flips, sample_ends)
        return nodes, flips, sample_ends, outputs, *rest

    def _add(self, tables: tuple[Words, ...]) -> list[int]:
        nodes, flips, sample_ends, *_, sources, _ = tables
        self._node_count += len(nodes) - len(sources)
        self.size += len(nodes) - len(sources) + len(flips)
        return [*map(self._number, tables), len(sample_ends)]

    def _number(self, table: Words) -> int:
        key = table.shape[1], hashlib.sha256(table.ravel().data).digest()
        number = self._numbers.setdefault(key, len(self._numbers))
        if number == len(self._bounds) - 1:
            # Loops make the steps from row to row repeat. The first word keeps it from being empty.
            steps = np.append(np.uint32(0), np.diff(table, axis=0, prepend=np.uint32(0)))
            self._bounds.append(self._bounds[-1] + self._file.write(_zstd().encode(steps)))
        return number


def _zstd() -> Any:
    from numcodecs import Zstd  # which a short kernel should not wait for

    return Zstd(1)
