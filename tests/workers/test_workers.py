"""The numbers are the same in one process, on local workers, and on a Dask cluster that loses a worker."""

import os
import re
import signal
import socket
import sys
import threading

import pytest
from clinical_data import cohort
from distributed import Client, LocalCluster
from helpers import BY_COLUMN, cases, spec
from outcome_data import outcome_cases, outcome_spec, scored_of

import reportgen
from reportgen import workers
from reportgen.cli import console
from reportgen.errors import ReportgenError
from reportgen.wording import FIELDS, FieldText, say, using_vocabulary

MODELS = {
    "tuned": {"kind": "glm", "features": ["x", "kind"], "tune": {"link": ["logit", "probit"]}},
    "selected": {"kind": "glm", "features": ["x", "kind", "p"], "select": "aic", "balance": "oversample"},
}
DOCUMENT = spec(
    None,
    MODELS,
    split=BY_COLUMN | {"folds": 3},
    evaluations={"resampling": {"resamples": 12, "folds": 3, "repeats": 1}},
)
CLUSTER = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": None, "silence_logs": 50}


def skip_under_wine():
    if "WINEPREFIX" in os.environ:
        pytest.skip("Dask's connections hang under Wine")


def numbers(**options):
    return reportgen.build(DOCUMENT, cases(), cache=False, **options).model_dump(exclude={"provenance"})


@pytest.fixture(scope="module")
def serial_results():
    return numbers(jobs=1)


@pytest.fixture(scope="module")
def cluster():
    skip_under_wine()
    with LocalCluster(n_workers=2, **CLUSTER) as started:
        yield started


@pytest.fixture
def cluster_of_threads():
    """Its worker need not import scikit-learn again, and work still reaches it pickled."""
    skip_under_wine()
    any_port = {"dashboard_address": "127.0.0.1:0"}  # the other cluster may hold the usual one
    with LocalCluster(n_workers=1, processes=False, protocol="tcp://", scheduler_kwargs=any_port, **CLUSTER) as started:
        yield started


def test_quick_work_starts_no_workers(monkeypatch):
    monkeypatch.setattr(workers, "_map_in_parallel", None)
    with workers.working():
        assert workers.spread(abs, range(-3, 0)) == [3, 2, 1]


def test_a_task_in_a_thread_shares_its_own_tasks_with_an_idle_thread(monkeypatch):
    monkeypatch.setattr(workers, "local_cores", lambda jobs: jobs)
    rows, both_running = workers.ROWS_WORTH_THREADS, threading.Barrier(2, timeout=20)

    def meeting(name):
        both_running.wait()
        return name

    def long_task():
        return workers.in_threads([lambda: meeting("first"), lambda: meeting("second")], rows)

    with workers.working(jobs=2):
        assert workers.in_threads([long_task, list], rows) == [["first", "second"], []]
        # With no thread idle, each task does its own.
        busy = [lambda: workers.in_threads([int, str], rows)] * 6
        assert workers.in_threads(busy, rows) == [[0, ""]] * 6


@pytest.mark.parametrize("outcome_type", ["continuous", "multiclass"])
def test_evaluations_in_threads_give_the_same_pack(outcome_type, monkeypatch):
    document = outcome_spec(outcome_type, report={"field": "clinical"})
    document.pop("evaluations", None)
    alone = reportgen.build(document, outcome_cases(outcome_type), jobs=1)
    monkeypatch.setattr(workers, "ROWS_WORTH_THREADS", 0)
    monkeypatch.setattr(workers, "local_cores", lambda jobs: jobs)
    with workers.working(jobs=2):
        assert threading.get_ident() not in workers.in_threads([threading.get_ident] * 2, rows=1)
    together = reportgen.build(document, outcome_cases(outcome_type), jobs=3)
    assert "evaluations.profile.features" in together.table_map
    assert together.model_dump(exclude={"provenance"}) == alone.model_dump(exclude={"provenance"})


def test_local_workers(serial_results, monkeypatch):
    monkeypatch.setattr(workers, "_worth_parallelising", lambda seconds, jobs: jobs != 1)
    monkeypatch.setattr(workers, "_cores", lambda jobs: 2)
    with workers.working(jobs=2):
        assert os.getpid() not in workers.spread(lambda _: os.getpid(), range(4))
    assert numbers(jobs=2) == serial_results


def test_a_cluster(serial_results, cluster):
    assert numbers(scheduler=cluster.scheduler_address) == serial_results
    assert all(worker.metrics for worker in cluster.scheduler.workers.values())
    assert cluster.scheduler.n_tasks > 0


