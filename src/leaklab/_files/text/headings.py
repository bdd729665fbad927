"""What the heading of a column says about it."""

import re

from leaklab._files.naming import folded, standard_name

_TIMES = {"time", "times", "t", "x", "xaxis", "second", "seconds", "sequence", "zeit", "temps"}
_TIME_UNITS = {"s", "ms", "us", "µs", "μs", "ns", "ps"}
_UNITS = _TIME_UNITS | {"", "v", "mv", "a", "ma", "volt", "volts", "second", "sequence"}
_COUNTERS = {"", "index", "idx", "i", "n", "no", "nr", "id", "row", "unnamed", "number"}
_TRACES = {"trace", "traces", "tr", "wave", "waveform", "capture", "run", "segment", "frame"}
_SAMPLES = {"s", "sample", "samples", "point", "points", "cycle"}
_CHANNELS = re.compile(r"(ch|c|chan|channel|kanal|math|ref)[a-h]?v?")


def bare(heading: str) -> str:
    """Without a unit in brackets, case or punctuation."""
    return folded(re.sub(r"[(\[].*?[)\]]", "", heading))


def stem(heading: str) -> str:
    """What numbered headings share: "s" for s0 and s1."""
    return re.sub(r"\d+(e\d+)?", "", folded(heading) if "[" in heading else bare(heading))


def number(heading: str) -> int | None:
    found = re.fullmatch(r"[^0-9.,-]*([0-9]{1,9})[^0-9]*", heading)
    return int(found[1]) if found else None


def is_time(heading: str) -> bool:
    name = bare(heading)
    return any(
        name.removesuffix(unit).removesuffix("in") in _TIMES or name == unit != ""
        for unit in ("", *_TIME_UNITS)
    )


def is_unit(heading: str) -> bool:
    return folded(heading) in _UNITS


def counts_rows(heading: str) -> bool:
    name = re.sub(r"(id|index|no|nr|number|0)$", "", bare(heading))
    return name in _COUNTERS | _TRACES | _SAMPLES and bare(heading) not in ("0", "s0", "sample0")


def names_trace(heading: str) -> bool:
    return re.sub(r"(id|index|no|nr|number)$", "", stem(heading)) in _TRACES


def names_sample(heading: str) -> bool:
    return re.sub(r"(id|index|no|nr|number)$", "", stem(heading)) in _SAMPLES


def names_channel(heading: str) -> bool:
    return bare(heading) != "c" and bool(_CHANNELS.fullmatch(stem(heading)))


def data_name(heading: str) -> str | None:
    """The lab's name for a column such as "Plaintext (hex)", or for one byte such as "pt_3"."""
    return standard_name(stem(heading).removesuffix("hex").removesuffix("byte"))
