"""A device with firmware of its own. It follows NewAE's description of their AES target."""

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from leaklab.analysis.aes import SBOX
from leaklab.capture import library
from leaklab.capture.virtual.machine import Activity

KEY = "2b7e151628aed2a6abf7158809cf4f3c"
CYCLES = 40


def aes(key, block):
    return Cipher(algorithms.AES(bytes(key)), modes.ECB()).encryptor().update(bytes(block))


class AesTarget:
    """In place of the Verilated board. It leaks the weights of the first S-boxes' outputs."""

    def __init__(self, protocol, forgets_after=None):
        self.version_2, self.forgets_after, self.commands = protocol == "2.1", forgets_after, []
        self.framing = library.chipwhisperer().targets.SimpleSerial2()
        self.bit_cycles = 7_372_800 / (230_400 if self.version_2 else 38_400)
        self.hold_in_reset(True)
        self.record(0, 0)

    def hold_in_reset(self, held):
        self.key, self.line, self.said = bytes(16), bytearray(), b""

    def pins(self):
        return 1, 1, 1, 0

    def set_host_rate(self, bit_cycles):
        self.understands = abs(bit_cycles / self.bit_cycles - 1) < 0.03

    def record(self, segments, cycles):
        self.flips, self.triggers = np.zeros((segments, cycles), np.uint16), 0

    def activity(self):
        return Activity(self.flips, self.triggers, self.triggers * CYCLES, self.flips.size)

    def run(self, wanted, cycles):
        taken, self.said = self.said[:wanted], self.said[wanted:]
        return taken

    def send(self, data):
        for byte in data * self.understands:
            self.line.append(byte)
            if byte == (0 if self.version_2 else ord("\n")):
                line, self.line = self.line, bytearray()
                if len(line) > 30 or (self.version_2 and len(line) > 5):
                    self.serve(line)

    def serve(self, line):
        if not self.version_2:
            return self.obey(
                chr(line[0]), bytes.fromhex(line[1:].decode().replace("`", "0").replace("g", "0"))
            )
        self.framing._unstuff_data(line)
        if self.framing._calc_crc(line[1:-1]):
            return self.reply("e", b"\2")
        return self.obey({(1, 1): "p", (1, 2): "k"}[line[1], line[2]], line[4:-2])

    def obey(self, command, data):
        self.commands.append(command)
        if len(self.commands) == self.forgets_after:
            self.key = bytes(16)
        if command == "k":
            self.key = bytes(data)
        else:
            weights = [int(SBOX[a ^ b]).bit_count() for a, b in zip(self.key, data, strict=True)]
            self.flips[:1] = np.pad(weights, (4, 100))[: self.flips.shape[1]] * 4 + 20
            self.triggers += 1
            self.reply("r", aes(self.key, data))
        self.reply("e" if self.version_2 else "z", b"\0")

    def reply(self, command, data):
        if self.version_2:
            body = [ord(command), len(data), *data]
            self.said += bytes(
                self.framing._stuff_data([0, *body, self.framing._calc_crc(body), 0])
            )
        else:
            self.said += f"{command}{data.hex().upper()}\n".encode()
