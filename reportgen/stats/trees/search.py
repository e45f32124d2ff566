"""The search for each feature's best split of each node."""

from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.stats.estimates import Floats, Ints
from reportgen.stats.trees.cases import Coded, TreeCases
from reportgen.stats.trees.splits import Splits, midpoint
from reportgen.stats.trees.tallies import TIE, Tally, summable, tallies

Impurity = Literal["gini", "entropy"]


class Amounts(NamedTuple):
    events: Floats
    mass: Floats

    def take(self, places: Ints) -> "Amounts":
        return Amounts(self.events.take(places), self.mass.take(places))

    def less(self, other: "Amounts") -> "Amounts":
        return Amounts(self.events - other.events, self.mass - other.mass)


def information(part: Floats, whole: Floats) -> Floats:
    """Entropy in nats, times the whole."""
    whole, part, rest = (each * np.log(np.maximum(each, 1e-300)) for each in (whole, part, whole - part))
    return np.asarray(whole - part - rest)


def _scores(impurity: Impurity, tally: Tally, below: Amounts, whole: Amounts) -> Floats:
    """In proportion, within a run, to each cut's gain. Most of the arithmetic of a tree is here."""
    events, mass = map(tally.spread, whole)
    if impurity == "entropy":
        after = information(*below) + information(events - below.events, mass - below.mass)
        return np.asarray(tally.spread(information(*whole)) - after)
    events *= below.mass
    events -= below.events * mass
    events *= events
    mass -= below.mass
    mass *= below.mass
    return np.asarray(np.divide(events, mass, out=events))


def _impurity(impurity: Impurity, *parts: Amounts) -> Any:
    """Times the mass, by its definition. Rounding in this sum settles most ties between splits as it does in R."""
    total: Any = 0
    for event in (False, True):
        for events, mass in parts:
            share = (events if event else mass - events) / mass
            total += mass * (share * (1 - share) if impurity == "gini" else -share * np.log(np.maximum(share, 1e-300)))
    return total


class Offers(NamedTuple):
    """Each feature's best split of each node, judged on the rows where the feature is known."""

    splits: Splits
    gain: Floats  # node, feature; 0 if there is no split
    below: Floats  # the mass on one side
    known: Floats  # the mass on both
    cuts: Floats  # how many there were to choose from


def search(
    coded: Coded, cases: TreeCases, nodes: int, least: float, impurity: Impurity, emphasis: float, turns: int
) -> Offers:
    """`least` is the fewest cases on a side. An event's mass counts `emphasis` times. Safer cases go left."""
    splits = Splits.blank(coded, nodes, turns)
    offers = Offers(splits, *np.zeros((4, nodes, len(coded.values))))
    for tally in tallies(coded, summable(cases, coded), nodes):
        tally = tally.by_marked_share() if tally.categorical else tally
        (count, *amounts), (all_count, *totals) = tally.running()
        below, whole = _emphasised(Amounts(*amounts), emphasis), _emphasised(Amounts(*totals), emphasis)
        allowed = (count >= least) & (count <= tally.spread(all_count - least))
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = _scores(impurity, tally, below, whole)
            scores *= allowed
            gain, cut = _settled(impurity, tally, np.fmax(scores, 0, out=scores), below, whole)
        below = below.take(cut)
        found = [np.where(gain > TIE * whole.mass, gain, 0), below.mass, whole.mass, tally.sizes - 1]
        for table, of_runs in zip(offers[1:], found, strict=True):
            table[:, tally.features] = tally.by_node(of_runs)
        if tally.categorical:
            splits.set_levels(tally, np.arange(len(count)) <= tally.spread(cut))
        else:
            splits.threshold[:, tally.features] = tally.by_node(midpoint(*tally.around(cut)))
            splits.flipped[:, tally.features] = tally.by_node(below.events * whole.mass > whole.events * below.mass)
    return offers


def _emphasised(amounts: Amounts, emphasis: float) -> Amounts:
    if emphasis == 1:
        return amounts
    return Amounts(emphasis * amounts.events, amounts.mass + (emphasis - 1) * amounts.events)


def _settled(impurity: Impurity, tally: Tally, scores: Floats, below: Amounts, whole: Amounts) -> tuple[Floats, Ints]:
    """Each run's gain, and the cell that its best cut follows."""
    _, cells = tally.best(scores)
    runs = tally.cells.take(cells) // tally.width
    below, both = below.take(cells), whole.take(runs)
    after = _impurity(impurity, below, both.less(below))
    lowest = np.full(len(whole.mass), np.inf)
    np.minimum.at(lowest, runs, after)
    return _impurity(impurity, whole) - lowest, tally.first(cells[after == lowest.take(runs)])
