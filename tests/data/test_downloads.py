"""Addresses. Every one of them is a server that the test starts on loopback."""

import base64
import gzip
import hashlib
import socket
import threading
import tomllib

import pytest
from helpers import ROOT, problem, spec, value
from sources import FORMATS, assert_holds_the_loans, loans_spec, opened, serving

import reportgen
from reportgen.api.job import plan_job
from reportgen.cli.init import write_starter
from reportgen.data.readers import limits
from reportgen.data.source_options import is_address
from reportgen.errors import ReportgenError

CSV = (FORMATS / "loans.csv").read_bytes()
SHA256 = hashlib.sha256(CSV).hexdigest()
COPIES = {
    "loan_data_ch1.rds": "loan_data_ch1.csv",
    "wcgs.rda": "wcgs.csv",
    "ads_dataset_cut.txt": "ads_dataset_cut.csv.gz",
    "adult.data": "adult.csv.gz",
    "loan_data.csv.gz": "loan_data.csv.gz",
}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTGEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    with serving() as server:
        server.files["loans.csv"], server.loans = CSV, f"{server.address}/loans.csv"
        yield server


def test_with_a_checksum_a_file_is_downloaded_once(server):
    for _ in range(2):
        assert_holds_the_loans(None, path=server.loans, sha256=SHA256.upper())
    assert len(server.asked) == 1


def test_a_spoilt_copy_in_the_cache_is_replaced(server, tmp_path):
    opened(None, path=server.loans, sha256=SHA256)
    next(tmp_path.rglob("*.data")).write_bytes(CSV[:500])
    assert_holds_the_loans(None, path=server.loans, sha256=SHA256)


def test_without_a_checksum_the_cache_is_never_stale(server):
    assert [opened(server.loans).sheets[0].rows for _ in range(2)] == [60, 60]
    server.files["loans.csv"] = b"y,p\n0,0.1\n"
    assert opened(server.loans).sheets[0].rows == 1
    assert [request.status for request in server.asked] == [200, 304, 200]
    del server.files["loans.csv"]
    assert "To use the copy in the cache, set sha256" in problem(spec({"path": server.loans}))


def test_two_builds_may_fetch_one_address(server):
    server.files["loans.csv"] = lambda request: request.answer(200, b"y,p\n0,0.1\n1,high\n0,0.2\n")
    first, _ = opened(server.loans), opened(server.loans)
    with pytest.raises(ReportgenError, match='line 3, column "p"'):
        first.get("p")


def test_another_file_is_refused(server):
    found = problem(loans_spec(path=server.loans, sha256="0" * 64))
    assert found.startswith("data.sha256") and found.endswith(f"that of loans.csv is {SHA256}.")


def test_redirects_and_servers_that_compress(server):
    packed = gzip.compress(CSV)
    server.files["get"] = lambda request: request.answer(302, headers={"Location": "/loans.csv.gz"})
    server.files["loans.csv.gz"] = lambda request: request.answer(200, packed, {"Content-Encoding": "gzip"})
    assert_holds_the_loans(None, path=f"{server.address}/get?id=7", sha256=hashlib.sha256(packed).hexdigest())


def test_a_sample_and_init_take_an_address(server, tmp_path):
    path, _ = write_starter(server.loans, "y", "défaut", "p", tmp_path / "first.toml")
    document = tomllib.loads(path.read_text("utf-8"))
    assert (document["data"]["path"], document["data"]["sha256"]) == (server.loans, SHA256)
    results = reportgen.build(document | {"samples": {"again": {"path": server.loans}}, "evaluations": {}})
    assert value(results, "rows", sample="again") == 60


