"""One table for every reader, the servers that hold it, and what a reader must make of it."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
from helpers import spec

from reportgen.data.options import ColumnUse, DataOptions
from reportgen.data.sources import open_columns

FORMATS = Path(__file__).parent / "fixtures" / "formats"
# Read by pandas, so that no reader is compared with another of ours.
LOANS = pd.read_csv(
    FORMATS / "loans.csv", keep_default_na=False, na_values=[""], dtype={"code": "str"}, parse_dates=["opened"]
).astype({"secured": float})


def loans_spec(**data):
    return spec({"event": "défaut", "date": "opened"} | data, evaluations={})


def opened(source, **options):
    """Return the columns of a file or DataFrame whose target is y."""
    data = DataOptions(target="y", **options)
    return open_columns(data, {}, [*data.uses(), ColumnUse("models.m.column", "p")], Path(), source)


def listed(values):
    return [None if pd.isna(value) else value for value in values]


def assert_holds_the_loans(source, **options):
    columns = opened(source, date="opened", **options)
    assert {name: listed(columns.get(name)) for name in LOANS} == {name: listed(LOANS[name]) for name in LOANS}
    return columns


class Files(BaseHTTPRequestHandler):
    """Serves `server.files`. A function in place of a file's bytes writes the answer itself."""

    def do_GET(self):
        content = self.server.files.get(self.path.partition("?")[0].removeprefix("/"))
        self.server.asked.append(self)
        if callable(content):
            content(self)
        elif content is None:
            self.answer(404)
        elif self.headers["If-None-Match"] == (tag := f'"{hashlib.sha1(content).hexdigest()}"'):
            self.answer(304)
        else:
            self.answer(200, content, {"ETag": tag, "Content-Length": len(content)})

    def answer(self, status, content=b"", headers=None):
        self.status = status
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        server.files, server.asked, server.address = {}, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown()
