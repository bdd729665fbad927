"""Reads and checks the keys that say where an argument lies and how it is passed."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, pairwise

from leaklab.kernels.manifest.kernel import Argument, Passing, Spot, occupied
from leaklab.kernels.manifest.tables import ArgumentTable

_RETURN = "return"
_SPOT = re.compile(
    r"\s*([A-Za-z_][\w.$]*)\s*(?:\+\s*(0x[0-9a-fA-F]{1,8}|[0-9]{1,9})\s*)?", re.ASCII
)
MOST_BLOCKS = 128


def passing_of(table: ArgumentTable, shares: int, word_bytes: int, integer_bytes: int) -> Passing:
    name, is_returned = table.name, table.at == _RETURN
    at = () if is_returned else _spots(name, "at", table.at)
    pointer_at = _spots(name, "pointer_at", table.pointer_at)
    layout = table.layout
    if "layout" not in table.model_fields_set and max(len(at), len(pointer_at)) > 1:
        layout = "separate"
    wanted = shares if layout == "separate" else 1
    for key, spots in (("at", at), ("pointer_at", pointer_at)):
        if spots and len(spots) != wanted:
            places = f"one place for each of its {shares} shares" if wanted > 1 else "one place"
            raise ValueError(f"'{key}' of '{name}' needs {places}, and has {len(spots)}.")
    if is_returned and (table.role != "output" or pointer_at or layout in ("separate", "pointers")):
        raise ValueError(
            f"'{name}' is the return value, so it must be an output in one piece, with no pointer."
        )
    if table.by_value and (table.at or pointer_at or table.in_place or layout == "pointers"):
        raise ValueError(
            f"'{name}' is passed by value, so it has no place in memory. Remove 'by_value', or "
            "'at', 'pointer_at', 'in_place' and the layout 'pointers'."
        )
    return Passing(
        layout=layout,
        interleaved_bytes=word_bytes if layout == "interleaved" else 0,
        by_value=table.by_value,
        at=at,
        pointer_at=pointer_at,
        is_returned=is_returned,
        integer_bytes=integer_bytes,
    )


def _spots(name: str, key: str, given: str | list[str] | None) -> tuple[Spot, ...]:
    if given == []:
        raise ValueError(f"'{key}' of '{name}' is empty. Fill it in.")
    spots = []
    for text in [given] if isinstance(given, str) else given or []:
        if not (found := _SPOT.fullmatch(text)) or found[1] == _RETURN:
            raise ValueError(
                f"'{key}' of '{name}' must name a struct argument or a global variable, with an "
                f'offset in bytes if need be, as in "context+16". It is {text[:80]!r}.'
            )
        offset = found[2] or "0"
        spots.append(Spot(found[1], int(offset, 16 if "x" in offset else 10)))
    return tuple(spots)


def require_consistent(arguments: Sequence[Argument]) -> None:
    if sum(argument.passing.is_returned for argument in arguments) > 1:
        raise ValueError("two arguments are the return value. Describe it as one.")
    for argument in arguments:
        _require_passable(argument)
    blocks = (
        arg.shares + 1 if arg.passing.layout == "pointers" else len(arg.part_sizes)
        for arg in arguments
    )
    if sum(blocks) > MOST_BLOCKS:
        raise ValueError(f"the arguments lie in over {MOST_BLOCKS} places. Test a smaller part.")

    named = {argument.name: argument for argument in arguments}
    taken = defaultdict(list)
    for name, spot, size in occupied(arguments):
        base = named.get(spot.base)
        if base and base.role == "struct" and spot.offset + size > base.size:
            raise ValueError(
                f"'{name}' ends at byte {spot.offset + size:,} of '{spot.base}', which has "
                f"{base.size:,}. Correct the offset, or the 'bytes'."
            )
        # An output may lie over an input, as where a conversion works in place.
        own = named[name]
        is_before = own.role != "output" or spot in own.passing.pointer_at
        is_after = own.is_output or not own.is_input or spot in own.passing.pointer_at
        for moment in compress(("before", "after"), (size and is_before, size and is_after)):
            taken[spot.base, moment].append((spot.offset, spot.offset + size, name))
    for (base_name, _), parts in taken.items():
        for (_, stop, first), (start, _, second) in pairwise(sorted(parts)):
            if start < stop:
                raise ValueError(
                    f"'{first}' and '{second}' overlap at byte {start:,} of '{base_name}'. Correct "
                    "the offsets. An input that is an output too needs only 'in_place'."
                )
    for argument in arguments:
        _require_no_loop(argument, named)


def _require_passable(argument: Argument) -> None:
    name, passing = argument.name, argument.passing
    if passing.by_value and not 0 < argument.part_sizes[0] <= 8:
        raise ValueError(
            f"'{name}' is passed by value, and has {argument.part_sizes[0]} bytes. C passes more "
            "than 8 by a pointer: remove 'by_value', or add layout = \"separate\"."
        )
    if passing.interleaved_bytes and argument.share_bytes % passing.interleaved_bytes:
        raise ValueError(
            f"a share of '{name}' has {argument.share_bytes} bytes, which are no whole number of "
            f"{passing.interleaved_bytes}-byte words. Set 'word_bytes'."
        )
    pointers = (*passing.pointer_at, *(passing.at if passing.layout == "pointers" else ()))
    if any(spot.offset % 4 for spot in pointers):
        raise ValueError(f"the pointer to '{name}' needs an offset that is a multiple of 4.")


def _require_no_loop(argument: Argument, named: dict[str, Argument]) -> None:
    """The kernel could not find a struct that only it, or what it points to, points to."""
    outer: Argument | None = argument
    for _ in range(len(named) + 1):
        if not (outer and outer.role == "struct" and outer.passing.pointer_at):
            return
        outer = named.get(outer.passing.pointer_at[0].base)
    raise ValueError(f"no parameter or global variable leads to '{argument.name}'.")
