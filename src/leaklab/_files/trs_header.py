"""The tag-length-value header of an Inspector trace set.

trsfile supplies the tags and the parameter tables. Its own reader and writer are not used: they
map the whole file, make an object of each trace, and refuse tags that they do not know.
"""

import io
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from trsfile import Header, SampleCoding
from trsfile.parametermap import TraceParameterDefinitionMap, TraceSetParameterMap
from trsfile.traceparameter import ParameterType, StringParameter, TraceParameterDefinition

from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.blobs import Blob
from leaklab._files.errors import damaged, foreign, library_errors
from leaklab._files.text.headings import unit

_EXPECTED = "an Inspector .trs trace set"
_LABEL = "LEAKLAB"
_MAX_TAGS = 10_000
# Lengths and offsets of parameters are signed 16-bit numbers.
_MAX_FIELD_BYTES = (1 << 15) - 1
_TEXTS = {
    Header.DESCRIPTION: "description",
    Header.ACQUISITION_DEVICE_ID: "scope",
    Header.LABEL_X: "x_label",
    Header.LABEL_Y: "y_label",
}
_SCALES = {Header.SCALE_X: "x_scale", Header.SCALE_Y: "y_scale"}
_OLD_FIELDS = {
    "plaintext": (Header.INPUT_OFFSET, Header.INPUT_LENGTH),
    "ciphertext": (Header.OUTPUT_OFFSET, Header.OUTPUT_LENGTH),
    "key": (Header.KEY_OFFSET, Header.KEY_LENGTH),
}


@dataclass(frozen=True, kw_only=True)
class TrsHeader:
    """Each trace is a title, a data field, and its samples.

    Attributes:
        fields: A name to its bytes in the data field, or to None if it holds something else.
    """

    size: int
    traces: int
    samples: int
    dtype: np.dtype[Any]
    title_bytes: int
    data_bytes: int
    fields: dict[str, range | None]
    provenance: dict[str, Any]
    label: str | None


def read_header(blob: Blob) -> TrsHeader:
    tags, size = _read_tags(blob)

    def number(tag: Any) -> int:
        return int.from_bytes(tags.get(tag.value, b"")[:8], "little")

    required = (Header.NUMBER_TRACES, Header.NUMBER_SAMPLES, Header.SAMPLE_CODING)
    if not all(tag.value in tags for tag in required):
        raise foreign(blob.name, _EXPECTED)
    codings = {coding.value: coding.format for coding in SampleCoding}
    if (coding := number(Header.SAMPLE_CODING)) not in codings:
        raise damaged(blob.name, f"its sample coding {coding:#x} is unknown")
    with library_errors(blob.name):
        fields = _named_fields(tags) or {
            name: range(number(offset), number(offset) + number(length))
            for name, (offset, length) in _OLD_FIELDS.items()
            if 0 < number(length) < 1 << 31
        }
        label = _label(tags)
    return TrsHeader(
        size=size,
        traces=number(Header.NUMBER_TRACES),
        samples=number(Header.NUMBER_SAMPLES),
        dtype=np.dtype(codings[coding]).newbyteorder("<"),
        title_bytes=number(Header.TITLE_SPACE),
        data_bytes=number(Header.LENGTH_DATA),
        fields=fields,
        provenance=_provenance(tags),
        label=label,
    )


def encode_header(
    traces: int,
    samples: int,
    dtype: np.dtype[Any],
    fields: Mapping[str, int],
    label: str,
    text: str,
) -> bytes:
    """Its length does not depend on `traces`, so it can be written again at the end."""
    definitions, offset = TraceParameterDefinitionMap(), 0
    for name, size in fields.items():
        definitions[name] = TraceParameterDefinition(ParameterType.BYTE, size, offset)
        offset += size
    if max(offset, len(label)) > _MAX_FIELD_BYTES or traces >= 1 << 31:
        raise InputError(
            f".trs holds under 2^31 traces, and {_MAX_FIELD_BYTES:,} bytes of data for each or of "
            "provenance. Use .zarr or .ets."
        )
    parameters = TraceSetParameterMap()
    parameters[_LABEL] = StringParameter(label)
    coding = next(known for known in SampleCoding if known.format == dtype.name)
    tags = {
        Header.NUMBER_TRACES: struct.pack("<i", traces),
        Header.NUMBER_SAMPLES: struct.pack("<i", samples),
        Header.SAMPLE_CODING: bytes([coding.value]),
        Header.LENGTH_DATA: struct.pack("<H", offset),
        Header.TITLE_SPACE: b"\0",
        Header.DESCRIPTION: text.encode(),
        Header.TRS_VERSION: b"\2",
        Header.TRACE_SET_PARAMETERS: bytes(parameters.serialize()),
        Header.TRACE_PARAMETER_DEFINITIONS: bytes(definitions.serialize()),
        Header.TRACE_BLOCK: b"",
    }
    return b"".join(bytes([tag.value]) + _length(len(value)) + value for tag, value in tags.items())


def _length(size: int) -> bytes:
    return bytes([size]) if size < 0x80 else b"\x84" + struct.pack("<I", size)


def _read_tags(blob: Blob) -> tuple[dict[int, bytes], int]:
    head = io.BytesIO(blob.head(limits.MAX_HEADER_BYTES))
    tags: dict[int, bytes] = {}

    def take(size: int) -> bytes:
        if size <= limits.MAX_HEADER_BYTES and len(data := head.read(size)) == size:
            return data
        if len(tags.get(Header.NUMBER_TRACES.value, b"")) == 4:
            raise damaged(blob.name, "its header is truncated, or declares an absurd length")
        raise foreign(blob.name, _EXPECTED)

    for _ in range(_MAX_TAGS):
        tag, size = take(2)
        if size & 0x80:
            size = int.from_bytes(take(size & 0x7F), "little")
        tags[tag] = take(size)
        if tag == Header.TRACE_BLOCK.value:
            return tags, head.tell()
    raise foreign(blob.name, _EXPECTED)


def _named_fields(tags: Mapping[int, bytes]) -> dict[str, range | None]:
    stored = io.BytesIO(tags.get(Header.TRACE_PARAMETER_DEFINITIONS.value, b""))
    return {
        name: range(field.offset, field.offset + field.length)
        if field.param_type is ParameterType.BYTE
        else None
        for name, field in TraceParameterDefinitionMap.deserialize(stored).items()
        # What converters call the whole data field of an old file.
        if name != "LEGACY_DATA"
    }


def _label(tags: Mapping[int, bytes]) -> str | None:
    stored = tags.get(Header.TRACE_SET_PARAMETERS.value, b"")
    if _LABEL.encode() not in stored:
        return None
    parameter = TraceSetParameterMap.deserialize(io.BytesIO(stored)).get(_LABEL)
    return None if parameter is None else str(parameter.value)


def _provenance(tags: Mapping[int, bytes]) -> dict[str, Any]:
    found: dict[str, Any] = {
        name: text
        for tag, name in _TEXTS.items()
        if (text := tags.get(tag.value, b"")[:1000].decode(errors="replace").strip())
    }
    for tag, name in _SCALES.items():
        if len(stored := tags.get(tag.value, b"")) == 4:
            found[name] = float(str(np.frombuffer(stored, "<f4")[0]))
    if stated := unit(found.get("y_label", "")):
        found["unit"] = stated
    return {"origin": "measured" if "scope" in found else "unknown", **found}
