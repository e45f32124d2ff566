"""Makes a column's bins from its options and the training rows."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.options import ColumnUse
from reportgen.data.rows import Rows
from reportgen.disclosure import printable
from reportgen.errors import quote
from reportgen.features.binning import MISSING, UNSEEN, Binning, interval_names
from reportgen.features.bins import Binner, Bins, level_keys
from reportgen.features.encoding import RARE, digest, sparse_levels
from reportgen.stats.edges import fine_edges, round_edges, width_edges
from reportgen.stats.estimates import Bools, Floats, Ints, divide
from reportgen.stats.optimal import optimal_edges
from reportgen.stats.partition import BinningProblem, Trend
from reportgen.stats.scores import ScoreTable
from reportgen.stats.tally import by_class, pooled, tally
from reportgen.wording import join_words

PRE_BINS = 200
USUAL_SHARE = 0.05
SPARSE_CASES = 30
MOST_NAMED = 6  # levels in a group's name
ENOUGH_CASES = 100


def pooled_levels(cases: Floats) -> Bools:
    """The rare levels. Grouping copes with many, so one with plenty of cases stands alone however many there are."""
    return sparse_levels(cases) & (cases < ENOUGH_CASES)


def default_binner(column: str, **options: object) -> Binner:
    """For a frame that holds the column under its own name."""
    return Binner(Binning.model_validate({"column": column} | options), ColumnUse("", column), case_sensitive=True)


def learn_bins(binner: Binner, rows: Rows, values: ScoreTable | None = None) -> Bins:
    """`values` is the column's tally, if the caller has it and there are no special codes."""
    if binner.options.groups:
        bins = _listed_groups(binner, rows)
    elif rows.frame[binner.use.slot].dtype.kind == "f":
        bins = _intervals(binner, rows, values)
    else:
        bins = _learned_groups(binner, rows)
    # The bins are cached, so they keep the spellings only of levels that they name.
    spellings = tuple(text for text in binner.spellings if binner.key(text) in bins.homes)
    return replace(bins, binner=replace(binner, spellings=spellings)).counting(rows)


def _problem(rows: Rows, options: Binning, trend: Trend, count: Floats) -> BinningProblem:
    """`count` is of each value or level."""
    least = math.ceil((USUAL_SHARE if options.min_share is None else options.min_share) * rows.cases - 1e-9)
    if options.min_share is None and (others := count.sum() - (count[0] + count[1]).max()) < least:
        least = min(least, max(math.ceil(others / 4), SPARSE_CASES))
    events = float(rows.mass @ rows.outcome)
    totals = np.array([rows.mass.sum() - events, events]) * (0 < rows.events < rows.cases)
    return BinningProblem(rows.cases, totals, options.max_bins, least, options.min_events, trend)


def _intervals(binner: Binner, rows: Rows, table: ScoreTable | None) -> Bins:
    options = binner.options
    codes = pd.to_numeric([binner.key(code) for code in options.special_bins.values()], errors="coerce").astype(float)
    edges = options.edges
    if edges is None:
        values = rows.frame[binner.use.slot].to_numpy()
        values = np.where(np.isin(values, codes), np.nan, values) if len(codes) else values
        edges = _learned_edges(table or tally(values, rows.outcome, rows.count, rows.weight), rows, options).tolist()
    names = interval_names(edges, options.closed)
    special = {float(code): len(names) + place for place, code in enumerate(codes) if not np.isnan(code)}
    return Bins(binner, _distinct([*names, *options.special_bins, MISSING]), len(names), edges, special)


def _learned_edges(table: ScoreTable, rows: Rows, options: Binning) -> Floats:
    right, wanted = options.closed == "right", options.bins or options.max_bins
    if len(table.risk) < 2:
        return np.empty(0)
    if options.method == "quantile":
        return round_edges(table.risk, table.pooled, wanted, right)
    if options.method == "width":
        return width_edges(table.risk, wanted, right)
    return optimal_edges(table, _problem(rows, options, options.trend, table.count), right)


