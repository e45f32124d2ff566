"""A section of the pack while it is being written."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, Literal

import numpy as np

from reportgen.disclosure import shareable
from reportgen.errors import ReportgenError, not_among, quote
from reportgen.exhibits import Block, Cell, columns_shown
from reportgen.results import Check, Metric, Note, Section, Table

Row = dict[str, Any]


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return shareable(value)
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def rows_of(**columns: Any) -> Iterator[Row]:
    """Table rows from columns. A single value is repeated in every row."""
    length = max(len(values) for values in columns.values() if np.ndim(values))
    full = [values if np.ndim(values) else [values] * length for values in columns.values()]
    return (dict(zip(columns, row, strict=True)) for row in zip(*full, strict=True))


@dataclass
class Draft:
    """Collects what one spec key contributes. The engine freezes drafts into `Results`."""

    id: str
    title: str
    level: Literal[1, 2] = 1
    lead: str = ""
    comment: str = ""
    evaluation: str | None = None
    blocks: list[Block] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    advisories: list[Check] = field(default_factory=list)
    methods: dict[str, str] = field(default_factory=dict)
    attachments: dict[str, str] = field(default_factory=dict)

    def table(self, name: str, title: str, rows: Iterable[Mapping[str, Any]]) -> str:
        """Stores a table and returns its id."""
        cells = [{key: _cell(value) for key, value in row.items()} for row in rows]
        self.tables[f"{self.id}.{name}"] = Table.model_construct(title=title, rows=cells)
        return f"{self.id}.{name}"

    def metric(
        self,
        name: str,
        value: float,
        low: float = math.nan,
        high: float = math.nan,
        reason: str = "",
        *,
        model: str | None = None,
        sample: str | None = None,
        at: Mapping[str, Cell] | None = None,
    ) -> None:
        defined = _cell(value) is not None
        self.metrics.append(
            Metric(
                name=name,
                model=model,
                sample=sample,
                evaluation=self.evaluation,
                at={key: _cell(cell) for key, cell in (at or {}).items()},
                value=_cell(value),
                low=_cell(low) if defined else None,
                high=_cell(high) if defined else None,
                reason=None if defined else shareable(reason) or "it is undefined on these cases",
            )
        )

    def attach(self, name: str, text: str) -> str:
        """Adds a text file to the pack, such as "card.sql", and returns its name there."""
        self.attachments[f"{self.id}.{name}"] = text
        return f"{self.id}.{name}"

    def show(self, block: Block) -> None:
        self.blocks.append(block)

    def note(self, text: str, level: Literal["note", "warning"] = "note") -> None:
        note = Note(level=level, section=self.id, text=shareable(text))
        if note not in self.notes:
            self.notes.append(note)

    def _check_columns(self) -> None:
        """Refuse an exhibit's column that no row has, since it would be printed as not evaluable."""
        known = {name: dict.fromkeys(chain.from_iterable(table.rows)) for name, table in self.tables.items()}
        for table, key in chain.from_iterable(map(columns_shown, self.blocks)):
            if known.get(table) and key not in known[table]:
                problem = not_among(key, known[table], "its columns are")
                raise ReportgenError(f"An exhibit of {self.id} names a column that {quote(table)} lacks: {problem}")

    def section(self) -> Section:
        self._check_columns()
        return Section(
            id=self.id,
            title=self.title,
            level=self.level,
            lead=shareable(self.lead),
            comment=self.comment,
            blocks=self.blocks,
        )
