"""Turns an execution that went wrong into an error that names the instruction."""

import struct
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError
from leaklab.core.ram import BANK_BYTES, Ram
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.call import Block
from leaklab.kernels.compile.generator import copies_in, irreplaceable
from leaklab.kernels.compile.image import Image, Location
from leaklab.kernels.execution.taint import lanes_of, steps_of
from leaklab.kernels.isa.foreign import describe_foreign
from leaklab.kernels.isa.instructions import Kind

# By mcause. The value is mtval.
_TRAPS = {
    1: "it jumped to {value:#x}, which is outside the RAM",
    2: "illegal instruction",
    3: "breakpoint",
    5: "a load from {value:#x}, where there is no memory",
    7: "a store to {value:#x}, where there is no memory",
    8: "environment call",
    11: "environment call",
}
_ILLEGAL_INSTRUCTION = 2
_BREAKPOINT = 3
_LOAD_FAULT, _STORE_FAULT = 5, 7
# By the function of target/runtime.c.
_STOPS = {
    "_exit": "it called exit",
    "abort": "it called abort",
    "__assert_func": "an assert failed",
    "__stack_chk_fail": "it has overwritten its stack",
    "sbrk": "its heap is full, so raise 'heap_bytes' in the manifest",
}
# One large frame takes sp this far below the harness, and out of the RAM.
_LARGE_FRAME = 1 << 19

_PERIPHERAL = (
    "A 'random_register' can only be read, at 'data' and 'status'. Correct those addresses, or "
    "name the function that drives the generator in 'random_functions'."
)


def require_clean_return(image: Image, timeline: Timeline, trap_record: bytes) -> None:
    _require_no_copy_of_generator(image, timeline)
    # A stray write comes early: it is the likely cause of whatever followed.
    _require_writes_in_bounds(image, timeline)
    _require_trigger_high(image, timeline)
    if not timeline.halted:
        raise InputError(
            f"{image.kernel.name} did not return within {image.max_cycles:,} cycles; it "
            f"was running {_locate(image, int(timeline.pc[-1]))}. Check that loop, or raise "
            "'max_cycles' in the manifest."
        )
    if not timeline.returned:
        raise InputError(_describe_trap(image, timeline, *struct.unpack("<III", trap_record)))
    _require_reads_in_bounds(image, timeline)
    _require_known_instructions(image, timeline)
    _require_no_constructed_state(image, timeline)


def _require_no_copy_of_generator(image: Image, timeline: Timeline) -> None:
    if image.kernel.elf and (names := frozenset(image.kernel.generator.functions)):
        copies = copies_in(image.elf, names)
        for pc in sorted(timeline.executed & copies.keys()):
            raise irreplaceable(image.kernel, copies[pc], f" at {_locate(image, pc).source}")


def _require_no_constructed_state(image: Image, timeline: Timeline) -> None:
    """A table that a constructor would fill holds zeros here, and zeros leak nothing."""
    if not image.has_constructors or image.kernel.skip_constructors:
        return
    given = {address for buffer in image.layout.inputs for address in buffer.addresses}
    given |= {*image.layout.call.numbers, *image.layout.call.constants}
    for pc, instruction, transfers in steps_of(image, timeline):
        addresses = {address for transfer in transfers for address in lanes_of(*transfer)}
        if instruction.kind is Kind.STORE:
            given |= addresses
        elif any(at in section for at in addresses - given for section in image.writable):
            raise InputError(
                f"{image.kernel.name} has constructors, which the lab does not run, and reads a "
                f"variable that they may set, with {_locate(image, pc)}. Name an entry that calls "
                "them first. If it needs none, put skip_constructors = true in the manifest."
            )


def _locate(image: Image, pc: int) -> Location:
    return image.locate([pc])[pc]


