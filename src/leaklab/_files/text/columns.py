"""Tells what each column of a table holds, and which way its traces run."""

from collections import Counter
from dataclasses import dataclass, field

from leaklab._errors import InputError
from leaklab._files.errors import some_of
from leaklab._files.limits import MOST_CHANNELS
from leaklab._files.naming import folded
from leaklab._files.text import headings
from leaklab._files.text.numbers import FEWEST_EVEN, counts, is_number, rises_evenly
from leaklab._files.text.table import Table
from leaklab._read_options import ReadOptions


@dataclass
class Columns:
    """`data` has, for a name such as "key", its one column in hex or its column for each byte."""

    samples: list[int]
    data: dict[str, list[int]]
    are_traces: bool = False
    time: int | None = None
    notes: list[str] = field(default_factory=list)


def assign_columns(table: Table, options: ReadOptions) -> Columns:
    timed = any(map(headings.is_time, table.heading[:2]))
    data: dict[str, list[int]] = {}
    for at, heading in enumerate(table.heading if options.csv_traces != "columns" else []):
        # Beside a time axis, Input and Output are a scope's channels.
        channel = timed and headings.bare(heading) in ("input", "output")
        if (name := headings.data_name(heading)) and not channel:
            data.setdefault(name, []).append(at)
    taken = {at for group in data.values() for at in group}
    columns = Columns([at for at in table.numeric if at not in taken], data)
    if columns.samples:
        counter = _take_counter(table, columns)
        if options.csv_traces:
            columns.are_traces = options.csv_traces == "columns"
        else:
            vertical = timed or options.csv_channel is not None
            columns.are_traces = _are_traces(table, columns, counter, vertical=vertical)
    if columns.are_traces:
        _take_time(table, columns)
    if not columns.samples:
        raise InputError(f"{table.file.path} has no column of samples. Export it again with them.")
    if options.csv_channel is not None:
        columns.samples = _channel(table, columns.samples, options.csv_channel)
    offered = columns.samples
    _take_strays(table, columns, taken)
    if columns.are_traces and not (options.csv_traces or options.csv_channel):
        _require_one_channel(table, columns.samples, offered)
    elif not options.csv_traces:
        _require_no_channel_rows(table)
    columns.are_traces |= len(columns.samples) == 1 and not data
    for group in (columns.samples, *data.values()):
        group[:] = headings.in_order(group, table.heading)
    return columns


def _take_counter(table: Table, columns: Columns) -> str | None:
    """Drops a first column that numbers the lines, and returns its heading."""
    if len(columns.samples) < 2:
        return None
    name, following = map(table.name, columns.samples[:2])
    values = table.values(columns.samples[0])
    if table.heading:
        rising = values == sorted(values) and all(map(float.is_integer, values))
        numbered = headings.stem(name) == headings.stem(following) != ""
        found = rising and headings.is_counter(name) and not numbered
    elif found := len(values) >= FEWEST_EVEN and counts(values):
        columns.notes.append("the first column counts the lines, so it is left out")
    return table.name(columns.samples.pop(0)) if found else None


def _are_traces(table: Table, columns: Columns, counter: str | None, *, vertical: bool) -> bool:
    samples = columns.samples
    subject = headings.subject(table.name(samples[len(samples) // 2]))
    if columns.data or (len(samples) > 2 and subject == "sample"):
        return False
    if vertical or len(samples) == 1 or subject in ("trace", "channel"):
        return True
    if (counted := headings.subject(counter or "")) in ("trace", "sample"):
        return counted == "sample"
    even = rises_evenly(first := table.values(samples[0]))
    if even and not all(map(float.is_integer, first)):
        return True
    if even or (counter is not None and not table.heading):
        raise InputError(
            f"{table.file.path}: the first column rises evenly, so it may be a time axis or may "
            "number the traces. Say which way traces run with --csv-traces rows or columns."
        )
    if subject != "sample":
        if len(samples) <= MOST_CHANNELS < len(table.body) / 2:
            raise InputError(
                f"{table.file.path} has only {len(samples)} columns, which may be channels: "
                f"{_listing(table, samples)}. Choose one with --csv-channel, or say which way "
                "traces run with --csv-traces rows or columns."
            )
        columns.notes.append("each line is read as a trace; if not, pass --csv-traces columns")
    return False


def _take_time(table: Table, columns: Columns) -> None:
    named = [at for at in columns.samples[:2] if headings.is_time(table.name(at))]
    at = (named or columns.samples)[0]
    # It takes two of the three signs.
    if bool(named) + (len(columns.samples) > 1) + rises_evenly(table.values(at)) >= 2:
        columns.time = at
        columns.samples.remove(at)
        if not named:
            columns.notes.append(f"column {at + 1} rises evenly, so it is taken for the time")


def _channel(table: Table, samples: list[int], wanted: str) -> list[int]:
    """By its heading, or else by its column's number."""
    found = [at for at in samples if headings.bare(table.name(at)) == headings.bare(wanted)]
    found = found or [
        at for at in samples if folded(table.channel(at) or "?") == folded(wanted) != ""
    ]
    found = found or [at for at in samples if str(at + 1) == wanted]
    if len(found) != 1:
        raise InputError(
            f"{table.file.path} has {len(found) or 'no'} channel{'s' if found else ''} '{wanted}'. "
            f"Give one heading or column number of: {_listing(table, samples)}."
        )
    return found


def _take_strays(table: Table, columns: Columns, data: set[int]) -> None:
    """Among s0, s1 and s2, a column called "temperature" is no sample."""
    stems = {at: headings.stem(table.name(at)) for at in columns.samples}
    ((usual, count),) = Counter(stems.values()).most_common(1)
    left = {at for at in stems if stems[at] != usual} if 2 * count > len(stems) else set()
    columns.samples = [at for at in stems if at not in left]
    if not columns.are_traces:
        cells = enumerate(table.body[0].cells)
        texts = {
            at for at, cell in cells if at not in stems and cell.strip() and not is_number(cell)
        }
        left |= texts - data
    if left:
        columns.notes.append(f"columns left out: {_listing(table, sorted(left))}")


def _require_one_channel(table: Table, samples: list[int], offered: list[int]) -> None:
    """`offered` has the strays too: beside D0 to D15, the one CH1 is what matters."""
    names = [table.name(at) for at in samples]
    if len(names) < 2:
        return
    are_traces = set(map(headings.subject, names)) == {"trace"}
    numbered = len(set(map(headings.stem, names))) == 1 and len(set(names)) > 1
    # Keysight heads its time "x-axis", and its channels with bare numbers.
    named = table.name(0).lower() == "x-axis" or len(set(map(table.channel, offered))) > 1
    many = len(names) > MOST_CHANNELS and (numbered or not any(names))
    if named or not (are_traces or many):
        raise InputError(
            f"{table.file.path} has several channels: {_listing(table, offered)}. Choose one with "
            "--csv-channel and its heading or number, or pass --csv-traces columns if each is a "
            "trace."
        )


def _require_no_channel_rows(table: Table) -> None:
    labels = {line.cells[0].strip() for line in table.body}
    channels = sorted(label for label in labels if headings.subject(label) == "channel")
    if len(channels) > 1:
        raise InputError(
            f"{table.file.path} has lines of several channels: {some_of(channels, 10)}. Export "
            "one, or pass --csv-traces rows if each line is a trace."
        )


def _listing(table: Table, columns: list[int]) -> str:
    names = {at: table.channel(at) or "".join(table.heading[at : at + 1]) for at in columns[:10]}
    return ", ".join(f"{at + 1} '{name}'" if name else str(at + 1) for at, name in names.items())
