"""Parquet files. A column is read only when something asks for it."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa

from reportgen.data.column import Column, from_series, from_text
from reportgen.data.readers.stored import Stored, reading
from reportgen.data.sheet import Request, Sheet

_WHOLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # too long for a float, if any is missing


def read(file: Stored, request: Request) -> Sheet:
    from pyarrow.parquet import ParquetFile

    with reading(file.name, file.key), file.open() as handle:
        table = ParquetFile(handle)
        metadata, names = table.metadata, table.schema_arrow.names

    def load(place: int) -> Column:
        with reading(file.name, file.key), file.open() as handle:
            table = ParquetFile(handle, metadata=metadata, page_checksum_verification=True)
            cells = table.read([names[place]], use_threads=False)[names[place]]
            cells.validate(full=True)
            if len(cells) != metadata.num_rows:
                raise ValueError("its columns differ in length")
            return _column(cells)

    headings = ["" if name.startswith("__index_level_") else name for name in names]
    return Sheet(file.name, request, headings, metadata.num_rows, load, ["Parquet"])


def _column(cells: pa.ChunkedArray) -> Column:
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return from_text(cells)
    if pa.types.is_decimal(cells.type):  # through text, which rounds correctly and keeps a long account number
        text = cells.cast(pa.string())
        if cells.type.scale:
            return from_series(text.cast(pa.float64()).to_pandas())
        column = from_text(text)
        return replace(column, numbers=column.values.mask(column.values == "").astype(float))
    return from_series(cells.to_pandas(date_as_object=False, types_mapper=_WHOLE.get))
