"""A build is a core, with its instruction set, and a protection. These are presets."""

from dataclasses import dataclass

from leaklab._errors import unknown_name
from leaklab.core.configs import AREA, BASE, FENCE, ISOLATED, LATENCY, Core
from leaklab.kernels.rewrite.protections.fenced import Fenced
from leaklab.kernels.rewrite.protections.flush import Flush
from leaklab.kernels.rewrite.protections.isolating import Isolating
from leaklab.kernels.rewrite.protections.masked_memory import MaskedMemory
from leaklab.kernels.rewrite.protections.twins import Twins


@dataclass(frozen=True)
class Build:
    name: str
    core: Core
    description: str
    protection: type[Flush] | None = None
    """Without one, the code runs as written."""
    is_compared: bool = True
    """Whether `compare` has it without being asked."""

    def described_with(self, core: Core) -> str:
        """Its own core, with a kernel's compute extension."""
        if not (compute := core.isa.compute):
            return self.description
        return f"{self.description.replace('unmodified ', '')}, with {compute.label}"


PLAIN = Build("plain", BASE, "as written, on unmodified Ibex")
BUILDS = {
    build.name: build
    for build in (
        PLAIN,
        Build(
            "flush", BASE, "ordinary instructions clear each destination and buffer first", Flush
        ),
        Build("ise-area", AREA, "sec.* instructions, on the core that clears in hardware", Twins),
        Build(
            "ise-latency",
            LATENCY,
            "sec.* instructions, on the core that renames and masks",
            MaskedMemory,
        ),
        Build(
            "ise-isolated",
            ISOLATED,
            "sec.* instructions, on the core that is gated against glitches",
            Isolating,
        ),
        Build(
            "fence",
            FENCE,
            "a fence after FENL flushes the core and the RAM's buffers first",
            Fenced,
            is_compared=False,
        ),
    )
}


def compared_builds() -> dict[str, Build]:
    return {name: build for name, build in BUILDS.items() if build.is_compared}


def find_build(name: str) -> Build:
    if name not in BUILDS:
        raise unknown_name("build", name, BUILDS)
    return BUILDS[name]
