"""The calls that belong to one manifest: its own, an AEAD's other direction, and its `cases`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from leaklab._errors import InputError
from leaklab._toml import about
from leaklab.kernels.manifest.kernel import Kernel
from leaklab.kernels.manifest.loader import kernel_from
from leaklab.kernels.manifest.tables import CaseTable, ManifestTable, read_manifest

# Around the ends of words and of common blocks, where code takes other paths.
_TELLING_LENGTHS = (21, 0, 8, 32, 1, 14)


@dataclass(frozen=True)
class Case:
    table: ManifestTable
    manifest: Path
    shares: int
    ext: str
    inputs: Mapping[str, bytes | str] = field(default_factory=dict)

    @property
    def kernel(self) -> Kernel:
        with about(self.manifest):
            usual = kernel_from(self.table, self.manifest, self.shares, {}, self.ext)
            lengths = usual.lengths_in(self.inputs)
            kernel = kernel_from(self.table, self.manifest, self.shares, lengths, self.ext)
        return kernel.holding(kernel.parse_inputs(self.inputs))

    def at_other_lengths(self) -> Iterator[Kernel]:
        variable = [argument for argument in self.kernel.inputs if argument.lengths]
        for turn in range(len(_TELLING_LENGTHS) if variable else 0):
            inputs = dict(self.inputs)
            for number, argument in enumerate(variable):
                allowed = argument.lengths or range(1)
                extra = _TELLING_LENGTHS[(turn + number) % len(_TELLING_LENGTHS)]
                length = min(allowed[0] + extra * argument.length_step, allowed[-1])
                inputs[argument.name] = f"length:{length}"
            # An example may fail at lengths that the kernel takes.
            for table in (self.table, self.table.model_copy(update={"example": None})):
                try:
                    kernel = replace(self, table=table, inputs=inputs).kernel
                except InputError:  # the manifest's expressions do not allow these lengths
                    continue
                yield kernel
                break


def cases_of(kernel: Kernel, inputs: Mapping[str, bytes | str] = {}) -> list[Case]:
    """The first is `kernel` itself, which was loaded with these `inputs`."""
    path, shares = kernel.manifest, kernel.shares
    own = read_manifest(path, decrypts=kernel.decrypts)
    cases = [Case(own, path, shares, kernel.ext, inputs)]
    if kernel.aead:
        other = Case(read_manifest(path, decrypts=not kernel.decrypts), path, shares, kernel.ext)
        cases.append(replace(other, inputs=_same_message(kernel, other.kernel)))
    return cases + listed_cases(kernel)


def listed_cases(kernel: Kernel) -> list[Case]:
    tables = read_manifest(kernel.manifest).cases
    return [_listed(kernel, table, number) for number, table in enumerate(tables, start=1)]


def _same_message(kernel: Kernel, other: Kernel) -> dict[str, bytes | str]:
    """The lengths of one direction, for the other."""
    sizes = {argument.name: argument.size for argument in kernel.arguments}
    variable = (argument.name for argument in other.inputs if argument.lengths)
    return {name: f"length:{sizes[name]}" for name in variable}


def _listed(kernel: Kernel, case: CaseTable, number: int) -> Case:
    path = kernel.manifest
    table = read_manifest(path)
    if table.aead and case.entry == read_manifest(path, decrypts=True).entry:
        table = read_manifest(path, decrypts=True)
    changes: dict[str, object] = {"name": f"{table.name}:{case.name or number}"}
    if case.entry not in (None, table.entry) or case.args is not None:
        # The manifest's reference and markers belong to its own entry.
        changes |= {"entry": case.entry or table.entry, "reference": None, "aead": None}
        if case.args is not None:
            changes |= {"example": None, "bundles": []}
        if case.entry not in (None, table.entry):
            changes |= {"start": None, "stop": None}
    if case.reference:
        changes["reference"] = case.reference

    arguments, inputs = list(case.args or table.args), dict(case.inputs)
    for place, argument in enumerate(arguments):
        if argument.role == "integer" and argument.name in inputs:
            arguments[place] = argument.model_copy(update={"value": inputs.pop(argument.name)})
    changes["args"] = arguments
    held = {name: value for name, value in inputs.items() if isinstance(value, str)}
    try:
        if numbers := sorted(inputs.keys() - held.keys()):
            raise InputError(f"'{numbers[0]}' is no integer: give hex digits or 'length:N'.")
        found = Case(table.model_copy(update=changes), path, kernel.shares, kernel.ext, held)
        _ = found.kernel
    except InputError as error:
        detail = str(error).removeprefix(f"{path}: ")
        raise InputError(f"{path}, in [[cases]] number {number}: {detail}") from None
    return found
