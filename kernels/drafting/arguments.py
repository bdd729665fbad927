"""Guesses the arguments from their types and names, and from what a trial does with them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from leaklab.kernels.compile.declarations import VOID, Member, Prototype, Type
from leaklab.kernels.drafting.code import Code
from leaklab.kernels.drafting.trial import (
    ARGUMENT_REGISTERS,
    BUFFER_BYTES,
    FIRST_ARGUMENT,
    Trial,
    free_area,
    run,
)

_RANDOM = re.compile(r"(r|rnd\w*|\w*rand(om(ness)?)?|rng|fresh\w*|masks?|entropy)_?\d*", re.I)
_PUBLIC = re.compile(r"(\w+_)?(nonce|npub|iv|a?ad|tweak|pk|pub\w*|rc|const\w*)(_\w+)?", re.I)
_OUTPUT = re.compile(r"(\w+_)?(out\w*|res\w*|dst|dest)", re.I)
_LENGTH = re.compile(r"\w*(len|length|size|bytes|count)", re.I)
_SHARE_COUNT = re.compile(r"(n|num)?_?shares", re.I)
_SHARED = re.compile("share|mask", re.I)
_NUMBERED = re.compile(r"(\w+?)_?(?:share|sh|(?<=_)s)?_?(\d+)")
_LENGTH_TRIED = 16
_POINTER, _INTEGER = Type("pointer", 4, inner=VOID), Type("number", 4)


@dataclass
class _Slot:
    """A parameter, a struct's member or a variable."""

    name: str
    type: Type
    """Of its data, so without the pointer that leads there."""
    keys: dict[str, Any] = field(default_factory=dict)
    regions: list[range] = field(default_factory=list)
    """Where the trial has it: in one piece, or in one for each share."""


def guess_shares(prototype: Prototype | None) -> int:
    parameters = prototype.parameters if prototype else []
    for part in (part for parameter in parameters for part in _parts(parameter.type)):
        for name, member, _ in part.members:
            is_shares = _SHARED.search(name + part.name) and len(part.members) == 1
            inner = member.inner if member.kind == "array" else None
            if is_shares and inner and inner.size and 2 <= member.size // inner.size <= 8:
                return member.size // inner.size
    names = [parameter.name for parameter in parameters]
    return max([2, *(_numbered_run(names[at:]) for at in range(len(names)))])


def _parts(whole: Type | None) -> Iterator[Type]:
    """It, and what it starts with, from the outside in."""
    while whole:
        yield whole
        whole = whole.members[0].type if whole.members else whole.inner


def _numbered_run(names: Sequence[str]) -> int:
    """How many of the first are called x0, x1 and so on."""
    found = [_NUMBERED.fullmatch(name) for name in names]
    stem = found[0] and found[0][1]
    fits = [bool(name and (name[1], int(name[2])) == (stem, at)) for at, name in enumerate(found)]
    return [*fits, False].index(False)


