"""The names of per-trace data in other people's files, and ours when we write their formats."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from leaklab._batch import TraceBatch
from leaklab._files import limits
from leaklab._files.contents import Contents, Rows
from leaklab._files.errors import damaged
from leaklab._files.layout import data_of

# In order of preference, where a file has several.
_ALIASES = {
    "plaintext": ("plaintext", "plain", "pt", "ptxt", "textin", "input"),
    "ciphertext": ("ciphertext", "cipher", "ct", "ctxt", "textout", "output"),
    "key": ("key", "keylist", "knownkey"),
    "classes": ("classes", "class"),
}
_RANKED = {
    alias + plural: (name, rank)
    for name, aliases in _ALIASES.items()
    for rank, alias in enumerate(aliases)
    for plural in ("", "s")
}


def folded(name: str) -> str:
    """Without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


def standard_name(name: str) -> str | None:
    return _RANKED.get(folded(name), (None, 0))[0]


class Label(BaseModel):
    """What we add to a foreign file, so that it reads back as the set that was written.

    Attributes:
        names: A name in the file, to "classes", "inputs/NAME" or "outputs/NAME".
    """

    provenance: dict[str, Any]
    names: dict[str, str]


def make_label(
    batch: TraceBatch, provenance: Mapping[str, Any], customary: Mapping[str, str]
) -> Label:
    names: dict[str, str] = {}
    for ours in data_of(batch):
        stored = customary.get(ours, ours.rpartition("/")[2])
        while stored in names:
            stored += "_"
        names[stored] = ours
    return Label(provenance=dict(provenance), names=names)


def label_text(label: Label) -> str:
    return json.dumps(label.model_dump())


def add_fields(
    contents: Contents, fields: Mapping[str, Rows], where: object, label: object = None
) -> None:
    """Gives a file's named arrays their places, by our label if it has one and else by name."""
    remaining = dict(fields)
    if label is not None:
        _apply(_parse(label, where), contents, remaining, where)
    taken = {*contents.inputs, *contents.outputs, *(["classes"] if contents.classes else [])}
    for stored in sorted(remaining, key=lambda stored: _RANKED.get(folded(stored), ("", 99))[1]):
        rows, name = remaining[stored], standard_name(stored)
        if name is None or name in taken:
            name = re.sub(r"\W+", "_", stored).strip("_")
            per_trace = rows.shape[0] == contents.samples.shape[0]
            per_trace &= rows.shape[1] <= limits.MAX_DATA_BYTES
            if not (name and name not in taken and per_trace and rows.dtype.str == "|u1"):
                contents.unread.append(stored)
                continue
        contents.add(name, rows)
        taken.add(name)


def _parse(label: Any, where: object) -> Label:
    try:
        return Label.model_validate_json(label)
    except ValidationError:
        raise damaged(where, "its leaklab label cannot be read") from None


def _apply(label: Label, contents: Contents, remaining: dict[str, Rows], where: object) -> None:
    contents.provenance = label.provenance
    for stored, ours in label.names.items():
        group, _, name = ours.partition("/")
        if not re.fullmatch(r"classes|(in|out)puts/[^/.][^/]*", ours):
            raise damaged(where, "its leaklab label cannot be read")
        if stored not in remaining:  # another tool may have dropped it
            continue
        if group == "classes":
            contents.classes = remaining.pop(stored)
        else:
            place = contents.inputs if group == "inputs" else contents.outputs
            place[name] = remaining.pop(stored)
