"""A user's text in a figure: never a formula, and never a missing glyph."""

from functools import cache
from typing import Any

from matplotlib import font_manager

FONT = "DejaVu Sans"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


@cache
def _glyphs() -> frozenset[int]:
    return frozenset(font_manager.get_font(font_manager.findfont(FONT)).get_charmap())


def drawable(text: str, longest: int) -> str:
    """What the font lacks would draw as an empty box, with a warning."""
    text = text if len(text) <= longest else f"{text[: longest // 3]}...{text[-longest // 2 :]}"
    return "".join(
        character
        if character == "\n" or (character.isprintable() and ord(character) in _glyphs())
        else "?"
        for character in text
    )


def with_outcome(name: str, outcome: str, longest: int) -> str:
    """Only the name is shortened: a cut could take the `no` or the limits off a verdict."""
    return ": ".join(filter(None, (drawable(name, longest), outcome)))
