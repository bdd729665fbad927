"""The tail of t where nothing leaks, for docs/statistics.md."""

import numpy as np
from scipy import stats
from tables import Rows, table, write_tables

from leaklab.kernels.builds import PLAIN
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.sim.designs import design_for
from leaklab.sim.simulation import Simulation
from leaklab.tvla.controls import BRIEF_TRACES, RANDOM_VS_RANDOM, designs_of
from leaklab.tvla.measurement import measure

SEEDS, BOUNDS = range(400), np.array([4, 4.5, 5])


@table
def false_alarms() -> Rows:
    kernel = find_kernel("aes128")
    target = Simulation.of(kernel, "overwrite").target(PLAIN)
    tests, counted, expected = 0, np.zeros(len(BOUNDS), int), np.zeros(len(BOUNDS))
    for seed in SEEDS:
        design = designs_of(design_for(kernel, seed=seed, fixed_inputs=4))[RANDOM_VS_RANDOM]
        run = measure(target.source(design), BRIEF_TRACES, design.classes, jobs=1, description="")
        assert run.statistic, run.problem
        t = np.abs(run.statistic.t[:, run.statistic.t.any(axis=0)])  # without constant samples
        tests += t.size
        counted += [np.count_nonzero(t > bound) for bound in BOUNDS]
        expected += t.size * 2 * stats.t.sf(BOUNDS, run.statistic.degrees_of_freedom)
    yield f"Of {tests:,} values of |t|", *(f"Over {bound:g}" for bound in BOUNDS)
    yield "counted", *map(int, counted)
    yield "by Student's distribution", *map(round, expected)


if __name__ == "__main__":
    write_tables()
