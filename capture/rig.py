"""From a board's name and options to a bench. All is checked before the board is touched."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from leaklab._board_options import BoardOptions
from leaklab._errors import InputError, unknown_name
from leaklab.capture import boards, library
from leaklab.capture.bench import LOST, Bench
from leaklab.capture.boards import FPGAS, SIMPLESERIAL, STOCK, VIRTUAL, System
from leaklab.capture.calibration import WindowRequest
from leaklab.capture.device import Device
from leaklab.capture.firmware import build_firmware
from leaklab.capture.firmware_driver import FirmwareDriver
from leaklab.capture.jobs import Driver
from leaklab.capture.link import PROTOCOLS
from leaklab.capture.virtual.fault_injector import FaultInjector
from leaklab.capture.virtual.machine import Machine
from leaklab.capture.virtual.scope import Analogue, VirtualScope
from leaklab.core.configs import BASE, Core
from leaklab.kernels.builds import Build
from leaklab.kernels.compile.compiler import compile_kernel
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.layout import Layout, lay_out
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.sim.building import build_image, execute
from leaklab.sim.models import datapath
from leaklab.sim.probes import LeakageModel
from leaklab.sim.source import example_inputs

VIRTUAL_NOISE, _VIRTUAL_JITTER = 2.0, 0.02

_MULTIPLIERS = (4, 1)
# A Lite's and a Pro's clock managers lock from 5 MHz on.
_SLOWEST_MHZ, _FASTEST_DEVICE_MHZ = 5, 100
_MOST_CYCLES = 10**7


@dataclass(frozen=True)
class Rig:
    board: str
    setup: BoardOptions
    kernel: Kernel
    layout: Layout
    driver: Driver
    request: WindowRequest
    clock_hz: float
    identity: dict[str, Any]
    """What the traces come from. A set is resumed only if none of it has changed."""
    clock_divider: int = 1
    bitstream: Path | None = None
    image: Image | None = None
    model: LeakageModel | None = None

    @contextmanager
    def connected(self, noise_seed: tuple[int, ...]) -> Iterator[Bench]:
        with self.opened(noise_seed) as bench:
            self.program(bench)
            yield bench

    def program(self, bench: Bench) -> None:
        if self.bitstream:
            bench.doubt = library.program(FPGAS[self.board], bench.device, self.bitstream)

    @contextmanager
    def opened(self, noise_seed: tuple[int, ...]) -> Iterator[Bench]:
        setup = self.setup
        if self.board == VIRTUAL:
            assert self.image and self.model
            machine = virtual_machine(self.image.core, self.model)
            analogue = Analogue(self.model.noise, self.identity["jitter"], noise_seed)
            device = VirtualScope(
                machine, setup.scope or "husky", analogue, FaultInjector(setup.faults)
            )
        else:
            device = library.open_scope(setup.serial_number)
        try:
            yield Bench(device, self.driver, self.clock_hz, self.clock_divider, setup.retries)
        finally:
            with suppress(library.BoardLostError), library.usb_errors(LOST):
                device.dis()


def protocol_named(name: str) -> str:
    """Also takes v2 and v1.1."""
    version = str(name).lower().removeprefix("v")
    if (version := version if "." in version else f"{version}.1") not in PROTOCOLS:
        raise unknown_name("protocol", name, PROTOCOLS)
    return version


def require_stock_core(build: Build, kernel: Kernel) -> None:
    if kernel.isa.compute:
        raise InputError(
            f"The stock bitstream has no compute extension, so it cannot run --ext {kernel.ext}. "
            "Make the lab's own with `leaklab bitstream`."
        )
    if build.core is not BASE:
        raise InputError(
            f"The stock bitstream has no sec.* instructions, so it cannot run {build.name}. Use "
            "plain or flush, or make the lab's own with `leaklab bitstream`."
        )


def kernel_rig(
    kernel: Kernel,
    build: Build,
    board: str,
    setup: BoardOptions,
    model: LeakageModel,
    cycles: range | None = None,
) -> Rig:
    system = boards.SIMULATED if board == VIRTUAL else boards.OURS
    if setup.bitstream == STOCK:
        require_stock_core(build, kernel)
        system = boards.DEMO_SYSTEM
    clock_hz, rates = _clock(setup, system), _rates(setup, system.clock_divider)
    core = build.core.computing(kernel.isa.compute)
    part, (bitstream, bitstream_sha256) = _cycle_range(cycles), _bitstream(board, setup, core)
    library.chipwhisperer()

    image = build_image(compile_kernel(kernel), build, "sliced")
    firmware = build_firmware(image, system, setup.protocol or system.protocol)
    triggered = execute(image, "sliced", example_inputs(image)).timeline.triggered()
    tested = image.tested_cycles(triggered)
    request = WindowRequest(
        rates, part, setup.delay, len(triggered), tested, must_match=system.has_boot_loader
    )
    identity: dict[str, Any] = {
        "build": build.name,
        "core": image.core.name,
        **({"ext": core.ext} if core.ext else {}),
        "elf_sha256": image.sha256,
        "firmware_sha256": firmware.sha256,
        "bitstream": bitstream_sha256,
    }
    if board == VIRTUAL:
        identity |= {
            "model": model.name,
            "weights": model.named_weights,
            "noise": model.noise,
            "jitter": _VIRTUAL_JITTER if setup.jitter is None else setup.jitter,
        }
    driver = FirmwareDriver(firmware, image, system)
    return Rig(
        *(board, setup, kernel, firmware.layout, driver, request, clock_hz, identity),
        *(system.clock_divider, bitstream, image, model),
    )


def device_rig(
    name: str | PathLike[str],
    inputs: Mapping[str, bytes | str] | None,
    setup: BoardOptions,
    cycles: range | None,
) -> Rig:
    device = Device(name, setup.protocol)
    device.hold(device.kernel.parse_inputs(inputs or {}))
    request = WindowRequest(_rates(setup, 1), _cycle_range(cycles), setup.delay)
    clock_hz = device.clock_hz if setup.clock is None else _hertz(setup.clock, _FASTEST_DEVICE_MHZ)
    kernel, identity = device.kernel, {"description_sha256": device.sha256}
    return Rig(SIMPLESERIAL, setup, kernel, lay_out(kernel), device, request, clock_hz, identity)


def virtual_machine(core: Core, model: LeakageModel) -> Machine:
    """One build has the probes of all the usual models, and weights choose among them."""
    memory_word, *chosen = model.probes(core)
    probes = list(dict.fromkeys([*datapath.MODEL.signals(core), *chosen]))
    weights = dict(zip([memory_word, *chosen], model.probe_weights(core).tolist(), strict=True))
    return Machine(
        core,
        [probe.expression for probe in probes],
        [weights.get(probe, 0) for probe in (memory_word, *probes)],
        boards.SIMULATED.bit_cycles,
    )


def _clock(setup: BoardOptions, system: System) -> float:
    if setup.clock is not None and not system.has_boot_loader:
        raise InputError("The stock bitstream runs at 50 MHz only. Leave out --clock.")
    fastest = boards.FASTEST_CLOCK_HZ / 1e6
    return system.clock_hz if setup.clock is None else _hertz(setup.clock, fastest)


def _hertz(megahertz: float, fastest: float) -> float:
    if not _SLOWEST_MHZ <= megahertz <= fastest:
        raise InputError(
            f"--clock must be from {_SLOWEST_MHZ} to {fastest:g} MHz, not {megahertz}."
        )
    return megahertz * 1e6


def _rates(setup: BoardOptions, clock_divider: int) -> tuple[int, ...]:
    """No ADC keeps up with four times the stock bitstream's clock."""
    rates = _MULTIPLIERS if clock_divider == 1 else (clock_divider,)
    if setup.samples_per_cycle is None:
        return rates
    if setup.samples_per_cycle not in rates:
        raise InputError(f"--samples-per-cycle must be {' or '.join(map(str, rates))} here.")
    return (int(setup.samples_per_cycle),)


def _cycle_range(cycles: range | None) -> tuple[int, int | None] | None:
    """No scope holds a stop beyond the limit, so that stands for the kernel's end."""
    if cycles is None:
        return None
    return cycles.start, cycles.stop if cycles.stop <= _MOST_CYCLES else None


def _bitstream(board: str, setup: BoardOptions, core: Core) -> tuple[Path | None, str | None]:
    """The file to program, and what identifies it."""
    if setup.bitstream is None or setup.bitstream == STOCK:
        return None, None if setup.bitstream is None else STOCK
    path, fpga = Path(setup.bitstream), FPGAS[board]
    if path.is_dir():
        path /= f"{fpga.stem(core)}.bit"
    return path, hashlib.sha256(library.read_bitstream(path, fpga)).hexdigest()
