"""Describes the font of a report's charts. `text` measures with it."""

from typing import NamedTuple

from reportgen.results import Style

TEXT_SIZE = 8  # points


class Typeface(NamedTuple):
    """The part of the house style that affects a chart's text."""

    family: str | None  # None without a house font
    scale: float  # of all text
    widths: dict[str, float]  # of the house font's characters, as shares of the font size
    faces: dict[int, str]  # weight -> data URI, if the house font is a file

    @classmethod
    def of(cls, style: Style) -> "Typeface":
        return cls(style.font, style.font_scale, style.font_widths, style.font_faces)
