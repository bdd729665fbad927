"""A USB bus with a ChipWhisperer on it, under the unmodified library.

It answers libusb's transfers as the scope's microcontroller and registers would. The virtual board
is behind its pins. It needs no pytest, so that it also serves in a bare environment.
"""

import re
import struct
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import usb1

from leaklab.capture.virtual.fault_injector import FaultInjector
from leaklab.capture.virtual.scope import Analogue, VirtualScope

FIRMWARE = Path(find_spec("chipwhisperer").origin).parent / "hardware/firmware"

# The product's number and name, the library's folder, the hardware's type, and its firmware.
_SCOPES = {
    "lite": (0xACE2, "ChipWhisperer Lite", "cwlite", 8, (0, 65, 0)),
    "pro": (0xACE3, "ChipWhisperer CW1200", "cw1200", 9, (1, 62, 0)),
    "husky": (0xACE5, "ChipWhisperer Husky", "cwhusky", 10, (1, 5, 0)),
}
_READ_HEADERS, _READ_MEMORY, _WRITE_MEMORY = (0x10, 0x12), 0x12, 0x13
_FPGA_STATUS, _FPGA_PROGRAM, _VERSION, _UART_DATA, _UART_SETUP = 0x15, 0x16, 0x17, 0x1A, 0x1B
_HUSKY_PLL, _CW305_PLL = 0x29, 0x30
_ARM, _FORCE_TRIGGER = 0x08, 0x40
_SERIAL_PINS, _DRIVEN_LOW = b"\x02\x01", 0x80
_SYSTEM_HZ = 96_000_000
_ERROR_BITS = {"slow FIFO underflow": 0, "ADC clipped": 5, "segmenting error": 7}
_TOO_SOON_BIT = 9


class Bus:
    """In place of `usb1.USBContext`."""

    def __init__(self, *devices):
        self.devices = devices

    def __call__(self):
        return self

    def open(self):
        pass

    close = open

    def getDeviceIterator(self, skip_on_error):  # noqa: N802
        return iter(self.devices)


class Fpga:
    """A target's configuration logic."""

    def __init__(self, *, is_done=True, takes_bitstreams=True):
        self.is_done, self.takes_bitstreams, self.received = is_done, takes_bitstreams, b""

    def erase(self):
        self.is_done, self.received = False, b""

    def receive(self, data):
        self.received += data
        self.is_done = self.takes_bitstreams and b"\xaa\x99\x55\x66" in self.received


class _Device:
    """Its own handle too. The names are libusb's."""

    def __init__(self, number, name, version, serial_number):
        self.getVendorID, self.getProductID = lambda: 0x2B3E, lambda: number
        self.getProduct, self.getSerialNumber = lambda: name, lambda: serial_number
        self.version = version

    def open(self):
        return self

    def claimInterface(self, number):  # noqa: N802
        pass

    def controlWrite(self, kind, request, value, index, data, timeout):  # noqa: N802
        self.obey(request, value, bytes(data))

    def controlRead(self, kind, request, value, index, size, timeout):  # noqa: N802
        answer = self.version if request == _VERSION else self.answer(request, value, size)
        return bytearray(bytes(size) if answer is None else answer)


class Cw305(_Device):
    def __init__(self, fpga):
        super().__init__(0xC305, "ChipWhisperer CW305", (0, 53, 0), "305")
        self.fpga = fpga

    def obey(self, request, value, data):
        if (request, value) == (_FPGA_PROGRAM, 0xA1):
            self.fpga.erase()

    def answer(self, request, value, size):
        return {_FPGA_STATUS: (self.fpga.is_done, 1, 0, 0), _CW305_PLL: (2, 0)}.get(request)

    def bulkWrite(self, endpoint, data, timeout):  # noqa: N802
        self.fpga.receive(bytes(data))


