"""Writes the exhibits that every kind of tree has: its diagram, its rules, its features and its class labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.data.rows import Rows, Sample
from reportgen.disclosure import FEW_CASES
from reportgen.draft import Draft, Row, rows_of
from reportgen.exhibits import SAMPLE, Axis, Facts, Layer, Panel, TableView, TreeDiagram, column
from reportgen.features.encoding import RARE
from reportgen.models.base import FitContext
from reportgen.models.common.trees.fitted import FittedTree, TerminalNodes
from reportgen.models.common.trees.rules import RuleWriter
from reportgen.results import Measure
from reportgen.stats.estimates import Bools, Estimate, Floats, Ints, divide
from reportgen.stats.variance import design_of_rows
from reportgen.wording import counted, join_words, number, number_range, say, upper_first

MOST_RULES = 15
MOST_FEATURES = 10
MEASURES = {
    "leaves": Measure(label="Leaves", format="count", range=(1, None)),
    "label_accuracy": Measure(label="Accuracy of its own labels", format="percent", better="higher", range=(0, 1)),
}


@dataclass(frozen=True)
class NodeTotals:
    """The count and total weight (`mass`) of a sample's cases that end in each node, by outcome."""

    sample: Sample
    terminal: TerminalNodes
    count: Floats
    mass: Floats


def _outcome_columns(count: Floats, mass: Floats, prefix: str = "") -> Row:
    """Return a node's cases, events and event rate. The outcomes of a very few cases are withheld, for privacy."""
    shown = round(count.sum()) >= FEW_CASES
    figures = {"rows": _whole_if_close(count.sum()), "events": _whole_if_close(count[1]) if shown else None}
    figures["event_rate"] = mass[1] / mass.sum() if shown else None
    return {prefix + name: value for name, value in figures.items()}


def _whole_if_close(cases: float) -> float:
    """Return a count as an integer, unless fractional cases make it a true fraction."""
    return round(cases) if abs(cases - round(cases)) < 1e-6 else cases


