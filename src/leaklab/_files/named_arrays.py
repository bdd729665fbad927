"""Makes a set of the arrays in an `.npz`, HDF5 or MATLAB file, or in a dict.

Names are paths, such as "Attack_traces/metadata/plaintext".
"""

import re
from collections import defaultdict
from collections.abc import Mapping

from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.arrays import Array, stacked
from leaklab._files.contents import Contents, Shapes
from leaklab._files.errors import some_of
from leaklab._files.naming import add_fields, folded, standard_name
from leaklab._files.text import headings
from leaklab._read_options import ReadOptions

OPTIONS = ("array", "array_traces")

_SAMPLES = "(trace|sample|wave(form)?|leakage)s?"
_SURELY_DATA = r"(^|[_/])(plaintext|ciphertext)s?(_(?!trace|wave)[^/]*)?$"
_LAST_NUMBER = re.compile(r"([0-9]{1,18})(?=[^0-9]*$)")
_USUAL_DATA_BYTES = (1, 8, 10, 12, 16, 20, 24, 32, 64)


def contents_of(
    arrays: Mapping[str, Array], options: ReadOptions, where: object, label: object = None
) -> Contents:
    wanted = options.array and options.array.strip("/")
    if wanted not in arrays and label is None:
        arrays = _with_series_stacked(arrays, where)
    chosen = _choose(arrays, wanted, where)
    samples, beside = arrays[chosen], _data_beside(chosen, arrays, by_leaf=label is not None)
    data = {name: arrays[stored] for name, stored in beside.items()}
    read = {chosen, *beside.values()}
    shapes = {ours: field.shape for name, field in data.items() if (ours := standard_name(name))}
    guesses = []
    if not (wanted or _is_usual(chosen)) and len(_unnamed(arrays)) > 1:
        guesses.append(
            f"{samples.name} is read as the traces. If that is wrong, pass --array NAME."
        )

    def oriented(*, in_columns: bool) -> Contents:
        array = samples.turned() if in_columns else samples
        contents = Contents(
            samples=array.as_one_row() if len(array.shape) == 1 else array.rows(),
            provenance=dict(array.provenance),
            guesses=guesses,
            unread=[name for name in arrays if name not in read],
            chunk=array.chunks[0],
        )
        traces = contents.samples.shape[0]
        fields = {
            name: field.rows()
            if _is_one_key(name, field.shape)
            else field.per_trace(traces, in_columns=in_columns)
            for name, field in data.items()
        }
        add_fields(contents, fields, where, label)
        return contents

    def settled(side_files: Shapes) -> Contents:
        axis = _axis_of_traces(samples, shapes | dict(side_files))
        if samples.is_vector:
            return oriented(in_columns=(samples.shape.index(1) if axis is None else axis) == 1)
        if axis is None:
            raise InputError(
                f"{samples.name} has {samples.shape[0]:,} rows and {samples.shape[1]:,} columns, "
                "and either may be its traces. Say which with --array-traces rows or columns."
            )
        if axis == 1:
            guesses.append(
                f"Each column of {samples.name} is read as a trace, since the data are for "
                f"{samples.shape[1]:,} traces. If that is wrong, pass --array-traces rows."
            )
        return oriented(in_columns=axis == 1)

    if len(samples.shape) == 1:
        return oriented(in_columns=False)
    if samples.any_way and len(samples.shape) > 2:
        raise InputError(f"{samples.name} has the shape {samples.shape}. Save it as a matrix.")
    if samples.any_way and samples.shape and options.array_traces is None:
        return Contents(samples=samples.rows(), settle=settled)
    is_plain_table = len(samples.shape) == 2 and not samples.is_vector and label is None
    if is_plain_table and options.array_traces is None and _axis_of_traces(samples, shapes) == 1:
        raise InputError(
            f"{samples.name} has {samples.shape[0]:,} rows, but its data seem to be for its "
            f"{samples.shape[1]:,} columns. Say which are traces with "
            "--array-traces rows or columns."
        )
    return oriented(in_columns=options.array_traces == "columns")


def side_array(arrays: Mapping[str, Array], name: str, where: object) -> Array:
    """The array of a side file that holds the data of this name."""
    arrays = _with_series_stacked(arrays, where)
    found = [stored for stored in arrays if name in (leaf := _leaf(stored), standard_name(leaf))]
    if len(found := found or list(arrays)) != 1:
        raise InputError(
            f"Cannot tell which array of {where} to read. It has: {some_of(found)}. "
            f"Call just one '{name}'."
        )
    return arrays[found[0]]


