"""Concepts as spans of tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sluport.engines.text.tokens import Token
from sluport.schemas.turn import Concept, Turn


def token_spans(tokens: Sequence[Token], concepts: Iterable[Concept]) -> list[tuple[int, int]]:
    """For each concept, the half-open range of the tokens that it touches."""
    starts = [token.start for token in tokens]
    ends = [token.end for token in tokens]
    return [(bisect_right(ends, c.start), bisect_left(starts, c.end)) for c in concepts]


def with_words(turn: Turn, start: int, end: int, words: str) -> Turn | None:
    """The turn with other words at these offsets; None if a concept begins or ends among them."""
    if any(start < edge < end for c in turn.concepts for edge in (c.start, c.end)):
        return None
    growth = len(words) - (end - start)
    concepts = tuple(
        replace(c, start=c.start + growth * (c.start >= end), end=c.end + growth * (c.end >= end))
        for c in turn.concepts
    )
    return replace(turn, text=turn.text[:start] + words + turn.text[end:], concepts=concepts)
