"""Splits a test's cases between `make test` and `make long`."""

import pytest


def case(*values, long):
    return pytest.param(*values, marks=pytest.mark.long if long else ())


def every(step, names):
    """All of them, with the others than every `step`th marked long."""
    return [case(name, long=number % step != 0) for number, name in enumerate(names)]


def in_turns(names, options, first=0):
    """Every pair of a name and an option. The names take turns with the options, from the one
    numbered `first`, and the other pairs are marked long."""
    return [
        case(name, option, long=option != options[(number + first) % len(options)])
        for number, name in enumerate(names)
        for option in options
    ]
