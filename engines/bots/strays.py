"""Words that a machine's concept took in by mistake, which a platform would learn as synonyms."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sluport.engines.text.tokens import Token, tokenise_turn
from sluport.schemas.turn import Concept, Turn

# A word is a carrier if it stands outside all concepts so often, and so many times as often as in.
_OFTEN, _RATIO = 3, 2


def _within(tokens: Iterable[Token], concept: Concept) -> list[Token]:
    return [token for token in tokens if concept.start <= token.start < concept.end]


def _carriers(turns: Iterable[Turn | None]) -> set[str]:
    inside, outside = Counter[str](), Counter[str]()
    for turn in filter(None, turns):
        tokens = tokenise_turn(turn)
        held = {token for concept in turn.concepts for token in _within(tokens, concept)}
        for token in tokens:
            (inside if token in held else outside)[token.word] += 1
    return {w for w, count in outside.items() if count >= max(_OFTEN, _RATIO * inside[w] + 1)}


def without_strays(
    sources: Sequence[Turn | None], turns: Sequence[Turn | None], is_read: Callable[[str], bool]
) -> list[Turn | None]:
    """A machine's concept loses the carrier words at its edges, and its turn goes if that is all.

    "ist" would else be a synonym of "current balance". A concept with such words in the source,
    as in "for my flat", keeps them. So does one that a rule has read, since "una" is the number
    in "una hora". `is_read` says whether rules give a concept name its values.
    """
    theirs, ours = _carriers(sources), _carriers(turns)

    def cleaned(source: Turn, turn: Turn) -> Turn | None:
        said, tokens, concepts = tokenise_turn(source), tokenise_turn(turn), []
        for concept in turn.concepts:
            if concept.value is not None and is_read(concept.name):
                concepts.append(concept)
                continue
            originals = (c for c in source.concepts if c.name == concept.name)
            carried = [[t.word in theirs for t in _within(said, c)] for c in originals]
            own = [token for token in _within(tokens, concept) if token.word not in ours]
            if not own and not any(map(all, carried)):
                return None
            if own and not any(map(any, carried)):
                concept = replace(concept, start=own[0].start, end=own[-1].end)
            concepts.append(concept)
        return replace(turn, concepts=tuple(concepts))

    return [
        cleaned(source, turn) if source and turn and turn.origin == "machine" else turn
        for source, turn in zip(sources, turns, strict=True)
    ]
