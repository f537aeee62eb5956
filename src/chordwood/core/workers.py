"""Running independent tasks serially, on threads or on the caller's executor."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any

from chordwood.errors import InputError
from chordwood.jit.interrupts import set_cancel_event

type Workers = int | Executor | None


def validate_workers(workers: Any) -> None:
    """Reject an invalid `workers` argument up front, even if the job is too small to use it."""
    if workers is None or isinstance(workers, Executor):
        return
    if isinstance(workers, bool) or not hasattr(workers, "__index__") or not (workers >= 1 or workers == -1):
        raise InputError(
            f"workers must be a positive integer, -1 for all cores, or an Executor, not {workers!r}"
        )


def resolve_thread_count(workers: int | None) -> int:
    """Return the number of threads that a validated `workers` argument allows."""
    return (os.process_cpu_count() or 1) if workers is None or workers == -1 else int(workers)


def run_tasks[Result](
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    workers: Workers,
    on_result: Callable[[int, Result], None],
) -> None:
    """Call `function(*task)` for each task, and `on_result(index, result)` on this thread as each finishes.

    An exception or Ctrl-C cancels pending tasks and interrupts those on local threads. With an executor,
    the function, tasks and results must be picklable.
    """
    if isinstance(workers, Executor):
        _run_on_executor(workers, function, tasks, on_result)
    elif (thread_count := min(resolve_thread_count(workers), len(tasks))) > 1:
        with _open_cancellable_pool(thread_count) as pool:
            _run_on_executor(pool, function, tasks, on_result)
    else:
        for index, task in enumerate(tasks):
            on_result(index, function(*task))


@contextmanager
def _open_cancellable_pool(thread_count: int) -> Iterator[Executor]:
    cancel_event = threading.Event()
    pool = ThreadPoolExecutor(thread_count, "chordwood", set_cancel_event, (cancel_event,))
    try:
        yield pool
    finally:
        cancel_event.set()
        # After Ctrl-C a thread may be compiling, which cannot be interrupted, so do not join it.
        pool.shutdown(wait=False, cancel_futures=True)


def _run_on_executor[Result](
    executor: Executor,
    function: Callable[..., Result],
    tasks: Sequence[tuple[Any, ...]],
    on_result: Callable[[int, Result], None],
) -> None:
    pending_futures = {}
    try:
        for index, task in enumerate(tasks):
            pending_futures[executor.submit(function, *task)] = index
        for future in as_completed(pending_futures):
            on_result(pending_futures.pop(future), future.result())
    finally:
        for future in pending_futures:
            future.cancel()
