"""Finds, measures and embeds the house font, and reports the characters that no font on this computer can draw.

Matplotlib opens the fonts. It is imported late, because a pack in the default font and in Latin-1 needs none opened.
"""

import logging
import re
import unicodedata
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.errors import input_error, not_among
from reportgen.render.theme import FONT_FILES
from reportgen.results import Note, Results
from reportgen.runtime.files import read_bytes
from reportgen.wording import join_words

if TYPE_CHECKING:
    from matplotlib.ft2font import FT2Font

MOST_NAMED = 20
# What reportgen itself writes in templates, numbers and formulas. The default font has all of it.
_OWN_CHARACTERS = "".join(map(chr, range(32, 127))) + "\xa0−–—…×·•✓▲■◆’†‖€√≤≥"
_OWN_CHARACTERS += "".join(map(chr, [*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA)]))  # Greek
_SAMPLE_TEXT = "Observed rate in the test sample 0.123 (45,678)"
_LATIN_1 = re.compile(r"[\x00-\xff]+")  # The default font has all of it, so no font need be opened for it.
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Zs", "Zl", "Zp")


def open_font(path: Path, key: str) -> "FT2Font":
    """Open a font file, or raise `InputError` for the spec's `key` if it cannot be embedded."""
    from matplotlib.ft2font import FT2Font

    content = read_bytes(path, key)
    try:
        _subset(path, "0")
        return FT2Font(BytesIO(content))
    except Exception as error:  # a damaged font fails in many ways
        raise input_error(key, f"{path.name} is not a TrueType or OpenType font.") from error


def find_font(family: str, key: str) -> "FT2Font":
    """Return the regular face of an installed family, or raise `InputError` for the spec's `key`.

    For a family in a font collection (.ttc), the result is the collection's first face.
    """
    from fontTools.ttLib import TTCollection

    faces: dict[str, FT2Font] = {}
    for path, face in sorted(_installed(), key=lambda entry: (entry[1].style_flags.value, len(entry[1].style_name))):
        faces.setdefault(face.family_name, face)
        if path.lower().endswith(".ttc"):
            with TTCollection(path, lazy=True) as collection:
                for font in collection.fonts:
                    faces.setdefault(font["name"].getBestFamilyName(), face)
    for name, face in faces.items():
        if name.casefold() == family.casefold():
            return face
    raise input_error(key, not_among(family, sorted(faces), "give a .ttf or .otf file, or an installed font"))


def scale_to_fit(face: "FT2Font") -> float:
    """Return the factor, from 0.7 to 1, that makes a font no wider than the default, which the layout assumes."""
    from matplotlib.ft2font import FT2Font

    def width(font: FT2Font) -> int:
        font.set_size(100, 72)
        glyphs = [font.get_char_index(ord(character)) for character in _SAMPLE_TEXT]
        return sum(font.load_glyph(glyph).linearHoriAdvance for glyph in glyphs)

    return round(min(max(width(FT2Font(str(FONT_FILES[400]))) / (width(face) or 1), 0.7), 1), 2)


def _installed() -> Iterator[tuple[str, "FT2Font"]]:
    """Yield the path and the face of the default font, and of each installed font that can be opened."""
    from matplotlib.font_manager import findSystemFonts
    from matplotlib.ft2font import FT2Font

    for path in [str(FONT_FILES[400]), *sorted(findSystemFonts())]:
        with suppress(OSError, RuntimeError):
            yield path, FT2Font(path)


def _subset(path: Path, characters: str) -> bytes:
    """Return a font cut down to the given characters. A font for every script can be 20 MB."""
    from fontTools import subset
    from fontTools.ttLib import TTFont

    logging.getLogger("fontTools.subset").setLevel(logging.ERROR)  # it warns of each table that it drops
    options: Any = subset.Options(notdef_outline=True)
    options.layout_features.append("tnum")
    subsetter, content = subset.Subsetter(options), BytesIO()
    subsetter.populate(text=characters)
    with TTFont(path, recalcTimestamp=False) as font:
        subsetter.subset(font)
        font.save(content)
    return content.getvalue()


def with_house_font(results: Results, files: Mapping[int, Path]) -> Results:
    """Return the results with the house font, if there is one, measured and its files embedded."""
    if not results.style.font:
        return results
    used = "".join(sorted(set(results.model_dump_json()))) + _OWN_CHARACTERS
    faces = {
        weight: f"data:font/otf;base64,{b64encode(_subset(path, used)).decode()}" for weight, path in files.items()
    }
    widths = _character_widths(results.style.font, files, used)
    return results.but(style=results.style.but(font_faces=faces, font_widths=widths))


def with_missing_characters_noted(results: Results, files: Mapping[int, Path]) -> Results:
    """Return the results with a warning of the characters, if any, that no font on this computer can print."""
    text = results.model_dump_json(exclude={"style": {"font_faces", "font_widths", "logo", "word_template"}})
    if not (missing := _characters_without_font(set(_LATIN_1.sub("", text)), files)):
        return results
    named = join_words([f"{character} (U+{ord(character):04X})" for character in missing], MOST_NAMED)
    warning = f"No font on the computer that built this pack has {named}, so the PDF cannot show them."
    notes = [
        Note(level="warning", section="report", text=warning),
        Note(level="hint", section="report", text="Set report.font to a font that has every character of the pack."),
    ]
    return results.but(notes=[*results.notes, *notes])


def _character_widths(family: str, files: Mapping[int, Path], characters: str) -> dict[str, float]:
    """Measure each character in the house font, in ems, so that every computer lays the charts out alike."""
    face = open_font(files[400], "report.font") if files else find_font(family, "report.font")
    face.set_size(100, 72)
    glyphs = {character: face.get_char_index(ord(character)) for character in characters}
    # FreeType gives the advance in 65,536ths of a pixel, and an em is 100 pixels here.
    return {
        character: round(face.load_glyph(glyph).linearHoriAdvance / 65536 / 100, 3)
        for character, glyph in glyphs.items()
        if glyph
    }


def _characters_without_font(characters: set[str], files: Mapping[int, Path]) -> list[str]:
    """Return the visible characters that are in neither the default font, the house font nor any installed font."""
    missing = {character for character in characters if unicodedata.category(character) not in _INVISIBLE_CATEGORIES}
    missing -= {chr(variation_selector) for variation_selector in range(0xFE00, 0xFE10)}
    missing -= set(_OWN_CHARACTERS)
    if not missing:
        return []
    from matplotlib.ft2font import FT2Font

    def lacking(face: FT2Font) -> set[str]:
        return {character for character in missing if not face.get_char_index(ord(character))}

    for path in [FONT_FILES[400], *files.values()]:
        missing = lacking(FT2Font(str(path)))
    if missing:
        for _, face in _installed():
            missing = lacking(face)
    return sorted(missing)
