"""Small masked programs with planted flaws, and an oracle that enumerates their inputs.

The oracle interprets the assembly text, and shares nothing with the lab. Programs either treat all
bit positions alike or first cut a word down to its two lowest bits. So three bits of each word give
every case: those two, and one that stands for all the others.
"""

import itertools
import operator
import random
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from support.kernels import write_kernel

KINDS = (
    *("regrouped", "dual-rail", "cancelling", "zero-value", "rare-nonce", "steering-nonce"),
    *("random-delay", "rejection", "short-random", "moved-past-marker"),
)
_REGISTERS = ("t0", "t1", "t2", "t3", "t4", "t5", "t6", "a5", "a6", "a7", "s1", "s2")
_RANDOM_BYTES = 12

# Each block gets the shares in X and Y and two masks in R and S. The sound form has the lines that
# start with +, and the flawed one those with -.
_BLOCKS = {
    "regrouped": "+xor X, X, R; xor X, X, Y; -xor X, X, R",
    "dual-rail": """andi A, X, 3; xori B, A, 3; slli B, B, 2; or A, A, B; +xor A, A, R;
        andi C, Y, 3; slli D, C, 2; or C, C, D; +andi E, S, 3; +slli E, E, 2; +xor A, A, E;
        xor F, A, C; sw F, -8(sp)""",
    "cancelling": """andi A, X, 1; slli B, A, 1; or A, A, B; andi C, Y, 1; slli D, C, 1;
        or C, C, D; xori C, C, 2; +li A, 0; mv A, C""",
    "zero-value": """lw A, 0(a3); xor B, X, A; and C, B, R; and D, Y, R; +xor C, C, S;
        xor E, C, D""",
    "rare-nonce": """lw A, 0(a3); andi A, A, 3; xori A, A, {nonce}; seqz A, A; neg A, A;
        and B, Y, A; +xor B, B, R; xor C, X, B""",
    "steering-nonce": """lw A, 0(a3); andi A, A, 3; xori A, A, {nonce}; bnez A, {label}f;
        +xor X, X, S; xor C, X, Y; {label}:""",
    "short-random": "+lw A, 8(a1); -lw A, {beyond}(a1); xor B, X, A",
}
_DELAYS = {
    "random-delay": "lw A, 8(a1); andi A, A, 3; {label}:; addi A, A, -1; bgez A, {label}b",
    "rejection": """lw A, 8(a1); andi A, A, 3; li C, 1; {label}:; and B, A, C; srli A, A, 1;
        bnez B, {label}b""",
}
# Those that need Verilator are slow, and so come seldom.
TURNS = (*KINDS, *[kind for kind in KINDS if kind not in _DELAYS] * 3)[:30]
_LOADS = "lw X, 0(a0); lw R, 0(a1); lw Y, 4(a0); lw S, 4(a1); lw zero, -4(sp)"
_CLEARS = "sw zero, -8(sp); lw zero, -4(sp); " + "; ".join(f"li {name}, 0" for name in "XYRSABCDEF")
_COPY = "lw X, 0(a0); sw X, 0(a2); lw zero, -4(sp); sw zero, 4(a2); lw Y, 4(a0); sw Y, 4(a2)"


@dataclass(frozen=True)
class Program:
    kind: str
    manifest: object
    options: dict
    truth: str
    """A verdict, or `error`."""


def generate(folder, seed):
    rng = random.Random(seed)
    rounds, turn = divmod(seed, len(TURNS))
    kind, flawed = TURNS[turn], (rounds + turn) % 2 == 1
    how = rng.choices(("prove", "test", "verilator"), (30, 14, 1))[0]
    options = {"prove": how == "prove", "seed": seed, "traces": 12_000, "jobs": 1}
    if how == "verilator":
        options["engine"] = "verilator"
    if how == "verilator" or kind in _DELAYS:
        options["traces"] = 400
    if kind == "moved-past-marker":
        return _moved(folder, rng, options)

    blocks = [kind, *rng.sample(("regrouped", "dual-rail", "cancelling"), rng.randrange(3))]
    rng.shuffle(blocks)
    lines = []
    for label, block in enumerate(blocks, start=1):
        # Only a proof covers every value of a public input, and only if that does not steer.
        nonces = range(4) if how == "prove" and block == "rare-nonce" else (0, 3)
        values = {"nonce": rng.choice(nonces), "label": label, "beyond": rng.choice((12, 20, 32))}
        text = _BLOCKS.get(block) or f"{_DELAYS[block]}; {_CLEARS}; {_LOADS}; " + rng.choice(
            [_BLOCKS[name] for name in ("regrouped", "dual-rail", "cancelling")]
        )
        text = f"{_LOADS}; {text.format(**values)}; {_CLEARS}"
        lines += _spelt(text, rng, flawed and block == kind)
    lines += _spelt(_COPY, rng, False)
    # An accident, which may be harmless.
    separators = [at for at, line in enumerate(lines) if re.match(r"li \w+, 0|\w+ zero", line)]
    for at in sorted(rng.sample(separators, rng.choice((0, 0, 1, 3))), reverse=True):
        del lines[at]

    model = rng.choice(("overwrite", "overwrite", "values"))
    args = [("x", "secret", 4), ("r", "random", _RANDOM_BYTES), ("y", "output", 4)]
    if any("(a3)" in line for line in lines):
        varies = rng.choice(("", "vary = true"))
        args.append(("p", "public", 4, "" if "bnez" in str(lines) else varies))
    manifest = write_kernel(
        folder,
        "\n".join(lines),
        args=args,
        model=model,
        reference="reference = lambda x, p=None: x",
    )
    return Program(kind, manifest, options, enumerate_verdict(lines, model))


