"""One language's model of spoken words, and the joint model over several. Natural logarithms."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from sluport.engines.ngrams.scoring import END, NgramModel, State, load_arpa
from sluport.engines.speech.training import class_symbol
from sluport.schemas.speech import CLASSES_ARPA, LETTERS_ARPA, LEXICON, WORDS_ARPA, Lexicon

# The weight of the class model, beside that of plain words.
CLASS_SHARE = 0.5
_MAX_PARSES = 12
# No word is less likely than this, however long and odd.
_FLOOR = 1e-40
# A word that is less likely than this, as a logarithm, comes as a surprise.
_EXPECTED = -5.0


class Context(NamedTuple):
    """What the words so far mean for the next, over all the ways to read them as concepts."""

    state: State
    # Parses between phrases: their weights, by the class model's state.
    between: dict[State, float]
    # Parses inside a phrase: the state after its class, the class, its words, and a weight.
    inside: list[tuple[State, str, str, float]]


def surprise(score: float) -> float:
    """How far a word's score is below that of the words which a corpus leads one to expect."""
    return max(_EXPECTED - score, 0.0)


class LanguageModel:
    def __init__(self, folder: Path, load: Callable[[Path], NgramModel] = load_arpa) -> None:
        self.folder, self.lexicon = folder, Lexicon.load(folder / LEXICON)
        self.predictability = self.lexicon.predictability
        self._words, self._classes, self._letters = (
            load(folder / name) for name in (WORDS_ARPA, CLASSES_ARPA, LETTERS_ARPA)
        )
        self.start = self._words.start
        self.beginning = Context(self.start, {self._classes.start: 1.0}, [])
        # By the first words of a phrase, then by class: the share of the class's phrases that go
        # on from there, and the share that end there.
        self._phrases: dict[str, dict[str, list[float]]] = defaultdict(dict)
        for number, phrases in enumerate(self.lexicon.phrases):
            total, symbol = sum(phrases.values()), class_symbol(number)
            for phrase, count in phrases.items():
                for begun in accumulate(phrase.split(), "{} {}".format):
                    shares = self._phrases[begun].setdefault(symbol, [0.0, 0.0])
                    shares[begun == phrase] += count / total
        self._unknown = lru_cache(maxsize=2**16)(self._spell_out)

    @property
    def digest(self) -> str:
        """Of all that it was made from."""
        parts = (self.folder / name for name in (LEXICON, WORDS_ARPA, CLASSES_ARPA))
        return hashlib.sha256(b"".join(map(Path.read_bytes, parts))).hexdigest()

    def knows(self, word: str) -> bool:
        return word in self.lexicon.words

    def _spell_out(self, word: str) -> float:
        """ARPA gives an unknown word the share of one rare word. Unknown words as a whole get
        that of all the vocabulary, and divide it by how much they look like the language."""
        spelt = 10 ** self._letters.score(word)
        return max(spelt * len(self.lexicon.words), _FLOOR)

    def _after(self, model: NgramModel, state: State, word: str) -> tuple[State, float]:
        following, log = model.follow(state, word)
        probability = 10**log
        if word in model:
            return following, probability
        # A word that is known only inside concepts shares that of one rare word with its like.
        share = 1 / len(self.lexicon.words) if self.knows(word) else self._unknown(word)
        return following, probability * share

    def follow(self, state: State, word: str) -> tuple[State, float]:
        """One more word, by the model of plain words."""
        following, probability = self._after(self._words, state, word)
        return following, math.log(probability)

    def word_scores(self, words: Sequence[str]) -> list[float]:
        """The score of each word given those before it, and then of the end."""
        context, scores = self.beginning, []
        for word in [*words, END]:
            context, probability = self.advance(context, word)
            scores.append(math.log(probability))
        return scores

    def advance(self, context: Context, word: str) -> tuple[Context, float]:
        """One more word and its probability, by both models: a step of the forward algorithm."""
        reached: defaultdict[State, float] = defaultdict(float)
        going = [(s, symbol, f"{begun} {word}", w) for s, symbol, begun, w in context.inside]
        for state, weight in context.between.items():
            following, probability = self._after(self._classes, state, word)
            reached[following] += weight * probability
            for symbol in self._phrases.get(word, ()):
                following, log = self._classes.follow(state, symbol)
                going.append((following, symbol, word, weight * 10**log))
        inside, total = [], 0.0
        for state, symbol, begun, weight in going:
            goes_on, ends = self._phrases.get(begun, {}).get(symbol, (0.0, 0.0))
            if goes_on:
                inside.append((state, symbol, begun, weight))
                total += weight * goes_on
            if ends:
                reached[state] += weight * ends
        total += sum(reached.values())
        likeliest = sorted(reached.items(), key=lambda parse: -parse[1])[:_MAX_PARSES]
        between = {state: max(weight / total, _FLOOR) for state, weight in likeliest}
        inside = [(s, symbol, begun, weight / total) for s, symbol, begun, weight in inside]
        state, plain = self._after(self._words, context.state, word)
        return Context(state, between, inside), CLASS_SHARE * total + (1 - CLASS_SHARE) * plain


def joint_scores(word_scores: Sequence[Sequence[float]], penalty: float) -> list[float]:
    """For each language, the best score of a turn that begins and ends in it, when any word
    between may be in another and each change costs `penalty`."""
    languages = range(len(word_scores))
    best = []
    for language in languages:
        paths = [0.0 if other == language else -math.inf for other in languages]
        for scores in zip(*word_scores, strict=True):
            changed = max(paths) - penalty
            paths = [max(path, changed) + score for path, score in zip(paths, scores, strict=True)]
        best.append(max(paths[language], max(paths) - penalty))
    return best
