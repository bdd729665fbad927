"""Values of ports, whose bits need not fill whole bytes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace

import numpy as np
from numpy.typing import NDArray

from leaklab.kernels.manifest.reference import Reference, load_reference
from leaklab.sim.modules.wiring import Wiring
from leaklab.tvla.design import FixedVersusRandom


@dataclass(frozen=True)
class PortDesign(FixedVersusRandom):
    """The bits that no port carries are zero."""

    widths: Mapping[str, int] = field(default_factory=dict)

    @staticmethod
    def of(design: FixedVersusRandom, wiring: Wiring) -> "PortDesign":
        design = replace(design, held=trimmed(design.held, wiring))
        own = {each.name: getattr(design, each.name) for each in fields(FixedVersusRandom)}
        return PortDesign(**own, widths={name: wiring[name].value_bits for name in design.varied})

    def random_input(self, name: str, key: bytes, blocks: range) -> NDArray[np.uint8]:
        values = super().random_input(name, key, blocks)
        values[:, -1] &= 0xFF >> -self.widths[name] % 8
        return values


def trimmed(values: Mapping[str, bytes], wiring: Wiring) -> dict[str, bytes]:
    widths = {connection.name: connection.value_bits for connection in wiring.connections}
    return {
        name: value[:-1] + bytes([value[-1] & 0xFF >> -widths.get(name, 0) % 8])
        for name, value in values.items()
    }


def reference_of(wiring: Wiring) -> Reference | None:
    reference = load_reference(wiring.kernel)
    return reference and (lambda inputs: trimmed(reference(inputs), wiring))
