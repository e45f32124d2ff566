"""What changed between two packs."""

import math
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from reportgen.deliver.build_status import check_label, status_of
from reportgen.deliver.folder import load_results
from reportgen.errors import input_error, not_among, quote
from reportgen.exhibits import Cell
from reportgen.options import key_path
from reportgen.results import BEST_TO_WORST, OWN_CASES, Check, Metric, Results, Table, unsliced
from reportgen.wording import counted, join_words

# Above the noise of another processor or library version, and below anything that a report prints.
TOLERANCE = 1e-6
ABSENT = "(absent)"
Compared = TypeVar("Compared", Metric, Check)


class Change(NamedTuple):
    what: str
    old: str
    new: str
    worse: bool = False


@dataclass(frozen=True)
class Differences:
    statuses: list[Change]
    metrics: list[Change]
    tables: list[Change]
    spec: list[Change]
    data: list[Change]

    @property
    def groups(self) -> dict[str, list[Change]]:
        return {
            "Status": self.statuses,
            "Spec key": self.spec,
            "Data": self.data,
            "Metric": self.metrics,
            "Table": self.tables,
        }

    @property
    def verdict(self) -> str:
        nouns = {"Status": "status line", "Data": "input"}
        found = [counted(len(each), nouns.get(name, name.lower())) for name, each in self.groups.items() if each]
        return f"Changed: {join_words(found)}." if found else "Nothing has changed beyond the tolerance."

    def __bool__(self) -> bool:
        return any(self.groups.values())


def diff(
    old: str | PathLike[str], new: str | PathLike[str], *, tolerance: float = TOLERANCE, metrics: Collection[str] = ()
) -> Differences:
    """Compares two packs. `tolerance` is absolute for figures up to 1, and relative for larger ones.

    With `metrics`, only the values of these names are compared, for whole samples as in a check, and no tables.
    """
    if not 0 <= tolerance < math.inf:
        raise input_error("--tolerance", f"found {tolerance}; allowed: a number of at least 0.")
    before, after = load_results(Path(old), "OLD"), load_results(Path(new), "NEW")
    metrics = [metrics] if isinstance(metrics, str) else metrics
    for name in metrics:
        if name not in (known := before.measures | after.measures):
            raise input_error("--metric", not_among(name, known, "these packs' metrics are"))
    specs = [dict(_flat(read_stored_spec(Path(each)))) for each in (old, new)]
    return Differences(
        list(_statuses(before, after)),
        list(changed_metrics(before, after, tolerance, metrics)),
        [] if metrics else list(changed_tables(before.table_map, after.table_map, tolerance)),
        list(_changed_values(specs[0], specs[1])) if all(specs) else [],
        changed_inputs(before, after),
    )


def read_stored_spec(pack: Path) -> dict[str, Any]:
    """Empty if the results were kept without their spec."""
    file = (pack if pack.is_dir() else pack.parent) / "spec.toml"
    try:
        return tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}
    except ValueError as error:
        raise input_error(str(file), f"it is damaged: {error}.") from error


