"""The boards, and what a bitstream on them offers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from leaklab._errors import unknown_name
from leaklab.core.configs import Core

VIRTUAL = "virtual"
SIMPLESERIAL = "simpleserial"
STOCK = "stock"


@dataclass(frozen=True)
class Fpga:
    name: str
    description: str
    device: str
    """With its package, as a bitstream's header names it."""
    pins: Mapping[str, str]
    """By port of `leaklab_fpga`."""
    luts: int
    flip_flops: int
    block_rams: int
    dsps: int
    has_usb: bool = False
    """It is programmed through its own port, and not through the scope."""
    has_stock_bitstream: bool = True

    def stem(self, core: Core) -> str:
        return f"{self.name}-{core.label}"


_CW305_PINS = {"clk_i": "N14", "tx_o": "P16", "rx_i": "R16", "rst_ni": "T15", "trigger_o": "T14"}
_CW305 = Fpga(
    "cw305",
    "CW305 with the Artix-7 100T",
    "7a100tftg256",
    _CW305_PINS,
    luts=63_400,
    flip_flops=126_800,
    block_rams=135,
    dsps=240,
    has_usb=True,
)
_CW312_A35 = Fpga(
    "cw312-a35",
    "CW312T-A35",
    "7a35tcsg324",
    {"clk_i": "D15", "tx_o": "V10", "rx_i": "V11", "rst_ni": "V12", "trigger_o": "V14"},
    luts=20_800,
    flip_flops=41_600,
    block_rams=50,
    dsps=90,
)
_CW305_A35 = replace(
    _CW312_A35,
    name="cw305-a35",
    description="CW305 with the Artix-7 35T",
    device="7a35tftg256",
    pins=_CW305_PINS,
    has_usb=True,
    has_stock_bitstream=False,
)

FPGAS = {fpga.name: fpga for fpga in (_CW305, _CW305_A35, _CW312_A35)}
BOARDS = (*FPGAS, VIRTUAL, SIMPLESERIAL)


@dataclass(frozen=True)
class System:
    """A design on a board, as the host and the firmware see it."""

    name: str
    ram_bytes: int
    protocol: str
    """The version of SimpleSerial, unless the user chooses."""
    clock_hz: float
    """The core's, likewise."""
    bit_cycles: int
    """The UART's divisor, so the baud rate follows the clock."""
    has_boot_loader: bool = True
    clock_divider: int = 1
    """The scope's clock is so many times the core's."""


FASTEST_CLOCK_HZ = 20e6
"""What Vivado is asked to meet."""

OURS = System("leaklab", 128 << 10, "2.1", 7_372_800, bit_cycles=32)
DEMO_SYSTEM = System(STOCK, 64 << 10, "1.1", 50e6, 434, has_boot_loader=False, clock_divider=2)
# Every cycle is simulated, so its UART is as fast as the firmware can read.
SIMULATED = System(VIRTUAL, OURS.ram_bytes, OURS.protocol, OURS.clock_hz, bit_cycles=4)


def find_fpga(name: str) -> Fpga:
    if name not in FPGAS:
        raise unknown_name("FPGA board", name, FPGAS)
    return FPGAS[name]
