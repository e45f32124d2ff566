"""The house font, and the characters that no font on this computer can draw."""

import logging
import unicodedata
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.font_manager import findSystemFonts
from matplotlib.ft2font import FT2Font

from reportgen.errors import input_error, not_among
from reportgen.render.theme import FONT_FILES
from reportgen.results import Note, Results
from reportgen.runtime.files import read_bytes
from reportgen.wording import join_words

MOST_NAMED = 20
# What the templates and number formats add to the text of the results.
_OWN_CHARACTERS = "".join(map(chr, range(32, 127))) + "\xa0−–…×·•✓▲■◆"
_INVISIBLE = ("Cc", "Cf", "Zs", "Zl", "Zp")


def open_font(path: Path, key: str) -> FT2Font:
    content = read_bytes(path, key)
    try:
        _subset(path, "0")
        return FT2Font(BytesIO(content))
    except Exception as error:  # a damaged font fails in many ways
        raise input_error(key, f"{path.name} is not a TrueType or OpenType font.") from error


def find_font(family: str, key: str) -> FT2Font:
    """The family's plainest face. In a collection, the first face stands for all."""
    from fontTools.ttLib import TTCollection

    faces: dict[str, FT2Font] = {}
    for path, face in sorted(_installed(), key=lambda found: (found[1].style_flags.value, len(found[1].style_name))):
        faces.setdefault(face.family_name, face)
        if path.lower().endswith(".ttc"):
            with TTCollection(path, lazy=True) as collection:
                for font in collection.fonts:
                    faces.setdefault(font["name"].getBestFamilyName(), face)
    for name, face in faces.items():
        if name.casefold() == family.casefold():
            return face
    raise input_error(key, not_among(family, sorted(faces), "give a .ttf or .otf file, or an installed font"))


def scale_to_fit(face: FT2Font) -> float:
    """Tables and charts are laid out for the default font, so a wider one is set smaller."""

    def width(font: FT2Font) -> int:
        font.set_size(100, 72)
        glyphs = [font.get_char_index(ord(each)) for each in "Observed rate in the test sample 0.123 (45,678)"]
        return sum(font.load_glyph(glyph).linearHoriAdvance for glyph in glyphs)

    return round(min(max(width(FT2Font(str(FONT_FILES[400]))) / (width(face) or 1), 0.7), 1), 2)


def _installed() -> Iterator[tuple[str, FT2Font]]:
    for path in [str(FONT_FILES[400]), *sorted(findSystemFonts())]:
        with suppress(OSError, RuntimeError):
            yield path, FT2Font(path)


def _subset(path: Path, characters: str) -> bytes:
    """A font for every script can be 20 MB, and a pack needs a few hundred of its glyphs."""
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


def with_fonts(results: Results, files: Mapping[int, Path]) -> Results:
    """Embeds the house font's files, and warns on page one of any character that will not print."""
    characters = set(results.model_dump_json())
    used = "".join(sorted(characters)) + _OWN_CHARACTERS
    faces = {
        weight: f"data:font/otf;base64,{b64encode(_subset(path, used)).decode()}" for weight, path in files.items()
    }
    results = results.but(style=results.style.but(font_faces=faces))
    if not (missing := _uncovered(characters, files)):
        return results
    named = join_words([f"{character} (U+{ord(character):04X})" for character in missing], MOST_NAMED)
    text = f"No font on the computer that built this pack has {named}, so the PDF cannot show them. Set report.font."
    return results.but(notes=[*results.notes, Note(level="warning", section="report", text=text)])


def _uncovered(characters: set[str], files: Mapping[int, Path]) -> list[str]:
    def lacking(face: FT2Font) -> set[str]:
        return {character for character in missing if not face.get_char_index(ord(character))}

    missing = {each for each in characters if unicodedata.category(each) not in _INVISIBLE}
    missing -= {chr(selector) for selector in range(0xFE00, 0xFE10)}
    for path in [FONT_FILES[400], *files.values()]:
        missing = lacking(FT2Font(str(path)))
    for _, face in _installed() if missing else ():
        missing = lacking(face)
    return sorted(missing)
