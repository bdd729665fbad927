"""Makes each declassified bit a public input, which takes the place of the unmasked one.

If a probe is independent of the secrets for each value of that input, then it is so at the real
value too. The input and the other public ones then give all that the probe shows.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from leaklab._errors import InputError
from leaklab.core.timeline import Timeline
from leaklab.kernels.compile.call import Buffer
from leaklab.kernels.compile.image import Image
from leaklab.kernels.declassifying.markers import declassifies
from leaklab.kernels.declassifying.substitution import (
    COLUMNS,
    KEEP,
    RECORD,
    SOURCES,
    VALUE,
    WHEN_AND_WHAT,
    ResultBit,
    Site,
    Substitution,
)
from leaklab.kernels.declassifying.unmasking import Unmasking
from leaklab.kernels.manifest.kernel import Argument
from leaklab.sim.building import execute
from leaklab.sim.graph import Words
from leaklab.sim.source import example_inputs

_MOST_RUNS = 20
_GAP_WORDS = 16  # after the code, which the core fetches past
# Idle units combine the two shares too. They get what gives the substituted result.
_RESULT, _OPERAND, _SUM = 1, 2, 4
_NETS = {"xor": _RESULT | _OPERAND, "add": _RESULT | _SUM, "sub": _RESULT | _SUM}
_NETS["xnor"] = _NETS["xor"]


class RefusedError(InputError):
    """What the kernel declassifies would make any verdict meaningless."""


def substituted(image: Image, engine: str, chosen: Mapping[ResultBit, int] | None = None) -> Image:
    """The bits that steer are constants: those `chosen`, or else as in the example.

    Of an image that is substituted already, it keeps the choice, unless there is a new one.
    """
    if not declassifies(image):
        return image
    if not image.core.declassifies:
        raise RefusedError(
            f"{image.kernel.name} declassifies values, and the description of {image.core.name} "
            "has no [declassify] table. Put markers around the code before them instead."
        )
    before, real = image.substitution, image.substituting(None, ())
    wanted = before.chosen if before and chosen is None else chosen or {}
    inputs = example_inputs(image)  # with the randomness that leads along its path
    inputs = inputs[: image.layout.bytes_to_seeds_end] + inputs[len(image.input_offsets) :]
    is_same_path = before is not None and before.example == inputs
    observed = _observed(real, before, wanted) if before and wanted and is_same_path else real
    timeline = execute(observed, engine, inputs).timeline
    for _ in range(_MOST_RUNS):  # another outcome takes another path, which may declassify more
        found = Unmasking(real, timeline)
        chosen = (
            _moved(wanted, before.sites, found.sites) if before and not is_same_path else wanted
        )
        plan = Substitution(
            _table(real, timeline, found.sites),
            found.sites,
            found.public_results,
            found.listing,
            found.from_unmasked,
            chosen,
            {},
            b"",
            inputs,
        )
        run = execute(_observed(real, plan, chosen), engine, inputs)
        if np.array_equal(run.timeline.pc, timeline.pc):
            record = run.outputs[len(real.output_offsets) :]
            return _with_input(image, replace(plan, record=record), found.steering)
        timeline = run.timeline
    raise RefusedError(
        f"{image.kernel.name} branches on a value that it declassifies for only some of its "
        "outcomes. Declassify it before the branch."
    )


def _moved(
    chosen: Mapping[ResultBit, int], old: list[Site], new: list[Site]
) -> dict[ResultBit, int]:
    """On another path, an instruction may have run more often before it unmasks a value."""
    occurrences = {
        (pc, before.occurrence): after.occurrence
        for pc in {pc for pc, _, _ in chosen}
        for before, after in zip(
            *([site for site in sites if site.pc == pc] for sites in (old, new)), strict=False
        )
    }
    return {
        (pc, occurrences[pc, occurrence], place): value
        for (pc, occurrence, place), value in chosen.items()
        if (pc, occurrence) in occurrences
    }


def fits(image: Image, timeline: Timeline) -> bool:
    """Whether all that the engines replace on this other path is declassified on it."""
    assert image.substitution is not None
    sites = Unmasking(image.substituting(None, ()), timeline).sites
    ours, theirs = (
        table[:, WHEN_AND_WHAT].tolist()
        for table in (image.substitution.table, _table(image, timeline, sites))
    )
    if len(theirs) < len(ours):  # the next one must never be due
        pc = image.substitution.sites[len(sites)].pc
        if pc in timeline.pc[timeline.retires][sites[-1].step + 1 if sites else 0 :]:
            return False
    return all(first == second for first, second in zip(ours, theirs, strict=False))


def _table(image: Image, timeline: Timeline, sites: list[Site]) -> Words:
    """It replaces nothing yet."""
    table = np.full((len(sites), COLUMNS), KEEP, np.uint32)
    retires, start = timeline.retires, 0
    last_cycles = np.flatnonzero(retires)
    for number, site in enumerate(sites):
        # A staged write has its result before it retires.
        staging = image.core.registers.staging_cycles * image.instruction(site.pc).secure
        cycle, is_staged = int(last_cycles[site.step]) - staging, staging > 0
        alike = (timeline.pc[start:cycle] == site.pc) & (retires[start:cycle] != is_staged)
        nets = _NETS.get(image.instruction(site.pc).mnemonic.removeprefix("sec."), _RESULT)
        record, bits = (
            len(image.words) + _GAP_WORDS + number,
            sum(1 << place for place in site.bits),
        )
        table[number, :SOURCES] = site.pc, not is_staged, alike.sum(), record, bits, nets
        start = cycle + 1
    return table


def _first_bits(sites: list[Site]) -> dict[int, tuple[ResultBit, int, bool]]:
    """For each declassified bit: where it first shows, there and in the record, and if inverted."""
    found: dict[int, tuple[ResultBit, int, bool]] = {}
    for row, site in enumerate(sites):
        for place, (number, inverted) in site.bits.items():
            found.setdefault(
                number, ((site.pc, site.occurrence, place), 32 * row + place, inverted)
            )
    return found


def _with_sources(plan: Substitution, sources: Mapping[int, int]) -> Substitution:
    table = plan.table.copy()
    for row, site in zip(table, plan.sites, strict=True):
        for place, (number, inverted) in site.bits.items():
            row[SOURCES + place] = sources[number] ^ inverted if number in sources else KEEP
    return replace(plan, table=table)


def _observed(real: Image, plan: Substitution, chosen: Mapping[ResultBit, int]) -> Image:
    """Only the chosen bits are replaced."""
    firsts = _first_bits(plan.sites).items()
    sources = {n: chosen[bit] ^ inverted for n, (bit, _, inverted) in firsts if bit in chosen}
    return real.substituting(_with_sources(plan, sources), _buffers(real, plan, None))


def _with_input(image: Image, plan: Substitution, steering: set[int]) -> Image:
    real, record = image.substituting(None, ()), int.from_bytes(plan.record, "little")
    first_free = 32 * (len(real.words) + _GAP_WORDS + len(plan.sites))
    sources, outcome, example = {}, {}, list[int]()
    for number, (bit, recorded, inverted) in _first_bits(plan.sites).items():
        value = plan.chosen.get(bit, record >> recorded & 1)
        if number in steering or bit in plan.chosen:
            sources[number], outcome[bit] = value ^ inverted, value
        else:
            sources[number] = 2 * (first_free + len(example)) + inverted
            example.append(value)
    held = np.packbits(np.array(example, np.uint8), bitorder="little").tobytes()
    argument = Argument(VALUE, "public", len(held), held=held, is_free=True)
    for old in image.kernel.inputs:  # where the value steers after all, as through an address
        if (old.name, old.size, old.is_free) == (VALUE, len(held), False):
            argument = old
    plan = replace(_with_sources(plan, sources), outcome=outcome)
    return real.substituting(plan, _buffers(real, plan, argument))


def _buffers(real: Image, plan: Substitution, value: Argument | None) -> list[Buffer]:
    """They follow all else in the RAM."""
    ram, buffers = real.core.ram, []
    start = int(ram.addresses(np.array([len(real.memory) - 1], np.uint32))[0]) + 1 + 4 * _GAP_WORDS
    for argument in (Argument(RECORD, "output", 4 * len(plan.sites)), value):
        if argument and argument.size:
            buffers.append(Buffer(argument, (range(start, start + argument.size),)))
            start += argument.size
            if start + 3 not in ram:
                raise InputError(
                    f"{real.kernel.name} leaves no room in the simulated RAM for the values that "
                    "it declassifies. Test a smaller part of the kernel."
                )
    return buffers
