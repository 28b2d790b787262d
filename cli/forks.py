"""Sharing a long input among copies of this process, which have its models loaded already."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from sluport.schemas.cores import cores
from sluport.schemas.errors import RunError

Item = TypeVar("Item")
Result = TypeVar("Result")
# By then the caches are warm, and the input is likely to go on.
_ALONE = 4_000
# A batch is read at once, and has a few thousand lines: smaller parts would be tagged more slowly.
_LEAST_PART, _MOST_PROCESSES = 200, 4
_work: Callable[[Sequence[Any]], list[Any]]


def in_forks(
    work: Callable[[Sequence[Item]], list[Result]], batches: Iterable[Sequence[Item]]
) -> Iterator[list[Result]]:
    """What `work` makes of each batch. It must make of a batch what it makes of its parts."""
    # A process that has torch uses every core already, and its threads do not survive a fork.
    processes = 1 if "torch" in sys.modules else min(cores(), _MOST_PROCESSES)
    pool, done = None, 0
    with ExitStack() as stack:
        for batch in batches:
            parts = min(processes, len(batch) // _LEAST_PART)
            if parts < 2 or done < _ALONE:
                yield work(batch)
            else:
                pool = pool or stack.enter_context(_pool(work, processes))
                yield _shared(pool, batch, parts)
            done += len(batch)


def _pool(work: Callable[[Sequence[Any]], list[Any]], processes: int) -> Any:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    return ProcessPoolExecutor(processes, get_context("fork"), _begin, (work,))


def _shared(pool: Any, batch: Sequence[Any], parts: int) -> list[Any]:
    from concurrent.futures import BrokenExecutor

    size = -(-len(batch) // parts)
    try:
        results = pool.map(_do, (batch[at : at + size] for at in range(0, len(batch), size)))
        return [result for part in results for result in part]
    except BrokenExecutor:
        raise RunError("a worker process was killed, perhaps for want of memory") from None


def _begin(work: Callable[[Sequence[Any]], list[Any]]) -> None:
    global _work
    _work = work
    # The command itself takes these, and then ends its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(part: Sequence[Any]) -> list[Any]:
    return _work(part)
