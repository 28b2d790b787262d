"""A folder that one holder at a time may work in, on a disk or in an object store."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sluport.schemas.errors import UserError
from sluport.schemas.progress import tell
from sluport.schemas.storage import files

# A holder that has not renewed its lease for this long is taken for dead.
LEASE_SECONDS = 60.0
_RELEASED = b"released"
_WAITING = "waiting for another run to finish this"


@contextmanager
def locked(folder: str) -> Iterator[Callable[[], None]]:
    """Waits for the lock. It gives a function that raises if the lock has since been lost."""
    with (_on_disk if files.is_local(folder) else _in_store)(folder) as check:
        yield check


@contextmanager
def _on_disk(folder: str) -> Iterator[Callable[[], None]]:
    """The system frees it as soon as its holder dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(files.join(files.absolute(folder), ".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        tell(_WAITING)
        lock.acquire()
    try:
        yield lambda: None
    finally:
        lock.release()


def _newest(leases: str) -> int:
    return max(map(int, filter(str.isdecimal, files.names(leases))), default=0)


def _take(leases: str) -> int:
    """Leases are numbered objects, and a store lets only one writer create each.

    A dead holder shows by a lease that stays the same, so no two clocks need agree.
    """
    seen, since, mark = None, time.monotonic(), secrets.token_hex(8).encode()
    while True:
        number = _newest(leases)
        state = files.read_bytes(f"{leases}/{number}") if number else _RELEASED
        if (number, state) != seen:
            seen, since = (number, state), time.monotonic()
        if state == _RELEASED or time.monotonic() - since > LEASE_SECONDS:
            filesystem, inner = files.locate(f"{leases}/{number + 1}")
            try:
                filesystem.pipe_file(inner, mark, mode="create")
            except OSError:
                # Stores report a lost race in several ways.
                if not filesystem.exists(inner):
                    raise
            # Some stores ignore the condition. There the last to write has it.
            time.sleep(LEASE_SECONDS / 60)
            if filesystem.cat_file(inner) == mark:
                return number + 1
        tell(_WAITING)
        time.sleep(LEASE_SECONDS / 30)


@contextmanager
def _in_store(folder: str) -> Iterator[Callable[[], None]]:
    leases = files.join(folder, ".leases")
    number, over = _take(leases), threading.Event()

    def renew() -> None:
        while not over.wait(LEASE_SECONDS / 6):
            # If the store stays away, the lease lapses, and `check` says so.
            with suppress(Exception):
                files.write_bytes(f"{leases}/{number}", secrets.token_hex(8).encode())

    def check() -> None:
        if files.exists(f"{leases}/{number + 1}"):
            raise UserError("another run has taken over this folder", "run again", folder)

    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield check
    finally:
        over.set()
        renewer.join()
        files.write_bytes(f"{leases}/{number}", _RELEASED)
