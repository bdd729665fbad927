"""For each thing that the fence flushes, a program in which two shares meet there."""

from typing import NamedTuple

from support.kernels import write_kernel


class Meeting(NamedTuple):
    signal: str
    setup: str
    first: str
    second: str
    """t3 and t4 hold the shares, and t2 holds 1."""


_TABLE = ".data; .balign 16; table: .zero 16; .text; la t1, table"
_ON_STACK = "sw t3, -16(s0); sw zero, -12(s0); sw t4, -8(s0); sw zero, -4(s0)"
MEETINGS = {
    "destination": Meeting("t5", "", "mv t5, t3", "mv t5, t4"),
    "read_buffer": Meeting("read buffer", "", "lw t5, 0(a0)", "lw t6, 4(a0)"),
    "write_buffer": Meeting("write buffer", "", "sw t3, -16(s0)", "sw t4, -8(s0)"),
    "address": Meeting(
        "data address register",
        f"{_TABLE}; andi a3, t3, 15; andi a4, t4, 15; add t5, t1, a3; add t6, t1, a4",
        "lbu zero, 0(t5)",
        "lbu zero, 0(t6)",
    ),
    "misaligned": Meeting("misaligned load register", _ON_STACK, "lw t5, -15(s0)", "lw t6, -7(s0)"),
    "multiplier": Meeting("partial product or remainder", "", "mul t5, t3, t2", "mul t6, t4, t2"),
    "divider": Meeting("dividend", "", "divu t5, t3, t2", "divu t6, t4, t2"),
}
RESOURCES = tuple(MEETINGS)[1:]
"""As docs/fence.md has them, from bit 25 up."""


def meeting_kernel(folder, name, between="", **options):
    """The second instruction is on line 3. All that comes before the first keeps shares apart."""
    meeting = MEETINGS[name]
    start = '.include "fence.inc"; mv t0, s0; mv s0, sp; addi sp, sp, -32; sw zero, 0(sp); li t2, 1'
    shares = "lw t3, 0(a0); lw zero, 0(sp); lw t4, 4(a0); lw zero, 0(sp)"
    end = "sw zero, 0(sp); sw t3, 0(a2); sw zero, 0(sp); sw t4, 4(a2); addi sp, sp, 32; mv s0, t0"
    lines = [f"{start}; {shares}; {meeting.setup}", f"{meeting.first}; {between}", meeting.second]
    body = "\n".join([*lines, end])
    return write_kernel(folder, body, reference="reference = lambda x: x", **options)
