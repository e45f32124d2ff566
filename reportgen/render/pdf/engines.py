"""Chooses the library that lays out a PDF, and calls it. Each is imported only when it is considered."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import NamedTuple

from reportgen.render.outline import Outline
from reportgen.results import Style
from reportgen.runtime.clock import fixed_source_date
from reportgen.workers import second_process

LEAST_CHARACTERS_PER_SECOND = 2000  # A second process that lays out HTML more slowly than this is given up.


class Place(NamedTuple):
    """Where an element starts: the index of its page, and the points from there to the page's bottom edge."""

    page: int
    room_below: float


class Pages(NamedTuple):
    """How a page of HTML breaks into sheets of paper."""

    page_count: int
    height: float  # in points
    places: dict[str, Place]  # By the ids of the elements.


class Layout(NamedTuple):
    """A page of HTML that has been laid out. Counting its pages is quicker than writing them."""

    pages: Pages
    write: Callable[[], bytes]


class FramedLayout(NamedTuple):
    """What an adapter returns: a layout in which the drawings are still empty frames."""

    pages: Pages
    write: Callable[[dict[str, str]], bytes]  # It takes the SVG of each of those drawings, by name.


class _Job(NamedTuple):
    """All that an adapter needs to lay a page out, in either process."""

    adapter: str
    html: str
    pdfa: bool
    built: datetime


@dataclass(frozen=True)
class Engine:
    """A library that turns HTML into PDF."""

    title: str
    package: str
    adapter: str  # The module of this package whose `lay_out` calls the library.
    helpers: tuple[str, ...]  # The other packages that the PDF's bytes depend on.

    @property
    def name(self) -> str:
        """The name and version, such as "WeasyPrint 70.0"."""
        return f"{self.title} {version(self.package)}"

    @property
    def module(self) -> str:
        """The adapter's full name."""
        return f"{__package__}.{self.adapter}"

    def loads(self) -> bool:
        """Return whether this computer can import the library, and the system libraries that it needs."""
        # If the second process has the library, this one is spared the import.
        asks = self.package not in sys.modules and second_process.is_free()
        return second_process.submit(self.importing).result() if asks else self.importing()

    @property
    def importing(self) -> Callable[[], bool]:
        """The call that imports the library, and says whether it could."""
        return partial(second_process.import_if_possible, [self.package])

    def lay_out(self, html: str, outline: Outline, meanwhile: Callable[[], object] = lambda: None) -> Layout:
        """Break the HTML into pages, in the second process if there is one. `meanwhile` is work for this process.

        The PDF is dated as the results are, and nothing is fetched but data URIs.
        """
        results = outline.results
        job = _Job(self.module, html, results.style.pdfa, datetime.fromisoformat(results.provenance["built"]))
        seconds = second_process.SECONDS_TO_ANSWER + len(html) / LEAST_CHARACTERS_PER_SECOND
        measuring = second_process.submit(partial(_measure, job))
        meanwhile()

        def write() -> bytes:
            return second_process.submit(partial(_write, job, outline.drawings.svgs_framed_in(html))).result(seconds)

        return Layout(measuring.result(seconds), write)


_latest: dict[_Job, FramedLayout] = {}  # It cannot be sent between processes, so its maker keeps it for `_write`.


def _lay_out(job: _Job) -> FramedLayout:
    layout: FramedLayout = import_module(job.adapter).lay_out(job.html, job.pdfa, job.built)
    return layout


def _measure(job: _Job) -> Pages:
    _latest.clear()
    _latest[job] = layout = _lay_out(job)
    return layout.pages


def _write(job: _Job, svgs: dict[str, str]) -> bytes:
    layout = _latest.get(job) or _lay_out(job)
    _latest.clear()
    with fixed_source_date(job.built):
        return layout.write(svgs)


WEASYPRINT = Engine("WeasyPrint", "weasyprint", "weasy", ("pydyf", "fonttools"))
PLUTOPRINT = Engine("PlutoPrint", "plutoprint", "pluto", ("pypdf", "lxml"))


def allowed_engines(style: Style) -> list[Engine]:
    """Return the engines that may lay out a PDF in this style, best first. Only WeasyPrint writes PDF/A."""
    capable = [WEASYPRINT] if style.pdfa else [WEASYPRINT, PLUTOPRINT]
    return [engine for engine in capable if style.pdf_engine in (None, engine.package)]


def find_engine(style: Style) -> Engine | None:
    """Return the best of the allowed engines that this computer has, or None."""
    return next((engine for engine in allowed_engines(style) if engine.loads()), None)


def preload_engine(style: Style) -> None:
    """Have the second process import the best of the allowed engines."""
    for engine in allowed_engines(style)[:1]:
        second_process.start_early(engine.importing)
        second_process.preload([engine.module])
