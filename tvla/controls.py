"""The two tests that show that a test can fire, and can stay quiet."""

from collections.abc import Mapping
from dataclasses import replace

from leaklab._results.simulation import CheckResult, Control
from leaklab._results.statistics import MASKS_OFF, RANDOM_VS_RANDOM
from leaklab.tvla.design import FixedVersusRandom
from leaklab.tvla.judge import Judgement

BRIEF_TRACES = 10_000
"""Unmasked code leaks within a few hundred traces, so every test can afford its own controls."""


def designs_of(design: FixedVersusRandom) -> dict[str, FixedVersusRandom]:
    """The source must also turn its masks off for the first."""
    names = (MASKS_OFF, RANDOM_VS_RANDOM)
    return {name: replace(design, run=name, really_fixed=name == MASKS_OFF) for name in names}


def judged(*groups: Mapping[str, CheckResult]) -> list[tuple[str, Judgement]]:
    named = (pair for group in groups for pair in group.items())
    return [(name, Judgement(control.verdict, control.reason)) for name, control in named]


def in_brief(controls: Mapping[str, CheckResult]) -> dict[str, Control]:
    return {
        name: Control(
            verdict=run.verdict, traces=run.traces, max_t=run.max_t, threshold=run.threshold
        )
        for name, run in controls.items()
    }