def _listed_groups(binner: Binner, rows: Rows) -> Bins:
    options = binner.options
    names = list(dict.fromkeys([*(options.groups or []), options.other]))
    homes = options.homes(binner.case_sensitive) | _special_homes(binner, len(names))
    found, keys = level_keys(rows.frame[binner.use.slot], binner)
    seen = {keys[place] for place in np.flatnonzero(np.bincount(found.astype(np.intp) + 1)[1:])} | set(homes)
    return Bins(
        binner,
        [*names, *options.special_bins, MISSING],
        len(options.groups or []),
        homes=homes,
        fallback=names.index(options.other),
        seen=frozenset(map(digest, seen)),
    )


def _special_homes(binner: Binner, first: int) -> dict[str, int]:
    return {binner.key(code): first + place for place, code in enumerate(binner.options.special_bins.values())}


def _learned_groups(binner: Binner, rows: Rows) -> Bins:
    """A rare level may be someone's name, so it is never listed, and shares the bin of unseen levels."""
    options = binner.options
    keys, spelled, count, mass, held_by = _level_totals(binner, rows)
    rare = pooled_levels(count.sum(axis=0)) | ~printable(spelled, held_by)
    named = np.flatnonzero(~rare)
    pooling = bool(rare.any()) and options.unseen == "neutral"
    count, mass = (
        np.c_[each[:, named], each[:, rare].sum(axis=1)][:, : len(named) + pooling] for each in (count, mass)
    )
    group = _by_event_rate(count, mass, rows, options)
    size = int(group.max(initial=-1)) + 1
    levels = {place: [spelled[level] for level in named[group[: len(named)] == place]] for place in range(size)}
    if pooling:
        fallback = int(group[-1])
    elif options.unseen == "riskiest" and size:
        fallback = size - 1
    else:
        fallback = size + len(options.special)  # the next after the special codes
    names = [_group_name(levels[place], bool(rare.any()) and place == fallback) for place in range(size)]
    apart = [f"{RARE} or unseen" if rare.any() else UNSEEN] * (fallback >= size and options.unseen != "missing")
    homes = {keys[level]: int(place) for level, place in zip(named, group, strict=False)} | _special_homes(binner, size)
    bins = Bins(binner, _distinct([*names, *options.special_bins, *apart, MISSING]), size, levels=levels)
    return replace(bins, homes=homes, fallback=fallback, seen=frozenset(map(digest, [*keys, *homes])))


def _level_totals(binner: Binner, rows: Rows) -> tuple[list[str], list[str], Floats, Floats, Floats]:
    """The keys, spellings, cases, weights and holders of the levels that these rows have, apart from special codes."""
    values = rows.frame[binner.use.slot]
    found, keys = level_keys(values, binner)
    special = _special_homes(binner, 0)
    firsts: dict[str, int] = {}
    first = np.array([*(firsts.setdefault(key, place) for place, key in enumerate(keys)), len(keys)])[found]
    count, mass = (by_class(first, len(keys) + 1, rows.outcome, each) for each in (rows.count, rows.mass))
    kept = [int(place) for place in np.flatnonzero(count[:, :-1].any(axis=0)) if keys[place] not in special]
    spelled, held_by = values.cat.categories[kept].tolist(), rows.holders(first, len(keys) + 1)[kept]
    return [keys[place] for place in kept], spelled, count[:, kept], mass[:, kept], held_by


def _by_event_rate(count: Floats, mass: Floats, rows: Rows, options: Binning) -> Ints:
    """Each level's group, numbered from the safest."""
    if not count.size:
        return np.empty(0, int)
    rates, place = np.unique(divide(mass[1], mass.sum(axis=0)).round(12), return_inverse=True)
    fine = np.searchsorted(fine_edges(rates, pooled(place, count).sum(axis=0), PRE_BINS), rates)[place]
    cuts = _problem(rows, options, "none", count).best_cuts(pooled(fine, count), pooled(fine, mass))
    return np.searchsorted(cuts, fine, side="right")


def _group_name(levels: list[str], with_rare: bool) -> str:
    words = [quote(level) if "," in level or level in (MISSING, UNSEEN, RARE) else level for level in levels]
    if len(words) > MOST_NAMED:
        return join_words(words, MOST_NAMED) + ", with rare levels" * with_rare
    return ", ".join([*words, *["rare levels" if words else RARE] * with_rare])


def _distinct(names: list[str]) -> list[str]:
    """A name that the spec or the data repeats gets its place after it."""
    return [f"{name} ({place + 1})" if name in names[place + 1 :] else name for place, name in enumerate(names)]
