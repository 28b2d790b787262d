"""Several worker processes behind one port, each of which is replaced if it dies."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from tempfile import TemporaryDirectory

from sluport.cli.terminal import tell
from sluport.schemas.errors import RunError, UserError

# prometheus_client reads it when it is imported, so each worker is a new interpreter.
METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_RESTART_SECONDS = 2

# Takes the languages, once the models are loaded.
Ready = Callable[[list[str]], None]
Work = Callable[[Ready], None]


def _end_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _run(work: Work, pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    with suppress(KeyboardInterrupt):
        try:
            work(pipe.send)
        except (UserError, OSError) as error:
            pipe.send(error)


class _Worker:
    def __init__(self, work: Work) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe(duplex=False)
        self.process: BaseProcess = context.Process(target=_run, args=(work, theirs))
        with theirs:
            self.process.start()

    def languages(self) -> list[str]:
        """Waits until it has loaded the models, and raises what stopped it."""
        try:
            said: list[str] | Exception = self._pipe.recv()
        except EOFError:
            raise RunError("a worker died while it loaded the models") from None
        if isinstance(said, Exception):
            raise said
        return said


def supervise(work: Work, count: int, ready: Ready) -> None:
    """Keeps `count` workers at `work` until this process is stopped."""
    from prometheus_client.multiprocess import mark_process_dead

    with TemporaryDirectory(prefix="sluport-") as folder:
        os.environ[METRICS_FOLDER] = folder
        # An unpacked model then goes with the folder, even if its worker was killed.
        os.environ["TMPDIR"] = folder
        workers = [_Worker(work) for _ in range(count)]
        try:
            languages, *_ = (worker.languages() for worker in workers)
            ready(languages)
            while True:
                ended = wait([worker.process.sentinel for worker in workers])
                for at, dead in enumerate(workers):
                    if dead.process.sentinel in ended:
                        dead.process.join()
                        tell(f"replacing a worker that ended with {dead.process.exitcode}")
                        mark_process_dead(dead.process.pid, folder)
                        time.sleep(_RESTART_SECONDS)
                        workers[at] = _Worker(work)
                        try:
                            workers[at].languages()
                        except (UserError, RunError, OSError) as error:
                            tell(f"the new worker failed to start: {error}")
        finally:
            for worker in workers:
                worker.process.terminate()
            for worker in workers:
                worker.process.join()
