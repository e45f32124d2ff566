"""Turns outcome labels into events and non-events. The event is declared, never guessed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.labels import MISSING_NUMBERS, as_in_data, label_key, spelling, value_key
from reportgen.data.parsing.typos import near_miss
from reportgen.disclosure import list_cells, not_among_cells
from reportgen.errors import input_error, listing
from reportgen.options import Label

MOST_LABELS = 25


def _as_list(labels: Label | list[Label] | None) -> list[Label]:
    return [] if labels is None else labels if isinstance(labels, list) else [labels]


@dataclass(frozen=True)
class OutcomeLabels:
    """Holds each row's outcome label, and the labels that mean the event and no event."""

    labels: pd.Series  # Each row's label, or missing where the outcome is unknown.
    events: list[Label]
    non_events: list[Label]
    columns: Columns

    @classmethod
    def read(cls, columns: Columns) -> "OutcomeLabels":
        """Read the target column, and match the spec's labels with its spellings."""
        options = columns.options
        events, non_events = _as_list(options.event), _as_list(options.non_event)
        labels = columns.get(options.target, "text")
        named = set(map(label_key, labels.cat.categories)) & set(map(label_key, events))
        if columns.labelled(options.target) and not named and all(label_key(event).isdigit() for event in events):
            # The spec goes by the codes behind a Stata or SPSS file's labels.
            codes = columns.get(options.target, "number")
            if events or codes.dropna().isin([0, 1]).all():
                labels = codes.astype("category").cat.rename_categories(spelling)
        absent = set(MISSING_NUMBERS) - {label_key(label) for label in events + non_events}
        # "none" is a usual word for no event, as in a column of complications.
        absent -= {"none"} if events and not {"0", "1"} & set(map(label_key, events)) else set()
        blank = [level for level in labels.cat.categories if level.lower() in absent]
        labels = labels.cat.remove_categories(blank)
        if len(labels.cat.categories) <= MOST_LABELS:
            levels = list(labels.cat.categories)
            events = [as_in_data(label, levels, options.case_sensitive) for label in events or [1]]
            non_events = [as_in_data(label, levels, options.case_sensitive) for label in non_events]
        return cls(labels, events or [1], non_events, columns)

    def _keys(self, labels: list[Label]) -> list[str]:
        return [label_key(label, self.columns.options.case_sensitive) for label in labels]

    def _among(self, labels: list[Label]) -> pd.Series:
        """Return which rows have one of these labels."""
        levels, wanted = list(self.labels.cat.categories), self._keys(labels)
        matching = np.append(np.isin(self._keys(levels), wanted), False)
        return pd.Series(matching[self.labels.cat.codes])

    @property
    def is_event(self) -> pd.Series:
        return self._among(self.events)

    @property
    def description(self) -> str:
        """Return the labels that mean the event, as the report prints them."""
        present = self._keys(list(self.labels.cat.categories))
        events = [event for event, key in zip(self.events, self._keys(self.events), strict=True) if key in present]
        return " or ".join(map(spelling, events or self.events))

    def check(self, kept: pd.Series) -> None:
        """Refuse labels that the spec does not explain. Only kept rows count, since exclusions may remove them."""
        options = self.columns.options
        frequency = self.labels[kept].value_counts()
        present: list[Label] = [str(label) for label in frequency.index[frequency > 0]]
        if len(present) > MOST_LABELS:
            raise input_error(
                "data.target", f"the column has {len(present):,} different values; an outcome has few labels."
            )
        keys = self._keys(present)
        if options.event is None and not set(map(value_key, present[:2])) <= {"0", "1"}:
            raise input_error(
                "data.event", f"say which outcome is the event; the labels are {list_cells(sorted(present, key=str))}."
            )
        if set(self._keys(self.events)) & set(self._keys(self.non_events)):
            raise input_error("data.non_event", "a label cannot mean both the event and no event.")
        if options.event is not None and not set(self._keys(self.events)) & set(keys):
            raise input_error("data.event", not_among_cells(self.events[0], present, "the outcome's labels are"))
        for event in self.events:
            if near_miss(event, [*map(str, present)], self.events + self.non_events):
                raise input_error("data.event", not_among_cells(event, present, "the outcome's labels are"))
        others = [label for label, key in zip(present, keys, strict=True) if key not in self._keys(self.events)]
        non_events = self.non_events or ([as_in_data(0, map(str, present))] if options.event is None else others[:1])
        if (unknown := kept & self.labels.notna() & ~self._among(self.events + non_events)).any():
            raise self.columns.refuse(
                options.target,
                unknown,
                f"which is neither the event ({listing(self.events)}) nor no event ({list_cells(non_events)}). "
                "List it in data.event, data.non_event or data.missing, or leave its rows out with [[data.exclude]]",
            )