def _describe_trap(image: Image, timeline: Timeline, cause: int, pc: int, value: int) -> str:
    what = _TRAPS.get(cause, f"exception {cause}").format(value=value)
    start = f"{image.kernel.name} trapped on the {image.core.name} core"
    if not pc:  # no handler has run: the SoC of a described core halts a cycle after the fault
        location = _locate(image, int(timeline.pc[-2]))
        return _beyond_the_core(image, location.pc) or (
            f"{start}, or went outside the RAM, in {location}. Correct the kernel there. Not every "
            "core makes a misaligned access."
        )
    if beyond := _beyond_the_core(image, pc):
        return beyond
    if pc not in image.text:
        retired = timeline.pc[timeline.retires]
        ours = retired[(retired >= image.text.start) & (retired < image.text.stop)]
        if len(ours):
            return (
                f"{start}: control went to {pc:#x}, outside its code, after "
                f"{_locate(image, int(ours[-1]))}. Check that jump, or add the missing return."
            )
    if cause == _BREAKPOINT and (stop := _STOPS.get(image.label_before(pc))):
        retired = timeline.pc[timeline.retires].tolist()
        places = image.locate({at for at in retired if image.instruction(at).is_call})
        calls = (places[at] for at in reversed(retired) if at in places and at in image.text)
        own = (call for call in calls if Path(call.source.rpartition(":")[0]).is_file())
        return f"{image.kernel.name} stopped after {next(own, _locate(image, pc))}: {stop}."
    location = _locate(image, pc)
    remedy = "Correct the kernel there."
    if cause == _ILLEGAL_INSTRUCTION and location.instruction and location.instruction.secure:
        remedy = "sec.* instructions need the build ise-area, ise-latency or ise-isolated."
    elif cause == _ILLEGAL_INSTRUCTION and image.instruction(pc).kind is Kind.FENCE:
        remedy = "fence.leak needs the build fence."
    elif cause == _ILLEGAL_INSTRUCTION and (foreign := _foreign(image, pc)):
        remedy = foreign
    if cause == _LOAD_FAULT and image.kernel.elf:
        remedy = "The lab has no peripherals. If that is a generator, give its 'random_register'."
    if cause == _STORE_FAULT and 0 < image.layout.origin - value < _LARGE_FRAME:
        remedy = _stack_remedy(image)
    return f"{start}: {what}, in {location}. {remedy}"


def _beyond_the_core(image: Image, pc: int) -> str | None:
    if pc not in image.text:
        return None
    instruction, isa = image.instruction(pc), image.core.isa
    if (
        (instruction.size == 2 and not isa.compresses)
        or (instruction.mnemonic.startswith(("mul", "div", "rem")) and not isa.multiplies)
        or ((instruction.secure or instruction.kind is Kind.FENCE) and image.core.pipeline)
    ):
        return (
            f"{image.kernel.name} executes {_locate(image, pc)}, which the {image.core.name} core "
            f"does not have. Build it for {isa.base}."
        )
    return None


def _foreign(image: Image, pc: int) -> str | None:
    return describe_foreign(int.from_bytes(image.read(pc, 4), "little"))


def _stack_remedy(image: Image) -> str:
    size = len(image.layout.stack)
    return f"That is a stack overflow: raise 'stack_bytes' in the manifest from {size:,}."


def _require_trigger_high(image: Image, timeline: Timeline) -> None:
    """Whatever ran with the trigger low would go untested."""
    unseen = timeline.pc[timeline.retires & ~timeline.trigger]
    unseen = unseen[(unseen >= image.text.start) & (unseen < image.text.stop)]
    if len(unseen):
        raise InputError(
            f"{image.kernel.name} lowers the trigger, with {_locate(image, int(unseen[0]))}. "
            "Remove that write to the GPIO, and narrow the test with markers if need be."
        )


def _require_known_instructions(image: Image, timeline: Timeline) -> None:
    """The taint analysis would take such a one for a nop, and lose the shares that it moves."""
    for pc in sorted(timeline.executed):
        if beyond := _beyond_the_core(image, pc):
            raise InputError(beyond)
        if pc in image.text and image.instruction(pc).mnemonic.startswith("."):
            remedy = _foreign(image, pc) or "Use an ordinary RV32IMC instruction."
            raise InputError(
                f"{image.kernel.name} executes {_locate(image, pc)}, which the lab cannot decode, "
                f"so it cannot follow the shares through it. {remedy}"
            )


def stray_writer(image: Image, timeline: Timeline) -> int | None:
    """The first instruction to write outside the stack, the buffers and the kernel's data."""
    stray = _first_stray_write(image, timeline)
    return stray[0] if stray else None


