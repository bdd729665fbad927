"""What the heading of a column says about it."""

import re

from leaklab._files.naming import folded, standard_name

_TIME_UNIT = "[mµμunp]?s"
_TIME = rf"(times?|t|x|xaxis|seconds?|sequence|zeit|temps)(in)?({_TIME_UNIT})?|{_TIME_UNIT}"
_UNIT = re.compile(
    r"(?:^|(?P<bracket>[(\[])|[\s_/:])(?P<prefix>[mµμunk]|milli|micro|nano)?"
    r"(?P<base>V(?:olts?)?|A(?:mps?|mperes?)?)[)\]]?$",
    re.I,
)
_PREFIXES = {"µ": "u", "μ": "u", "micro": "u", "milli": "m", "nano": "n"}
_ORDINAL = "(id|index|no|nr|number)?"
_SUBJECTS = {
    "trace": f"(traces?|tr|wave|waveform|capture|run|segment|frame){_ORDINAL}",
    "sample": f"(s|samples?|points?|cycle){_ORDINAL}",
    "channel": "(ch|c|chan|channel|kanal|math|ref)[a-h]?v?",
}


def bare(heading: str) -> str:
    """Without a unit in brackets, case or punctuation."""
    return folded(re.sub(r"[(\[].*?[)\]]", "", heading))


def stem(heading: str) -> str:
    """What numbered headings share: "s" for s0 and s1."""
    return re.sub(r"\d+(e\d+)?", "", folded(heading) if "[" in heading else bare(heading))


def unit(heading: str) -> str | None:
    """That of the samples, in "mV", "(mV)", "CH1 [mV]", "U/mV", "ch1_mv" or "U in millivolts"."""
    found = _UNIT.search(heading.strip())
    if not found:
        return None
    prefix, base = (found["prefix"] or "").lower(), found["base"][0].upper()
    # "Channel A" is not in amperes.
    if base == "A" and not (prefix or found["base"][1:] or found["bracket"]):
        return None
    return _PREFIXES.get(prefix, prefix) + base


def is_time(heading: str) -> bool:
    return bool(re.fullmatch(_TIME, bare(heading)))


def is_unit(heading: str) -> bool:
    vertical = "([mµμunk]|milli|micro|nano)?(v|a|volts?)"
    return bool(re.fullmatch(rf"|{vertical}|second|sequence|{_TIME_UNIT}", folded(heading)))


def is_unit_setting(name: str) -> bool:
    """Whether a line above the table that starts so gives the samples' unit."""
    return bool(re.fullmatch(r"(vertical|vert|y|yaxis)?units?", folded(name)))


def subject(heading: str) -> str | None:
    """Whether it names a trace, a sample or a channel, as "Trace 7" and "sample_id" do."""
    found = (name for name, words in _SUBJECTS.items() if re.fullmatch(words, stem(heading)))
    return None if bare(heading) == "c" else next(found, None)


def is_counter(heading: str) -> bool:
    """Whether its column may number the lines."""
    words = f"(idx|i|n|row|unnamed0?)?{_ORDINAL}|{_SUBJECTS['trace']}0?|{_SUBJECTS['sample']}"
    return bool(re.fullmatch(words, bare(heading)))


def in_order(columns: list[int], heading: list[str]) -> list[int]:
    """Sorted as text, pt10 comes before pt2. The headings' numbers give the true order."""
    found = [
        re.fullmatch(r"[^0-9.,-]*([0-9]{1,9})[^0-9]*", heading[at]) for at in columns if heading
    ]
    numbers = [int(match[1]) for match in found if match]
    if len(numbers) < len(columns):
        return columns
    return [at for _, at in sorted(zip(numbers, columns, strict=True))]


def data_name(heading: str) -> str | None:
    """The lab's name for a column such as "Plaintext (hex)", or for one byte such as "pt_3"."""
    return standard_name(stem(heading).removesuffix("hex").removesuffix("byte"))
