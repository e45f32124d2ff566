"""Decides how each binned column is read, and which binning serves each of a model's features."""

from collections.abc import Iterator, Mapping, Sequence

from reportgen.data.columns import Columns
from reportgen.data.options import ColumnUse
from reportgen.data.syntax import parse
from reportgen.errors import input_error, quote
from reportgen.features.binning import Binning
from reportgen.features.bins import Binner, DerivedInput, is_flag
from reportgen.wording import join_words


def binner_of(columns: Columns, options: Binning, column: str, table: str | None = None) -> Binner:
    """Its column has a slot of its own, so that the binned feature can take the column's name."""
    key = "data.features" if table is None else f"binning.{table}.{'column' if options.column else 'columns'}"
    kind = "number" if options.edges else columns.kind(column)
    found = columns.find(column) or column
    spellings: list[str] = []
    if kind == "text":
        columns.get(column, kind)  # reading it finds out whether spellings are merged
        spellings = columns.get(column, "code").dropna().unique().tolist() if found in columns.merged else []
        options = _with_levels_as_in_data(columns, options, column, key if table is None else f"binning.{table}")
    sources = tuple(_sources(columns, found))
    return Binner(
        options, ColumnUse(key, found, kind), table, columns.options.case_sensitive, tuple(spellings), sources
    )


def _with_levels_as_in_data(columns: Columns, options: Binning, column: str, key: str) -> Binning:
    """Return the binning with its groups and special codes spelled as the data has them, such as "01" for 1."""
    groups, special = options.groups or {}, options.special
    codes = special.values() if isinstance(special, dict) else special
    listed = [*(level for levels in groups.values() for level in levels), *codes]
    if not listed:
        return options
    found = columns.match_labels(key, column, listed)
    respelled: dict[str, object] = {}
    if groups:
        respelled["groups"] = {name: [found[level] for level in levels] for name, levels in groups.items()}
    if isinstance(special, dict):
        respelled["special"] = {name: found[code] for name, code in special.items()}
    elif special:
        respelled["special"] = [found[code] for code in special]
    return options.model_copy(update=respelled)


def _sources(columns: Columns, column: str) -> Iterator[DerivedInput]:
    formulas = columns.options.derived
    for derived in sorted(columns.with_sources([column]) & set(formulas)):
        for written in parse(formulas[derived]).columns:
            kind = "flag" if is_flag(columns.get(written)) else columns.kind(written)
            yield DerivedInput(written, columns.find(written) or written, kind)


def table_binners(columns: Columns, name: str, options: Binning, defaults: Sequence[str]) -> dict[str, Binner]:
    """By the name of the feature that each makes."""
    if options.column is not None:
        return {name: binner_of(columns, options, options.column, name)}
    listed = options.columns if isinstance(options.columns, list) else defaults
    binners = (binner_of(columns, options, column, name) for column in listed)
    return {binner.use.name: binner for binner in binners}


def expand(listed: Sequence[str], tables: Mapping[str, Mapping[str, Binner]]) -> Iterator[tuple[str, Binner | None]]:
    """The features that these names stand for."""
    for name in listed:
        yield from tables[name].items() if name in tables else [(name, None)]


def binner_for(columns: Columns, key: str, column: str, tables: Mapping[str, Mapping[str, Binner]]) -> Binner:
    """For a model that bins every feature. A table for the column alone comes before a list, and a list before all."""
    found = columns.find(column)
    declared = [each for table in tables.values() for each in table.values() if each.use.name == found]
    alone = [each for each in declared if each.options.column]
    declared = alone or [each for each in declared if each.options.columns != "all"] or declared
    if len(declared) > 1:
        names = join_words([quote(each.table) for each in declared])
        raise input_error(key, f"the binnings {names} all bin {quote(column)}; list the one to use in features.")
    return declared[0] if declared else binner_of(columns, Binning(column=column), column)
