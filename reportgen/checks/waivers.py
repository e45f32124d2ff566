"""Defines the waiver, which accepts a breach for a stated reason until a stated day."""

from typing import Annotated

from pydantic import Field, StringConstraints

from reportgen.data.labels import name_key
from reportgen.options import Day, Options
from reportgen.results import Check, Waived
from reportgen.runtime.clock import date_in_words, today


class Waiver(Options):
    """A breach under a waiver has the status "waived", and does not fail the build."""

    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
    """Why the breach is accepted."""
    expires: Day
    """The last day on which it holds."""
    by: str = Field(default="", max_length=200)
    """Who granted it."""
    model: str | None = None
    """Only for this model. The default is every model that the check judges."""
    sample: str | None = None
    """Only on this sample."""

    def covers(self, check: Check) -> bool:
        """Return whether the waiver is for this check's model and sample."""
        return self.model in (None, check.model) and (
            self.sample is None or name_key(self.sample) == name_key(check.sample or "")
        )

    def applied_to(self, check: Check) -> Check:
        """Return the check with the waiver recorded if it covers a breach, and "waived" unless it has expired."""
        if check.status == "green" or not self.covers(check):
            return check
        check = check.but(waiver=Waived(reason=self.reason, by=self.by, expires=self.expires, status=check.status))
        if today() > self.expires:
            return check.but(text=f"{check.text} Its waiver expired on {date_in_words(self.expires)}.")
        return check.but(status="waived", text=f"{check.text} Waived until {date_in_words(self.expires)}.")
