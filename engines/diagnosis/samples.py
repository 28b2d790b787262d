"""The part of a corpus in which causes are looked for, and the machine's turns that are shown."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from heapq import nsmallest
from typing import Self

from sluport.engines.corpus.sampling import BottomKs, draw, is_drawn
from sluport.engines.diagnosis.ranking import excerpt
from sluport.engines.translation.outside.weighing import Checked
from sluport.schemas.diagnosis import OWN_TRANSLATOR, MachineTurn, TranslatorSample
from sluport.schemas.identity import wording
from sluport.schemas.limits import clipped
from sluport.schemas.turn import Pair, Turn

SAMPLE_TURNS = 30_000
SHOWN_TURNS, MAX_TRANSLATORS = 8, 20


class TurnsById:
    """An accumulator. A source and its translations keep the same ids, if `of` is the same."""

    def __init__(self, of: int) -> None:
        self._of, self._turns = of, list[Turn]()

    @property
    def share(self) -> float:
        return min(SAMPLE_TURNS / max(self._of, 1), 1)

    def add(self, turn: Turn) -> None:
        if self._of <= SAMPLE_TURNS or is_drawn(turn.id, SAMPLE_TURNS, self._of):
            self._turns.append(turn)

    def merge(self, other: Self) -> Self:
        self._turns += other._turns
        return self

    def turns(self) -> list[Turn]:
        return sorted(self._turns, key=lambda turn: (turn.id, turn.text, turn.origin or ""))


class OutsideTurns(TurnsById):
    """Of checked outside translations. It also keeps a few of each maker's, however small."""

    def __init__(self, of: int) -> None:
        super().__init__(of)
        self.by_maker = BottomKs[Turn](SHOWN_TURNS)

    def add(self, turn: Turn) -> None:
        super().add(turn)
        self.by_maker[turn.extra["maker"]].add(turn, draw(turn.id))

    def merge(self, other: Self) -> Self:
        self.by_maker.merge(other.by_maker)
        return super().merge(other)

    def makers(self) -> dict[tuple[str, str], str]:
        """By a translation's id and its wording."""
        return {(turn.id, wording(turn.text)): turn.extra["maker"] for turn in self.turns()}


def _sample(translator: str, pairs: Sequence[Pair]) -> TranslatorSample:
    turns = (
        MachineTurn(id=clipped(source.id), source=excerpt(source), translation=excerpt(target))
        for source, target in pairs
    )
    return TranslatorSample(translator=translator, turns=tuple(turns))


def machine_turns(
    sources: Mapping[str, Turn], training: Sequence[Turn], outside: OutsideTurns | None
) -> Iterator[TranslatorSample]:
    """The turns whose ids hash lowest, so that translators are mostly shown on the same ones."""
    theirs = Counter((turn.id, turn.text) for turn in (outside.turns() if outside else ()))
    own = []
    for turn in training:
        if theirs.get((turn.id, turn.text)):
            theirs[turn.id, turn.text] -= 1
        elif turn.origin == "machine" and turn.id in sources:
            own.append(Pair(sources[turn.id], turn))
    if own:
        yield _sample(
            OWN_TRANSLATOR, nsmallest(SHOWN_TURNS, own, key=lambda pair: draw(pair.source.id))
        )
    for maker, kept in sorted(outside.by_maker.items())[:MAX_TRANSLATORS] if outside else ():
        yield _sample(maker, [Checked.of(turn).pair for turn in kept.items()])
