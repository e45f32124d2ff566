"""Builds one spec, or several in parallel, catching each failure so that the other builds go on."""

import os
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Thread
from typing import TypeVar

from reportgen import workers
from reportgen.cli import console
from reportgen.cli.process import tune_process
from reportgen.deliver.build_status import BuildStatus, BuiltPack, Failure
from reportgen.disclosure import private
from reportgen.errors import InputError, Problem, ReportgenError
from reportgen.render.background import background_process
from reportgen.render.pdf import missing_engine_message

Result = TypeVar("Result")
KILLED = Failure(message="a process was killed, perhaps for want of memory. Fewer --jobs need less.")


@dataclass(frozen=True)
class BuildRequest:
    """The options that the command line applies to every spec."""

    data: str | None = None
    formats: Sequence[str] = ()
    settings: Sequence[str] = ()
    jobs: int | None = None
    scheduler: str | None = None
    cache: bool = True
    trust_model_code: bool = False
    previous: dict[Path, Path] = field(default_factory=dict)  # The previous pack of each spec that has one.
    predictions: Path | None = None


def attempt(job: Callable[[], Result]) -> Result | Failure:
    """Return what the job returns, or a `Failure` that describes what it raised."""
    try:
        return job()
    except InputError as error:
        return Failure(error.problems)
    except ReportgenError as error:
        return Failure(message=error.marked)
    except OSError as error:  # without an errno it is a library's own, and may quote the data
        return Failure(message=str(error) if error.errno else private(error))
    except MemoryError as error:
        return Failure(message=str(error) or "out of memory")
    except BrokenExecutor:
        return KILLED
    except Exception:
        return Failure(message="this is a fault in reportgen.", traceback=traceback.format_exc())


def build_one(spec: Path, folder: Path, request: BuildRequest, alone: bool = True) -> BuildStatus:
    """Build one spec's pack, and return how that ended. A build that runs `alone` may show a spinner."""

    def job() -> BuiltPack:
        # The command has already started the second process, unless it was given several specs.
        with (
            background_process(request.jobs, request.formats or None),
            console.progress(spec.stem, spinner=alone) as progress,
        ):
            progress("Reading the spec and the data")
            from reportgen.api.job import build_pack, plan_job

            with workers.working(request.jobs, request.scheduler, request.cache):
                options = request.formats, request.settings, request.trust_model_code
                plan = plan_job(spec, request.data, *options, request.previous.get(spec), folder)
                return build_pack(plan, folder, progress, request.predictions)

    result = attempt(job)
    if isinstance(result, Failure):
        return BuildStatus(spec, folder, failure=result)
    if result.no_pdf and result.pdf_required:
        return BuildStatus(spec, folder, result, Failure(message=missing_engine_message(result.results.style)))
    return BuildStatus(spec, folder, result)


def build_all(specs: Sequence[Path], parent: Path, request: BuildRequest) -> Iterator[BuildStatus]:
    """Build each spec into a folder of its name under `parent`, in parallel if there are cores for it."""
    from joblib import cpu_count

    by_name: dict[str, Path] = {}
    for spec in specs:
        if spec.stem.casefold() in by_name:
            clash = Problem(
                "SPEC", f"an earlier spec is also called {spec.stem}, and their packs would share a folder."
            )
            yield BuildStatus(spec, parent / spec.stem, failure=Failure((clash,)))
        by_name.setdefault(spec.stem.casefold(), spec)
    cores = min(request.jobs or cpu_count(), cpu_count())
    if (processes := min(cores, len(by_name))) == 1:
        yield from (build_one(spec, parent / spec.stem, request) for spec in by_name.values())
    else:
        yield from _in_processes([*by_name.values()], parent, replace(request, jobs=cores // processes), processes)


def _start_worker() -> None:
    """Set up a worker process, and make it end with the command.

    Otherwise it would take the next spec after Ctrl-C, and wait for ever after the command was killed.
    """
    from multiprocessing import parent_process

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    tune_process()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=exit_with_parent, daemon=True).start()


def _in_processes(specs: list[Path], parent: Path, request: BuildRequest, processes: int) -> Iterator[BuildStatus]:
    """Yield each spec's status in order, building them in a pool of processes."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(processes, get_context("spawn"), _start_worker)
    try:
        futures = [pool.submit(build_one, spec, parent / spec.stem, request, alone=False) for spec in specs]
        for spec, future in zip(specs, futures, strict=True):
            try:
                yield future.result()
            except BrokenExecutor:  # one process that dies takes the pool with it, so each gets a try by itself
                if len(specs) > 1:
                    yield from _in_processes([spec], parent, request, 1)
                else:
                    yield BuildStatus(spec, parent / spec.stem, failure=KILLED)
    finally:
        pool.shutdown(cancel_futures=True)
