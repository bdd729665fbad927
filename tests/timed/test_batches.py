"""A timed batch takes long, so it is made once, and given up when nobody waits for it."""

import threading
import time
from concurrent.futures import CancelledError

import numpy as np

from leaklab._batch import TraceBatch, map_in_order, stop_if_abandoned
from leaklab.sim.timed.whole_batches import WholeBatches


class Numbers:
    batch_size = 100

    def __init__(self):
        self.asked = []

    def batch(self, traces):
        self.asked.append(traces)
        column = np.array(traces)[:, None]
        return TraceBatch(traces.start, column, column[:, 0], {"x": column}, {"y": column})


def test_the_parts_of_a_batch_come_from_one_run():
    whole = WholeBatches(source := Numbers(), traces=130)
    parts = [range(1), range(20), range(20, 100), range(100, 110), range(110, 130), range(90, 120)]
    for part in parts:
        batch = whole.batch(part)
        arrays = batch.samples, batch.classes, batch.inputs["x"], batch.outputs["y"]
        assert batch.first == part.start
        assert [array.ravel().tolist() for array in arrays] == [list(part)] * 4
    assert source.asked == [range(100), range(100, 130), range(90, 120)]


def test_long_work_stops_once_its_results_are_not_wanted():
    has_begun, stopped = threading.Event(), []

    def work(item):
        if item == 0:
            return has_begun.wait(60)
        has_begun.set()
        try:
            for _ in range(6000):
                stop_if_abandoned()
                time.sleep(0.01)
        except CancelledError:
            stopped.append(item)

    results = map_in_order(work, range(2), jobs=2)
    assert next(results)
    results.close()
    assert stopped == [1]
    stop_if_abandoned()  # outside such work it does nothing
