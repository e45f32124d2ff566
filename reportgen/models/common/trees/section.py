"""The exhibits that every kind of tree has: its diagram, its rules, its features and its own labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.rows import Sample
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row, rows_of
from reportgen.exhibits import SAMPLE, Axis, Facts, Layer, Panel, TableView, TreeDiagram, column
from reportgen.features.encoding import RARE
from reportgen.models.base import FitContext
from reportgen.models.common.trees.fitted import Ends, FittedTree
from reportgen.models.common.trees.rules import RuleWriter
from reportgen.results import Measure
from reportgen.stats.estimates import Bools, Floats, Ints, divide, proportion
from reportgen.wording import counted, join_words, number, number_range, upper_first

MOST_RULES = 15
MOST_FEATURES = 10
MEASURES = {
    "leaves": Measure(label="Leaves", format="count"),
    "label_accuracy": Measure(label="Accuracy of its own labels", format="percent"),
}


@dataclass(frozen=True)
class Arrivals:
    """A sample's cases that end in each node, by outcome."""

    sample: Sample
    ends: Ends
    count: Floats
    mass: Floats


def _figures(count: Floats, mass: Floats, prefix: str = "") -> Row:
    """The outcomes of a handful of cases would be those people's records."""
    shown = round(count.sum()) >= FEW_CASES
    figures = {"rows": _tidy(count.sum()), "events": _tidy(count[1]) if shown else None}
    figures["event_rate"] = mass[1] / mass.sum() if shown else None
    return {prefix + name: value for name, value in figures.items()}


def _tidy(cases: float) -> float:
    """Shared cases make fractions."""
    return round(cases) if abs(cases - round(cases)) < 1e-6 else cases


