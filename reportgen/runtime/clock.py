"""The time that a pack states, and dates in words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime

from reportgen.errors import input_error, quote


def build_time() -> datetime:
    """Now, unless SOURCE_DATE_EPOCH fixes it so that builds can be repeated byte for byte."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise input_error("SOURCE_DATE_EPOCH", f"found {quote(epoch)}; allowed: whole seconds since 1970.") from None


@contextmanager
def stopped_at(moment: datetime) -> Iterator[None]:
    """Make libraries that stamp their output, as fontTools does a PDF's fonts, use this time."""
    before = os.environ.get("SOURCE_DATE_EPOCH")
    os.environ["SOURCE_DATE_EPOCH"] = str(int(moment.timestamp()))
    try:
        yield
    finally:
        if before is None:
            os.environ.pop("SOURCE_DATE_EPOCH", None)
        else:
            os.environ["SOURCE_DATE_EPOCH"] = before


def today() -> date:
    """For deadlines. An old SOURCE_DATE_EPOCH, as a commit's is in a scheduled job, must not postpone one."""
    return max(build_time(), datetime.now(UTC)).date()


def in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
