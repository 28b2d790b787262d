"""Work in a process of its own, for code that would hold the interpreter's lock.

multiprocessing either forks, which is unsafe beside a Beam worker's threads, or runs the user's
script again. Its children also outlive a parent that is killed.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import TypeVar

T = TypeVar("T")
# -P: a file in the user's working folder must not stand in for a library.
RUN_MODULE = (sys.executable, "-P", "-m")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@contextmanager
def aside(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Starts `work`, and gives a function that waits for its result. Leaving ends the work."""
    with (
        TemporaryDirectory(prefix="sluport-") as scratch,
        subprocess.Popen(
            [*RUN_MODULE, __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Small products that are shared between threads would be rounded otherwise.
            env=os.environ
            | ONE_THREAD
            | {"TMPDIR": scratch, "PYTHONPATH": os.pathsep.join(sys.path)},
            # The parent answers Ctrl-C for both.
            process_group=0,
        ) as child,
    ):

        def result() -> T:
            assert child.stdout is not None
            try:
                outcome: T | Exception = pickle.load(child.stdout)
            except (EOFError, pickle.UnpicklingError):
                cause = f"training ended with status {child.wait()}; memory may have run out"
                raise OSError(cause) from None
            if isinstance(outcome, Exception):
                raise outcome
            return outcome

        try:
            assert child.stdin is not None
            # As bytes, so that they are taken before the imports that unpickling brings.
            with suppress(BrokenPipeError):
                pickle.dump(pickle.dumps(work), child.stdin)
                child.stdin.flush()
            yield result
        finally:
            child.kill()


def end_with_parent() -> None:
    """The parent holds this process's standard input open for as long as it lives."""

    def watch() -> None:
        sys.stdin.read()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _serve() -> None:
    work = pickle.load(sys.stdin.buffer)
    end_with_parent()
    try:
        outcome = pickle.loads(work)()
    except Exception as error:
        outcome = error
    with suppress(BrokenPipeError):
        pickle.dump(outcome, sys.stdout.buffer)
        sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
