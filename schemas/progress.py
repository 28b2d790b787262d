"""How far long work has come, told to whoever listens in this thread."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")

# Work tells of each tenth, but not more often than the first, nor more seldom than the second.
_LEAST_SECONDS, _MOST_SECONDS = 5, 60
_listener: ContextVar[Callable[[str], None]] = ContextVar("listener", default=lambda _: None)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def tell(message: str) -> None:
    _listener.get()(message)


def tracked(items: Collection[Item], doing: str) -> Iterator[Item]:
    """The items, which should each take about as long to work on."""
    tell(doing)
    began = told_at = monotonic()
    told_share = 0.0
    for done, item in enumerate(items):
        now, share = monotonic(), done / len(items)
        wait = _LEAST_SECONDS if share - told_share >= 0.1 else _MOST_SECONDS
        if done and now - told_at >= wait:
            left = (now - began) * (1 - share) / share
            time = f"{left / 60:.0f} min" if left > 90 else f"{left:.0f} s"
            tell(f"{doing}, {share:.0%}, about {time} left")
            told_at, told_share = now, share
        yield item
