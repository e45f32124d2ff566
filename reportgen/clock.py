"""The time that a pack states, and dates in words."""

import os
from datetime import UTC, date, datetime

from reportgen.errors import mistake, quote


def build_time() -> datetime:
    """Now, unless SOURCE_DATE_EPOCH fixes it so that builds can be repeated byte for byte."""
    epoch = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    try:
        return datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError):
        raise mistake("SOURCE_DATE_EPOCH", f"found {quote(epoch)}; allowed: whole seconds since 1970.") from None


def today() -> date:
    """For deadlines. An old SOURCE_DATE_EPOCH, as a commit's is in a scheduled job, must not postpone one."""
    return max(build_time(), datetime.now(UTC)).date()


def in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
