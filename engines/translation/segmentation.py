"""Words that spaces do not mark, found in the text itself: compounds, and unspaced scripts'.

One character is too little to align, and three are too little context for a language model.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

from sluport.engines.text.tokens import Token, is_unspaced
from sluport.engines.translation.templates import concept_edges, tokens_of
from sluport.schemas.errors import UserError
from sluport.schemas.limits import MAX_TOKENS
from sluport.schemas.turn import Turn

_ROUNDS = 6
_MIN_COUNT = 2
_MIN_DICE = 0.1
_RARE = 4
_COMPOUND_COUNT, _COMPOUND_SHARE = 3, 0.8
Joints = Mapping[int, tuple[str, str]]


def segment(turns: Sequence[Turn]) -> list[list[Token]]:
    """Each turn's tokens, with characters that often occur together joined into words."""
    sentences = [tokens_of(turn) for turn in turns]
    for turn, tokens in zip(turns, sentences, strict=True):
        if not 0 < len(tokens) <= MAX_TOKENS:
            raise UserError(
                f"the {turn.language} turn {turn.id!r} has {len(tokens):,} tokens",
                f"a translated turn needs from 1 to {MAX_TOKENS:,}",
            )
    unspaced = [
        (tokens, concept_edges(turn))
        for turn, tokens in zip(turns, sentences, strict=True)
        if not turn.text.isascii() and any(map(_script, turn.text))
    ]
    for _ in range(_ROUNDS):
        counts = Counter(token.word for tokens, _ in unspaced for token in tokens)
        joints = [_joints(tokens, edges) for tokens, edges in unspaced]
        together = Counter(both for found in joints for both in found.values())
        dice = {
            (left, right): 2 * count / (counts[left] + counts[right])
            for (left, right), count in together.items()
            if count >= _MIN_COUNT
        }
        for (tokens, _), found in zip(unspaced, joints, strict=True):
            pull = {index: dice.get(both, 0.0) for index, both in found.items()}
            for at in reversed(pull):
                if pull.get(at - 1, 0.0) < pull[at] >= max(pull.get(at + 1, 0.0), _MIN_DICE):
                    _join(tokens, at)

    # What is left of a rare word: its syllables, or characters that are rare on their own.
    counts = Counter(token.word for tokens, _ in unspaced for token in tokens)
    for tokens, edges in unspaced:
        for at, both in reversed(list(_joints(tokens, edges).items())):
            is_syllable = _script(both[0][0]) == "KATAKANA" and min(map(len, both)) <= 2
            if is_syllable or max(counts[word] for word in both) < _RARE:
                _join(tokens, at)
    return sentences


def with_compounds(sentences: Sequence[list[Token]], turns: Sequence[Turn]) -> list[list[Token]]:
    """Words such as "rendez-vous" as one token: those whose first part seldom stands without the
    rest. In "pleut-il" and "l'heure" it often does."""
    counts = Counter(token.word for tokens in sentences for token in tokens)
    found = [list(_compounds(*both)) for both in zip(sentences, turns, strict=True)]
    together = Counter(word for own in found for _, _, word in own)
    joined = []
    for tokens, own in zip(map(list, sentences), found, strict=True):
        free = len(tokens)
        for first, last, word in reversed(own):
            usual = max(_COMPOUND_COUNT, _COMPOUND_SHARE * counts[tokens[first].word])
            if last <= free and together[word] >= usual:
                tokens[first:last] = [Token(word, tokens[first].start, tokens[last - 1].end)]
                free = first
        joined.append(tokens)
    return joined


def _compounds(tokens: Sequence[Token], turn: Turn) -> Iterator[tuple[int, int, str]]:
    """Each two words that a hyphen or an apostrophe joins, with no concept's edge between."""
    edges = concept_edges(turn)
    for at, (left, right) in enumerate(pairwise(tokens)):
        size = 3 if right.word == "-" else 2 if left.word.endswith("'") else 0
        parts = tokens[at : at + size]
        is_whole = parts and all(a.end == b.start not in edges for a, b in pairwise(parts))
        if is_whole and left.word[0].isalpha() and parts[-1].word[0].isalpha():
            yield at, at + size, "".join(part.word for part in parts)


def _joints(tokens: Sequence[Token], edges: set[int]) -> Joints:
    """The neighbours that may be one word: of one script, and with no space or edge between."""
    return {
        index: (left.word, right.word)
        for index, (left, right) in enumerate(pairwise(tokens))
        if left.end == right.start not in edges
        and _script(left.word[0]) == _script(right.word[0]) != ""
    }


def _join(tokens: list[Token], at: int) -> None:
    left, right = tokens[at : at + 2]
    tokens[at : at + 2] = [Token(left.word + right.word, left.start, right.end)]


@cache
def _script(character: str) -> str:
    """Such as KATAKANA or CJK; empty for punctuation and for scripts that have spaces."""
    if not (is_unspaced(character) and character.isalpha()):
        return ""
    return unicodedata.name(character, "CJK").replace("-", " ").split()[0]
