"""Texts as a teacher tags them, and their place beside the corpus's own turns."""

from collections.abc import Sequence
from itertools import accumulate

from sluport.engines.tagging.protocol import Tagger
from sluport.engines.tagging.sampling import TurnSample
from sluport.engines.text.tokens import words
from sluport.schemas.progress import tracked
from sluport.schemas.turn import Turn

_AT_ONCE = 1_024
# Taught turns may take this much of the memory budget from a corpus that would fill it.
_SHARE = 1 / 3


def labelled(teacher: Tagger, texts: Sequence[str], doing: str) -> list[Turn]:
    turns = []
    for start in tracked(range(0, len(texts), _AT_ONCE), doing) if texts else ():
        some = texts[start : start + _AT_ONCE]
        for text, found in zip(some, teacher.tag(some), strict=True):
            turns.append(
                Turn(
                    *("", teacher.language, text, found.concepts, found.intent),
                    origin="machine",
                    confidence=found.intent_confidence,
                )
            )
    return turns


def within_budget(own: TurnSample, taught: Sequence[Turn]) -> tuple[list[Turn], list[Turn]]:
    """The sample's turns, and as many of the first `taught` as there is room for."""

    def size(turn: Turn) -> int:
        return len(words(turn.text, turn.language))

    turns = own.turns()
    if not taught:
        return turns, []
    manual = sum(size(turn) for turn in turns if turn.origin != "machine")
    room = max(own.budget - sum(map(size, turns)), min(_SHARE * own.budget, own.budget - manual))
    ends = [end for end in accumulate(map(size, taught)) if end <= room]
    return own.turns(own.budget - max(ends, default=0)), list(taught[: len(ends)])
