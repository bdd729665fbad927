"""A folder with a file for each trace, or for each run of traces, in any format."""

from contextlib import ExitStack
from contextvars import Context
from dataclasses import replace
from pathlib import Path

from leaklab import _progress
from leaklab._errors import InputError
from leaklab._files import limits
from leaklab._files.blobs import Spool
from leaklab._files.contents import Contents, Format, Rows
from leaklab._files.detection import format_of
from leaklab._files.folder_files import files_in, folder_of_sets, is_series
from leaklab._files.rows import as_one_row, joined, spooled, spread_single_values
from leaklab._files.scales import require_alike
from leaklab._read_options import ReadOptions

# A process may have few more files open than this, and some formats take two for each.
_MOST_OPEN_FILES = 64


def read_folder(folder: Path, options: ReadOptions, stack: ExitStack) -> tuple[Format, Contents]:
    files, left_out = files_in(folder, options)
    chosen = format_of(files[0], options)
    is_copied = len(files) > _MOST_OPEN_FILES and not chosen.holds_nothing
    spool = Spool(str(folder), stack) if is_copied else None
    may_join_sets = options.files is not None or is_series(files)
    parts: list[Contents] = []
    with _progress.task(f"Reading {folder.name}", len(files)) as advance:
        for file in files:
            if format_of(file, options) is not chosen:
                raise InputError(
                    f"{file} has another format than {files[0].name}. Choose the files of one "
                    "with --files PATTERN."
                )
            with ExitStack() as own:
                # In an empty context, no file shows progress of its own.
                part = Context().run(_read_part, file, chosen, options, own if spool else stack)
                if part.samples.shape[0] > 1 and not may_join_sets:
                    raise folder_of_sets(folder, file)
                _require_no_channels(part, chosen, options)
                _require_like_first(file, part, files[0], parts[0] if parts else part)
                if parts and not chosen.narrows_types:
                    _require_same_type(part.samples, parts[0].samples, file, files[0])
                parts.append(_copied(part, spool) if spool else part)
            advance(1)
    contents = _joined(folder, files, parts)
    contents.unread += left_out
    return chosen, contents


def _read_part(file: Path, chosen: Format, options: ReadOptions, stack: ExitStack) -> Contents:
    part = chosen.read(file, options, stack)
    if part.settle:
        part = part.settle({})
    traces, samples = part.samples.shape
    sizes = [rows.shape[0] for rows in _data(part).values()]
    if samples == 1 and traces not in sizes and options.array_traces != "rows":
        part.samples, traces = as_one_row(part.samples), 1
    spread_single_values(part)
    for name, rows in _data(part).items():
        if rows.shape[0] != traces:
            raise InputError(
                f"{file} has {rows.shape[0]:,} rows of '{name}' and {traces:,} traces. "
                "Give one row for each trace."
            )
    return part


def _require_no_channels(part: Contents, chosen: Format, options: ReadOptions) -> None:
    """A file for each capture often has a row or a column for each channel, and for the time."""
    traces, samples = part.samples.shape
    if traces == 1 or min(traces, samples) > limits.MOST_CHANNELS or _data(part):
        return
    for option in {"array_traces", "csv_traces"}.intersection(chosen.options):
        if getattr(options, option) is None:
            remedy = "--csv-channel" if option == "csv_traces" else "a file for each channel"
            raise InputError(
                f"{part.samples.name} has {min(traces, samples)} series of values, which may be "
                f"channels. Choose one with {remedy}, or pass --{option.replace('_', '-')} rows "
                "or columns if they are traces."
            )


def _require_like_first(file: Path, part: Contents, first_file: Path, first: Contents) -> None:
    require_alike(first_file, first.provenance, file, part.provenance)
    stated = [{*_data(each), *each.provenance.keys() & {"unit"}} for each in (first, part)]
    if differing := stated[0] ^ stated[1]:
        raise InputError(
            f"Only one of {first_file} and {file} states its {min(differing)}. Export them alike."
        )


def _require_same_type(samples: Rows, first: Rows, file: Path, first_file: Path) -> None:
    """The step between an ADC's codes and volts would drown any leak."""
    ours, theirs = samples.dtype, first.dtype
    if ours.name != theirs.name and not ours.kind == theirs.kind == "f":
        raise InputError(
            f"{first_file} has samples of type {theirs.name}, and {file} of {ours.name}, so they "
            "may be on different scales. Save them alike, or for .trs give --sample-type."
        )


def _data(part: Contents) -> dict[str, Rows]:
    classes = {} if part.classes is None else {"classes": part.classes}
    return part.inputs | part.outputs | classes


def _copied(part: Contents, spool: Spool) -> Contents:
    return replace(
        part,
        samples=spooled(part.samples, spool),
        classes=part.classes and spooled(part.classes, spool),
        inputs={name: spooled(rows, spool) for name, rows in part.inputs.items()},
        outputs={name: spooled(rows, spool) for name, rows in part.outputs.items()},
    )


def _joined(folder: Path, files: list[Path], parts: list[Contents]) -> Contents:
    def once(texts_of: list[list[str]]) -> list[str]:
        pairs = zip(files, texts_of, strict=True)
        return [
            *{text.replace(str(file), str(folder)): 0 for file, texts in pairs for text in texts}
        ]

    first = parts[0]
    contents = Contents(
        samples=joined(str(folder), [part.samples for part in parts]),
        outputs=dict(first.outputs),
        provenance={
            key: value
            for key, value in first.provenance.items()
            if all(part.provenance.get(key) == value for part in parts)
        },
        notes=once([part.notes for part in parts]),
        guesses=once([part.guesses for part in parts]),
        unread=once([part.unread for part in parts]),
    )
    for name in _data(first):
        contents.add(name, joined(f"'{name}' in {folder}", [_data(part)[name] for part in parts]))
    if len(files) > 1:
        contents.notes.append(
            f"{folder}: {len(files):,} files are read, from {files[0].name} to {files[-1].name}."
        )
    return contents
