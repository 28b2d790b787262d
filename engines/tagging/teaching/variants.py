"""Turns again in other words, so that a student meets the words that only its teacher knows.

Each word of the corpus gives way to its nearest among the language's common words, and each
common word that the corpus lacks takes the place of its nearest there. The encoder is
multilingual, so a source word that the translator copied gives way to its translations.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from sluport.engines.tagging.weights import Floats
from sluport.engines.tagging.word_vectors import WordVectors
from sluport.engines.text.tokens import Token
from sluport.engines.text.vocabulary import common_words, whole_words
from sluport.schemas.turn import Turn

_MAX_WORDS = 20_000
# So many of the commonest words are brought in, whether or not a word of the corpus is near.
_BROUGHT_IN = 12_000
_NEIGHBOURS, _OWN_VARIANTS = 5, 2
# The cosine that a word gives up to one that is e times as common.
_RARITY_COST = 0.06
_MIN_COSINE, _MIN_COSINE_TO_BRING_IN = 0.65, 0.55
# The chance that another word of the turn changes too, if it is common and if it is not.
_ALSO_COMMON, _ALSO_RARE = 0.15, 0.6
_ROWS_AT_ONCE = 1_024


def _is_content(word: str) -> bool:
    """Not a number or a sign, nor as short as articles and prepositions are."""
    return word[0].isalpha() and word[-1] != "'" and len(word) > (2 if word.isascii() else 1)


class Wordings:
    """The `texts` of turns and logs, their `own` words, and the language's `common` ones."""

    def __init__(self, turns: Sequence[Turn], logs: Sequence[str]) -> None:
        language = turns[0].language
        self.texts = [*(turn.text for turn in turns), *logs]
        self._rows = [whole_words(text, language) for text in self.texts]
        self._places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        written = Counter[str]()
        for row, tokens in enumerate(self._rows):
            is_peoples = row >= len(turns) or turns[row].origin != "machine"
            written.update(token.word for token in tokens if is_peoples)
            for at, token in enumerate(tokens):
                if _is_content(token.word):
                    self._places[token.word].append((row, at))
        self.own = sorted(self._places, key=lambda word: -len(self._places[word]))[:_MAX_WORDS]
        # For a language with no list, what people wrote is all that is known to be its words.
        listed = common_words(language) or [word for word, _ in written.most_common()]
        self.common = list(filter(_is_content, listed))[:_MAX_WORDS]

    def variants(self, vectors: WordVectors, most: int, seed: int) -> list[str]:
        """At most `most` new texts, the likeliest to matter first. `vectors` have length 1."""
        if not (self.own and self.common and most):
            return []
        near, swaps = _neighbours(self.own, self.common, vectors)
        random, common, made = Random(seed), frozenset(self.common), dict[str, None]()
        for word, other in swaps[:most]:
            row, at = random.choice(self._places[word])
            changes = {at: other}
            for place, (also, _, _) in enumerate(self._rows[row]):
                chance = _ALSO_COMMON * (len(also) > 3) if also in common else _ALSO_RARE
                if place != at and near.get(also) and random.random() < chance:
                    changes[place] = random.choice(near[also])
            made[_reworded(self.texts[row], self._rows[row], changes)] = None
        known = frozenset(self.texts)
        return [text for text in made if text not in known]


def _neighbours(
    own: Sequence[str], common: Sequence[str], vectors: WordVectors
) -> tuple[dict[str, list[str]], list[tuple[str, str]]]:
    """The common words near each of `own`, and the swaps to make a variant of, the best first."""
    costs = _RARITY_COST * np.log(np.arange(len(common), dtype=np.float32) + 100)
    near, merits = dict[str, list[str]](), dict[tuple[str, str], float]()
    best, nearest = np.full(len(common), -1.0), np.zeros(len(common), int)
    for start, cosines in _cosines(own, common, vectors):
        scores = np.where(cosines > _MIN_COSINE, cosines - costs, -np.inf)
        for word, row in zip(own[start:], scores, strict=False):
            close = np.flatnonzero(row > -np.inf)
            close = close[np.argsort(-row[close], kind="stable")[:_NEIGHBOURS]]
            near[word] = [common[at] for at in close.tolist()]
            merits |= {(word, common[at]): row[at] for at in close[:_OWN_VARIANTS].tolist()}
        nearest = np.where(cosines.max(0) > best, start + cosines.argmax(0), nearest)
        best = np.maximum(best, cosines.max(0))
    for at, word in enumerate(common[:_BROUGHT_IN]):
        if word not in near and best[at] > _MIN_COSINE_TO_BRING_IN:
            merits[own[nearest[at]], word] = best[at] - costs[at]
    return near, sorted(merits, key=lambda swap: -merits[swap])


def _cosines(
    own: Sequence[str], common: Sequence[str], vectors: WordVectors
) -> Iterator[tuple[int, Floats]]:
    """By own and common word, a block of rows at a time. No word is near itself."""
    columns, others = {word: at for at, word in enumerate(common)}, vectors.of(common)
    for start in range(0, len(own), _ROWS_AT_ONCE):
        cosines = vectors.of(some := own[start : start + _ROWS_AT_ONCE]) @ others.T
        for row, word in enumerate(some):
            if word in columns:
                cosines[row, columns[word]] = -1
        yield start, cosines


def _reworded(text: str, tokens: Sequence[Token], changes: dict[int, str]) -> str:
    for at, word in sorted(changes.items(), reverse=True):
        _, start, end = tokens[at]
        text = text[:start] + (word.capitalize() if text[start].isupper() else word) + text[end:]
    return text
