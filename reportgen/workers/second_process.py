"""Runs a second process beside a build, which takes calls one after another: drawing, layout, or a share of the fits.

The process only saves time: whenever it is absent or fails, the caller does the same work itself. This module imports
no large library, so that the process can start before the build has imported pandas.
"""

import io
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar

Result = TypeVar("Result")

# A subprocess, unlike multiprocessing, does not run the user's script again. -P keeps the current folder off its path.
ARGUMENTS = ("-P", "-m", "reportgen.workers.second_process_main")
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
SECONDS_TO_ANSWER = 10.0


class _Process:
    """The second process, and the calls that have been sent to it."""

    def __init__(self, modules: Sequence[str], temporary_folder: str) -> None:
        python, variables = sys.executable, {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        if sys.platform == "win32" and sys.prefix != sys.base_prefix:
            # A virtual environment's python.exe only launches the real one, which could outlive it and hold the pipes
            # open. So the real one is started, and told of the environment in the way that multiprocessing tells it.
            python, variables["__PYVENV_LAUNCHER__"] = sys._base_executable, sys.executable
        self._popen = subprocess.Popen(
            [python, *ARGUMENTS, *modules],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD | variables | {"TMPDIR": temporary_folder},
        )
        # A thread writes the requests, since a full pipe blocks until the process is ready to read.
        self._thread = ThreadPoolExecutor(1)
        self.closed = False
        self.modules = set(modules)  # The modules that it has been told to import.
        self.early: dict[bytes, Future[Any]] = {}  # The answers that the build has yet to ask for, by request.
        self.awaited: list[Future[Any]] = []

    def send(self, request: bytes) -> Future[Any]:
        return self._thread.submit(self._exchange, request)

    def _exchange(self, request: bytes) -> Any:
        assert self._popen.stdin and self._popen.stdout
        self._popen.stdin.write(request)
        self._popen.stdin.flush()
        return pickle.load(self._popen.stdout)

    def close(self) -> None:
        self.closed = True
        self._popen.kill()
        self._thread.shutdown(wait=False, cancel_futures=True)
        with suppress(OSError), self._popen:  # closes the pipes and waits
            pass


_process: ContextVar[_Process | None] = ContextVar("second_process", default=None)


def _running() -> _Process | None:
    process = _process.get()
    return process if process and not process.closed else None


@contextmanager
def running(modules: Sequence[str]) -> Iterator[None]:
    """Surround a block with the second process, if it can be started. It first imports these modules."""
    with ExitStack() as stack:
        # An application that embeds Python would be started in its place.
        if Path(sys.executable or "").name.lower().startswith("python"):
            with suppress(OSError):
                # The process is killed, so it cannot itself remove the font files that WeasyPrint writes.
                process = _Process(modules, stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
                stack.callback(process.close)
                stack.callback(_process.reset, _process.set(process))
        yield


def is_free() -> bool:
    """Return whether there is a second process, and it has answered every call that was submitted."""
    if not (process := _running()):
        return False
    process.awaited = [answer for answer in process.awaited if not answer.done()]
    return not process.awaited


def not_yet_imported(modules: Sequence[str]) -> list[str]:
    """Return those of the modules that the second process has not been told to import."""
    process = _running()
    return [module for module in modules if not (process and module in process.modules)]


def preload(modules: Sequence[str]) -> None:
    """Have the second process, if there is one, import these modules now."""
    if (process := _running()) and (missing := not_yet_imported(modules)):
        process.modules.update(missing)
        send(partial(import_if_possible, missing))


def import_if_possible(modules: Sequence[str]) -> bool:
    """Import each module that this computer can import, and return whether that was all of them."""
    failures = 0
    for module in modules:
        try:
            # WeasyPrint prints its own, longer advice before it fails.
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                __import__(module)
        except (ImportError, OSError):
            failures += 1
    return not failures


def request_for(call: Callable[[], object]) -> bytes:
    """Pickle a call so that equal calls give equal bytes. By default they would also show which parts are shared."""
    pickler = pickle.Pickler(request := io.BytesIO())
    pickler.fast = True
    pickler.dump(call)
    return request.getvalue()


def send(call: Callable[[], object]) -> None:
    """Have the second process, if there is one, make a call whose result nobody needs."""
    if process := _running():
        process.send(request_for(call))


def start_early(call: Callable[[], object]) -> None:
    """Have the second process, if there is one, make a call that is likely to be submitted later.

    `submit` then takes over its answer, but only for the same function with the same arguments.
    """
    if (process := _running()) and (request := request_for(call)) not in process.early:
        process.early[request] = process.send(request)


class Pending(Generic[Result]):
    """A call that has been submitted. This process makes it if the second process does not."""

    def __init__(self, call: Callable[[], Result], answer: Future[Result] | None) -> None:
        self._call, self._answer = call, answer
        self._made_here: Future[Result] | None = None

    @property
    def waiting(self) -> bool:
        """True while the second process has the call, and has not answered it."""
        return self._answer is not None and not self._answer.done()

    def take_back(self) -> bool:
        """Withdraw the call unless the second process has begun it. Return whether it is left to this process."""
        return self._answer is None or self._answer.cancel()

    def make_here(self) -> bool:
        """Make the call in this process, keep its result or its error for `result`, and return whether it succeeded."""
        self._made_here = Future()
        try:
            self._made_here.set_result(self._call())
        except Exception as error:
            self._made_here.set_exception(error)
        return self._made_here.exception() is None

    def result(self, seconds: float | None = None) -> Result:
        """Return the call's result. A second process that fails, or takes over `seconds` more, is ended."""
        if self._made_here:
            return self._made_here.result()
        if self._answer is not None and not self._answer.cancelled():
            with suppress(Exception):
                return self._answer.result(SECONDS_TO_ANSWER if seconds is None else seconds)
            if process := _running():
                process.close()
        return self._call()  # if the fault lies in the call, it is now raised here


def submit(call: Callable[[], Result], instead: Callable[[], Result] | None = None) -> Pending[Result]:
    """Start a call, which must be picklable, in the second process.

    `instead` is what this process calls if it must do the work itself. By default that is the same call.
    """
    if not (process := _running()):
        return Pending(instead or call, None)
    request = request_for(call)
    answer = process.early.get(request)
    if answer is None or answer.cancelled():
        answer = process.send(request)
    process.awaited.append(answer)
    return Pending(instead or call, answer)
