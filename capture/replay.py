"""A captured trace's inputs as a simulation takes them, with the masks that the firmware made."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from leaklab._batch import TraceBatch
from leaklab._random import BLOCK, to_planes
from leaklab.capture import boards
from leaklab.capture.board_inputs import BoardInputs
from leaklab.capture.captured_sets import Capture
from leaklab.capture.firmware import Firmware, build_firmware, expanded_regions
from leaklab.capture.jobs import Bytes
from leaklab.sim.target import Target

_ROUNDS = 8
_BLOCK_BYTES = 64


class Replay:
    """Follows `prepare` in target/firmware.c."""

    def __init__(self, capture: Capture, target: Target) -> None:
        about, self._path = capture.stored.provenance, capture.stored.path
        system = boards.DEMO_SYSTEM if about["bitstream"] == boards.STOCK else boards.OURS
        firmware = build_firmware(target.image, system, about["protocol"])
        layout = replace(firmware.layout, fresh_bytes=0, redraw=None)
        self._inputs = BoardInputs(capture.design, layout, None, about["masked"])
        regions = expanded_regions(layout, target.image.core)
        offsets = {at: n for n, at in enumerate(at for region in regions for at in region)}
        addresses = [address for buffer in layout.inputs for address in buffer.addresses]
        self._columns = [column for column, address in enumerate(addresses) if address in offsets]
        self._offsets = [offsets[addresses[column]] for column in self._columns]
        self._pools_start, self._drawn = len(offsets), _drawn_bytes(target, firmware)

    def planes(self, batch: TraceBatch) -> NDArray[np.uint8]:
        """For at most a block of the set's traces, which take its first lanes."""
        self._inputs.require_as_stored(batch, self._path)
        job = self._inputs.job(range(batch.first, batch.first + len(batch)))
        numbers = np.arange(job.first, job.first + len(job), dtype=np.uint64)
        inputs, pool_bytes = job.inputs.copy(), max(self._drawn, default=0) + 1
        if job.key is None:
            inputs[:, self._columns] = 0
            pools = _chacha(bytes(16), 0 * numbers, pool_bytes)
        else:
            stream = _chacha(job.key, numbers, self._pools_start + pool_bytes)
            inputs[:, self._columns] = stream[:, self._offsets]
            pools = stream[:, self._pools_start :]
        rows = np.hstack([inputs, pools[:, self._drawn]])
        return to_planes(np.resize(rows, (BLOCK, rows.shape[1])))


def _drawn_bytes(target: Target, firmware: Firmware) -> list[int]:
    """Where in the pools each of the generator's bytes lies. A draw takes a word of its pool."""
    image, reads = target.image, target.timeline[target.timeline.reads]
    # The register's pool begins with its status word.
    starts = dict.fromkeys(image.layout.generator[:1], 0)
    if (register := image.kernel.generator.data) is not None:
        starts[register] = len(firmware.pool) + 4
    places = []
    for address, enables in zip(reads.word_address.tolist(), reads.byte_enables, strict=True):
        if address in starts:
            places += [starts[address] + lane for lane in range(4) if enables >> lane & 1]
            starts[address] += 4
    return places


def _chacha(key: bytes, nonces: NDArray[np.uint64], size: int) -> Bytes:
    """(nonces, size): the streams of target/expand.h."""
    blocks = -(-size // _BLOCK_BYTES)
    start = np.zeros((16, len(nonces), blocks), np.uint32)
    start[:12] = np.frombuffer(b"expand 16-byte k" + 2 * key, "<u4")[:, None, None]
    start[12] = np.arange(blocks)
    start[14], start[15] = nonces[:, None] & np.uint64(2**32 - 1), nonces[:, None] >> np.uint64(32)
    a, b, c, d = start.reshape(4, 4, len(nonces), blocks).copy()
    for number in range(_ROUNDS):
        for total, term, mixed, bits in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
            total += term
            mixed ^= total
            mixed[:] = mixed << bits | mixed >> 32 - bits
        turn = 1 if number % 2 else -1  # columns and diagonals in turn
        b, c, d = (np.roll(row, turn * steps, 0) for steps, row in enumerate((b, c, d), 1))
    words = np.ascontiguousarray((np.concatenate([a, b, c, d]) + start).transpose(1, 2, 0), "<u4")
    return words.view(np.uint8).reshape(len(nonces), blocks * _BLOCK_BYTES)[:, :size]
