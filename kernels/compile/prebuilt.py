"""Fits the RAM and the harness around a program that stays where it was linked."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise

from leaklab._errors import InputError, suggestion
from leaklab.core.configs import RAM_BASE, Core
from leaklab.core.ram import BANK_BYTES, MOST_BANKS, banks_of
from leaklab.kernels.compile.elf import Program
from leaklab.kernels.compile.layout import Layout, lay_out
from leaklab.kernels.manifest.kernel import Kernel


def place_harness(kernel: Kernel, program: Program, core: Core) -> tuple[Layout, Core]:
    """The harness's layout, and the core with a memory map for both."""
    _require_runnable(kernel, program)
    banks = banks_of(*(section.addresses for section in program.sections.values()))
    if len(banks) >= MOST_BANKS:
        raise InputError(
            f"{kernel.elf} has sections in {len(banks)} aligned mebibytes, and the lab simulates "
            f"{MOST_BANKS - 1}. Remove those that '{kernel.entry}' does not need, with objcopy -R."
        )
    layout = next(chain(_in_its_bank(kernel, program, banks), _apart(kernel, program, banks)), None)
    if layout is None:
        raise InputError(
            f"{kernel.elf} has code at both ends of the address space, and the harness must lie "
            "outside. Remove a section that the test does not need, with objcopy -R."
        )
    others = tuple(sorted(banks - {layout.origin & -BANK_BYTES}))
    core = replace(core, boot_address=layout.origin, other_banks=others)
    # A store to a variable must not go to a device of ours.
    variables = [section.addresses for section in program.sections.values() if section.is_writable]
    devices = (core.trigger_address, core.halt_address)
    if any(device in region for region in variables for device in devices):
        spare = layout.trap_record.stop  # nothing else may touch the guard below the stack
        core = replace(core, trigger_address=spare, halt_address=spare + 4)
    return layout, core


def _require_runnable(kernel: Kernel, program: Program) -> None:
    symbols, sections = program.symbols, program.sections
    if kernel.entry not in symbols:
        raise InputError(
            f"{kernel.elf} has no symbol '{kernel.entry}'.{suggestion(kernel.entry, symbols)} "
            "Check the manifest's 'entry', and do not strip the ELF."
        )
    if not any(symbols[kernel.entry] in region for region in program.code):
        raise InputError(
            f"'{kernel.entry}' is no code in {kernel.elf}. Name a function as 'entry'."
        )
    for low, high in pairwise(sorted(sections, key=lambda name: sections[name].addresses.start)):
        if (address := sections[high].addresses.start) in sections[low].addresses:
            raise InputError(
                f"The sections {low} and {high} of {kernel.elf} both lie at {address:#x}. Remove "
                "the one that the test does not need, with objcopy -R."
            )


def _in_its_bank(kernel: Kernel, program: Program, banks: set[int]) -> Iterator[Layout]:
    """A RAM of one bank is quicker to load. Symbols count, since a heap may have no section."""
    if len(banks) == 1:
        (bank,), span = banks, program.span()
        marked = [at for _, at in program.labels if bank < at <= bank + BANK_BYTES]
        start, stop = min([span.start, *marked]), max([span.stop, *marked])
        for quarter in (2, 3, 1):
            layout = lay_out(kernel, bank + quarter * BANK_BYTES // 4)
            if (layout.origin >= stop or layout.free <= start) and layout.free <= bank + BANK_BYTES:
                yield layout


def _apart(kernel: Kernel, program: Program, banks: set[int]) -> Iterator[Layout]:
    """In a bank that nothing points to or borders on, so that a stray access traps."""
    pointed = (range(at, at + 1) for _, at in program.labels)
    taken = banks | banks_of(program.span(code_only=True), *pointed)
    for bank in range(RAM_BASE, 1 << 32, BANK_BYTES):
        if taken.isdisjoint((bank - BANK_BYTES, bank, bank + BANK_BYTES)):
            yield lay_out(kernel, bank)
