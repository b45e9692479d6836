"""Working through tasks on several threads, with few of them in memory at a time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def on_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int
) -> Iterator[Result]:
    """The results in the order in which they are ready."""
    if threads == 1:  # The main thread is the one that sees Ctrl-C.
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
