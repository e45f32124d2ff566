"""Decides which columns each model reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.options import ColumnUse, uses_of
from reportgen.data.prepare import Needs
from reportgen.data.rows import Dataset, Rows
from reportgen.data.weights import counts
from reportgen.disclosure import FEW_CASES, look_personal
from reportgen.errors import InputError, Problems, input_error, quote
from reportgen.features.binning import Binning
from reportgen.features.bins import Binner
from reportgen.features.identifiers import are_codes, count_rows, named_as_key, whole
from reportgen.models.base import FittedModel, Model, OwnData
from reportgen.models.common.binned import BinnedModel
from reportgen.models.common.top_features import Top
from reportgen.pipeline.binners import binner_for, expand, table_binners
from reportgen.stats.estimates import Ints

MANY_LEVELS = 20
FIRST_ROWS = 1000
ACCOUNT_NUMBERS = "account numbers"  # unlike other identifiers, a guess that could be wrong


@dataclass(frozen=True)
class ModelInputs:
    features: dict[str, list[str]]  # of each fitted model: columns and binnings
    binners: dict[str, dict[str, Binner]]  # of each model, by feature
    binnings: dict[str, dict[str, Binner]]  # of each [binning] table, by feature
    skipped: dict[str, str]  # columns that would have been default features -> what they hold instead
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
    """With `describing`, some evaluation reads every feature. The `later` columns are known only after the outcome."""
    options, problems = columns.options, Problems()
    scores = [score for name, model in models.items() for score in model.score_columns(f"models.{name}")]
    fitted = {name: model for name, model in models.items() if isinstance(model, FittedModel)}
    named = {name: _named(model) for name, model in fitted.items()}
    defaults: list[str] = options.features or []
    skipped: dict[str, str] = {}
    personal: list[str] = []
    modelled = None in named.values() or (options.complete_cases and not fitted)
    modelled |= any(binning.columns == "all" for binning in binnings.values())
    if options.features is None and (modelled or describing):
        outputs = [*(score.use.name for score in scores), *later]
        candidates = _unclaimed(columns, [use.name for use in split_uses], outputs)
        unfit = {}
        for name in candidates:
            # A column that no model reads is only described, so a fault in it must not stop the build.
            with nullcontext() if modelled else suppress(InputError):
                unfit[name] = _unfit(columns, name)
        skipped = {name: held for name, held in unfit.items() if held}
        defaults = [name for name, held in unfit.items() if not held]
        if modelled:
            personal = [name for name in defaults if _is_personal(columns, name)]
            defaults = [name for name in defaults if name not in personal]
    tables: dict[str, dict[str, Binner]] = {}
    for name, binning in binnings.items():
        with problems.gathering():
            tables[name] = table_binners(columns, name, binning, defaults)
            _check_learnable(columns, tables[name].values())
    problems.raise_any()
    chosen: dict[str, dict[str, Binner | None]] = {}
    for name, model in models.items():
        with problems.gathering():
            if isinstance(model, FittedModel):
                chosen[name] = _features(columns, f"models.{name}", model, defaults, tables)
            elif model.own_features:
                chosen[name] = _own_features(columns, f"models.{name}", model)
    problems.raise_any()
    _check_known_in_time(columns, chosen, later)
    # Complete cases are judged on what the models read, or on the default features if nothing is fitted.
    used = [_use(feature, binner) for name in fitted for feature, binner in chosen[name].items()]
    if options.complete_cases and (options.features is not None or not fitted):
        used += uses_of("data.features", defaults)
    own = [feature for model in models.values() for feature in model.own_features]
    shown = [*defaults, *personal, *(use.name for use in used)]
    shown += [name for name in own if not _barred(columns, name, ["ignore"]) and not _is_private(columns, name)]
    future = set(map(columns.find, later))
    described = (
        _describable(columns, [name for name in shown if columns.find(name) not in future]) if describing else []
    )
    if options.complete_cases:
        used += [_for_gaps(columns, name) for name in own]
    used = list(dict.fromkeys(used))
    inputs = used + [binner.use for table in tables.values() for binner in table.values()]
    inputs += (
        [score.use for score in scores] + [*_readable(columns, evaluation_uses)] + uses_of("data.features", described)
    )
    fitting = any(model.learns for model in models.values())
    return ModelInputs(
        {name: list(features) for name, features in chosen.items()},
        {name: {key: each for key, each in chosen.get(name, {}).items() if each} for name in models},
        tables,
        skipped | dict.fromkeys(personal, "names or identifiers") if modelled else {},
        Needs(inputs, used, scores, fitting, described, [name for name in skipped if skipped[name] != "dates"]),
    )


def match_models(models: Mapping[str, Model], columns: Columns, dataset: Dataset) -> tuple[dict[str, Model], Dataset]:
    """Return the models matched with the data, and the dataset with their own inputs in every sample's frame."""
    matched, slots, problems = dict(models), dict[str, pd.Series](), Problems()
    for name, model in models.items():
        if features := model.own_features:
            private = frozenset(feature for feature in features if _is_private(columns, feature))
            barred = {feature: reason for feature in features if (reason := _barred(columns, feature, ["ignore"]))}
            with problems.gathering():
                matched[name], own = model.matched(
                    f"models.{name}", OwnData(columns, _rows_in(dataset), private, barred)
                )
                slots |= own
    problems.raise_any()
    if not slots:
        return matched, dataset
    frame = pd.DataFrame(slots, copy=False)
    samples = {name: replace(each, rows=_with_slots(each.rows, frame)) for name, each in dataset.samples.items()}
    pooled = dataset.pooled and replace(dataset.pooled, rows=_with_slots(dataset.pooled.rows, frame))
    return matched, replace(dataset, samples=samples, pooled=pooled)


