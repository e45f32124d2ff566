"""Where work runs: in this process, on the local cores, or on a Dask cluster. The numbers are the same on each."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from reportgen.errors import ReportgenError, input_error, needing_extra, quote
from reportgen.wording import Vocabulary, using_vocabulary, vocabulary

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str], None]

# Seconds of work that repay starting the local workers, and sending work to those that run already.
WORTH_STARTING, WORTH_SENDING = 4.0, 0.4
BATCHES_PER_WORKER = 4
SECONDS_BETWEEN_REPORTS = 2
SECONDS_TO_CONNECT = 10
RARELY = 1_000_000  # new objects between searches for garbage


@dataclass(frozen=True)
class Workplace:
    """The defaults hold inside a worker, which therefore never starts workers of its own."""

    jobs: int | None = 1
    cluster: Any = None  # a Dask client
    cache: bool = False
    progress: Progress = lambda step: None


_workplace = ContextVar("workplace", default=Workplace())  # noqa: B039  (it is frozen)
_started: set[int] = set()  # the sizes of the local pools that joblib keeps alive


def workplace() -> Workplace:
    return _workplace.get()


@contextmanager
def _changed(**changes: Any) -> Iterator[None]:
    token = _workplace.set(replace(workplace(), **changes))
    try:
        yield
    finally:
        _workplace.reset(token)


@contextmanager
def working(jobs: int | None = None, scheduler: str | None = None, cache: bool = True) -> Iterator[None]:
    """Surrounds a build. `jobs` is the most local cores to use, and `scheduler` the address of a Dask cluster."""
    with ExitStack() as stack:
        cluster = stack.enter_context(_connect(scheduler)) if scheduler else None
        # A build makes many lasting objects and little garbage, so searching for it is lost time.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(RARELY)
        stack.enter_context(_one_thread())
        stack.enter_context(_changed(jobs=jobs, cluster=cluster, cache=cache))
        yield


@contextmanager
def reporting(progress: Progress) -> Iterator[None]:
    with _changed(progress=progress):
        yield


def _connect(scheduler: str) -> Any:
    with needing_extra("dask", "--scheduler"):
        from distributed import Client
    try:
        return Client(scheduler, timeout=SECONDS_TO_CONNECT)  # type: ignore[no-untyped-call]
    except ValueError as error:
        raise input_error(
            "--scheduler", f"found {quote(scheduler)}; allowed: an address, as tcp://host:8786."
        ) from error
    except OSError as error:
        raise ReportgenError(f"No Dask scheduler answers at {scheduler}.") from error


def _one_thread() -> Any:
    """BLAS adds in an order that depends on its threads, so more of them would change the last digits."""
    import numpy  # noqa: F401  (only a loaded BLAS can be limited)
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")


def spread(task: Callable[[Item], Result], items: Iterable[Item], doing: str = "") -> list[Result]:
    """`task` of each item, in order. It starts here, and fans out once the rest looks long enough to repay that.

    The task and its results must survive cloudpickle, and its randomness must come from the item alone.
    `doing` names the work in progress messages.
    """
    items, place = list(items), workplace()
    results: list[Result] = []
    reported = time.perf_counter()
    for result in _results(task, items, place):
        results.append(result)
        if doing and len(results) < len(items) and time.perf_counter() - reported > SECONDS_BETWEEN_REPORTS:
            place.progress(f"{doing}: {len(results):,} of {len(items):,}")
            reported = time.perf_counter()
    return results


def _results(task: Callable[[Item], Result], items: list[Item], place: Workplace) -> Iterator[Result]:
    quickest = 0.0
    for done, item in enumerate(items):
        left = len(items) - done
        if left > 1 and (place.cluster or _pays(quickest * left, place.jobs)):
            yield from _fanned_out(task, items[done:], place)
            return
        start = time.perf_counter()
        yield task(item)
        # The first may have paid for imports, so only a very slow one is evidence by itself.
        seconds = time.perf_counter() - start
        quickest = min(quickest, seconds) if done > 1 else seconds if done or seconds > WORTH_STARTING / 2 else 0


def _pays(seconds: float, jobs: int | None) -> bool:
    if jobs == 1 or seconds < (WORTH_SENDING if _started else WORTH_STARTING):
        return False
    cores = _cores(jobs)
    return cores > 1 and (cores in _started or seconds > WORTH_STARTING)


def _cores(jobs: int | None) -> int:
    from joblib import cpu_count

    return int(min(jobs or cpu_count(), cpu_count()))


def _batch(task: Callable[[Item], Result], items: Sequence[Item], words: Vocabulary) -> list[Result]:
    from joblib import parallel_config

    # On Dask, joblib would give scikit-learn every thread, and a forest adds its trees in the order that they finish.
    with _one_thread(), parallel_config("sequential"), using_vocabulary(words):
        return [task(item) for item in items]


def _fanned_out(task: Callable[[Item], Result], items: list[Item], place: Workplace) -> Iterator[Result]:
    from joblib import Parallel, delayed, parallel_config

    workers = max(sum(place.cluster.nthreads().values()), 2) if place.cluster else _cores(place.jobs)
    size = -(-len(items) // (BATCHES_PER_WORKER * workers))
    # Without arguments, since joblib would scatter large ones to Dask's workers, and lose them with a worker.
    words, starts = vocabulary(), range(0, len(items), size)
    calls = (delayed(partial(_batch, task, items[start : start + size], words))() for start in starts)
    if not place.cluster:
        _started.add(workers)
    # Large arrays are copied, since joblib would otherwise share them read-only through files.
    with parallel_config("dask", client=place.cluster) if place.cluster else parallel_config("loky", max_nbytes=None):
        for results in Parallel(workers, batch_size=1, return_as="generator")(calls):
            yield from results