def test_a_local_copy_takes_the_place_of_a_pinned_address(server):
    reportgen.check(loans_spec(path=server.loans, sha256=SHA256), FORMATS / "loans.rds")
    with pytest.raises(reportgen.InputError, match=r"that of loans\.rds is"):
        reportgen.check(loans_spec(path=server.loans), FORMATS / "loans.rds", settings=[f"data.sha256={SHA256}"])
    assert not server.asked


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "the server answered 404 Not Found"),
        (lambda request: request.answer(200, CSV[:900], {"Content-Length": len(CSV)}), "the download broke off"),
        (lambda request: request.answer(302, headers={"Location": request.path}), "cannot be followed"),
        (lambda request: request.answer(302, headers={"Location": (FORMATS / "loans.csv").as_uri()}), "be followed"),
        (lambda request: request.answer(200, b"", {"Content-Length": 10**12}), "larger than 5,000 MB"),
        (b"<!DOCTYPE html>\n<p>Sign in to see y, p", "is a web page"),
    ],
)
def test_failures_name_the_cause_and_no_credential(server, tmp_path, answer, message):
    server.files["loans.csv"] = answer
    found = problem(spec({"path": server.loans.replace("//", "//ann:hunter2@") + "?token=sesame"}))
    assert message in found
    assert not any(secret in found for secret in ("ann:", "hunter2", "sesame"))
    assert isinstance(answer, bytes) or not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_silent_or_absent_server(server):
    released = threading.Event()
    server.files["loans.csv"] = lambda request: released.wait(10)
    assert "silent for 0.05 seconds" in problem(spec({"path": server.loans, "timeout": 0.05}))
    released.set()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "cannot be reached" in problem(spec({"path": f"http://127.0.0.1:{deaf.getsockname()[1]}/a.csv"}))


def test_a_download_of_unstated_size_stops_at_its_limits(server, monkeypatch):
    server.files["loans.csv"] = lambda request: request.answer(200, CSV)
    monkeypatch.setattr(limits, "LARGEST_DOWNLOAD", 1000)
    assert "the limit for a download" in problem(spec({"path": server.loans}))
    monkeypatch.setattr(limits, "LARGEST_DOWNLOAD", 10**6)
    monkeypatch.setattr("reportgen.data.readers.download.monotonic", iter(range(0, 10**6, 100)).__next__)
    assert "arrives at under 5,000 bytes a second" in problem(spec({"path": server.loans}))


@pytest.mark.parametrize("path", ["http://", "http://ann:hunter2#@[", "http://ann:hunter2/", "postgresql://a:hunter2@"])
def test_a_bad_address_is_not_repeated(server, path):
    found = problem(spec({"path": path}))
    assert found.startswith("data.path") and "hunter2" not in found


def test_credentials_reach_the_server_and_no_file(server, tmp_path):
    address = server.loans.replace("//", "//ann:hunter2@") + "?token=sesame"
    document = loans_spec(path=address) | {"samples": {"s": {"path": address}}}
    reportgen.build(document, out=tmp_path / "pack", formats=["html"])
    assert server.asked[0].headers["Authorization"] == "Basic " + base64.b64encode(b"ann:hunter2").decode()
    assert server.asked[0].path.endswith("sesame")
    for path in tmp_path.rglob("*"):
        written = str(path).encode() + (path.read_bytes() if path.is_file() else b"")
        assert b"hunter2" not in written and b"sesame" not in written, path


def test_a_cache_that_cannot_be_written(server, tmp_path):
    (tmp_path / "cache").write_text("")
    with pytest.raises(ReportgenError, match="Set REPORTGEN_CACHE_DIR"):
        opened(server.loans)


@pytest.mark.parametrize(("original", "copy"), list(COPIES.items())[:4])
def test_the_files_as_published_equal_their_csv_copies(server, shared, original, copy):
    server.files[original] = (shared / "data" / "original" / original).read_bytes()
    published, converted = opened(f"{server.address}/{original}"), opened(shared / "data" / copy)
    for name in set(converted.names) - {"if_above_50K"}:
        ours, theirs = published.get(name), converted.get(name)[: len(published.index)]
        assert ours.astype(theirs.dtype).equals(theirs), name


EXAMPLES = {path: tomllib.loads(path.read_text("utf-8"))["data"] for path in sorted((ROOT / "specs").glob("*.toml"))}


@pytest.mark.parametrize(
    "path", [path for path in EXAMPLES if is_address(EXAMPLES[path].get("path"))], ids=lambda path: path.stem
)
def test_an_example_takes_the_published_file_or_its_csv_copy(server, shared, path):
    address, name = EXAMPLES[path]["path"], EXAMPLES[path]["path"].rpartition("/")[2]
    assert f"| {address} | {EXAMPLES[path]['sha256']} |" in (shared / "data" / "SOURCES.md").read_text("utf-8")
    server.files[name] = next((shared / "data").rglob(name)).read_bytes()
    published = plan_job(path, None, None, [f"data.path={server.address}/{name}"]).dataset.waterfall
    copied = plan_job(path, shared / "data" / COPIES[name], None, []).dataset.waterfall
    # The published Adult file is the first part of the copy.
    assert published == copied or (name, published[0].rows, published[0].events) == ("adult.data", 32_561, 7841)
