"""Runs work in this process, on the local cores, or on a Dask cluster. The numbers are the same on each."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any, TypeVar

from reportgen.errors import ReportgenError, input_error, needing_extra, quote
from reportgen.wording import Vocabulary, using_vocabulary, vocabulary
from reportgen.workers import sharing

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str], None]

# The least remaining work, in seconds, that justifies starting local workers, and using ones already running.
SECONDS_WORTH_STARTING, SECONDS_WORTH_SENDING = 4.0, 0.4
BATCHES_PER_WORKER = 4
SECONDS_PER_SHARED_BATCH = 0.05
MODULES_IN_A_LIBRARY = 50  # An item that imports this many modules says little of how long the others will take.
# With fewer rows, more time goes in Python than in NumPy, and threads would only wait for each other.
ROWS_WORTH_THREADS = 100_000
MOST_THREADS = 4  # Each holds temporary arrays of its own.
SECONDS_BETWEEN_REPORTS = 2
SECONDS_TO_CONNECT = 10


class CountedStep(str):
    """A progress message that also tells how much of the work is done, from which a terminal draws a bar.

    >>> step = CountedStep.of("Imputing", 5, 20)
    >>> step, step.share
    ('Imputing: 5 of 20', 0.25)
    """

    share: float

    @classmethod
    def of(cls, doing: str, done: int, total: int) -> "CountedStep":
        step = cls(f"{doing}: {done:,} of {total:,}")
        step.share = done / total
        return step


@dataclass(frozen=True)
class WorkSettings:
    """Where a build's work runs. A worker has the defaults, so it starts no workers of its own."""

    jobs: int | None = 1
    cluster: Any = None  # a Dask client
    threads: ThreadPoolExecutor | None = None  # the pool that the calling thread belongs to
    cache: bool = False
    progress: Progress = lambda step: None


_settings = ContextVar("workplace", default=WorkSettings())  # noqa: B039  (it is frozen)
_running_pools: set[int] = set()  # the sizes of the local pools that joblib keeps alive


def work_settings() -> WorkSettings:
    """Return the settings of the build that is running."""
    return _settings.get()


@contextmanager
def _using_settings(**changes: Any) -> Iterator[None]:
    token = _settings.set(replace(work_settings(), **changes))
    try:
        yield
    finally:
        _settings.reset(token)


@contextmanager
def working(jobs: int | None = None, scheduler: str | None = None, cache: bool = True) -> Iterator[None]:
    """Set where the work within the block runs, and whether it uses the cache.

    `jobs` is the most local cores to use, and `scheduler` is the address of a Dask cluster.
    """
    with ExitStack() as stack:
        cluster = stack.enter_context(_connect(scheduler)) if scheduler else None
        stack.enter_context(_one_blas_thread())
        stack.enter_context(_using_settings(jobs=jobs, cluster=cluster, cache=cache))
        yield


@contextmanager
def reporting(progress: Progress) -> Iterator[None]:
    """Send the progress messages of the work within the block to this function."""
    with _using_settings(progress=progress):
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


def _one_blas_thread() -> Any:
    """Limit BLAS to one thread. It adds in an order that depends on its threads, which changes the last digits."""
    import numpy  # noqa: F401  (only a loaded BLAS can be limited)

    return _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Find the loaded libraries' thread pools. That is slow, and only importing more `modules` loads another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def only_here(needed: bool = True) -> AbstractContextManager[None]:
    """Keep the work within the block in this process, as a model that may not survive pickling needs."""
    return _using_settings(jobs=1, cluster=None) if needed else nullcontext()


def spread(task: Callable[[Item], Result], items: Iterable[Item], doing: str = "") -> list[Result]:
    """Apply a task to each item, in parallel if that saves time.

    The work starts in this process, and other processes join in once the rest looks long enough to repay that.
    With a Dask cluster it goes there at once. Outside a build, and inside a worker, it all runs in this process.

    Args:
        task: A function of one item. It and its results must survive cloudpickle, and any randomness must come from
            the item alone, so that the results do not depend on the number of workers.
        items: The task's arguments.
        doing: The name of the work in progress messages. Without it there are none.

    Returns:
        The results, in the order of the items. An exception in the task is raised here.

    >>> spread(lambda seed: seed**2, range(4), doing="Squaring")
    [0, 1, 4, 9]
    """
    items = list(items)
    return list(with_progress(_map_in_order(task, items, work_settings()), doing, len(items)))