def _rows_in(dataset: Dataset) -> Ints:
    """Return the positions in the data of all the samples' rows, censored ones included."""
    parts = [(each.rows.follow_up and each.rows.follow_up.everyone) or each.rows for each in dataset.samples.values()]
    return np.unique(np.concatenate([rows.frame.index for rows in parts]))


def _with_slots(rows: Rows, slots: pd.DataFrame) -> Rows:
    follow_up = rows.follow_up
    if follow_up and follow_up.everyone:
        follow_up = replace(follow_up, everyone=_with_slots(follow_up.everyone, slots))
    return replace(rows, frame=pd.concat([rows.frame, slots.loc[rows.frame.index]], axis=1), follow_up=follow_up)


def _named(model: FittedModel) -> list[str] | None:
    return model.features.among if isinstance(model.features, Top) else model.features


def _use(feature: str, binner: Binner | None) -> ColumnUse:
    return binner.use if binner else ColumnUse("data.features", feature)


def _features(
    columns: Columns, key: str, model: FittedModel, defaults: list[str], tables: Mapping[str, Mapping[str, Binner]]
) -> dict[str, Binner | None]:
    """The model's features, each with what bins it, if anything does."""
    named, problems = _named(model), Problems()
    place = "data.features" if named is None else f"{key}.features"
    ignored = {columns.find(each) or each for each in model.ignore}
    listed = [each for each in (defaults if named is None else named) if each not in ignored]
    features: dict[str, Binner | None] = {}
    taken = set(ignored)
    for feature, binner in expand(listed, tables):
        if (found := columns.find(feature) or feature) in taken:
            if found not in ignored:
                problems.add(place, f"found {quote(feature)} twice, perhaps through a binning; a model takes it once.")
            continue
        taken.add(found)
        if isinstance(model, BinnedModel) and not binner:
            binner = binner_for(columns, key, feature, tables)
        asked_for = named is not None or columns.options.features is not None or bool(binner and binner.table)
        by_hand = binner is not None and not binner.options.learned
        if asked_for and (reason := _objection(columns, _use(feature, binner).name, by_hand)):
            problems.add(place, f"found {quote(feature)}, {reason}.")
        features[feature] = binner
    problems.raise_any()
    return features


def _own_features(columns: Columns, key: str, model: Model) -> dict[str, Binner | None]:
    """Return an existing model's features. They are not screened, since it needs them whatever they hold."""
    for feature in model.own_features:
        if columns.find(feature) is None:
            raise input_error(
                key, f"it takes {quote(feature)}, which is a binning. Derive a column in data.derived instead."
            )
    return dict.fromkeys(model.own_features)


def _for_gaps(columns: Columns, name: str) -> ColumnUse:
    """Return a way to read an existing model's column that shows where it is missing, and merges no levels."""
    typed = columns.readable(name) and columns.kind(name) != "text"
    return ColumnUse("data.features", name, "auto" if typed else "code")


def _is_private(columns: Columns, name: str) -> bool:
    """Return whether the column holds ids, names or dates, whose values explanations must not print."""
    options = columns.options
    if columns.with_sources([name]) & {columns.find(each) for each in (options.id, options.group) if each}:
        return True
    try:
        return bool(_unfit(columns, name)) or _is_personal(columns, name)
    except InputError:  # the pack cannot type it
        return look_personal(name, columns.get(name, "code").dropna().unique().tolist())


def _is_personal(columns: Columns, name: str) -> bool:
    """Return whether the column seems to hold names or addresses, and data.categorical does not say otherwise."""
    if columns.kind(name) != "text" or columns.find(name) in map(columns.find, columns.options.categorical):
        return False
    return look_personal(name, list(columns.get(name).cat.categories))


def _check_known_in_time(
    columns: Columns, chosen: Mapping[str, Mapping[str, Binner | None]], later: Sequence[str]
) -> None:
    problems, future = Problems(), set(map(columns.find, later))
    for name, features in chosen.items():
        for feature, binner in features.items():
            if columns.with_sources([_use(feature, binner).name]) & future:
                problems.add(f"models.{name}", f"it takes {quote(feature)}, which is known only after the outcome.")
    problems.raise_any()


