"""The parameters that tell a SoC's RTL where its RAM and its devices are."""

from leaklab._native import STATUS_FIELDS
from leaklab.core.configs import Core
from leaklab.core.ram import BANK_BYTES


def memory_map(core: Core) -> dict[str, str | int]:
    parameters: dict[str, str | int] = {
        "RamIndexBits": STATUS_FIELDS["ram_index"][1],
        "BootAddr": f"32'd{core.boot_address}",
        "GpioAddr": f"32'd{core.trigger_address}",
        "HaltAddr": f"32'd{core.halt_address}",
    }
    if core.other_banks:
        tags = "".join(f"{bank // BANK_BYTES:03x}" for bank in reversed(core.ram.banks))
        parameters |= {"Banks": len(core.ram.banks), "BankTags": f"{4 * len(tags)}'h{tags}"}
    return parameters
