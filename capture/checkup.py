"""`doctor --board`: tries each link from the USB cable to a leak, and stops at the first broken."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from leaklab import _progress
from leaklab._batch import split
from leaklab._board_options import BoardOptions
from leaklab._errors import InputError, LeaklabError, ToolError
from leaklab._results.installation import BoardStep
from leaklab.capture import boot, calibration, library
from leaklab.capture.bench import LOST
from leaklab.capture.board_inputs import BoardInputs
from leaklab.capture.boards import SIMPLESERIAL, STOCK, VIRTUAL
from leaklab.capture.failures import REMEDIES, AttemptError, FailureKind
from leaklab.capture.jobs import Bytes, Job
from leaklab.capture.rig import VIRTUAL_NOISE, Rig, device_rig, kernel_rig
from leaklab.capture.running_test import masks_off_control
from leaklab.capture.setup import checked_setup
from leaklab.capture.window import TAIL_SAMPLES
from leaklab.core.configs import Core
from leaklab.kernels.builds import BUILDS, PLAIN, find_build
from leaklab.kernels.manifest.reference import load_reference
from leaklab.kernels.manifest.selection import KernelName, held_kernel
from leaklab.sim.designs import design_for
from leaklab.sim.models import overwrite

_ATTEMPTS = 2  # the second resets a device in another way
_STRAY_FAILURES = 2
_SIGMAS = 6
_MEASUREMENT_CABLE = "Check the cable from the target's shunt to the scope's measurement input."

_KERNEL, _DEVICE = "gadget-and", "simpleserial-aes"

RigFor = Callable[[Core | None], Rig]
"""For the core that the FPGA turns out to hold, or at first for None."""


def check_board(
    board: str,
    kernel: KernelName | None,
    build: str | None,
    ext: str | None,
    options: BoardOptions | None,
) -> Iterator[BoardStep]:
    """Raises an InputError only before it has touched the board."""
    model = replace(overwrite.MODEL, noise=VIRTUAL_NOISE if board == VIRTUAL else 0.0)
    setup = checked_setup(board, options, model)
    if board == SIMPLESERIAL and (build or ext):
        raise InputError("A device runs its own firmware. Leave out --build and --ext.")

    def rig_for(core: Core | None) -> Rig:
        if board == SIMPLESERIAL:
            return device_rig(kernel or _DEVICE, None, setup, None)
        fitting = next((known for known in BUILDS.values() if known.core == core), PLAIN)
        chosen = find_build(build) if build else fitting
        return kernel_rig(
            held_kernel(kernel or _KERNEL, None, None, ext), chosen, board, setup, model
        )

    try:
        version, rig = library.chipwhisperer().__version__, rig_for(None)
    except ToolError as error:
        yield BoardStep(name="software", ok=False, finding=str(error))
        return
    yield BoardStep(name="software", ok=True, finding=f"chipwhisperer {version}")
    with ExitStack() as connection:
        checkup = _Checkup(rig, rig_for, connection)
        for name, step in checkup.steps():
            try:
                with _progress.task(f"Checking the {name}"), library.usb_errors(LOST):
                    finding = step()
                checkup.require_steady()
            except (LeaklabError, AttemptError) as error:
                yield BoardStep(name=name, ok=False, finding=_explained(error))
                return
            yield BoardStep(name=name, ok=True, finding=finding)


class _Checkup:
    """Each step returns what it found, or raises what is wrong."""

    def __init__(self, rig: Rig, rig_for: RigFor, connection: ExitStack) -> None:
        self._rig, self._rig_for, self._connection = rig, rig_for, connection
        self._has_boot_loader = rig.image is not None and rig.setup.bitstream != STOCK
        self._failure: LeaklabError | AttemptError | None = None

    def steps(self) -> Iterator[tuple[str, Callable[[], str]]]:
        yield "connection", self._connect
        if self._rig.bitstream:
            yield "programming", self._program
        yield "clock", self._clock
        yield "power", self._power
        yield "UART", self._uart
        yield "result", self._result
        if self._has_boot_loader:
            yield "reset", self._reset
        yield "trigger", self._trigger
        yield "signal", self._signal

    def require_steady(self) -> None:
        """Retries hide a loose wire, until a long capture runs out of them."""
        failures = self._bench.failures
        if failures.total() > _STRAY_FAILURES:
            kind = FailureKind(failures.most_common(1)[0][0])
            what = f"it works only now and then: {failures.total()} attempts failed ({kind})"
            raise AttemptError(kind, what)

    def _connect(self) -> str:
        self._bench = self._connection.enter_context(self._rig.opened((0,)))
        return f"{self._bench.scope.model.name} scope {self._bench.scope.serial_number}"

    def _program(self) -> str:
        bench = self._bench
        self._rig.program(bench)
        if bench.doubt:
            self._wake()
            if self._is_silent:
                raise LeaklabError(bench.doubt)
        return str(self._rig.bitstream)

    def _clock(self) -> str:
        """The pins only explain a silence, so that they raise no alarm on a board that works."""
        self._wake()
        if self._is_silent and self._has_boot_loader and all(self._bench.scope.levels()):
            raise LeaklabError(
                "The target stays in reset, so the scope's clock does not reach it. Check HS2 on "
                "the 20-pin cable, the base board's clock jumper, and that nothing holds IO3 low."
            )
        return f"{self._bench.clock_hz / 1e6:.2f} MHz on HS2"

    def _power(self) -> str:
        if self._is_silent and not self._bench.scope.levels().uart:
            raise LeaklabError(
                "IO1 is low, and an idle UART is high. Check the 20-pin cable, the target's power, "
                f"and that it has its {'bitstream' if self._rig.image else 'firmware'}."
            )
        return "the target drives IO1"

    def _uart(self) -> str:
        if self._is_silent and self._bench.driver.if_silent:
            raise LeaklabError(f"The target does not answer. {self._bench.driver.if_silent}")
        if self._is_silent:
            raise LeaklabError(
                f"The target does not answer at {self._bench.link.baud:,} baud. Check IO1 and IO2, "
                + (
                    "that IO3 reaches its reset, and that it has the lab's bitstream (--bitstream)."
                    if self._has_boot_loader
                    else "its clock and firmware, --protocol, and the description's 'baud'."
                )
            )
        if self._failure:
            raise self._failure
        core = f", from the {self._rig.identity['core']} core" if self._has_boot_loader else ""
        return f"SimpleSerial {self._rig.driver.protocol} at {self._bench.link.baud:,} baud{core}"

    def _result(self) -> str:
        for job in self._pilots()[:4]:
            if problem := job.check(self._run(job)):
                raise AttemptError(FailureKind.WRONG_RESULT, problem)
        kernel = self._rig.kernel
        return f"{kernel.name} {'computes rightly' if kernel.reference else 'runs'}"

    def _reset(self) -> str:
        try:
            self._greet()
        except AttemptError:
            raise LeaklabError("The target runs on when IO3 goes low. Check that wire.") from None
        return "IO3 restarts the target"

    def _trigger(self) -> str:
        if (delay := self._rig.request.delay) > TAIL_SAMPLES:  # the control would not notice
            raise LeaklabError(
                f"--delay {delay} is more than a scope lags, so traces miss the start of the "
                f"kernel and show the firmware after it. Give at most {TAIL_SAMPLES}."
            )
        self._window, _ = calibration.choose_window(self._bench, self._pilots(), self._rig.request)
        return f"{self._window.kernel_cycles:,} cycles on IO4"

    def _signal(self) -> str:
        bench, setup, window, pilots = self._bench, self._rig.setup, self._window, self._pilots()
        gain = calibration.choose_gain(bench, pilots, window) if setup.gain is None else setup.gain
        bench.set_gain(gain)
        captured = [bench.capture(job, window) for job in pilots]
        samples = np.concatenate([traces.samples for traces in captured]).astype(float)
        samples = samples[:, samples.min(axis=0) > 0]
        if clipped := sum(int(traces.clipped.sum()) for traces in captured):
            remedy = _MEASUREMENT_CABLE if setup.gain is None else "Lower --gain, or leave it out."
            raise LeaklabError(
                f"{clipped} of {len(samples)} traces are clipped at {gain:g} dB. {remedy}"
            )
        # Noise alone gives the mean trace about this variance.
        noise = samples.var(axis=0, ddof=1).mean() / len(samples)
        if samples.mean(axis=0).var() <= noise * (1 + _SIGMAS * math.sqrt(2 / samples.shape[1])):
            raise LeaklabError(f"At {gain:g} dB the traces are mere noise. {_MEASUREMENT_CABLE}")
        if self._rig.image is None or not setup.control_traces:
            return f"traces have a shape at {gain:g} dB; no leak was looked for"
        batch = calibration.choose_batch(bench, window, setup.batch)
        control = masks_off_control(bench, window, self._inputs(), batch, setup.control_traces)
        return f"at {gain:g} dB and with the masks off, a leak shows in {control.traces:,} traces"

    @property
    def _is_silent(self) -> bool:
        return isinstance(self._failure, AttemptError) and self._failure.kind is FailureKind.TIMEOUT

    def _wake(self) -> None:
        """Which step a failure belongs to is not known yet, so it is kept."""
        bench, rates = self._bench, self._rig.request.rates
        bench.set_clock(min(rates))
        for _ in range(_ATTEMPTS):
            try:
                if self._has_boot_loader:
                    self._rig = self._rig_for(self._greet())
                    bench.driver = self._rig.driver
                bench.driver.start(bench.scope, bench.link, bench.clock_hz)
                if self._rig.image is None:  # a device says nothing until it is given work
                    self._run(self._pilots()[0])
            except library.BoardLostError:
                raise
            except (LeaklabError, AttemptError) as error:
                self._failure = error
            else:
                self._failure = None
                return

    def _greet(self) -> Core:
        self._bench.scope.pulse_low("tio3")
        self._bench.link.resynchronise()
        return boot.greet(self._bench.link).core

    def _run(self, job: Job) -> Bytes:
        return self._bench.driver.load(self._bench.link, job)().outputs

    def _inputs(self) -> BoardInputs:
        kernel = self._rig.kernel
        design = design_for(kernel, 0, 0, fewest=0)
        return BoardInputs(design, self._rig.layout, load_reference(kernel), masked=True)

    def _pilots(self) -> list[Job]:
        return list(map(self._inputs().job, split(range(calibration.PILOT_TRACES), 1)))


def _explained(error: LeaklabError | AttemptError) -> str:
    if isinstance(error, LeaklabError):
        return str(error)
    return f"{str(error)[0].upper()}{str(error)[1:]}. {REMEDIES[error.kind]}"
