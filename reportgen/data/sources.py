"""Opens the main source, or the caller's DataFrame, and each sample's own source."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from reportgen.data.absent_outcomes import OutcomeContext, awaited_columns
from reportgen.data.columns import Columns
from reportgen.data.footers import remove_footers
from reportgen.data.labels import name_key, spelling
from reportgen.data.lineage import with_their_sources
from reportgen.data.options import ColumnUse, DataOptions, SampleOptions
from reportgen.data.readers import delimited, excel, parquet, r_data, readstat, sql
from reportgen.data.readers.download import download
from reportgen.data.readers.sheet import ReadRequest, Sheet, from_frame
from reportgen.data.readers.stored import StoredFile, local, unpacked
from reportgen.data.readers.unread import refuse_unread_format
from reportgen.data.source_options import is_address
from reportgen.errors import input_error, quote

# A file's first bytes say what it is, which its name often does not. Any other file is delimited text.
READERS: dict[bytes, Callable[[StoredFile, ReadRequest], Sheet]] = {
    parquet.SIGNATURE: parquet.read,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": excel.read,
    rb"\x00{12}\xc2\xea\x81\x60": partial(readstat.read, "SAS"),
    rb"HEADER RECORD\*{7}LIB": partial(readstat.read, "SAS transport"),
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": partial(readstat.read, "Stata"),
    rb"\$FL[23]": partial(readstat.read, "SPSS"),
    rb"RD[XAB][23]\r?\n|[XB]\n[\x00\x02\x03]\x00|A\r?\n[23]\r?\n\d{6}": r_data.read,
}


def open_columns(
    data: DataOptions,
    samples: Mapping[str, SampleOptions],
    uses: list[ColumnUse],
    folder: Path,
    given: pd.DataFrame | Path | str | None,
    context: OutcomeContext | None = None,
) -> Columns:
    """Read the main source and each sample's own, and return their columns, not yet typed.

    `uses` lists the columns that the spec names, and `folder` is where its paths start. `given` takes the place of
    `data.path`. `context` helps to tell whether the main file may lack the outcome. Raises InputError if a source
    cannot be read.
    """
    request = _request(data, uses)
    if isinstance(given, pd.DataFrame):
        main = from_frame(given, request)
        _verify_checksum(request, main)
    elif given is None:
        main = _read(request, folder)
    else:
        main = _read(replace(request, source=data.model_copy(update={"path": str(given), "query": None})), None)
    sheets, optional_columns = [main], [[""]]
    # A sample's own file may lack the columns that serve only to split or group the main file.
    split_columns = [
        use.name for use in uses if use.key.startswith(("split.", "samples.")) or use.key in ("data.group", "data.id")
    ]
    outcome_columns = [use.name for use in data.roles() if use.key in ("data.target", "data.time", "data.exposure")]
    for name, sample in samples.items():
        if sample.where is None:
            sample_request = replace(
                request, table=f"samples.{name}", source=sample.inheriting(data), main_columns=data.columns
            )
            sheets.append(_read(sample_request, folder))
            optional_columns.append(split_columns if sample.outcomes else [*split_columns, *outcome_columns])
    for sheet in sheets:
        remove_footers(sheet)
    context = context or OutcomeContext()
    return Columns(data, sheets, optional_columns, uses, awaited_columns(data, sheets, uses, context), context.vouched)


def _request(data: DataOptions, uses: list[ColumnUse]) -> ReadRequest:
    """Work out what the readers need to know about the spec."""

    def keys(chosen: Iterable[ColumnUse]) -> frozenset[str]:
        return frozenset(name_key(use.name) for use in chosen)

    mentioned = keys(use for use in uses if use.name not in data.derived)
    text_keys = ["data.group", "data.categorical", *(["data.target"] if data.target_kind == "text" else [])]
    as_text = keys(use for use in uses if use.key in text_keys)
    unused = mentioned - keys(use for use in uses if use.key != "data.ignore")
    outcome = with_their_sources(data, data.target)
    missing = tuple(spelling(token).strip() for token in data.missing)
    return ReadRequest("data", data, mentioned, frozenset(outcome), as_text=as_text, unused=unused, missing=missing)


def _read(request: ReadRequest, folder: Path | None) -> Sheet:
    """Read one source with the reader for its format. Without a folder, the path is the caller's, not the spec's."""
    source = request.source
    if source.query is not None:
        return sql.read(source.query, request)
    if source.path is None:
        raise input_error(request.key, "this key is required, unless there is a query, --data or a DataFrame.")
    if is_address(source.path):
        packed = download(source.path, request)
    elif "://" in source.path or "\0" in source.path:
        raise input_error(request.key, "allowed: a file or an http(s) address. For a database, use the key query.")
    else:
        path = folder / source.path.replace("\\", "/") if folder else Path(source.path)
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            sheet = parquet.read_folder(path, request)
            _verify_checksum(request, sheet)
            return sheet
        packed = local(path, request.key)
    _verify_checksum(request, packed)
    file = unpacked(packed)
    reader = next((reader for start, reader in READERS.items() if re.match(start, file.start)), delimited.read)
    if reader is delimited.read:
        refuse_unread_format(file)
    if folder and source.sheet is not None and reader not in (excel.read, r_data.read):
        raise input_error(f"{request.table}.sheet", f"{file.name} is not a workbook or an .rda file; remove this key.")
    if folder and source.columns is not None and reader not in (excel.read, delimited.read):
        advice = "remove this key, and use rename for other names"
        raise input_error(f"{request.table}.columns", f"{file.name} has its own column names; {advice}.")
    with packed.hashing():
        sheet = reader(file, request)
    sheet.file_sha256, sheet.reading[:0] = packed.sha256, file.reading
    return sheet


def _verify_checksum(request: ReadRequest, source: StoredFile | Sheet) -> None:
    """Refuse the source if the spec gives a sha256 that differs from its own."""
    if (pinned := request.source.sha256) and pinned != source.sha256:
        raise input_error(
            f"{request.table}.sha256", f"found {quote(pinned)}; that of {source.name} is {source.sha256}."
        )
