"""Opens the main file, or the caller's DataFrame, and each sample's own file."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from reportgen.data.columns import Columns
from reportgen.data.csv_file import read_csv
from reportgen.data.options import DataOptions, SampleOptions, Use
from reportgen.data.sheet import from_frame
from reportgen.errors import mistake, quote

OTHER_FORMATS = {".xlsx", ".xls", ".parquet", ".rds", ".rda", ".sas7bdat", ".dta", ".sav"}


def open_columns(
    data: DataOptions,
    samples: Mapping[str, SampleOptions],
    uses: list[Use],
    folder: Path,
    given: pd.DataFrame | Path | None,
) -> Columns:
    """`given` takes the place of `data.path`."""
    mentioned = [use.name for use in uses]
    if isinstance(given, pd.DataFrame):
        main = from_frame(given)
    else:
        path = given or _locate(data.path, folder, "data.path")
        main = read_csv(_readable(path, "data.path"), "data.path", mentioned, data.encoding)
    if data.sha256 is not None and data.sha256.lower() != main.sha256:
        raise mistake("data.sha256", f"found {quote(data.sha256)}; that of {main.name} is {main.sha256 or 'unknown'}.")
    sheets, excused = [main], [[""]]
    # What only divides the main file's rows is of no use in a sample's own file.
    dividers = [use.name for use in uses if use.key.startswith(("split.", "samples.", "data.group"))]
    for name, sample in samples.items():
        if sample.path is not None:
            key = f"samples.{name}.path"
            sheets.append(read_csv(_readable(_locate(sample.path, folder, key), key), key, mentioned, data.encoding))
            excused.append(dividers + [data.target] * (not sample.outcomes))
    return Columns(data, sheets, excused, uses)


def _locate(path: str | None, folder: Path, key: str) -> Path:
    if path is None:
        raise mistake(key, "this key is required, unless the data is given with --data or from Python.")
    if "://" in path or "\0" in path:
        raise mistake(key, "allowed: the path of a file on this computer. Download the data first.")
    return folder / path.replace("\\", "/")


def _readable(path: Path, key: str) -> Path:
    if path.suffix.lower() in OTHER_FORMATS:
        raise mistake(
            key, f"found a {path.suffix} file; allowed: CSV. Save it as CSV, or pass a DataFrame from Python."
        )
    return path
