"""Loads the Python function that says what a kernel should compute."""

import inspect
import runpy
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from leaklab._errors import InputError
from leaklab.kernels.manifest.kernel import Kernel

Reference = Callable[[Mapping[str, bytes]], dict[str, bytes]]


def load_reference(kernel: Kernel) -> Reference | None:
    """The manifest's function takes each input by name, as bytes.

    It also gets the integer arguments that it names. It returns a dict of the outputs, or
    plain bytes where there is one output.
    """
    if kernel.reference is None:
        return None
    function, subject = reference_function(kernel), _subject(kernel)
    named = inspect.signature(function).parameters if inspect.isfunction(function) else {}
    integers = {
        argument.name: argument.integer
        for argument in kernel.arguments
        if argument.integer is not None and argument.name in named
    }
    sizes = {output.name: output.size for output in kernel.outputs}

    def reference(inputs: Mapping[str, bytes]) -> dict[str, bytes]:
        values = kernel.unpacked(inputs)
        try:
            result = function(**values, **integers)
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{subject} raised {error!r}. It is called with bytes for: {', '.join(values)}."
            ) from None
        outputs = result if isinstance(result, dict) else dict.fromkeys(list(sizes)[:1], result)
        binary = all(isinstance(value, bytes | bytearray) for value in outputs.values())
        if not binary or {key: len(value) for key, value in outputs.items()} != sizes:
            wanted = ", ".join(f"'{key}' ({size} bytes)" for key, size in sizes.items())
            raise InputError(f"{subject} must return a dict of bytes with {wanted or 'no keys'}.")
        return {key: bytes(value) for key, value in outputs.items()}

    return reference


def reference_function(kernel: Kernel) -> Callable[..., Any]:
    """As its author wrote it, with no check of what it returns."""
    return load_named(kernel.folder, kernel.reference or "", _subject(kernel))


def load_named(folder: Path, text: str, subject: str) -> Callable[..., Any]:
    """The function or class that `text` names as FILE.py:NAME."""
    file, _, name = text.rpartition(":")
    if not file or not (folder / file).is_file():
        raise InputError(f"{subject} must be FILE.py:NAME, with the file beside the manifest.")
    try:
        function = _run_beside_its_modules((folder / file).resolve()).get(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{subject} does not load: {error!r}.") from None
    if not callable(function):
        raise InputError(f"{subject} names no function or class in {file}.")
    return cast(Callable[..., Any], function)


def reference_text(kernel: Kernel) -> bytes:
    """The file of a reference that has loaded."""
    return (kernel.folder / (kernel.reference or "").rpartition(":")[0]).read_bytes()


def _subject(kernel: Kernel) -> str:
    return f"{kernel.manifest}: the reference '{kernel.reference}'"


def _run_beside_its_modules(path: Path) -> dict[str, Any]:
    """As `python FILE` would. Those modules are then forgotten: the next kernel has its own."""
    known = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    try:
        return runpy.run_path(str(path))
    finally:
        sys.path.remove(str(path.parent))
        for name in set(sys.modules) - known:
            if Path(getattr(sys.modules[name], "__file__", None) or "").parent == path.parent:
                del sys.modules[name]
