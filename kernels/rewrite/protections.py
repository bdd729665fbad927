"""What the rewriter is to do, by the addresses of the instructions as written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from leaklab.core.configs import Core
from leaklab.kernels.compile.layout import Layout
from leaklab.kernels.execution.taint import TaintRecord
from leaklab.kernels.isa.instructions import SP, Instruction
from leaklab.kernels.rewrite.seeds import plan_seeds

HAS_SECURE_TWIN = frozenset(
    {"and", "andi", "or", "ori", "xor", "xori", "slli", "srli", "add", "sub"}
    | {"lw", "sw", "lbu", "sb"}
)


@dataclass
class Protections:
    registers: set[int] = field(default_factory=set)
    """Their destination is cleared first."""
    accesses: set[int] = field(default_factory=set)
    """Their RAM buffer, and a store's memory word, are cleared first."""
    repeated: set[int] = field(default_factory=set)
    """Those of them that run often enough for a cycle to matter more than a few bytes."""
    addresses: set[int] = field(default_factory=set)
    """Accesses before which the address register is given a public address."""
    products: set[int] = field(default_factory=set)
    """Multiplications before which the partial product is cleared."""
    sensitive_addresses: set[int] = field(default_factory=set)
    """Accesses whose base register may hold a share or mask."""
    seeds: dict[int, int] = field(default_factory=dict)
    """Accesses that the latency core masks, and with which seed."""
    order: dict[int, int] = field(default_factory=dict)
    """The instruction that takes an address's place, where it is another one."""
    separated: set[int] = field(default_factory=set)
    """A nop comes before them, and empties the data path."""
    spaced: set[int] = field(default_factory=set)
    """A nop comes between each two of the instructions that replace them."""
    ordinary: set[int] = field(default_factory=set)
    """Computations that do without their sec.* twin, between whose two cycles no nop can come."""


def maskable(code: Mapping[int, Instruction]) -> Callable[[int], bool]:
    return lambda pc: pc in code and code[pc].mnemonic in HAS_SECURE_TWIN


def sensitive_addresses(code: Mapping[int, Instruction], profile: TaintRecord) -> set[int]:
    if profile.fixed_path:
        return profile.sensitive_addresses
    return {pc for pc, one in code.items() if one.rs1 != SP}


def protect_everything(
    code: Mapping[int, Instruction], profile: TaintRecord, layout: Layout, core: Core
) -> Protections:
    """Every instruction that moves a share or mask, whether or not it would leak."""
    sensitive = profile.sensitive
    if not profile.fixed_path:  # other inputs take paths that the profile has not seen
        sensitive = {pc for pc, one in code.items() if one.rd != SP}
    protections = Protections(
        registers=sensitive,
        accesses=sensitive,
        products=sensitive,
        sensitive_addresses=sensitive_addresses(code, profile),
    )
    if core.has_seeds and profile.same_accesses:
        plan = plan_seeds(profile, layout, maskable(code), profile.sensitive)
        protections.seeds, protections.accesses = plan.seeds, plan.flushed
    return protections
