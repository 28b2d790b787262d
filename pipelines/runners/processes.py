"""The local runner's worker processes. Nothing here imports Beam, so they can start before it."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sluport.engines.tagging.subprocess import ONE_THREAD, RUN_MODULE

_spare: list["subprocess.Popen[bytes]"] = []


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [*RUN_MODULE, "sluport.pipelines.runners.local_worker"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        # The workers fill the cores already.
        env=ONE_THREAD | os.environ,
    )


def worker_for(address: str, worker_id: str) -> "subprocess.Popen[bytes]":
    """A process that serves the runner at `address`, until its standard input is closed."""
    try:
        process = _spare.pop()
    except IndexError:
        process = _start()
    assert process.stdin is not None
    # The runner notices a worker that has died, and says so.
    with suppress(BrokenPipeError):
        process.stdin.write(f"{address} {worker_id}\n".encode())
    return process


@contextmanager
def head_start(workers: int) -> Iterator[None]:
    """Has workers import Beam while the launcher plans. A single one would be the launcher."""
    started = [_start() for _ in range(workers if workers > 1 else 0)]
    _spare.extend(started)
    try:
        yield
    finally:
        for process in filter(_spare.__contains__, started):
            _spare.remove(process)
            process.kill()
            process.communicate()
