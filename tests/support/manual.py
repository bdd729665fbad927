"""The commands and programs on a page of the manual."""

import re
import shlex
from typing import NamedTuple

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


class Command(NamedTuple):
    words: list[str]
    stated_code: int | None
    """From a comment such as `# exits with 1`."""

    def __str__(self):
        return shlex.join(self.words)


def commands_in(text):
    """Every line of code that calls `leaklab`, whether or not it names a command."""
    indented = _FENCED.sub(lambda block: re.sub(r"(?m)^", "    ", block[2]), text)
    lines = re.findall(r"^ {4,}(?:\$ )?leaklab (.*)$", indented.replace("\\\n", " "), re.M)
    codes = (re.search(r"#.*\bexits with (\d+)", line) for line in lines)
    return [
        Command(shlex.split(line, comments=True), int(code[1]) if code else None)
        for line, code in zip(lines, codes, strict=True)
    ]


def programs_in(text):
    return [code for language, code in _FENCED.findall(text) if language == "python"]
