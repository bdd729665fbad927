"""Makes one plain module of a described core in its SoC, with each probed word on a port.

Both engines read that module. So they agree on the power-up state, on values that the RTL leaves
open, and on flip-flops in arrays and memories, which no expression could name for Verilator.
"""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from leaklab import _progress
from leaklab._cache import cached, code_digest
from leaklab.core.configs import Core
from leaklab.core.described.clocking import Design, with_one_clock
from leaklab.core.described.description import Description
from leaklab.core.described.reading import TOP, WRAPPER, Bit, read_design
from leaklab.core.described.reset import start_after_reset
from leaklab.core.memory_map import memory_map
from leaklab.core.yosys import run_yosys, yosys_version

VERILOG, INDEX = "described.v", "words.json"

# Split, no wire seems to depend on itself, which would slow Verilator down.
_SCRIPT = f"""
read_json changed.json
opt_expr; opt_dff -nosdff; splitnets -driver; opt_clean
write_verilog -noattr -noparallelcase {VERILOG}
"""
# sim/forcing.py cuts a net where an output port drives it.
_TAP = """
module leaklab_tap (input [31:0] value_i, output [31:0] value_o);
  assign value_o = value_i;
endmodule
"""
_WIDTHS = {"pc": 32, "done": 1, "enable": 1, "value": 32, "result": 32, "operand": 32, "sum": 32}

_MAKERS = ("clocking", "flat", "reading", "reset", "soc")

Word = tuple[str, list[Bit]]


def flattened(description: Description, core: Core) -> Path:
    """A folder with the module, and an index of its ports by group and name."""

    def build(entry: Path) -> None:
        step = f"Reading the {core.name} core (once)"
        with _progress.task(step), tempfile.TemporaryDirectory(dir=entry) as scratch:
            folder = Path(scratch)
            module, taps = read_design(description, core, folder)
            design = Design(module, description)
            _require_widths(description, taps)
            stored = with_one_clock(design)
            start_after_reset(design, folder)
            index = _add_ports(design, taps, stored)
            (folder / "changed.json").write_text(json.dumps({"modules": {TOP: module}}))
            run_yosys(_SCRIPT, folder)
            text = (folder / VERILOG).read_text("utf-8")
        # The top level passes the memory map, which is built in by now.
        unused = "".join(f"  parameter {name} = 0;\n" for name in memory_map(core))
        text = re.sub(r"^module [^;]*;\n", lambda at: at[0] + unused, text, count=1, flags=re.M)
        (entry / VERILOG).write_text(text + _TAP, "utf-8")
        (entry / INDEX).write_text(json.dumps(index))

    ours = code_digest("core", *(f"described/{name}.*" for name in _MAKERS))
    return cached(
        "described", [description.key, repr(memory_map(core)), yosys_version(), ours], build
    )


def _require_widths(description: Description, taps: dict[str, list[Bit]]) -> None:
    for key, bits in taps.items():
        width = max((n + 1 for n, bit in enumerate(bits) if isinstance(bit, int)), default=0)
        most = len(bits) - 1 if key.startswith("wires.") else _WIDTHS.get(key.split(".")[-1], 32)
        if not width:
            raise description.error(f"'{key}' never changes. Is it the right signal, and driven?")
        if width > most:
            raise description.error(f"'{key}' is too wide: it may have {most} bits. Name another.")


def _add_ports(
    design: Design, taps: dict[str, list[Bit]], stored: list[Bit]
) -> dict[str, dict[str, str]]:
    ports, index = design.module["ports"], defaultdict[str, dict[str, str]](dict)
    named = [(key[6:], bits) for key, bits in taps.items() if key.startswith("wires.")]
    words = {
        "flip_flops": list(_in_words(_registers(design, stored))),
        "wires": list(_in_words(named or _wide_signals(design, stored))),
        "taps": [(key, bits[:32]) for key, bits in taps.items() if not key.startswith("wires.")],
    }
    for group, found in words.items():
        for name, bits in found:
            index[group][name] = port = f"word{len(ports)}"
            ports[port] = {"direction": "output", "bits": list(bits)}
    for key, port in index["taps"].items():
        if key.startswith("declassify."):
            index["taps"][key] = _cut(design, key.replace(".", "_"), ports.pop(port)["bits"])
    for name in [name for name in design.module["netnames"] if re.fullmatch(r"tap\d+", name)]:
        del design.module["netnames"][name]
    return dict(index)


def _registers(design: Design, stored: list[Bit]) -> Iterator[Word]:
    """All but the lab's own, of which the buffers have taps."""
    registers: dict[str, dict[int, Bit]] = defaultdict(dict)
    for number, bit in enumerate(stored):
        name, place = design.names.get(bit, (f"{WRAPPER}unnamed flip-flops", number))
        if name.startswith(WRAPPER):
            registers[name.removeprefix(WRAPPER)][place] = bit
    for name, bits in sorted(registers.items()):
        yield name, [bits.get(place, "0") for place in range(max(bits) + 1)]


def _wide_signals(design: Design, stored: list[Bit]) -> Iterator[Word]:
    """Each net once, under its shortest name."""
    seen, nets = set(stored), design.module["netnames"]
    for name in sorted(nets, key=lambda name: (name.count("."), name)):
        if name.startswith(WRAPPER) and len(nets[name]["bits"]) >= 32:
            bits = [
                bit if bit in design.drivers and bit not in seen else "0"
                for bit in nets[name]["bits"]
            ]
            seen.update(bits)
            yield name.removeprefix(WRAPPER), bits


def _in_words(signals: Iterable[Word]) -> Iterator[Word]:
    for name, bits in signals:
        for low in range(0, len(bits), 32):
            if any(isinstance(bit, int) for bit in bits[low : low + 32]):
                yield name + (f" from bit {low}" if low else ""), bits[low : low + 32]


def _cut(design: Design, name: str, bits: list[Bit]) -> str:
    """Whatever read these nets now reads a tap's output."""
    fresh = design.fresh(len(bits))
    after = {old: new for old, new in zip(bits, fresh, strict=True) if isinstance(old, int)}
    readers = [
        port["bits"] for port in design.module["ports"].values() if port["direction"] == "output"
    ]
    for cell in design.cells.values():
        readers += (nets for pin, nets in cell["connections"].items() if pin not in ("Y", "Q"))
    for nets in readers:
        nets[:] = (after.get(bit, bit) for bit in nets)
    design.add("leaklab_tap", {}, value_i=bits, value_o=fresh)
    design.module["netnames"][name] = {"bits": fresh, "attributes": {"keep": 1}}
    return name