class Scope(_Device):
    """`broken` names what does not work: the wires `hs2`, `io1` to `io4` and `probe`, the target's
    `power`, the scope's `pll`, and the line `done`."""

    def __init__(self, model, machine, fpga=None, *, broken=(), divider=1, serial_number="1"):
        number, name, folder, hardware, version = _SCOPES[model]
        super().__init__(number, name, version, serial_number)
        self.model, self.machine, self.fpga, self.broken = model, machine, fpga or Fpga(), broken
        self.board = VirtualScope(machine, model, Analogue(2, 0, (0,)), FaultInjector({}), divider)
        self.uart = self.board._get_usart()
        self.clocks, self.clocks_while_programming = [0], set()
        """Each frequency that HS2 had in turn, and those that it had with a bitstream under way."""
        defines = (FIRMWARE / folder / "registers.v").read_text()
        found = re.findall(r"`define\s+(\w+)\s+(?:\d*'d)?(\d+)\b(?!')", defines)
        self._addresses = {name: int(address) for name, address in found}
        self._memory, self._pll, self._pll_address, self._header = {}, {}, 0, None
        self._codes, self._errors, self._is_armed, self._has_samples = (), 0, False, False
        self._is_programming = self._is_in_reset = False
        most, in_segments = self.board.adc.oa
        for register, value in {
            "VERSION_ADDR": hardware << 11 | 1,
            "SYSTEMCLK_ADDR": _SYSTEM_HZ,
            "ADCFREQ_ADDR": 2_577_000,
            "SAMPLES_ADDR": most + 173,
            "MAX_SAMPLES_ADDR": most,
            "MAX_SEGMENT_SAMPLES_ADDR": in_segments,
            "SAD_REF_SAMPLES": 192,
            "SAD_BITS_PER_SAMPLE": 8,
            "SAD_COUNTER_WIDTH": 7,
            "SAD_VERSION": 0x0C81,
        }.items():
            self._memory[self._addresses.get(register)] = value.to_bytes(4, "little")

    def obey(self, request, value, data):
        if request in (*_READ_HEADERS, _WRITE_MEMORY):
            size, address = self._header = struct.unpack_from("<II", data)
            if request == _WRITE_MEMORY:
                self._write(address, data[8 : 8 + size])
        elif request == _HUSKY_PLL:
            self._pll_address = data[1]
            if data[0]:
                self._pll[data[1]] = data[3] | data[4] << 8
            self._note_clock()
        elif (request, value) == (_UART_SETUP, 0x10):
            self.uart.init(struct.unpack_from("<I", data)[0])
        elif request == _UART_DATA and self._runs() and self._passes("io2"):
            self.board.clock.clkgen_freq = self.clocks[-1]
            self.uart.write(data)
        elif request == _FPGA_PROGRAM:
            self._is_programming = value == 0xB1

    def answer(self, request, value, size):
        if request == _READ_MEMORY:
            return self._read(*self._header)
        if request == _HUSKY_PLL:
            is_locked = self._pll_address == 7 and "pll" not in self.broken
            return struct.pack("<BH", 2, self._pll.get(self._pll_address, 0) | is_locked << 11)
        if (request, value) == (_UART_SETUP, 0x14) and self._runs() and self._passes("io1"):
            return self.uart.inWaiting(), 0, 0, 0
        if request == _UART_DATA:
            return self.uart.read(size)
        return (1, 1, 0, 0) if request == _FPGA_STATUS else None

    def bulkRead(self, endpoint, size, timeout):  # noqa: N802
        if timeout < 1:  # the library's flush
            raise usb1.USBErrorTimeout
        return self._read(*self._header)

    def bulkWrite(self, endpoint, data, timeout):  # noqa: N802
        if self._is_programming and self._bytes("CW_IOROUTE_ADDR", 8)[5] & 1:
            self.clocks_while_programming.add(self.clocks[-1])
            self.fpga.receive(bytes(data))

    def _bytes(self, register, size):
        return self._memory.get(self._addresses.get(register), b"").ljust(size, b"\0")[:size]

    def _number(self, register, size=4):
        return int.from_bytes(self._bytes(register, size), "little")

    def _runs(self):
        return self.fpga.is_done and self.clocks[-1] and not {"hs2", "power"} & set(self.broken)

    def _passes(self, wire):
        return wire not in self.broken and self._bytes("CW_IOROUTE_ADDR", 2) == _SERIAL_PINS

    def _rates(self):
        """The target's clock, and the ADC's multiple of it."""
        if self.model != "husky":
            source, multiplier, divider = self._bytes("ADVCLOCK_ADDR", 3)
            return _SYSTEM_HZ * (multiplier + 1) / (divider + 1), 1 if source & 2 else 4
        loop, before, prescaler, target, adc = (self._pll.get(n, 0) for n in (29, 27, 30, 37, 49))
        oscillator = 12e6 / (before & 0xFF or 0.5) * (loop & 0x3FFF) * (4 + (loop >> 14))
        target, adc = target & 0x3FFF, adc & 0x3FFF
        return (
            (oscillator / (4 + prescaler % 4) / target, target // adc) if target * adc else (0, 0)
        )

    def _note_clock(self):
        is_on = self._number("CW_EXTCLK_ADDR", 1) >> 5 & 3 == 2
        if (hertz := round(self._rates()[0]) if is_on else 0) != self.clocks[-1]:
            self.clocks.append(hertz)

    def _write(self, address, data):
        before, at = self._memory.get(address, b"\0"), self._addresses
        self._memory[address] = data + before[len(data) :]
        if address in (at["CW_EXTCLK_ADDR"], at["ADVCLOCK_ADDR"]):
            self._note_clock()
        elif address == at["CW_IOROUTE_ADDR"]:
            self._drive_pins()
        elif address == at.get("FIFO_STAT"):
            self._errors = self.board.adc.errors = 0
        elif address == at["SETTINGS_ADDR"] and data[0] & ~before[0] & _ARM:
            self._arm()
        elif address == at["SETTINGS_ADDR"] and data[0] & _FORCE_TRIGGER:
            self._has_samples = True

    def _drive_pins(self):
        routes = self._bytes("CW_IOROUTE_ADDR", 8)
        nrst, pdic = (routes[6] >> shift & 3 == 1 for shift in (0, 4))
        is_held = routes[2] == _DRIVEN_LOW and "io3" not in self.broken
        if (is_held := is_held or nrst) != self._is_in_reset:
            self._is_in_reset = is_held
            self.machine.hold_in_reset(is_held)
        if pdic:
            self.fpga.erase()

    def _arm(self):
        board, adc, gain = self.board, self.board.adc, self._number("GAIN_ADDR", 1)
        adc.offset, adc.samples = self._number("OFFSET_ADDR"), self._number("SAMPLES_ADDR")
        board.clock.adc_mul = self._rates()[1]
        board.clock.adc_src = f"clkgen_x{board.clock.adc_mul}"
        if self.model == "husky":
            adc.segments = self._number("NUM_SEGMENTS", 2)
            board.gain.db = 50 * gain / 109 + (15 if self._number("CW_VMAG_CTRL", 1) else -15)
        else:
            board.gain.db = 165 * gain / 256 + (
                5.5 if self._number("SETTINGS_ADDR", 1) & 2 else -6.5
            )
        board.arm()
        self._is_armed, self._has_samples = True, False

    def _sample(self):
        board, self._is_armed = self.board, False
        is_on_rising_io4 = (
            self._number("CW_TRIGSRC_ADDR", 1) & 0x3F,
            self._number("SETTINGS_ADDR", 1) & 0x24,
        ) == (0x20, 0x24)
        self._has_samples = not board.capture() and is_on_rising_io4 and "io4" not in self.broken
        self._codes = board.get_last_trace(as_int=True).astype(np.uint32)
        if "probe" in self.broken:
            middle = 2048 if self.model == "husky" else 512
            noise = board._random.integers(-3, 4, len(self._codes))
            self._codes = (middle + noise).astype(np.uint32)
        said = board.adc.errors or ""
        self._errors |= sum(1 << bit for name, bit in _ERROR_BITS.items() if name in said)
        # Of a device that pulses its trigger several times.
        last_rise = getattr(self.machine, "last_rise", 0) * board.clock.adc_mul
        self._errors |= (last_rise >= board.adc.offset + board.adc.samples) << _TOO_SOON_BIT

    def _packed(self):
        codes = np.pad(self._codes, (0, -len(self._codes) % 6))
        if self.model == "husky":  # two codes in three bytes
            words = (codes[::2] << 12 | codes[1::2]).astype(">u4")
            return words.view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()
        return (
            b"\xac" + (codes[::3] | codes[1::3] << 10 | codes[2::3] << 20).astype(">u4").tobytes()
        )

    def _levels(self):
        tx, rx, reset, trigger = self.machine.pins()
        if "power" in self.broken or not self.fpga.is_done:
            tx = trigger = 0
        elif not self._runs():  # without a clock, the reset after configuration never ends
            tx = trigger = 1
        tx, trigger = tx and "io1" not in self.broken, trigger and "io4" not in self.broken
        is_done = self.fpga.is_done and "done" not in self.broken
        return tx | rx << 1 | reset << 2 | trigger << 3 | is_done << 7

    def _read(self, size, address):
        at = self._addresses
        if address == at["STATUS_ADDR"] and self._is_armed:
            self._sample()
        live = {
            "STATUS_ADDR": lambda: 2 if self._has_samples else 1,
            "RECONFIG_REG": lambda: 0,
            "CAPTURE_DONE": lambda: int(self._has_samples),
            "FIFO_STAT": lambda: self._errors,
            "TRIGGER_DUR_ADDR": lambda: self.board.adc.trig_count,
            "CW_IOREAD_ADDR": self._levels,
        }
        data = self._memory.get(address, b"")
        for value in (value for name, value in live.items() if at.get(name) == address):
            data = value().to_bytes(4, "little")
        if address == at["ADCREAD_ADDR"]:
            data = self._packed()
        data = bytearray(data.ljust(size, b"\0")[:size])
        if address == at["ADVCLOCK_ADDR"]:  # present, locked and loaded
            data[0] = data[0] & 0x1F | (0x80 if "pll" in self.broken else 0xE0)
            data[3] |= 2
        return data


def some_bitstream(board, path):
    """The start of one that the library ships, which stands in for ours."""
    name = {
        "cw305": "cw305/AES_100t.bit",
        "cw305-a35": "cw305/AES_35t.bit",
        "cw312-a35": "xc7a35/AES_cw312t_a35.bit",
    }[board]
    path.write_bytes((FIRMWARE / name).read_bytes()[:4096])
    return path
