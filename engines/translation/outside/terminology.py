"""Puts the user's terms into outside translations that have other words for them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sluport.engines.text.spans import with_words
from sluport.engines.translation.placement import place_concepts
from sluport.engines.translation.terms import Terms
from sluport.schemas.turn import Concept, Pair, Turn

# Below this confidence, the words that a term would replace may well say something else.
_LEAST_CONFIDENCE = 0.3


def _untagged(turn: Turn) -> Turn:
    return replace(turn, concepts=(), tagged=False, origin="machine")


def _as_concepts(pair: Pair, lacking: Sequence[Concept]) -> Pair:
    return Pair(replace(pair.source, concepts=tuple(lacking), tagged=True), _untagged(pair.target))


def _with_terms(target: Turn, places: Sequence[Concept]) -> Turn:
    for place in reversed(places):
        term = place.name
        if place.start == 0 and target.text[0].isupper():
            term = term[0].upper() + term[1:]
        # Where a tag ends among the words that go, all the tags are projected afterwards.
        options = (with_words(t, place.start, place.end, term) for t in (target, _untagged(target)))
        target = next(filter(None, options))
    return target


def enforce_terms(
    pairs: Mapping[int, Pair], terms: Terms, others: Sequence[Pair]
) -> dict[int, Turn | None]:
    """For each pair that lacks a term, its target with it, or None if its place is not known.

    A term is projected as a concept would be. `others` only help the alignment.
    """
    lacking = {at: found for at, pair in pairs.items() if (found := terms.lacking(pair))}
    if not lacking:
        return {}
    marked = [_as_concepts(pair, lacking.get(at, ())) for at, pair in pairs.items()]
    placed = place_concepts([*marked, *(_as_concepts(pair, ()) for pair in others)])
    enforced: dict[int, Turn | None] = {}
    for at, (_, target) in zip(pairs, placed, strict=False):
        if at in lacking:
            sure = [c for c in target.concepts if (c.confidence or 0) >= _LEAST_CONFIDENCE]
            is_whole = len(sure) == len(lacking[at])
            enforced[at] = _with_terms(pairs[at].target, sure) if is_whole else None
    return enforced