class TreeSection:
    """Writes a tree's section. Its counts are of the samples as they are, whatever balancing did to its own rows."""

    def __init__(self, fitted: FittedTree, draft: Draft, setting: FitContext) -> None:
        self.fitted, self.tree, self.draft, self.setting = fitted, fitted.tree, draft, setting
        self.wording = RuleWriter(fitted, setting.dataset.labels)
        self.probabilities = setting.adjust(fitted.probabilities)
        training = setting.dataset.reference
        others = [each for each in setting.dataset.samples.values() if each.outcomes and each.name != training.name]
        self.training, *self.held_out = map(self._arrivals, [training, *others])
        draft.metric("leaves", len(self.tree.inner) + 1, model=setting.name, sample=training.name)

    def _arrivals(self, sample: Sample) -> Arrivals:
        rows, ends = sample.rows, self.fitted.ends(sample.rows.frame)
        cells, size = 2 * ends.nodes + rows.outcome[ends.rows], 2 * len(self.tree.divided)
        count, mass = (np.bincount(cells, by[ends.rows] * ends.shares, size) for by in (rows.count, rows.mass))
        return Arrivals(sample, ends, count.reshape(-1, 2).astype(float), mass.reshape(-1, 2).astype(float))

    @cached_property
    def passing(self) -> tuple[Floats, Floats]:
        """The count and mass of the training cases that pass through each node."""
        return self.tree.summed(self.training.count), self.tree.summed(self.training.mass)

    @cached_property
    def small(self) -> Bools:
        return np.asarray(self.passing[0].sum(axis=1).round() < FEW_CASES)

    def open(self, kind: str, pruning: str) -> None:
        tree = self.tree
        used = counted(len(set(tree.splits.asked[:, 0])), "feature")
        shown = self.probabilities[~tree.divided & ~self.small]
        span = f", with probabilities of {number_range(list(shown), 'percent')}" if len(shown) else ""
        if span and (~tree.divided & self.small).any():
            span += f" in those of {FEW_CASES} cases or more"
        self.draft.lead = (
            f"{kind} of {len(tree.inner) + 1:,} leaves on {used}{span}. It first asks whether "
            f"{self.wording.question(0, brief=True)}. {pruning}"
        )

    def open_as_root(self, why: str) -> None:
        rate = number(self.probabilities[0], "percent")
        self.draft.lead = f"The tree is only a root: every case gets a probability of {rate}."
        self.draft.note(f"{self.setting.title} is only a root, and ranks no case above another. {why}", "warning")

    def show_tree(self, settings: dict[str, str], missing: str) -> None:
        """`missing` says how a missing value is dealt with."""
        draft, title, tree = self.draft, self.setting.title, self.tree
        nodes = draft.table("nodes", f"Nodes of {title}", self._nodes())
        rules = sorted(self._rules(), key=lambda row: -(row["probability"] or 0))
        table = draft.table("leaves", f"Leaves of {title}", rules)
        draft.show(Facts(items=[*settings.items(), ("Depth", str(len(tree.layers)))]))
        if not len(tree.inner):
            return
        samples = [self.training, *self.held_out[:1]]
        basis = self.training.sample.basis
        draft.show(TreeDiagram(caption=f"Diagram of {title}", basis=basis, table=nodes, footnote=missing))
        largest = sorted(rules, key=lambda row: -row["rows"])[:MOST_RULES]
        share = number(sum(row["rows"] for row in largest) / self.training.sample.rows.cases, "percent")
        cut = f"These are the {MOST_RULES} largest of {len(tree.inner) + 1:,} leaves, with {share} of the cases. "
        columns = [column("probability", "Predicted", "percent", blank=True)]
        for each in samples:
            prefix, name = f"{each.sample.name}_" * (each is not self.training), upper_first(each.sample.title)
            columns.append(column(f"{prefix}rows", f"{name} cases", "count"))
            columns.append(column(f"{prefix}event_rate", "Event rate", "percent", blank=True))
        withheld = any(row[each.key] is None for row in largest for each in columns)
        abridged = len(rules) > MOST_RULES or any(row["rule"].split() != row["brief"].split() for row in largest)
        draft.show(
            TableView(
                caption=f"Leaves of {title} as rules, riskiest first",
                basis=". ".join(each.sample.basis for each in samples),
                table=table,
                where={"node": [row["node"] for row in largest]},
                index=[column("node", "Node"), column("brief", "Rule")],
                columns=columns,
                footnote=cut * (len(rules) > MOST_RULES)
                + f"Every rule is in full in tables/{table}.csv. " * abridged
                + f"Rates of fewer than {FEW_CASES} cases are withheld." * withheld,
            )
        )
        inputs, used = self.fitted.inputs, sorted(set(tree.splits.asked[:, 0]))
        categories = {self.wording.features[each]: inputs.categories.get(inputs.names[each]) for each in used}
        if pooled := [name for name, category in categories.items() if category and RARE in category.levels]:
            draft.note(f'The rarest levels of {join_words(pooled)} are pooled as "{RARE}".')

    def _nodes(self) -> Iterator[Row]:
        tree, wording, (count, mass) = self.tree, self.wording, self.passing
        for node, place in enumerate(wording.numbers):
            parent, small = int(tree.parent[node]), self.small[node]
            if node and self.small[parent]:
                continue
            row: Row = {"node": place, "depth": place.bit_length() - 1, "leaf": not tree.divided[node]}
            row["answer"] = _answer(wording.yes(parent), place % 2) if node else None
            row |= _figures(count[node], mass[node]) | {"probability": None if small else self.probabilities[node]}
            row |= dict.fromkeys(["feature", "question", "brief", "surrogates", "otherwise"])
            if tree.divided[node] and not small:
                row["feature"] = self.fitted.inputs.names[wording.sides(node)[0]]
                row["question"], row["brief"] = wording.question(node), wording.question(node, brief=True)
                row["surrogates"] = wording.surrogates(node)
                row["otherwise"] = _answer(wording.yes(node), self.fitted.otherwise(node))
            yield row

    def _rules(self) -> Iterator[Row]:
        everyone = [self.training, *self.held_out]
        ended = np.any([each.count.any(axis=1) for each in everyone], axis=0) | ~self.tree.divided

        def row(nodes: Ints, place: int | None, rule: str, brief: str, probability: float | None) -> Row:
            found: Row = {"node": place, "rule": rule, "brief": brief, "probability": probability}
            for each in everyone:
                prefix = f"{each.sample.name}_" * (each is not self.training)
                found |= _figures(each.count[nodes].sum(axis=0), each.mass[nodes].sum(axis=0), prefix)
            return found

        for node in np.flatnonzero(ended & ~self.small).tolist():
            words = self.wording.rule(node), self.wording.rule(node, brief=True)
            yield row(np.array([node]), self.wording.numbers[node], *words, self.probabilities[node])
        if len(hidden := np.flatnonzero(ended & self.small)):
            text = f"Leaves with fewer than {FEW_CASES} training cases ({len(hidden):,} of them)"
            yield row(hidden, None, text, text, None)

    def ranking(self, name: str, title: str, amounts: Floats, shares: Floats) -> list[Panel]:
        """Stores a table of the features by some amount, and gives its panel, unless the tree is only a root."""
        order = np.argsort(-amounts, kind="stable")
        names, words = np.array(self.fitted.inputs.names)[order], np.array(self.wording.features)[order]
        rows = rows_of(feature=names, **{name: amounts[order]}, share=shares[order], label=words) if len(order) else []
        table = self.draft.table(name, f"{title} of features in {self.setting.title}", rows)
        if not len(shown := names[amounts[order] > 0][:MOST_FEATURES]):
            return []
        bars = Layer(mark="bars", table=table, where={"feature": shown.tolist()}, x="share", y="label", colour=0)
        heading = title + f", top {MOST_FEATURES}" * bool(np.count_nonzero(amounts) > MOST_FEATURES)
        return [Panel(title=heading, x=Axis(label="Share", low=0), y=Axis(label="", names=True), layers=[bars])]

    def show_labels(self, footnote: str) -> None:
        found: list[Row] = []
        for each in [self.training, *self.held_out]:
            rows, key = each.sample.rows, {"model": self.setting.name, "sample": each.sample.name}
            cells = 2 * rows.outcome + self.fitted.labels(each.ends)
            mass, squares = (np.bincount(cells, by, 4).astype(float) for by in (rows.mass, rows.mass * rows.weight))
            wrong_and_right = np.array([[0, 1, 1, 0], [1, 0, 0, 1]])
            accuracy = proportion(wrong_and_right @ mass, wrong_and_right @ squares)
            self.draft.metric("label_accuracy", *accuracy, model=self.setting.name, sample=each.sample.name)
            tn, fp, fn, tp = map(_tidy, mass)
            rates = {"sensitivity": divide(tp, tp + fn), "specificity": divide(tn, tn + fp)}
            found.append(key | {"tp": tp, "fp": fp, "fn": fn, "tn": tn, "accuracy": accuracy.value} | rates)
        counts = {"tp": "True positives", "fp": "False positives", "fn": "False negatives", "tn": "True negatives"}
        caption = f"Confusion matrix of the class labels of {self.setting.title}"
        none = " It labels no case an event, so use its probabilities with a cut-off."
        self.draft.show(
            TableView(
                caption=caption,
                table=self.draft.table("confusion", caption, found),
                index=[SAMPLE],
                columns=[column(key, label, "count") for key, label in counts.items()]
                + [column(key, upper_first(key), "percent") for key in ("accuracy", "sensitivity", "specificity")],
                footnote=footnote
                + none * bool(len(self.tree.inner) and not found[0]["tp"] + found[0]["fp"])
                + " Counts are weighted." * self.training.sample.rows.rescaled,
            )
        )


def _answer(yes: int, side: int | None) -> str | None:
    return None if side is None else "yes" if side == yes else "no"
