"""A sample that is the same however a stream is ordered, split up and merged again."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import blake2b
from math import inf
from typing import Any, Generic, Protocol, Self, TypeVar

from sluport.schemas.turn import Turn

Item = TypeVar("Item")


class Accumulator(Protocol):
    """What learns from a corpus a turn at a time, in bounded memory.

    It can be filled a shard at a time, pickled, and merged in any order, with the same result.
    """

    def add(self, turn: Turn) -> None: ...

    def merge(self, other: Self) -> Self:
        """Takes in another, and gives itself."""


Filled = TypeVar("Filled", bound=Accumulator)


def filled(accumulator: Filled, turns: Iterable[Turn]) -> Filled:
    for turn in turns:
        accumulator.add(turn)
    return accumulator


def is_drawn(id: str, most: int, of: int) -> bool:
    """True for about `most` ids `of` so many, and for the same ones in every corpus."""
    return zlib.crc32(id.encode()) * of < most * 2**32


def is_among(turn: Turn, most: int, of: int) -> bool:
    """True for people's translations, and for about `most` of a corpus `of` so many other turns."""
    return turn.origin == "manual" or is_drawn(turn.id, most, of)


def draw(item: object, size: int = 8) -> int:
    """A hash of `size` bytes that is the same in every process."""
    return int.from_bytes(blake2b(ascii(item).encode(), digest_size=size).digest())


@dataclass(slots=True)
class Entry(Generic[Item]):
    item: Item
    cost: int
    count: int

    def __reduce__(self) -> tuple[Any, ...]:
        return Entry, (self.item, self.cost, self.count)


class BottomK(Generic[Item]):
    """The distinct items of lowest rank whose costs fit in `budget`, each with its exact count.

    Items of one rank are copies. None at or above `ceiling` can be kept, so a caller need not work
    out the cost of those.
    """

    def __init__(self, budget: int) -> None:
        self.entries: dict[int, Entry[Item]] = {}
        self.ceiling: float = inf
        self._room = budget
        self._negated_ranks: list[int] = []

    def add(self, item: Item, rank: int | None = None, cost: int = 1, count: int = 1) -> None:
        """The rank is the item's `draw`, unless one is given."""
        rank = draw(item) if rank is None else rank
        if rank >= self.ceiling:
            return
        if entry := self.entries.get(rank):
            entry.count += count
            return
        self.entries[rank] = Entry(item, cost, count)
        heapq.heappush(self._negated_ranks, -rank)
        self._room -= cost
        while self._room < 0:
            self.ceiling = self._drop_highest()

    def merge(self, other: Self) -> Self:
        """Takes in a sample of at least this budget, which stays as it is."""
        self.ceiling = min(self.ceiling, other.ceiling)
        while self.entries and -self._negated_ranks[0] >= self.ceiling:
            self._drop_highest()
        for rank, entry in other.entries.items():
            self.add(entry.item, rank, entry.cost, entry.count)
        return self

    def items(self) -> list[Item]:
        """From the lowest rank up."""
        return [entry.item for _, entry in sorted(self.entries.items())]

    def counts(self) -> Counter[Item]:
        """How often each kept item came, from the lowest rank up."""
        return Counter({entry.item: entry.count for _, entry in sorted(self.entries.items())})

    def _drop_highest(self) -> int:
        rank = -heapq.heappop(self._negated_ranks)
        self._room += self.entries.pop(rank).cost
        return rank


class BottomKs(dict[str, BottomK[Item]]):
    """A sample for each key, such as a concept's name."""

    def __init__(self, budget: int) -> None:
        super().__init__()
        self._budget = budget

    def __missing__(self, key: str) -> BottomK[Item]:
        return self.setdefault(key, BottomK(self._budget))

    def merge(self, other: Self) -> None:
        for key, sample in other.items():
            self[key].merge(sample)
