"""Work that is shared with the second process gives what it gives in one process, whatever goes wrong there."""

import os
import threading
import time

import numpy as np
import pytest
from helpers import BY_COLUMN, cases, spec

import reportgen
from reportgen import workers
from reportgen.wording import FIELDS, say, using_vocabulary
from reportgen.workers import second_process, sharing


@pytest.fixture
def helped(monkeypatch):
    """Run a test beside a second process that is ready, with which all work seems worth sharing."""
    monkeypatch.setattr(sharing, "LIBRARIES", ())
    monkeypatch.setattr(sharing, "SECONDS_WORTH_SHARING", 1e-9)
    monkeypatch.setattr(sharing, "BYTES_PER_SECOND", 1e15)
    monkeypatch.setattr(workers, "SECONDS_PER_SHARED_BATCH", 1e-9)
    monkeypatch.setattr(workers, "local_cores", lambda jobs: 2)
    with second_process.running(["numpy", "threadpoolctl"]), workers.working(jobs=2):
        assert second_process.submit(os.getpid).result() != os.getpid()
        yield


def in_both(task, folder):
    """Return a task that lets this process go on from item 1 only once the second process has begun an item."""
    here, mark = os.getpid(), folder / "begun"

    def waiting_task(item):
        if os.getpid() != here:
            mark.touch()
        deadline = time.monotonic() + 30
        while item and not mark.exists() and time.monotonic() < deadline:
            time.sleep(0.002)
        return task(item, os.getpid() != here)

    return waiting_task


def test_results_come_in_order_and_in_the_builds_words(helped, tmp_path):
    def task(item, there):
        os.write(1, b"a library's noise")
        return item, say("{cases}"), there

    with using_vocabulary(FIELDS["clinical"]):
        items, words, places = zip(*workers.spread(in_both(task, tmp_path), range(20)), strict=True)
    assert (items, set(words), set(places)) == (tuple(range(20)), {"patients"}, {False, True})


def test_the_first_error_is_raised_wherever_it_arises(helped, tmp_path):
    def task(item, there):
        if item:
            raise ValueError(f"item {item}")

    with pytest.raises(ValueError, match=r"item 1$"):
        workers.spread(in_both(task, tmp_path), range(6))


@pytest.mark.parametrize("fault", [lambda: os._exit(1), lambda: time.sleep(60)], ids=["dies", "hangs"])
def test_work_that_the_second_process_does_not_finish_is_done_here(fault, helped, tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "SPARE_SECONDS", 0)
    task = in_both(lambda item, there, fault=fault: fault() if there else item, tmp_path)
    assert workers.spread(task, range(6)) == list(range(6))
    assert not second_process.is_free()


def test_what_is_large_or_cannot_be_pickled_stays_here(helped, monkeypatch):
    lock, large = threading.Lock(), np.zeros(1_000_000)
    assert workers.spread(lambda _: lock.locked(), range(4)) == [False] * 4
    monkeypatch.setattr(sharing, "BYTES_PER_SECOND", 1_000_000)
    assert not sharing.send_calls([large.sum], seconds=7)
    assert sharing.send_calls([large.sum], seconds=9)


def test_a_build_has_the_same_numbers(helped, monkeypatch):
    models = {name: {"kind": "glm", "features": ["x", "kind"], "link": name} for name in ("logit", "cloglog")}
    evaluations = {"resampling": {"resamples": 12, "folds": 3, "repeats": 1}}
    document = spec(None, models, split=BY_COLUMN, evaluations=evaluations)
    alone = reportgen.build(document, cases(), jobs=1, cache=False)
    monkeypatch.setattr(second_process.Pending, "take_back", lambda pending: False)  # so it does all that is shared
    monkeypatch.setattr(sharing, "SPARE_SECONDS", 30)
    shared, share = [], sharing.share
    monkeypatch.setattr(sharing, "share", lambda calls, seconds: shared.append(len(calls)) or share(calls, seconds))
    together = reportgen.build(document, cases(), jobs=2, cache=False)
    assert together.model_dump(exclude={"provenance"}) == alone.model_dump(exclude={"provenance"})
    assert sum(shared) > 20
    assert second_process.is_free(), "it never failed"
