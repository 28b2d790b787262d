"""Which turns an engine is asked to translate."""

from collections.abc import Callable, Collection, Iterable
from math import inf
from typing import Self

from sluport.engines.corpus.sampling import BottomK
from sluport.schemas.identity import content_id, wording
from sluport.schemas.storage.purchases import Purchases
from sluport.schemas.turn import Turn

# So many turns that people have translated are bought too, to judge the engine by. They take at
# most a fifth of the budget.
SAMPLE_TURNS = 300


def rank(turn: Turn) -> int:
    """It follows from the wording, so an order keeps its turns when lines move or ids change."""
    return int(content_id(turn.text)[1:], 16)


class _Wordings(BottomK[Turn]):
    """One turn for each wording: the same one, in whatever order they come."""

    def add(self, item: Turn, rank: int | None = None, cost: int = 1, count: int = 1) -> None:
        if rank is not None and (entry := self.entries.get(rank)):
            entry.item = min(entry.item, item, key=lambda turn: (-len(turn.concepts), turn.id))
        super().add(item, rank, cost, count)


class Order:
    """Accumulates the turns that lack a translation, or a random sample that fills the budget."""

    def __init__(
        self,
        budget: int,
        manual_ids: Collection[str] = (),
        has_machine_row: Callable[[Turn], bool] | None = None,
    ) -> None:
        self._budget, self._manual_ids, self._has_row = budget, manual_ids, has_machine_row
        self._sample, self._others = _Wordings(SAMPLE_TURNS), _Wordings(budget)

    def add(self, turn: Turn) -> None:
        if turn.id in self._manual_ids:
            self._sample.add(turn, rank(turn))
        elif not (self._has_row and self._has_row(turn)):
            # The copies of a wording must cost the same, though their lengths may differ.
            self._others.add(turn, rank(turn), len(wording(turn.text)))

    def merge(self, other: Self) -> Self:
        self._sample.merge(other._sample)
        self._others.merge(other._others)
        return self

    @property
    def is_whole(self) -> bool:
        return self._others.ceiling == inf

    def turns(self) -> list[Turn]:
        """The most wanted first."""
        sample = within(self._sample.items(), self._budget // 5)
        return [*sample, *self._others.items()] if self._others.entries else []


def within(turns: Iterable[Turn], characters: int) -> list[Turn]:
    """The first turns, as long as they fit."""
    kept = []
    for turn in turns:
        if (characters := characters - len(turn.text)) < 0:
            break
        kept.append(turn)
    return kept


def due(turns: Iterable[Turn], purchases: Purchases, budget: int) -> list[Turn]:
    """Those to send: each wording once, if it has not been bought, while the budget lasts."""
    new: dict[str, Turn] = {}
    for turn in turns:
        if (key := content_id(turn.text)) not in purchases.answers:
            new.setdefault(key, turn)
    return within(new.values(), budget - purchases.characters)
