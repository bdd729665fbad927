"""Zbb, Zbkb, Zbkx and the tests' own extension, from the specifications and docs/compute.md.

It works on strings of bits, and shares nothing with the lab's tables.
"""

from hardware.rig.decoding import ILLEGAL, Decoded, signed


def _on_bits(function):
    return lambda a, b: int(function(f"{a:032b}", b), 2)


def _pieces(bits, width):
    return [bits[start : start + width] for start in range(0, 32, width)]


def _rotated(a, amount):
    return int((f"{a:032b}" * 2)[32 - amount % 32 :][:32], 2)


def _crossbar(width):
    def look_up(bits, b):
        table = dict(enumerate(reversed(_pieces(bits, width))))
        return "".join(table.get(int(i, 2), "0" * width) for i in _pieces(f"{b:032b}", width))

    return _on_bits(look_up)


# By funct7 and funct3; the others by their top twelve bits and funct3.
_BOTH = {
    (0b0100000, 7): lambda a, b: a & ~b,
    (0b0100000, 6): lambda a, b: a | ~b,
    (0b0100000, 4): lambda a, b: ~(a ^ b),
    (0b0110000, 1): lambda a, b: _rotated(a, -b),
    (0b0110000, 5): _rotated,
}
_BINARY = {
    "zbb": {
        **_BOTH,
        (0b0000101, 4): lambda a, b: min(a, b, key=signed),
        (0b0000101, 5): min,
        (0b0000101, 6): lambda a, b: max(a, b, key=signed),
        (0b0000101, 7): max,
    },
    "zbkb": {
        **_BOTH,
        (0b0000100, 4): lambda a, b: a % 2**16 + b * 2**16,
        (0b0000100, 7): lambda a, b: a % 256 + b % 256 * 256,
        (0b0010100, 2): _crossbar(4),
        (0b0010100, 4): _crossbar(8),
    },
}
_BOTH_UNARY = {(0x600 + amount, 5): _rotated for amount in range(32)}
_BOTH_UNARY[0x698, 5] = _on_bits(lambda bits, _: "".join(reversed(_pieces(bits, 8))))
_UNARY = {
    "zbb": {
        **_BOTH_UNARY,
        (0x600, 1): lambda a, _: 32 - a.bit_length(),
        (0x601, 1): lambda a, _: 32 - len(f"{a:032b}".rstrip("0")),
        (0x602, 1): lambda a, _: a.bit_count(),
        (0x604, 1): lambda a, _: signed(a, 8),
        (0x605, 1): lambda a, _: signed(a, 16),
        (0x287, 5): _on_bits(lambda bits, _: "".join(max(byte) * 8 for byte in _pieces(bits, 8))),
    },
    "zbkb": {
        **_BOTH_UNARY,
        (0x687, 5): _on_bits(lambda bits, _: "".join(byte[::-1] for byte in _pieces(bits, 8))),
        (0x08F, 1): _on_bits(lambda bits, _: "".join(bits[i] + bits[16 + i] for i in range(16))),
        (0x08F, 5): _on_bits(lambda bits, _: bits[::2] + bits[1::2]),
    },
}
# For each row of compute/own/demo.py: registers, immediates, and whether it has a protected form.
_DEMO = ((2, 32, True), (1, 1, False), (1, 5, True), (2, 1, True), (1, 1, True), (1, 1, True))


class ComputeModel:
    def __init__(self, ext):
        self._ext, self._kept = ext, 0

    def decode(self, word):
        """In place of its name, an instruction has the function of its two operands."""
        if self._ext is None or word & 3 != 3:
            return ILLEGAL
        rd, funct3, rs1, rs2 = word >> 7 & 31, word >> 12 & 7, word >> 15 & 31, word >> 20 & 31
        opcode, standard = word & 0x7F, "zbb" if self._ext == "zbb" else "zbkb"
        function, secure, second = None, opcode in (0x0B, 0x5B), rs2
        if opcode in (0x33, 0x5B):
            is_zext = (word >> 20, funct3) == (0x080, 4)
            function = _BINARY["zbkb" if is_zext else standard].get((word >> 25, funct3))
        elif opcode in (0x13, 0x0B):
            funct3 = {6: 1, 7: 5}.get(funct3) if secure else funct3
            function, second = _UNARY[standard].get((word >> 20, funct3)), None
        elif opcode == 0x7B and self._ext == "custom":
            secure = funct3 >= 4
            function = self._demo(funct3 % 4 * 4 + (word >> 30), word >> 25 & 31, rs2, secure)
        return Decoded(function, rd, rs1, second, rs2, secure) if function else ILLEGAL

    def _demo(self, row, immediate, rs2, secure):
        registers, immediates, is_protected = _DEMO[row] if row < len(_DEMO) else (0, 0, False)
        if immediate >= immediates or (registers == 1 and rs2) or secure > is_protected:
            return None
        return (
            lambda a, b: a ^ _rotated(b, immediate),
            lambda a, _: a ^ ~_rotated(a, 1) & _rotated(a, 2),
            lambda a, _: a ^ _rotated(a, 4 * immediate + 1) ^ _rotated(a, 7),
            lambda a, b: a + 2 * b,
            self._put,
            self._take,
        )[row]

    def _put(self, a, _):
        self._kept ^= a
        return self._kept

    def _take(self, *_):
        kept, self._kept = self._kept, 0
        return kept
