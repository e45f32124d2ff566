"""Everything that a run found: frozen, and saved whole as results.json."""

from collections.abc import Iterable
from datetime import date
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from pydantic import Field

from reportgen.exhibits import Block, Cell, Frozen, Where
from reportgen.wording import NumberFormat, counted, fill_terms, join_words

if TYPE_CHECKING:
    import pandas as pd

OutcomeType = Literal["binary", "continuous", "fraction", "count", "multiclass", "ordinal"]
Status = Literal["green", "waived", "amber", "not evaluable", "red"]
BEST_TO_WORST: tuple[Status, ...] = ("green", "waived", "amber", "not evaluable", "red")
# Ends the name of a sample that is widened to all the cases that one model scores.
OWN_CASES = "_own"


def worst(statuses: Iterable[Status]) -> Status | None:
    return max(statuses, key=BEST_TO_WORST.index, default=None)


class _Placed(Frozen):
    if TYPE_CHECKING:
        at: dict[str, Cell]

    @property
    def fixed_at(self) -> dict[str, Cell]:
        """`at` without the cut-off, which may have been learned and so differ between samples and builds."""
        return {key: cell for key, cell in self.at.items() if key != "cutoff"}


class Metric(_Placed):
    """One number. Name, model, sample, evaluation and `at` are its key."""

    name: str
    model: str | None = None
    sample: str | None = None
    evaluation: str | None = None
    at: dict[str, Cell] = {}
    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None  # why there is no value


def unsliced(metrics: list[Metric]) -> list[Metric]:
    """The figures of whole samples, if there are any, without those of each period, segment, grade or group."""
    return [
        each for each in metrics if each.at.keys().isdisjoint({"period", "segment", "grade", "attribute"})
    ] or metrics


class Measure(Frozen):
    """The declaration of a metric: what it is called, how it is printed, and which values are good or possible."""

    label: str
    format: NumberFormat
    # Which way is better. A number is the ideal value, and None means that the metric only describes.
    better: Literal["higher", "lower"] | float | None = None
    range: tuple[float | None, float | None] = (None, None)
    outcome_types: tuple[OutcomeType, ...] = ("binary",)

    def in_words_of_field(self) -> Self:
        """Return the declaration with terms such as {events} in its label filled in."""
        return self.but(label=fill_terms(self.label))


class Table(Frozen):
    title: str
    rows: list[dict[str, Cell]]

    def select(self, where: Where) -> list[dict[str, Cell]]:
        rows = self.rows
        for key, wanted in where.items():
            allowed = wanted if isinstance(wanted, list) else [wanted]
            rows = [row for row in rows if row[key] in allowed]
        return rows


class Note(Frozen):
    """Something that the reader should know. Warnings also appear on page one."""

    level: Literal["note", "warning"]
    section: str
    text: str


class Waived(Frozen):
    """A waiver that a breach came under, whether or not it still holds."""

    reason: str
    by: str
    expires: date
    status: Status  # of the check without it


class Check(_Placed):
    """A metric judged against a declared limit, or against a customary one (advice)."""

    name: str
    metric: str
    model: str | None
    sample: str | None
    evaluation: str | None = None
    at: dict[str, Cell] = {}
    value: float | None
    limits: str
    p_value: float | None = None  # of advice, before the allowance for several tests
    status: Status
    text: str
    topic: str = ""  # advice of one topic shares a line of page one
    # With `relative_to`, the value is the change from `reference` to `measured`, as a share of the former.
    relative_to: str | None = None
    measured: float | None = None
    reference: float | None = None
    waiver: Waived | None = None


class Finding(NamedTuple):
    status: Status | Literal["warning"]
    text: str
    advisory: bool


class Section(Frozen):
    id: str
    title: str
    level: Literal[1, 2] = 1
    lead: str = ""
    comment: str = ""
    blocks: list[Block] = []


class ModelInfo(Frozen):
    title: str
    kind: str


class SampleInfo(Frozen):
    title: str


class Cover(Frozen):
    """Page one's own content."""

    title: str
    subtitle: str = ""
    opinion: str = ""
    paper: Literal["A4", "Letter"] = "A4"
    facts: list[tuple[str, str]]
    headline: list[str]  # names of metrics
    rows: list[tuple[str, str]]  # the models and samples whose headline metrics are shown
    basis: str


class AuthorFinding(Frozen):
    title: str
    severity: Literal["high", "medium", "low"]
    owner: str
    due: date | None
    text: str


class Signatory(Frozen):
    role: str
    name: str
    date: date | None


class Review(Frozen):
    """The author's part. Prose is Markdown, with the metrics that it quotes filled in."""

    identity: dict[str, str] = {}
    purpose: str = ""
    limitations: str = ""
    opinion: str = ""  # in full, if page one has only its opening
    findings: list[AuthorFinding] = []
    sign_off: list[Signatory] = []


class Style(Frozen):
    """The house style, with the content of its files."""

    accent: str | None = None
    font: str | None = None  # the family
    font_faces: dict[int, str] = {}  # weight -> data URI of the glyphs that the pack uses
    font_scale: float = 1  # of all text, so that a wide font takes no more room than the default
    logo: str | None = None  # a data URI
    confidentiality: str = ""
    watermark: str = ""
    pdfa: bool = False
    templates: dict[str, str] = {}


