"""Texts as a teacher tags them, and their place beside the corpus's own turns."""

from collections.abc import Sequence
from itertools import accumulate

from sluport.engines.tagging.protocol import Tagger, Teaching
from sluport.engines.tagging.sampling import TurnSample, count_tokens
from sluport.schemas.progress import tracked
from sluport.schemas.turn import Turn

_AT_ONCE = 1_024
# Taught turns may take this much of the memory budget from a corpus that would fill it.
_SHARE = 1 / 3


def labelled(teacher: Tagger, texts: Sequence[str], doing: str) -> list[Turn]:
    """Without those that are out of scope, which the student must go on refusing."""
    turns: list[Turn] = []
    for start in tracked(range(0, len(texts), _AT_ONCE), doing) if texts else ():
        some = texts[start : start + _AT_ONCE]
        turns += (
            Turn("", teacher.language, text, found.concepts, found.intent, origin="machine")
            for text, found in zip(some, teacher.tag(some), strict=True)
            if not found.out_of_scope
        )
    return turns


def within_budget(own: TurnSample, teaching: Teaching) -> tuple[list[Turn], Teaching]:
    """The sample's turns, and as many of the logs and then of the variants as there is room for."""

    turns, (logs, variants, vectors) = own.turns(), teaching
    if not (logs or variants):
        return turns, teaching
    manual = sum(count_tokens(turn) for turn in turns if turn.origin != "machine")
    room = max(
        own.budget - sum(map(count_tokens, turns)), min(_SHARE * own.budget, own.budget - manual)
    )
    ends = [end for end in accumulate(map(count_tokens, [*logs, *variants])) if end <= room]
    kept = Teaching(logs[: len(ends)], variants[: max(len(ends) - len(logs), 0)], vectors)
    return own.turns(own.budget - max(ends, default=0)), kept
