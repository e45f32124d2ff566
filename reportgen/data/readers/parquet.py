"""Reads Parquet files, and folders of parts. A column is read only when something asks for it."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from reportgen.data.readers.raw_column import RawColumn, from_series, from_text
from reportgen.data.readers.sheet import ReadRequest, Sheet
from reportgen.data.readers.stored import StoredFile, reading
from reportgen.errors import input_error, listing
from reportgen.wording import counted

SIGNATURE = rb"PAR1[\x00-\x1f]"
# Nullable integer types, since converting to float for a missing value would lose digits.
_WHOLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
_MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class _Part:
    """Describes one Parquet file of a table."""

    file: StoredFile
    metadata: Any  # a pyarrow.parquet.FileMetaData
    stored: list[str]  # the columns in the file itself
    partition: dict[str, str]  # The columns and values given by folder names, as in year=2024.

    @classmethod
    def of(cls, file: StoredFile, folders: tuple[str, ...] = ()) -> "_Part":
        from pyarrow.parquet import ParquetFile

        with reading(file.name, file.key), file.open() as handle:
            table = ParquetFile(handle)
            metadata, stored = table.metadata, table.schema_arrow.names
        pairs = [map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder]
        return cls(file, metadata, stored, {name: value for name, value in pairs if name not in stored})

    @property
    def names(self) -> list[str]:
        return [*self.stored, *self.partition]

    def table(self, name: str) -> pa.Table:
        """Return one column, as a table that keeps what pandas noted about its type."""
        from pyarrow.parquet import ParquetFile

        if name in self.partition:
            value = None if self.partition[name] == _MISSING_PARTITION else self.partition[name]
            return pa.table({name: pa.repeat(pa.scalar(value, pa.string()), self.metadata.num_rows)})
        with reading(self.file.name, self.file.key), self.file.open() as handle:
            parquet = ParquetFile(handle, metadata=self.metadata, page_checksum_verification=True)
            table = parquet.read([name], use_threads=False).select([name])
            table.validate(full=True)
            if len(table) != self.metadata.num_rows:
                raise ValueError("its columns differ in length")
            return table


def read(file: StoredFile, request: ReadRequest) -> Sheet:
    """Read a single Parquet file."""
    return _sheet(file.name, [_Part.of(file)], request, "Parquet")


def read_folder(folder: Path, request: ReadRequest) -> Sheet:
    """Read the parts that Spark, Dask or Arrow wrote, as one table."""
    name = folder.resolve().name
    if (folder / "_delta_log").exists():
        problem = "is a Delta table, whose files also hold deleted rows. Export it as plain Parquet"
        raise input_error(request.key, f"{name} {problem}.")
    parts, allowed = [], "Name a file, or a folder that holds only Parquet parts"
    for path, file in _files(folder, request.key).items():
        if not re.match(SIGNATURE, file.start):
            raise input_error(
                request.key, f"{name} is a folder, and {path.as_posix()} in it is not Parquet. {allowed}."
            )
        parts.append(_Part.of(file, path.parent.parts))
    if not parts:
        raise input_error(request.key, f"{name} is an empty folder. {allowed}.")
    sheet = _sheet(name, parts, request, f"Parquet, in {counted(len(parts), 'part')}")
    sheet.file_sha256 = folder_checksum(folder)
    return sheet


def folder_checksum(folder: Path) -> str:
    """Return a checksum of the parts' paths within the folder, and of their contents."""
    parts = [(path.as_posix(), file.sha256) for path, file in _files(folder, folder.name).items()]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _files(folder: Path, key: str) -> dict[Path, StoredFile]:
    """Return the files in the order of their numbers, without markers such as _SUCCESS and .crc files."""

    def order(path: Path) -> tuple[str, str]:
        return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), path.as_posix()), path.as_posix()

    def hidden(name: str) -> bool:
        return name.startswith(".") or (name.startswith("_") and "=" not in name)

    paths = sorted((path.relative_to(folder) for path in folder.rglob("*") if path.is_file()), key=order)
    return {path: StoredFile(path.as_posix(), key, folder / path) for path in paths if not any(map(hidden, path.parts))}


def _sheet(name: str, parts: list[_Part], request: ReadRequest, remark: str) -> Sheet:
    """Return one `Sheet` over all the parts, which loads each column on demand."""
    names = list(parts[0].names)
    for part in parts[1:]:
        names += [column for column in part.names if column not in names]

    def table(column: str) -> pa.Table:
        if lacking := [part.file.name for part in parts if column not in part.names]:
            raise input_error(name, f"the column {listing([column])} is in some parts, but not in {lacking[0]}.")
        return pa.concat_tables([part.table(column) for part in parts], promote_options="permissive")

    def load(index: int) -> RawColumn:
        with reading(name, request.key):
            return _column(table(names[index])[0])

    def with_pandas(index: int) -> pd.Series:
        column = names[index]
        with reading(name, request.key):
            if column in parts[0].partition:  # pandas infers its type from all the folders' names
                text = table(column)[0].to_pandas()
                whole = text.dropna().str.fullmatch("-?[0-9]{1,9}").all()
                return pd.Series(pd.to_numeric(text) if whole else text, dtype="category")
            frame = table(column).to_pandas()
            return pd.Series(frame[column] if column in frame else frame.index.get_level_values(column))

    headings = ["" if column.startswith(("__index_level_", "__null_dask_index__")) else column for column in names]
    rows = sum(part.metadata.num_rows for part in parts)
    return Sheet(name, request, headings, rows, load, [remark], with_pandas=with_pandas)


def _column(cells: pa.ChunkedArray) -> RawColumn:
    """Convert an Arrow column to a `RawColumn` without losing digits."""
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return from_text(cells)
    if pa.types.is_decimal(cells.type):  # through text, which rounds correctly and keeps a long account number
        text = cells.cast(pa.string())
        if cells.type.scale:
            return from_series(text.cast(pa.float64()).to_pandas())
        column = from_text(text)
        return replace(column, numbers=column.values.mask(column.values == "").astype(float))
    return from_series(cells.to_pandas(date_as_object=False, types_mapper=_WHOLE.get))