def with_progress(items: Iterable[Item], doing: str, total: int) -> Iterator[Item]:
    """Pass the items on, and every few seconds report how many of the `total` have come, unless `doing` is empty."""
    reported = time.perf_counter()
    for count, item in enumerate(items, start=1):
        if doing and count < total and time.perf_counter() - reported > SECONDS_BETWEEN_REPORTS:
            work_settings().progress(CountedStep.of(doing, count, total))
            reported = time.perf_counter()
        yield item


def spread_arrays(task: Callable[[Item], Result], items: Iterable[Item], rows: int, doing: str = "") -> list[Result]:
    """Do what `spread` does for array arithmetic on this many rows, but in threads if they would be slow to copy."""
    if rows < ROWS_WORTH_THREADS or work_settings().cluster:
        return spread(task, items, doing)
    return in_threads([partial(task, item) for item in items], rows, doing)


def threads_for(rows: int) -> int:
    """Return how many threads may share the work on this many rows."""
    return min(local_cores(work_settings().jobs), MOST_THREADS) if rows >= ROWS_WORTH_THREADS else 1


def in_threads(tasks: Sequence[Callable[[], Result]], rows: int, doing: str = "") -> list[Result]:
    """Call each task and return the results in order. Tasks on many `rows` share the cores, in this process.

    It suits array arithmetic on data that would be slow to copy to a worker. A task must not change what another reads.
    Called within such a task, it gives work to the threads that have none left.

    >>> in_threads([lambda: "first", lambda: "second"], rows=1_000_000)
    ['first', 'second']
    """
    if (own_pool := work_settings().threads) and rows >= ROWS_WORTH_THREADS:
        return _with_idle_threads(own_pool, tasks, doing)
    if (threads := threads_for(rows)) < 2 or len(tasks) < 2:
        return list(with_progress((task() for task in tasks), doing, len(tasks)))
    with ThreadPoolExecutor(threads) as pool:
        with _using_settings(jobs=1, threads=pool):
            contexts = [copy_context() for _ in tasks]  # so that each task has the build's vocabulary
        results = pool.map(lambda context, task: context.run(task), contexts, tasks)
        return list(with_progress(results, doing, len(tasks)))


def _with_idle_threads(pool: ThreadPoolExecutor, tasks: Sequence[Callable[[], Result]], doing: str) -> list[Result]:
    """Offer the tasks to the pool, and call those that no other thread has begun. So it never waits for a queue."""
    futures = [pool.submit(copy_context().run, task) for task in tasks]
    offered = with_progress(zip(futures, tasks, strict=True), doing, len(tasks))
    own = {future: task() for future, task in offered if future.cancel()}
    return [own[future] if future in own else future.result() for future in futures]


def _map_in_order(task: Callable[[Item], Result], items: list[Item], settings: WorkSettings) -> Iterator[Result]:
    """Yield each item's result, timing the items, and getting help with the rest once that would save time."""
    quickest, may_share = 0.0, settings.jobs != 1
    for done, item in enumerate(items):
        left = len(items) - done
        # The first item may have paid for what the others reuse, so by itself it starts workers only if very slow.
        sure = done > 1 or quickest > SECONDS_WORTH_STARTING / 2
        if left > 1 and may_share and _suits_second_process(quickest * left, settings.jobs):
            if results := _map_with_second_process(task, items[done:], quickest):
                yield from results
                return
            may_share = False
        if left > 1 and (settings.cluster or _worth_parallelising(quickest * left if sure else 0, settings.jobs)):
            yield from _map_in_parallel(task, items[done:], settings)
            return
        start, modules = time.perf_counter(), len(sys.modules)
        yield task(item)
        seconds = time.perf_counter() - start
        if len(sys.modules) - modules < MODULES_IN_A_LIBRARY or seconds > SECONDS_WORTH_STARTING / 2:
            quickest = min(quickest or seconds, seconds)