class Arguments:
    def __init__(self, code: Code, entry: str, shares: int) -> None:
        self._code, self._entry, self._shares = code, entry, shares
        prototype = code.declarations.prototype(entry)
        if prototype is None:  # registers that it reads and does not follow hold integers
            names = [f"a{number}" for number in range(ARGUMENT_REGISTERS)]
            self._try(Prototype([Member(name, _POINTER) for name in names], VOID))
            kinds = [_POINTER if self.trial.extent(s.regions[0]) else _INTEGER for s in self._slots]
            used = [at for at in range(len(names)) if FIRST_ARGUMENT + at in self.trial.registers]
            parameters = [Member("", kinds[at]) for at in range(len(names))]
            prototype = Prototype(parameters[: max(used, default=-1) + 1], VOID)
        self._try(prototype)
        self._add_variables()
        self.tables = [self._table(slot) for slot in _joined(self._slots, shares)]
        if size := prototype.result.size:
            has_output = any(t["role"] == "output" or "in_place" in t for t in self.tables)
            is_shared = prototype.result.kind == "struct" or (size == 8 and not has_output)
            keys = {"name": "result", "role": "output", "at": "return"}
            self.tables.append(keys | self._sizes(size, prototype.result, is_shared=is_shared))
            self.tables[-1]["guessed"] = "whether it is shared"
        for number, table in enumerate(self.tables):
            if table["name"] in ("shares", "pairs", *(t["name"] for t in self.tables[:number])):
                table["name"] += f"_{number}"

    def _try(self, prototype: Prototype) -> None:
        self._buffers = count(free_area(self._code).start + BUFFER_BYTES, BUFFER_BYTES)
        self._slots: list[_Slot] = []
        self._stored: dict[int, int] = {}
        words = [next(self._buffers)] if prototype.result.size > 8 else []
        for number, (name, passed, _) in enumerate(prototype.parameters):
            name = _identifier(name) or f"argument{number + 1}"
            if passed.kind == "pointer" or passed.size > 8:
                words.append(self._add_buffer(name, passed.inner or passed, {}))
                continue
            value = self._add_value(name, passed, {"by_value": True})
            if passed.size > 4:
                is_padded = len(words) > ARGUMENT_REGISTERS and len(words) % 2
                words += [0, value, 0] if is_padded else [value, 0]
            else:
                words.append(value)
        self.trial: Trial = run(self._code, self._entry, words, self._stored)

    def _add_value(self, name: str, held: Type, keys: dict[str, Any]) -> int:
        self._slots.append(_Slot(name, held, keys))
        return self._value_of(name)

    def _value_of(self, name: str) -> int:
        if _SHARE_COUNT.fullmatch(name):
            return self._shares
        return _LENGTH_TRIED if _LENGTH.fullmatch(name) else 1

    def _add_buffer(self, name: str, target: Type, keys: dict[str, Any], depth: int = 0) -> int:
        start = next(self._buffers)
        slot = _Slot(name, target, keys, [range(start, start + BUFFER_BYTES)])
        self._slots.append(slot)
        if target.kind == "pointer":
            starts = [next(self._buffers) for _ in range(self._shares)]
            slot.type, slot.keys["layout"] = target.inner or VOID, "pointers"
            slot.regions = [range(at, at + BUFFER_BYTES) for at in starts]
            for share, at in enumerate(starts):
                self._store(start + 4 * share, at, 4)
        elif depth < 2 and _is_context(target):
            slot.keys |= {"role": "struct", "bytes": target.size}
            for member, held, offset in target.members:
                spot, at = f"{name}+{offset}", start + offset
                member = _identifier(member) or f"{name}_at_{offset}"
                if held.kind == "pointer":
                    inner = self._add_buffer(
                        member, held.inner or VOID, {"pointer_at": spot}, depth + 1
                    )
                    self._store(at, inner, 4)
                elif held.kind == "number" and not _RANDOM.fullmatch(member):
                    self._store(at, self._add_value(member, held, {"at": spot}), held.size)
                elif held.size:
                    self._slots.append(
                        _Slot(member, held, {"at": spot}, [range(at, at + held.size)])
                    )
        return start

    def _store(self, address: int, value: int, size: int) -> None:
        self._stored.update(enumerate(value.to_bytes(size, "little"), address))

    def _add_variables(self) -> None:
        """Those that start as zeros and are read first, or else that hold its only result."""
        code, trial = self._code, self.trial
        writes = any(not trial.written.isdisjoint(r[:256]) for s in self._slots for r in s.regions)
        for name, region in code.program.variables.items():
            if len(region) > BUFFER_BYTES:  # no argument may be so large
                continue
            is_own = name in code.defined_in or not code.defined_in
            is_input = not trial.read.isdisjoint(region) and not any(map(code.read, region[:1]))
            is_result = not writes and not trial.written.isdisjoint(region)
            if is_own and name == _identifier(name).lstrip("_") and (is_input or is_result):
                self._slots.append(
                    _Slot(name, code.declarations.variable(name), {"at": name}, [region])
                )

    def _table(self, slot: _Slot) -> dict[str, Any]:
        name, held, keys = slot.name, slot.type, slot.keys
        table: dict[str, Any] = {"name": name}
        if keys.get("role") == "struct":
            return table | keys
        if held.kind == "function":
            keys = {"at": keys["pointer_at"]} if keys else {}
            why = "it points to a function; if that is called, pass it from a 'support' source"
            return table | {"role": "integer", "value": 0, **keys, "guessed": why}
        pieces = self._shares if keys.get("layout") else 1
        is_data = _RANDOM.fullmatch(name) or pieces > 1 or held.kind != "number"
        if not (slot.regions or is_data):
            table |= {"role": "integer", "value": self._value_of(name)}
            if held.size == 8 or "at" in keys:
                table["bytes"] = held.size
            keys.pop("by_value", None)
            return table | keys | {"guessed": "that it is public and constant, and its value"}

        used = max(map(self.trial.extent, slot.regions), default=0)
        step = held.size or 1
        size = -(-(used or _LENGTH_TRIED * self._shares) // step) * step
        if "at" in keys or not slot.regions:
            size = len(slot.regions[0]) if slot.regions else held.size
        elif not used and held.kind in ("struct", "array"):
            size = held.size or size
        role, why = self._role(slot)
        table["role"] = role
        is_shared = role in ("secret", "output") and not _LENGTH.fullmatch(name)
        if pieces > 1 and role not in ("secret", "output"):
            table["role"], is_shared = "secret", True
        if table["role"] in ("secret", "output"):
            table |= self._sizes(size * pieces, held if pieces == 1 else VOID, is_shared=is_shared)
        else:
            table["bytes"] = size
        if table["role"] in ("secret", "public") and self._does(slot, self.trial.written):
            table["in_place"] = True
        source = "a trial run" if used and size > held.size else "its type"
        if slot.regions and not used and size != held.size:
            source = "nothing, since a trial run did not touch it"
        sharing = (
            "; that the shares are Boolean, and their layout"
            if is_shared and "shares" not in table
            else ""
        )
        return table | keys | {"guessed": f"the role, {why}; the bytes, from {source}{sharing}"}

    def _does(self, slot: _Slot, accesses: set[int]) -> bool:
        return any(address in region for region in slot.regions for address in accesses)

    def _role(self, slot: _Slot) -> tuple[str, str]:
        is_read, is_written = (self._does(slot, s) for s in (self.trial.read, self.trial.written))
        if is_written and not is_read:
            return "output", "since it is written first"
        if not is_read and not slot.type.is_const and _OUTPUT.fullmatch(slot.name):
            return "output", "from its name, and since it is not const"
        if not (is_written or _SHARED.search(slot.type.name)):
            if _RANDOM.fullmatch(slot.name):
                return "random", "from its name"
            if _PUBLIC.fullmatch(slot.name):
                return "public", "from its name"
        return "secret", "as for any input whose name says nothing"

    def _sizes(self, size: int, held: Type, *, is_shared: bool) -> dict[str, Any]:
        """`size` is of all shares."""
        if not is_shared or size % self._shares:
            return {"bytes": size, "shares": 1}
        keys: dict[str, Any] = {"bytes": size // self._shares}
        parts = [part for part in _parts(held) if part.size]
        word = parts[-1].size if parts and parts[-1].kind == "number" else 0
        if word in (1, 2, 4, 8) and any(part.size == word * self._shares < size for part in parts):
            keys |= {"layout": "interleaved", "word_bytes": word}
        return keys


def _is_context(held: Type) -> bool:
    """A struct of unlike things, and not just of shares."""
    kinds = {member.type.kind for member in held.members}
    is_union = len({member.offset for member in held.members}) < len(held.members)
    return not is_union and ("pointer" in kinds or len(kinds) > 1)


def _joined(slots: list[_Slot], shares: int) -> Iterator[_Slot]:
    """x0, x1 and so on are the shares of x."""
    while slots:
        run, first = slots[:shares], slots[0]
        name = _NUMBERED.fullmatch(first.name)
        is_alike = all(
            slot.keys.keys() == first.keys.keys() and slot.type.size == first.type.size
            for slot in run
        )
        is_shares = is_alike and 1 < shares == _numbered_run([slot.name for slot in run])
        is_plain = not first.keys.keys() & {"role", "layout"} and not _RANDOM.fullmatch(first.name)
        if not (name and is_shares and is_plain):
            yield slots.pop(0)
            continue
        keys = first.keys | {"layout": "separate"}
        for key in keys.keys() & {"at", "pointer_at"}:
            keys[key] = [slot.keys[key] for slot in run]
        yield _Slot(name[1], first.type, keys, [region for slot in run for region in slot.regions])
        del slots[:shares]


def _identifier(name: str) -> str:
    return re.sub(r"^\d+|\W", "", name, flags=re.ASCII)
