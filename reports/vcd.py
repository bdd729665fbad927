"""A value change dump, which GTKWave and Surfer open."""

import io
import re
from collections.abc import Mapping, Sequence

from vcd import VCDWriter


def waveform(
    signals: Mapping[tuple[str, str], Sequence[int]],
    instructions: Sequence[str],
    first_sample: int,
    marked: int,
    title: str,
) -> str:
    """Signals go by group and name, with a word for each cycle. A cycle takes 10 ns.

    `marker` is high in the cycle whose closing clock edge makes the marked sample's flips.
    """
    text = io.StringIO()
    comment = re.sub(r"[^ -#%-~]", "?", title)  # $ would end it
    with VCDWriter(text, timescale="1 ns", date="", comment=comment) as writer:
        clock = writer.register_var("leaklab", "clock", "wire", 1)
        marker = writer.register_var("leaklab", "marker", "wire", 1)
        sample = writer.register_var("leaklab", "sample", "integer", 32)
        instruction = writer.register_var("leaklab", "instruction", "string")
        words = [
            (writer.register_var(f"leaklab.{group}", re.sub(r"\W+", "_", name), "wire", 32), values)
            for (group, name), values in signals.items()
        ]
        for cycle, disassembly in enumerate(instructions):
            time = 10 * cycle
            writer.change(clock, time, 1)
            writer.change(marker, time, cycle == marked)
            writer.change(sample, time, first_sample + cycle)
            writer.change(instruction, time, disassembly.replace(", ", ",").replace(" ", "_"))
            for variable, values in words:
                writer.change(variable, time, values[cycle])
            writer.change(clock, time + 5, 0)
    return text.getvalue()
