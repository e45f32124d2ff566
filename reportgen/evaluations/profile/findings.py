"""What a validator must know about the data."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.data.options import ColumnUse
from reportgen.data.rows import Dataset, Rows
from reportgen.disclosure import FEW_CASES
from reportgen.evaluations.profile.feature_summary import FeatureSummary
from reportgen.evaluations.profile.pairs import Associations
from reportgen.pipeline.fitting import Fitted
from reportgen.stats.estimates import Floats, chi_square_p
from reportgen.stats.woe import mutual_information
from reportgen.wording import counted, number

FindingKind = Literal[
    "leakage", "strong", "duplicate_ids", "shared_ids", "few_events", "redundant", "identifier", "constant", "outlier"
]
DETERMINES = 0.98  # an AUC
SURE_Z = 3.5  # so that a small sample's luck is not taken for a leak
# Values settle the outcome when this many cases have them, nearly all of the rarer outcome, and this share of it.
SETTLED_CASES, SETTLED_RATE, SETTLED_SHARE = 30, 0.99, 0.25
ENOUGH_CASES = 30
# Outliers are up to this share of the cases, beyond a gap of this many times the range of the rest.
NEAR_SHARE, NEAR_GAP = 0.001, 0.5
FAR_SHARE, FAR_GAP = 0.05, 2
CODE_SHARE = 0.2  # one repeated value, such as 999, may be commoner
FEWEST_VALUES = 10
EVENTS_PER_TERM = 10


class DataFinding(NamedTuple):
    kind: FindingKind
    text: str
    value: float = math.nan
    feature: str | None = None
    other: str | None = None
    subject: str = ""  # in a few words


def _luck(events: float, non_events: float) -> float:
    """Return how far from 0.5 luck may take a feature's AUC."""
    return SURE_Z * math.sqrt((events + non_events + 1) / (12 * events * non_events))


def can_show_leakage(rows: Rows) -> bool:
    """Return whether a feature that determines the outcome would be told from luck."""
    events, non_events = rows.events, rows.cases - rows.events
    return rows.cases >= ENOUGH_CASES and min(events, non_events) > 0 and _luck(events, non_events) < DETERMINES - 0.5


def leak(feature: FeatureSummary, strong_auc: float) -> DataFinding | None:
    count, mass = feature.groups
    if not count.any(axis=1).all() or feature.constant:
        return None
    margin = _luck(*count.sum(axis=1))
    missing = 0.5 + abs(np.diff(mass[:, -1] / mass.sum(axis=1))[0]) / 2
    own = feature.strength if feature.numeric else 0.5
    scarce = int(count[1].sum() <= count[0].sum())
    settled = (count.sum(axis=0) >= SETTLED_CASES) & (count[scarce] >= SETTLED_RATE * count.sum(axis=0))
    share = mass[scarce, settled].sum() / mass[scarce].sum()
    # Putting groups in order of event rate flatters them, so they must first be shown to differ.
    grouped = feature.grouped_auc if not feature.numeric or feature.grouped_auc >= DETERMINES else 0.5
    if grouped >= min(strong_auc, DETERMINES):
        degrees = int(count.any(axis=0).sum()) - 1
        grouped = grouped if chi_square_p(2 * count.sum() * mutual_information(count), degrees) < 1e-4 else 0.5
    best = max(own, missing, grouped)
    if best >= min(strong_auc, DETERMINES) and best - 0.5 > margin:
        how = " by band" if feature.numeric and best > own + 0.01 else ""
        how = " for being missing" if missing >= best - 1e-9 and best > own + 1e-9 else how
        auc = best if how or not feature.numeric else feature.auc.value
        kind: FindingKind = "leakage" if best >= DETERMINES else "strong"
        return DataFinding(
            kind, f"{feature.label} (AUC {number(auc, 'index')}{how})", auc, feature.name, subject=feature.label
        )
    if share >= SETTLED_SHARE:
        text = f"{feature.label} (some values mark {number(share, 'percent')} of {'events' if scarce else 'non-events'}"
        return DataFinding("strong", f"{text} and hardly any other case)", share, feature.name, subject=feature.label)
    return None


def outliers(feature: FeatureSummary) -> Iterator[DataFinding]:
    """Find, at each end of a number, the cases that a wide gap parts from the rest."""
    if not feature.percentiles or feature.distinct < FEWEST_VALUES or feature.table.cases < ENOUGH_CASES:
        return
    for sign in (1, -1):
        values, cases = sign * feature.table.risk[::sign], feature.cases[::sign]
        if (last := _last_before_gap(values, cases)) is None:
            continue
        outlying = cases[last + 1 :].sum()
        single = last == len(values) - 2
        furthest = sign * float(values[-1])
        if single and feature.holders[::sign][-1] >= FEW_CASES:
            reach = f"is {number(furthest, 'points')} in {counted(outlying, 'case')}, perhaps as a code"
        else:
            reach = f"{'is' if single else 'goes as far as'} {_roughly(furthest)} in {counted(outlying, 'case')}"
            furthest = _three_figures(furthest)
        rest = f"{'reach' if sign > 0 else 'start at'} {_roughly(sign * float(values[last]))}"
        text = f"{feature.label} {reach}, while the rest {rest}"
        yield DataFinding("outlier", text, furthest, feature.name, subject=feature.label)


