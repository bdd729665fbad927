"""An entry of a manifest's `declassify`."""

from collections.abc import Callable, Sequence

from leaklab._errors import suggestion
from leaklab.kernels.manifest.kernel import Argument, Declassify
from leaklab.kernels.manifest.tables import DeclassifyTable, ManifestTable

_KINDS = ("returns", "writes", "output", "variable")


def declassify_from(
    entry: DeclassifyTable,
    table: ManifestTable,
    arguments: Sequence[Argument],
    evaluate: Callable[[int | str], int],
) -> Declassify:
    given = [(kind, name) for kind in _KINDS if (name := getattr(entry, kind))]
    if len(given) != 1:
        raise ValueError(f"give each entry of 'declassify' one of the keys {', '.join(_KINDS)}.")
    size = None if entry.bytes is None else evaluate(entry.bytes)
    found = Declassify(*given[0], size, entry.argument)  # type: ignore[arg-type]
    if (entry.argument is not None) != (found.kind == "writes" and size is not None):
        raise ValueError(
            f"to declassify one buffer of a function, give 'writes', 'argument' and 'bytes'. "
            f"Correct the entry for {found.name}."
        )
    if size is not None and (size < 0 or (found.kind == "returns" and size not in range(1, 9))):
        raise ValueError(f"{found} cannot have {size} bytes. Correct 'declassify'.")
    if found.kind == "output":
        _require_unshared(found.name, table, arguments)
    return found


def _require_unshared(name: str, table: ManifestTable, arguments: Sequence[Argument]) -> None:
    outputs = {argument.name: argument for argument in arguments if argument.is_output}
    # One manifest serves all its cases, and both directions of a cipher.
    if name not in outputs and not (table.cases or table.aead):
        raise ValueError(
            f"'declassify' names '{name}', which is no output."
            f"{suggestion(name, outputs)} Correct the name."
        )
    if name in outputs and outputs[name].shares > 1:
        raise ValueError(
            f"the output '{name}' is shared, so it is never unmasked. Take it out of 'declassify', "
            "or give it 'shares = 1' if the code unmasks it."
        )
