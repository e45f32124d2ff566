"""Measures a chart's text in the report's font, and shortens or wraps it to fit."""

import unicodedata
from functools import cache

from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font

from reportgen.render.charts.typeface import TEXT_SIZE, Typeface
from reportgen.render.theme import FONT, FONT_FILES

MOST_CHARACTERS = 200  # of a shortened text; more never fit a page
_CONTROLS_TO_SPACES = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xFFFE, 0xFFFF], " ")


def font(typeface: Typeface, size: float = TEXT_SIZE, weight: int = 400) -> FontProperties:
    """Return the font for a piece of text. An SVG names the families, and its viewer finds them."""
    families = [typeface.family, FONT] if typeface.family else [FONT]
    # Naming the file spares matplotlib a search, and leaves its list of fonts as the user has it.
    return FontProperties(
        family=families, size=round(size * typeface.scale, 2), weight=weight, fname=FONT_FILES[weight]
    )


def one_line(text: str) -> str:
    """Replace each run of white space and control characters with a space. XML cannot hold the latter."""
    return " ".join(text.translate(_CONTROLS_TO_SPACES).split())


@cache
def _default_face() -> FT2Font:
    face = FT2Font(str(FONT_FILES[400]))
    face.set_size(100, 72)
    return face


@cache
def _default_width(character: str) -> float:
    """Return a character's width in the default font, as a share of the font size."""
    if glyph := _default_face().get_char_index(ord(character)):
        return _default_face().load_glyph(glyph).linearHoriAdvance / 65536 / 100
    # The viewer chooses a font for it. Chinese, Japanese and Korean characters are square, and few others are wider.
    return 0.0 if unicodedata.combining(character) else 1.0


def text_width(text: str, typeface: Typeface, size: float = TEXT_SIZE) -> float:
    """Return the width of a line of text in points, which does not depend on the fonts that are installed."""
    widths = (typeface.widths.get(character) or _default_width(character) for character in text)
    return size * typeface.scale * sum(widths)


def shorten(text: str, room: float, typeface: Typeface, size: float = TEXT_SIZE) -> str:
    """Fit text into `room` points by cutting out its middle, since long names tend to differ at their ends."""
    whole = text = one_line(text)
    for kept in range(min(len(whole), MOST_CHARACTERS) - 1, 3, -1):
        if text_width(text, typeface, size) <= room:
            break
        text = f"{whole[: kept - kept // 3]}…{whole[-(kept // 3) :]}"
    return text


def wrap(text: str, room: float, typeface: Typeface, size: float = TEXT_SIZE, most_lines: int = 3) -> list[str]:
    """Break text into lines of at most `room` points. The last line is shortened if the rest does not fit it."""
    lines: list[str] = []
    rest = one_line(text)
    while len(lines) < most_lines - 1 and text_width(rest, typeface, size) > room:
        end = 1
        while text_width(rest[: end + 1], typeface, size) <= room:
            end += 1
        if (space := rest.rfind(" ", 0, end + 1)) > 0:
            end = space
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*lines, shorten(rest, room, typeface, size)]
