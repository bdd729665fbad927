"""The four builds of a kernel."""

from dataclasses import dataclass

from leaklab._errors import unknown_name
from leaklab.core.configs import AREA, BASE, LATENCY, Core


@dataclass(frozen=True)
class Build:
    name: str
    core: Core
    description: str


PLAIN = Build("plain", BASE, "as written, on unmodified Ibex")
BUILDS = {
    build.name: build
    for build in (
        PLAIN,
        Build("flush", BASE, "ordinary instructions clear each destination and buffer first"),
        Build("ise-area", AREA, "sec.* instructions, on the core that clears in hardware"),
        Build("ise-latency", LATENCY, "sec.* instructions, on the core that renames and masks"),
    )
}


def find_build(name: str) -> Build:
    if name not in BUILDS:
        raise unknown_name("build", name, BUILDS)
    return BUILDS[name]