def test_imputations_centres_weak_spots_and_robustness_on_a_cluster(cluster_of_threads, monkeypatch):
    evaluations = {"centres": {"by": "centre"}, "weak_spots": {}, "robustness": {"noise": []}}
    models = {"m": {"kind": "glm", "features": ["age", "bmi"]}}
    document = spec({"impute": 2}, models, split=BY_COLUMN, evaluations=evaluations)
    data = cohort(800).assign(centre=lambda data: data.id % 3 > 0)
    alone = reportgen.build(document, data, jobs=1, cache=False)
    sent, send = [], workers._map_in_parallel
    monkeypatch.setattr(workers, "_map_in_parallel", lambda *job: sent.append(job[0].__qualname__) or send(*job))
    together = reportgen.build(document, data, scheduler=cluster_of_threads.scheduler_address, cache=False)
    assert together.model_dump(exclude={"provenance"}) == alone.model_dump(exclude={"provenance"})
    assert {name.partition(".")[0] for name in sent} >= {"ChainedEquations", "leave_each_out", "Search", "Robustness"}


def test_work_that_cannot_be_pickled_fails_or_stays_here(cluster_of_threads):
    lock = threading.Lock()
    with workers.working(scheduler=cluster_of_threads.scheduler_address):
        with pytest.raises(TypeError, match="cannot pickle"):
            workers.spread(lambda _: lock.locked(), range(2))
        with workers.only_here():
            assert workers.spread(lambda _: lock.locked(), range(2)) == [False, False]


def test_long_work_shows_a_bar_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(workers, "SECONDS_BETWEEN_REPORTS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with console.progress("study") as progress, workers.reporting(progress):
        workers.spread(abs, range(4), "Imputing")
    filled = "[━-]" if sys.platform == "win32" else "━"  # Rich draws hyphens on the older Windows console
    assert re.search(f"study: Imputing: 3 of 4 .*{filled}{{18}}", capsys.readouterr().err)


def test_workers_speak_in_the_builds_words(cluster, monkeypatch):
    monkeypatch.setattr(workers, "_worth_parallelising", lambda seconds, jobs: jobs != 1)
    monkeypatch.setattr(workers, "_cores", lambda jobs: 2)
    for place in ({"jobs": 2}, {"scheduler": cluster.scheduler_address}):
        with workers.working(**place), using_vocabulary(FIELDS["clinical"]):
            assert workers.spread(say, ["{cases}", FieldText("credit", "other", "clinical")]) == [
                "patients",
                "clinical",
            ]


def test_a_cluster_that_loses_a_worker(serial_results, cluster):
    killed, done = [], threading.Event()
    with Client(cluster, set_as_default=False) as client:
        processes = client.run(os.getpid)

    def kill_a_busy_worker():
        while not killed and not done.wait(0.002):
            for address, worker in list(cluster.scheduler.workers.items()):
                if worker.processing and not killed:
                    os.kill(processes[address], getattr(signal, "SIGKILL", signal.SIGTERM))
                    killed.append(address)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    try:
        assert numbers(scheduler=cluster.scheduler_address) == serial_results
    finally:
        done.set()
        killer.join()
    assert killed


def test_a_mistake_on_a_worker_is_still_a_mistake(cluster):
    frame = cases(40).assign(y=[1] + [0] * 39)
    with pytest.raises(reportgen.InputError, match="too few to cross-validate"):
        reportgen.build(DOCUMENT, frame, scheduler=cluster.scheduler_address)


def test_a_scheduler_that_does_not_answer(monkeypatch):
    skip_under_wine()
    monkeypatch.setattr(workers, "SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(ReportgenError, match="No Dask scheduler answers"):
            numbers(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.parametrize("kind", ["elastic_net", "tree", "forest"])
def test_fits_in_threads_give_the_same_predictions(kind, monkeypatch):
    monkeypatch.setattr("reportgen.stats.penalised.BLOCK_CELLS", 1000)
    monkeypatch.setattr("reportgen.stats.trees.complexity.BATCH", 1000)
    monkeypatch.setattr("reportgen.models.forest.Forest.block_rows", 200)
    document, frame = outcome_spec("count", {"m": {"kind": kind}}), outcome_cases("count")
    alone = scored_of(document, frame).prediction
    monkeypatch.setattr(workers, "ROWS_WORTH_THREADS", 0)
    monkeypatch.setattr(workers, "local_cores", lambda jobs: jobs)
    with workers.working(jobs=2):
        assert scored_of(document, frame).prediction.tolist() == alone.tolist()
