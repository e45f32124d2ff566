"""Shares a list of calls between this process and the second one, each of which takes the next when it is ready.

Unlike a pool of workers, the second process is already running, and this process never waits for it to get ready. So
it repays work that takes well under a second.
"""

import io
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from reportgen.workers import second_process
from reportgen.workers.second_process import Pending

Result = TypeVar("Result")

SECONDS_WORTH_SHARING = 0.25
# The second process imports what this one has of these before it takes a call, so that no call is held up by it.
LIBRARIES = ("pandas", "scipy", "sklearn", "statsmodels", "shap")
SECONDS_PER_MODULE = 0.002  # about twice what an import takes
BYTES_PER_SECOND = 15_000_000  # The most data that are worth copying for each second of work.
SPARE_SECONDS = 1.5


def _loaded_modules() -> list[str]:
    return [name for name in list(sys.modules) if name.partition(".")[0] in LIBRARIES and "._" not in name]


def prepare_to_share(modules: Sequence[str]) -> None:
    """Have the second process import the libraries that this one has, and these modules."""
    second_process.preload([*_loaded_modules(), *modules])


def worth_sharing(seconds: float) -> bool:
    """Return whether the second process is free, and this much work would outlast its imports."""
    if seconds < SECONDS_WORTH_SHARING or not second_process.is_free():
        return False
    missing = second_process.not_yet_imported(_loaded_modules())
    return seconds >= SECONDS_WORTH_SHARING + SECONDS_PER_MODULE * len(missing)


class _LimitedBuffer(io.BytesIO):
    """A buffer that refuses to grow past a size, so that large data are never copied in vain."""

    def __init__(self, most_bytes: float) -> None:
        super().__init__()
        self._most_bytes = most_bytes

    def write(self, content: Any) -> int:
        if self.tell() + memoryview(content).nbytes > self._most_bytes:
            raise BufferError
        return super().write(content)


def send_calls(calls: Sequence[Callable[[], object]], seconds: float) -> bool:
    """Give the second process the calls, which take about `seconds` in all. Return False if they cannot be copied."""
    import cloudpickle

    try:
        cloudpickle.dump(calls, content := _LimitedBuffer(BYTES_PER_SECOND * seconds))
    except Exception:  # they are too large, or hold something like a lock
        return False
    prepare_to_share([])
    second_process.send(partial(_hold, content.getvalue()))
    return True


_held: list[Callable[[], Any]] = []  # The second process keeps the calls here, so that their data are sent once.


def _hold(content: bytes) -> None:
    _held[:] = pickle.loads(content)


def _call_held(index: int) -> Any:
    return _held[index]()


def share(calls: Sequence[Callable[[], Result]], seconds_each: float) -> Iterator[Result]:
    """Yield in order the results of the calls that were last sent, or of `calls`, which do the same in this process."""
    submitted = [second_process.submit(partial(_call_held, index), call) for index, call in enumerate(calls)]
    second_process.send(partial(_hold, pickle.dumps([])))  # frees their data
    begun: deque[Pending[Result]] = deque()
    slowest = seconds_each
    try:
        for pending in submitted:
            begun.append(pending)
            if pending.take_back():
                start = time.perf_counter()
                if not pending.make_here():  # its error is raised in its turn, so that it is the same in every build
                    break
                slowest = max(slowest, time.perf_counter() - start)
            while begun and not begun[0].waiting:
                yield begun.popleft().result()
        # A call that takes far longer than any here is made again, since here it can use every core.
        yield from (pending.result(2 * slowest + SPARE_SECONDS) for pending in begun)
    finally:
        for pending in submitted:
            pending.take_back()
