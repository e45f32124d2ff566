"""Defines the options and exit statuses that commands share."""

from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from reportgen.deliver.build_status import Failure


class Exit(IntEnum):
    """The command's exit statuses. MISTAKE means an error in the spec, the data or the arguments."""

    DONE = 0
    CHECK_FAILED = 1
    MISTAKE = 2
    OTHER = 3  # Includes crashes, since Python's own exit status of 1 would read as a red check.


# Text and not a Path, which would spoil an http address.
Data = Annotated[str | None, typer.Option(metavar="PATH", help="Use this file or address in place of data.path.")]
Summary = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a summary in Markdown, for a pull request or a CI job.")
]
TrustModelCode = Annotated[
    bool, typer.Option("--trust-model-code", help="Let the spec load models that run code, such as pickles.")
]


def exit_for(failure: "Failure") -> Exit:
    return Exit.MISTAKE if failure.problems else Exit.OTHER


def guarded(subject: Path, job: Callable[[], Exit | None]) -> Exit:
    """Run the job and return its exit status. A failure is printed under the name of `subject`, and not raised."""
    from reportgen.cli import console
    from reportgen.cli.batch import attempt

    result = attempt(job)
    if result is None or isinstance(result, Exit):
        return result or Exit.DONE
    console.report_failure(result, subject)
    return exit_for(result)
