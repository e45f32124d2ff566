"""Reads and measures the pages of a PDF. To check any pack: python tests/render/page_layout.py PACK/report.pdf

The reader is PDFium, as in Chrome. pdfplumber takes ten times as long, most of it on the charts' curves.
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import pypdfium2

from reportgen.workers.once import cached_property

MILLIMETRE = 72 / 25.4
MARGIN, TOP_MARGIN = 20 * MILLIMETRE, 22 * MILLIMETRE
CAPTION = re.compile(r"(Table|Figure) \w+\. ")


class Box(NamedTuple):
    """The bounds of a run of text, in points from the page's bottom left corner."""

    left: float
    bottom: float
    right: float
    top: float


class Page:
    def __init__(self, page, number):
        self.number, (self.width, self.height) = number, page.get_size()
        self._page, self._text = page, page.get_textpage()

    def text_between(self, bottom, top, left=0, right=None):
        return " ".join(self._text.get_text_bounded(left, bottom, right, top).split())

    @cached_property
    def body(self):
        return self.text_between(MARGIN - 3, self.height - TOP_MARGIN + 3)

    @property
    def header(self):
        return self.text_between(self.height - TOP_MARGIN + 3, self.height)

    @property
    def footer(self):
        return self.text_between(0, MARGIN - 3)

    @cached_property
    def boxes(self):
        return [Box(*self._text.get_rect(index)) for index in range(self._text.count_rects())]

    def _object_at(self, box):
        index = self._text.get_index(box.left + 1, (box.bottom + box.top) / 2, 20, 20)
        return self._text.get_textobj(index)

    def font_at(self, box):
        return self._object_at(box).get_font().get_base_name()

    def size_at(self, box):
        text = self._object_at(box)
        return text.get_font_size() * text.get_matrix().a

    def last_lines(self, count):
        """Return the boxes of the body's lowest lines, lowest first. The watermark is too tall to count."""
        rest = [box for box in self.boxes if box.bottom > MARGIN - 3 and box.top - box.bottom < 30]
        lines = []
        while rest and len(lines) < count:
            lowest = min(box.bottom for box in rest)
            lines.append([box for box in rest if box.bottom < lowest + 7])
            rest = [box for box in rest if box.bottom >= lowest + 7]
        return lines

    @property
    def empty_share(self):
        """The share of the text area that lies below the last line."""
        return (min(box.bottom for box in self.last_lines(1)[0]) - MARGIN) / (self.height - MARGIN - TOP_MARGIN)

    @property
    def stranded(self):
        """The heading or caption that ends the page, if any. A caption may have its sample on a second line."""
        lines = self.last_lines(2)
        texts = [self.text_between(line[0].bottom + 2, line[0].bottom + 4) for line in lines]
        if all("Semi" in self.font_at(box) for box in lines[0]):
            return texts[0]
        return next(filter(CAPTION.match, texts), None)


def read_pages(content):
    return [Page(page, number) for number, page in enumerate(pypdfium2.PdfDocument(content), start=1)]


def faults(pages):
    """Return a line for each page that ends in a heading or is a third empty. The first and last may be short."""
    found = [f"page {page.number} ends in {page.stranded!r}" for page in pages if page.stranded]
    return found + [
        f"page {page.number} is {page.empty_share:.0%} empty" for page in pages[1:-1] if page.empty_share >= 1 / 3
    ]


if __name__ == "__main__":
    for path in sys.argv[1:]:
        pages = read_pages(Path(path).read_bytes())
        print(path, "empty:", *(f"{page.empty_share:.0%}" for page in pages), faults(pages))
