"""Reads SAS, Stata and SPSS files through ReadStat."""

import re
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd

from reportgen.data.parsing.date_formats import formatted_dates
from reportgen.data.readers.limits import check_shape
from reportgen.data.readers.raw_column import RawColumn, from_series, with_labels
from reportgen.data.readers.sheet import ReadRequest, Sheet
from reportgen.data.readers.stored import StoredFile, reading
from reportgen.errors import input_error, needing_extra

_RECORD = 80  # The length in bytes of a record in a SAS transport file.
_FUNCTIONS = {"SAS": "read_sas7bdat", "SAS transport": "read_xport", "Stata": "read_dta", "SPSS": "read_sav"}


def read(kind: str, file: StoredFile, request: ReadRequest) -> Sheet:
    """Read a file whose `kind` is "SAS", "SAS transport", "Stata" or "SPSS", with its dates and value labels."""
    with needing_extra("readstat", f"Reading a {kind} file"):
        import pyreadstat

    if kind == "SAS transport":
        _check_transport(file)
    function = getattr(pyreadstat, _FUNCTIONS[kind])
    # The library knows only some of the formats of dates, so all are converted here.
    options = {"encoding": request.source.encoding, "disable_datetime_conversion": True}
    with reading(file.name, file.key), warnings.catch_warnings(record=True, action="always") as caught:
        with file.open() as handle:
            _, metadata = function(handle, metadataonly=True, **options)
        check_shape(metadata.number_rows or 0, metadata.number_columns, file.name)
        with file.open() as handle:
            frame, metadata = function(handle, **options)
    if any("duplicated" in str(warning.message) for warning in caught or []):
        headings = [re.sub(r"_duplicated\d+$", "", name) for name in frame.columns]
    else:
        headings = list(frame.columns)

    def dates(index: int) -> pd.Series | None:
        name = frame.columns[index]
        if metadata.readstat_variable_types[name] == "string":
            return None
        return formatted_dates(frame.iloc[:, index], kind.split()[0], metadata.original_variable_types[name] or "")

    def load(index: int) -> RawColumn:
        name, cells = frame.columns[index], frame.iloc[:, index]
        if (days := dates(index)) is not None:
            return from_series(days)
        if (metadata.original_variable_types[name] or "").startswith(("%tb", "%-tb")):
            sheet.remark(f"{name} read as a count of business days, since its calendar is not in the file")
        # ReadStat widens Stata's floats, which would turn 0.1 into 0.10000000149.
        if metadata.readstat_variable_types[name] == "float":
            cells = cells.astype("float32", errors="ignore")
        labels = metadata.variable_value_labels.get(name, {})
        column = with_labels(from_series(cells), labels)
        if labels and not column.labelled:
            sheet.remark(f"{name} read without its value labels")
        return column

    @cache
    def stata_frame() -> pd.DataFrame:
        with reading(file.name, file.key), file.open() as handle:
            return pd.read_stata(handle)

    def with_pandas(index: int) -> pd.Series:
        if kind == "Stata":
            return stata_frame().iloc[:, index]
        if (days := dates(index)) is not None:
            return days
        cells = frame.iloc[:, [index]]
        if kind == "SPSS":  # as pandas.read_spss does
            return pd.Series(pyreadstat.set_value_labels(cells, metadata, formats_as_category=True).iloc[:, 0])
        return pd.Series(cells.iloc[:, 0].replace("", np.nan))

    sheet = Sheet(file.name, request, headings, len(frame), load, [kind], with_pandas=with_pandas)
    return sheet


def _check_transport(file: StoredFile) -> None:
    """Refuse a SAS transport file that is cut short or has several data sets, which ReadStat would misread."""
    if file.size % _RECORD:
        raise input_error(file.key, f"{file.name} is incomplete: it ends within a record.")
    with file.open() as handle:
        chunks = iter(partial(handle.read, _RECORD * 10_000), b"")
        if (members := sum(chunk.count(b"HEADER RECORD*******MEMB") for chunk in chunks)) > 1:
            raise input_error(file.key, f"{file.name} holds {members} data sets. Export just one.")
