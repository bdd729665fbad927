"""Random programs: each seed gives a program and the conditions that it runs under."""

from collections import Counter
from itertools import pairwise, product

from hardware.rig.generator import random_program
from hardware.rig.model import LOAD_BYTES, STORE_BYTES
from hardware.rig.programs import assemble
from leaklab.core.configs import Bus

_REGISTER_FORMS = ("and", "or", "xor", "add", "sub")
_IMMEDIATE_FORMS = ("and", "or", "xor", "sll", "srl")
_ACCESSES = ("lw", "lbu", "sw", "sb")


def conditions(seed):
    """Sixteen seeds in a row have each mix of slow buses, errors and interrupts."""
    return {
        "seed": seed,
        "data_waits": (seed & 1) * (1 + seed % 3),
        "fetch_waits": (seed >> 1 & 1) * (1 + seed % 5 // 3),
        "fail_every": (seed >> 2 & 1) * (7, 11, 13)[seed % 3],
        "irq_every": (seed >> 3 & 1) * 60,
        "irq_cycles": seed % 3 * 2,
    }


def run_programs(bench, seeds, folder, **settings):
    """Returns how often each case was reached, and how many instructions were compared."""
    reached, compared = Counter(), 0
    for seed in seeds:
        program = assemble(folder, random_program(seed))
        _, model = bench.run_against_model(program, **conditions(seed), **settings)
        reached.update(_cases(model.executed))
        compared += len(model.executed)
    return reached, compared


def _kind(instruction):
    name = instruction.name
    kind = "load" if name in LOAD_BYTES else "store" if name in STORE_BYTES else "compute"
    return ("sec." if instruction.secure else "") + kind


def _aliasing(*registers):
    """Such as (1, 0, 1), for rd = rs2 and rs1 = x0."""
    distinct = list(dict.fromkeys((0, *registers)))
    return tuple(map(distinct.index, registers))


def _cases(executed):
    for instruction, address, errors in executed:
        if not instruction.secure:
            continue
        operands = ([instruction.rd] if instruction.name not in STORE_BYTES else []) + [
            instruction.rs1
        ]
        if instruction.rs2 is not None:
            operands.append(instruction.rs2)
        if not any(errors):
            yield "aliasing", instruction.name, _aliasing(*operands)
        if address is None:
            continue
        if any(errors):
            yield "error", instruction.name, errors.index(True)
        else:
            yield "lane and seed", instruction.name, address & 3, instruction.seed
            yield "offset", instruction.name, instruction.imm
            yield "sp", instruction.name, tuple(number == 2 for number in operands)
    for (first, _, errors), (second, _, _) in pairwise(executed):
        for port, source in (("rs1", second.rs1), ("rs2", second.rs2)):
            if first.rd and first.rd == source and not any(errors):
                yield "hazard", _kind(first), _kind(second), port
        yield "sequence", _kind(first), _kind(second)


def required_cases(core):
    pairs, triples = (
        {_aliasing(*pattern) for pattern in product(range(4), repeat=n)} for n in (2, 3)
    )
    kinds = [prefix + kind for prefix in ("", "sec.") for kind in ("compute", "load", "store")]
    steps = {"lw": 3, "lbu": 3, "sw": 2, "sb": 2} if core.bus is Bus.SCRUBBED else {}
    return {
        *product(["aliasing"], _REGISTER_FORMS, triples),
        *product(["aliasing"], (*_IMMEDIATE_FORMS, *_ACCESSES), pairs),
        *product(["lane and seed"], _ACCESSES, range(4), range(4)),
        *product(["offset"], _ACCESSES, (0, 1023)),
        *product(["sp"], _ACCESSES, product((False, True), repeat=2)),
        *product(["sequence"], kinds, kinds),
        *(
            ("hazard", first, second, port)
            for first, second, port in product(kinds, kinds, ("rs1", "rs2"))
            if "store" not in first and not ("load" in second and port == "rs2")
            # A pointer that was just loaded has a directed test.
            if not ("load" in first and "compute" not in second and port == "rs1")
        ),
        # Each bus access of an instruction fails, in both halves of a misaligned word.
        *(
            ("error", name, step)
            for name in _ACCESSES
            for step in range(steps.get(name, 1) * (1 + name.endswith("w")))
        ),
    }
