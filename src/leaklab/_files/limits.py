"""Sizes past which a file is taken to be damaged. They are listed in docs/trace-files.md."""

from leaklab._errors import InputError

MAX_TRACES = 10**11
MAX_SAMPLES = 10**8
MAX_DATA_BYTES = 1 << 16
MAX_HEADER_BYTES = 16 << 20
MAX_LINE_CHARACTERS = 64 << 20
MAX_CHUNK_BYTES = 1 << 30
# Up to so many columns, arrays or series of files may be a scope's channels.
MOST_CHANNELS = 8
# A zip is refused only if it is past both: a small file of zeros is harmless.
MAX_ZIP_RATIO = 200
FREELY_UNPACKED_BYTES = 256 << 20


def require_at_most(limit: int, declared: int, what: str, where: object) -> None:
    if declared > limit:
        raise InputError(
            f"{where} declares {declared:,} {what}, and the limit is {limit:,}. "
            "Check that the file is whole and in the format that its name says."
        )
