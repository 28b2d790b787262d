"""Giving up, from another thread, a recognition whose result is no longer wanted."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_unwanted: ContextVar[Event | None] = ContextVar("unwanted", default=None)


class UnwantedError(Exception):
    pass


@contextmanager
def until(unwanted: Event) -> Iterator[None]:
    token = _unwanted.set(unwanted)
    try:
        stop_if_unwanted()
        yield
    finally:
        _unwanted.reset(token)


def stop_if_unwanted() -> None:
    """A recogniser calls this between its steps."""
    if (unwanted := _unwanted.get()) and unwanted.is_set():
        raise UnwantedError
