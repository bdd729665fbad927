"""Seeded random programs that mix ordinary and sec.* instructions."""

import random

from hardware.rig.memory_map import FAULTY
from hardware.rig.programs import STACK_TOP

SECURE_REGISTER = ("and", "or", "xor", "add", "sub")
SECURE_IMMEDIATE = ("andi", "ori", "xori")
SECURE_SHIFT = ("slli", "srli")
SECURE_LOAD = ("lw", "lbu")
SECURE_STORE = ("sw", "sb")
SECURE = (*SECURE_REGISTER, *SECURE_IMMEDIATE, *SECURE_SHIFT, *SECURE_LOAD, *SECURE_STORE)

_REGISTER = (*SECURE_REGISTER, "sll", "sra", "sltu", "mul", "mulh", "div", "remu")
_EDGES = (0, 1, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF)
_SP = 2


def random_program(seed, length=400):
    return _Generator(seed).program(length)


class _Generator:
    def __init__(self, seed):
        self._random = random.Random(seed)
        # Few registers and few addresses, so that aliasing and hazards are the rule.
        self._pool = [0, _SP, *self._random.sample([1, *range(3, 32)], 3 + seed % 4)]
        far = self._random.randrange(0x9000_0000, 0xF000_0000, 4)
        self._areas = [0x0030_0000, far] * 4 + [STACK_TOP - 8, 0xFFFF_FFF8]
        self._areas += [FAULTY.start - 8, FAULTY.stop - 8]

    def program(self, length):
        lines = [f"li x{number}, {self._value()}" for number in (1, *range(3, 32))]
        # On the cores without seeds these trap, which is worth testing too.
        lines += [f"csrw {0x800 + seed}, x{10 + seed}" for seed in range(4)]
        kinds = [self._compute, self._access, self._constant, self._control, self._system]
        for kind in self._random.choices(kinds, [8, 8, 3, 1, 1], k=length):
            lines += kind()
        return lines

    def _pick(self, *choices):
        return self._random.choice(choices)

    def _register(self):
        return f"x{self._random.choice(self._pool)}"

    def _value(self):
        return self._pick(*_EDGES) if self._random.random() < 0.2 else self._random.getrandbits(32)

    def _mend_sp(self, *written):
        """A wild sp would let the area core's loads write zeros into the program."""
        if f"x{_SP}" not in written:
            return []
        return [f"li sp, {self._pick(*[STACK_TOP] * 12, STACK_TOP + 3, 0, FAULTY.start + 8)}"]

    def _constant(self):
        rd = self._register()
        return self._mend_sp(rd) or [f"li {rd}, {self._value()}"]

    def _compute(self):
        rd, rs1, rs2 = self._register(), self._register(), self._register()
        secure = self._random.random() < 0.7
        name = self._pick(*SECURE[:10]) if secure else self._pick(*_REGISTER, "addi", "srai")
        if name in _REGISTER:
            operand = rs2
        elif name in (*SECURE_SHIFT, "srai"):
            operand = self._pick(0, 31, self._random.randrange(32))
        else:
            operand = self._pick(-2048, -1, 2047, self._random.randrange(-2048, 2048))
        line = f"{'sec.' if secure else ''}{name} {rd}, {rs1}, {operand}"
        return [".option rvc", line, ".option norvc", *self._mend_sp(rd)]

    def _access(self):
        """Up to three in a row through one pointer."""
        base, lines, written = self._register(), [], []
        offset = self._pick(0, 1023, self._random.randrange(1024))
        address = self._pick(*self._areas) + self._pick(0, 4, 8, *range(12))
        pointer = (address - offset) % 2**32
        if base != "x0" and self._pick(True, False):
            lines += [f"li {base}, {pointer ^ 0x555}", f"sec.xori {base}, {base}, 0x555"]
        lines = lines or [f"li {base}, {pointer}"]
        for _ in range(self._pick(1, 2, 3)):
            data = self._register()
            if self._random.random() < 0.7:
                name = self._pick(*SECURE_LOAD, *SECURE_STORE)
                lines.append(f"sec.{name} {data}, {base}, {offset}, {self._random.randrange(4)}")
            else:
                name = self._pick("lw", "lh", "lhu", "lb", "lbu", "sw", "sh", "sb")
                lines.append(f"{name} {data}, {offset}({base})")
            if name.startswith("l"):
                written.append(data)
                if data in (base, f"x{_SP}"):
                    break
        return lines + self._mend_sp(base, *written)

    def _control(self):
        if self._pick(True, False, False):
            jump = f"jal x{self._pick(0, self._pool[-1])}, 1f"
        else:
            condition = self._pick("beq", "bne", "blt", "bgeu")
            jump = f"{condition} {self._register()}, {self._register()}, 1f"
        return [jump, *self._pick(self._compute, self._access)(), "1:"]

    def _system(self):
        rd = self._register()
        csr = self._pick(0x7FF, *range(0x800, 0x805))
        operation = self._pick("csrrw", "csrrs", "csrrc")
        line = self._pick(
            f"{operation} {rd}, {csr}, {self._register()}",
            f"{operation}i {rd}, {csr}, {self._random.randrange(32)}",
            f"csrr {rd}, minstret",
            self._pick("ecall", "fence.i"),
        )
        return [line, *self._mend_sp(rd)]
