"""Assembly from a compiler names its C file, which may be gone. Its own lines then serve."""

import re
from pathlib import Path

_FILE = re.compile(r'^\s*\.file\s+(\d+)?\s*(?:"([^"\n]*)"\s+)?"([^"\n]*)"', re.MULTILINE)
_LOCATION = re.compile(r"^\s*\.loc\s+(\d+)", re.MULTILINE)
_DIRECTIVE = re.compile(r"\s*\.(file|loc)\s")
_SECTION = re.compile(r'\s*\.(?:section\s+"?(\.debug_)?|(?:text|data|bss)\b)')


def with_own_lines(folder: Path, source: str) -> str | None:
    """The source without its debug information, if that would point at no text or the wrong one."""
    text = (folder / source).read_text("utf-8", "surrogateescape")
    files = {number: Path(directory, name) for number, directory, name in _FILE.findall(text)}
    used = [files[number] for number in set(_LOCATION.findall(text)) if number in files]
    # With no .loc, the assembler gives its own line numbers to the other file.
    if not files or any((folder / file).is_file() for file in used):
        return None
    name = source.replace("\\", "\\\\").replace('"', '\\"')
    lines, is_debug = [f'# 1 "{name}"'], False
    for line in text.split("\n"):
        if section := _SECTION.match(line):
            is_debug = bool(section[1])
        lines.append("" if is_debug or _DIRECTIVE.match(line) else line)
    return "\n".join(lines)
