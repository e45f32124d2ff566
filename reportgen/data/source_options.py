"""Declares the keys that say where a table comes from and how it is written, for [data] and [samples] tables."""

import codecs
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from reportgen.errors import quote
from reportgen.options import NonEmptyList, Options

# What a sample's own source takes from [data], unless it says otherwise.
_INHERITED = ("database_env", "timeout", "encoding", "decimal", "thousands", "date_order", "rename")


def is_address(path: object) -> bool:
    """Return whether the path is an http or https URL."""
    return isinstance(path, str) and path.lower().startswith(("http://", "https://"))


def public_address(address: str) -> str:
    """Return the address without any part that may be a credential.

    Those are the user name and password, the query string, the fragment, parameters of the path such as
    `;jsessionid=...`, and the session that ASP.NET writes as a folder, `/(S(...))/`.
    """
    address = re.sub(r"^(\w+://)(?:[^/?#]*@)?([^?#]*).*", r"\1\2", address, flags=re.DOTALL)
    address = re.sub(r"(?i)(?:%3F|&[\w.-]+=).*", "", address, flags=re.DOTALL)  # a query that lost its plain "?"
    return re.sub(r"(?i)(?:;|%3B)[^/]*|/(?:\(|%28)[A-Z](?:\(|%28)[^/]*", "", address)


def replace_source(table: dict[str, Any], path: str | None, settings: Sequence[str] = ()) -> None:
    """Point a [data] table at the file given with --data, or at none if a DataFrame takes its place."""
    old = table.pop("path", None)
    if is_address(old) and old != path and not any(setting.lstrip().startswith("data.sha256") for setting in settings):
        table.pop("sha256", None)  # it pins the download, and a local copy is often in another format
    table.pop("query", None)
    if path is not None:
        table["path"] = path


def _encoding(name: str) -> str:
    """Validate an encoding's name, and return its standard spelling."""
    try:
        "".encode(name)  # refuses codecs, such as hex, that are not for text
        return codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise ValueError(f'found {quote(name)}; allowed: an encoding such as "utf-8" or "cp1251".') from None


def _checksum(text: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", text.strip()):
        raise ValueError(f"found {quote(text)}; allowed: 64 hexadecimal digits.")
    return text.strip().lower()


def _separator(text: str) -> str:
    if len(text) != 1 or not text.isascii() or text.isalnum() or text in '"\r\n\0':
        raise ValueError(f'found {quote(text)}; allowed: one character, such as ";" or "\\t".')
    return text


def _variable(name: str) -> str:
    """Validate the name of an environment variable."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        # Not quoted, since it is probably the address, with its password.
        raise ValueError("allowed: the name of an environment variable. The address itself stays out of the spec.")
    return name


class Source(Options):
    path: str | None = None
    """A file, relative to the spec, or an http(s) address: CSV, Parquet, Excel, SAS, Stata, SPSS or R data."""
    sha256: Annotated[str, AfterValidator(_checksum)] | None = None
    """The file's checksum. Any other file is refused, and an address is downloaded only once."""
    sheet: str | Annotated[int, Field(ge=1)] | None = None
    """For a workbook: the sheet's name, or its number from 1. For an .rda file: the data frame's name."""
    query: str | None = None
    """In place of path: a SQL query that returns the rows."""
    database_env: Annotated[str, AfterValidator(_variable)] = "REPORTGEN_DATABASE_URL"
    """For query: the environment variable that holds the database's SQLAlchemy address."""
    timeout: Annotated[float, Field(gt=0, le=3600)] = 30
    """For an address: the seconds to wait for the server to answer."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252 and the file does not state it."""
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    """The character between fields. Needed only if it is not a comma, semicolon, tab, pipe or space."""
    columns: NonEmptyList[str] | None = None
    """For a text file or sheet without a header: the names of all its columns, in order."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only if the file leaves it open, as 1.234 can."""
    thousands: Literal[".", ","] | None = None
    """Another way to settle the decimal mark: it is the one that this is not."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year. Needed only if the file leaves it open, as 01/02/2024 does."""
    rename: dict[str, str] = {}
    """Each column's name in the file, and the name that the spec uses for it. A file may have either."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.query is not None and (others := self.given("path", "sha256", "sheet", "columns")):
            raise ValueError(f"found both query and {others[0]}, which goes with a file; give one of them.")
        if self.decimal is not None and self.decimal == self.thousands:
            raise ValueError(f'found "{self.decimal}" as both decimal and thousands; they must differ.')
        return self

    @property
    def decimal_mark(self) -> Literal[".", ","] | None:
        return self.decimal or (None if self.thousands is None else "." if self.thousands == "," else ",")

    @property
    def source_keys(self) -> list[str]:
        """Return those of this class's keys that the spec set."""
        return self.given(*Source.model_fields)

    def inheriting(self, main: "Source") -> Self:
        """Return a sample's source, with the main source's values for the reading keys that it does not set."""
        own = self.source_keys
        if self.decimal_mark is not None:  # either key settles the mark, so neither is inherited
            own = [*own, "decimal", "thousands"]
        return self.model_copy(update={key: getattr(main, key) for key in _INHERITED if key not in own})
