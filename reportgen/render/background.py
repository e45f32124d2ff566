"""Starts the second process for a build, with the libraries that the build's documents will need.

The process lays out the PDF while the build draws the charts. Without one, it draws the charts as the build
makes them. This module imports no large library, so that the process can start before the build has imported pandas.
"""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from reportgen.workers import local_cores, second_process

CHART_MODULES = ("reportgen.render.charts.figures", "reportgen.render.charts.draw")
PDF_MODULES = ("reportgen.render.pdf.engines", "weasyprint")

_started_before = False


@contextmanager
def background_process(jobs: int | None, formats: Sequence[str] | None) -> Iterator[None]:
    """Surround a build with the second process, if that would save time. It ends with the block.

    `formats` are the documents to be written. They are None if the spec, which has not been read yet, decides.
    """
    global _started_before
    modules = PDF_MODULES if formats is None else libraries_for(formats)
    starts = bool(modules) and _saves_time(jobs)
    _started_before |= starts
    with second_process.running(modules) if starts else nullcontext():
        second_process.start_early(compile_page_templates)
        yield


def compile_page_templates() -> dict[str, bytes]:
    """Compile the built-in templates that every page uses, and return their code for another process."""
    from reportgen.render.templates import COMPILED, PAGE_FILES, environment

    for name in PAGE_FILES:
        environment({}).get_template(name)
    return COMPILED


def libraries_for(formats: Collection[str]) -> Sequence[str]:
    """Return the modules that the second process is likely to need for these formats."""
    return PDF_MODULES if "pdf" in formats else CHART_MODULES if set(formats) - {"xlsx"} else ()


def _saves_time(jobs: int | None) -> bool:
    """Return whether a second process would help: there is a spare core, and this is the first build."""
    # A program that builds again and again does better to import the libraries once, itself.
    return local_cores(jobs) > 1 and not _started_before and "matplotlib.figure" not in sys.modules
