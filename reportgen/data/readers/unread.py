"""Recognises unsupported formats by their first bytes, so that a refusal can name them."""

import re

from reportgen.data.readers.stored import StoredFile
from reportgen.errors import input_error

FORMATS = "Allowed: CSV, Parquet, Excel, SAS, Stata, SPSS (.sav) and R data files"
_BOM = rb"(?:\xef\xbb\xbf)?"
_SIGNATURES = {
    "an ARFF file": rb"(?i)" + _BOM + rb"(?:\s|%[^\n]*+)*+@relation\s",
    "an SPSS portable file": rb"(?s).{0,200}SPSS PORT FILE|.{400,500}SPSSPORT",
    "a web page or XML": rb"(?i)" + _BOM + rb"\s*<(?:!doctype|html|table|\?xml)",
    "JSON": _BOM + rb'\s*(?:\[?\s*\{\s*"|\[\s*\[)',
    "a Feather or Arrow file": rb"ARROW1\x00|FEA1\x00",
    "an HDF5 file": rb"\x89HDF",
    "an ORC file": rb"ORC[\x00-\x08\x0e-\x1f]|ORC\n[\x00-\x08\x0b\x0c\x0e-\x1f]",
    "an Avro file": rb"Obj\x01",
    "a pickle": rb"\x80[\x02-\x05]",
    "a NumPy file": rb"\x93NUMPY",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "a SAS CPORT file": rb"\*\*COMPRESSED\*\*",
    "an Access database": rb"\x00\x01\x00\x00Standard (?:Jet|ACE)",
    "a PDF": rb"%PDF-",
    "a 7z or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
}
_DATABASES = rb"SQLite format 3\x00|(?s:.{8})DUCK[^,;|\t]\x00"
_LONGEST_PREAMBLE = 1 << 16  # How many bytes are inspected. An ARFF file may begin with pages of comments.


def refuse_unread_format(file: StoredFile) -> None:
    """Raise InputError, naming the format, if the file is of a known format that is not supported."""
    with file.open() as handle:
        start = handle.read(_LONGEST_PREAMBLE)
    if re.match(_DATABASES, start):
        advice = f"Give {file.key.removesuffix('path')}query in place of path, and the address in database_env"
        raise input_error(file.key, f"{file.name} is a database. {advice}.")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start):
            raise input_error(file.key, f"{file.name} is {kind}, a format that is not read. {FORMATS}.")
