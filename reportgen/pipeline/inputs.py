"""Decides which columns each model reads."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from reportgen.data.columns import Columns
from reportgen.data.options import Use
from reportgen.data.prepare import Needs
from reportgen.data.weights import counts
from reportgen.errors import InputError, Problems, quote
from reportgen.features.binning import Binning
from reportgen.features.encoding import FEW_CASES
from reportgen.models.base import FittedModel, Model

MANY_LEVELS = 20


@dataclass(frozen=True)
class Inputs:
    features: dict[str, list[str]]  # of each fitted model: columns and binnings
    skipped: dict[str, str]  # columns that would have been default features -> what they hold instead
    needs: Needs


def choose_inputs(
    columns: Columns,
    models: Mapping[str, Model],
    binnings: Mapping[str, Binning],
    split_uses: list[Use],
    evaluation_uses: list[Use],
    describing: bool,
) -> Inputs:
    """With `describing`, some evaluation reads every feature."""
    options, problems = columns.options, Problems()
    scores = [score for name, model in models.items() for score in model.score_columns(f"models.{name}")]
    fitted = {name: model for name, model in models.items() if isinstance(model, FittedModel)}
    defaults: list[str] = options.features or []
    skipped: dict[str, str] = {}
    modelled = any(model.features is None for model in fitted.values()) or (options.complete_cases and not fitted)
    if options.features is None and (modelled or describing):
        candidates = _unclaimed(columns, [use.name for use in split_uses], [score.use.name for score in scores])
        skipped = {name: unfit for name in candidates if (unfit := _unfit(columns, name))}
        defaults = [name for name in candidates if name not in skipped]
    features = {}
    for name, model in fitted.items():
        ignored = {columns.find(each) or each for each in model.ignore}
        listed = defaults if model.features is None else model.features
        features[name] = [each for each in listed if (columns.find(each) or each) not in ignored]
        if model.features is not None or options.features is not None:
            key = "data.features" if model.features is None else f"models.{name}.features"
            for feature in features[name]:
                if reason := _objection(
                    columns, binnings[feature].column if feature in binnings else feature, feature in binnings
                ):
                    problems.add(key, f"found {quote(feature)}, {reason}.")
    problems.raise_any()
    # Complete cases are judged on what the models read, or on the default features if nothing is fitted.
    read = [name for names in features.values() for name in names]
    read += defaults * (options.complete_cases and (options.features is not None or not fitted))
    used = [
        binnings[name].use(name) if name in binnings else Use("data.features", name) for name in dict.fromkeys(read)
    ]
    inputs = used + [binning.use(name) for name, binning in binnings.items()] + [score.use for score in scores]
    described = _describable(columns, defaults + [use.name for use in used], binnings) if describing else []
    inputs += evaluation_uses + [Use("data.features", name) for name in described]
    fitting = any(model.learns for model in models.values())
    return Inputs(features, skipped if modelled else {}, Needs(inputs, used, scores, fitting, described))


def _describable(columns: Columns, names: list[str], binnings: Mapping[str, Binning]) -> list[str]:
    """A column that no model reads is only described, so a fault in it must not stop the build."""
    found = []
    for name in dict.fromkeys(columns.find(binnings[name].column if name in binnings else name) for name in names):
        with suppress(InputError):
            if name and not _unfit(columns, name):
                columns.require(name)
                columns.get(name)
                found.append(name)
    return found


def _unclaimed(columns: Columns, split_columns: list[str], score_columns: list[str]) -> list[str]:
    """The columns that play no other part, and would leak neither the outcome nor a protected attribute."""
    options = columns.options
    claimed = {columns.find(name) for name in [*(use.name for use in options.roles()), *options.ignore, *split_columns]}
    tainted = columns.with_sources([options.target]) | {
        columns.find(name) for name in [*options.protected, *score_columns]
    }
    return [name for name in columns.names if name not in claimed and not columns.with_sources([name]) & tainted]


def _unfit(columns: Columns, name: str) -> str:
    """What the column holds, if that is nothing to model."""
    kind = columns.kind(name)
    if kind == "text" and columns.find(name) not in map(columns.find, columns.options.categorical):
        cases = counts(columns).groupby(columns.get(name)).sum()
        # Levels are printed, so this also keeps names and account numbers out of the pack.
        if (len(cases) >= MANY_LEVELS and cases.median() < FEW_CASES) or (len(cases) >= FEW_CASES and cases.max() <= 1):
            return "identifiers"
    return "dates" if kind == "date" else ""


def _objection(columns: Columns, name: str, binned: bool) -> str:
    options, found = columns.options, columns.find(name)
    if columns.find(options.target) in columns.with_sources([name]):
        return "which is the outcome or is made from it"
    for key, names in {"id": [options.id or ""], "group": [options.group or ""], "ignore": options.ignore}.items():
        if found in map(columns.find, names):
            return f"which data.{key} keeps out of models"
    unfit = _unfit(columns, name)
    if unfit == "dates":
        return "which holds dates. Derive a number from it, as year() or days_between() do"
    if unfit and not binned:
        return "whose values seldom repeat, like identifiers. To use it, list it in data.categorical or data.numeric"
    return ""
