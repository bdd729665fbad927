"""Where a report goes. Only what an earlier report wrote is ever replaced."""

import re
from dataclasses import dataclass
from pathlib import Path

from leaklab._errors import InputError
from leaklab._outputs import require_folder

RESULT_SUFFIX = ".leaklab"
RESULT_NAME = f"result{RESULT_SUFFIX}"
FIGURES, TABLES = "figures", "tables"
PAGE_SUFFIXES, INDEX = (".html", ".htm"), "index.html"
BUILD_PICTURES = (
    r"t-(builds|plain|flush|fence|ise-(area|latency|isolated)|masks-off|random-vs-random)\.png"
)

_SIGNATURE = b'<meta name="generator" content="leaklab'
_OUR_NAMES = {
    ".": BUILD_PICTURES,
    FIGURES: r"(t|statistics|traces|cost|mean|pairs|controls|guesses|peaks|correlation|rank|keys"
    r"|snr)(-\d+)?\.(png|svg|pdf|csv)",
    TABLES: r"(verdicts|models|exts|controls|statistics|leaks|stretches|proofs|attacks|key|snr"
    r"|crosscheck|findings)(-\d+)?\.(md|tex|csv)",
}


@dataclass(frozen=True)
class Destination:
    page: Path
    result_file: Path
    has_exports: bool

    @staticmethod
    def checked(output: Path) -> "Destination":
        """A name that ends in .html is the page itself, and any other a folder."""
        if output.suffix.lower() in PAGE_SUFFIXES and not output.is_dir():
            chosen = Destination(output, output.with_suffix(RESULT_SUFFIX), has_exports=False)
            # Or the folder's old result and figures would pass for those of the new page.
            if output.name == INDEX and output.with_name(RESULT_NAME).exists():
                raise InputError(
                    f"{output} belongs to the report in {output.parent}. To replace all of that, "
                    "give -o the folder."
                )
        else:
            chosen = Destination(output / INDEX, output / RESULT_NAME, has_exports=True)
        require_folder(chosen.folder)
        for name in _OUR_NAMES if chosen.has_exports else ():
            require_folder(chosen.folder / name)
        if not _is_report(chosen.page):
            for path in filter(Path.exists, (chosen.page, *chosen._old_exports())):
                raise InputError(
                    f"{path} exists and is no leaklab report. Choose another place with -o."
                )
        return chosen

    @property
    def folder(self) -> Path:
        return self.page.parent

    def clear(self) -> None:
        """The page goes last, since it shows whose the other files are."""
        for path in (*self._old_exports(), self.page):
            path.unlink(missing_ok=True)

    def _old_exports(self) -> list[Path]:
        return [
            path
            for name, pattern in (_OUR_NAMES.items() if self.has_exports else ())
            for path in sorted((self.folder / name).glob("*"))
            if re.fullmatch(pattern, path.name)
        ]


def _is_report(page: Path) -> bool:
    if not page.is_file():
        return False
    with page.open("rb") as file:
        return _SIGNATURE in file.read(4096)