def _last_before_gap(ascending: Floats, cases: Floats) -> int | None:
    """Return the index of the highest value that is no outlier, or None if no value is one."""
    total = cases.sum()
    above = total - np.cumsum(cases)[:-1]
    least_gap = np.full(len(above), np.inf)
    # A rest of only a few values, as in a column of mostly zeros, says little about the usual range.
    least_gap[(above <= FAR_SHARE * total) & (np.arange(1, len(ascending)) >= FEWEST_VALUES)] = FAR_GAP
    least_gap[above <= max(NEAR_SHARE * total, 2)] = NEAR_GAP
    if above[-1] <= CODE_SHARE * total:
        least_gap[-1] = NEAR_GAP
    # The range starts a little way in, in case the other end has outliers too.
    rest = ascending[:-1] - ascending[np.searchsorted(total - above, FAR_SHARE * total)]
    wide = (rest > 0) & (np.diff(ascending) / least_gap > rest)
    return int(wide.argmax()) if wide.any() else None


def _three_figures(value: float) -> float:
    """Round enough to hide anyone's exact amount, and still show a slip such as an age of 144."""
    return float(f"{value:.3g}")


def _roughly(value: float) -> str:
    rounded = _three_figures(value)
    return number(rounded, "points") if rounded == value else f"about {number(rounded, 'points')}"


def redundant(associations: Associations, least: float) -> Iterator[DataFinding]:
    matrix, features = associations.matrix, associations.features
    pairs = zip(*np.nonzero(np.triu(np.abs(matrix.round(12)) >= least, 1)), strict=True)
    for i, j in sorted(pairs, key=lambda pair: -round(abs(float(matrix[pair])), 12)):
        one, other = features[i], features[j]
        complete = not (one.missing_share or other.missing_share)
        if complete or one.rows.cases_where(one.values.notna() & other.values.notna()) >= ENOUGH_CASES:
            pair = f"{one.label} and {other.label}"
            text = f"{pair} ({associations.measure(i, j)} {number(matrix[i, j], 'ratio')})"
            yield DataFinding("redundant", text, matrix[i, j], one.name, other.name, pair)


def idle_columns(features: list[FeatureSummary], dataset: Dataset) -> Iterator[DataFinding]:
    for name in dataset.identifiers:
        yield DataFinding("identifier", dataset.labels(name), feature=name)
    for each in features:
        if each.identifier:
            yield DataFinding("identifier", each.label, feature=each.name)
        elif each.constant:
            yield DataFinding("constant", each.label + " (empty)" * (not each.distinct), feature=each.name)


def _ids(rows: Rows, name: str) -> pd.Series | None:
    slots = (ColumnUse("", name, "number").slot, ColumnUse("", name, "code").slot)
    return next((rows.frame[slot] for slot in slots if slot in rows.frame), None)


def repeated_ids(dataset: Dataset) -> Iterator[DataFinding]:
    """Only counts are reported. A row with a count may give cases to two samples, and is not held to be a repeat."""
    name = dataset.options.id
    parts = [held for held in (_ids(each.rows, name or "") for each in dataset.samples.values()) if held is not None]
    if not name or not parts:
        return
    ids = pd.concat(parts)
    sample = np.repeat(np.arange(len(parts)), [*map(len, parts)])
    codes, distinct = pd.factorize(ids)
    if len(distinct) == np.count_nonzero(codes >= 0):
        return
    kept = (codes >= 0) & ~ids.index.duplicated()
    held = [np.bincount(codes[kept & (sample == place)], minlength=len(distinct)) for place in range(len(parts))]
    label, samples = dataset.labels(name), list(zip(dataset.samples.values(), held, strict=True))
    for each, times in samples:
        if repeated := int((times > 1).sum()):
            text = (
                f"{counted(repeated, 'value')} of {label} on {counted(times[times > 1].sum(), 'row')} of {each.phrase}"
            )
            yield DataFinding("duplicate_ids", text, repeated, name, each.name)
    for (one, first), (other, second) in combinations(samples, 2):
        if shared := int(((first > 0) & (second > 0)).sum()):
            text = f"{counted(shared, 'value')} of {label} in both {one.phrase} and {other.phrase}"
            yield DataFinding("shared_ids", text, shared, name, other.name)


def few_events(
    models: Mapping[str, Fitted], features: Mapping[str, FeatureSummary], dataset: Dataset
) -> Iterator[DataFinding]:
    rows = dataset.reference.rows
    scarce = min(rows.events, rows.cases - rows.events)
    for name, fitted in models.items():
        terms = sum(_terms(fitted, feature, features) for feature in fitted.features) if fitted.model.learns else 0
        if scarce < EVENTS_PER_TERM * terms:
            outcomes = counted(scarce, "training event" if scarce == rows.events else "training non-event")
            text = f"{fitted.pipeline.title} has {outcomes} for {counted(terms, 'term')}"
            yield DataFinding("few_events", text, scarce / terms, other=name)


def _terms(fitted: Fitted, name: str, features: Mapping[str, FeatureSummary]) -> int:
    if name in fitted.bins:
        return int(fitted.bins[name].filled.sum()) - 1
    feature = features.get(name)
    return 1 if feature is None or feature.numeric else int(feature.groups[0].any(axis=0).sum()) - 1
