"""Any SimpleSerial device, from a description of its commands."""

import itertools
import time
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from leaklab._cache import digest, package_path
from leaklab._errors import InputError, suggestion
from leaklab._toml import Table, about, read_table
from leaklab.capture.jobs import Job, Response
from leaklab.capture.link import PROTOCOLS, Command, Link
from leaklab.capture.scope import Scope
from leaklab.kernels.manifest.catalogue import find_kernel
from leaklab.kernels.manifest.kernel import Argument, Kernel, parse_hex

# As NewAE builds its firmware.
_BAUDS = {"2.1": 230_400, "1.1": 38_400}
_FRAME_BYTES = PROTOCOLS["2.1"].request_bytes
# What NewAE gives its slowest target, in reset and after it.
_RESET_SECONDS = _BOOT_SECONDS = 0.25

_Byte = Annotated[int, Field(ge=0, le=255)]


class _Value(Table):
    name: Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
    bytes: Annotated[int, Field(ge=1, le=_FRAME_BYTES)]


class _Input(_Value):
    command: str | _Byte
    subcommand: _Byte | None = None
    value: str | None = None


class _Description(Table):
    name: str
    description: str = ""
    protocol: Literal["2.1", "1.1"] = "2.1"
    baud: Annotated[int, Field(ge=300, le=10_000_000)] | None = None
    clock: Annotated[float, Field(gt=0, le=200)] = 7.3728
    ack: bool = True
    reset: bool | Literal["nrst", "pdic"] = True
    seconds: Annotated[float, Field(ge=0, le=60)] = 1.0
    reference: str | None = None
    inputs: Annotated[list[_Input], Field(min_length=1)]
    outputs: list[_Value] = []  # noqa: RUF012 (pydantic copies it)


class Device:
    """A `Driver`. Its `kernel` has the inputs and outputs, each in one share, and no code."""

    most_traces, if_silent = 1, None

    def __init__(self, name: str | PathLike[str], protocol: str | None) -> None:
        path = _find(name)
        self._described = described = read_table(path, _Description)
        self.protocol = protocol or described.protocol
        self.clock_hz = described.clock * 1e6
        self.sha256 = digest([described.model_dump_json()])
        with about(path):
            self.kernel = _kernel(described, path)
            self._commands = self._group_inputs()
        self._sent: set[int] = set()
        self._has_answered = True

    def hold(self, values: dict[str, bytes]) -> None:
        self.kernel = self.kernel.holding(values)

    def baud(self, clock_hz: float) -> int:
        """Its UART runs from the scope's clock, so the rate follows that."""
        return round((self._described.baud or _BAUDS[self.protocol]) * clock_hz / self.clock_hz)

    def start(self, scope: Scope, link: Link, clock_hz: float) -> None:
        if pins := self._reset_pins():
            scope.pulse_low(*pins, seconds=_RESET_SECONDS)
            time.sleep(_BOOT_SECONDS)
        link.resynchronise()
        self._sent.clear()
        self._has_answered = False

    def _reset_pins(self) -> tuple[str, ...]:
        """An XMEGA's reset is PDIC. That pin erases a CW312T's FPGA, so it is the last resort."""
        reset = self._described.reset
        if reset is True:
            return ("nrst",) if self._has_answered else ("nrst", "pdic")
        return (reset,) if reset else ()

    def load(self, link: Link, job: Job) -> Callable[[], Response]:
        described, stream, requests = self._described, job.inputs[0].tobytes(), []
        held = {argument.name for argument in self.kernel.inputs if argument.held is not None}
        for command, inputs in self._commands:
            size = sum(value.bytes for value in inputs)
            requests.append((command, stream[:size], all(value.name in held for value in inputs)))
            stream = stream[size:]
        # A held input is sent once. Any other is sent even if unchanged: that would tell the class.
        for number, (command, data, is_held) in enumerate(requests[:-1]):
            if not (is_held and number in self._sent):
                link.exchange(command, data, seconds=described.seconds, ack=described.ack)
                self._sent.add(number)

        def run() -> Response:
            (command, data, _), size = requests[-1], sum(value.bytes for value in described.outputs)
            reply = link.exchange(command, data, size, described.seconds, ack=described.ack)
            self._has_answered = True
            return Response(np.frombuffer(reply, np.uint8)[None], None)

        return run

    def _group_inputs(self) -> list[tuple[Command, list[_Input]]]:
        groups = itertools.groupby(self._described.inputs, self._command_of)
        commands = [(command, list(inputs)) for command, inputs in groups]
        frames: list[Sequence[_Value]] = [inputs for _, inputs in commands]
        for values in (*frames, self._described.outputs):
            if sum(value.bytes for value in values) > _FRAME_BYTES:
                names = " and ".join(value.name for value in values)
                raise ValueError(f"{names} do not fit one frame of {_FRAME_BYTES} bytes.")
        if not (self._described.outputs or self._described.ack):
            raise ValueError("with no outputs and no ack, nothing shows that the device ran.")
        return commands

    def _command_of(self, value: _Input) -> Command:
        if isinstance(value.command, str) and not (
            len(value.command) == 1 and value.command.isascii()
        ):
            raise ValueError(f"the command of '{value.name}' must be one letter, or a number.")
        if isinstance(value.command, str) and value.subcommand is None:
            return value.command
        if self.protocol != "2.1":
            raise ValueError(f"version 1.1 takes a letter and no subcommand for '{value.name}'.")
        number = ord(value.command) if isinstance(value.command, str) else value.command
        return number, value.subcommand or 0


def _find(name: str | PathLike[str]) -> Path:
    built_in = {path.stem: path for path in package_path("capture", "devices").glob("*.toml")}
    if str(name) in built_in:
        return built_in[str(name)]
    if not Path(name).is_file():
        raise InputError(
            f"'{name}' is no description of a device.{suggestion(str(name), built_in)} Give a TOML "
            f"file, or one of: {', '.join(built_in)}."
        )
    return Path(name)


def _kernel(described: _Description, path: Path) -> Kernel:
    def held(value: _Input) -> bytes | None:
        what = f"{path}: the value of '{value.name}'"
        return None if value.value is None else parse_hex(value.value, value.bytes, what)

    arguments = (
        *(
            Argument(value.name, "secret", value.bytes, held=held(value))
            for value in described.inputs
        ),
        *(Argument(value.name, "output", value.bytes) for value in described.outputs),
    )
    if len({argument.name for argument in arguments}) < len(arguments):
        raise ValueError("two inputs or outputs have the same name.")
    reference = described.reference
    if reference is not None and ":" not in reference:  # that of a built-in kernel
        lender = find_kernel(reference)
        reference = lender.reference and str(lender.folder.absolute() / lender.reference)
    return Kernel(
        name=described.name,
        description=described.description,
        manifest=path,
        entry="",
        shares=1,
        supported_shares=(1,),
        arguments=arguments,
        reference=reference,
        max_cycles=0,
        stack_bytes=0,
    )