def _flat(value: Any, *path: str | int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and (value or not path):
        for key, child in value.items():
            yield from _flat(child, *path, key)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for place, child in enumerate(value):
            yield from _flat(child, *path, place)
    else:
        yield key_path(*path), value


def _changed_values(
    old: Mapping[str, Any], new: Mapping[str, Any], written: Callable[[Any], str] = quote
) -> Iterator[Change]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            before, after = (written(each[key]) if key in each else ABSENT for each in (old, new))
            yield Change(key, before, after)


def changed_inputs(old: Results, new: Results) -> list[Change]:
    def described(file: dict[str, Any]) -> str:
        size = f", {counted(file['rows'], 'row')}" if "rows" in file else ""
        return f"{file['name']}{size}, SHA-256 {(file['sha256'] or 'unknown')[:16]}"

    def inputs(results: Results) -> dict[str, str]:
        files = {f"file {place}": file for place, file in enumerate(results.provenance["data"], start=1)}
        files |= {key_path(*file["key"]): file for file in results.provenance.get("inputs", [])}
        return {key: described(file) for key, file in files.items()}

    return list(_changed_values(inputs(old), inputs(new), str))


def _paired(old: Iterable[Compared], new: Iterable[Compared]) -> Iterator[tuple[Compared | None, Compared | None]]:
    """A learned cut-off moves with the data, so figures that differ in nothing else are taken in order."""
    groups: dict[str, tuple[list[Compared], list[Compared]]] = {}
    for side, figures in enumerate((old, new)):
        for each in figures:
            # A check moves to a model's own cases when a challenger narrows the shared ones, and is still the same.
            sample = each.sample.removesuffix(OWN_CASES) if isinstance(each, Check) and each.sample else each.sample
            key: list[object] = [each.name, getattr(each, "metric", None), each.model, sample, each.evaluation]
            groups.setdefault(repr([*key, sorted(each.fixed_at.items())]), ([], []))[side].append(each)
    for before, after in groups.values():
        cutoffs = [{each.at.get("cutoff"): each for each in side} for side in (before, after)]
        if len(before) == len(after) and (cutoffs[0].keys() != cutoffs[1].keys() or len(cutoffs[0]) < len(before)):
            yield from zip(before, after, strict=True)
        else:
            yield from ((cutoffs[0].get(cutoff), cutoffs[1].get(cutoff)) for cutoff in cutoffs[0] | cutoffs[1])


def _statuses(old: Results, new: Results) -> Iterator[Change]:
    """A check that has gone is worse, since it can no longer fail."""
    if old.status != new.status:
        yield Change("overall", status_of(old), status_of(new))
    for before, after in _paired(old.checks, new.checks):
        if (check := after or before) and (before and before.status) != (after and after.status):
            ranks = [BEST_TO_WORST.index(each.status) if each else 0 for each in (before, after)]
            detail = f"{after.status}: {after.text}" if after else ABSENT
            yield Change(
                f"check {check_label(check)}",
                before.status if before else ABSENT,
                detail,
                not after or ranks[1] > ranks[0],
            )
    if old.advice != new.advice:
        yield Change("advice", old.advice or ABSENT, new.advice or ABSENT)


def _same(old: Cell, new: Cell, tolerance: float) -> bool:
    if isinstance(old, int | float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=tolerance, abs_tol=tolerance)
    return old == new


def _figures(old: Cell, new: Cell) -> tuple[str, str]:
    """With as many digits as tell them apart."""

    def written(cell: Cell, digits: int) -> str:
        return "n/e" if cell is None else f"{cell:,.{digits}g}" if isinstance(cell, float) else quote(cell)

    digits = next((digits for digits in (6, 9, 12) if written(old, digits) != written(new, digits)), 17)
    return written(old, digits), written(new, digits)


def changed_metrics(old: Results, new: Results, tolerance: float, names: Collection[str] = ()) -> Iterator[Change]:
    """Those that are checked come first, and then those on page one."""
    checked = {(each.metric, each.model, each.sample, repr(each.at)) for each in old.checks + new.checks}
    on_page_one = {(name, *row, "{}") for name in new.cover.headline for row in new.cover.rows}

    def rank(metric: Metric) -> tuple[bool, bool]:
        key = (metric.name, metric.model, metric.sample, repr(metric.at))
        return key not in checked, key not in on_page_one

    def chosen(results: Results) -> list[Metric]:
        named = [[each for each in results.metric_list if each.name == name] for name in dict.fromkeys(names)]
        return [metric for each in named for metric in unsliced(each)] if names else results.metric_list

    fields = {"value": ""} | ({} if names else {"low": ", lower bound", "high": ", upper bound"})
    pairs = _paired(chosen(old), chosen(new))
    for before, after in sorted(pairs, key=lambda pair: min(rank(each) for each in pair if each)):
        metric = after or before
        if metric is None:
            continue
        label = check_label(metric)
        if before is None or after is None:
            shown = _figures(metric.value, "")[0]
            yield Change(label, shown if before else ABSENT, shown if after else ABSENT)
            continue
        for field, suffix in fields.items():
            if not _same(cells := getattr(before, field), others := getattr(after, field), tolerance):
                yield Change(label + suffix, *_figures(cells, others))
                break


def changed_tables(old: Mapping[str, Table], new: Mapping[str, Table], tolerance: float) -> Iterator[Change]:
    """Each table's first difference."""
    for name in {**old, **new}:
        sizes = [counted(len(each[name].rows), "row") if name in each else ABSENT for each in (old, new)]
        if sizes[0] != sizes[1]:
            yield Change(name, sizes[0], sizes[1])
        elif change := next(_changed_cells(name, old[name].rows, new[name].rows, tolerance), None):
            yield change


def _changed_cells(
    name: str, old: Sequence[Mapping[str, Cell]], new: Sequence[Mapping[str, Cell]], tolerance: float
) -> Iterator[Change]:
    for place, (before, after) in enumerate(zip(old, new, strict=True), start=1):
        for key in {**before, **after}:
            if not _same(before.get(key), after.get(key), tolerance):
                yield Change(f"{name}, row {place}, {key}", *_figures(before.get(key), after.get(key)))