def _spelt(text, rng, flawed):
    names = dict(zip("XYRSABCDEF", rng.sample(_REGISTERS, 10), strict=True))
    lines = (line.strip() for line in text.split(";"))
    kept = (line.lstrip("+-") for line in lines if not line.startswith("+" if flawed else "-"))
    return [re.sub(r"\b[A-Z]\b", lambda found: names[found[0]], line) for line in kept]


def _moved(folder, rng, options):
    """C that the compiler sinks into the branch after the stop marker."""
    cases = np.array(list(itertools.product((0, 1), repeat=4))).T
    values = {"x0": cases[0] ^ cases[1], "x1": cases[1], "r": cases[2], "s": cases[3]}
    operations = {"^": operator.xor, "&": operator.and_, "|": operator.or_}
    last, lines = "x0", []
    for number, other in enumerate(rng.sample(("x1", "r", "s"), 3)):
        symbol, name = rng.choice("^^^&|"), f"v{number}"
        values[name] = operations[symbol](values[last], values[other])
        lines.append(f'unsigned {name} = {last} {symbol} {other}; __asm__("" : "+r"({name}));')
        last = name
    source = "\n".join(
        [
            '#include "leaklab.h"',
            "void kernel(volatile unsigned* x, volatile unsigned* m, volatile unsigned* y,"
            "int on) {",
            "LEAKLAB_START();",
            "unsigned x0 = x[0], r = m[0], x1 = x[1], s = m[1];",
            *lines,
            "LEAKLAB_STOP();",
            f"if (on) m[0] = {last};",
            "y[0] = x0; y[1] = x1; }",
        ]
    )
    args = [("x", "secret", 4), ("m", "random", 8), ("y", "output", 4)]
    args.append(("on", "integer", None, "value = 1"))
    manifest = write_kernel(folder, c=source, args=args, model="values")
    leaks = any(len(set(value.reshape(2, -1).sum(axis=1))) > 1 for value in values.values())
    return Program("moved-past-marker", manifest, options, "leak" if leaks else "no-leak-detected")


def _word(three_bits):
    """In a byte, whose upper six bits stand for the upper thirty."""
    return np.uint8(three_bits & 3 | (three_bits >> 2) * 0xFC)


_SECRET, _SHARE, _FIRST_MASK, _SECOND_MASK = _word(np.indices((8,) * 4).reshape(4, -1, 1))
_THIRD_MASK = _word(np.arange(8))  # along a second axis, since few programs use it
_BITS = np.uint8(1) << np.arange(8, dtype=np.uint8)[:, None]
_OPERATIONS = {"xor": operator.xor, "and": operator.and_, "or": operator.or_, "add": operator.add}
_OPERATIONS |= {"sll": operator.lshift, "srl": operator.rshift}


def enumerate_verdict(lines, model):
    """Whether some bit's value or flip has a mean that depends on the secret.

    The public input, and the randomness that steers, are fixed at each of their values in turn.
    """
    text = " ".join(lines)
    if any(int(offset) >= _RANDOM_BYTES for offset in re.findall(r"(\d+)\(a1\)", text)):
        return "error"
    publics = range(8 if "(a3)" in text else 1)
    has_delay = re.search(r"\db\b", text)
    for public, third in itertools.product(publics, _THIRD_MASK if has_delay else [_THIRD_MASK]):
        for before, after in _writes(lines, _word(public), third, model):
            for seen in (after,) if model == "values" else (before, after, before ^ after):
                if np.ndim(seen) == _SECRET.ndim:
                    ones = (seen.reshape(8, 1, -1) & _BITS).sum(axis=2)
                    if (ones != ones[0]).any():
                        return "leak"
    return "no-leak-detected"


def _writes(lines, public, third, model):
    """The old and new value of each register, memory word and buffer that is written."""
    zero = np.uint8(0)
    held = defaultdict(lambda: zero)
    held |= {"0(a0)": _SECRET ^ _SHARE, "4(a0)": _SHARE, "0(a3)": public}
    held |= {"0(a1)": _FIRST_MASK, "4(a1)": _SECOND_MASK, "8(a1)": third}
    at = 0
    while at < len(lines):
        name, *operands = lines[at].replace(",", "").split()
        at += 1
        if name.endswith(":"):
            continue
        if name in ("bnez", "bgez"):
            value = int(held[operands[0]])
            if value != 0 if name == "bnez" else value < 0x80:
                at = lines.index(f"{operands[1][:-1]}:")
            continue
        if name == "sw":
            written = dict.fromkeys((operands[1], "write buffer"), held[operands[0]])
        elif name == "lw":
            written = dict.fromkeys((operands[0], "read buffer"), held[operands[1]])
        else:
            written = {operands[0]: _result(name, [_operand(held, text) for text in operands[1:]])}
        for place, value in written.items():
            if place != "zero" and (model == "overwrite" or "buffer" not in place):
                yield held[place], value
                held[place] = value


def _operand(held, text):
    return np.uint8(int(text) % 256) if text.lstrip("-").isdigit() else held[text]


def _result(name, operands):
    with np.errstate(over="ignore"):
        if name in ("li", "mv"):
            return operands[0]
        if name in ("seqz", "neg"):
            return np.uint8(operands[0] == 0) if name == "seqz" else -operands[0]
        return _OPERATIONS[name.removesuffix("i")](*operands)
