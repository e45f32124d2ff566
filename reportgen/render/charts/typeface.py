"""Describes the font of a report's charts, which the `text` module needs to measure labels."""

from typing import NamedTuple

from reportgen.results import Style

TEXT_SIZE = 8  # The default font size of a chart, in points.


class Typeface(NamedTuple):
    """The part of the house style that affects a chart's text."""

    family: str | None  # None without a house font
    scale: float  # the factor applied to every text size
    widths: dict[str, float]  # each character's width in the house font, as a share of the font size
    faces: dict[int, str]  # weight -> data URI, if the house font is a file

    @classmethod
    def of(cls, style: Style) -> "Typeface":
        return cls(style.font, style.font_scale, style.font_widths, style.font_faces)
