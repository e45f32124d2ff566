"""How long cases were followed, when `data.time` is given."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from reportgen.stats.estimates import Bools, Floats, Ints

if TYPE_CHECKING:
    from reportgen.data.rows import Rows


@dataclass(frozen=True)
class FollowUp:
    time: Floats
    ended: Bools  # by the event, even after the horizon
    horizon: float
    # Once the censored cases are set aside: the sample that had them, and where each of these rows lies in it.
    everyone: "Rows | None" = None
    place: Ints | None = None

    def take(self, places: Ints) -> "FollowUp":
        place = None if self.place is None else self.place[places]
        return replace(self, time=self.time[places], ended=self.ended[places], place=place)

    @property
    def censored(self) -> Bools:
        """Last seen before the horizon, without the event."""
        return ~self.ended & (self.time < self.horizon)
