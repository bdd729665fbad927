"""CPA's correlation against time, held to numpy's."""

from functools import partial

import numpy as np
import pytest

from leaklab._files import open_set
from leaklab.analysis import columns, curves
from leaklab.analysis.cpa import Attack
from leaklab.analysis.sources import cropped
from leaklab.analysis.targets import choose_target
from support import synthetic

TRACES, SPAN = 60, range(3, 21)


def own_target(values, guess):
    return values["plaintext"][:, :2] * np.uint8(guess | 1) + np.uint8(guess)


def correlations(hypotheses, samples):
    """The largest in size over the models, as (parts, guesses, samples)."""

    def unit(values):
        centred = values - values.mean(axis=0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)

    return np.abs(np.tensordot(unit(hypotheses), unit(samples), (0, 0))).max(axis=1)


@pytest.mark.parametrize(
    ("name", "model", "window"),
    [("aes-sbox", "bits", None), ("aes-sbox", "hw", 2), (own_target, "hw", None)],
)
def test_curves_over_passes_that_split_a_point(name, model, window, tmp_path, monkeypatch):
    values = {"plaintext": synthetic.random_bytes(TRACES)}
    samples = synthetic.rng().normal(size=(TRACES, 25))
    samples[:, 10] = 7
    target = choose_target(name, model, values)
    parts, _, guesses = target.shape
    monkeypatch.setattr(columns, "_MAX_PASS_COLUMNS", 9 * (1 + (window or 0)))
    monkeypatch.setattr(curves, "_MOST_VALUES", 9 * parts * guesses)
    attack = Attack(target, SPAN, window)
    found = attack.new_curves(at_any_cost=True)
    with open_set(synthetic.save_set(tmp_path / "s.zarr", samples, **values)) as opened:
        runs = [range(TRACES), range(10)][: 1 + (name is own_target)]
        attack.run(partial(cropped, opened), runs, "", keep_history=False, curves=found)

    hypotheses, used = target.hypotheses(values).astype(float), samples[:, SPAN]
    if window is None:
        expected = correlations(hypotheses, used)
    else:
        used = used - used.mean(axis=0)
        earlier = (np.pad(used, ((0, 0), (lag, 0)))[:, : len(SPAN)] for lag in range(window + 1))
        expected = np.max([correlations(hypotheses, used * step) for step in earlier], axis=0)
    expected = expected.reshape(parts, guesses, 9, 2).max(axis=3)
    chosen, others = found.split(np.zeros(parts, np.intp))
    np.testing.assert_allclose(chosen, expected[:, 0], atol=1e-4)
    np.testing.assert_allclose(others, expected[:, 1:].max(axis=1), atol=1e-4)


def test_a_wide_attack_has_curves_only_for_a_plot():
    attack = Attack(choose_target("aes-sbox", "hw", {}), range(100_000))
    assert attack.new_curves(at_any_cost=False) is None
    assert attack.new_curves(at_any_cost=True).samples_per_point == 49
