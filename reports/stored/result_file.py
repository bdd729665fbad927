"""The `.leaklab` file: a ZIP archive of result.json and one .npy for each array."""

import json
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklab._errors import InputError, LeaklabError
from leaklab._outputs import replacing, require_folder
from leaklab._results.analysis import SnrResult, TvlaResult
from leaklab._results.attacks import CpaResult, TemplateResult
from leaklab._results.base import serialised
from leaklab._results.repair import CampaignResult
from leaklab._results.reportable import Reportable
from leaklab._results.simulation import CheckResult, CompareResult
from leaklab.reports.destination import INDEX, PAGE_SUFFIXES, RESULT_NAME, RESULT_SUFFIX
from leaklab.reports.stored.fields import decoded
from leaklab.reports.stored.migration import from_version_1

FORMAT, VERSION = "leaklab-result", 2

DAMAGE = (ArithmeticError, LookupError, RecursionError, StopIteration, TypeError, ValueError)
"""What fields of the right types raise if they do not fit each other."""

_KINDS: dict[str, type[Reportable]] = {
    "compare": CompareResult,
    "check": CheckResult,
    "tvla": TvlaResult,
    "cpa": CpaResult,
    "template": TemplateResult,
    "snr": SnrResult,
    "campaign": CampaignResult,
}
_DOCUMENT = "result.json"
_MAX_BYTES, _MAX_DOCUMENT_BYTES = 4 << 30, 512 << 20
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_UNREADABLE = (zipfile.BadZipFile, zlib.error, TokenError, EOFError, RuntimeError, OSError, *DAMAGE)


def save(result: Reportable, path: Path) -> None:
    """The file appears whole or not at all."""
    if path.suffix != RESULT_SUFFIX:
        raise InputError(f"End the result's name, {path}, in {RESULT_SUFFIX}.")
    require_folder(path.parent)
    arrays: dict[str, NDArray[Any]] = {}
    kind = next(name for name, cls in _KINDS.items() if isinstance(result, cls))
    document = {"format": FORMAT, "version": VERSION, "kind": kind}
    fields = serialised(result, arrays)
    del fields["report"]  # it says where the file was, and not what it holds
    text = json.dumps(document | {"result": fields}, allow_nan=False)
    try:
        with (
            replacing(path) as partial,
            zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr(_DOCUMENT, text)
            for name, array in arrays.items():
                with archive.open(name, "w", force_zip64=True) as member:
                    np.save(member, np.ascontiguousarray(array), allow_pickle=False)
    except OSError as error:
        raise LeaklabError(f"Cannot write the result to {path}: {error.strerror}.") from None


def find(path: Path) -> Path:
    """A report's folder or page stands for the result beside it."""
    path = path / INDEX if path.is_dir() else path
    places = [path.with_name(RESULT_NAME)] if path.name == INDEX else []
    places.append(path.with_suffix(RESULT_SUFFIX) if path.suffix.lower() in PAGE_SUFFIXES else path)
    for place in filter(Path.is_file, places):
        return place
    raise InputError(f"There is no result file {places[0]}. A command writes one if it has -o DIR.")


def load(path: Path) -> Reportable:
    """Nothing in the file is trusted: it chooses no class and no path."""
    if not zipfile.is_zipfile(path):
        raise InputError(
            f"{path} is no leaklab result file, or is cut short. Give the {RESULT_NAME} that -o "
            "DIR writes; the output of --json lacks what the plots need."
        )
    try:
        with zipfile.ZipFile(path) as archive:
            document = _document(archive, path)
            if document["version"] == 1:
                from_version_1(document["kind"], document["result"])
            unread = set(archive.namelist())

            def read(name: str) -> NDArray[Any]:
                unread.remove(name)  # one array named many times would escape the limit
                with archive.open(name) as member:
                    return np.lib.format.read_array(member, allow_pickle=False)

            return decoded(_KINDS[document["kind"]], document["result"], read)
    except _UNREADABLE as error:
        raise damaged(path, error) from None
    except MemoryError:
        raise LeaklabError(f"{path} does not fit in memory. Open it on a larger machine.") from None


def damaged(path: object, error: Exception) -> InputError:
    detail = "".join(filter(str.isprintable, str(error)[:200]))
    return InputError(f"{path} is damaged ({detail}). Run its command again.")


def _document(archive: zipfile.ZipFile, path: Path) -> Any:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if sum(sizes.values()) > _MAX_BYTES or sizes.get(_DOCUMENT, 0) > _MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{path} unpacks to over {_MAX_BYTES >> 30} GiB, or its text to over "
            f"{_MAX_DOCUMENT_BYTES >> 20} MiB. Split the campaign that wrote it."
        )
    if any(member.compress_type not in _METHODS for member in archive.infolist()):
        raise ValueError("it is compressed by another method than deflate")
    document = json.loads(archive.read(_DOCUMENT)) if _DOCUMENT in sizes else None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is no leaklab result file. Give the one that -o DIR writes.")
    if document["version"] > VERSION:
        raise InputError(
            f"{path} has format version {document['version']}, and this leaklab reads up to "
            f"{VERSION}. Upgrade leaklab."
        )
    return document