class TreeSection:
    """Writes a tree's section. Its counts are those of the samples themselves, before any balancing."""

    def __init__(self, fitted: FittedTree, draft: Draft, context: FitContext) -> None:
        self.fitted, self.tree, self.draft, self.context = fitted, fitted.tree, draft, context
        self.writer = RuleWriter(fitted, context.dataset.labels)
        self.probabilities = context.adjust(fitted.probabilities)
        training = context.dataset.reference
        others = [
            sample for sample in context.dataset.samples.values() if sample.outcomes and sample.name != training.name
        ]
        self.training, *self.held_out = map(self._node_totals, [training, *others])
        draft.metric("leaves", len(self.tree.internal) + 1, model=context.name, sample=training.name)

    def _node_totals(self, sample: Sample) -> NodeTotals:
        rows, terminal = sample.rows, self.fitted.terminal_nodes(sample.rows.frame)
        group_codes, size = 2 * terminal.nodes + rows.outcome[terminal.rows], 2 * len(self.tree.is_split)
        count, mass = (
            np.bincount(group_codes, by[terminal.rows] * terminal.shares, size) for by in (rows.count, rows.mass)
        )
        return NodeTotals(sample, terminal, count.reshape(-1, 2).astype(float), mass.reshape(-1, 2).astype(float))

    @cached_property
    def node_totals(self) -> tuple[Floats, Floats]:
        """Return the count and total weight of the training cases that pass through each node."""
        return self.tree.subtree_sums(self.training.count), self.tree.subtree_sums(self.training.mass)

    @cached_property
    def small(self) -> Bools:
        """Flag the nodes with too few training cases to be described."""
        return np.asarray(self.node_totals[0].sum(axis=1).round() < FEW_CASES)

    def write_lead(self, kind: str, pruning: str) -> None:
        """Write the opening sentences. `kind` names the tree, and `pruning` is a sentence on how it was pruned."""
        tree = self.tree
        used = counted(len(set(tree.splits.features[:, 0])), "feature")
        shown = self.probabilities[~tree.is_split & ~self.small]
        span = f", with probabilities of {number_range(list(shown), 'percent')}" if len(shown) else ""
        if span and (~tree.is_split & self.small).any():
            span += say(" in those of {few} {cases} or more", few=FEW_CASES)
        self.draft.lead = (
            f"{kind} of {len(tree.internal) + 1:,} leaves on {used}{span}. It first asks whether "
            f"{self.writer.question(0, brief=True)}. {pruning}"
        )

    def write_root_lead(self, why: str) -> None:
        """Write the opening and a warning for a tree with no split. `why` gives the cause and the remedy."""
        rate = number(self.probabilities[0], "percent")
        self.draft.lead = say("The tree is only a root: every {case} gets a probability of {rate}.", rate=rate)
        warning = say("{title} is only a root, and ranks no {case} above another.", title=self.context.title)
        self.draft.note(f"{warning} {why}", "warning")

    def show_tree(self, settings: dict[str, str], missing: str) -> None:
        """Show the settings, the diagram and the rules. `missing` says how the tree deals with a missing value."""
        draft, title, tree = self.draft, self.context.title, self.tree
        nodes = draft.table("nodes", f"Nodes of {title}", self._nodes())
        rules = sorted(self._rules(), key=lambda row: -(row["probability"] or 0))
        table = draft.table("leaves", f"Leaves of {title}", rules)
        draft.show(Facts(items=[*settings.items(), ("Depth", str(len(tree.internal_by_depth)))]))
        if not len(tree.internal):
            return
        basis = self.training.sample.basis
        draft.show(TreeDiagram(caption=f"Diagram of {title}", basis=basis, table=nodes, footnote=missing))
        self._show_rules(table, rules)
        inputs, used = self.fitted.inputs, sorted(set(tree.splits.features[:, 0]))
        categories = {self.writer.features[index]: inputs.categories.get(inputs.names[index]) for index in used}
        if pooled := [name for name, category in categories.items() if category and RARE in category.levels]:
            draft.note(f'The rarest levels of {join_words(pooled)} are pooled as "{RARE}".')

    def _show_rules(self, table: str, rules: list[Row]) -> None:
        """Show the rules of the largest leaves, with their outcomes in training and in the first held-out sample."""
        samples = [self.training, *self.held_out[:1]]
        largest = sorted(rules, key=lambda row: -row["rows"])[:MOST_RULES]
        columns = [column("probability", "Predicted", "percent", blank=True)]
        for totals in samples:
            prefix, name = self._column_prefix(totals), upper_first(totals.sample.title)
            columns.append(column(f"{prefix}rows", say("{sample} {cases}", sample=name), "count"))
            columns.append(column(f"{prefix}event_rate", say("{Event} rate"), "percent", blank=True))
        footnote = ""
        if len(rules) > MOST_RULES:
            footnote += say(
                "These are the {shown} largest of {leaves} leaves, with {share} of the {cases}. ",
                shown=MOST_RULES,
                leaves=f"{len(self.tree.internal) + 1:,}",
                share=number(sum(row["rows"] for row in largest) / self.training.sample.rows.cases, "percent"),
            )
        if len(rules) > MOST_RULES or any(row["rule"].split() != row["brief"].split() for row in largest):
            footnote += f"Every rule is in full in tables/{table}.csv. "
        if any(row[shown.key] is None for row in largest for shown in columns):
            footnote += say("Rates of fewer than {few} {cases} are withheld.", few=FEW_CASES)
        self.draft.show(
            TableView(
                caption=f"Leaves of {self.context.title} as rules, riskiest first",
                basis=". ".join(totals.sample.basis for totals in samples),
                table=table,
                where={"node": [row["node"] for row in largest]},
                index=[column("node", "Node"), column("brief", "Rule")],
                columns=columns,
                footnote=footnote,
            )
        )

    def _column_prefix(self, totals: NodeTotals) -> str:
        return "" if totals is self.training else f"{totals.sample.name}_"

    def _nodes(self) -> Iterator[Row]:
        """Yield a table row for each node, leaving out the descendants of small nodes."""
        tree, writer, (count, mass) = self.tree, self.writer, self.node_totals
        for node, node_number in enumerate(writer.numbers):
            parent, small = int(tree.parent[node]), self.small[node]
            if node and self.small[parent]:
                continue
            row: Row = {"node": node_number, "depth": node_number.bit_length() - 1, "leaf": not tree.is_split[node]}
            row["answer"] = _answer(writer.yes_side(parent), node_number % 2) if node else None
            row |= _outcome_columns(count[node], mass[node]) | {
                "probability": None if small else self.probabilities[node]
            }
            row |= dict.fromkeys(["feature", "question", "brief", "surrogates", "otherwise"])
            if tree.is_split[node] and not small:
                row["feature"] = self.fitted.inputs.names[writer.sides(node)[0]]
                row["question"], row["brief"] = writer.question(node), writer.question(node, brief=True)
                row["surrogates"] = writer.surrogates(node)
                row["otherwise"] = _answer(writer.yes_side(node), self.fitted.majority_side(node))
            yield row

    def _rules(self) -> Iterator[Row]:
        """Yield a table row for each terminal node, and one for all the small ones together."""
        samples = [self.training, *self.held_out]
        is_terminal = np.any([totals.count.any(axis=1) for totals in samples], axis=0) | ~self.tree.is_split

        def row(nodes: Ints, node_number: int | None, rule: str, brief: str, probability: float | None) -> Row:
            result: Row = {"node": node_number, "rule": rule, "brief": brief, "probability": probability}
            for totals in samples:
                prefix = self._column_prefix(totals)
                result |= _outcome_columns(totals.count[nodes].sum(axis=0), totals.mass[nodes].sum(axis=0), prefix)
            return result

        for node in np.flatnonzero(is_terminal & ~self.small).tolist():
            words = self.writer.rule(node), self.writer.rule(node, brief=True)
            yield row(np.array([node]), self.writer.numbers[node], *words, self.probabilities[node])
        if len(hidden := np.flatnonzero(is_terminal & self.small)):
            text = say(
                "Leaves with fewer than {few} training {cases} ({leaves} of them)",
                few=FEW_CASES,
                leaves=f"{len(hidden):,}",
            )
            yield row(hidden, None, text, text, None)

    def feature_panels(self, name: str, title: str, amounts: Floats, shares: Floats) -> list[Panel]:
        """Store a table that ranks the features by `amounts`, and return its bar chart, or none for a bare root."""
        order = np.argsort(-amounts, kind="stable")
        names, words = np.array(self.fitted.inputs.names)[order], np.array(self.writer.features)[order]
        rows = rows_of(feature=names, **{name: amounts[order]}, share=shares[order], label=words) if len(order) else []
        table = self.draft.table(name, f"{title} of features in {self.context.title}", rows)
        if not len(shown := names[amounts[order] > 0][:MOST_FEATURES]):
            return []
        bars = Layer(mark="bars", table=table, where={"feature": shown.tolist()}, x="share", y="label", colour=0)
        heading = f"{title}, top {MOST_FEATURES}" if np.count_nonzero(amounts) > MOST_FEATURES else title
        return [Panel(title=heading, x=Axis(label="Share", low=0), y=Axis(label="", names=True), layers=[bars])]

    def show_labels(self, footnote: str) -> None:
        """Show the confusion matrix of the tree's class labels in each sample. `footnote` says how it labels."""
        confusion: list[Row] = []
        for totals in [self.training, *self.held_out]:
            rows, key = totals.sample.rows, {"model": self.context.name, "sample": totals.sample.name}
            group_codes = 2 * rows.outcome + self.fitted.labels(totals.terminal)
            mass = np.bincount(group_codes, rows.mass, 4).astype(float)
            accuracy = _accuracy(rows, (group_codes == 0) | (group_codes == 3))
            self.draft.metric("label_accuracy", *accuracy, model=self.context.name, sample=totals.sample.name)
            tn, fp, fn, tp = map(_whole_if_close, mass)
            rates = {"sensitivity": divide(tp, tp + fn), "specificity": divide(tn, tn + fp)}
            confusion.append(key | {"tp": tp, "fp": fp, "fn": fn, "tn": tn, "accuracy": accuracy.value} | rates)
        counts = {"tp": "True positives", "fp": "False positives", "fn": "False negatives", "tn": "True negatives"}
        caption = f"Confusion matrix of the class labels of {self.context.title}"
        if len(self.tree.internal) and confusion[0]["tp"] + confusion[0]["fp"] == 0:
            footnote += say(" It labels no {case} {an_event}, so use its probabilities with a cut-off.")
        if self.training.sample.rows.rescaled:
            footnote += " Counts are weighted."
        self.draft.show(
            TableView(
                caption=caption,
                table=self.draft.table("confusion", caption, confusion),
                index=[SAMPLE],
                columns=[column(key, label, "count") for key, label in counts.items()]
                + [column(key, upper_first(key), "percent") for key in ("accuracy", "sensitivity", "specificity")],
                footnote=footnote,
            )
        )


def _accuracy(rows: Rows, right: Bools) -> Estimate:
    """Return the share of cases that are labelled rightly, with an interval that allows for weights and clusters."""
    mass, squares = (np.bincount(right, by, 2).astype(float) for by in (rows.mass, rows.mass * rows.weight))
    design = design_of_rows(rows.count, rows.weight, rows.cluster)
    return design.proportion(mass, squares, lambda: (1.0 - right, right.astype(float)))


def _answer(yes: int, side: int | None) -> str | None:
    """Return "yes" or "no" for a side of a split, given the side that means yes."""
    if side is None:
        return None
    return "yes" if side == yes else "no"
