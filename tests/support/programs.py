"""Seeded random programs, as bodies for `write_kernel`."""

import random

WORDS = 8
PROGRAM_ARGS = (("x", "secret", 4 * WORDS), ("r", "random", 4 * WORDS), ("y", "output", 4 * WORDS))

_REGISTERS = ("t0", "t1", "t2", "a3", "a4", "a5", "s0", "s1")
_TWO_REGISTERS = ("add", "sub", "and", "or", "xor", "sll", "srl", "sra", "slt", "sltu")
_TWO_REGISTERS += ("mul", "mulh", "mulhsu", "mulhu")
_IMMEDIATE = ["addi", "andi", "ori", "xori", "slti", "sltiu"]
_FRAME = 64


def random_program(seed, *, secure=False, length=60):
    """Any arithmetic and any access, with control flow and addresses that no input affects."""
    rng = random.Random(seed)

    def step(number):
        rd, rs1, rs2 = (rng.choice((*_REGISTERS, "zero")) for _ in range(3))
        offset = rng.choice((rng.randrange(0, _FRAME - 4, 4), rng.randrange(_FRAME - 4)))
        choices = [
            f"{rng.choice(_TWO_REGISTERS)} {rd}, {rs1}, {rs2}",
            f"{rng.choice(_TWO_REGISTERS)} {rd}, {rd}, {rs2}",
            f"{rng.choice(_IMMEDIATE)} {rd}, {rs1}, {rng.randrange(-2048, 2048)}",
            f"{rng.choice(('slli', 'srli', 'srai'))} {rd}, {rs1}, {rng.randrange(32)}",
            f"mv {rd}, {rs1}",
            f"{rng.choice(('lw', 'lh', 'lhu', 'lb', 'lbu'))} {rd}, {offset}(sp)",
            f"lw {rd}, {offset & ~3}(a0)",
            f"addi t3, sp, {_FRAME}\nlw t3, {(offset & ~3) - _FRAME}(t3)\nxor {rd}, {rs1}, t3",
            f"{rng.choice(('sw', 'sw', 'sh', 'sb'))} {rs1}, {offset}(sp)",
            f"li t3, {rng.randrange(1, 99)}\n{rng.choice(('divu', 'remu'))} {rd}, {rs1}, t3"
            if rng.random() < 0.1
            else f"lui {rd}, {rng.randrange(1 << 20)}",
            f"bnez t4, .Lskip{number}\nxor {rd}, {rs1}, {rs2}\n.Lskip{number}:",
        ]
        if secure:
            seed_index = rng.randrange(4)
            choices += [
                f"sec.{rng.choice(('and', 'or', 'xor', 'add', 'sub'))} {rd}, {rs1}, {rs2}",
                f"sec.{rng.choice(('andi', 'ori', 'xori', 'slli', 'srli'))} {rd}, {rd}, 7",
                f"sec.{rng.choice(('lw', 'lbu', 'sw', 'sb'))} {rd}, sp, {offset}, {seed_index}",
            ] * 2
        return rng.choice(choices)

    lines = [f"addi sp, sp, -{_FRAME}"]
    lines += [f"lw {name}, {4 * i}({'a1' if i % 2 else 'a0'})" for i, name in enumerate(_REGISTERS)]
    lines += ["li t4, 2", ".Lagain:", "addi t4, t4, -1", *map(step, range(length))]
    lines += ["bnez t4, .Lagain", *(f"sw {name}, {4 * i}(a2)" for i, name in enumerate(_REGISTERS))]
    return "\n".join([*lines, f"addi sp, sp, {_FRAME}"])


def share_shuffle(seed, length=40):
    """Copies x to y after moving both shares of its first word through registers and the stack.

    It combines nothing, so all that can leak is one share replacing the other.
    """
    rng = random.Random(seed)
    registers, slots = _REGISTERS[:3], range(0, 12, 4)
    lines = ["addi sp, sp, -16", *(f"sw zero, {slot}(sp)" for slot in slots), "li t4, 3", "1:"]
    for _ in range(length):
        rd, rs, slot = rng.choice(registers), rng.choice(registers), rng.choice(slots)
        choices = [
            f"lw {rd}, {rng.choice((0, 4 * WORDS))}(a0)",
            f"{rng.choice(('lw', 'lw', 'lw', 'lbu', 'lh'))} {rd}, {slot}(sp)",
            f"{rng.choice(('sw', 'sw', 'sb'))} {rs}, {slot}(sp)",
            f"mv {rd}, {rs}",
            f"not {rd}, {rs}",
        ]
        lines.append(rng.choice(choices))
    lines += ["addi t4, t4, -1", "bnez t4, 1b", "addi sp, sp, 16"]
    for word in range(WORDS):
        for offset in (4 * word, 4 * (WORDS + word)):
            lines += [f"lw t0, {offset}(a0)", f"sw t0, {offset}(a2)"]
    return "\n".join(lines)
