"""Decides which columns are read: for each model, for the binnings and for the evaluations."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from reportgen.data.columns import Columns
from reportgen.data.needs import Needs
from reportgen.data.options import ColumnUse, uses_of
from reportgen.errors import InputError
from reportgen.features.binning import Binning
from reportgen.features.bins import Binner
from reportgen.models.base import Model
from reportgen.pipeline.binners import plan_binnings
from reportgen.pipeline.default_features import MOST_UNASKED, DefaultFeatures, find_default_features
from reportgen.pipeline.model_features import ModelFeatures, column_use, resolve_features
from reportgen.pipeline.screening import DATES, NAMES, imputable, is_private, unusable_content, why_barred


@dataclass(frozen=True)
class ModelInputs:
    """What each model reads, and what the data must therefore provide."""

    features: dict[str, list[str]]  # model name -> names of its columns and binnings
    binners: dict[str, dict[str, Binner]]  # model name -> feature name -> binning rule
    binnings: dict[str, dict[str, Binner]]  # [binning] table name -> feature name -> binning rule
    skipped: dict[str, str]  # the columns that would have been default features, each with what it holds
    needs: Needs


def choose_inputs(
    columns: Columns,
    models: Mapping[str, Model],
    binnings: Mapping[str, Binning],
    split_uses: list[ColumnUse],
    evaluation_uses: list[ColumnUse],
    describing: bool,
    later: Sequence[str] = (),
) -> ModelInputs:
    """Return the inputs of all the models. Raises InputError if the spec asks for a column that may not be used.

    With `describing`, some evaluation reads every feature. Otherwise only a few are read for the pack to store. The
    `later` columns are known only after the outcome.
    """
    scores = [score for name, model in models.items() for score in model.score_columns(f"models.{name}")]
    modelled = _defaults_are_modelled(columns, models, binnings)
    defaults = DefaultFeatures(columns.options.features or [])
    if columns.options.features is None:
        most = None if modelled or describing else MOST_UNASKED
        outputs = [*(score.use.name for score in scores), *later]
        defaults = find_default_features(columns, [use.name for use in split_uses], outputs, modelled, most)
    tables = plan_binnings(columns, binnings, defaults.names)
    features = resolve_features(columns, models, defaults.names, tables, later)

    training_uses = _training_uses(columns, models, features, defaults)
    own_features = [feature for model in models.values() for feature in model.own_features]
    described = _described(columns, defaults, training_uses, own_features, later)
    prepared = [name for model in models.values() if model.reads_prepared_columns for name in model.own_features]
    gap_uses = [_gap_use(columns, name) for name in own_features] if columns.options.complete_cases else []
    model_uses = list(dict.fromkeys(training_uses + gap_uses))
    all_uses = [
        *model_uses,
        *uses_of("data.features", prepared),
        *(binner.use for table in tables.values() for binner in table.values()),
        *(score.use for score in scores),
        *_with_optional_ids(columns, evaluation_uses),
        *uses_of("data.features", described),
        *_imputation_uses(columns, [*(use.name for use in training_uses), *own_features]),
    ]
    fitted = [name for name, model in models.items() if model.learns]
    identifiers = [name for name, content in defaults.unusable.items() if content != DATES]
    unscored = [gap for name, model in models.items() for gap in model.unscored(f"models.{name}", columns)]
    return ModelInputs(
        features={name: list(chosen) for name, chosen in features.items()},
        binners={name: {key: binner for key, binner in features.get(name, {}).items() if binner} for name in models},
        binnings=tables,
        skipped=defaults.unusable | dict.fromkeys(defaults.personal, NAMES) if modelled else {},
        needs=Needs(all_uses, model_uses, scores, fitted, described, identifiers, unscored),
    )


def _defaults_are_modelled(columns: Columns, models: Mapping[str, Model], binnings: Mapping[str, Binning]) -> bool:
    """Return whether the default features decide a fit, a binning or which cases are complete."""
    trained = [model for model in models.values() if model.trained_here]
    return (
        any(model.fit_steps.listed is None for model in trained)
        or (columns.options.complete_cases and not trained)
        or any(binning.columns == "all" for binning in binnings.values())
    )


def _training_uses(
    columns: Columns, models: Mapping[str, Model], features: Mapping[str, ModelFeatures], defaults: DefaultFeatures
) -> list[ColumnUse]:
    """Return the columns that models learn from, on which complete cases are judged.

    They are judged on the default features too if the spec lists those, or if nothing is fitted.
    """
    trained = [name for name, model in models.items() if model.trained_here]
    uses = [column_use(feature, binner) for name in trained for feature, binner in features[name].items()]
    if columns.options.complete_cases and (columns.options.features is not None or not trained):
        uses += uses_of("data.features", defaults.names)
    return uses


def _described(
    columns: Columns,
    defaults: DefaultFeatures,
    training_uses: list[ColumnUse],
    own_features: list[str],
    later: Sequence[str],
) -> list[str]:
    """Return the features that evaluations may describe: those that can be read in every file, and be printed."""
    names = [*defaults.names, *defaults.personal, *(use.name for use in training_uses)]
    names += [
        name for name in own_features if not why_barred(columns, name, ["ignore"]) and not is_private(columns, name)
    ]
    future, described = set(map(columns.find, later)), []
    for name in dict.fromkeys(map(columns.find, names)):
        if not name or name in future:
            continue
        with suppress(InputError):
            if (columns.kind(name) == "number" or not unusable_content(columns, name)) and columns.readable(name):
                described.append(name)
    return described


def _imputation_uses(columns: Columns, names: list[str]) -> list[ColumnUse]:
    """Return what imputation may read: the models' columns and the listed features, with their sources."""
    if not columns.options.impute:
        return []
    sources = sorted(columns.with_sources([*names, *(columns.options.features or [])]))
    return uses_of("data.features", [name for name in sources if imputable(columns, name)])


def _gap_use(columns: Columns, name: str) -> ColumnUse:
    """Return a way to read an existing model's column that shows where it is missing, and merges no levels."""
    typed = columns.readable(name) and columns.kind(name) != "text"
    return ColumnUse("data.features", name, "auto" if typed else "code")


def _with_optional_ids(columns: Columns, uses: list[ColumnUse]) -> Iterator[ColumnUse]:
    """Yield the uses, less the ids if a sample's file lacks them or none repeats. Numbers are quicker than text."""
    for use in uses:
        if use.key != "data.id":
            yield use
            continue
        with suppress(InputError):
            columns.require(use.name)
            if columns.is_distinct(use.name) and columns.kind(use.name) == "text":
                continue
            with suppress(InputError):
                if columns.kind(use.name) == "number" and columns.get(use.name, "number").abs().max() < 2**53:
                    use = use._replace(kind="number")
            yield use