def _check_learnable(columns: Columns, binners: Iterable[Binner]) -> None:
    """Learned bins print what is in the data, even if no model uses them."""
    for binner in binners:
        if binner.options.learned and (reason := _objection(columns, binner.use.name, False, ("id", "group"))):
            raise input_error(binner.use.key, f"found {quote(binner.use.name)}, {reason}.")


def _readable(columns: Columns, uses: list[ColumnUse]) -> Iterator[ColumnUse]:
    """Ids are only checked, so a sample's file may lack them. They are read as numbers, which is quicker, if exact."""
    for use in uses:
        if use.key != "data.id":
            yield use
            continue
        with suppress(InputError):
            columns.require(use.name)
            with suppress(InputError):
                if columns.kind(use.name) == "number" and columns.get(use.name, "number").abs().max() < 2**53:
                    use = use._replace(kind="number")
            yield use


def _describable(columns: Columns, names: list[str]) -> list[str]:
    """Those that can be read, in every file."""
    found = []
    for name in dict.fromkeys(map(columns.find, names)):
        with suppress(InputError):
            if name and (columns.kind(name) == "number" or not _unfit(columns, name)) and columns.readable(name):
                found.append(name)
    return found


def _unclaimed(columns: Columns, split_columns: list[str], outputs: list[str]) -> list[str]:
    """The columns that play no other part, and would leak neither the outcome nor a protected attribute."""
    options = columns.options
    claimed = {columns.find(name) for name in [*(use.name for use in options.roles()), *options.ignore, *split_columns]}
    tainted = columns.with_sources(filter(None, [options.target, options.time])) | {
        columns.find(name) for name in [*options.protected, *outputs]
    }
    return [name for name in columns.names if name not in claimed and not columns.with_sources([name]) & tainted]


def _unfit(columns: Columns, name: str) -> str:
    """What the column holds, if that is nothing to model."""
    kind = columns.kind(name)
    if kind == "text" and columns.find(name) not in map(columns.find, columns.options.categorical):
        if not columns.options.count and columns.spellings(name) > max(0.9 * len(columns.index), 10_000):
            return "identifiers"  # without the cost of sorting them
        cases = np.bincount(columns.get(name).cat.codes.astype(int) + 1, counts(columns))[1:]
        # Levels are printed, so this also keeps names and account numbers out of the pack.
        sparse = len(cases) >= MANY_LEVELS and np.median(cases) < FEW_CASES
        if sparse or (len(cases) >= FEW_CASES and cases.max() <= 1):
            return "identifiers"
    if kind == "number" and columns.find(name) not in map(columns.find, columns.options.numeric):
        return _unfit_number(columns, name)
    return "dates" if kind == "date" else ""


def _unfit_number(columns: Columns, name: str) -> str:
    """Account numbers, and a long file's row numbers, are unfit. The first rows clear most columns."""
    try:
        values = columns.get(name).to_numpy()
    except InputError:  # reported if something reads the column
        return ""
    first = values[:FIRST_ROWS][~np.isnan(values[:FIRST_ROWS])]
    if not whole(first) or FEW_CASES * len(np.unique(first)) < len(first) / 2:
        return ""
    known = ~np.isnan(values)
    ascending, cases = np.unique(values[known]), float(counts(columns)[known].sum())
    counting = count_rows(ascending, cases)
    if are_codes(name, ascending, cases):
        return "identifiers" if counting or named_as_key(name) else ACCOUNT_NUMBERS
    return "identifiers" * (counting and len(ascending) >= FIRST_ROWS)


def _barred(columns: Columns, name: str, barring: Sequence[str]) -> str:
    """Return why no model may use the column: it gives the outcome away, or one of these keys of [data] names it."""
    options, found = columns.options, columns.find(name)
    if columns.find(options.target) in columns.with_sources([name]):
        return "which is the outcome or is made from it"
    if options.time and columns.find(options.time) in columns.with_sources([name]):
        return "which is the follow-up time or is made from it, and so gives the outcome away"
    for key, names in {"id": [options.id or ""], "group": [options.group or ""], "ignore": options.ignore}.items():
        if key in barring and found in map(columns.find, names):
            return f"which data.{key} keeps out of models"
    return ""


def _objection(columns: Columns, name: str, by_hand: bool, barring: Sequence[str] = ("id", "group", "ignore")) -> str:
    if reason := _barred(columns, name, barring):
        return reason
    unfit = _unfit(columns, name)
    if unfit == "dates":
        return "which holds dates. Derive a number from it, as year() or days_between() do"
    if unfit and not by_hand and columns.kind(name) == "text":
        return "whose values seldom repeat, like identifiers. To use it, list it in data.categorical or data.numeric"
    return ""