def stray_reader(image: Image, timeline: Timeline) -> int | None:
    """Likewise, but it may also read constants and code."""
    stray = _first_stray_read(image, timeline)
    return stray[0] if stray else None


def _first_stray_write(image: Image, timeline: Timeline) -> tuple[int, int] | None:
    buffers = (block.addresses for block in image.layout.call.blocks)
    allowed = (image.layout.stack, *buffers, *image.writable)
    return _first_outside(image, timeline[timeline.writes], allowed)


def _first_stray_read(image: Image, timeline: Timeline) -> tuple[int, int] | None:
    buffers = (block.addresses for block in image.layout.call.blocks)
    regions = (
        image.layout.stack,
        *buffers,
        *image.sections.values(),
        *image.kernel.generator.registers,
    )
    return _first_outside(image, timeline[timeline.reads], tuple(map(whole_words, regions)))


def whole_words(region: range) -> range:
    """Code may well read the last bytes of a buffer as a word."""
    return range(region.start & ~3, region.stop + 3 & ~3) if region else region


def _first_outside(
    image: Image, accesses: Timeline, regions: tuple[range, ...]
) -> tuple[int, int] | None:
    """The instruction and the address."""
    ours = image.layout.generator  # whose stores go where the kernel asks
    fills = accesses.writes & np.isin(accesses.pc, ours) & ~np.isin(accesses.word_address, ours)
    accesses = accesses[fills | (accesses.pc >= image.text.start) & (accesses.pc < image.text.stop)]
    lanes = np.arange(4)
    enabled = accesses.byte_enables[:, None] >> lanes & 1 == 1
    stray = enabled & ~_covered(image.core.ram, regions)[accesses.word_offset[:, None] + lanes]
    if not stray.any():
        return None
    access, lane = np.argwhere(stray)[0]
    return int(accesses.pc[access]), int(accesses.word_address[access] + lane)


@lru_cache(maxsize=8)
def _covered(ram: Ram, regions: tuple[range, ...]) -> NDArray[np.bool_]:
    covered = np.zeros(len(ram.banks) * BANK_BYTES, np.bool_)
    covered[ram.offsets(*regions)] = True
    return covered


def _require_reads_in_bounds(image: Image, timeline: Timeline) -> None:
    if stray := _first_stray_read(image, timeline):
        pc, address = stray
        below = [block for block in image.layout.call.blocks if block.addresses.start <= address]
        raise stray_read(
            image, pc, address, below[-1] if address < image.layout.free and below else None
        )


def stray_read(image: Image, pc: int, address: int, buffer: Block | None) -> InputError:
    """What lies there is no input of the test: zeros, where the kernel may expect masks."""
    where = "outside its memory"
    if _is_in_generator(image, address):
        return InputError(
            f"{image.kernel.name} reads from {address:#x} with {_locate(image, pc)}. {_PERIPHERAL}"
        )
    if buffer:
        side = "before the start" if address < buffer.addresses.start else "past the end"
        where = f"{side} of '{buffer.name}', which has {len(buffer.addresses):,} bytes"
    return InputError(
        f"{image.kernel.name} reads from {address:#x} with {_locate(image, pc)}, {where}. Correct "
        "the kernel, or the 'bytes' in the manifest."
    )


def _is_in_generator(image: Image, address: int) -> bool:
    is_near = any(abs(address - known.start) < 256 for known in image.kernel.generator.registers)
    return is_near and not image.layout.origin <= address < image.layout.free


def _require_writes_in_bounds(image: Image, timeline: Timeline) -> None:
    if not (stray := _first_stray_write(image, timeline)):
        return
    (pc, address), layout = stray, image.layout
    start = f"{image.kernel.name} writes to {address:#x} with {_locate(image, pc)}"
    if _is_in_generator(image, address):
        raise InputError(f"{start}. {_PERIPHERAL}")
    if layout.origin - _LARGE_FRAME <= address < layout.stack.start:
        raise InputError(f"{start}, below its stack. {_stack_remedy(image)}")
    before = [block for block in layout.call.blocks if 0 <= address - block.addresses.stop < 16]
    where = f"past the end of '{before[0].name}'" if before else "outside its memory"
    raise InputError(f"{start}, {where}. Correct the kernel, or the 'bytes' in the manifest.")
