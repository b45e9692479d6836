"""Working through tasks on several threads, with few of them in memory at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from adnn.base.errors import InputError
from adnn.compiler.tracing.call_lock import ONE_CALL_AT_A_TIME

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(threads: Any) -> int:
    """What a user gave as `threads`; None stands for all the cores that this process may use."""
    if threads is None:
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return len(allowed) or os.cpu_count() or 1
    if not isinstance(threads, int | np.integer) or threads < 1:
        raise InputError(f"threads: should be a whole number of 1 or more, not {threads!r}")
    return int(threads)


def with_spare_threads(
    tasks: Iterable[Task], at_once: int, threads: int
) -> Iterator[tuple[Task, int]]:
    """Each task with its share of the threads, which is more than one if few run `at_once`."""
    tasks = iter(tasks)
    while together := list(islice(tasks, at_once)):
        for number, task in enumerate(together):
            yield task, (threads + number) // len(together)  # 8 threads for 3 tasks: 2, 3 and 3


def on_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """The results in the order in which they are ready."""
    tasks = iter(tasks)
    first = list(islice(tasks, min(2, threads)))
    tasks = chain(first, tasks)
    # A lone task, or a lone thread's work, stays on this thread, which is the one that sees Ctrl-C.
    # So does work that a model's plain method has started: other threads would wait for its end.
    if len(first) < 2 or ONE_CALL_AT_A_TIME.is_held_here:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(threads)
    pending: set[Future[Result]] = set()
    try:
        for task in tasks:
            pending.add(pool.submit(work, task))
            if len(pending) >= 2 * threads:
                done, pending = wait(pending, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        yield from (future.result() for future in as_completed(pending))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
