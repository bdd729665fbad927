"""The product modulo x^p - x - 1 and q, of polynomials with p coefficients of two bytes."""

import numpy as np

_Q = 4621


def multiply(small: bytes, factor: bytes) -> bytes:
    a, b = (np.frombuffer(operand, "<u2").astype(np.int64) for operand in (small, factor))
    whole = np.convolve(a, b)
    low, high = whole[: len(a)], whole[len(a) :]
    low[:-1] += high
    low[1:] += high
    return (low % _Q).astype("<u2").tobytes()
