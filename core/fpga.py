"""What a design costs on an Artix-7, by Yosys's `synth_xilinx`."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from leaklab._cache import cached, code_digest
from leaklab.core.configs import Core
from leaklab.core.sources import StagedSources
from leaklab.core.yosys import run_yosys, yosys_version

# Without its option, read_slang would flatten even the modules that are marked to be kept.
_SCRIPT = """
read_slang -j 1 --best-effort-hierarchy {flags} --top {top} {files}
{shuffling}
synth_xilinx -family xc7 -flatten -noiopad -noclkbuf -top {top}
setattr -mod -unset keep_hierarchy
flatten
opt_merge
opt_clean
json -o netlist.json {top}
"""

# An inverter takes a LUT as well.
_LUTS = frozenset(("INV", "LUT1", "LUT2", "LUT3", "LUT4", "LUT5", "LUT6"))
_FLIP_FLOPS = frozenset(("FDCE", "FDPE", "FDRE", "FDSE"))
_HARD_LOGIC = frozenset(("CARRY4", "MUXF7", "MUXF8", "DSP48E1"))

_Cell = Mapping[str, Any]
_Net = int | str


@dataclass(frozen=True)
class Utilisation:
    luts: int
    flip_flops: int
    dsps: int
    logic_depth: int
    """The most LUTs on a path between flip-flops or ports."""


def core_utilisation(core: Core, memory_ops: bool = True, shuffle: int = 0) -> Utilisation:
    """The bare core, without the SoC. `memory_ops` false leaves out class 2.

    Each `shuffle` gives the same logic other names, which shows the noise of the mapping.
    """
    parameters = {**core.parameters, "MemoryOps": int(memory_ops)}

    def build(entry: Path) -> None:
        with tempfile.TemporaryDirectory(dir=entry) as scratch:
            sources = core.sources.stage(Path(scratch))
            measured = utilisation(sources, "leaklab_core", parameters, Path(scratch), shuffle)
        (entry / "utilisation.json").write_text(json.dumps(asdict(measured)))

    settings = repr((parameters, shuffle))
    key = [core.sources.key, settings, yosys_version(), code_digest("core", "fpga.py")]
    return Utilisation(**json.loads((cached("area", key, build) / "utilisation.json").read_text()))


def utilisation(
    sources: StagedSources,
    top: str,
    parameters: Mapping[str, object],
    folder: Path,
    shuffle: int = 0,
) -> Utilisation:
    flags = [*sources.flags, *(f"-G {name}={value}" for name, value in parameters.items())]
    shuffling = f"rename -scramble-name -seed {shuffle}" if shuffle else ""
    script = _SCRIPT.format(
        flags=" ".join(flags), top=top, files=" ".join(sources.files), shuffling=shuffling
    )
    run_yosys(script, folder)
    module = json.loads((folder / "netlist.json").read_text())["modules"][top]
    cells = [cell for cell in module["cells"].values() if cell["type"] != "$scopeinfo"]
    counts = Counter(cell["type"] for cell in cells)
    # A distributed RAM or a shift register would hide LUTs and state from the count.
    if unknown := counts.keys() - _LUTS - _FLIP_FLOPS - _HARD_LOGIC:
        raise ValueError(f"Yosys used cells whose cost is not known: {', '.join(sorted(unknown))}")
    return Utilisation(
        luts=sum(counts[kind] for kind in _LUTS),
        flip_flops=sum(counts[kind] for kind in _FLIP_FLOPS),
        dsps=counts["DSP48E1"],
        logic_depth=_logic_depth(cells),
    )


def _logic_depth(cells: list[_Cell]) -> int:
    fan_in: dict[_Net, list[_Net]] = {}
    from_lut: set[_Net] = set()
    for cell in cells:
        if cell["type"] not in _FLIP_FLOPS:
            for output, inputs in _paths(cell):
                fan_in[output] = inputs
                if cell["type"] in _LUTS:
                    from_lut.add(output)
    depth: dict[_Net, int] = {}
    for net in TopologicalSorter(fan_in).static_order():
        before = max((depth[source] for source in fan_in.get(net, ())), default=0)
        depth[net] = before + (net in from_lut)
    return max(depth.values(), default=0)


def _paths(cell: _Cell) -> Iterator[tuple[_Net, list[_Net]]]:
    """Each output with the inputs that reach it. Ibex's multiplier uses no register of its DSP."""
    pins = cell["connections"]
    if cell["type"] == "CARRY4":
        for bit in range(4):
            below = [*pins["CI"], *pins["CYINIT"], *pins["S"][: bit + 1], *pins["DI"][:bit]]
            yield pins["O"][bit], below
            yield pins["CO"][bit], [*below, pins["DI"][bit]]
        return

    def nets(direction: str) -> list[_Net]:
        chosen = (pin for pin in pins if cell["port_directions"][pin] == direction)
        return [net for pin in chosen for net in pins[pin]]

    for output in nets("output"):
        yield output, nets("input")
