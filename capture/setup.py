"""Checks a board's options, before anything is built or touched."""

from dataclasses import replace

from leaklab._board_options import BoardOptions
from leaklab._errors import InputError, unknown_name
from leaklab._options import whole_number
from leaklab.capture.boards import BOARDS, FPGAS, STOCK, VIRTUAL
from leaklab.capture.firmware import MOST_JOB_TRACES
from leaklab.capture.rig import protocol_named
from leaklab.capture.virtual.fault_injector import FaultInjector
from leaklab.capture.virtual.scope import SCOPES
from leaklab.core.signals import Group
from leaklab.sim.probes import LeakageModel


def checked_setup(board: str, setup: BoardOptions | None, model: LeakageModel) -> BoardOptions:
    setup = setup or BoardOptions()
    if board not in BOARDS:
        raise unknown_name("board", board, BOARDS)
    misplaced = {
        "--bitstream": setup.bitstream is not None and board not in FPGAS,
        "--serial-number": setup.serial_number is not None and board == VIRTUAL,
        "--scope": setup.scope is not None and board != VIRTUAL,
        "--jitter": setup.jitter is not None and board != VIRTUAL,
        "--fault": bool(setup.faults) and board != VIRTUAL,
        "--noise": bool(model.noise) and board != VIRTUAL,
    }
    for flag in (flag for flag, is_wrong in misplaced.items() if is_wrong):
        raise InputError(f"{flag} does not apply to --board {board}. Leave it out.")
    if setup.bitstream == STOCK and not FPGAS[board].has_stock_bitstream:
        raise InputError(
            f"NewAE has no Ibex bitstream for the {FPGAS[board].description}. Make the lab's own "
            f"with `leaklab bitstream --board {board}`."
        )
    if board == VIRTUAL and Group.LOGIC in model.groups:
        raise InputError("The virtual board runs RTL, which has no gates. Choose another --model.")
    if setup.scope is not None and setup.scope not in SCOPES:
        raise unknown_name("scope", setup.scope, SCOPES)
    if setup.jitter is not None and not 0 <= setup.jitter <= 10:
        raise InputError(f"--jitter must be from 0 to 10 cycles, not {setup.jitter}.")
    FaultInjector(setup.faults)
    whole = whole_number
    return replace(
        setup,
        protocol=setup.protocol and protocol_named(setup.protocol),
        delay=whole("--delay", setup.delay, 0, 1000),
        batch=None if setup.batch is None else whole("--batch", setup.batch, 1, MOST_JOB_TRACES),
        retries=whole("--retries", setup.retries, 0, 1000),
        control_traces=whole("--control-traces", setup.control_traces, 0, 10**7),
    )
