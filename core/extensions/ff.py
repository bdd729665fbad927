"""Arithmetic modulo 3329, after Alkim, Evkan, Lahr, Niederhagen and Petri, TCHES 2020(3).

Operands have 13 bits, so that they may be sums of two residues. Results are fully reduced.
"""

from leaklab.core.compute.table import Operation, Words

MODULUS = 3329
_OPERANDS = 1 << 13


def add(a: Words, b: Words, _: int) -> Words:
    return (a % _OPERANDS + b % _OPERANDS) % MODULUS


def subtract(a: Words, b: Words, _: int) -> Words:
    return (a % _OPERANDS + MODULUS - b % _OPERANDS % MODULUS) % MODULUS


def multiply(a: Words, b: Words, _: int) -> Words:
    return (a % _OPERANDS) * (b % _OPERANDS) % MODULUS


def reduce(a: Words, _b: Words, _: int) -> Words:
    return a % _OPERANDS**2 % MODULUS


INSTRUCTIONS = (
    Operation("ffadd", add, protected=True),
    Operation("ffsub", subtract, protected=True),
    Operation("ffmul", multiply, protected=True, cycles=2),
    Operation("ffred", reduce, registers=1, protected=True),
)
