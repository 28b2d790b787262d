"""Concepts moved onto the edges of a platform's tokens: `[Bank]konto` becomes `[Bankkonto]`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from sluport.schemas.formats.bots.bot import Span
from sluport.schemas.formats.bots.rasa_tokens import whitespace_tokens
from sluport.schemas.turn import Concept, Turn, depths

Tokens = Callable[[str, str], Sequence[Span] | None]


def fit_spans(turn: Turn, tokens: Tokens) -> Turn:
    """A concept that grows keeps its value, or gets its words as one.

    Two in one token are parted with a space. An inner concept goes, as does one with no token.
    """
    outer = (c for c, depth in zip(turn.concepts, depths(turn.concepts), strict=True) if not depth)
    turn = replace(turn, concepts=tuple(outer))
    if not turn.concepts or (spans := tokens(turn.text, turn.language)) is None:
        return turn
    for left, right in reversed(list(pairwise(turn.concepts))):
        if any(start < left.end and right.start < end for start, end in spans):
            turn = _parted(turn, left.end, right.start)
    spans = tokens(turn.text, turn.language) or ()
    fitted = (_fitted(turn, concept, spans) for concept in turn.concepts)
    return replace(turn, concepts=tuple(filter(None, fitted)))


def fit_to_rasa(turn: Turn) -> Turn:
    """For a corpus that is no bot's. Nested concepts are left for the writer to refuse."""
    return turn if any(depths(turn.concepts)) else fit_spans(turn, whitespace_tokens)


def _parted(turn: Turn, end: int, start: int) -> Turn:
    """A linking letter stays with the first part, and a hyphen goes."""
    between = turn.text[end:start].rstrip("-‐‑") + " "
    growth = len(between) - (start - end)
    concepts = tuple(
        replace(c, start=c.start + growth, end=c.end + growth) if c.start >= start else c
        for c in turn.concepts
    )
    return replace(turn, text=turn.text[:end] + between + turn.text[start:], concepts=concepts)


def _fitted(turn: Turn, concept: Concept, spans: Sequence[Span]) -> Concept | None:
    held = [(start, end) for start, end in spans if start < concept.end and concept.start < end]
    if not held:
        return None
    start, end = held[0][0], held[-1][1]
    has_grown = start < concept.start or concept.end < end
    value = turn.words_of(concept) if has_grown and concept.value is None else concept.value
    return replace(concept, start=start, end=end, value=value)
