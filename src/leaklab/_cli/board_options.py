"""The options that set up a board, for every command that captures."""

import re
from typing import Annotated, Any

import typer

from leaklab._board_options import BoardOptions
from leaklab._cli.help import BOARD
from leaklab._cli.option_groups import OptionGroup
from leaklab._cli.options import count, option


def _option(flag: str, placeholder: str, text: str, default: str | bool = True) -> Any:
    return option(flag, placeholder, text, BOARD, default)


def _parse_fault(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"\s*([\w-]+)\s*=\s*([0-9]{1,9})\s*", text)
    if not found:
        raise typer.BadParameter(f"Write it like bad-crc=7, not '{text}'.")
    return found[1], int(found[2])


BOARD_NAMES = "cw305, cw305-a35, cw312-a35, virtual or simpleserial."

_BITSTREAM = (
    "Program the FPGA with this. 'stock': it runs NewAE's bitstream and the firmware already."
)
_CONTROL = "With the masks off, a leak must show within so many. 0 skips that."
_FAULT = "Virtual board: inject a fault into every Nth capture. Repeatable."


def _board_options(
    bitstream: Annotated[str | None, _option("--bitstream", "FILE|DIR|stock", _BITSTREAM)] = None,
    serial_number: Annotated[
        str | None, _option("--serial-number", "TEXT", "Which scope, of several.")
    ] = None,
    protocol: Annotated[
        str | None, _option("--protocol", "2.1|1.1", "The version of SimpleSerial.", "2.1")
    ] = None,
    clock: Annotated[float | None, _option("--clock", "MHZ", "The core's clock.", "7.37")] = None,
    gain: Annotated[
        float | None, _option("--gain", "DB", "The scope's gain.", "found from a few traces")
    ] = None,
    samples_per_cycle: Annotated[
        int | None,
        _option("--samples-per-cycle", "4|1", "The sampling rate.", "4 if the kernel then fits"),
    ] = None,
    delay: Annotated[
        int, _option("--delay", "SAMPLES", "Start each trace so much later.")
    ] = BoardOptions.delay,
    batch: Annotated[
        int | None, _option("--batch", "N", "Traces per transfer, on a Husky.", "all that fit")
    ] = None,
    retries: Annotated[
        int, _option("--retries", "N", "Further attempts at a failed trace.")
    ] = BoardOptions.retries,
    control_traces: Annotated[
        int, option("--control-traces", "COUNT", _CONTROL, BOARD, parser=count)
    ] = BoardOptions.control_traces,
    scope: Annotated[
        str | None, _option("--scope", "NAME", "Virtual board: husky, pro or lite.", "husky")
    ] = None,
    jitter: Annotated[
        float | None, _option("--jitter", "CYCLES", "Virtual board: its jitter.", "0.02")
    ] = None,
    faults: Annotated[
        list[Any] | None, option("--fault", "NAME=N", _FAULT, BOARD, parser=_parse_fault)
    ] = None,
) -> BoardOptions:
    return BoardOptions(
        bitstream=bitstream,
        serial_number=serial_number,
        protocol=protocol,
        clock=clock,
        gain=gain,
        samples_per_cycle=samples_per_cycle,
        delay=delay,
        batch=batch,
        retries=retries,
        control_traces=control_traces,
        scope=scope,
        jitter=jitter,
        faults=dict(faults or ()),
    )


BOARD_SETUP = OptionGroup(_board_options)