def _suits_second_process(seconds: float, jobs: int | None) -> bool:
    """Return whether this much work is best shared with the second process. Workers are better on more cores."""
    if not sharing.worth_sharing(seconds):
        return False
    return local_cores(jobs) == 2 or not _worth_parallelising(seconds, jobs)


def _map_with_second_process(
    task: Callable[[Item], Result], items: list[Item], seconds_each: float
) -> Iterator[Result] | None:
    """Return each item's result in order, computed here and in the second process, or None if they cannot be sent."""
    size, seconds = math.ceil(SECONDS_PER_SHARED_BATCH / seconds_each), seconds_each * len(items)
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    if not sharing.send_calls([partial(_run_batch, task, batch, vocabulary()) for batch in batches], seconds):
        return None
    # OpenMP's threads wait for each other, and so for the core that the second process has.
    threads = {"openmp": max(local_cores(work_settings().jobs) - 1, 1)}

    def run_here(batch: list[Item]) -> list[Result]:
        with (
            only_here(seconds > SECONDS_WORTH_STARTING),
            _thread_pools(len(sys.modules)).limit(limits=threads),
        ):
            return [task(item) for item in batch]

    return chain.from_iterable(sharing.share([partial(run_here, batch) for batch in batches], size * seconds_each))


def _worth_parallelising(seconds: float, jobs: int | None) -> bool:
    """Return whether this much work repays sending it to local workers, and starting them if need be."""
    if jobs == 1 or seconds < (SECONDS_WORTH_SENDING if _running_pools else SECONDS_WORTH_STARTING):
        return False
    cores = _cores(jobs)
    return cores > 1 and (cores in _running_pools or seconds > SECONDS_WORTH_STARTING)


def local_cores(jobs: int | None) -> int:
    """Return how many cores this process may use, up to `jobs`. Unlike joblib's count, it needs no slow import."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(jobs or cores, cores)


def _cores(jobs: int | None) -> int:
    from joblib import cpu_count

    return int(min(jobs or cpu_count(), cpu_count()))


def _run_batch(task: Callable[[Item], Result], items: Sequence[Item], words: Vocabulary) -> list[Result]:
    """Apply the task to some items inside a worker, with the same threads and vocabulary as the build."""
    with _one_blas_thread(), using_vocabulary(words):
        return [task(item) for item in items]


def _run_batch_in_joblib(task: Callable[[Item], Result], items: Sequence[Item], words: Vocabulary) -> list[Result]:
    from joblib import parallel_config

    # On Dask, joblib would give scikit-learn every thread, and a forest adds its trees in the order that they finish.
    with parallel_config("sequential"):
        return _run_batch(task, items, words)


def _map_in_parallel(task: Callable[[Item], Result], items: list[Item], settings: WorkSettings) -> Iterator[Result]:
    """Yield each item's result in order, computed in batches on the cluster or the local workers."""
    from joblib import Parallel, delayed, parallel_config

    workers = max(sum(settings.cluster.nthreads().values()), 2) if settings.cluster else _cores(settings.jobs)
    size = math.ceil(len(items) / (BATCHES_PER_WORKER * workers))
    # The calls take no arguments: joblib would scatter large ones to Dask's workers, and lose them with a worker.
    words, starts = vocabulary(), range(0, len(items), size)
    calls = (delayed(partial(_run_batch_in_joblib, task, items[start : start + size], words))() for start in starts)
    if settings.cluster:
        import cloudpickle

        cloudpickle.dumps((task, items))  # joblib would lose this error on its way to Dask, and wait for ever
    else:
        _running_pools.add(workers)
    # Large arrays are copied, since joblib would otherwise share them read-only through files.
    with (
        parallel_config("dask", client=settings.cluster)
        if settings.cluster
        else parallel_config("loky", max_nbytes=None)
    ):
        for results in Parallel(workers, batch_size=1, return_as="generator")(calls):
            yield from results