def _choose(arrays: Mapping[str, Array], wanted: str | None, where: object) -> str:
    """Which array holds the samples."""
    possible = _unnamed(arrays)
    listing = some_of(possible or [*arrays])
    if wanted is not None:
        if wanted not in arrays:
            raise InputError(f"{where} has no array '{wanted}'. It has: {listing}.")
        return wanted
    # One with a usual name is chosen even if it cannot be read, so that the error says why.
    if usual := list(filter(_is_usual, possible)) or [
        name for name in arrays if _is_usual(name) and (arrays[name].size != 1 or not possible)
    ]:
        depth = min(name.count("/") for name in usual)
        # A table further down may be another probe's traces. A vector may be a setting.
        tables = [name for name in usual if len(arrays[name].shape) > 1]
        tables = [name for name in tables if not arrays[name].is_vector]
        candidates = [name for name in usual if name.count("/") == depth or name in tables]
    else:
        longest = max((arrays[name].size for name in possible if arrays[name].is_vector), default=0)
        tables = [name for name in possible if not arrays[name].is_vector]
        candidates = tables if any(arrays[name].size > longest for name in tables) else possible
    if len(candidates) != 1 and len(arrays) != 1:
        raise InputError(
            f"Cannot tell which array of {where} holds the traces. It has: {listing}. "
            "Name one with --array NAME."
        )
    return (candidates or [*arrays])[0]


def _unnamed(arrays: Mapping[str, Array]) -> list[str]:
    """Those that may be samples, as they are several numbers and no name says what else."""
    return [
        name
        for name, array in arrays.items()
        if array.is_numeric and array.size > 1 and "metadata/" not in name
        if not (array.is_vector and headings.is_time(_leaf(name)))
        if not (standard_name(_leaf(name)) or re.search(_SURELY_DATA, name.lower()))
    ]


def _data_beside(chosen: str, arrays: Mapping[str, Array], *, by_leaf: bool) -> dict[str, str]:
    """A name for each array that may hold data of the chosen traces, and of no other ones.

    Data go with the traces whose name has most words in common with theirs.
    """
    ours = set(_words(chosen))

    def short_name(stored: str) -> str:
        """Beside traces_test, plaintext_test is the plaintext. So is plaintext/test."""
        rest = "".join(word for word in _words(stored) if word not in ours)
        return rest if standard_name(rest) and not by_leaf else _leaf(stored)

    names = {stored: short_name(stored) for stored in arrays if stored != chosen}
    rivals = {
        stored: set(_words(stored))
        for stored, name in names.items()
        if not standard_name(name) and "metadata/" not in stored and _is_rival(stored, chosen)
    }
    found: dict[str, list[tuple[int, bool, str]]] = defaultdict(list)
    for stored, name in names.items():
        array, words = arrays[stored], set(_words(stored))
        if standard_name(name):
            is_data = array.is_numeric and array.shape != () and array.size > 0
        else:
            is_data = (
                array.dtype.str == "|u1" and len(array.shape) in (1, 2) and stored not in rivals
            )
        nearness = len(words & ours)
        if is_data and all(len(words & theirs) <= nearness for theirs in rivals.values()):
            found[name].append((nearness, "metadata/" in stored, stored))
    ranked = {name: sorted(places, reverse=True) for name, places in found.items()}
    return {
        name: places[0][2]
        for name, places in ranked.items()
        if len(places) == 1 or places[0][:2] > places[1][:2]
    }


def _is_rival(name: str, chosen: str) -> bool:
    """Whether it holds other traces, as b/em does beside a/em, or traces_2 beside traces_1."""

    def kind(name: str) -> list[str]:
        return [word if re.fullmatch(_SAMPLES, word) else "" for word in _words(name)]

    is_alike = any(kind(chosen)) and kind(name) == kind(chosen)
    return is_alike or _is_usual(name) or _leaf(name) == _leaf(chosen)


def _axis_of_traces(samples: Array, data: Shapes) -> int | None:
    """The one axis that is as long as all the data. Best if these are then of a usual size."""
    shapes = [(*shape, 1)[:2] for name, shape in data.items() if not _is_one_key(name, shape)]
    fitting = [axis for axis in (0, 1) if all(samples.shape[axis] in shape for shape in shapes)]
    if len(fitting) == 2:
        fitting = [
            axis
            for axis in fitting
            if all(sum(shape) - samples.shape[axis] in _USUAL_DATA_BYTES for shape in shapes)
        ]
    return fitting[0] if len(fitting) == 1 else None


def _with_series_stacked(arrays: Mapping[str, Array], where: object) -> dict[str, Array]:
    """The vectors trace_0, trace_1 and so on become trace_*. A few may as well be channels."""
    series: dict[str, dict[int, str]] = defaultdict(dict)
    for name, array in arrays.items():
        is_channel = headings.subject(_leaf(name)) == "channel"
        if array.is_vector and not is_channel and (number := _LAST_NUMBER.search(name)):
            series[_LAST_NUMBER.sub("*", name, 1)].setdefault(int(number[1]), name)
    of_traces = [names.keys() for name, names in series.items() if _is_usual(name) and 0 in names]
    result = dict(arrays)
    for pattern, names in series.items():
        if len(names) > limits.MOST_CHANNELS or (len(names) > 1 and names.keys() in of_traces):
            vectors = [result.pop(names[number]) for number in sorted(names)]
            result[pattern] = stacked(f"{pattern} in {where}", vectors)
    return result


def _is_one_key(name: str, shape: tuple[int, ...]) -> bool:
    return standard_name(name) == "key" and 1 in (*shape, 1)[:2]


def _is_usual(name: str) -> bool:
    return bool(re.fullmatch(_SAMPLES, folded(_leaf(name)))) and "metadata/" not in name


def _leaf(name: str) -> str:
    return name.removesuffix("/*").rpartition("/")[2]


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())
