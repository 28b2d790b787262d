"""What can be told of one outside translation from its text and its source's."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import log
from statistics import median
from typing import Literal

from sluport.engines.text.languages import is_foreign
from sluport.engines.text.tokens import words
from sluport.schemas.limits import MAX_TOKENS
from sluport.schemas.turn import Concept, Pair, Turn, base_language

Fault = Literal[
    "length", "untranslated", "language", "numbers", "terms", "unrelated", "tags", "values"
]

# A translation may be so many times longer or shorter than is usual; short turns vary more.
_LENGTH_FACTOR, _LENGTH_SMOOTHING = 1.7, 10
# A decoder that is stuck says two words so many times more than its source does.
_STUTTERS = 3
# So many words outside every concept cannot all be the same in another language.
_COPIED_WORDS = 3
# Where the identifier doubts this share of people's turns, it does not know their language.
_DOUBTED = 0.2
_DIGITS = re.compile(r"\d+")


def _ratio(pair: Pair) -> float:
    source, target = (len(turn.text) + _LENGTH_SMOOTHING for turn in pair)
    return log(target / source)


def _stutters(tokens: Sequence[str]) -> int:
    return max(Counter(pairwise(tokens)).values(), default=1)


def _changes_a_number(source: str, target: str) -> bool:
    """Whether one is gone and another has come. 5 pm may be 17:00, and 1,000 may be 1000."""
    ours, theirs = ([int(n[:18]) for n in _DIGITS.findall(text)] for text in (source, target))
    joined = ["".join(map(str, map(int, filter(str.isdecimal, text)))) for text in (source, target)]
    gone = [n for n in ours if str(n) not in joined[1] and not {n + 12, n - 12} & {*theirs}]
    come = [n for n in theirs if n and str(n) not in joined[0] and not {n + 12, n - 12} & {*ours}]
    return any(gone) and bool(come)


class Checks:
    def __init__(self, pairs: Sequence[Pair], people: Sequence[Pair]) -> None:
        """What is usual comes from people's pairs or, if those are few, from the machine's."""
        self._usual = median(map(_ratio, people if len(people) >= 20 else [*people, *pairs]))
        sample = [target for _, target in people[:: len(people) // 200 + 1]]
        doubted = sum(is_foreign(turn.text, turn.language) for turn in sample)
        self._knows_language = doubted <= _DOUBTED * len(sample) + 1

    def fault(self, pair: Pair) -> Fault | None:
        source, target = pair
        ours, theirs = (words(turn.text, turn.language) for turn in pair)
        if (
            not all(0 < len(tokens) <= MAX_TOKENS for tokens in (ours, theirs))
            or abs(_ratio(pair) - self._usual) > log(_LENGTH_FACTOR)
            or _stutters(theirs) >= _stutters(ours) + _STUTTERS - 1
        ):
            return "length"
        if base_language(source.language) != base_language(target.language):
            named = {w for c in source.concepts for w in words(source.words_of(c), source.language)}
            plain = [word for word in ours if word.isalpha() and word not in named]
            if len(plain) >= _COPIED_WORDS and set(plain) <= set(theirs):
                return "untranslated"
        # Names and titles are in any language.
        own = " ".join(word for word in theirs if word not in ours)
        doubts = (is_foreign(text, target.language) for text in (target.text, own) if text)
        if self._knows_language and len(theirs) >= _COPIED_WORDS and all(doubts):
            return "language"
        return "numbers" if _changes_a_number(source.text, target.text) else None


def with_sound_tags(source: Turn, target: Turn) -> Turn:
    """Without the tags that the source lacks, and `tagged` only if it then has all the source's.

    Each tag has its source's value: a machine may have translated that too.
    """
    wanted, given = (Counter(c.name for c in turn.concepts) for turn in (source, target))
    kept: list[Concept] = []
    free = list(source.concepts)
    for concept in target.concepts:
        namesakes = [one for one in free if one.name == concept.name]
        same = [one for one in namesakes if one.value == concept.value] or namesakes
        # Of several with one name and no value to tell them by, alignment finds which is which.
        is_clear = same is not namesakes or len({one.value for one in namesakes}) == 1
        if is_clear and given[concept.name] <= wanted[concept.name]:
            free.remove(same[0])
            kept.append(replace(concept, value=same[0].value, confidence=None))
    is_whole = not free and _nesting(source.concepts) == _nesting(kept)
    return replace(target, concepts=tuple(kept) if is_whole or free else (), tagged=is_whole)


def _nesting(concepts: Sequence[Concept]) -> Counter[tuple[str, str]]:
    return Counter(
        (outer.name, inner.name)
        for at, outer in enumerate(concepts)
        for inner in concepts[at + 1 :]
        if inner.start < outer.end
    )
