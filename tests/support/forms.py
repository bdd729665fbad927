"""One kernel, which copies x to y, for each form in which code holds its shares."""

from typing import NamedTuple

from support.boards import SMALL_STACK
from support.kernels import write_kernel

ENCODINGS = '''
def number(data):
    return int.from_bytes(data, "little")

def word(value):
    return (value & 0xFFFFFFFF).to_bytes(4, "little")

class Rotated:
    """Share 0 is inverted, and share 1 is kept rotated."""
    def split(value, shares, random):
        mask = number(random(4))
        return [word(~number(value) ^ mask), word(mask << 5 | mask >> 27)]
    def join(shares):
        mask = number(shares[1])
        return word(~number(shares[0]) ^ (mask >> 5 | mask << 27))

class Spread:
    """Each share of two bytes lies in the even bits of a word."""
    def split(value, shares, random):
        mask = number(random(2))
        return [word(int(f"{part:b}", 4)) for part in (number(value) ^ mask, mask)]
    def join(shares):
        both = number(shares[0]) ^ number(shares[1])
        return int(f"{both:032b}"[1::2], 2).to_bytes(2, "little")

class Centred:
    """Signed shares modulo 3329, by rejection."""
    def split(value, shares, random):
        while (mask := number(random(2)) & 4095) >= 3329:
            pass
        return [word((part + 1664) % 3329 - 1664) for part in (number(value) - mask, mask)]
    def join(shares):
        return word(sum(int.from_bytes(share, "little", signed=True) for share in shares) % 3329)
'''
REFERENCE = "def reference(x, **others):\n    return x\n"
MOD_Q = 'sharing = "arithmetic"\nmodulus = 3329\nword_bytes = 2'
SEPARATE = 'layout = "separate"'
# Clears the registers, the ports and both buffers.
APART = "li t0, 0; nop; sw zero, -4(sp); lw zero, -4(sp); nop"


class Form(NamedTuple):
    args: tuple
    first: str
    second: str
    """Each copies a share through t0."""
    data: str = ""


def _copy(size=4, x="", y=None, first="lw t0, 0(a0); sw t0, 0(a1)", second=None):
    args = (("x", "secret", size, x), ("y", "output", size, x if y is None else y))
    return Form(args, first, second or "lw t0, 4(a0); sw t0, 4(a1)")


def _numbers(count):
    return tuple((f"n{number}", "integer", None, f"value = {number}") for number in range(count))


FORMS = {
    "modulus": _copy(x=MOD_Q),
    "signed": _copy(x=f"{MOD_Q}\nsigned = true"),
    "range": _copy(x="range = [-2, 2]\nword_bytes = 2"),
    "range-modulus": _copy(x=f"{MOD_Q}\nrange = [-3, 3]", y=MOD_Q),
    "interleaved": _copy(
        8,
        'layout = "interleaved"',
        "",
        "lw t0, 8(a0); sw t0, 4(a1); lw t0, 0(a0); sw t0, 0(a1)",
        "lw t0, 4(a0); sw t0, 8(a1); lw t0, 12(a0); sw t0, 12(a1)",
    ),
    "separate": _copy(
        4, SEPARATE, None, "lw t0, 0(a0); sw t0, 0(a2)", "lw t0, 0(a1); sw t0, 0(a3)"
    ),
    "pointers": _copy(
        4,
        'layout = "pointers"',
        "",
        "lw t1, 0(a0); lw t2, 4(a0); lw t0, 0(t1); sw t0, 0(a1)",
        "lw t0, 0(t2); sw t0, 4(a1)",
    ),
    "global": _copy(
        4,
        'at = "state+4"',
        'at = ["result", "result+8"]',
        "la a0, state; la a1, result; lw t0, 4(a0); sw t0, 0(a1)",
        "lw t0, 8(a0); sw t0, 8(a1)",
    )._replace(data=".data; state: .word 7, 0, 0; .bss; .globl result; result: .zero 12"),
    "struct": Form(
        (
            ("context", "struct", 28),
            ("x", "secret", 4, 'at = "context+4"'),
            ("offset", "integer", 1, 'value = 4\nat = "context+1"'),
            ("flag", "public", 1, 'at = "context"'),
            ("r", "random", 4, 'at = "context+12"'),
            ("y", "output", 4, 'pointer_at = "context+16"'),
            ("s", "random", 2, 'at = "context+22"'),
        ),
        "lbu t1, 1(a0); lw a1, 16(a0); add a2, a1, t1; lw t2, 12(a0);"
        "lw t0, 4(a0); xor t0, t0, t2; sw t0, 0(a1)",
        "lw t0, 8(a0); xor t0, t0, t2; sw t0, 0(a2)",
    ),
    "shared-public": Form(
        (("x", "secret", 4), ("y", "output", 4), ("n", "public", 4, SEPARATE)),
        "lw t1, 0(a2); lw t2, 0(a3); xor t2, t2, t1; lw t0, 0(a0); xor t0, t0, t2; sw t0, 0(a1)",
        "lw t0, 4(a0); xor t0, t0, t2; sw t0, 4(a1)",
    ),
    # The pair is aligned on the stack, which leaves a gap before it.
    "many": Form(
        (
            *_numbers(8),
            ("x", "secret", 4),
            ("wide", "integer", 8, "value = 0x400000001"),
            ("y", "output", 4),
        ),
        "lw a0, 0(sp); lw a1, 16(sp); lw t1, 12(sp); add a2, a1, t1; lw t0, 0(a0); sw t0, 0(a1)",
        "lw t0, 4(a0); sw t0, 0(a2)",
    ),
    "values": Form(
        (
            *_numbers(7),
            ("x", "secret", 4, f"{SEPARATE}\nby_value = true"),
            ("y", "output", 4, 'at = "return"'),
        ),
        "mv t0, a7; mv a0, t0",
        "lw t0, 0(sp); mv a1, t0",
    ),
    "large-return": Form(
        (("x", "secret", 4), ("y", "output", 4, 'at = "return"\nshares = 3')),
        "sw zero, 8(a0); lw t0, 0(a1); sw t0, 0(a0)",
        "lw t0, 4(a1); sw t0, 4(a0)",
    ),
    "rotated": _copy(
        4,
        'encoding = "sharings.py:Rotated"',
        "",
        "lw t0, 0(a0); not t0, t0; sw t0, 0(a1)",
        "lw t1, 4(a0); srli t2, t1, 5; slli t3, t1, 27; or t0, t2, t3; sw t0, 4(a1)",
    ),
    "spread": _copy(2, 'encoding = "sharings.py:Spread"'),
    "nonlinear": _copy(x='encoding = "sharings.py:Centred"\nrange = [0, 3328]\nword_bytes = 4'),
}


def write_form(folder, name, *, leaks=False, model="overwrite"):
    form = FORMS[name]
    body = f"{form.first}; {'' if leaks else APART}; {form.second}; {form.data}"
    manifest = write_kernel(
        folder, body, args=form.args, reference=REFERENCE, extra=SMALL_STACK, model=model
    )
    (folder / "sharings.py").write_text(ENCODINGS)
    return manifest
