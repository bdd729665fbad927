"""Finds misuse of hand-written fences, from one execution."""

from collections.abc import Iterator
from itertools import pairwise

from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.image import Image
from leaklab.kernels.execution.lint import Violation
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.kernels.isa.instructions import REGISTER_NAMES, Kind


def lint_fences(image: Image, timeline: Timeline, taint: TaintRecord) -> Iterator[Violation]:
    for earlier, pc in dict.fromkeys(pairwise(timeline.pc[timeline.retires].tolist())):
        fence, user = image.instruction(earlier), image.instruction(pc)
        loses_a_share = fence.kind is Kind.FENCE and earlier in taint.overwriting
        if loses_a_share and fence.rd in (user.rs1, user.rs2):
            message = (
                f"the fence has just cleared the share or mask in {REGISTER_NAMES[fence.rd]}, so "
                "this reads zero. Put the result in another register, and clear that"
            )
            yield Violation("fence-destroys-operand", pc, message, earlier)
