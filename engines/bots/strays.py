"""Words that a machine's concept took in by mistake, which a platform would learn as synonyms."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain

from sluport.engines.ngrams.counting import Floats
from sluport.engines.text.tokens import Token, tokenise_turn
from sluport.engines.translation.association import belong_elsewhere, dice_scores
from sluport.schemas.turn import Concept, Turn

# A word is a carrier if it stands outside all concepts so often, and so many times as often as in.
_OFTEN, _RATIO = 3, 2
# A wrong synonym does more harm than a lost example, so little shows that a word is another's.
_LEAST_DICE = 0.25


def _within(tokens: Iterable[Token], concept: Concept) -> list[Token]:
    return [token for token in tokens if concept.start <= token.start < concept.end]


def _words(turn: Turn | None) -> list[str]:
    return [token.word for token in tokenise_turn(turn)] if turn else []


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
    """A machine's concept loses the strays at its edges, and its turn goes if that is all.

    Strays are carrier words, and words that translate something else in the source: "ist" would
    else be a synonym of "current balance", and "Karte bezahlen" of "card". A concept with carriers
    in the source, as in "for my flat", keeps its own. So does one that a rule has read, since "una"
    is the number in "una hora". `is_read` says whether rules give a concept name its values.
    """
    theirs, ours = _carriers(sources), _carriers(turns)
    scores = dice_scores(*([_words(turn) for turn in side] for side in (sources, turns)))

    def cleaned(source: Turn, turn: Turn, dice: Floats) -> Turn | None:
        said, tokens, concepts = tokenise_turn(source), tokenise_turn(turn), []
        for concept in turn.concepts:
            if concept.value is not None and is_read(concept.name):
                concepts.append(concept)
                continue
            originals = [_within(said, c) for c in source.concepts if c.name == concept.name]
            carried = [[token.word in theirs for token in one] for one in originals]
            strays = belong_elsewhere(dice, [*map(said.index, chain(*originals))], _LEAST_DICE)
            given = _within(tokens, concept)
            related = [token for token in given if not strays[tokens.index(token)]]
            own = [token for token in related if token.word not in ours]
            if not related or not (own or any(map(all, carried))):
                return None
            if (own := related if any(map(any, carried)) else own) != given:
                concept = replace(concept, start=own[0].start, end=own[-1].end)
            concepts.append(concept)
        return replace(turn, concepts=tuple(concepts))

    return [
        cleaned(source, turn, dice) if source and turn and turn.origin == "machine" else turn
        for source, turn, dice in zip(sources, turns, scores, strict=True)
    ]
