"""A stored set, for scared's own attacks and preprocessing."""

from importlib.util import find_spec
from typing import Any

from leaklab import _files
from leaklab._errors import ToolError
from leaklab._read_options import ReadOptions, Traces


def to_scared(path: Traces, *, read: ReadOptions | None = None) -> Any:
    """Opens a set of any format as an `estraces.TraceHeaderSet`, which streams from disk.

    Its metadata are the set's inputs and outputs by name, and `classes`. Its headers are the
    provenance. Notes on the set, such as segments left out, are in the header `notes`.
    It needs the extra `scared`.
    """
    if find_spec("estraces") is None:
        raise ToolError("scared is not installed. Install it with: pip install scared")
    from leaklab._files.scared_set import trace_header_set

    traces = _files.open_set(path, read=read)
    traces.provenance = {**traces.provenance, "notes": traces.notes}
    return trace_header_set(traces, when_unused=traces.close)
