"""Runs a SQL query through SQLAlchemy. Nothing is ever committed, and no part of the address reaches a message."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen.data.readers.column_buffers import gather
from reportgen.data.readers.sheet import ReadRequest, Sheet
from reportgen.disclosure import private
from reportgen.errors import ReportgenError, input_error, needing_extra

if TYPE_CHECKING:
    from sqlalchemy import URL

# Matches a query that begins, after any comments, with a keyword that only reads.
_READS = re.compile(r"(?is)(?:[\s(;]|--[^\n]*+|/\*.*?\*/)*+(?:select|with|values|table|from)\b")
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(["postgresql", "mysql", "mariadb", "oracle"], "SET TRANSACTION READ ONLY"),
}
_FETCHED_AT_ONCE = 10_000


def read(query: str, request: ReadRequest) -> Sheet:
    """Run a read-only query on the database that the spec's environment variable names, and return its rows."""
    if not _READS.match(query):
        raise input_error(request.key, "allowed: a query that only reads, beginning with SELECT or WITH.")
    with needing_extra("sql", "Reading from a database"):
        import sqlalchemy

    url, name = _address(request), "SQL query" if request.table == "data" else f"SQL query of {request.table}"
    key, failure = f"{request.table}.database_env", f"cannot connect to the database in {request.source.database_env}"
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            key, failure = request.key, "the database refused the query"
            if statement := _READ_ONLY.get(engine.dialect.name):
                connection.exec_driver_sql(statement)
            # Without parameters, % and : mean in the query what they mean to the database.
            streaming = connection.execution_options(no_parameters=True, stream_results=True)
            result = streaming.exec_driver_sql(query.strip().rstrip(";"))
            headings = list(result.keys())
            request.column_positions(headings, name)
            rows, load = gather(
                (row for part in result.partitions(_FETCHED_AT_ONCE) for row in part), len(headings), name
            )
    except (ReportgenError, MemoryError):
        raise
    except ModuleNotFoundError as error:
        raise ReportgenError(
            f"The address in {request.source.database_env} needs the database driver {error.name}. Install it, or "
            "name another in the address: postgresql+pg8000://... uses the one that comes with reportgen's extra sql."
        ) from None
    except Exception as error:  # each driver has its own, and they quote the address
        cause = _without_secrets(getattr(error, "orig", None) or error, url, connecting=key != request.key)
        raise input_error(key, f"{failure}: {private(cause)}.") from None
    return Sheet(name, request, headings, rows, load, [f"{engine.dialect.name} database"])


def _address(request: ReadRequest) -> "URL":
    """Return the database's address from the environment variable that the spec names."""
    import sqlalchemy

    variable, key = request.source.database_env, f"{request.table}.database_env"
    example = "such as postgresql+pg8000://user:password@host/database or sqlite:///loans.db"
    if not (address := os.environ.get(variable, "").strip()):
        raise input_error(key, f"set the environment variable {variable} to the database's address, {example}.")
    try:
        url = sqlalchemy.make_url(re.sub("^postgres://", "postgresql://", address))
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise input_error(key, f"{variable} does not hold a database's address, {example}.") from None
    if "@" in (url.host or ""):  # an @ in the password would make the rest of it be looked up as a host
        raise input_error(key, f"the address in {variable} has more than one @. In a password, write it as %40.")
    # SQLite would silently create an empty database in place of a missing file.
    if (
        url.get_backend_name() == "sqlite"
        and url.database
        and "uri" not in url.query
        and not Path(url.database).exists()
    ):
        raise input_error(key, f"the SQLite file that {variable} names does not exist.")
    return url


def _without_secrets(error: BaseException, url: "URL", connecting: bool) -> str:
    """Return the driver's message with the password and other parts of the address masked."""
    detail = error.args[0] if error.args else ""
    text = str(detail.get("M", "") if isinstance(detail, dict) else error)  # pg8000 gives the server's fields
    options = [value for values in url.normalized_query.values() for value in values]
    secrets = [str(url.password or ""), *options, *(part for value in options for part in re.split("[;=]", value))]
    # In an error about the query, a user called loans must not hide a table called loans.
    secrets = [*secrets, url.username or "", url.host or "", url.database or ""] if connecting else secrets[:1]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        edge = r"\b" if len(secret) < 4 and secret.isalnum() else ""
        text = re.sub(edge + re.escape(secret) + edge, "***", text)
    return " ".join(text.split()).rstrip(".")[:300] or type(error).__name__