class Results(Frozen):
    format: Literal[1] = 1
    status: Status | None
    advice: Status | None
    metric_list: list[Metric] = Field(alias="metrics")
    table_map: dict[str, Table] = Field(alias="tables")
    checks: list[Check]
    advisories: list[Check]
    notes: list[Note]
    provenance: dict[str, Any]
    cover: Cover
    models: dict[str, ModelInfo]
    samples: dict[str, SampleInfo]
    measures: dict[str, Measure]
    sections: list[Section]
    methods: dict[str, str]
    attachments: dict[str, str] = {}  # further files of the pack: name -> text
    review: Review = Field(default_factory=Review)
    style: Style = Field(default_factory=Style)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Opens a pack's folder, or its results.json."""
        path = Path(path)
        return cls.model_validate_json((path / "results.json" if path.is_dir() else path).read_bytes())

    @property
    def metrics(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame([dict(metric) for metric in self.metric_list])

    @property
    def tables(self) -> "dict[str, pd.DataFrame]":
        import pandas as pd

        return {name: pd.DataFrame(table.rows) for name, table in self.table_map.items()}

    @property
    def findings(self) -> list[Finding]:
        """What page one reports, worst first. A warning may undermine every figure, so it precedes amber."""
        findings = [Finding(check.status, check.text, False) for check in self.checks]
        findings += self._advice_by_topic()
        findings += [Finding("warning", note.text, False) for note in self.notes if note.level == "warning"]
        order = ("red", "not evaluable", "warning", "amber", "waived")
        return [finding for status in order for finding in dict.fromkeys(findings) if finding.status == status]

    def _advice_by_topic(self) -> Iterable[Finding]:
        """The worst of each topic speaks for the rest, so that one fault cannot crowd out the others."""
        topics: dict[str, list[Check]] = {}
        for item in self.advisories:
            if item.status != "green":
                topics.setdefault(item.topic or item.text, []).append(item)
        for items in topics.values():
            first = max(items, key=lambda item: BEST_TO_WORST.index(item.status))
            others: dict[tuple[str | None, str | None], str] = {}
            for item in sorted(items, key=lambda item: len(item.fixed_at)):  # a whole sample speaks for its parts
                if (item.model, item.sample) != (first.model, first.sample):
                    others.setdefault((item.model, item.sample), self._difference(item, first))
            named = [words for words in others.values() if words]
            also = f" Similar advice applies to {join_words(named, 4)}." if named else ""
            yield Finding(first.status, first.text + also, True)

    def _difference(self, item: Check, first: Check) -> str:
        """Name the model, part and sample of one piece of advice, as far as they differ from those of the first."""
        places = [f"{key} {item.at[key]}" for key in ("grade", "period") if key in item.at]
        if item.sample and (item.sample != first.sample or (first.fixed_at and not item.fixed_at)):
            title = self.samples[item.sample].title
            places.append(f"{title} cases" if item.sample == "all" else f"the {title} sample")
        where = " of ".join(places)
        if item.model is None or item.model == first.model:
            return where
        return self.models[item.model].title + (f" in {where}" if where else "")

    @property
    def headline_rows(self) -> list[dict[str, Any]]:
        """The figures of each model and sample on page one."""
        by_key = {(row["model"], row["sample"]): row for row in self.table_map["performance.metrics"].rows}
        return [by_key[key] for key in self.cover.rows]

    @property
    def breaches(self) -> list[Check]:
        """The declared checks that are not green, worst first."""
        return [check for status in BEST_TO_WORST[:0:-1] for check in self.checks if check.status == status]

    @property
    def remarks(self) -> list[Finding]:
        """The findings that are not declared checks."""
        return [finding for finding in self.findings if finding.advisory or finding.status == "warning"]

    @property
    def verdict(self) -> str:
        """The declared checks, in a sentence."""
        statuses = [check.status for check in self.checks]
        outside, waived = len(statuses) - statuses.count("green"), statuses.count("waived")
        if not statuses:
            return "The spec declares no checks, so this pack gives evidence without a verdict."
        if not outside:
            return "Every checked result is within the declared limits."
        subject = f"{outside} of {counted(len(statuses), 'checked result')} {'is' if outside == 1 else 'are'}"
        return f"{subject} not within the declared limits{f', {waived} under a waiver' * bool(waived)}."

    def __repr__(self) -> str:
        return f"<Results {self.cover.title!r}: status {self.status}, advice {self.advice}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        headline = self.tables["performance.metrics"].filter(["model", "sample", "rows", *self.cover.headline])
        findings = "".join(f"<li><b>{item.status}</b>: {escape(item.text)}</li>" for item in self.findings)
        return (
            f"<h3>{escape(self.cover.title)}</h3><p>Status: <b>{self.status or 'no limits set'}</b></p>"
            f"<ul>{findings}</ul>{headline.to_html(index=False, float_format='{:.4f}'.format)}"
        )
