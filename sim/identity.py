"""Names all that decides a simulation's samples, so that checkpoints of two runs never mix."""

from dataclasses import replace

from leaklab._cache import code_digest, digest, package_path
from leaklab.core.configs import AREA, BASE, LATENCY, RAM_BASE, Core
from leaklab.core.ibex.sources import IBEX_REVISION
from leaklab.core.signals import Group
from leaklab.core.yosys import yosys_version
from leaklab.kernels.compile.image import Image
from leaklab.kernels.sharing import ARITHMETIC, BOOLEAN
from leaklab.sim.hardware import probed_key
from leaklab.sim.probes import LeakageModel

# These give the samples that they gave in release 0.1.0, so they keep its names, and its
# checkpoints resume. tests/engines/test_identity.py fails when one has to leave these tables.
_RELEASED_CORES: dict[Core, str] = {BASE: "IseNone", AREA: "IseArea", LATENCY: "IseLatency"}
_RELEASED_MODELS = ("overwrite", "datapath", "gates")
_RELEASED_RTL = "8cada9e13fedd945217456091cc15963507497067cde9105a029995479242094"
_RELEASED_IMPORTER = "b3adf63d419e64d1102d9d390605ae096fbc72a84b739cd4bf420aa27495d94b"


def identity_of(
    image: Image, model: LeakageModel, engine: str, tested: bytes
) -> tuple[str | bytes, ...]:
    settings = (engine, image.layout, Group.LOGIC in model.groups, model.weights, model.noise)
    # The layout's text tells these two apart by `word_bytes`.
    sharings = [
        f"{argument.name} {argument.sharing.name}"
        for argument in image.kernel.arguments
        if argument.sharing not in (BOOLEAN, ARITHMETIC)
    ]
    if model.glitches:
        sharings.append(f"delays {model.delays} {code_digest('sim', 'timed/delays.py')}")
    if image.substitution:
        sharings.append(image.substitution.table.tobytes().hex())
    return image.memory, _hardware(image.core, model), tested, repr(settings), *sharings


def _hardware(core: Core, model: LeakageModel) -> str:
    variant = _RELEASED_CORES.get(replace(core, boot_address=RAM_BASE))
    if variant is None or model.name not in _RELEASED_MODELS:
        return f"{probed_key(core, model.probes(core))} {model.name} {model.measure.name}"
    top_level = package_path("sim", "templates", "sim_top-0.1.0.txt").read_text()
    top_level += repr((core.boot_address, [probe.expression for probe in model.signals(core)]))
    sources = f"{variant} 3 {IBEX_REVISION} {_RELEASED_RTL}"
    return digest([sources, top_level, yosys_version(), _RELEASED_IMPORTER])
